"""A table or an array whose rows have been matched to nodes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from graphprobe.errors import InputError, listing
from graphprobe.io.raw import RawGraph, Role
from graphprobe.io.tables import cells
from graphprobe.io.tables.roles import NODES, Roles
from graphprobe.io.tables.table import Column


@dataclass(eq=False)
class NodeRows:
    role: Role
    name: str
    content: Any
    nodes: np.ndarray  # of each row
    roles: Roles | None = None  # for a table
    ids: Column = None  # of the whole graph
    is_long: bool = False  # it has several rows for a node by design

    @cached_property
    def row_of(self) -> np.ndarray:
        """Each node's row, or -1."""
        rows = np.full(len(self.ids), -1)
        rows[self.nodes] = np.arange(len(self.nodes))
        return rows

    @cached_property
    def repeats(self) -> np.ndarray:
        return np.flatnonzero(self.row_of[self.nodes] != np.arange(len(self.nodes)))

    def by_node(self, matrix: Any, what: str, gap: Any) -> Any:
        """Rows in the order of the nodes. A node's repeated rows must agree."""
        if len(self.repeats):
            first, again = matrix[self.row_of[self.nodes[self.repeats]]], matrix[self.repeats]
            first, again = (rows.toarray() if sp.issparse(rows) else rows for rows in (first, again))
            differs = ((first != again) & ((first == first) | (again == again))).any(axis=1)
            if differs.any():
                raise self.conflict(self.nodes[self.repeats[differs.argmax()]], what, "Keep one row for each node.")
        if np.array_equal(self.row_of, np.arange(matrix.shape[0])):
            return matrix
        absent = self.row_of < 0
        if sp.issparse(matrix):
            return sp.vstack([matrix, sp.csr_array((1, matrix.shape[1]), dtype=matrix.dtype)], "csr")[self.row_of]
        ordered = matrix[self.row_of] if len(matrix) else np.empty((len(absent), matrix.shape[1]), matrix.dtype)
        ordered[absent] = gap
        return ordered

    def conflict(self, node: int, what: str, way_out: str) -> InputError:
        rows = listing(np.flatnonzero(self.nodes == node) + 1, most=4)
        name = self.ids[int(node)].as_py()
        return InputError(
            f"{self.name} lists node {name!r} more than once (data rows {rows}) with different {what}. {way_out}"
        )


def stack_shared_columns(tables: list[NodeRows], raw: RawGraph) -> list[NodeRows]:
    """A column that several tables of one role have becomes one column, with the rows of them all."""
    holders: dict[tuple[str, str], dict[int, int]] = {}  # each table that has the column, and its place there
    for number, table in enumerate(tables):
        if table.roles and table.content.headed and table.role in ("nodes", "labels", "features"):
            for place in table.roles.free:
                holders.setdefault((table.role, table.content.names[place].casefold()), {}).setdefault(number, place)
    groups: dict[tuple[int, ...], list[dict[int, int]]] = {}
    for places in holders.values():
        if len(places) > 1:
            groups.setdefault(tuple(places), []).append(places)
    stacked = []
    for numbers, shared in groups.items():
        first, name = tables[numbers[0]], " + ".join(tables[number].name for number in numbers)
        names = [first.content.names[places[numbers[0]]] for places in shared]
        columns = [_stacked([tables[n].content.columns[p] for n, p in places.items()], name) for places in shared]
        whole = replace(first.content, name=name, names=names, columns=columns)
        nodes = np.concatenate([tables[number].nodes for number in numbers])
        stacked.append(NodeRows(first.role, name, whole, nodes, Roles(whole, NODES, raw)))
        for number in numbers:
            roles: Any = tables[number].roles
            moved = {places[number] for places in shared}
            roles.free = [place for place in roles.free if place not in moved]
            roles.asked = {role: [p for p in places if p not in moved] for role, places in roles.asked.items()}
    emptied = {number for numbers in groups for number in numbers if not getattr(tables[number].roles, "free", True)}
    return stacked + [table for number, table in enumerate(tables) if number not in emptied]


def _stacked(pieces: list[Column], name: str) -> Column:
    pieces = [cells.whole(cells.decoded(piece)) for piece in pieces]
    if len({piece.type for piece in pieces}) > 1:
        if any(map(cells.is_list, pieces)):
            raise InputError(f"{name} have a column of the same name but of different types. Join them in one table.")
        pieces = [cells.tidy(piece) for piece in pieces]
    return pa.concat_arrays(pieces)
