"""Cleaning node features."""

from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp

from graphprobe.data.arrays import as_array, compressed
from graphprobe.data.memory import require_memory
from graphprobe.errors import InputError

Features: TypeAlias = np.ndarray | sp.csr_array

# Storage follows the contents, not the container, so that a sparse and a dense copy give the same results.
SPARSE_BELOW = 0.1
_BYTES_PER_COLUMN = 512  # every component holds 128 numbers for each column


def float_matrix(values: Any) -> Any:
    """A dense or CSR float32 matrix, with its gaps still in it."""
    matrix: Any
    values = as_array(values)
    if sp.issparse(values):
        require_memory(8 * values.shape[0] + _BYTES_PER_COLUMN * values.shape[-1], f"Features of shape {values.shape}")
    if getattr(getattr(values, "dtype", None), "kind", "") == "c":
        raise InputError("Features must be real numbers, not complex ones.")
    try:
        with np.errstate(over="ignore"):
            matrix = sp.csr_array(values, dtype=np.float32) if sp.issparse(values) else np.asarray(values, np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"Features must be numbers: {error}.") from error
    if matrix.ndim == 1:
        matrix = matrix.reshape(-1, 1)
    if matrix.ndim != 2:
        raise InputError(f"Features must have shape (nodes, features), not {matrix.shape}.")
    return matrix


def clean_features(values: Any) -> tuple[Features | None, int]:
    """A float32 matrix, sparse if it is mostly zeros, and the number of missing values that were filled."""
    matrix = float_matrix(values)
    if 0 in matrix.shape:
        return None, 0
    filled = 0
    if not np.isfinite(matrix.data if sp.issparse(matrix) else matrix).all():
        matrix, filled = _fill_missing(matrix)
    if sp.issparse(matrix):
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return (matrix if matrix.nnz < SPARSE_BELOW * np.prod(matrix.shape) else matrix.toarray()), filled
    present = matrix != 0
    if np.count_nonzero(present) >= SPARSE_BELOW * matrix.size:
        return np.ascontiguousarray(matrix), filled
    return compressed(matrix, present), filled


def _fill_missing(matrix: Any) -> tuple[Any, int]:
    matrix = matrix.copy()
    sparse = sp.issparse(matrix)
    entries = matrix.data if sparse else matrix
    broken = np.nonzero(~np.isfinite(entries))
    columns = matrix.indices[broken] if sparse else broken[1]
    refuse_infinity(columns[np.isinf(entries[broken])])
    entries[broken] = 0
    given = matrix.shape[0] - np.bincount(columns, minlength=matrix.shape[1])
    entries[broken] = (matrix.sum(axis=0, dtype=np.float64) / np.maximum(given, 1))[columns]
    return matrix, len(columns)


def refuse_infinity(columns: np.ndarray) -> None:
    if len(columns):
        raise InputError(
            f"Feature column {columns[0]} holds infinity, or a number beyond 3e38. "
            "Replace it with a finite number, or leave it empty."
        )
