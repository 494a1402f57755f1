"""GCN-LPA (Wang and Leskovec, 2020): a GCN whose edge weights are also trained to make label propagation work."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from graphprobe.features.propagation import vote_shares, votes
from graphprobe.models.neural.batches import Batch
from graphprobe.models.neural.edges import Edges
from graphprobe.models.neural.encoders import Stack
from graphprobe.models.neural.layers import Dense, GraphConvolution, Kit
from graphprobe.models.neural.sparse import Matrix
from graphprobe.tasks import LabelTask

_ROUNDS = 2
_SHOWN = 0.7  # the share of the training labels that is propagated at each step, to predict the rest
_PRIOR = 0.02  # the labels' overall shares weigh this much against those that arrive
_LIMIT = 30.0  # keeps a row's exponentials and their sum within float32


class _Weighted:
    """Takes the place of `Edges` in a convolution."""

    def __init__(self, smoother: Matrix) -> None:
        self.smoother = smoother


class GcnLpa(Stack):
    def __init__(self, kit: Kit, inputs: int, task: LabelTask, edges: Edges) -> None:
        super().__init__(kit, inputs, GraphConvolution)
        self._task, self.pattern = task, edges.smoother.pattern
        self.log_weights = kit.zeros(len(self.pattern.columns))

    def edge_weights(self) -> Tensor:
        """For each entry of A + I: a softmax over its row, of scores that are the same in both directions."""
        pattern, scores = self.pattern, self.log_weights
        odds = (scores + scores.index_select(0, pattern.flipped[1])).clamp(-_LIMIT, _LIMIT).exp()
        totals = odds.new_zeros(pattern.shape[0]).index_add(0, pattern.rows, odds)
        return odds / totals.index_select(0, pattern.rows)

    def forward(self, batch: Batch) -> Tensor:
        return self._over(Matrix(self.pattern, self.edge_weights()), batch)

    def _over(self, smoother: Matrix, batch: Batch) -> Tensor:
        layers: list = [_Weighted(smoother)] * self.depth
        return super().forward(Batch(batch.features, layers, batch.pick))

    def training_loss(self, batch: Batch, head: Dense, loss_of: Callable[[Tensor], Tensor]) -> Tensor:
        smoother = Matrix(self.pattern, self.edge_weights())
        return loss_of(head(self._over(smoother, batch))) + self._propagation_loss(smoother)

    def _propagation_loss(self, smoother: Matrix) -> Tensor:
        """How badly some of the training labels, propagated, predict the others."""
        tensor, nodes, labels = self.kit.machine.tensor, self._task.train, self._task.train_matrix
        shown, hidden = np.split(self.kit.random.permutation(len(nodes)), [int(_SHOWN * len(nodes))])
        spread, truth = tensor(votes(self.pattern.shape[0], nodes[shown], labels[shown])), tensor(labels[hidden])
        arrived = torch.zeros_like(spread)
        for _ in range(_ROUNDS):
            spread = smoother @ spread
            arrived = arrived + spread
        arrived = arrived.index_select(0, tensor(nodes[hidden], np.int64))
        shares = vote_shares(arrived, tensor(labels.mean(axis=0)), _PRIOR).clamp(1e-6, 1 - 1e-6)
        if self._task.multilabel:
            return nn.functional.binary_cross_entropy(shares, truth, reduction="sum") / len(hidden)
        return -(shares.log() * truth).sum() / len(hidden)
