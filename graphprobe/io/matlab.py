"""MATLAB's .mat files, and Matrix Market files."""

import io
import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp

from graphprobe.data.memory import require_memory
from graphprobe.errors import InputError
from graphprobe.io.opening import read_bytes, reading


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
