"""One view of the edges as CSR, which is all that the kernels see.

It is built by sorting. An undirected edge is two keys, one from each end. A key holds one end, the other end, and in
its last bit whether the edge was given back to front.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from graphprobe.data.blocks import BLOCK, in_blocks, in_threads, workers

MAX_NODES = 2**31 - 1


@dataclass(frozen=True, eq=False)
class Adjacency:
    """Each node's distinct neighbours, without the node itself. An undirected edge stands in both rows."""

    indptr: np.ndarray  # int64 offsets
    indices: np.ndarray  # int32, sorted within each row
    directed: bool = False

    @classmethod
    def from_ends(cls, source: np.ndarray, target: np.ndarray, nodes: int, directed: bool = False) -> "Adjacency":
        """From node numbers that are known to be in range."""
        return cls(*rows_of_keys(sorted_keys(source, target, directed), 0, nodes)[:2], directed)

    @property
    def num_nodes(self) -> int:
        return len(self.indptr) - 1

    @property
    def num_edges(self) -> int:
        return len(self.indices) if self.directed else len(self.indices) // 2

    @cached_property
    def degrees(self) -> np.ndarray:
        return np.diff(self.indptr)

    @cached_property
    def matrix(self) -> sp.csr_array:
        # Offsets of the neighbours' type keep SciPy from copying the neighbours.
        indptr = self.indptr.astype(np.int32) if len(self.indices) <= MAX_NODES else self.indptr
        ones = np.ones(len(self.indices), np.float32)
        return sp.csr_array((ones, self.indices, indptr), shape=(self.num_nodes, self.num_nodes))

    def edges(self) -> np.ndarray:
        """Each edge once, in an array of shape (edges, 2). Without a direction, the lower end comes first."""
        rows = np.repeat(np.arange(self.num_nodes, dtype=np.int32), self.degrees)
        kept = slice(None) if self.directed else rows < self.indices
        return np.column_stack([rows[kept], self.indices[kept]])


def simple_adjacency(source: np.ndarray, target: np.ndarray, nodes: int) -> tuple[Adjacency, dict[str, int]]:
    """The simple undirected graph of these rows, and how many of them it leaves out or merges."""
    indptr, indices, counts = rows_of_keys(sorted_keys(source, target), 0, nodes)
    return Adjacency(indptr, indices), dropped_rows(len(source), counts)


def pair_keys(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """One number for each pair, the same in both directions."""
    return np.minimum(source, target).astype(np.int64) << 31 | np.maximum(source, target).astype(np.int64)


def first_keys(nodes: np.ndarray) -> np.ndarray:
    """The lowest key that each node can have."""
    return nodes.astype(np.int64, copy=False) << 32


def sorted_keys(source: np.ndarray, target: np.ndarray, directed: bool = False) -> np.ndarray:
    """Self-loops get none."""
    keys = np.empty((1 if directed else 2, len(source)), np.int64)

    def fill(block: slice) -> None:
        first, second = (end[block].astype(np.int64, copy=False) for end in (source, target))
        np.bitwise_or(first << 32, second << 1, out=keys[0, block])
        if not directed:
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

    def rows(block: slice) -> tuple[np.ndarray, np.ndarray, int]:
        bounds = first_keys(np.arange(start + block.start, start + block.stop + 1))
        own = keys[slice(*np.searchsorted(keys, bounds[[0, -1]]))]
        change = own[1:] ^ own[:-1]  # 0 for a repeat, and 1 for the other direction
        kept = np.delete(own, np.flatnonzero(change <= 1))
        neighbours = (kept.astype(np.uint32) >> np.uint32(1)).view(np.int32)
        return np.diff(np.searchsorted(kept, bounds)), neighbours, int(np.count_nonzero(change == 0))

    nodes = stop - start
    degrees, pieces, repeats = zip(*in_blocks(rows, nodes, 1 + nodes * BLOCK // (nodes + len(keys))), strict=True)
    indptr, indices = np.cumsum(np.concatenate([[0], *degrees]), dtype=np.int64), np.concatenate(pieces)
    return indptr, indices, Counter(keys=len(keys), kept=len(indices), repeats=sum(repeats))


def dropped_rows(rows: int, counts: Counter[str]) -> dict[str, int]:
    return {
        "self_loops": rows - counts["keys"] // 2,
        "repeated_edges": counts["repeats"] // 2,
        "merged_directions": (counts["keys"] - counts["kept"] - counts["repeats"]) // 2,
    }
