"""Reading one file as a graph, or as data about its nodes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

import numpy as np

from graphprobe.data.arrays import is_binary, is_table
from graphprobe.errors import InputError
from graphprobe.io.contents import WORKBOOKS, as_node_data, read_contents
from graphprobe.io.named_arrays import NamedArrays, read_named_arrays
from graphprobe.io.names import is_id_name, split_part
from graphprobe.io.npz import open_npz
from graphprobe.io.opening import kind_of
from graphprobe.io.parts import SPLIT_PARTS, Choices, NodeData, Parts, Role
from graphprobe.io.planetoid import read_planetoid
from graphprobe.io.roles import role_of

GRAPH_FILES = (".graphml", ".gml", ".gexf")


def read_file(path: Path, choices: Choices, parts: Parts) -> None:
    kind, name = kind_of(path), str(path)
    parts.files += sorted(path.rglob("*")) if path.is_dir() else [path]
    if path.suffix.lower() == ".npz":
        with open_npz(path) as arrays:
            read_named_arrays(arrays, name, choices, parts)
    elif kind in GRAPH_FILES:
        from graphprobe.io.graph_files import read_graph_file

        read_graph_file(path, parts)
    elif kind == ".graph" and path.name.startswith("ind."):
        read_planetoid(path, parts)
    elif path.suffix.lower() in WORKBOOKS:
        _read_workbook(path, choices, parts)
    else:
        read_object(read_contents(path, "edges", choices), name, choices, parts)
        parts.counts_from_one = kind == ".mtx"


def read_object(content: Any, name: str, choices: Choices, parts: Parts) -> None:
    """A table or an array of edges, or whatever a pickle or a JSON file held."""
    if isinstance(content, list | tuple) and content and isinstance(content[0], Mapping) and "edge_index" in content[0]:
        # PyTorch Geometric saves a data set as (graphs, slices), and has slices only for several graphs.
        others = [other for other in content[1:] if isinstance(other, Mapping) and "edge_index" in other]
        if any(np.shape(other["edge_index"]) != (2,) for other in others):
            raise InputError(f"{name} holds several graphs, but one graph is needed.")
        content = content[0]
    if isinstance(content, Mapping) and isinstance(content.get("nodes"), list):  # node-link JSON
        nodes = [node if isinstance(node, Mapping) else {"id": node} for node in content["nodes"]]
        parts.to_join.append(NodeData("nodes", as_node_data(nodes, f"{name}, nodes"), f"{name}, nodes"))
        if nodes == content["nodes"]:
            content, name = content.get("links", content.get("edges", [])), f"{name}, edges"
        else:
            content = {field: value for field, value in content.items() if field != "nodes"}
    if isinstance(content, Mapping) and all(isinstance(column, Mapping) for column in content.values()):
        from graphprobe.io.tables.sheet import holds_columns

        content = as_node_data(content, name) if holds_columns(content) else content  # from `DataFrame.to_json`
    if isinstance(content, Mapping):
        return read_named_arrays(content, name, choices, parts)
    if content is None or isinstance(content, str | int | float):
        raise InputError(f"{name} holds no edges.")
    parts.edges = (
        as_node_data(content, name) if isinstance(content, list) and content and is_table(content[0]) else content
    )
    if not is_table(parts.edges):
        parts.note(name, "all", "edges")
    elif not len(parts.edges):
        raise InputError(f"{name} has no rows of edges.")


def _read_workbook(path: Path, choices: Choices, parts: Parts) -> None:
    from graphprobe.io.workbooks import read_workbook

    edges, sheets = read_workbook(path, "edges", choices.switch("header"))
    read_object(edges, edges.name, choices, parts)
    for title, sheet in sheets.items():
        role = role_of(title)
        if role in ("nodes", "labels", "features", "split") and choices.peek(role) is None:
            parts.to_join.append(NodeData(cast(Role, role), sheet, sheet.name))
        else:
            parts.note(sheet.name, "all", "not used")


def add_node_file(path: Path, role: str, parts: Parts) -> None:
    content, name = read_contents(path, role), str(path)
    parts.files += sorted(path.rglob("*")) if path.is_dir() else [path]
    if role == "split" and isinstance(content, Mapping) and any(split_part(str(name)) for name in content):
        for part, nodes in NamedArrays(content, name, parts).splits().items():
            parts.splits[part] = [parts.splits[part], nodes] if part in parts.splits else nodes
    elif role not in SPLIT_PARTS:
        parts.to_join.append(NodeData(cast(Role, role), as_node_data(content, name), name))
    elif (nodes := _listed_nodes(content) if is_table(content) else content) is not None:
        parts.splits[role] = nodes
        parts.note(name, "all", f"split: {role}")
    else:
        parts.note(name, "all", "not used")


def _listed_nodes(sheet: Any) -> np.ndarray | None:
    """A table's only column, of ids or of true and false, or else its one column that is named like ids."""
    from graphprobe.io.tables.cells import plain_numbers, tidy

    names = getattr(sheet, "names", ())
    places = [place for place, name in enumerate(names) if len(names) == 1 or is_id_name(name)]
    if len(places) != 1:
        return None
    cells = tidy(sheet.columns[places[0]]).drop_null()
    mask = plain_numbers(cells)
    return np.asarray(mask == 1) if len(cells) > 2 and is_binary(mask) else cells.to_numpy(zero_copy_only=False)
