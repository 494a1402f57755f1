"""From rows of edges to the adjacency of the simple undirected graph."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from graphprobe.data.adjacency import MAX_NODES
from graphprobe.data.arrays import as_array, comes_from
from graphprobe.data.memory import require_memory
from graphprobe.errors import InputError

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


def require_room_for(nodes: int) -> None:
    if nodes > MAX_NODES:
        raise InputError(f"The graph has {nodes:,} nodes; the limit is {MAX_NODES:,}.")
    require_memory(nodes * _BYTES_PER_NODE, f"A graph of {nodes:,} nodes")


def require_in_range(source: np.ndarray, target: np.ndarray, nodes: int) -> None:
    require_room_for(nodes)
    if len(source):
        low, high = min(source.min(), target.min()), max(source.max(), target.max())
        if low < 0 or high >= nodes:
            way_out = "If the numbers start at 1, subtract 1." if (low, high) == (1, nodes) else "Give each node a row."
            raise InputError(
                f"An edge names node {low if low < 0 else high}, which is out of range: "
                f"nodes run from 0 to {nodes - 1}. {way_out}"
            )
