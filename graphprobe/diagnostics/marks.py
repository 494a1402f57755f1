"""Telling the rows of a sparse pattern apart without comparing them."""

import numpy as np

_BLOCK_ENTRIES = 2**22


def row_marks(indptr: np.ndarray, indices: np.ndarray, columns: int, seed: int) -> np.ndarray:
    """The sum of a random 64-bit number for each entry: equal rows have equal sums, and others all but never."""
    numbers = np.random.default_rng(seed).integers(2**64, size=columns, dtype=np.uint64)
    running = np.zeros(len(indptr), np.uint64)
    carried = np.zeros(1, np.uint64)
    for start in range(0, len(indices), _BLOCK_ENTRIES):
        sums = np.cumsum(numbers[indices[start : start + _BLOCK_ENTRIES]]) + carried
        first, last = np.searchsorted(indptr, [start, start + len(sums)], side="right")
        running[first:last], carried = sums[indptr[first:last] - start - 1], sums[-1:]
    return np.diff(running)
