"""What a measure comes to when the labels are shuffled over the nodes.

The usual standard errors take edges as independent. They are not where a few nodes hold most of the edge ends: all the
edges of a hub stand or fall with its one label.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from graphprobe.data import Adjacency, Labels, Numbers

T = TypeVar("T", Labels, Numbers)
Figures = dict[str, np.ndarray]

_SHUFFLES = 99  # a finding passes all of them, and three are possible, so at most 3 in 100 are false
_ENOUGH_NODES, _ENOUGH_PER_CLASS = 200, 20  # effective nodes, from which hubs cannot feign an effect that is reported
_HUB_FACTOR = 4
_MOST_EDGES = 10_000
_ROUNDING = 1e-9


def effective_nodes(degrees: np.ndarray) -> float:
    """How many nodes of equal degree would hold the edge ends as unevenly: 4 for a large star."""
    degrees = degrees.astype(np.float64)
    return float(degrees.sum() ** 2 / max(degrees @ degrees, 1))


def needs_shuffles(degrees: np.ndarray, classes: int = 2) -> bool:
    return 0 < effective_nodes(degrees) < max(_ENOUGH_NODES, _ENOUGH_PER_CLASS * classes)


def has_hubs(degrees: np.ndarray, classes: int = 2) -> bool:
    return needs_shuffles(degrees, classes) and _HUB_FACTOR * effective_nodes(degrees) < int(np.count_nonzero(degrees))


def distinct_ends(agreement: float, degrees: np.ndarray, counted: np.ndarray) -> float:
    """The mean agreement of two random edge ends, without the pairs in which a hub meets itself."""
    if not has_hubs(degrees):
        return agreement
    itself = float(((counted / degrees.sum()) ** 2).sum())
    return max(0.0, (agreement - itself) / (1 - itself)) if itself < 1 else agreement


@dataclass(frozen=True, eq=False)
class Shuffled:
    """Figures of the true labels, and a row of them for each shuffle."""

    observed: Figures
    random: Figures

    @classmethod
    def of(
        cls, figures: Callable[[Adjacency, T], Figures], adjacency: Adjacency, target: T, seed: int, tests: int = 1
    ) -> "Shuffled":
        """`tests` findings, such as one for each label, will be drawn from the same shuffles."""
        rng = np.random.default_rng([seed, 17])
        sample, nodes = _labelled_sample(adjacency, target.known, rng)
        drawn = [figures(sample, target.take(rng.permutation(nodes))) for _ in range(_SHUFFLES * min(tests, 3))]
        observed = figures(sample, target.take(nodes))
        return cls(observed, {name: np.array([one[name] for one in drawn]) for name in observed})

    def mean(self, name: str) -> np.ndarray:
        defined = ~np.isnan(self.random[name])
        return np.nansum(self.random[name], axis=0) / defined.sum(axis=0).clip(1)

    def is_above(self, name: str) -> np.ndarray:
        return np.count_nonzero(self.random[name] >= self.observed[name] - _ROUNDING, axis=0) == 0

    def is_below(self, name: str) -> np.ndarray:
        return np.count_nonzero(self.random[name] <= self.observed[name] + _ROUNDING, axis=0) == 0


def _labelled_sample(adjacency: Adjacency, known: np.ndarray, rng: np.random.Generator) -> tuple[Adjacency, np.ndarray]:
    """A bounded number of the edges with two labelled ends, as a graph of their own, and its nodes."""
    entries = np.flatnonzero(np.repeat(known, adjacency.degrees) & known[adjacency.indices])
    if len(entries) > 2 * _MOST_EDGES:
        entries = np.sort(rng.choice(entries, _MOST_EDGES, replace=False))
    ends = np.stack([np.searchsorted(adjacency.indptr, entries, "right") - 1, adjacency.indices[entries]])
    nodes, places = np.unique(ends, return_inverse=True)
    source, target = places.reshape(2, -1)
    return Adjacency.from_ends(source, target, len(nodes)), nodes
