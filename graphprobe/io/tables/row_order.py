"""Tables and arrays without ids: how many rows they have, and which node each row is about."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from graphprobe.errors import InputError, listing, option
from graphprobe.io.edge_rows import first_number, require_room_for
from graphprobe.io.node_count import number_of_rows
from graphprobe.io.raw import NodeData, RawGraph
from graphprobe.io.tables import cells
from graphprobe.io.tables.id_columns import IdColumn
from graphprobe.io.tables.ids import are_row_numbers, places_in
from graphprobe.io.tables.table import Column, Table, numbered_names


def agree_on_rows(given: list[NodeData], known: Column, stated: int | None) -> tuple[int | None, list[NodeData]]:
    """The one length of these tables, and them cut to it. Empty rows, and a header of 0, 1, ..., count if they fit."""
    if not given:
        return stated, []
    readings = [_readings(data.content) for data in given]
    shared = set.intersection(*map(set, readings), *([] if stated is None else [{stated}]))
    if not shared:
        lengths = [f"{next(iter(found)):,} rows in {data.name}" for data, found in zip(given, readings, strict=True)]
        lengths += [] if stated is None else [f"{stated:,} nodes in the graph"]
        raise InputError(
            f"The lengths disagree on the number of nodes: {', '.join(lengths)}. "
            "Give one row per node, or add a column of node ids."
        )
    needed = known[-1].as_py() + 1 if len(known) and not cells.is_text(known) else len(known)
    rows, kept = needed if needed in shared else next(n for n in readings[0] if n in shared), []
    for data, found in zip(given, readings, strict=True):
        if len(shared) > 1 and isinstance(found[rows], slice):
            raise InputError(
                f"The first row of {data.name} may be a header of column numbers, or node 0. "
                "Give the columns names, or add a column of node ids."
            )
        kept.append(data if found[rows] is None else data._replace(content=data.content.rows(found[rows])))
    return rows, kept


def _readings(content: Any) -> dict[int, Any]:
    """The lengths that a table could have, likeliest first, each with the rows that it keeps."""
    if not isinstance(content, Table) or content.typed:
        return {number_of_rows(content) or 0: None}
    filled = ~cells.blank_rows(content)
    up_to_last = np.arange(len(filled)) <= np.flatnonzero(filled).max(initial=-1)
    found: dict[int, Any] = {int(rows.sum()): None if rows.all() else rows for rows in (up_to_last, filled)}
    if not content.headed and list(map(str, content.row(0))) == numbered_names(len(content.names)):
        found.setdefault(len(content) - 1, slice(1, None))
    return found | {len(content): None}


def nodes_by_position(
    ids: Column, keyed: list[IdColumn], rows: int | None, unkeyed: list[str], raw: RawGraph
) -> tuple[Column, np.ndarray | None]:
    """The sorted ids of all nodes, and the node that each of the `rows` of a table without ids is about."""
    order = next((c for c in keyed if len(c.ids) == len(c.codes) and rows in (None, len(c.codes))), None)
    first = 0
    if rows is not None and len(ids) and raw.files and are_row_numbers(ids, rows):  # in Python, rows count from 0
        ends = ids[0].as_py(), ids[-1].as_py()
        first = int(raw.decide("count_from", "rows", partial(first_number, *ends, rows, "the edges")))
    elif rows is not None:
        first = int(raw.decide("count_from", "rows", lambda: (None, "")) or 0)
    if rows is not None and are_row_numbers(ids, rows, first):
        require_room_for(rows)
        return pa.array(np.arange(rows) + first), np.arange(rows)
    if order is not None and not (rows is None and are_row_numbers(ids, len(ids))):
        return ids, places_in(order.ids, ids)[order.codes]
    if rows is None or (not unkeyed and rows == len(ids)):
        return ids, np.arange(len(ids)) if are_row_numbers(ids, len(ids)) else None
    raise InputError(
        f"No column of {listing(unkeyed) or 'the data'} holds the ids in the edges, which run from "
        f"{ids[0].as_py()!r} to {ids[-1].as_py()!r}, and those are not row numbers from {first} to {first + rows - 1}. "
        f"Add a column of node ids, name it with {option('id_column')}, or give {option('count_from', 1)}."
    )
