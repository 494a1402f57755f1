"""Folds of the labelled nodes, each with as many training labels as a fit would have."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

_MOST_FOLDS = 5
ENOUGH_HELD = 4000  # further folds would narrow the intervals very little
_ENOUGH_RARE = 150  # held nodes of the rarer of two classes
_REPEATED_UP_TO = 600  # few nodes are folded again and again, until this many have been held out
_MOST_ROUNDS = 3


class Fold(NamedTuple):
    """Node numbers, in an order in which every stretch is a fair sample."""

    train: np.ndarray
    held: np.ndarray


def cross_folds(nodes: np.ndarray, strata: np.ndarray, training: int, random: np.random.Generator) -> list[Fold]:
    """Each holds out a stretch of `nodes`, and trains on the `training` that follow it, or on all that can be spared.

    `strata` has a number for each node, such as its class. Folds that would add little are left out.
    """
    size = len(nodes)
    count = min(_MOST_FOLDS, max(2, int(np.ceil(size / max(1, size - training) - 0.05))))
    wanted, folds = held_wanted(strata), list[Fold]()
    for _ in range(min(_MOST_ROUNDS, max(1, _REPEATED_UP_TO // size))):
        order = nodes[interleaved(strata, random)]
        for start, stop in pairwise(cut * size // count for cut in range(count + 1)):
            if start < wanted:
                folds.append(Fold(np.concatenate([order[stop:], order[:start]])[:training], order[start:stop]))
    return folds


def held_wanted(strata: np.ndarray) -> int:
    """How many held nodes are enough, among nodes of these strata."""
    counts = np.bincount(strata)
    return max(ENOUGH_HELD, _ENOUGH_RARE * len(strata) // max(1, counts.min()) if len(counts) == 2 else 0)


def interleaved(strata: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A random order in which every stretch has the strata in proportion."""
    shuffled = random.permutation(len(strata))
    grouped = shuffled[np.argsort(strata[shuffled], kind="stable")]
    counts = np.bincount(strata)
    ranks = np.arange(len(strata)) - np.repeat(np.cumsum(counts) - counts, counts)
    return grouped[np.argsort((ranks + random.random(len(strata))) / np.repeat(counts, counts))]
