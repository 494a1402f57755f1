"""Folders, recognised by what they hold."""

from pathlib import Path
from typing import Any, cast

from graphprobe.errors import InputError
from graphprobe.io.contents import COLUMNAR, PICKLES, WORKBOOKS, as_node_data, read_contents
from graphprobe.io.names import LABEL_NAMES, SPLIT_WORDS, end_columns, is_id_name, key, vocabulary, words
from graphprobe.io.ogb import is_ogb, read_ogb
from graphprobe.io.opening import kind_of
from graphprobe.io.parts import SPLIT_PARTS, Choices, NodeData, Parts, Role, listing
from graphprobe.io.planetoid import read_planetoid
from graphprobe.io.roles import role_of
from graphprobe.io.single_files import GRAPH_FILES, add_node_file, read_file, read_object

_WHOLE_GRAPHS = (".npz", ".mat", *PICKLES, *GRAPH_FILES)
_TEXT_TABLES = (".csv", ".tsv", ".txt", ".tab", ".dat")
_TABLES = (*_TEXT_TABLES, ".json", ".jsonl", *WORKBOOKS, *COLUMNAR)
_NAMED_BY_SUFFIX = vocabulary(".edgelist .edges .cites .content .nodes .labels .node_labels .features .mtx")
_READ = (*_WHOLE_GRAPHS, *_TABLES, *_NAMED_BY_SUFFIX, ".npy", "")
_DEEPEST = 3


def read_folder(folder: Path, choices: Choices, parts: Parts, depth: int = 0) -> None:
    if is_ogb(folder):
        return read_ogb(folder, choices, parts)
    if graphs := sorted(folder.glob("ind.*.graph")):
        return read_planetoid(_only(graphs, "Planetoid graph", "Give the .graph file of one as DATA."), parts)
    try:
        entries = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$", "__")))
    except OSError as error:
        raise InputError(f"Cannot read {folder}: {error.strerror}.") from error
    files = [path for path in entries if kind_of(path) in (COLUMNAR if path.is_dir() else _READ)]
    if any("graph_indicator" in path.name for path in files):
        raise InputError(f"{folder} holds many separate graphs, but one graph is needed.")
    roles = _roles(files)
    if edges := _edge_files(roles):
        if len(edges) > 1:
            read_object(_stacked(edges, "edges", parts, choices), str(folder), choices, parts)
        else:
            read_file(edges[0], choices, parts)
        return _add_node_files({path: role for path, role in roles.items() if path not in edges}, choices, parts)
    inner = [path for path in entries if path.is_dir()]
    inner = (
        [path for path in inner if path.name == "raw"] or [path for path in inner if path.name == "processed"] or inner
    )
    if len(inner) == 1 and depth < _DEEPEST:
        return read_folder(inner[0], choices, parts, depth + 1)
    raise InputError(
        f"No graph was found in {folder}, which holds: {listing(path.name for path in entries) or 'nothing'}. "
        "Give the edge list as DATA, or name it edges.csv."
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


def _stacked(paths: list[Path], role: str, parts: Parts, choices: Choices | None = None) -> Any:
    from graphprobe.io.tables.sheet import as_sheet, stack_parts

    parts.files += paths
    contents = {path: as_node_data(read_contents(path, role, choices), str(path)) for path in paths}
    return stack_parts({str(_part(path)): as_sheet(content, str(path)) for path, content in contents.items()})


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
    return [_only(found, "file that could be the graph", "Give the one that is meant as DATA.")]


def _add_node_files(roles: dict[Path, str | None], choices: Choices, parts: Parts) -> None:
    used = set()
    for role in ("nodes", "labels", "features", "split", "train", "val", "test"):
        paths = [path for path, found in roles.items() if found == role and choices.peek(role) is None]
        if role == "labels" and len(paths) > 1:  # `groups.csv` lists the classes where `group-edges.csv` assigns them
            paths = [path for path in paths if words(path.name)[0] not in ("groups", "classes", "categories")] or paths
        if role in ("nodes", "labels", "features") and _are_parts(paths):
            sheet = _stacked(paths, role, parts)
            parts.to_join.append(NodeData(cast(Role, role), sheet, sheet.name))
            used.update(paths)
            continue
        if role != "split" and paths:
            way_out = f"Choose one with --{role}." if role in ("nodes", "labels", "features") else "Remove the others."
            paths = [_only(paths, f"file of {role}", way_out)]
        for path in sorted(paths, key=lambda path: [word.zfill(9) for word in words(path.name)]):
            add_node_file(path, role, parts)
            used.add(path)
    for path in roles:
        if path not in used:
            parts.note(str(path), "all", "not used")
