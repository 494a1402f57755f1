"""Cleaning node features."""

from collections.abc import Iterable
from dataclasses import dataclass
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


@dataclass(frozen=True, eq=False)
class Gaps:
    """The missing values of a matrix, which get their column's mean, and how full the matrix then is."""

    count: int
    means: np.ndarray
    nonzero: int
    is_sparse: bool

    @classmethod
    def of(cls, blocks: Iterable[Any]) -> "Gaps":
        """From blocks of rows, each a `float_matrix`."""
        rows, nonzero, sums, missing = 0, 0, np.zeros(1), np.zeros(1, np.int64)
        for block in blocks:
            entries, width = _entries(block), block.shape[1]
            if not np.isfinite(entries).all():
                columns = _columns(block, np.isinf(entries))
                if len(columns):
                    raise InputError(
                        f"Feature column {columns[0]} holds infinity, or a number beyond 3e38. "
                        "Replace it with a finite number, or leave it empty."
                    )
                missing = missing + np.bincount(_columns(block, np.isnan(entries)), minlength=width)
                block = _filled(block, np.zeros(width, np.float32))
            rows, nonzero = rows + block.shape[0], nonzero + int(np.count_nonzero(_entries(block) != 0))
            sums = sums + block.sum(axis=0, dtype=np.float64)
        means = (sums / np.maximum(rows - missing, 1)).astype(np.float32)
        nonzero += int((missing * (means != 0)).sum())
        return cls(int(missing.sum()), means, nonzero, nonzero < SPARSE_BELOW * rows * len(means))

    def filled(self, block: Any) -> Any:
        return _filled(block, self.means) if self.count else block


def _entries(matrix: Any) -> np.ndarray:
    return matrix.data if sp.issparse(matrix) else matrix


def _columns(matrix: Any, chosen: np.ndarray) -> np.ndarray:
    return matrix.indices[chosen] if sp.issparse(matrix) else np.nonzero(chosen)[1]


def _filled(matrix: Any, means: np.ndarray) -> Any:
    matrix = matrix.copy()
    missing = np.isnan(_entries(matrix))
    _entries(matrix)[missing] = means[_columns(matrix, missing)]
    return matrix


def clean_features(values: Any) -> tuple[Features | None, int]:
    """A float32 matrix, sparse if it is mostly zeros, and the number of missing values that were filled."""
    matrix, count = float_matrix(values), 0
    if 0 in matrix.shape:
        return None, 0
    if not np.isfinite(_entries(matrix)).all():
        gaps = Gaps.of([matrix])
        matrix, count = gaps.filled(matrix), gaps.count
    if sp.issparse(matrix):
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return (matrix if matrix.nnz < SPARSE_BELOW * np.prod(matrix.shape) else matrix.toarray()), count
    present = matrix != 0
    if np.count_nonzero(present) >= SPARSE_BELOW * matrix.size:
        return np.ascontiguousarray(matrix), count
    return compressed(matrix, present), count
