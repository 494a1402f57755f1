"""LANC (Zhou et al., 2021): convolutions over a node's neighbours, and attention over the labels."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from graphprobe.models.neural.batches import Batch
from graphprobe.models.neural.blocks import by_rows
from graphprobe.models.neural.edges import Edges
from graphprobe.models.neural.encoders import Encoder
from graphprobe.models.neural.layers import Dense, Kit

WINDOWS = (2, 3, 4, 5)
_ATTENTION_WIDTH = 16


class Lanc(Encoder):
    depth = 1

    def __init__(self, kit: Kit, inputs: int, labels: int) -> None:
        super().__init__(kit, inputs)
        filters = -(-kit.width // len(WINDOWS))
        pooled = filters * len(WINDOWS)
        self.kernels = nn.ParameterList(kit.weights(kit.width, window * filters) for window in WINDOWS)
        self.bias, self.label_embeddings = kit.zeros(pooled), kit.weights(kit.width, labels)
        self.query, self.key = Dense(kit, pooled, _ATTENTION_WIDTH), kit.weights(kit.width, _ATTENTION_WIDTH)
        self.scoring = kit.weights(_ATTENTION_WIDTH)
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
        weights = self.label_embeddings, self.key, self.scoring, *self.query.parameters()
        return by_rows(self._attend, [self.activate(rows)], weights)

    def _attend(self, rows: Tensor) -> Tensor:
        """Additive attention: label l has the score v · tanh(W h + W' e_l)."""
        labels = self.label_embeddings.T
        scores = (self.query(rows)[:, None] + labels @ self.key).tanh_() @ self.scoring
        return torch.cat([rows, scores.softmax(dim=1) @ labels], dim=1)

    def training_loss(self, batch: Batch, head: Dense, loss_of: Callable[[Tensor], Tensor]) -> Tensor:
        """A label's embedding, with no node beside it, should be classified as that label."""
        logits = head(nn.functional.pad(self.label_embeddings.T, (self.outputs - self.kit.width, 0)))
        return super().training_loss(batch, head, loss_of) - logits.log_softmax(dim=1).diagonal().mean()
