"""Columns for pairs of nodes: the cosine of their vectors, and the classic link heuristics.

A heuristic is computed as if the pair's own edge were absent, so that a training edge looks just like a held-out one.
"""

from dataclasses import dataclass

import numpy as np

from graphprobe.compute.backend import Backend, Rows
from graphprobe.compute.jit import Int32s, Int64s, kernel
from graphprobe.compute.linalg import unit_rows
from graphprobe.data import Adjacency
from graphprobe.tasks.link_sets import Links
from graphprobe.tasks.negatives import is_edge
from graphprobe.tasks.popularity import popularities

COUNTS = ("common_neighbours", "resource_allocation", "three_paths", "lower_degree", "higher_degree")

_MOST_STEPS = 2**29  # of counting three-step paths


@dataclass(frozen=True, eq=False)
class Pairs:
    """Pairs of nodes, as places among the distinct nodes at each end."""

    sources: np.ndarray
    targets: np.ndarray
    places: np.ndarray

    @classmethod
    def of(cls, pairs: np.ndarray, nodes: int) -> "Pairs":
        used = np.zeros((2, nodes), bool)
        used[0, pairs[:, 0]] = used[1, pairs[:, 1]] = True
        place = np.cumsum(used, axis=1, dtype=np.int32) - 1
        places = np.column_stack([place[0, pairs[:, 0]], place[1, pairs[:, 1]]])
        return cls(np.flatnonzero(used[0]), np.flatnonzero(used[1]), places)


def cosines(backend: Backend, vectors: Rows, pairs: Pairs) -> np.ndarray:
    local = backend.local
    left, right = (
        local.map(unit_rows, backend.take(vectors, end), reuse=True) for end in (pairs.sources, pairs.targets)
    )
    return local.pair_dots(left, right, pairs.places)


@kernel
def count_paths(indptr: Int64s, indices: Int32s, sources: Int32s, targets: Int32s, hub: int) -> np.ndarray:
    """`COUNTS` for pairs sorted by source. A three-step path is left out if its first stop's degree is above `hub`."""
    counts = np.zeros((len(sources), 5), np.float32)
    near, second = np.zeros(len(indptr) - 1, np.bool_), np.zeros(len(indptr) - 1, np.float64)
    first = 0
    while first < len(sources):
        source = sources[first]
        neighbours = indices[indptr[source] : indptr[source + 1]]
        for stop in neighbours:
            near[stop] = True
            onward = indices[indptr[stop] : indptr[stop + 1]]
            if len(onward) <= hub:
                weight = len(onward) ** -0.5
                for other in onward:
                    second[np.uint64(other)] += weight
        while first < len(sources) and sources[first] == source:
            target = targets[first]
            degree, linked = indptr[target + 1] - indptr[target], near[target]
            own = degree**-0.5 if linked and degree <= hub else 0.0  # what went through the pair's own edge
            common = allocation = paths = 0.0
            for other in indices[indptr[target] : indptr[target + 1]]:
                reached = second[other] - own
                if other != source and (near[other] or reached > 1e-9):
                    share = 1 / (indptr[other + 1] - indptr[other])
                    if near[other]:
                        common, allocation = common + 1, allocation + share
                    paths += reached * np.sqrt(share) if reached > 1e-9 else 0.0
            low, high = min(degree, len(neighbours)) - linked, max(degree, len(neighbours)) - linked
            row = counts[first]
            row[0], row[1], row[2], row[3], row[4] = common, allocation, paths, low, high
            first += 1
        for stop in neighbours:
            near[stop] = False
            onward = indices[indptr[stop] : indptr[stop + 1]]
            if len(onward) <= hub:
                for other in onward:
                    second[np.uint64(other)] = 0
    return counts


def _count_range(
    adjacency: Adjacency, start: int, stop: int, sources: np.ndarray, targets: np.ndarray, hub: int
) -> np.ndarray:
    first, last = np.searchsorted(sources, np.array([start, stop], np.int32))
    return count_paths(adjacency.indptr, adjacency.indices, sources[first:last], targets[first:last], hub)


def pair_counts(backend: Backend, adjacency: Adjacency, pairs: np.ndarray) -> np.ndarray:
    """A float32 row of `COUNTS` for each pair. A three-step path i-a-b-j counts 1 / √(degree(a) degree(b))."""
    degrees = np.sort(adjacency.degrees)
    hub = int(degrees[np.cumsum(degrees.astype(np.float64) ** 2) <= _MOST_STEPS].max(initial=0))
    # The source's surroundings are laid out once for all its pairs, so the busier end is the source.
    a, b = np.sort(pairs, axis=1).astype(np.int32).T
    flip = adjacency.degrees[a] < adjacency.degrees[b]
    sources, targets = np.where(flip, b, a), np.where(flip, a, b)
    order = np.argsort(sources)
    counts = np.empty((len(pairs), len(COUNTS)), np.float32)
    counts[order] = np.concatenate(backend.local.scan(adjacency, _count_range, sources[order], targets[order], hub))
    return counts


def pair_features(backend: Backend, adjacency: Adjacency, pairs: np.ndarray) -> np.ndarray:
    """A float32 row for each pair: `COUNTS` on scales that suit a linear model, and what follows from them."""
    common, allocation, paths, low, high = pair_counts(backend, adjacency, pairs).T
    logs = np.log1p(common), np.log1p(100 * allocation), np.log1p(100 * paths), np.log1p(low), np.log1p(high)
    jaccard = common / np.maximum(low + high - common, 1)
    return np.column_stack([*logs, np.sqrt(jaccard), common > 0, paths > 0, low == 0, logs[3] * logs[4]])


def link_features(backend: Backend, links: Links, pairs: np.ndarray) -> np.ndarray:
    """`pair_features`, then what the links' sides, direction and times add, and whether other relations join a pair."""
    columns = [pair_features(backend, links.graph.simple, pairs)]
    if not links.symmetric or links.evidence or links.relation.times is not None:
        columns += [counts[side, pairs[:, side]] for counts in popularities(links, 0).values() for side in (0, 1)]
        columns += [is_edge(links.simple, pairs), is_edge(links.forward, pairs), is_edge(links.graph.simple, pairs)]
    return np.column_stack(columns)
