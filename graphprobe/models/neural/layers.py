"""Layers. The three convolutions compute what PyTorch Geometric's do, without its array of one message per edge."""

import math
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
    random: np.random.Generator
    _masks: Tensor = field(default_factory=lambda: torch.empty(0), init=False)

    @property
    def width(self) -> int:
        return self.architecture.width

    def weights(self, inputs: int, *shape: int) -> nn.Parameter:
        bound = np.sqrt(6 / max(inputs, 1))  # He's, which keeps a signal's size through a ReLU
        return nn.Parameter(self.machine.tensor(self.random.uniform(-bound, bound, (inputs, *shape))))

    def zeros(self, *shape: int) -> nn.Parameter:
        return nn.Parameter(self.machine.tensor(np.zeros(shape)))

    def mask(self, *shape: int) -> Tensor:
        """A dropout mask, cut from one long draw at a random place: fresh draws would cost more than the layers."""
        size = math.prod(shape)
        if len(self._masks) < size + _MASK_OFFSETS:
            kept = self.random.random(size * 9 // 8 + _MASK_OFFSETS, np.float32) >= self.architecture.dropout
            self._masks = self.machine.tensor(kept / np.float32(1 - self.architecture.dropout))
        start = int(self.random.integers(_MASK_OFFSETS))
        return self._masks[start : start + size].view(shape)


class Dense(nn.Module):
    def __init__(self, kit: Kit, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight, self.bias = kit.weights(inputs, outputs), kit.zeros(outputs)

    def forward(self, rows: Tensor | Matrix) -> Tensor:
        return rows @ self.weight + self.bias if isinstance(rows, Matrix) else torch.addmm(self.bias, rows, self.weight)


class Layer(nn.Module):
    """`gather` passes messages along the edges. `combine` then works on each node's own rows, so it runs in blocks."""

    def gather(self, rows: Tensor, edges: Edges) -> list[Tensor]:
        raise NotImplementedError

    def combine(self, *gathered: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, rows: Tensor, edges: Edges) -> Tensor:
        return self.combine(*self.gather(rows, edges))


class Perceptron(Layer):
    """H W + b."""

    def __init__(self, kit: Kit) -> None:
        super().__init__()
        self.weight, self.bias = kit.weights(kit.width, kit.width), kit.zeros(kit.width)

    def gather(self, rows: Tensor, edges: Edges) -> list[Tensor]:
        return [rows]

    def combine(self, *gathered: Tensor) -> Tensor:
        return torch.addmm(self.bias, gathered[0], self.weight)


class GraphConvolution(Perceptron):
    """Â H W + b (Kipf and Welling, 2017)."""

    def gather(self, rows: Tensor, edges: Edges) -> list[Tensor]:
        return [edges.smoother @ rows]


class SageConvolution(Layer):
    """H W + (D^-1 A H) W' + b (Hamilton et al., 2017).

    Each of `views`, a relation in one direction, adds its own mean and its degree, which a mean would hide. Their
    weights start at zero, so training starts from the plain layer.
    """

    def __init__(self, kit: Kit, views: int = 0) -> None:
        super().__init__()
        self.own, self.others = Dense(kit, kit.width, kit.width), kit.weights(kit.width, kit.width)
        self.by_view = nn.ParameterList(kit.zeros(kit.width, kit.width) for _ in range(views))
        self.by_degree = kit.zeros(views, kit.width) if views else None

    def gather(self, rows: Tensor, edges: Edges) -> list[Tensor]:
        means = [each.mean @ rows for each in (edges, *edges.views)]
        return [leading(rows, edges.targets), *means, *([edges.view_degrees] if edges.views else [])]

    def combine(self, *gathered: Tensor) -> Tensor:
        total = self.own(gathered[0])
        for rows, weight in zip(gathered[1:], [self.others, *self.by_view, self.by_degree], strict=False):
            total = total.addmm_(rows, weight)
        return total


class GraphAttention(Layer):
    """Per head, the mean of z_j = h_j W under softmax_j LeakyReLU(a · z_i + a' · z_j) (Veličković et al., 2018)."""

    def __init__(self, kit: Kit) -> None:
        super().__init__()
        sizes = [len(part) for part in np.array_split(range(kit.width), min(HEADS, kit.width))]
        self.weights = nn.ParameterList(kit.weights(kit.width, size) for size in sizes)
        self.attention = nn.ParameterList(kit.weights(size, 2) for size in sizes)
        self.bias = kit.zeros(kit.width)

    def gather(self, rows: Tensor, edges: Edges) -> list[Tensor]:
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
        return heads

    def combine(self, *gathered: Tensor) -> Tensor:
        return torch.cat(gathered, dim=1) + self.bias


class BatchNorm(nn.BatchNorm1d):
    def forward(self, rows: Tensor) -> Tensor:
        state = self.running_mean, self.running_var, self.weight, self.bias
        return nn.functional.batch_norm(rows, *state, self.training and len(rows) > 1, momentum=0.3)


def leading(rows: Tensor, count: int) -> Tensor:
    """Even a slice of everything costs a copy in the backward pass."""
    return rows if len(rows) == count else rows[:count]
