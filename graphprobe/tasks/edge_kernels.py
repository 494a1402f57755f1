"""Passes over the edges. Each edge has a rank, a hash of its two ends, and a part of a split is a range of ranks."""

from typing import Any

import numpy as np

from graphprobe.compute.jit import Int32s, Int64s, OutBools, OutInt32s, OutInt64s, kernel

RANKS = 2**62


@kernel
def entries_between(
    indptr: Int64s,
    indices: Int32s,
    start: int,
    seed: int,
    low: int,
    high: int,
    once: bool,
    sizes: OutInt64s,
    kept: OutInt32s,
    ranks: OutInt64s,
) -> int:
    """The CSR `sizes` and `kept` neighbours of the rows from `start`, for ranks from `low` up to `high`.

    `once` keeps one direction, and `ranks` is filled unless it is empty. Returns how many were kept.
    """
    used: Any = 0
    for node in range(start, start + len(sizes)):
        before = used
        for entry in range(indptr[node], indptr[node + 1]):
            other = np.int64(indices[np.uint64(entry)])
            ends = node << 31 | other if node < other else other << 31 | node
            # SplitMix64's output function
            key = np.uint64(ends) + np.uint64(seed + 1) * np.uint64(0x9E3779B97F4A7C15)
            key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            key = (key ^ (key >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            rank = np.int64((key ^ (key >> np.uint64(31))) >> np.uint64(2))
            kept[used] = other
            if len(ranks):
                ranks[used] = rank
            used += (low <= rank) & (rank < high) & ((node < other) | (not once))
        sizes[node - start] = used - before
    return used


@kernel
def contains(indptr: Int64s, indices: Int32s, sources: Int32s, targets: Int32s, found: OutBools) -> None:
    for pair in range(len(found)):
        low, end = indptr[sources[pair]], indptr[sources[pair] + 1]
        high = end
        while low < high:
            middle = (low + high) >> 1
            if indices[middle] < targets[pair]:
                low = middle + 1
            else:
                high = middle
        found[pair] = low < end and indices[low] == targets[pair]
