"""Relating nodes that share a value. Each value becomes a node, so a value that many share makes no clique."""

import numpy as np
import pyarrow.compute as pc

from graphprobe.errors import InputError
from graphprobe.io.edge_rows import EdgeRows
from graphprobe.io.names import LABEL_NAMES, key
from graphprobe.io.raw import EdgeData
from graphprobe.io.tables import cells, lists
from graphprobe.io.tables.id_spaces import IdSpace
from graphprobe.io.tables.ids import number_ids
from graphprobe.io.tables.roles import Roles
from graphprobe.io.tables.table import Column


def link_by_values(roles: Roles, nodes: np.ndarray, kind: str, spaces: list[IdSpace]) -> list[EdgeData]:
    """A relation for each column that is asked for, from each row's node to its values, which get a space of ids."""
    table, found = roles.table, []
    for place in roles.choose("link by", lambda: ([], "")):
        name = table.names[place]
        if place in roles.asked["label"] or (
            key(name) in LABEL_NAMES and roles.raw.options["label_column"] is roles.raw.options["schema"] is None
        ):
            raise InputError(f"{name!r} is the label, so linking by it would give every label away.")
        rows, values = _values(cells.decoded(table.columns[place]))
        ids, (codes,) = number_ids([values], table.name)
        start = spaces[-1].start + len(spaces[-1].ids)
        own = name if not any(name in space.kinds for space in spaces) else f"{name} value"
        spaces.append(IdSpace(ids, [own], start=start))
        pairs = np.unique(nodes[rows[codes >= 0]].astype(np.int64) << 32 | codes[codes >= 0])
        found.append(EdgeData(EdgeRows(pairs >> 32, (pairs & 0xFFFFFFFF) + start, kinds=(kind, own)), name))
    return found


def _values(column: Column) -> tuple[np.ndarray, Column]:
    """Each value and its row. A comma makes no list here, since addresses have commas."""
    rows = np.arange(len(column))
    may_list = cells.is_list(column) or (cells.is_text(column) and cells.any_match(column, r"\||^\[.*\]$"))
    if may_list and (sets := lists.as_lists(column)) is not None:
        rows, column = lists.items(sets)
    if not cells.is_text(column):
        return rows, column
    text = cells.tidy(column)
    return rows, pc.if_else(cells.is_placeholder(text), None, text)
