"""Cleaning node features."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy.sparse as sp

from graphprobe.data.arrays import as_array, compressed
from graphprobe.data.memory import require_memory
from graphprobe.errors import InputError

Features: TypeAlias = np.ndarray | sp.csr_array

# Storage follows the contents, not the container, so that a sparse and a dense copy give the same results.
SPARSE_BELOW = 0.1
_BYTES_PER_COLUMN = 512  # every component holds 128 numbers for each column
_LEAST = 1e-35
TOO_SMALL = "every number is closer to zero than 1e-35, which is too small to compute with. Scale the column up."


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
    if getattr(values, "dtype", None) == np.float64 and len(faint := too_small(values.reshape(matrix.shape))):
        raise InputError(f"In feature column {faint[0]}, {TOO_SMALL}")
    return matrix


def too_small(matrix: Any) -> np.ndarray:
    """The columns that vary, and that float32 would turn into zeros or nearly so."""
    if sp.issparse(matrix):
        entries = matrix.tocoo()
        sizes = np.abs(entries.data)
        faint = entries.col[(sizes > 0) & (sizes < _LEAST)]
        return np.setdiff1d(faint, entries.col[sizes >= _LEAST]) if len(faint) else faint
    low, high = (extreme.reduce(matrix, axis=0, initial=np.nan) for extreme in (np.fmin, np.fmax))
    return np.flatnonzero((low < high) & (low > -_LEAST) & (high < _LEAST))


@dataclass(frozen=True, eq=False)
class Filling:
    """The missing values of a matrix, which get their column's mean, and how full the matrix then is."""

    count: int
    means: np.ndarray
    nonzero: int
    is_sparse: bool

    @classmethod
    def of(cls, blocks: Iterable[Any]) -> "Filling":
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


def find_gaps(blocks: Iterable[Any]) -> sp.csr_array | None:
    """True where blocks of rows, dense or CSR, hold NaN. None if they hold none."""
    masks = []
    for block in blocks:
        if sp.issparse(block):
            mask = sp.csr_array((np.isnan(block.data), block.indices, block.indptr), block.shape, copy=True)
            mask.eliminate_zeros()
            mask.sum_duplicates()
        else:
            missing = np.isnan(block)
            mask = compressed(missing, missing).astype(bool)
        masks.append(mask)
    return sp.vstack(masks, "csr") if any(mask.nnz for mask in masks) else None


def with_gaps(features: Features, gaps: sp.csr_array | None, values: np.ndarray | float = np.nan) -> Features:
    """The features with NaN in their gaps, or a value for each column. They are copied only if they have gaps."""
    if gaps is None:
        return features
    entries = np.broadcast_to(np.asarray(values, np.float32), features.shape[1])[gaps.indices]
    if isinstance(features, np.ndarray):
        features = features.copy()
        features[np.repeat(np.arange(len(features)), np.diff(gaps.indptr)), gaps.indices] = entries
        return features
    return features - features.multiply(gaps) + sp.csr_array((entries, gaps.indices, gaps.indptr), gaps.shape)


class CleanFeatures(NamedTuple):
    features: Features | None
    filled: int  # the number of gaps
    gaps: sp.csr_array | None = None


def clean_features(values: Any) -> CleanFeatures:
    """A float32 matrix, sparse if it is mostly zeros, with each column's mean in its gaps."""
    matrix, count, gaps = float_matrix(values), 0, None
    if 0 in matrix.shape:
        return CleanFeatures(None, 0)
    if not np.isfinite(_entries(matrix)).all():
        filling, gaps = Filling.of([matrix]), find_gaps([matrix])
        matrix, count = filling.filled(matrix), filling.count
    if sp.issparse(matrix):
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return CleanFeatures(
            matrix if matrix.nnz < SPARSE_BELOW * np.prod(matrix.shape) else matrix.toarray(), count, gaps
        )
    present = matrix != 0
    if np.count_nonzero(present) >= SPARSE_BELOW * matrix.size:
        return CleanFeatures(np.ascontiguousarray(matrix), count, gaps)
    return CleanFeatures(compressed(matrix, present), count, gaps)
