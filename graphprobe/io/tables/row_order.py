"""Tables and arrays without ids: how many rows they have, and which node each row is about."""

from typing import Any

import numpy as np
import pyarrow as pa

from graphprobe.errors import InputError
from graphprobe.io.edges import require_room_for
from graphprobe.io.node_count import number_of_rows
from graphprobe.io.parts import NodeData, listing
from graphprobe.io.tables import cells
from graphprobe.io.tables.id_columns import IdColumn
from graphprobe.io.tables.ids import are_row_numbers, places_in, union
from graphprobe.io.tables.sheet import Column, Sheet, numbered_names


def agree_on_rows(given: list[NodeData], keyed: dict[int, IdColumn], known: Column, stated: int | None) -> int | None:
    """The one length of the tables that have no ids. Empty rows, and a header of 0, 1, ..., count only if they fit."""
    readings = {n: _readings(data.content) for n, data in enumerate(given) if n not in keyed}
    if not readings:
        return stated
    shared = set.intersection(*map(set, readings.values()), *([] if stated is None else [{stated}]))
    if not shared:
        lengths = [f"{next(iter(found)):,} rows in {given[n].name}" for n, found in readings.items()]
        lengths += [] if stated is None else [f"{stated:,} nodes in the graph"]
        raise InputError(
            f"The lengths disagree on the number of nodes: {', '.join(lengths)}. "
            "Give one row per node, or add a column of node ids."
        )
    needed = known[-1].as_py() + 1 if len(known) and not cells.is_text(known) else len(known)
    rows = needed if needed in shared else next(n for n in next(iter(readings.values())) if n in shared)
    for number, found in readings.items():
        content = given[number].content
        if found[rows] is not None:
            if len(shared) > 1 and rows == len(content) - 1 and isinstance(found[rows], slice):
                raise InputError(
                    f"The first row of {content.name} may be a header of column numbers, or node 0. "
                    "Give the columns names, or add a column of node ids."
                )
            given[number] = given[number]._replace(content=content.rows(found[rows]))
    return rows


def _readings(content: Any) -> dict[int, Any]:
    """The lengths that a table could have, likeliest first, each with the rows that it keeps."""
    if not isinstance(content, Sheet) or content.typed:
        return {number_of_rows(content) or 0: None}
    filled = ~cells.blank_rows(content)
    up_to_last = np.arange(len(filled)) <= np.flatnonzero(filled).max(initial=-1)
    found: dict[int, Any] = {int(rows.sum()): None if rows.all() else rows for rows in (up_to_last, filled)}
    if not content.headed and list(map(str, content.row(0))) == numbered_names(len(content.names)):
        found.setdefault(len(content) - 1, slice(1, None))
    return found | {len(content): None}


def all_nodes(
    known: Column, given: list[NodeData], keyed: dict[int, IdColumn], rows: int | None
) -> tuple[Column, np.ndarray | None]:
    """The sorted ids of all nodes, and the node that each row of a table without ids is about."""
    ids = union([known, *(column.ids for column in keyed.values())]) if keyed else known
    lists = sorted(
        (n for n in keyed if len(keyed[n].ids) == len(keyed[n].codes)), key=lambda n: given[n].role != "nodes"
    )
    order = next((keyed[n] for n in lists if rows in (None, len(keyed[n].codes))), None)
    if rows is not None and are_row_numbers(ids, rows):
        require_room_for(rows)
        return pa.array(np.arange(rows)), np.arange(rows)
    if order is not None and not (rows is None and are_row_numbers(ids, len(ids))):
        return ids, places_in(order.ids, ids)[order.codes]
    unkeyed = [data.name for number, data in enumerate(given) if number not in keyed]
    if rows is None or (not unkeyed and rows == len(ids)):
        return ids, np.arange(len(ids)) if are_row_numbers(ids, len(ids)) else None
    raise InputError(
        f"No column of {listing(unkeyed) or 'the data'} holds the ids in the edges, which run from "
        f"{ids[0].as_py()!r} to {ids[-1].as_py()!r}, and those are not row numbers from 0 to {rows - 1}. "
        "Add a column of node ids, or name it with --id-column."
    )
