"""Reading one file as a graph, or as data about its nodes."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from graphprobe.data.arrays import is_binary, is_table
from graphprobe.data.relations import EDGES
from graphprobe.data.schema import ASKED, UNUSED
from graphprobe.errors import InputError
from graphprobe.io.array_graphs import is_link_split, read_named_arrays
from graphprobe.io.contents import WORKBOOKS, as_node_data, read_contents, reads_header
from graphprobe.io.file_roles import role_of
from graphprobe.io.hetero import is_hetero, read_hetero
from graphprobe.io.named_arrays import NamedArrays
from graphprobe.io.names import is_id_name, split_part
from graphprobe.io.npz import open_npz
from graphprobe.io.opening import kind_of
from graphprobe.io.planetoid import read_planetoid
from graphprobe.io.raw import SPLIT_PARTS, EdgeData, NodeData, RawGraph, Role

GRAPH_FILES = (".graphml", ".gml", ".gexf")


def files_of(path: Path) -> list[Path]:
    return sorted(path.rglob("*")) if path.is_dir() else [path]


def read_file(path: Path, raw: RawGraph) -> None:
    kind, name = kind_of(path), str(path)
    raw.files += files_of(path)
    if path.suffix.lower() == ".npz":
        with open_npz(path) as arrays:
            read_named_arrays(arrays, name, raw)
    elif path.suffix.lower() == ".mat":
        from graphprobe.io.matlab import counted_from_zero

        read_named_arrays(counted_from_zero(read_contents(path, "edges"), name, raw), name, raw)
    elif kind in GRAPH_FILES:
        from graphprobe.io.graph_files import read_graph_file

        read_graph_file(path, raw)
    elif kind == ".graph" and path.name.startswith("ind."):
        read_planetoid(path, raw)
    elif path.suffix.lower() in WORKBOOKS:
        _read_workbook(path, raw)
    else:
        read_object(read_contents(path, "edges", header_choice(path, raw)), name, raw)
        raw.may_count_from_one = kind == ".mtx"


def header_choice(path: Path, raw: RawGraph) -> bool | None:
    return raw.decide("header", "edges", lambda: (None, ASKED)) if reads_header(path) else None


def read_object(content: Any, name: str, raw: RawGraph) -> None:
    """A table or an array of edges, or whatever a pickle or a JSON file held."""
    test = None
    if isinstance(content, list | tuple) and is_link_split(content):
        _, content, test = content  # the validation part passes messages along all the training edges
    elif isinstance(content, list | tuple) and content and _is_graph(content[0]):
        # PyTorch Geometric saves a data set as (graphs, slices), and has slices only for several graphs.
        if any(_is_graph(other) and np.shape(other.get("edge_index")) != (2,) for other in content[1:]):
            raise InputError(f"{name} holds several graphs, but one graph is needed.")
        content = content[0]
    if isinstance(content, Mapping):
        content = _from_json(content, name, raw)
    if isinstance(content, Mapping):
        return (read_hetero if is_hetero(content) else read_named_arrays)(content, name, raw, test)
    if content is None or isinstance(content, str | int | float):
        raise InputError(f"{name} holds no edges.")
    if isinstance(content, list) and content and is_table(content[0]):
        content = as_node_data(content, name)
    if not is_table(content):
        raw.note(name, "all", "edges")
    elif hasattr(content, "__len__") and not len(content):
        raise InputError(f"{name} has no rows of edges.")
    elif raw.options.columns("link by") and raw.options["nodes"] is None and _holds_link_columns(content, name, raw):
        return raw.to_join.append(NodeData("nodes", content, name))
    raw.edges.append(EdgeData(content, EDGES))


def _is_graph(content: Any) -> bool:
    return isinstance(content, Mapping) and ("edge_index" in content or is_hetero(content))


def _holds_link_columns(content: Any, name: str, raw: RawGraph) -> bool:
    """Then it is the node table, unless another table lists the nodes."""
    from graphprobe.io.tables.table import as_table

    table = as_table(content, name)
    table = table.settled(True) if table.headed is None else table
    has_columns = any(table.find(column) for column in raw.options.columns("link by"))
    return has_columns and not raw.to_join


def _from_json(content: Mapping[Any, Any], name: str, raw: RawGraph) -> Any:
    """The edges of node-link JSON, or the table of `DataFrame.to_json`. Named arrays stay as they are."""
    from_frame = all(isinstance(column, Mapping) for column in content.values()) and not is_hetero(content)
    if isinstance(content.get("nodes"), list):
        nodes = [node if isinstance(node, Mapping) else {"id": node} for node in content["nodes"]]
        raw.to_join.append(NodeData("nodes", as_node_data(nodes, f"{name}, nodes"), f"{name}, nodes"))
        if nodes != content["nodes"]:
            return {field: value for field, value in content.items() if field != "nodes"}
        edges = as_node_data(content.get("links", content.get("edges", [])), f"{name}, edges")
        is_stated = hasattr(edges, "headed") and isinstance(content.get("directed"), bool)
        return replace(edges, directed=content["directed"], bipartite=False) if is_stated else edges
    if from_frame:
        from graphprobe.io.tables.table import holds_columns

        return as_node_data(content, name) if holds_columns(content) else content
    return content


def _read_workbook(path: Path, raw: RawGraph) -> None:
    from graphprobe.io.workbooks import read_workbook

    edges, sheets = read_workbook(path, "edges", header_choice(path, raw))
    for title, sheet in sheets.items():
        role = role_of(title)
        if role in ("nodes", "labels", "features", "split") and raw.options[role] is None:
            raw.to_join.append(NodeData(cast(Role, role), sheet, sheet.name))
        else:
            raw.note(sheet.name, "all", UNUSED, "its name gives it no role")
    read_object(edges, edges.name, raw)


def add_node_file(path: Path, role: str, raw: RawGraph) -> None:
    content, name = read_contents(path, role), str(path)
    raw.files += files_of(path)
    if role == "split" and isinstance(content, Mapping) and any(split_part(str(name)) for name in content):
        for part, nodes in NamedArrays(content, name, raw).splits().items():
            raw.splits[part] = [raw.splits[part], nodes] if part in raw.splits else nodes
    elif role not in SPLIT_PARTS:
        raw.to_join.append(NodeData(cast(Role, role), as_node_data(content, name), name))
    elif (nodes := _listed_nodes(content) if is_table(content) else content) is not None:
        raw.splits[role] = nodes
        raw.note(name, "all", "split", role)
    else:
        raw.note(name, "all", UNUSED, "it is no list of nodes")


def _listed_nodes(table: Any) -> np.ndarray | None:
    """A table's only column, of ids or of true and false, or else its one column that is named like ids."""
    from graphprobe.io.tables.cells import plain_numbers, tidy

    names = getattr(table, "names", ())
    places = [place for place, name in enumerate(names) if len(names) == 1 or is_id_name(name)]
    if len(places) != 1:
        return None
    cells = tidy(table.columns[places[0]]).drop_null()
    mask = plain_numbers(cells)
    return np.asarray(mask == 1) if len(cells) > 2 and is_binary(mask) else cells.to_numpy(zero_copy_only=False)
