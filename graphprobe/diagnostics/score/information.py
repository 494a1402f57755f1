"""NetInfoF_Score, 2^-H(T|G), of a grouping G for a target T, and how far it stands above chance."""

from dataclasses import dataclass, field
from typing import Annotated, TypeAlias

import numpy as np
from numba import types

from graphprobe.compute.jit import Doubles, Int32s, Int64s, OutDoubleRows, OutInt32s, array, kernel
from graphprobe.data import Labels
from graphprobe.results import NOT_IN_JSON
from graphprobe.tasks.metrics import Z90

OutCounts: TypeAlias = Annotated[np.ndarray, array(types.int32, 2, writable=True)]

# A component is usable if fewer than _BEATEN_BY of _SHUFFLES shuffles match it. That is a level of 0.004, so noise
# passes any of the five tests in at most 2% of runs.
_SHUFFLES, _BEATEN_BY = 999, 4
_DECISIVE = 8  # standard deviations above the first shuffles, past which more of them cannot change the verdict


@dataclass(frozen=True, eq=False)
class ComponentScore:
    score: float
    chance: float
    information: float
    interval: tuple[float, float]
    usable: bool
    label_scores: np.ndarray = field(repr=False, metadata=NOT_IN_JSON)  # multi-label data: one for each label
    label_chances: np.ndarray = field(repr=False, metadata=NOT_IN_JSON)


@kernel
def shuffled_entropies(
    order: OutInt32s,
    sizes: Int64s,
    rows: Int32s,
    labels: Int32s,
    binary: bool,
    x_log_x: Doubles,
    seed: int,
    table: OutCounts,
    out: OutDoubleRows,
) -> None:
    """Add n H(T|G), in nats, to `out`: as it is to row 0, and to each further row after a shuffle of G, the `order`.

    `binary` makes each label a target. `table` is zeros, with a row for each group and a column for each class.
    """
    state, classes, by_entry = np.uint64(seed), np.uint32(table.size // len(sizes)), table.size > len(rows)
    for draw in range(len(out)):
        for entry in range(len(rows)):
            table[np.uint32(order[np.uint32(rows[entry])]), np.uint32(labels[entry])] += 1
        for group in range(0 if binary else len(sizes)):
            out[draw, 0] += x_log_x[sizes[group]]
        # A cell is emptied as it is taken, and an empty one has no term, so a cell may be taken twice, or never.
        for cell in range(len(rows) if by_entry else table.size):
            row = np.uint32(order[rows[cell]] if by_entry else np.uint32(cell) // classes)
            label = np.uint32(labels[cell] if by_entry else np.uint32(cell) % classes)
            count, size = table[row, label], sizes[row]
            table[row, label] = 0
            if binary:
                out[draw, label] += x_log_x[size] - x_log_x[size - count] - x_log_x[count]
            else:
                out[draw, 0] -= x_log_x[np.uint32(count)]
        for place in range(len(order) - 1 if draw + 1 < len(out) else 0, 0, -1):
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            other = ((state >> np.uint64(32)) * np.uint64(place + 1)) >> np.uint64(32)
            order[np.uint64(place)], order[other] = order[other], order[np.uint64(place)]


class Target:
    """The labelled nodes' classes or, on multi-label data, a binary target for each label that varies."""

    def __init__(self, labels: Labels) -> None:
        self.size, self.binary = int(np.count_nonzero(labels.known)), labels.multilabel
        self._classes, self._labels = len(labels.classes), labels.indices
        self._rows = np.repeat(np.arange(self.size, dtype=np.int32), np.diff(labels.indptr)[labels.known])
        whole = np.arange(self.size + 1)
        self._x_log_x = whole * np.log(np.maximum(whole, 1))
        self.varies = (labels.counts > 0) & (labels.counts < self.size) if self.binary else np.ones(1, bool)
        self._entropy = self._entropies(np.zeros(self.size, np.int32), 0, 0)[0].sum()

    def _entropies(self, groups: np.ndarray, shuffles: int, seed: int) -> np.ndarray:
        sizes, out = np.bincount(groups), np.zeros((shuffles + 1, self._classes if self.binary else 1))
        table = np.zeros((len(sizes), self._classes), np.int32)
        shuffled_entropies(groups.copy(), sizes, self._rows, self._labels, self.binary, self._x_log_x, seed, table, out)
        return out[:, self.varies].clip(min=0)

    def score(self, groups: np.ndarray, seed: int) -> ComponentScore:
        """`groups` holds a number from 0 up for each labelled node."""
        groups = np.ascontiguousarray(groups, np.int32)
        observed, shuffled, usable = self._test(groups, np.random.default_rng([seed, 3]))
        scores, chances = np.exp(-observed / self.size), np.exp(-shuffled / self.size).mean(axis=0)
        expected = shuffled.sum(axis=1).mean()  # n (H(T) − E[I])
        information = round(float(1 - observed.sum() / expected), 12) + 0.0 if expected > 1e-9 * self.size else 0.0
        score = float(scores.mean())
        margin = float(np.exp(Z90 * self._standard_error(groups, scores) / score))
        interval = (score / margin, min(score * margin, 1.0))
        return ComponentScore(score, float(chances.mean()), information, interval, usable, scores, chances)

    def _test(self, groups: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray, bool]:
        """A permutation test that stops as soon as its verdict is plain."""
        work = len(self._rows) + self.size + min(len(self._rows), (int(groups.max()) + 1) * self._classes)
        batch = int(np.clip(400_000 // work, 3, 48))
        drawn: list[np.ndarray] = []
        while True:
            observed, *more = self._entropies(groups, batch, int(random.integers(2**63)))
            drawn += more
            totals = np.sum(drawn, axis=1)
            if np.count_nonzero(totals <= observed.sum() + 1e-9 * self.size) >= _BEATEN_BY:
                return observed, np.array(drawn), False
            # n I is close to half a chi-square, whose variance is its mean; labels that move together multiply it.
            bound = np.sqrt(len(observed) * max(self._entropy - totals.mean(), 2))
            spread = max(totals.std(), bound if len(drawn) < 24 else bound / np.sqrt(len(observed)))
            if len(drawn) >= _SHUFFLES or totals.mean() - observed.sum() > _DECISIVE * spread:
                return observed, np.array(drawn), True
            batch = min(len(drawn), _SHUFFLES - len(drawn))

    def _standard_error(self, groups: np.ndarray, scores: np.ndarray) -> float:
        """By the delta method: the score moves with the mean of the nodes' log-likelihoods."""
        sizes = np.bincount(groups)[:, None]
        cells = groups[self._rows].astype(np.int64) * self._classes + self._labels
        table = np.bincount(cells, minlength=len(sizes) * self._classes).reshape(len(sizes), -1)
        if self.binary:
            weights = np.zeros(self._classes)
            weights[self.varies] = scores / len(scores)
            shares = (table + 0.5) / (sizes + 1)
            absent = np.log1p(-shares) * weights
            present = (np.log(shares) * weights - absent).ravel()[cells]
            pulls = absent.sum(axis=1)[groups] + np.bincount(self._rows, present, self.size)
        else:
            pulls = scores[0] * np.log(table.ravel()[cells] / sizes[groups, 0])
        # The last term keeps a perfect score on few nodes from looking certain.
        return float(np.sqrt(pulls.var() / self.size + (2 * scores.mean() / self.size) ** 2))
