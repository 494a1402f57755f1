"""Pairs of nodes that could have been edges, and are not."""

from dataclasses import dataclass

import numpy as np

from graphprobe.data import Adjacency
from graphprobe.tasks.edge_kernels import contains

_LEAST_WEIGHT = 1e-3  # so that drawing ends, even where the likely pairs run out


def is_edge(adjacency: Adjacency, pairs: np.ndarray) -> np.ndarray:
    found = np.empty(len(pairs), bool)
    contains(adjacency.indptr, adjacency.indices, *np.ascontiguousarray(pairs.T, np.int32), found)
    return found


@dataclass(frozen=True, eq=False)
class PairSpace:
    """Each source with each target but itself. If `symmetric`, they are the same nodes, and the lower comes first."""

    sources: np.ndarray
    targets: np.ndarray
    symmetric: bool
    weights: tuple[np.ndarray, np.ndarray] | None = None  # of the sources and the targets, in drawing

    @classmethod
    def among(cls, nodes: int) -> "PairSpace":
        everyone = np.arange(nodes, dtype=np.int32)
        return cls(everyone, everyone, True)

    def draw(self, closed: Adjacency, count: int, random: np.random.Generator) -> np.ndarray:
        """`count` distinct pairs that are not edges of `closed`, or all that there are, in random order."""
        if not self._is_roomy(closed, count):
            pairs = self._listed(closed)
            if self.weights is None:
                return pairs[random.permutation(len(pairs))[:count]]
            first, second = np.searchsorted(self.sources, pairs[:, 0]), np.searchsorted(self.targets, pairs[:, 1])
            waits = random.exponential(size=len(pairs)) / (self.weights[0][first] * self.weights[1][second])
            return pairs[np.argsort(waits)[:count]]
        nodes, pairs, rounds = closed.num_nodes, np.empty((0, 2), np.int32), 0
        while len(pairs) < count:
            a, b = self._ends(min((int(1.2 * (count - len(pairs))) + 16) << rounds // 4, 2 * count + 2**16), random)
            a, b = (np.minimum(a, b), np.maximum(a, b)) if self.symmetric else (a, b)
            keys = np.sort(np.concatenate([pairs @ np.array([nodes, 1]), (a.astype(np.int64) * nodes + b)[a != b]]))
            pairs = np.column_stack(np.divmod(keys[np.diff(keys, prepend=-1) > 0], nodes)).astype(np.int32)
            pairs, rounds = pairs[~is_edge(closed, pairs)], rounds + 1
        return pairs[random.permutation(len(pairs))[:count]]

    def _ends(self, count: int, random: np.random.Generator) -> list[np.ndarray]:
        if self.weights is None:
            return [end[random.integers(len(end), size=count)] for end in (self.sources, self.targets)]
        ends = zip((self.sources, self.targets), self.weights, strict=True)
        return [random.permutation(np.repeat(end, random.multinomial(count, w / w.sum()))) for end, w in ends]

    def _is_roomy(self, closed: Adjacency, count: int) -> bool:
        """Otherwise drawing would mostly miss, and listing is cheap."""
        sources, targets = len(self.sources), len(self.targets)
        pairs = sources * targets - min(sources, targets)
        free = pairs // 2 - closed.num_edges if self.symmetric else pairs - len(closed.indices)
        return free >= max(4 * count, closed.num_edges)

    def _listed(self, closed: Adjacency) -> np.ndarray:
        pairs = np.column_stack([self.sources.repeat(len(self.targets)), np.tile(self.targets, len(self.sources))])
        pairs = pairs[(np.less if self.symmetric else np.not_equal)(*pairs.T)]
        return pairs[~is_edge(closed, pairs)]


def non_edges(adjacency: Adjacency, count: int, random: np.random.Generator) -> np.ndarray:
    """`count` distinct non-edges, or all that there are: uniform, in random order, lower end first."""
    return PairSpace.among(adjacency.num_nodes).draw(adjacency, count, random)


def degree_weights(degrees: np.ndarray, held_out: np.ndarray) -> np.ndarray:
    """How often to draw each node as a negative's end, from its known degree and its count of held-out edges.

    Hiding an edge lowers its ends' degrees, so a low degree can give it away. These weights leave the odds of being
    a true end never falling as the degree grows. Where they rise anyway, as they do in most graphs, the weight is 1.
    """
    bands = np.where(degrees < 8, degrees, np.round(8 + 6 * np.log(np.maximum(degrees, 8) / 8))).astype(np.int64)
    sizes = np.bincount(bands)
    ends, sizes, bands = np.bincount(bands, held_out)[sizes > 0], sizes[sizes > 0], (np.cumsum(sizes > 0) - 1)[bands]
    # Isotonic regression: the greatest, over a run's first band, of the least mean over its last.
    within = np.triu(np.ones((len(sizes), len(sizes)), bool))
    means = np.cumsum(within * ends, axis=1) / np.cumsum(within * sizes, axis=1).clip(1)
    least = np.minimum.accumulate(means[:, ::-1], axis=1)[:, ::-1]
    rising = np.where(within, least, 0).max(axis=0)
    return np.divide(ends / sizes, rising, out=np.ones(len(sizes)), where=rising > 0).clip(_LEAST_WEIGHT)[bands]
