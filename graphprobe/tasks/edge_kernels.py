"""Passes over the edges. Each edge has a rank, a hash of its two ends, and a part of a split is a range of ranks."""

from typing import Any

import numpy as np

from graphprobe.compute.jit import Int32s, Int64s, inline, kernel

RANKS = 2**62


@inline
def _rank(a: Any, b: Any, seed: int) -> Any:
    """SplitMix64's output function, the same in both directions."""
    key = np.uint64((np.int64(min(a, b)) << 31) | max(a, b)) + np.uint64(seed + 1) * np.uint64(0x9E3779B97F4A7C15)
    key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ (key >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((key ^ (key >> np.uint64(31))) >> np.uint64(2))


@kernel
def edge_ranks(indptr: Int64s, indices: Int32s, seed: int) -> np.ndarray:
    ranks, used = np.empty(len(indices) // 2 + 1, np.int64), 0
    for node in range(len(indptr) - 1):
        for other in indices[indptr[node] : indptr[node + 1]]:
            ranks[used] = _rank(node, other, seed)
            used += node < other
    return ranks[:used]


@kernel
def entries_between(
    indptr: Int64s, indices: Int32s, start: int, stop: int, seed: int, low: int, high: int, once: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The CSR sizes and neighbours of these rows, for ranks from `low` up to `high`; `once` keeps one direction."""
    sizes, kept = np.empty(stop - start, np.int64), np.empty(indptr[stop] - indptr[start] + 1, np.int32)
    used = 0
    for node in range(start, stop):
        before = used
        for other in indices[indptr[node] : indptr[node + 1]]:
            rank = _rank(node, other, seed)
            kept[used] = other
            used += (low <= rank) & (rank < high) & ((node < other) | (not once))
        sizes[node - start] = used - before
    return sizes, kept[:used].copy()


@kernel
def contains(indptr: Int64s, indices: Int32s, sources: Int32s, targets: Int32s) -> np.ndarray:
    found = np.empty(len(sources), np.bool_)
    for pair, node in enumerate(sources):
        low, high = indptr[node], indptr[node + 1]
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if indices[middle] < targets[pair] else (low, middle)
        found[pair] = low < indptr[node + 1] and indices[low] == targets[pair]
    return found
