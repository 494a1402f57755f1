"""Rows of edges between node numbers, and the arrays and matrices that hold them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from graphprobe.data.adjacency import MAX_NODES
from graphprobe.data.arrays import as_array, comes_from
from graphprobe.data.memory import require_memory
from graphprobe.errors import InputError, option
from graphprobe.io import spilling

LINK_PARTS = ("train", "val", "test", "val_negatives", "test_negatives")
MOST_RELATIONS = 10_000
_BYTES_PER_NODE = 32


@dataclass(frozen=True, eq=False)
class EdgeRows:
    source: np.ndarray
    target: np.ndarray
    amounts: Mapping[str, np.ndarray] = field(default_factory=dict)
    times: np.ndarray | None = None
    parts: np.ndarray | None = None  # each row's place in LINK_PARTS
    relations: np.ndarray | None = None  # each row's place in `relation_names`
    relation_names: Sequence[str] = ()
    nodes: int | None = None  # an adjacency matrix states their number
    directed: bool | None = None  # where the format says so
    kinds: tuple[str, str] | None = None  # of the sources and the targets, once that is settled

    def __len__(self) -> int:
        return len(self.source)

    def take(self, rows: np.ndarray | slice) -> "EdgeRows":
        """By a mask, by their numbers, or as a view."""

        def taken(values: np.ndarray) -> np.ndarray:
            if isinstance(rows, slice):
                return values[rows]
            return spilling.in_pieces(lambda at: (values[at] if rows.dtype == bool else values)[rows[at]], len(rows))

        per_row = {name: getattr(self, name) for name in ("source", "target", "times", "parts", "relations")}
        own: dict[str, Any] = {name: taken(values) for name, values in per_row.items() if values is not None}
        return replace(self, amounts={name: taken(values) for name, values in self.amounts.items()}, **own)

    def in_parts(self, *names: str) -> "EdgeRows":
        parts = np.zeros(1, np.int8) if self.parts is None else self.parts
        wanted = np.isin(LINK_PARTS, names)[parts]
        return self if wanted.all() else self.take(np.broadcast_to(wanted, len(self)))

    def by_relation(self, name: str) -> Iterator[tuple[str, "EdgeRows"]]:
        if self.relations is None or not len(self):
            yield name, self
            return
        counts = spilling.count_codes(self.relations, len(self.relation_names))
        ordered = replace(self, relations=None).take(spilling.stable_order(self.relations, counts))
        for own, count, stop in zip(self.relation_names, counts, np.cumsum(counts), strict=True):
            if count:
                yield own, ordered.take(slice(stop - count, stop))

    def with_held_out(self, held_out: Mapping[str, "EdgeRows"]) -> "EdgeRows":
        """With the rows of further `LINK_PARTS`. What they do not say of amounts and times is a gap."""
        if not held_out:
            return self
        pieces, sizes = [self, *held_out.values()], [len(self), *map(len, held_out.values())]

        def joined(columns: list[Any], dtype: type) -> np.ndarray:
            filled = [np.full(size, np.nan) if c is None else c for c, size in zip(columns, sizes, strict=True)]
            return np.concatenate(filled, dtype=dtype, casting="unsafe")

        relations, names = self.relations, self.relation_names
        if relations is not None:
            relations, names = np.append(relations, np.full(sum(sizes[1:]), len(names))), [*names, "held out"]
        return replace(
            self,
            source=joined([piece.source for piece in pieces], np.int64),
            target=joined([piece.target for piece in pieces], np.int64),
            amounts={name: joined([piece.amounts.get(name) for piece in pieces], np.float32) for name in self.amounts},
            times=None if self.times is None else joined([piece.times for piece in pieces], np.float64),
            parts=np.repeat(np.array([0, *map(LINK_PARTS.index, held_out)], np.int8), sizes),
            relations=relations,
            relation_names=names,
        )


def as_amounts(values: np.ndarray, name: str, keep_ones: bool = False) -> dict[str, np.ndarray]:
    """A column, or each column of a matrix, as float32. Ones throughout say nothing, and are left out."""

    def finite(rows: slice) -> np.ndarray:
        with np.errstate(over="ignore"):
            own = np.asarray(values[rows], np.float32)
        return np.where(np.isinf(own), np.float32(np.nan), own) if np.isinf(own).any() else own

    values = spilling.in_pieces(finite, len(values)).reshape(len(values), -1 if len(values) else 1)
    if not keep_ones and (values[:100] == 1).all() and (values == 1).all():
        return {}
    return {name if values.shape[1] == 1 else f"{name}[{place}]": own for place, own in enumerate(values.T)}


def read_rows(edges: Any) -> EdgeRows:
    """Read an (E, 2), (2, E) or weighted (E, 3) array, or an adjacency matrix. A 2 x 2 NumPy array is two pairs."""
    if isinstance(edges, EdgeRows):
        return edges
    pairs = edge_array(edges)
    if is_adjacency(pairs):
        if pairs.ndim != 2 or pairs.shape[0] != pairs.shape[1]:
            way_out = f"If its rows and its columns are two kinds of node, give {option('bipartite', 'yes')}."
            raise InputError(f"An adjacency matrix must be square, not {pairs.shape}. {way_out}")
        return replace(matrix_rows(pairs), nodes=pairs.shape[0])
    if pairs.size == 0:
        return EdgeRows(np.empty(0, np.int64), np.empty(0, np.int64))
    ends = pairs[:, :2]
    if ends.dtype.kind == "f" and (np.abs(ends) <= 2 / np.finfo(ends.dtype).eps).all() and (ends % 1 == 0).all():
        ends = ends.astype(np.int64)
    if ends.dtype.kind not in "iu":
        raise InputError(f"Edge ends must be whole node numbers, held exactly, but these are of type {ends.dtype}.")
    return EdgeRows(ends[:, 0], ends[:, 1], as_amounts(pairs[:, 2], "weight") if pairs.shape[1] == 3 else {})


def matrix_rows(matrix: Any) -> EdgeRows:
    entries = sp.coo_array(matrix if matrix.dtype != np.float16 else matrix.astype(np.float32))
    if (entries.data != entries.data).any():
        raise InputError("The adjacency matrix holds NaN. Write 0 where there is no edge.")
    kept = entries.data != 0
    return EdgeRows(entries.row[kept], entries.col[kept], as_amounts(entries.data[kept], "weight"))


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


def first_number(lowest: int, highest: int, rows: int, source: str) -> tuple[str, str]:
    """Whether the node numbers in a file count its `rows` from 0 or from 1, and how that shows."""
    if lowest <= 0:
        return "0", "node 0 occurs"
    if highest == rows:
        return "1", f"node 0 does not occur, and node {rows} does"
    raise InputError(
        f"The node numbers in {source} run from {lowest} to {highest}, and there are {rows:,} rows without ids, so the "
        f"first row may be node 0 or node 1. Say which with {option('count_from', 0)} or {option('count_from', 1)}."
    )
