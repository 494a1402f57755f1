"""Scoring predictions for the held nodes of a sample."""

from collections.abc import Sequence

import numpy as np

from graphprobe.compute.solvers import nonnegative_weights
from graphprobe.tasks.folds import Sample
from graphprobe.tasks.standard_errors import Measured, node_measure


class Evaluator:
    def __init__(self, sample: Sample, metric: str, test_size: int, positive: int | None = None) -> None:
        self._sample, self._metric, self._positive = sample, metric, positive
        self._held = np.concatenate([fold.held for fold in sample.folds])
        self._shares = sample.truth.mean(axis=0)
        self._offsets = sample.truth[self._held] - self._shares
        # Ranks are compared within a fold, where one model made them all. Average precision, though, is higher on
        # a small test part than on a large one, so its folds are joined up to that size.
        per_round, sizes = len(sample.rounds[0]), [len(fold.held) for fold in sample.folds]
        joined = per_round if metric in ("macro_ap", "average_precision") and test_size > 2 * sizes[0] else 1
        self._groups = np.split(np.arange(len(self._held)), np.cumsum(sizes)[joined - 1 : -1 : joined])

    def combine(self, predictions: Sequence[np.ndarray]) -> np.ndarray:
        """With the best non-negative weights, which also undo the shrinkage that favours large classes."""
        columns = np.stack([each.ravel() for each in predictions]).astype(np.float64)
        weights = nonnegative_weights(columns @ columns.T, columns @ self._offsets.ravel())
        return ((weights + 1e-3) @ columns).reshape(self._offsets.shape)

    def measure(self, predicted: np.ndarray) -> Measured:
        scores, truth = predicted + self._shares, self._sample.truth[self._held]
        parts = (
            (self._held[rows], node_measure(self._metric, truth[rows], scores[rows], self._positive))
            for rows in self._groups
        )
        return Measured.pooled(parts, len(self._sample.nodes))

    def chance(self) -> Measured:
        return self.measure(np.zeros_like(self._offsets))

    def significance(self, predicted: np.ndarray) -> float:
        """The agreement of predictions with labels, in standard errors. It is more sensitive than any metric."""
        agreement = np.zeros(len(self._held))
        for rows in self._groups:
            agreement[rows] = ((predicted[rows] - predicted[rows].mean(axis=0)) * self._offsets[rows]).sum(axis=1)
        by_node = np.bincount(self._held, agreement)
        # Each pair of nodes counts twice, as either predicts the other.
        return float(by_node.sum() / np.sqrt(2 * by_node @ by_node + 1e-30))
