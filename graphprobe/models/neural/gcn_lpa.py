"""GCN-LPA (Wang and Leskovec, 2020): a GCN whose edge weights are also trained to make label propagation work."""

import numpy as np
import torch
from torch import Tensor, nn

from graphprobe.features.propagation import vote_shares
from graphprobe.models.neural.batches import Batch
from graphprobe.models.neural.edges import Edges
from graphprobe.models.neural.encoders import Stack
from graphprobe.models.neural.layers import GraphConvolution, Kit
from graphprobe.models.neural.sparse import Matrix
from graphprobe.tasks import LabelTask

_ROUNDS = 2
_SHOWN = 0.7  # the share of the training labels that is propagated at each step, to predict the rest
_PRIOR = 0.02  # the labels' overall shares weigh this much against those that arrive


class _Weighted:
    """Takes the place of `Edges` in a convolution."""

    def __init__(self, smoother: Matrix) -> None:
        self.smoother = smoother


class GcnLpa(Stack):
    def __init__(self, kit: Kit, inputs: int, task: LabelTask, edges: Edges) -> None:
        super().__init__(kit, inputs, GraphConvolution)
        self._multilabel, self.pattern = task.multilabel, edges.smoother.pattern
        self._train, self._labels = task.train, kit.machine.tensor(task.train_matrix)
        self.log_weights = kit.zeros(len(self.pattern.columns))

    def edge_weights(self) -> Tensor:
        """For each entry of A + I, the same in both directions."""
        return (self.log_weights + self.log_weights.index_select(0, self.pattern.flipped[1])).exp()

    def _smoother(self) -> Matrix:
        """Â with the learned weights in place of ones."""
        pattern, weights = self.pattern, self.edge_weights()
        scale = weights.new_zeros(pattern.shape[0]).index_add(0, pattern.rows, weights).rsqrt()
        values = weights * scale.index_select(0, pattern.rows) * scale.index_select(0, pattern.columns)
        return Matrix(pattern, values, symmetric=True)

    def forward(self, batch: Batch) -> Tensor:
        return self._over(self._smoother(), batch)

    def _over(self, smoother: Matrix, batch: Batch) -> Tensor:
        layers: list = [_Weighted(smoother)] * self.depth
        return super().forward(Batch(batch.features, layers, batch.pick))

    def with_penalty(self, batch: Batch) -> tuple[Tensor, Tensor]:
        smoother = self._smoother()
        return self._over(smoother, batch), self._propagation_loss(smoother)

    def _propagation_loss(self, smoother: Matrix) -> Tensor:
        """How badly some of the training labels, propagated, predict the others."""
        machine, labels = self.kit.machine, self._labels
        order = machine.tensor(self.kit.random.permutation(len(labels)), np.int64)
        shown, hidden = order.tensor_split([int(_SHOWN * len(order))])
        nodes = machine.tensor(self._train, np.int64)
        spread = labels.new_zeros(self.pattern.shape[0], labels.shape[1] + 1)
        spread[nodes[shown]] = nn.functional.pad(labels[shown], (0, 1), value=1.0)  # the last column counts the votes
        arrived = torch.zeros_like(spread)
        for _ in range(_ROUNDS):
            spread = smoother @ spread
            arrived = arrived + spread
        votes = arrived.index_select(0, nodes[hidden])
        shares = vote_shares(votes, labels.mean(dim=0), _PRIOR).clamp(1e-6, 1 - 1e-6)
        if self._multilabel:
            return nn.functional.binary_cross_entropy(shares, labels[hidden], reduction="sum") / len(hidden)
        return -(shares.log() * labels[hidden]).sum() / len(hidden)
