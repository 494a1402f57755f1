"""Whether the order of an edge's ends means something."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from graphprobe.data import Adjacency
from graphprobe.data.blocks import in_blocks
from graphprobe.io import spilling
from graphprobe.io.edge_rows import EdgeRows
from graphprobe.io.raw import STATED

Simple = Callable[[], tuple[Adjacency, Mapping[str, int]]]  # `simple_adjacency` of the rows, if it comes to that

_NO_CYCLE = "it has no cycle, so the order only shows how it was stored"
_FIRST_LOOK = 1000
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def infer_direction(rows: EdgeRows, simple: Simple) -> tuple[bool, str]:
    """A list is directed if it has one-way edges and cycles."""
    if rows.directed is False:
        return False, STATED
    if rows.directed is None and rows.kinds and rows.kinds[0] != rows.kinds[1]:
        return False, "it runs from one kind of node to another"
    if rows.directed is None and is_ordered(rows.source, rows.target):
        return False, _NO_CYCLE
    adjacency, left_out = simple()
    if left_out["merged_directions"] == adjacency.num_edges:
        if (rows.amounts or rows.times is not None) and not is_mirrored(rows):
            return True, "an edge and its return differ in amount or time"
        return False, "every edge is given both ways"
    if rows.directed:
        return True, STATED
    if left_out["merged_directions"] or _has_cycle(rows.source, rows.target):
        return True, "it has one-way edges and cycles"
    return False, _NO_CYCLE


def is_ordered(source: np.ndarray, target: np.ndarray, rank: np.ndarray | None = None) -> bool:
    """Whether the lower number, or the node of lower `rank`, always comes first, or always last."""

    def holds(before: np.ufunc, rows: slice) -> bool:
        ends = (end[rows] if rank is None else rank.take(end[rows]) for end in (source, target))
        return bool(before(*ends).all())

    return any(
        holds(before, slice(_FIRST_LOOK)) and all(in_blocks(partial(holds, before), len(source)))
        for before in (np.less_equal, np.greater_equal)
    )


def _has_cycle(source: np.ndarray, target: np.ndarray) -> bool:
    nodes = int(max(source.max(), target.max())) + 1
    run = np.full(nodes, len(source), np.int32 if len(source) < 2**31 else np.int64)  # where a node's rows start
    run[source[0]] = 0
    for rows in spilling.chunks(len(source) - 1):
        starts = np.flatnonzero(source[1:][rows] != source[:-1][rows]) + rows.start + 1
        run[source[starts]] = starts
    if is_ordered(source, target, run):  # written node by node, each edge where it is first met
        return False
    from scipy.sparse import csgraph

    for limit in (nodes // 4, nodes):  # a part of the graph is often enough to show one
        within = (source < limit) & (target < limit)
        part = Adjacency.from_ends(source[within], target[within], max(limit, 1), directed=True)
        if csgraph.connected_components(part.matrix, connection="strong")[0] < part.num_nodes:
            return True
    return False


def is_mirrored(rows: EdgeRows) -> bool:
    """Whether each row has a twin that is the same but back to front: then their hashes have equal sums."""
    if np.count_nonzero(rows.source < rows.target) != np.count_nonzero(rows.source > rows.target):
        return False

    def excess(block: slice) -> int:
        own = rows.take(block)
        ends = [np.minimum(own.source, own.target), np.maximum(own.source, own.target)]
        hashes = np.zeros(len(own), np.uint64)
        for column in [*ends, *own.amounts.values(), *([] if own.times is None else [own.times])]:
            hashes ^= column.astype(np.float64).view(np.uint64)
            for _ in range(2):
                hashes ^= hashes >> np.uint64(32)
                hashes *= _MIXER
        return int(hashes[own.source < own.target].sum()) - int(hashes[own.source > own.target].sum())

    return sum(in_blocks(excess, len(rows))) % 2**64 == 0
