"""The adjacency, built by sorting. An edge is two keys, one from each end.

A key holds one end, the other end, and in its last bit whether the edge was given back to front.
"""

from collections import Counter

import numpy as np

from graphprobe.graph.blocks import BLOCK, in_blocks, in_threads, workers


def first_keys(nodes: np.ndarray) -> np.ndarray:
    """The lowest key that each node can have."""
    return nodes.astype(np.int64, copy=False) << 32


def sorted_keys(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Self-loops get none."""
    keys = np.empty((2, len(source)), np.int64)

    def fill(block: slice) -> None:
        first, second = (end[block].astype(np.int64, copy=False) for end in (source, target))
        np.bitwise_or(first << 32, second << 1, out=keys[0, block])
        np.bitwise_or(second << 32, first << 1 | 1, out=keys[1, block])
        keys[:, np.flatnonzero(first == second) + block.start] = -1

    in_blocks(fill, len(source))
    ordered = sort_in_place(keys.reshape(-1))
    return ordered[np.searchsorted(ordered, 0) :]


def sort_in_place(keys: np.ndarray) -> np.ndarray:
    def halve(piece: np.ndarray) -> list[np.ndarray]:
        piece.partition(len(piece) // 2)
        return np.split(piece, [len(piece) // 2])

    pieces = [keys]
    while len(pieces) < workers() and len(pieces[0]) > 4 * BLOCK:
        pieces = [half for halves in in_threads(halve, pieces) for half in halves]
    in_threads(np.ndarray.sort, pieces)
    return keys


def rows_of_keys(keys: np.ndarray, start: int, stop: int) -> tuple[np.ndarray, np.ndarray, Counter[str]]:
    """CSR offsets and neighbours from all the sorted keys of a range of nodes, and counts for `dropped_rows`."""

    def seen_before(block: slice) -> tuple[np.ndarray, int]:
        """The places of the keys whose two ends come again, and how many of those have the same direction too."""
        first = max(block.start, 1)
        change = keys[first : block.stop] ^ keys[first - 1 : block.stop - 1]
        again = np.flatnonzero(change <= 1)
        return again + first, int(np.count_nonzero(change[again] == 0))

    found = in_blocks(seen_before, len(keys))
    again = np.concatenate([np.empty(0, np.int64), *(places for places, _ in found)])
    indptr, indices = np.empty(stop - start + 1, np.int64), np.empty(len(keys) - len(again), np.int32)

    def neighbours(block: slice) -> None:
        first, last = np.searchsorted(again, [block.start, block.stop])
        low_words = np.delete(keys[block].astype(np.uint32), again[first:last] - block.start)
        np.right_shift(low_words, np.uint32(1), out=indices[block.start - first : block.stop - last].view(np.uint32))

    def offsets(block: slice) -> None:
        lowest = first_keys(np.arange(start + block.start, start + block.stop))
        first, last = np.searchsorted(keys, lowest[[0, -1]])
        starts = first + np.searchsorted(keys[first:last], lowest)
        indptr[block] = starts - np.searchsorted(again, starts)

    in_blocks(neighbours, len(keys))
    in_blocks(offsets, len(indptr), BLOCK // 32)
    return indptr, indices, Counter(keys=len(keys), again=len(again), same=sum(count for _, count in found))


def dropped_rows(rows: int, counts: Counter[str]) -> dict[str, int]:
    return {
        "self_loops": rows - counts["keys"] // 2,
        "repeated_edges": counts["same"] // 2,
        "merged_directions": (counts["again"] - counts["same"]) // 2,
    }
