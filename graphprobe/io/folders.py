"""Folders, recognised by what they hold."""

import os
from pathlib import Path
from typing import Any, cast

from graphprobe.data.schema import UNUSED
from graphprobe.errors import InputError, listing, option
from graphprobe.io.contents import COLUMNAR, PICKLES, WORKBOOKS, read_table
from graphprobe.io.file_roles import role_of
from graphprobe.io.names import LABEL_NAMES, SPLIT_WORDS, end_columns, is_id_name, key, vocabulary, words
from graphprobe.io.ogb import is_ogb, read_ogb
from graphprobe.io.opening import kind_of
from graphprobe.io.planetoid import read_planetoid
from graphprobe.io.raw import SPLIT_PARTS, NodeData, RawGraph, Role
from graphprobe.io.single_files import GRAPH_FILES, add_node_file, header_choice, read_file, read_object

_WHOLE_GRAPHS = (".npz", ".mat", *PICKLES, *GRAPH_FILES)
_TEXT_TABLES = (".csv", ".tsv", ".txt", ".tab", ".dat")
_TABLES = (*_TEXT_TABLES, ".json", ".jsonl", *WORKBOOKS, *COLUMNAR)
_NAMED_BY_SUFFIX = vocabulary(".edgelist .edges .cites .content .nodes .labels .node_labels .features .mtx")
_READ = (*_WHOLE_GRAPHS, *_TABLES, *_NAMED_BY_SUFFIX, ".npy", "")
_DEEPEST = 3


def read_folder(folder: Path, raw: RawGraph, depth: int = 0) -> None:
    if is_ogb(folder):
        return read_ogb(folder, raw)
    if graphs := sorted(folder.glob("ind.*.graph")):
        return read_planetoid(_only(graphs, "Planetoid graph", "Give the .graph file of one as DATA."), raw)
    try:
        entries = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$", "__")))
    except OSError as error:
        raise InputError(f"Cannot read {folder}: {error.strerror}.") from error
    files = [path for path in entries if kind_of(path) in (COLUMNAR if path.is_dir() else _READ)]
    if any("graph_indicator" in path.name for path in files):
        raise InputError(f"{folder} holds many separate graphs, but one graph is needed.")
    given = [one for name in ("edges", "nodes", "labels", "features") for one in raw.options.inputs(name)]
    given = [os.path.realpath(one) for one in given if isinstance(one, str | os.PathLike)]
    roles = _roles([path for path in files if os.path.realpath(path) not in given])
    if (edges := _edge_files(roles)) or (
        roles and (raw.options.columns("link by") or raw.options["edges"] is not None)
    ):
        if len(edges) > 1:
            read_object(_stacked(edges, "edges", raw), str(folder), raw)
        elif edges:
            read_file(edges[0], raw)
        return _add_node_files({path: role for path, role in roles.items() if path not in edges}, raw)
    inner = [path for path in entries if path.is_dir()]
    inner = (
        [path for path in inner if path.name == "raw"] or [path for path in inner if path.name == "processed"] or inner
    )
    if len(inner) == 1 and depth < _DEEPEST:
        return read_folder(inner[0], raw, depth + 1)
    raise InputError(
        f"No graph was found in {folder}, which holds: {listing(path.name for path in entries) or 'nothing'}. "
        f"Give the edge list as DATA, name it edges.csv, or relate nodes that share a value with {option('link_by')}."
    )


def _only(paths: list[Path], what: str, way_out: str) -> Path:
    if len(paths) > 1:
        raise InputError(f"{paths[0].parent} holds more than one {what}: {listing(p.name for p in paths)}. {way_out}")
    return paths[0]


def _roles(files: list[Path]) -> dict[Path, str | None]:
    """By name, and for a text table whose name says nothing, by its header."""
    roles = {path: role_of(path.name) for path in files}
    named = set(roles.values())
    for path, role in roles.items():
        if kind_of(path) in _TEXT_TABLES and role in (None, *SPLIT_PARTS):
            from graphprobe.io.layout import column_names

            names = column_names(path)
            found = "edges" if end_columns(names) else "nodes" if len(names) > 1 and is_id_name(names[0]) else None
            if found == "nodes" and role is not None and found in named and LABEL_NAMES & set(map(key, names)):
                found = "labels"
            roles[path] = role if found is None or found in named else found
    return roles


def _part(path: Path) -> str | None:
    return next((SPLIT_WORDS[word] for word in words(path.name) if word in SPLIT_WORDS), None)


def _are_parts(paths: list[Path]) -> bool:
    """Whether they are one table in pieces, such as train_edges.csv and test_edges.csv."""
    found = {_part(path) for path in paths if kind_of(path) in (*_TABLES, *_NAMED_BY_SUFFIX)} - {None}
    return len(found) == len(paths) > 1


def _stacked(paths: list[Path], role: str, raw: RawGraph) -> Any:
    from graphprobe.io.tables.table import as_table, stack_parts

    raw.files += paths
    header = header_choice(paths[0], raw) if role == "edges" else None
    return stack_parts({str(_part(path)): as_table(read_table(path, role, header), str(path)) for path in paths})


def _edge_files(roles: dict[Path, str | None]) -> list[Path]:
    named = [path for path, role in roles.items() if role == "edges"]
    # GraphSAINT keeps the training graph beside the full one.
    full = [path for path in named if "full" in words(path.name)]
    if full and all(path in full or set(words(path.name)) & set(SPLIT_WORDS) for path in named):
        named = full
    unnamed = [path for path, role in roles.items() if role is None and not path.name.startswith("pre_")]
    whole = [path for path in unnamed if kind_of(path) in _WHOLE_GRAPHS]
    tables = [path for path in unnamed if kind_of(path) in _TABLES and kind_of(path) != ".json"]
    if not named and not whole and tables and any(path.name == "raw" for path in tables[0].parent.iterdir()):
        return []  # a note, such as OGB's RELEASE_v1.txt
    found = named or whole or tables
    if not found or _are_parts(found):
        return found
    return [
        _only(found, "file that could be the graph", f"Give one as DATA, and further relations with {option('edges')}.")
    ]


def _add_node_files(roles: dict[Path, str | None], raw: RawGraph) -> None:
    used = set()
    for role in ("nodes", "labels", "features", "split", "train", "val", "test"):
        paths = [path for path, found in roles.items() if found == role and raw.options[role] is None]
        if role == "labels" and len(paths) > 1:  # `groups.csv` lists the classes where `group-edges.csv` assigns them
            paths = [path for path in paths if words(path.name)[0] not in ("groups", "classes", "categories")] or paths
        if role in ("nodes", "labels", "features") and _are_parts(paths):
            table = _stacked(paths, role, raw)
            raw.to_join.append(NodeData(cast(Role, role), table, table.name))
            used.update(paths)
            continue
        if role != "split" and paths:
            way_out = (
                f"Give one or more with {option(role)}."
                if role in ("nodes", "labels", "features")
                else "Remove the others."
            )
            paths = [_only(paths, f"file of {role}", way_out)]
        for path in sorted(paths, key=lambda path: [word.zfill(9) for word in words(path.name)]):
            add_node_file(path, role, raw)
            used.add(path)
    for path in roles:
        if path not in used:
            raw.note(str(path), "all", UNUSED, "its name gives it no role, or an option replaces it")
