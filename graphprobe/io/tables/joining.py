"""Joining node tables to the edges: by id where they have ids, and else by position."""

from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from graphprobe.data.arrays import as_array, is_table
from graphprobe.data.splits import each_split
from graphprobe.errors import InputError
from graphprobe.io.edges import Ends, require_in_range
from graphprobe.io.node_count import count_nodes, number_of_rows
from graphprobe.io.parts import Choices, NodeData, Parts
from graphprobe.io.tables import cells
from graphprobe.io.tables.edge_columns import (
    ignored_columns,
    read_edge_sheet,
    require_ignored_columns,
    settle_header,
)
from graphprobe.io.tables.id_columns import IdColumn, find_id_column, require_one_spelling, settle_node_header
from graphprobe.io.tables.ids import (
    are_row_numbers,
    as_numpy,
    known_places,
    number_ids,
    own_ids,
    places_in,
    renumber,
)
from graphprobe.io.tables.node_tables import NodeTable, take_features, take_labels, take_splits
from graphprobe.io.tables.row_order import agree_on_rows, all_nodes
from graphprobe.io.tables.sheet import Column, Sheet, as_column, as_sheet


def join_tables(parts: Parts, choices: Choices, unlabelled: Any) -> None:
    """Turn the tables in `parts` into numbered edges and arrays with a row for each node."""
    given = [data._replace(content=_content(data, choices)) for data in parts.to_join]
    is_open = not isinstance(parts.edges, Ends)  # tables may add nodes to an edge table, but not to a matrix
    tables = (_match_to_edge_table if is_open else _match_to_numbered_edges)(given, parts, choices)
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


def _match_to_edge_table(given: list[NodeData], parts: Parts, choices: Choices) -> list[NodeTable]:
    """The nodes are all the ids that any table has."""
    sheet = settle_header(as_sheet(parts.edges, "the edge table"), choices, lambda cell: _is_listed(cell, given))
    known, as_text = read_edge_sheet(sheet, parts, choices)
    given += _arrays_to_join(parts, given)
    keyed = _id_columns(given, known, choices, sheet)
    ids, by_position = all_nodes(known, given, keyed, agree_on_rows(given, keyed, known, parts.num_nodes))
    _renumber_edges(parts, known, ids)
    is_numbered = are_row_numbers(ids, len(ids)) and not as_text
    parts.ids, parts.num_nodes = None if is_numbered else as_numpy(ids.cast(pa.string()) if as_text else ids), len(ids)
    parts.splits = {part: _split_masks(part, value, ids, by_position) for part, value in parts.splits.items()}
    return [_matched(data, keyed.get(number), ids, by_position, parts, choices) for number, data in enumerate(given)]


def _match_to_numbered_edges(given: list[NodeData], parts: Parts, choices: Choices) -> list[NodeTable]:
    """The nodes are settled already, by a matrix or by the lengths of the arrays."""
    lengths = {name: number_of_rows(getattr(parts, name)) for name in ("features", "labels", "ids")}
    lengths["num_nodes"] = parts.num_nodes
    if parts.edges.nodes is None and not any(lengths.values()):
        lengths = {data.name: number_of_rows(data.content) for data in given if not is_table(data.content)}
    parts.num_nodes = count_nodes(parts.edges, lengths)
    require_in_range(parts.edges.source, parts.edges.target, parts.num_nodes)
    by_position = np.arange(parts.num_nodes)
    ids = pa.array(by_position) if parts.ids is None else own_ids(as_array(parts.ids), "the graph")
    keyed = _id_columns(given, ids, choices)
    agree_on_rows(given, keyed, ids, len(ids))
    if parts.counts_from_one and keyed and all(column.ids[0].as_py() != 0 for column in keyed.values()):
        parts.ids = by_position + 1
        ids = pa.array(parts.ids)
    return [_matched(data, keyed.get(number), ids, by_position, parts, choices) for number, data in enumerate(given)]


def _id_columns(given: list[NodeData], known: Column, choices: Choices, *edge_sheets: Sheet) -> dict[int, IdColumn]:
    """By place in `given`, whose sheets get their headers settled and lose their empty rows."""
    keyed: dict[int, IdColumn] = {}
    for number, data in enumerate(given):
        if isinstance(data.content, Sheet):
            sheet, column = _with_ids(settle_node_header(data.content, known), data, known, choices)
            given[number] = data._replace(content=sheet)
            keyed |= {} if column is None else {number: column}
    require_ignored_columns(
        [*edge_sheets, *(data.content for data in given if isinstance(data.content, Sheet))], choices
    )
    return keyed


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


def _with_ids(sheet: Sheet, data: NodeData, known: Column, choices: Choices) -> tuple[Sheet, IdColumn | None]:
    """The sheet and its id column. Empty rows mean nothing where rows have ids."""
    if not len(sheet):
        raise InputError(f"{sheet.name} has no rows of data.")
    blank = cells.blank_rows(sheet)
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


def _split_masks(part: str, value: Any, ids: Column, by_position: np.ndarray | None) -> list[np.ndarray]:
    """Masks follow the rows of the node table, and lists hold ids."""
    name, splits = f"The {part} split", each_split(value, len(ids if by_position is None else by_position))
    masks = [np.zeros(len(ids), bool) for _ in splits]
    for mask, values in zip(masks, splits, strict=True):
        if values.dtype != bool:
            mask[known_places(number_ids([as_column(values)], name)[0], ids, name)] = True
        elif by_position is not None and values.shape == by_position.shape:
            mask[by_position] = values
        else:
            raise InputError(f"{name} is a mask of shape {values.shape}, which fits no table. Give a list of node ids.")
    return masks
