"""Logistic regression with a sparse-group lasso, and the search for its two penalties.

    minimise  mean loss + l1 ‖W‖₁ + group Σ_g ‖W_g‖

by proximal gradient steps of Barzilai-Borwein length (SpaRSA; Wright, Nowak and Figueiredo, 2009). A step is one pass
over the rows. scikit-learn has no group penalty.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from graphprobe import progress
from graphprobe.compute import linalg
from graphprobe.compute.backend import Backend

_MOST_STEPS = 200
_MEMORY = 5  # a step may raise the objective, but not above the worst of this many before it
_TOLERANCE = 1e-3
_GROUP_SHARES = tuple(0.5**power for power in range(1, 13))  # of the penalty that drops every group
_L1_SHARES = (0.003, 0.03, 0.1)  # of the group penalty
_PATIENCE = 2


@dataclass(frozen=True, eq=False)
class Linear:
    weights: np.ndarray  # a row for each input column, a column for each output
    bias: np.ndarray
    l1: float = 0.0
    group: float = 0.0

    def logits(self, inputs: np.ndarray) -> np.ndarray:
        return inputs @ self.weights + self.bias


def probabilities(logits: np.ndarray, exclusive: bool) -> np.ndarray:
    """The softmax of each row where its classes exclude each other, else the sigmoid of each value."""
    if not exclusive:
        return 1 / (1 + np.exp(-logits.clip(min=-80)))
    odds = np.exp((logits - logits.max(axis=1, keepdims=True)).clip(min=-80))
    return odds / odds.sum(axis=1, keepdims=True)


def _loss_and_gradient(inputs: np.ndarray, targets: np.ndarray, values: np.ndarray, exclusive: bool) -> np.ndarray:
    """Summed over a block: the gradients of the weights and of the bias, then a row of losses."""
    logits = inputs @ values[:-1] + values[-1]
    given = probabilities(logits, exclusive)
    if exclusive:
        losses = -targets * np.log(given)
    else:
        losses = logits.clip(min=0) - targets * logits - np.log(np.maximum(given, 1 - given))
    given -= targets
    return np.vstack([(given.T @ inputs).T, given.sum(axis=0), losses.sum(axis=0, dtype=np.float64)])


class GroupLasso:
    """`inputs` are float32 with columns about zero, in groups of these widths; `targets` are 0/1 rows."""

    def __init__(
        self, backend: Backend, inputs: np.ndarray, targets: np.ndarray, widths: Sequence[int], exclusive: bool
    ) -> None:
        self._backend, self._exclusive = backend, exclusive
        self._rows = backend.rows(inputs), backend.rows(targets)
        self._groups, self._count = np.repeat(np.arange(len(widths)), widths), len(widths)
        shares = (targets.sum(axis=0, dtype=np.float64) + 0.5) / (len(targets) + 1)
        bias = np.log(shares if exclusive else shares / (1 - shares))
        self.empty = Linear(np.zeros((inputs.shape[1], targets.shape[1]), np.float32), bias.astype(np.float32))
        self.passes = 0

    def norms(self, weights: np.ndarray) -> np.ndarray:
        """Each group's length."""
        return np.sqrt(np.bincount(self._groups, linalg.row_squares(weights), self._count))

    def _smooth(self, values: np.ndarray) -> tuple[float, np.ndarray]:
        self.passes += 1
        total = self._backend.sum(_loss_and_gradient, *self._rows, values, self._exclusive) / self._rows[0].shape[0]
        return total[-1].sum(), total[:-1].astype(np.float32)

    def _shrink(self, values: np.ndarray, l1: float, group: float) -> np.ndarray:
        weights = values[:-1]
        weights -= weights.clip(-l1, l1)
        weights *= (1 - group / np.maximum(self.norms(weights), max(group, 1e-30)))[self._groups, None]
        return values

    def solve(self, l1: float, group: float, start: Linear | None = None, tolerance: float = _TOLERANCE) -> Linear:
        """Stop once the last few steps together have gained less than `tolerance` of the objective."""

        def objective(values: np.ndarray) -> tuple[float, np.ndarray]:
            loss, gradient = self._smooth(values)
            return loss + l1 * np.abs(values[:-1]).sum() + group * self.norms(values[:-1]).sum(), gradient

        start = start or self.empty
        values = best = np.vstack([start.weights, start.bias])
        value, gradient = objective(values)
        history, step = [value], 1.0
        for _ in range(_MOST_STEPS):
            trial = self._shrink(values - step * gradient, step * l1, step * group)
            move = trial - values
            distance = float(np.vdot(move, move))
            if distance == 0:
                break
            value, new_gradient = objective(trial)
            if value > max(history[-_MEMORY:]):
                step /= 4
                continue
            change = new_gradient - gradient
            bend = float(np.vdot(move, change))
            if bend > 0:
                step = distance / bend if len(history) % 2 else bend / float(np.vdot(change, change))
            values, gradient, best = trial, new_gradient, trial if value <= min(history) else best
            history.append(value)
            if len(history) > _MEMORY and min(history[:-_MEMORY]) - min(history) < tolerance * value:
                break
        return Linear(best[:-1], best[-1], l1, group)

    def search(self, score: Callable[[Linear], float]) -> Linear:
        """Lower the group penalty until `score` stops rising, then raise the L1 penalty likewise."""
        gradient = self._smooth(np.vstack([self.empty.weights, self.empty.bias]))[1]
        largest = float(self.norms(gradient[:-1]).max(initial=0))
        best, reached, model, worse = self.empty, -np.inf, self.empty, 0
        with progress.stage("Penalties", len(_GROUP_SHARES) + len(_L1_SHARES) - 1) as advance:
            for share in _GROUP_SHARES:
                model = self.solve(_L1_SHARES[0] * share * largest, share * largest, model)
                advance()
                if (value := score(model)) > reached:
                    best, reached, worse = model, value, 0
                elif (worse := worse + 1) >= _PATIENCE:
                    break
            for share in _L1_SHARES[1:]:
                model = self.solve(share * best.group, best.group / 2, best)
                advance()
                if (value := score(model)) <= reached:
                    break
                best, reached = model, value
        return best
