"""The labelled nodes that a forecast works on, and their folds."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from graphprobe.graph import Labels

_MOST_FOLDS = 8
_ENOUGH_HELD = 8_192  # further folds would narrow the intervals very little
_REPEATED_UP_TO = 6_000  # a small sample is folded again and again, until this many nodes have been held out
_MOST_REPEATS = 8


class Fold(NamedTuple):
    """Places in the sample. Every leading part of `fit` has the classes in proportion."""

    fit: np.ndarray
    held: np.ndarray


@dataclass(frozen=True, eq=False)
class Sample:
    nodes: np.ndarray
    truth: np.ndarray  # a float32 0/1 row for each node
    rounds: list[list[Fold]]  # within a round, no node is held out twice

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
        rounds = []
        for _ in range(min(_MOST_REPEATS, max(1, _REPEATED_UP_TO // size))):
            order = _interleaved(classes, random)
            cuts = np.arange(count + 1) * size // count
            spans = [(start, stop) for start, stop in pairwise(cuts) if start < _ENOUGH_HELD]
            rounds.append([Fold(np.roll(order, -stop)[:fit], order[start:stop]) for start, stop in spans])
        return cls(nodes, labels.matrix[nodes].toarray(), rounds)

    @property
    def folds(self) -> list[Fold]:
        return [fold for folds in self.rounds for fold in folds]

    @property
    def fit_size(self) -> int:
        return len(self.rounds[0][0].fit)

    def halves(self) -> list[Fold]:
        """The same folds with half the nodes to fit on."""
        return [Fold(fit[: max(1, len(fit) // 2)], held) for fit, held in self.folds]


def _interleaved(classes: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A random order in which every stretch has the classes in proportion."""
    shuffled = random.permutation(len(classes))
    grouped = shuffled[np.argsort(classes[shuffled], kind="stable")]
    counts = np.bincount(classes)
    ranks = np.arange(len(classes)) - np.repeat(np.cumsum(counts) - counts, counts)
    return grouped[np.argsort((ranks + random.random(len(classes))) / np.repeat(counts, counts))]
