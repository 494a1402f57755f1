"""Joining the tables: numbering the nodes that any of them names, and finding the node of each row."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from graphprobe.data import NodeKinds
from graphprobe.data.arrays import as_array, is_table
from graphprobe.data.relations import NODE
from graphprobe.data.schema import ASKED
from graphprobe.data.splits import each_split
from graphprobe.errors import InputError, option
from graphprobe.io.edge_rows import EdgeRows, edge_array, require_room_for
from graphprobe.io.node_count import count_nodes
from graphprobe.io.raw import EdgeData, NodeData, RawGraph
from graphprobe.io.relations import settle_kinds
from graphprobe.io.tables import cells, ids
from graphprobe.io.tables.edge_tables import read_edge_table
from graphprobe.io.tables.first_rows import settle_node_header
from graphprobe.io.tables.id_columns import IdColumn, find_id_column, require_one_spelling
from graphprobe.io.tables.id_spaces import IdSpace, numbered_rows, place_ends, space_of_table, two_sided
from graphprobe.io.tables.link_by import link_by_values
from graphprobe.io.tables.node_data import take_node_data
from graphprobe.io.tables.node_rows import NodeRows, stack_shared_columns
from graphprobe.io.tables.roles import NODES, Roles
from graphprobe.io.tables.row_order import agree_on_rows, nodes_by_position
from graphprobe.io.tables.table import Table, as_column, as_table


@dataclass(eq=False)
class _Unjoined:
    data: NodeData
    space: IdSpace
    column: IdColumn | None = None


def join_tables(raw: RawGraph) -> NodeKinds | None:
    """Turn the tables in `raw` into numbered edges, and arrays with a row for each node."""
    given = [data._replace(content=_content(data, raw)) for data in raw.to_join]
    is_numbered = bool(raw.edges) and isinstance(raw.edges[0].content, EdgeRows)
    spaces = _settled_spaces(raw, given) if is_numbered else []
    given += [] if is_numbered else _arrays_to_join(raw, given)
    placed, as_text = _read_edge_tables(raw, given, spaces)
    spaces[:] = spaces or [IdSpace(pa.array([], pa.int64()), [NODE])]
    unjoined = _find_id_columns(given, spaces, raw)
    as_text = as_text or (not raw.edges and any(map(_has_text_ids, unjoined)))
    by_position = {space: _settle_rows(space, unjoined, raw, space is spaces[0]) for space in spaces}
    for space, start in zip(spaces, np.cumsum([0, *(len(space.ids) for space in spaces)]).tolist(), strict=False):
        space.start = start
    for number, ends in placed.items():
        rows, name = raw.edges[number]
        raw.edges[number] = EdgeData(numbered_rows(rows, ends, f"The relation {name}"), name)
    if not is_numbered:
        raw.splits = {
            part: _split_masks(part, own, spaces[0], by_position[spaces[0]]) for part, own in raw.splits.items()
        }
    first = len(spaces[0].ids) if not is_numbered else int(raw.num_nodes or 0)

    tables = stack_shared_columns([_matched(each, by_position[each.space], raw) for each in unjoined], raw)
    for number, table in enumerate(tables):
        if table.roles is not None:
            kind = NODE if not raw.edges or NODE in spaces[0].kinds else f"table {number}"
            raw.edges += link_by_values(table.roles, table.nodes, kind, spaces)
    if not raw.edges:
        raise InputError(f"The data has no edges. Give some with {option('edges')} or {option('link_by')}.")
    is_unchanged = is_numbered and first == sum(len(space.ids) for space in spaces)
    _name_nodes(raw, spaces, as_text, is_unchanged)
    kinds = settle_kinds(raw, int(raw.num_nodes or 0), [table.nodes for table in tables])
    every_id = pa.concat_arrays(ids.same_type([space.ids for space in spaces]))
    if kinds is not None and cells.is_text(every_id) and not (as_text or is_unchanged):
        others = np.bincount(kinds.codes[~ids.spell_integers(every_id)], minlength=len(kinds.names))
        raw.numbered_kinds = tuple(name for name, count in zip(kinds.names, others, strict=True) if not count)
    take_node_data([replace(table, ids=every_id) for table in tables], raw, every_id, kinds, first, not is_numbered)
    return kinds


def _has_text_ids(each: _Unjoined) -> bool:
    table = each.data.content
    return each.column is not None and table.typed and cells.is_text(table.columns[each.column.place])


def _content(data: NodeData, raw: RawGraph) -> Any:
    """A table, unless it is a plain array."""
    content = data.content if is_table(data.content) else as_array(data.content)
    if not is_table(content) and not hasattr(content, "__len__") and not sp.issparse(content):
        raise InputError(f"The {data.role} must be a file, a table or an array, not {type(content).__name__}.")
    if isinstance(content, list | tuple) and (data.role != "labels" or all(map(np.isscalar, content))):
        return content
    has_columns = isinstance(content, np.ndarray) and data.role == "labels" and raw.options.names("label_column")
    if (
        is_table(content)
        or (has_columns and not data.kind)
        or data.role == "nodes"
        or isinstance(content, list | tuple)
    ):
        return as_table(content, data.name)
    return content


def _settled_spaces(raw: RawGraph, given: list[NodeData]) -> list[IdSpace]:
    """Where a matrix, or the lengths of the arrays, have settled the nodes. Kinds that share an id are kept apart."""
    arrays = {data.name: data.content for data in given if not is_table(data.content)}
    raw.num_nodes = count_nodes(raw, arrays)
    own = pa.array(np.arange(raw.num_nodes)) if raw.ids is None else ids.own_ids(as_array(raw.ids), "the graph")
    if not raw.kinds or (len(own.unique()) == len(own) and not any(data.kind for data in given)):
        return [IdSpace(own, [*raw.kinds] or [NODE], is_fixed=True)]
    spaces, nodes = [], np.full(len(own), -1)
    for code, members in enumerate(raw.kinds.values()):
        nodes[members] = code
    # Kinds whose nodes lie among one another's were numbered together.
    cuts = [
        int(m.min()) for m in raw.kinds.values() if len(m) and not np.isin(nodes[: m.min()], nodes[m.min() :]).any()
    ]
    for start, stop in zip(sorted(cuts), [*sorted(cuts)[1:], len(own)], strict=True):
        kinds = [list(raw.kinds)[code] for code in np.unique(nodes[start:stop])]
        spaces.append(IdSpace(own[start:stop], kinds, is_fixed=True))
    return spaces


def _arrays_to_join(raw: RawGraph, given: list[NodeData]) -> list[NodeData]:
    """Beside edges between ids, arrays too have to be matched to nodes."""
    found = [NodeData("features", raw.features, "the features"), NodeData("labels", raw.labels, "the labels")]
    if raw.ids is not None:
        found.insert(0, NodeData("nodes", Table("ids", ["id"], [as_column(as_array(raw.ids))], id_column=0), "ids"))
    raw.features = raw.labels = raw.ids = None
    replaced = {data.role for data in given} - {"nodes"}
    return [d._replace(content=as_array(d.content)) for d in found if d.content is not None and d.role not in replaced]


def _read_edge_tables(raw: RawGraph, given: list[NodeData], spaces: list[IdSpace]) -> tuple[dict[int, Any], bool]:
    """The ends of each table, by its place in `raw.edges`, and whether the ids were given as text."""
    node_tables = [data.content for data in given if isinstance(data.content, Table)]

    def is_listed(cell: str) -> bool | None:
        columns = [column for table in node_tables for column in table.columns[:20] if not cells.is_list(column)]
        is_there = any(pa.scalar(cell) in cells.tidy(column) for column in columns)
        return is_there if is_there or any(map(cells.is_text, columns)) else None

    placed, as_text = {}, False
    for number, (content, name) in enumerate(raw.edges):
        if isinstance(content, EdgeRows):
            continue
        about = f"edges {number + 1}" if number else "edges"
        table = as_table(content if is_table(content) else _pairs(content, name), f"the {name} table")
        edges = read_edge_table(table, about, raw, is_listed)
        is_two_sided = raw.decide("bipartite", about, partial(two_sided, edges, [data.content for data in given], raw))
        placed[number] = place_ends(edges, name, is_two_sided, spaces, node_tables, raw)
        raw.edges[number], as_text = EdgeData(edges.rows, name), as_text or (edges.is_text and not number)
    return placed, as_text


def _pairs(content: Any, name: str) -> Any:
    pairs = edge_array(content)
    if sp.issparse(pairs) or pairs.ndim != 2:
        raise InputError(f"The relation {name} must be a table, or an array of pairs of ids.")
    return pairs


def _find_id_columns(given: list[NodeData], spaces: list[IdSpace], raw: RawGraph) -> list[_Unjoined]:
    """Tables get their headers settled, and lose their empty rows where rows have ids."""
    known = spaces[0].ids if len(spaces) == 1 else ids.union([space.ids for space in spaces])
    kinds, found = [kind for space in spaces for kind in space.kinds], []
    for data in given:
        each = _Unjoined(data, next((space for space in spaces if data.kind in space.kinds), spaces[0]))
        found.append(each)
        if not isinstance(data.content, Table):
            continue
        table = settle_node_header(data.content, known)
        if not len(table):
            raise InputError(f"{table.name} has no rows of data.")
        blank = cells.blank_rows(table)
        filled = table.rows(~blank) if blank.any() and not blank.all() else table
        each.column = column = find_id_column(filled, data.role, known, kinds, raw)
        each.data = data._replace(content=table if column is None else filled)
        if column is not None:
            if (column.codes < 0).any():
                problem = "that stands for a gap. Fill in the id, or remove the row."
                raise filled.fault(column.place, int(column.codes.argmin()), problem)
            about = f"{data.role} {sum(other.data.role == data.role for other in found)}"
            each.space = space_of_table(filled, column.place, column.ids, spaces, raw, about)
            require_one_spelling(filled, column, each.space.ids)
    return found


def _settle_rows(space: IdSpace, unjoined: list[_Unjoined], raw: RawGraph, is_first: bool) -> np.ndarray | None:
    """Give the space all its ids, and find the node of each row of the tables that have none."""
    own = [each for each in unjoined if each.space is space]
    unkeyed = [each for each in own if each.column is None]
    keyed = [each.column for each in sorted(own, key=lambda each: each.data.role != "nodes") if each.column]
    stated = len(space.ids) if space.is_fixed else raw.num_nodes if is_first else None
    rows, kept = agree_on_rows([each.data for each in unkeyed], space.ids, stated)
    for each, data in zip(unkeyed, kept, strict=True):
        each.data = data
    if space.is_fixed:
        if raw.may_count_from_one and keyed and all(column.ids[0].as_py() != 0 for column in keyed):
            raw.ids = np.arange(len(space.ids)) + 1
            space.ids = pa.array(raw.ids)
        return np.arange(len(space.ids))
    for column in keyed:
        space.add(column.ids)
    space.ids, by_position = nodes_by_position(space.ids, keyed, rows, [each.data.name for each in unkeyed], raw)
    return by_position


def _matched(each: _Unjoined, by_position: Any, raw: RawGraph) -> NodeRows:
    data, column, space = each.data, each.column, each.space
    nodes = by_position + space.start if column is None else space.nodes(column.ids, column.codes, data.name)
    if not isinstance(data.content, Table):
        return NodeRows(data.role, data.name, data.content, nodes)
    roles = Roles(data.content, NODES, raw)
    raw.counts["total_rows"] += data.content.total_rows
    if column is None:
        raw.note(data.name, "row order", "id", ASKED if raw.options.is_none("id_column") else "no column holds the ids")
    else:
        roles.give([column.place], "id", column.reason)
    roles.leave_out()
    return NodeRows(data.role, data.name, data.content, nodes, roles)


def _name_nodes(raw: RawGraph, spaces: list[IdSpace], as_text: bool, is_unchanged: bool) -> None:
    raw.num_nodes = sum(len(space.ids) for space in spaces)
    require_room_for(raw.num_nodes)
    if not raw.num_nodes:
        raise InputError("The graph is empty: it has no nodes.")
    if not is_unchanged:
        own = pa.concat_arrays(ids.same_type([space.ids for space in spaces]))
        is_numbered = len(spaces) == 1 and ids.are_row_numbers(own, len(own)) and not as_text
        raw.ids = None if is_numbered else ids.as_numpy(own.cast(pa.string()) if as_text else own)
    for space in spaces[1:]:  # its nodes without edges are of its kind too
        if not space.is_fixed:
            raw.kinds[space.kinds[0]] = space.start + np.arange(len(space.ids))


def _split_masks(part: str, value: Any, space: IdSpace, by_position: np.ndarray | None) -> list[np.ndarray]:
    """Masks follow the rows of the node table, and lists hold ids."""
    name, splits = f"The {part} split", each_split(value, len(space.ids if by_position is None else by_position))
    masks = [np.zeros(len(space.ids), bool) for _ in splits]
    for mask, values in zip(masks, splits, strict=True):
        if values.dtype != bool:
            mask[ids.known_places(ids.number_ids([as_column(values)], name)[0], space.ids, name)] = True
        elif by_position is not None and values.shape == by_position.shape:
            mask[by_position] = values
        else:
            raise InputError(f"{name} is a mask of shape {values.shape}, which fits no table. Give a list of node ids.")
    return masks
