"""The labelled nodes that cross-validation works on, and their folds."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise

import numpy as np

from graphprobe.data import Labels

_MOST_FOLDS = 8
_ENOUGH_HELD = 8_192  # further folds would narrow the intervals very little
_REPEATED_UP_TO = 6_000  # a small sample is folded again and again, until this many nodes have been held out
_MOST_REPEATS = 8


@dataclass(frozen=True, eq=False)
class Fold:
    """Places in the sample. The nodes to fit on come in pieces that other folds share, so sums can be reused."""

    pieces: list[np.ndarray]
    held: np.ndarray

    @cached_property
    def fit(self) -> np.ndarray:
        return np.concatenate(self.pieces)

    def targets(self, truth: np.ndarray) -> np.ndarray:
        """Those of `fit`, centred."""
        rows = truth[self.fit]
        return rows - rows.mean(axis=0)


@dataclass(frozen=True, eq=False)
class Sample:
    nodes: np.ndarray
    truth: np.ndarray  # a float32 0/1 row for each node
    rounds: list[list[Fold]]  # within a round, no node is held out twice
    halves: list[Fold]  # the same folds, with half the nodes to fit on

    @classmethod
    def draw(cls, labels: Labels, training: int, most: int, seed: int) -> "Sample":
        """Up to `most` labelled nodes, in folds that fit on `training` of them, or on as many as can be spared."""
        random, known = np.random.default_rng([seed, 10]), np.flatnonzero(labels.known)
        size = min(len(known), most)
        nodes = np.sort(random.choice(known, size, replace=False))
        fit = min(training, 3 * most // 4, size - -(-size // _MOST_FOLDS))
        count = min(_MOST_FOLDS, max(2, int(np.ceil(size / (size - fit) - 0.05))))
        fit = max(1, min(fit, size - -(-size // count)))
        classes = np.zeros(size, np.int64) if labels.multilabel else labels.codes[nodes]
        repeats = min(_MOST_REPEATS, max(1, _REPEATED_UP_TO // size))
        rounds, halves = zip(*(_round(_interleaved(classes, random), count, fit) for _ in range(repeats)), strict=True)
        return cls(nodes, labels.matrix[nodes].toarray(), list(rounds), list(chain(*halves)))

    @property
    def folds(self) -> list[Fold]:
        return [fold for folds in self.rounds for fold in folds]

    @property
    def fit_size(self) -> int:
        return len(self.rounds[0][0].fit)


def _round(order: np.ndarray, count: int, fit: int) -> tuple[list[Fold], list[Fold]]:
    """Each fold holds out a stretch of `order`, and fits on the `fit` nodes that follow it, or on half as many."""
    size, lengths = len(order), (fit, max(1, fit // 2))
    spans = [
        (start, stop)
        for start, stop in pairwise(cut * size // count for cut in range(count + 1))
        if start < _ENOUGH_HELD
    ]
    starts = np.unique([0, *((stop + length) % size for _, stop in spans for length in (0, *lengths))])
    pieces = np.split(order, starts[1:])

    def fold(start: int, stop: int, length: int) -> Fold:
        distances = (starts - stop) % size
        return Fold([pieces[place] for place in np.argsort(distances) if distances[place] < length], order[start:stop])

    whole, halves = ([fold(*span, length) for span in spans] for length in lengths)
    return whole, halves


def _interleaved(classes: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A random order in which every stretch has the classes in proportion."""
    shuffled = random.permutation(len(classes))
    grouped = shuffled[np.argsort(classes[shuffled], kind="stable")]
    counts = np.bincount(classes)
    ranks = np.arange(len(classes)) - np.repeat(np.cumsum(counts) - counts, counts)
    return grouped[np.argsort((ranks + random.random(len(classes))) / np.repeat(counts, counts))]
