"""MATLAB's .mat files, and Matrix Market files."""

import io
import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp

from graphprobe.data.arrays import is_binary
from graphprobe.data.memory import require_memory
from graphprobe.errors import InputError
from graphprobe.io.array_graphs import END_KEYS, KEYS
from graphprobe.io.edge_rows import first_number, is_adjacency
from graphprobe.io.names import key, split_part
from graphprobe.io.node_count import number_of_rows
from graphprobe.io.opening import read_bytes, reading
from graphprobe.io.raw import RawGraph


def load_mat(path: Path) -> dict[str, Any]:
    """The variables, with the fields of a struct as variables of their own."""
    with reading(path, "a MATLAB file"), warnings.catch_warnings(action="ignore"):
        if scipy.io.matlab.matfile_version(path)[0] == 2:
            raise InputError(f"{path} is in MATLAB's 7.3 format, which is HDF5. Save it with save(..., '-v7').")
        for name, shape, kind in scipy.io.whosmat(path):
            # A logical matrix may be sparse, and its header does not say.
            size = sum(shape) if kind in ("sparse", "logical") else math.prod(shape)
            require_memory(8 * size, f"The variable {name!r} in {path}, of shape {shape},")
        stored = scipy.io.loadmat(path)
        variables = {name: _plain(value) for name, value in stored.items() if not name.startswith("__")}
        for name, value in list(variables.items()):
            if value.dtype.names and value.size == 1:
                del variables[name]
                variables = {field: _plain(value[field].item()) for field in value.dtype.names} | variables
        return variables


def counted_from_zero(variables: dict[str, Any], source: str, raw: RawGraph) -> dict[str, Any]:
    """MATLAB counts from 1, but a file that Python wrote may not. Its lists of edges and of nodes count alike."""
    by_key = {key(name): value for name, value in variables.items()}
    per_node = (
        by_key[name] for use in ("adjacency", "features", "labels") for name in KEYS[use].split() if name in by_key
    )
    rows = number_of_rows(next(per_node, None))
    is_edges = {*KEYS["edges"].split(), *(name for pair in END_KEYS if set(pair) <= set(by_key) for name in pair)}
    lists = {}
    for name, value in variables.items():
        is_list = key(name) in is_edges or split_part(name) or key(name).endswith("edge_index")
        if is_list and isinstance(value, np.ndarray) and value.dtype.kind in "iuf" and value.size:
            is_mask = rows in value.shape and is_binary(value)
            if not is_mask and not (key(name) in is_edges and is_adjacency(value)):
                lists[name] = (slice(None), slice(2)) if key(name) in is_edges and len(value) > 2 else ...
    if not lists:
        return variables
    numbers = np.concatenate([variables[name][part].ravel() for name, part in lists.items()])
    lowest, highest = int(numbers.min()), int(numbers.max())
    if not int(raw.decide("count_from", "rows", lambda: first_number(lowest, highest, rows or highest, source))):
        return variables
    shifted = {name: variables[name].astype(np.float64) for name in lists}
    for name, part in lists.items():
        shifted[name][part] -= 1
    has_ids = any(name in by_key for name in KEYS["ids"].split())
    return variables | shifted | ({} if has_ids else {"node_ids": np.arange(rows or highest) + 1})


def _plain(value: Any) -> Any:
    if sp.issparse(value):
        value.tocsc().check_format(full_check=True)
    elif value.dtype.kind == "U":
        return np.char.rstrip(value)  # the rows of a character matrix are padded
    elif value.dtype == object and all(getattr(cell, "shape", None) in ((0,), (1,)) for cell in value.flat):
        return np.array([cell.item() if cell.size else "" for cell in value.flat])  # a cell array of strings
    return value


def load_matrix_market(path: Path) -> Any:
    with reading(path, "a Matrix Market file"):
        data = read_bytes(path)
        if data.startswith(b"%MatrixMarket"):  # as Network Repository writes it
            data = b"%" + data
        rows, columns, entries, *_ = scipy.io.mminfo(io.BytesIO(data))
        require_memory(32 * entries, f"The {rows:,} x {columns:,} matrix in {path}, with {entries:,} entries,")
        return scipy.io.mmread(io.BytesIO(data))
