"""One file's contents as a table, an array or a dict, whichever its format gives."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from graphprobe.errors import InputError, listing
from graphprobe.io.named_arrays import NamedArrays
from graphprobe.io.npz import load_npy, open_npz
from graphprobe.io.opening import is_compressed, kind_of, read_bytes, reading
from graphprobe.io.raw import RawGraph
from graphprobe.io.torch_files import load_torch_file

if TYPE_CHECKING:
    from graphprobe.io.tables.table import Table

PICKLES = (".pt", ".pth", ".pkl", ".pickle")
WORKBOOKS = (".xlsx", ".xlsm")
COLUMNAR = (".parquet", ".pq", ".feather", ".arrow")
_UNREAD = {
    **dict.fromkeys((".zip", ".tar", ".tgz", ".7z", ".rar"), "is an archive. Unpack it, and give the folder."),
    **dict.fromkeys((".xls", ".ods", ".numbers"), "is a kind of workbook that is not read. Save it as .xlsx or CSV."),
    **dict.fromkeys((".h5", ".hdf5", ".h5ad"), "is an HDF5 file, which is not read. Save its arrays as .npz."),
    **dict.fromkeys((".net", ".dot", ".gv"), "is not read directly. Load it with NetworkX, and pass that."),
    ".adjlist": "is an adjacency list, which is not read directly. Load it with NetworkX, and pass that.",
    ".sif": "is in Cytoscape's SIF format, which is not read. Export the edge table as CSV, or the network as GraphML.",
}
_JSON = (".json", ".jsonl", ".ndjson")


def reads_header(path: Path) -> bool:
    return kind_of(path) not in (".npy", ".npz", ".mat", ".mtx", *PICKLES, *COLUMNAR, *_JSON)


def read_contents(path: Path, role: str, header: bool | None = None) -> Any:
    """`header` is the user's word on the first row of a text table or a sheet."""
    kind = kind_of(path)
    if path.is_dir() and kind not in COLUMNAR:
        raise InputError(f"{path} is a folder, where a table is needed.")
    if kind in _UNREAD:
        raise InputError(f"{path} {_UNREAD[kind]}")
    if is_compressed(path) and kind in (".npz", ".npy", ".mat", *PICKLES, *WORKBOOKS, *COLUMNAR):
        raise InputError(f"{path} is compressed. Unpack it first.")
    if kind == ".npy":
        return load_npy(path)
    if kind == ".npz":
        with open_npz(path) as archive:
            named = NamedArrays(archive, str(path), RawGraph())
            return named.sparse("", "edges" if role == "edges" else role) if named.is_one_matrix() else dict(archive)
    if kind in PICKLES:
        return load_torch_file(path)
    if kind in (".mat", ".mtx"):
        from graphprobe.io.matlab import load_mat, load_matrix_market

        return load_mat(path) if kind == ".mat" else load_matrix_market(path)
    if kind in _JSON:
        return _load_json(path)
    if kind in COLUMNAR:
        from graphprobe.io.columnar import read_columnar

        return read_columnar(path, "parquet" if kind in COLUMNAR[:2] else "feather", role)
    if kind in WORKBOOKS:
        from graphprobe.io.workbooks import read_workbook

        return read_workbook(path, role, header)[0]
    from graphprobe.io.delimited import read_delimited

    table = read_delimited(path, header)
    if kind == ".content" and not table.headed and len(table.names) > 1:  # LINQS: an id, the words, and the class
        names = ["id", *(f"word_{place}" for place in range(len(table.names) - 2)), "class"]
        return replace(table, names=names, headed=True, id_column=0)
    return _with_leading_ids(table) if role == "labels" and len(table.names) == 1 else table


def read_table(path: Path, role: str, header: bool | None = None) -> Any:
    """A file that must hold one table or array."""
    return as_node_data(read_contents(path, role, header), str(path))


def _with_leading_ids(table: "Table") -> "Table":
    """Lines of a node number and then any number of labels, as DeepWalk's successors publish them."""
    import pyarrow as pa

    from graphprobe.io.tables.cells import all_match, tidy

    lines = tidy(table.columns[0]).drop_null()
    if all_match(lines, r"\d+(?:[ \t]+\d+)+"):
        rows = [line.split() for line in lines.to_pylist()]
        if len({row[0] for row in rows}) == len(rows):
            columns = [pa.array([row[0] for row in rows]), pa.array([row[1:] for row in rows])]
            return replace(table, names=["id", "label"], columns=columns, headed=True)
    return table


def _load_json(path: Path) -> Any:
    with reading(path, "JSON"):
        text = read_bytes(path, growth=10).decode("utf-8-sig")
        if kind_of(path) == ".json":
            return json.loads(text, object_pairs_hook=lambda pairs: _json_object(pairs, path))
        return [json.loads(line) for line in text.split("\n") if line.strip()]


def _json_object(pairs: list[tuple[str, Any]], path: Path) -> dict[str, Any]:
    fields = dict(pairs)
    for name, value in pairs if len(fields) < len(pairs) else ():
        if fields[name] != value:
            raise InputError(f"{path} lists {name!r} more than once with different values. Keep one.")
    return fields


def as_node_data(content: Any, name: str) -> Any:
    """What came from JSON, a pickle or an archive, as a table or an array."""
    from graphprobe.io.tables.table import as_table, records_table

    if isinstance(content, Mapping) and len(content) == 1 and hasattr(only := next(iter(content.values())), "shape"):
        return only
    if isinstance(content, Mapping) and any(isinstance(value, np.ndarray) for value in content.values()):
        if all(isinstance(field, str) and not field.isdecimal() for field in content):
            raise InputError(f"{name} holds several arrays: {listing(content)}. Save the one that is meant on its own.")
    elif isinstance(content, list) and content and all(isinstance(row, Mapping) for row in content):
        return replace(records_table(name, content), typed=False)
    return replace(as_table(content, name), typed=False) if isinstance(content, Mapping) else content
