"""Whether the order of an edge's ends means something."""

from collections.abc import Callable, Mapping

import numpy as np

from graphprobe.data import Adjacency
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


def is_ordered(source: np.ndarray, target: np.ndarray) -> bool:
    """Whether the lower number always comes first, or always last."""
    return any(
        before(source[:_FIRST_LOOK], target[:_FIRST_LOOK]).all() and before(source, target).all()
        for before in (np.less_equal, np.greater_equal)
    )


def _has_cycle(source: np.ndarray, target: np.ndarray) -> bool:
    from scipy.sparse import csgraph

    nodes = int(max(source.max(), target.max())) + 1
    last_row = np.full(nodes, len(source))
    last_row[source] = np.arange(len(source))
    if is_ordered(last_row[source], last_row[target]):  # written node by node, each edge where it is first met
        return False
    for limit in (nodes // 4, nodes):  # a part of the graph is often enough to show one
        within = (source < limit) & (target < limit)
        part = Adjacency.from_ends(source[within], target[within], max(limit, 1), directed=True)
        if csgraph.connected_components(part.matrix, connection="strong")[0] < part.num_nodes:
            return True
    return False


def is_mirrored(rows: EdgeRows) -> bool:
    """Whether each row has a twin that is the same but back to front: then their hashes have equal sums."""
    forward, backward = rows.source < rows.target, rows.source > rows.target
    if np.count_nonzero(forward) != np.count_nonzero(backward):
        return False
    ends = [np.minimum(rows.source, rows.target), np.maximum(rows.source, rows.target)]
    hashes = np.zeros(len(rows), np.uint64)
    for column in [*ends, *rows.amounts.values(), *([] if rows.times is None else [rows.times])]:
        hashes ^= column.astype(np.float64).view(np.uint64)
        for _ in range(2):
            hashes ^= hashes >> np.uint64(32)
            hashes *= _MIXER
    return bool(hashes[forward].sum() == hashes[backward].sum())
