"""LANC (Zhou et al., 2021): convolutions over a node's neighbours, and attention over the labels."""

import torch
from torch import Tensor, nn

from graphprobe.models.neural.edges import Edges
from graphprobe.models.neural.encoders import Encoder
from graphprobe.models.neural.layers import Dense, Kit

WINDOWS = (1, 2, 3, 4)


class Lanc(Encoder):
    depth = 1

    def __init__(self, kit: Kit, inputs: int, labels: int) -> None:
        super().__init__(kit, inputs)
        filters = -(-kit.width // len(WINDOWS))
        pooled = filters * len(WINDOWS)
        self.kernels = nn.ParameterList(kit.weights(kit.width, window * filters) for window in WINDOWS)
        self.bias, self.query = kit.zeros(pooled), Dense(kit, pooled, kit.width)
        self.label_embeddings = kit.weights(kit.width, labels)
        self.outputs = pooled + kit.width

    def layer(self, number: int, rows: Tensor, edges: Edges) -> Tensor:
        """Each source is multiplied once by each tap of a kernel, and a sparse product adds up each window's taps."""
        peaks = []
        for window, kernel in zip(WINDOWS, self.kernels, strict=True):
            responses = edges.windows(window) @ (rows @ kernel).reshape(len(rows) * window, -1)
            # Laid out as an image with the filters last, which is the order that torch pools fastest.
            image = responses.view(1, edges.targets, -1, responses.shape[1]).permute(0, 3, 1, 2)
            peaks.append(nn.functional.max_pool2d(image, (1, image.shape[3]))[0, :, :, 0].T)
        return torch.cat(peaks, dim=1) + self.bias

    def finish(self, rows: Tensor) -> Tensor:
        rows = self.activate(rows)
        attention = (self.query(rows) @ self.label_embeddings).softmax(dim=1)
        return torch.cat([rows, attention @ self.label_embeddings.T], dim=1)
