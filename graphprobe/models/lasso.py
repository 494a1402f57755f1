"""Logistic or linear regression with a sparse-group lasso, and the search for its two penalties.

    minimise  mean loss + l1 ‖W‖₁ + group Σ_g ‖W_g‖

by proximal gradient steps of Barzilai-Borwein length (SpaRSA; Wright, Nowak and Figueiredo, 2009). A step is one pass
over the rows. scikit-learn has no group penalty.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from graphprobe import progress
from graphprobe.compute import linalg
from graphprobe.compute.backend import Backend

_MOST_STEPS = 500
_MEMORY = 4  # a step may raise the objective, but not above the worst of this many before it
_LEAST_GROUP = 1e-4  # as a share of the penalty that drops every group
_PATIENCE = 2
_LITTLE_GAIN = 0.005
# Factors on an even share of the group penalty for each weight: on the way down, then a milder and a harsher one.
_USUAL_L1, _MILD_L1, _HARSH_L1 = 0.5, 0.05, 2.0
_EVEN_L1 = 1.0  # the only one in a brief search
TOLERANCE, _ROUGH_TOLERANCE = 1e-3, 1.5e-2


@dataclass(frozen=True)
class Layout:
    """Input columns come in groups of these widths, and each has a weight for every output.

    After them come `tied` groups with a column for each output, which acts on that output alone. A tied group has
    one weight, repeated along its row of the weight matrix, so rare outputs learn it from the common ones.
    """

    widths: Sequence[int]
    tied: int = 0
    exclusive: bool = False  # whether the outputs are classes that exclude each other
    numeric: bool = False  # whether they are numbers, whose loss is the squared error

    @property
    def free(self) -> int:
        return sum(self.widths)

    def rows(self) -> list[slice]:
        """Each group's rows of the weight matrix."""
        return [slice(*ends) for ends in pairwise(np.cumsum([0, *self.widths, *[1] * self.tied]).tolist())]

    def own(self, inputs: np.ndarray) -> np.ndarray:
        """The tied columns, of shape (rows, tied, outputs)."""
        return inputs[:, self.free :].reshape(len(inputs), self.tied, -1)


@dataclass(frozen=True, eq=False)
class Linear:
    layout: Layout
    values: np.ndarray  # the weights, with a column for each output, then a row of biases
    l1: float = 0.0
    group: float = 0.0

    @property
    def weights(self) -> np.ndarray:
        return self.values[:-1]

    @cached_property
    def _used(self) -> np.ndarray | slice:
        return _some(np.count_nonzero(self.values[: self.layout.free], axis=1) > 0)

    def logits(self, inputs: np.ndarray) -> np.ndarray:
        free = self.layout.free
        logits = inputs[:, self._used] @ self.values[self._used]
        logits += self.values[-1]
        if self.layout.tied:
            logits += self.weights[free:, 0] @ self.layout.own(inputs)
        return logits

    def parts(self, inputs: np.ndarray) -> list[np.ndarray]:
        """What each group adds to the logits."""
        free = self.layout.free
        return [
            inputs[:, rows] @ self.values[rows]
            if rows.stop <= free
            else self.layout.own(inputs)[:, rows.start - free] * self.values[rows]
            for rows in self.layout.rows()
        ]

    def probabilities(self, inputs: np.ndarray) -> np.ndarray:
        """For numeric outputs, the estimates themselves."""
        return _probabilities(self.logits(inputs), self.layout)


def _some(chosen: np.ndarray) -> np.ndarray | slice:
    """The chosen columns or, where picking them out would cost what it saves, all."""
    return np.flatnonzero(chosen) if 4 * chosen.sum() < 3 * len(chosen) else slice(len(chosen))


def _probabilities(logits: np.ndarray, layout: Layout) -> np.ndarray:
    """The logits of classes are spent."""
    if layout.numeric:
        return logits
    if not layout.exclusive:
        return 1 / (1 + np.exp(-logits.clip(min=-60)))
    logits -= logits.max(axis=1, keepdims=True)
    odds = np.exp(np.maximum(logits, -60, out=logits), out=logits)
    odds *= 1 / (odds @ np.ones((odds.shape[1], 1), odds.dtype))
    return odds


def _gradient_and_loss(
    inputs: np.ndarray, targets: np.ndarray, model: Linear, moving: np.ndarray | slice
) -> np.ndarray:
    """Summed over a block: the gradient, shaped like the values and 0 for inputs not `moving`, then a row of losses."""
    layout, logits = model.layout, model.logits(inputs)
    errors = _probabilities(logits, layout)
    if layout.numeric:
        losses = (logits - targets) ** 2 / 2
    elif layout.exclusive:
        losses = -np.log(np.einsum("ik,ik->i", targets, errors))[:, None] / targets.shape[1]
    else:
        losses = logits.clip(min=0) - targets * logits - np.log(np.maximum(errors, 1 - errors))
    errors -= targets
    total = np.zeros((len(model.values) + 1, targets.shape[1]), np.float32)
    total[moving] = inputs[:, moving].T @ errors
    if layout.tied:
        total[layout.free : -2] = (layout.own(inputs) @ errors[:, :, None]).sum(axis=0) / targets.shape[1]
    total[-2], total[-1] = linalg.column_sums(errors), linalg.column_sums(losses)
    return total


class GroupLasso:
    """`inputs` are float32 with columns about zero, and `targets` are float32 0/1 rows or standardised numbers."""

    def __init__(self, backend: Backend, inputs: np.ndarray, targets: np.ndarray, layout: Layout) -> None:
        self._backend, self._layout, self._rows = backend, layout, (backend.rows(inputs), backend.rows(targets))
        sizes = [*layout.widths, *[1] * layout.tied]
        self._group_of_row, self._groups = np.repeat(np.arange(len(sizes)), sizes), len(sizes)
        self._even_share = (max([1, *sizes]) * targets.shape[1]) ** -0.5
        shares = (targets.sum(axis=0, dtype=np.float64) + 0.5) / (len(targets) + 1)
        self._empty = np.zeros((sum(sizes) + 1, targets.shape[1]), np.float32)
        if not layout.numeric:
            self._empty[-1] = np.log(shares if layout.exclusive else shares / (1 - shares))
        self._empty_loss, gradient = self._loss(self._empty)
        self._largest = float(self._norms(gradient).max(initial=0))  # the group penalty that drops every group

    def _norms(self, values: np.ndarray) -> np.ndarray:
        return np.sqrt(np.bincount(self._group_of_row, linalg.row_squares(values[:-1]), self._groups))

    def _loss(self, values: np.ndarray, moving: np.ndarray | None = None) -> tuple[float, np.ndarray]:
        columns = slice(self._layout.free) if moving is None else _some(moving[: self._layout.free])
        total = self._backend.sum(_gradient_and_loss, *self._rows, Linear(self._layout, values), columns)
        total /= self._rows[0].shape[0]
        return total[-1].sum(), total[:-1].astype(np.float32)

    def _shrink(self, values: np.ndarray, l1: float, group: float) -> np.ndarray:
        values[:-1] -= values[:-1].clip(-l1, l1)
        kept = 1 - group / np.maximum(self._norms(values), max(group, 1e-30))
        values[:-1] *= kept.astype(np.float32)[self._group_of_row, None]
        return values

    def solve(self, l1: float, group: float, start: Linear | None = None, tolerance: float = TOLERANCE) -> Linear:
        """Stop once the last few steps together have gained less than `tolerance` of the objective.

        Above the usual tolerance, a group that is at zero and stays there in the first step gets no further gradient.
        """
        moving = None

        def objective(values: np.ndarray) -> tuple[float, np.ndarray]:
            loss, gradient = self._loss(values, moving)
            return loss + l1 * np.abs(values[:-1]).sum() + group * self._norms(values).sum(), gradient

        values = best = self._empty if start is None else start.values
        value, gradient = objective(values)
        history, step = [value], 1.0
        if tolerance > TOLERANCE:
            moving = (self._norms(values) + self._norms(self._shrink(-gradient, l1, group)) > 0)[self._group_of_row]
            gradient[:-1] *= moving[:, None]
        for _ in range(_MOST_STEPS):
            trial = self._shrink(values - step * gradient, step * l1, step * group)
            move = trial - values
            if not (distance := float(np.vdot(move, move))):
                break
            value, next_gradient = objective(trial)
            if not value <= max(history[-_MEMORY:]):
                step /= 4
                continue
            change = next_gradient - gradient
            if (bend := float(np.vdot(move, change))) > 1e-30:
                step = distance / bend if len(history) % 2 else bend / max(float(np.vdot(change, change)), 1e-30)
            values, gradient, best = trial, next_gradient, trial if value <= min(history) else best
            history.append(value)
            # Near a perfect fit the objective is small, and its last digits change no prediction.
            enough = tolerance * np.sqrt(abs(value * self._empty_loss))
            if len(history) > _MEMORY and min(history[:-_MEMORY]) - min(history) <= enough:
                break
        return Linear(self._layout, best, l1, group)

    def search(self, score: Callable[[Linear], float], stride: float = 2, brief: bool = False) -> Linear:
        """Divide the penalties by `stride` until `score` stops rising, then try two other L1 penalties there.

        A `brief` search keeps to one L1 penalty, solves roughly, and ends with the first step that gains little.
        """
        groups = (self._largest / stride ** np.arange(1, np.log(_LEAST_GROUP) / -np.log(stride))).tolist()
        tried: list[tuple[float, Linear]] = []
        tolerance = _ROUGH_TOLERANCE if brief else TOLERANCE
        with progress.stage("Penalties", len(groups) + 2) as advance:

            def attempt(l1_factor: float, group: float, start: Linear | None) -> Linear:
                model = self.solve(l1_factor * self._even_share * group, group, start, tolerance)
                tried.append((score(model), model))
                advance()
                return max(tried, key=lambda each: each[0])[1]

            for group in groups:
                best = attempt(_EVEN_L1 if brief else _USUAL_L1, group, tried[-1][1] if tried else None)
                if brief and len(tried) > _PATIENCE and tried[-1][0] < tried[-2][0] + _LITTLE_GAIN:
                    break
                if all(model is not best for _, model in tried[-_PATIENCE:]):
                    break
            if brief:
                return best
            attempt(_MILD_L1, best.group, best)
            return attempt(_HARSH_L1, best.group / 2, best)
