"""Classic link heuristics. Each is computed as if the pair's own edge were absent, so that a training edge looks
just like a held-out one."""

import numpy as np

from graphprobe.compute.backend import Backend
from graphprobe.compute.jit import Int32s, Int64s, kernel
from graphprobe.data import Graph

COUNTS = ("common_neighbours", "resource_allocation", "three_paths", "lower_degree", "higher_degree")
PAIR_FEATURES = (*COUNTS, "jaccard", "any_common", "any_three_path", "isolated", "degree_product")

_MOST_STEPS = 2**29  # of counting three-step paths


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


def _count_range(graph: Graph, start: int, stop: int, sources: np.ndarray, targets: np.ndarray, hub: int) -> np.ndarray:
    first, last = np.searchsorted(sources, np.array([start, stop], np.int32))
    return count_paths(graph.simple.indptr, graph.simple.indices, sources[first:last], targets[first:last], hub)


def pair_counts(backend: Backend, graph: Graph, pairs: np.ndarray) -> np.ndarray:
    """A float32 row of `COUNTS` for each pair. A three-step path i-a-b-j counts 1 / √(degree(a) degree(b))."""
    degrees = np.sort(graph.degrees)
    hub = int(degrees[np.cumsum(degrees.astype(np.float64) ** 2) <= _MOST_STEPS].max(initial=0))
    # The source's surroundings are laid out once for all its pairs, so the busier end is the source.
    a, b = np.sort(pairs, axis=1).astype(np.int32).T
    flip = graph.degrees[a] < graph.degrees[b]
    sources, targets = np.where(flip, b, a), np.where(flip, a, b)
    order = np.argsort(sources)
    counts = np.empty((len(pairs), len(COUNTS)), np.float32)
    counts[order] = np.concatenate(backend.local.scan(graph, _count_range, sources[order], targets[order], hub))
    return counts


def pair_features(backend: Backend, graph: Graph, pairs: np.ndarray) -> np.ndarray:
    """A float32 row of `PAIR_FEATURES` for each pair, with the counts on scales that suit a linear model."""
    common, allocation, paths, low, high = pair_counts(backend, graph, pairs).T
    logs = np.log1p(common), np.log1p(100 * allocation), np.log1p(100 * paths), np.log1p(low), np.log1p(high)
    jaccard = common / np.maximum(low + high - common, 1)
    return np.column_stack([*logs, np.sqrt(jaccard), common > 0, paths > 0, low == 0, logs[3] * logs[4]])
