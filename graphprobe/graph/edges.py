"""From rows of edges to the adjacency of the simple undirected graph."""

from typing import Any

import numpy as np

from graphprobe.errors import InputError

MAX_NODES = 2**31 - 1


def edge_ends(edges: Any) -> tuple[np.ndarray, np.ndarray]:
    """The two ends of each edge as integers, from an (E, 2) or (2, E) array. A 2 x 2 array is two pairs."""
    try:
        pairs = np.asarray(edges)
    except ValueError as error:
        raise InputError("Every edge must have exactly two ends.") from error
    if pairs.size == 0:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    if pairs.ndim != 2 or 2 not in pairs.shape:
        raise InputError(f"Edges must have shape (edges, 2) or (2, edges), not {pairs.shape}.")
    if pairs.dtype.kind == "f" and np.isfinite(pairs).all() and (pairs == np.rint(pairs)).all():
        pairs = pairs.astype(np.int64)
    if pairs.dtype.kind not in "iu":
        raise InputError(f"Edge ends must be whole node numbers, but they are of type {pairs.dtype}.")
    source, target = pairs.T if pairs.shape[1] == 2 else pairs
    return source, target


def simple_adjacency(
    source: np.ndarray, target: np.ndarray, nodes: int
) -> tuple[np.ndarray, np.ndarray, dict[str, int]]:
    """Sorted CSR offsets and neighbours, with the counts of the rows that were dropped or merged."""
    if nodes > MAX_NODES:
        raise InputError(f"The graph has {nodes:,} nodes; the limit is {MAX_NODES:,}.")
    for end in (source, target):
        if len(end) and (end.min() < 0 or end.max() >= nodes):
            wrong = end.min() if end.min() < 0 else end.max()
            raise InputError(f"An edge names node {wrong}, which is out of range: nodes run from 0 to {nodes - 1}.")
    rows = len(source)
    source, target = source.astype(np.int32, copy=False), target.astype(np.int32, copy=False)
    proper = source != target
    if not proper.all():
        source, target = source[proper], target[proper]

    # One sortable key per row: the lower end, the higher end, and the direction in the last bit.
    keys = np.minimum(source, target).astype(np.int64)
    keys <<= 31
    keys |= np.maximum(source, target)
    keys <<= 1
    keys |= source > target
    keys.sort()
    keys = _distinct(keys)
    directed = len(keys)
    keys >>= 1
    keys = _distinct(keys)
    dropped = {
        "self_loops": rows - len(source),
        "repeated_edges": len(source) - directed,
        "merged_directions": directed - len(keys),
    }

    both = np.empty(2 * len(keys), np.int64)
    mirrored = np.bitwise_and(keys, MAX_NODES, out=both[len(keys) :])
    mirrored <<= 31
    mirrored |= np.right_shift(keys, 31, out=both[: len(keys)])
    both[: len(keys)] = keys
    del keys
    both.sort()
    indptr = np.searchsorted(both, np.arange(nodes + 1, dtype=np.int64) << 31)
    both &= MAX_NODES
    return indptr, both.astype(np.int32), dropped


def _distinct(ordered: np.ndarray) -> np.ndarray:
    first = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=first[1:])
    return ordered if first.all() else ordered[first]
