"""From rows of edges to the adjacency of the simple undirected graph."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from graphprobe.errors import InputError
from graphprobe.graph.arrays import as_array, comes_from
from graphprobe.graph.blocks import BLOCK, WORKERS, in_blocks, in_threads
from graphprobe.graph.memory import require_memory

MAX_NODES = 2**31 - 1
_BYTES_PER_NODE = 32


class Ends(NamedTuple):
    """The two ends of each edge. An adjacency matrix also states the number of nodes."""

    source: np.ndarray
    target: np.ndarray
    nodes: int | None = None
    weights: int = 0  # how many edges had one


def read_ends(edges: Any) -> Ends:
    """Read an (E, 2), (2, E) or weighted (E, 3) array, or an adjacency matrix. A 2 x 2 NumPy array is two pairs."""
    if isinstance(edges, Ends):
        return edges
    pairs = edge_array(edges)
    if is_adjacency(pairs):
        return _matrix_ends(pairs)
    if pairs.size == 0:
        return Ends(np.empty(0, np.int64), np.empty(0, np.int64))
    weights = int(np.count_nonzero(pairs[:, 2] != 1)) if pairs.shape[1] == 3 else 0
    ends = pairs[:, :2]
    if ends.dtype.kind == "f" and (np.abs(ends) <= 2 / np.finfo(ends.dtype).eps).all() and (ends % 1 == 0).all():
        ends = ends.astype(np.int64)
    if ends.dtype.kind not in "iu":
        raise InputError(f"Edge ends must be whole node numbers, held exactly, but these are of type {ends.dtype}.")
    return Ends(ends[:, 0], ends[:, 1], weights=weights)


def edge_array(edges: Any) -> Any:
    """A square matrix, or an array with a row for each edge."""
    values = as_array(edges)
    if sp.issparse(values):
        return values
    if not hasattr(values, "shape") and hasattr(values, "__iter__"):
        values = [as_array(row) for row in values]
    try:
        pairs = np.asarray(values)
    except ValueError as error:
        raise InputError("Every edge must have exactly two ends.") from error
    if isinstance(values, list) and pairs.dtype.kind == "f" and np.abs(pairs).max(initial=0) > 2**53:
        pairs = np.asarray(values, object)  # NumPy has rounded long ids
    if pairs.size == 0 or is_adjacency(pairs):
        return pairs
    if pairs.ndim != 2 or (pairs.shape[0] != 2 and pairs.shape[1] not in (2, 3)):
        raise InputError(f"Edges must have shape (edges, 2) or (2, edges), or be a square matrix, not {pairs.shape}.")
    return pairs.T if len(pairs) == 2 and (pairs.shape[1] != 2 or comes_from(edges, "torch")) else pairs


def is_adjacency(values: Any) -> bool:
    if sp.issparse(values):
        return True
    if values.ndim != 2 or not 2 < len(values) == values.shape[1] or values.dtype.kind not in "biuf":
        return False
    return bool(len(values) > 3 or values.max() <= 1 or (values == values.T).all())  # else three weighted edges


def _matrix_ends(matrix: Any) -> Ends:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"An adjacency matrix must be square, not {matrix.shape}. Give a bipartite graph as pairs.")
    entries = sp.coo_array(matrix if matrix.dtype != np.float16 else matrix.astype(np.float32))
    if (entries.data != entries.data).any():
        raise InputError("The adjacency matrix holds NaN. Write 0 where there is no edge.")
    kept = entries.data != 0
    return Ends(entries.row[kept], entries.col[kept], matrix.shape[0], int(np.count_nonzero(entries.data[kept] != 1)))


def require_in_range(source: np.ndarray, target: np.ndarray, nodes: int) -> None:
    if nodes > MAX_NODES:
        raise InputError(f"The graph has {nodes:,} nodes; the limit is {MAX_NODES:,}.")
    require_memory(nodes * _BYTES_PER_NODE, f"A graph of {nodes:,} nodes")
    if len(source):
        low, high = min(source.min(), target.min()), max(source.max(), target.max())
        if low < 0 or high >= nodes:
            way_out = "If the numbers start at 1, subtract 1." if (low, high) == (1, nodes) else "Give each node a row."
            raise InputError(
                f"An edge names node {low if low < 0 else high}, which is out of range: "
                f"nodes run from 0 to {nodes - 1}. {way_out}"
            )


def simple_adjacency(
    source: np.ndarray, target: np.ndarray, nodes: int
) -> tuple[np.ndarray, np.ndarray, dict[str, int]]:
    """Sorted CSR offsets and neighbours, with the counts of the rows that were dropped or merged."""
    require_in_range(source, target, nodes)
    rows = len(source)
    # Two sortable keys for each row: one end, the other end, and in the last bit whether that is back to front.
    pairs = np.empty((2, rows), np.int64)

    def fill(block: slice) -> int:
        first, second = (end[block].astype(np.int64, copy=False) for end in (source, target))
        np.bitwise_or(first << 32, second << 1, out=pairs[0, block])
        np.bitwise_or(second << 32, first << 1 | 1, out=pairs[1, block])
        loops = np.flatnonzero(first == second)
        pairs[:, loops + block.start] = -1
        return len(loops)

    loops = sum(in_blocks(fill, rows))
    keys = pairs.reshape(-1)
    _sort(keys)
    keys = keys[2 * loops :]

    def seen_before(block: slice) -> tuple[np.ndarray, int]:
        """The places of the keys whose two ends come again, and how many of those have the same direction too."""
        start = max(block.start, 1)
        change = keys[start : block.stop] ^ keys[start - 1 : block.stop - 1]
        again = np.flatnonzero(change <= 1)
        return again + start, int(np.count_nonzero(change[again] == 0))

    found = in_blocks(seen_before, len(keys))
    again = np.concatenate([np.empty(0, np.int64), *(places for places, _ in found)])
    repeated = sum(count for _, count in found) // 2
    indptr, indices = np.empty(nodes + 1, np.int64), np.empty(len(keys) - len(again), np.int32)

    def neighbours(block: slice) -> None:
        first, last = np.searchsorted(again, [block.start, block.stop])
        gone, written = again[first:last] - block.start, indices[block.start - first : block.stop - last]
        low_words = keys[block].astype(np.uint32)
        if len(gone) < 64:  # copying a few long runs beats a mask
            head, *runs = np.split(low_words, gone)
            low_words = np.concatenate([head, *(run[1:] for run in runs)])
        else:
            low_words = np.delete(low_words, gone)
        np.right_shift(low_words, np.uint32(1), out=written.view(np.uint32))

    def offsets(block: slice) -> None:
        lowest = np.arange(block.start, block.stop, dtype=np.int64) << 32
        first, last = np.searchsorted(keys, lowest[[0, -1]])
        starts = first + np.searchsorted(keys[first:last], lowest)
        indptr[block] = starts - np.searchsorted(again, starts)

    in_blocks(neighbours, len(keys))
    in_blocks(offsets, nodes + 1, BLOCK // 32)
    dropped = {"self_loops": loops, "repeated_edges": repeated, "merged_directions": len(again) // 2 - repeated}
    return indptr, indices, dropped


def _sort(keys: np.ndarray) -> None:
    def halve(piece: np.ndarray) -> list[np.ndarray]:
        piece.partition(len(piece) // 2)
        return np.split(piece, [len(piece) // 2])

    pieces = [keys]
    while len(pieces) < WORKERS and len(pieces[0]) > 4 * BLOCK:
        pieces = [half for halves in in_threads(halve, pieces) for half in halves]
    in_threads(np.ndarray.sort, pieces)


def pair_keys(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """One number for each pair, the same in both directions."""
    return np.minimum(source, target).astype(np.int64) << 31 | np.maximum(source, target).astype(np.int64)
