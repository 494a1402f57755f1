"""Blending and scoring predictions for the held nodes of all trials, which stand one after another."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from graphprobe.diagnostics.forecast.trials import Trial
from graphprobe.tasks import LabelTask, NodeTask, NumberTask
from graphprobe.tasks.standard_errors import Measured, explained, node_measure

_BLEND_FOLDS = 5
_PERIODS = 5
_WEIGHT_SPREAD = 0.3  # how far the weights of a blend are thought to lie from even ones


class Evaluator:
    """Figures are merits: higher is better, and an error is given as the share of guessing's error that is saved."""

    def __init__(self, task: NodeTask, trials: Sequence[Trial]) -> None:
        self._task, self.truth = task, np.concatenate([trial.truth for trial in trials])
        self.nodes, self._items = np.unique(np.concatenate([t.nodes[t.fit :] for t in trials]), return_inverse=True)
        starts = np.cumsum([0, *(len(trial.truth) for trial in trials)])
        groups = [start + trial.likeness.scored for start, trial in zip(starts, trials, strict=False)]
        self._scored = np.concatenate(groups)
        # Ranks are compared within a fold, where one model made them all. Average precision, though, is higher on
        # a small test part than on a large one.
        ranks = task.metric == "roc_auc" or (
            task.metric in ("macro_ap", "average_precision") and task.test_size < 2 * starts[1]
        )
        self._groups = groups if ranks else [self._scored]
        self.centre = np.mean([trial.targets.mean(axis=0) for trial in trials], axis=0)

    def blend(self, predictions: Sequence[np.ndarray]) -> np.ndarray:
        """Their departures from the mean, added up with weights that a node's own label had no part in."""
        if len(predictions) < 2:
            return (predictions[0] if predictions else self.guess).copy()
        offsets, folds = np.stack([*predictions, self.truth]) - self.centre, self._items % _BLEND_FOLDS
        parts = (offsets.compress(folds == fold, axis=1).reshape(len(offsets), -1) for fold in range(_BLEND_FOLDS))
        products = np.array([part @ part.T for part in parts], np.float64)
        doubt = products[:, -1, -1].sum() / self.truth.size / _WEIGHT_SPREAD**2 + 1e-9
        weights = np.array([_weights(others, doubt) for others in products.sum(axis=0) - products], np.float32)
        return self.centre + np.einsum("rp,prk->rk", weights[folds], offsets[:-1])

    def measure(self, predicted: np.ndarray) -> Measured:
        parts = ((self._items[rows], self._measure(self.truth[rows], predicted[rows])) for rows in self._groups)
        found = Measured.pooled(parts, len(self.nodes))
        return Measured(0.5 * (self._task.metric == "roc_auc"), found.influence) if np.isnan(found.value) else found

    def unsteadiness(self, measured: Measured) -> float:
        """How far the figure differs between periods of the held nodes, beyond what their noise explains."""
        periods = _PERIODS * np.bincount(self._periods, measured.influence, _PERIODS)
        return max(0.0, float(periods.var(ddof=1)) - _PERIODS * measured.error**2) ** 0.5

    @cached_property
    def _periods(self) -> np.ndarray:
        ties = np.random.default_rng(0).random(len(self.nodes))
        return np.argsort(np.lexsort((ties, self._task.graph.node_times()[self.nodes]))) * _PERIODS // len(ties)

    def _measure(self, truth: np.ndarray, predicted: np.ndarray) -> Measured:
        task = self._task
        if isinstance(task, LabelTask):
            two = task.outputs == "classes" and len(task.classes) == 2
            return node_measure(task.metric, truth, predicted, task.rarest if two else None)
        if task.metric == "r2":
            return explained(np.square(truth - predicted)[:, 0], np.square(truth - truth.mean())[:, 0])
        errors = Measured.mean_of(np.abs(self._in_own_unit(truth) - self._in_own_unit(predicted)) / self.guessing_error)
        return Measured(1 - errors.value, -errors.influence)

    def _in_own_unit(self, rows: np.ndarray) -> np.ndarray:
        assert isinstance(self._task, NumberTask)
        return self._task.scale.inverse(self._task.from_matrix(rows))

    @cached_property
    def guessing_error(self) -> float:
        """The mean absolute error of the median."""
        values = self._in_own_unit(self.truth[self._scored])
        return float(np.abs(values - np.median(values)).mean()) or 1.0

    @cached_property
    def guess(self) -> np.ndarray:
        """The best prediction that is the same for every node."""
        if self._task.metric == "mae":
            return np.full_like(self.truth, np.median(self.truth[self._scored]))
        return np.tile(self.truth[self._scored].mean(axis=0), (len(self.truth), 1))

    def significance(self, predicted: np.ndarray) -> float:
        """How far the predictions' ranks agree with the targets, in standard errors of shuffled targets."""
        agreement, variance = 0.0, 1e-30
        for rows in map(np.unique, self._groups):
            ranks, truth = _centred_ranks(predicted[rows]), self.truth[rows]
            truth = _centred_ranks(truth) if self._task.outputs == "number" else truth - truth.mean(axis=0)
            agreement += float(np.vdot(ranks, truth))
            variance += float(np.vdot(ranks.T @ ranks, truth.T @ truth)) / len(rows)
        # A pair of nodes counts twice where either predicts the other, and a node as often as it was held out.
        repeats = len(self._items) / len(self.nodes) * min(2, len(self._groups))
        return agreement / (variance * repeats) ** 0.5


def _weights(products: np.ndarray, doubt: float) -> np.ndarray:
    """Ridge regression of the last variable on the others, towards even weights. Negative ones are dropped."""
    count = len(products) - 1
    system, right = products[:-1, :-1] + doubt * np.eye(count), products[:-1, -1] + doubt / count
    used, weights = np.arange(count), np.zeros(count)
    while len(used) and (found := np.linalg.solve(system[used][:, used], right[used])).min() < 0:
        used = np.delete(used, found.argmin())
    weights[used] = found if len(used) else 0
    return weights


def _centred_ranks(values: np.ndarray) -> np.ndarray:
    ranks = np.empty(values.shape, np.float32)
    for place, column in enumerate(np.ascontiguousarray(values.T)):
        _, levels, counts = np.unique(column, return_inverse=True, return_counts=True)
        ranks[:, place] = (2 * np.cumsum(counts) - counts)[levels]
    return ranks / len(values) - 1
