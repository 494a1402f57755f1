"""Layers. The three convolutions compute what PyTorch Geometric's do, without its array of one message per edge."""

from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from graphprobe.models.neural.architectures import Architecture
from graphprobe.models.neural.edges import Edges
from graphprobe.models.neural.machine import Machine
from graphprobe.models.neural.sparse import Matrix

HEADS = 2
_MASK_OFFSETS = 2**16


@dataclass(eq=False)
class Kit:
    """What layers are made from. Every draw comes from `random`, so it is the same on any device."""

    machine: Machine
    architecture: Architecture
    width: int
    random: np.random.Generator
    _masks: Tensor = field(default_factory=lambda: torch.empty(0), init=False)

    def weights(self, inputs: int, *shape: int) -> nn.Parameter:
        bound = np.sqrt(6 / max(inputs, 1))  # He's, which keeps a signal's size through a ReLU
        return nn.Parameter(self.machine.tensor(self.random.uniform(-bound, bound, (inputs, *shape))))

    def zeros(self, *shape: int) -> nn.Parameter:
        return nn.Parameter(self.machine.tensor(np.zeros(shape)))

    def mask(self, like: Tensor) -> Tensor:
        """A dropout mask, cut from one long draw at a random place: fresh draws would cost more than the layers."""
        if len(self._masks) < like.numel() + _MASK_OFFSETS:
            kept = self.random.random(like.numel() * 9 // 8 + _MASK_OFFSETS, np.float32) >= self.architecture.dropout
            self._masks = self.machine.tensor(kept / np.float32(1 - self.architecture.dropout))
        start = int(self.random.integers(_MASK_OFFSETS))
        return self._masks[start : start + like.numel()].view(like.shape)


class Dense(nn.Module):
    def __init__(self, kit: Kit, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight, self.bias = kit.weights(inputs, outputs), kit.zeros(outputs)

    def forward(self, rows: Tensor | Matrix) -> Tensor:
        return rows @ self.weight + self.bias if isinstance(rows, Matrix) else torch.addmm(self.bias, rows, self.weight)


class GraphConvolution(Dense):
    """Â H W + b (Kipf and Welling, 2017)."""

    def __init__(self, kit: Kit) -> None:
        super().__init__(kit, kit.width, kit.width)

    def forward(self, rows: Tensor, edges: Edges) -> Tensor:  # type: ignore[override]
        return super().forward(edges.smoother @ rows)


class SageConvolution(nn.Module):
    """H W + (D^-1 A H) W' + b (Hamilton et al., 2017).

    Each of `views`, a relation in one direction, adds its own mean and its degree, which a mean would hide. Their
    weights start at zero, so training starts from the plain layer.
    """

    def __init__(self, kit: Kit, views: int = 0) -> None:
        super().__init__()
        self.own, self.others = Dense(kit, kit.width, kit.width), kit.weights(kit.width, kit.width)
        self.by_view = nn.ParameterList(kit.zeros(kit.width, kit.width) for _ in range(views))
        self.by_degree = kit.zeros(views, kit.width) if views else None

    def forward(self, rows: Tensor, edges: Edges) -> Tensor:
        total = self.own(leading(rows, edges.targets)).addmm_(edges.mean @ rows, self.others)
        for view, weight in zip(edges.views, self.by_view, strict=True):
            total = total.addmm_(view.mean @ rows, weight)
        return total if self.by_degree is None else total.addmm_(edges.view_degrees, self.by_degree)


class GraphAttention(nn.Module):
    """Per head, the mean of z_j = h_j W under softmax_j LeakyReLU(a · z_i + a' · z_j) (Veličković et al., 2018)."""

    def __init__(self, kit: Kit) -> None:
        super().__init__()
        sizes = [len(part) for part in np.array_split(range(kit.width), min(HEADS, kit.width))]
        self.weights = nn.ParameterList(kit.weights(kit.width, size) for size in sizes)
        self.attention = nn.ParameterList(kit.weights(size, 2) for size in sizes)
        self.bias = kit.zeros(kit.width)

    def forward(self, rows: Tensor, edges: Edges) -> Tensor:
        pattern, heads = edges.smoother.pattern, []
        for weight, attention in zip(self.weights, self.attention, strict=True):
            messages = rows @ weight
            as_target, as_source = attention.T @ messages.T
            scores = as_target.index_select(0, pattern.rows) + as_source.index_select(0, pattern.columns)
            scores = nn.functional.leaky_relu(scores, 0.2, inplace=True)
            peaks = torch.segment_reduce(scores.detach(), "max", offsets=pattern.offsets, unsafe=True)
            odds = Matrix(pattern, (scores - peaks.index_select(0, pattern.rows)).exp_())
            sums = odds @ nn.functional.pad(messages, (0, 1), value=1.0)  # the last column sums the odds themselves
            heads.append(sums[:, :-1] / sums[:, -1:])
        return torch.cat(heads, dim=1) + self.bias


def leading(rows: Tensor, count: int) -> Tensor:
    """Even a slice of everything costs a copy in the backward pass."""
    return rows if len(rows) == count else rows[:count]
