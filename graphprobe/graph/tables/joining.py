"""Joining node tables to the edges: by id where they have ids, and else by position."""

from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from graphprobe.errors import InputError
from graphprobe.graph.arrays import as_array, is_table
from graphprobe.graph.edges import Ends, require_in_range, require_room_for
from graphprobe.graph.node_count import count_nodes, number_of_rows
from graphprobe.graph.parts import Choices, NodeData, Parts, listing
from graphprobe.graph.splits import holds_several
from graphprobe.graph.tables import cells
from graphprobe.graph.tables.edge_columns import (
    ignored_columns,
    read_edge_sheet,
    require_ignored_columns,
    settle_header,
)
from graphprobe.graph.tables.id_columns import IdColumn, find_id_column, require_one_spelling, settle_node_header
from graphprobe.graph.tables.ids import (
    are_row_numbers,
    as_numpy,
    known_places,
    number_ids,
    own_ids,
    places_in,
    renumber,
    union,
)
from graphprobe.graph.tables.node_tables import NodeTable, take_features, take_labels, take_splits
from graphprobe.graph.tables.sheet import Column, Sheet, as_column, as_sheet, numbered_names


def join_tables(parts: Parts, choices: Choices, unlabelled: Any) -> None:
    """Turn the tables in `parts` into numbered edges and arrays with a row for each node."""
    given = [data._replace(content=_content(data, choices)) for data in parts.to_join]
    is_open = not isinstance(parts.edges, Ends)  # tables may add nodes to an edge table, but not to a matrix
    as_text, edge_sheets = False, []
    if is_open:
        sheet = settle_header(as_sheet(parts.edges, "the edge table"), choices, lambda cell: _is_listed(cell, given))
        known, as_text = read_edge_sheet(sheet, parts, choices)
        edge_sheets.append(sheet)
        given += _arrays_to_join(parts, given)
    else:
        lengths = {name: number_of_rows(getattr(parts, name)) for name in ("features", "labels", "ids")}
        lengths["num_nodes"] = parts.num_nodes
        if parts.edges.nodes is None and not any(lengths.values()):
            lengths = {data.name: number_of_rows(data.content) for data in given if not is_table(data.content)}
        nodes = count_nodes(parts.edges, lengths)
        require_in_range(parts.edges.source, parts.edges.target, nodes)
        known = pa.array(np.arange(nodes)) if parts.ids is None else own_ids(as_array(parts.ids), "the graph")

    keyed: dict[int, IdColumn] = {}
    for number, data in enumerate(given):
        if isinstance(data.content, Sheet):
            sheet, column = _with_ids(settle_node_header(data.content, known), data, known, choices)
            given[number] = data._replace(content=sheet)
            keyed |= {} if column is None else {number: column}
    require_ignored_columns(edge_sheets + [data.content for data in given if isinstance(data.content, Sheet)], choices)
    rows = _agree_on_rows(given, keyed, known, parts.num_nodes if is_open else len(known))
    if is_open:
        ids, by_position = _all_nodes(known, given, keyed, rows)
        _renumber_edges(parts, known, ids)
        is_numbered = are_row_numbers(ids, len(ids)) and not as_text
        parts.ids = None if is_numbered else as_numpy(ids.cast(pa.string()) if as_text else ids)
    else:
        ids, by_position = known, np.arange(len(known))
        if parts.counts_from_one and keyed and all(column.ids[0].as_py() != 0 for column in keyed.values()):
            parts.ids = by_position + 1
            ids = pa.array(parts.ids)
    parts.num_nodes = len(ids)

    tables = [_matched(data, keyed.get(number), ids, by_position, parts, choices) for number, data in enumerate(given)]
    if is_open:
        parts.splits = {part: _split_nodes(part, value, ids, by_position) for part, value in parts.splits.items()}
    take_splits(tables, parts, choices)
    take_labels(tables, parts, choices, unlabelled)
    take_features(tables, parts)
    for table in tables:
        if isinstance(table.content, Sheet):
            table.use(table.free, "not used", parts)
            parts.counts["repeated_rows"] += 0 if table.is_long else len(table.repeats)
    listed = [table.row_of >= 0 for table in tables if table.role in ("nodes", "labels", "features")]
    if listed and is_open:
        parts.counts["absent_nodes"] += int(np.count_nonzero(~np.any(listed, axis=0)))


def _content(data: NodeData, choices: Choices) -> Any:
    """A sheet, unless it is a plain array."""
    content = data.content if is_table(data.content) else as_array(data.content)
    if not is_table(content) and not hasattr(content, "__len__") and not sp.issparse(content):
        raise InputError(f"The {data.role} must be a file, a table or an array, not {type(content).__name__}.")
    if isinstance(content, list | tuple) and (data.role != "labels" or all(map(np.isscalar, content))):
        return content
    has_columns = isinstance(content, np.ndarray) and data.role == "labels" and choices.waiting("label_column")
    if is_table(content) or has_columns or data.role == "nodes" or isinstance(content, list | tuple):
        return as_sheet(content, data.name)
    return content


def _is_listed(cell: str, given: list[NodeData]) -> bool | None:
    sheets = [data.content for data in given if isinstance(data.content, Sheet)]
    columns = [column for sheet in sheets for column in sheet.columns[:20] if cells.is_text(column)]
    return any(pa.scalar(cell) in cells.tidy(column) for column in columns) if columns else None


def _arrays_to_join(parts: Parts, given: list[NodeData]) -> list[NodeData]:
    """Beside edges between ids, arrays too have to be matched to nodes."""
    found = [NodeData("features", parts.features, "the features"), NodeData("labels", parts.labels, "the labels")]
    if parts.ids is not None:
        found.insert(0, NodeData("nodes", Sheet("ids", ["id"], [as_column(as_array(parts.ids))], id_column=0), "ids"))
    parts.features = parts.labels = parts.ids = None
    replaced = {data.role for data in given} - {"nodes"}
    return [d._replace(content=as_array(d.content)) for d in found if d.content is not None and d.role not in replaced]


def _blank_rows(sheet: Sheet) -> np.ndarray:
    blank = np.ones(len(sheet), bool)
    for column in sheet.columns:
        blank &= cells.is_blank(column)
        if not blank.any():
            break
    return blank


def _with_ids(sheet: Sheet, data: NodeData, known: Column, choices: Choices) -> tuple[Sheet, IdColumn | None]:
    """The sheet and its id column. Empty rows mean nothing where rows have ids."""
    if not len(sheet):
        raise InputError(f"{sheet.name} has no rows of data.")
    blank = _blank_rows(sheet)
    filled = sheet.rows(~blank) if blank.any() and not blank.all() else sheet
    column = find_id_column(filled, data.role, known, choices)
    if column is None:
        return sheet, None
    if (column.codes < 0).any():
        raise filled.fault(
            column.place, int(column.codes.argmin()), "that stands for a gap. Fill in the id, or remove the row."
        )
    require_one_spelling(filled, column, known)
    return filled, column


def _agree_on_rows(given: list[NodeData], keyed: dict[int, IdColumn], known: Column, stated: int | None) -> int | None:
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
    filled = ~_blank_rows(content)
    up_to_last = np.arange(len(filled)) <= np.flatnonzero(filled).max(initial=-1)
    found: dict[int, Any] = {int(rows.sum()): None if rows.all() else rows for rows in (up_to_last, filled)}
    if not content.headed and list(map(str, content.row(0))) == numbered_names(len(content.names)):
        found.setdefault(len(content) - 1, slice(1, None))
    return found | {len(content): None}


def _all_nodes(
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


def _renumber_edges(parts: Parts, known: Column, ids: Column) -> None:
    if len(ids) == len(known) and ids.type == known.type:
        return
    places = places_in(known, ids)

    def moved(ends: Ends) -> Ends:
        return ends._replace(source=renumber(ends.source, places), target=renumber(ends.target, places))

    parts.edges = moved(parts.edges)
    parts.held_out = {part: moved(ends) for part, ends in parts.held_out.items()}


def _matched(
    data: NodeData, column: IdColumn | None, ids: Column, by_position: Any, parts: Parts, choices: Choices
) -> NodeTable:
    nodes = by_position if column is None else known_places(column.ids, ids, data.name)[column.codes]
    table = NodeTable(data.role, data.name, data.content, nodes, ids)
    if isinstance(data.content, Sheet):
        table.free = list(range(len(data.content.names)))
        parts.counts["total_rows"] += data.content.total_rows
        if column is None:
            parts.note(data.name, "row order", "node ids: joined by position")
        else:
            table.use([column.place], "node ids", parts)
        table.use(ignored_columns(data.content, choices), "not used: as asked", parts)
    return table


def _split_nodes(part: str, value: Any, ids: Column, by_position: np.ndarray | None) -> Any:
    """Masks follow the rows of the node table, and lists hold ids."""
    if holds_several(value, len(ids)):
        return [_split_nodes(part, one, ids, by_position) for one in value]
    values = np.asarray(sorted(value) if isinstance(value, set | frozenset) else as_array(value))
    rows = len(ids) if by_position is None else len(by_position)
    if not (rows in values.shape and values.dtype.kind in "biuf" and cells.is_binary(values)) and values.dtype != bool:
        if values.ndim == 2 and 1 not in values.shape:
            return [_split_nodes(part, one, ids, by_position) for one in values]
        mask = np.zeros(len(ids), bool)
        name = f"The {part} split"
        mask[known_places(number_ids([as_column(values.ravel())], name)[0], ids, name)] = True
        return mask
    if by_position is None or rows not in values.shape:
        raise InputError(
            f"The {part} mask of shape {values.shape} cannot be matched to nodes. Give a list of node ids."
        )
    by_row = (values if len(values) == rows else values.T) == 1
    masks = np.zeros((len(ids), *by_row.shape[1:]), bool)
    masks[by_position] = by_row
    return masks
