"""Taking the units out of feature columns, so that none drowns the others by its unit alone.

A column that is mostly non-zero is a measurement, and gets unit variance. Indicators (0 or 1) have no unit, and
sparse counts share one, so both keep their proportions.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from graphprobe.compute.backend import Backend, Rows, Sparse, block_ranges, namespace
from graphprobe.compute.linalg import Operator, chain, column_squares, column_sums, multiply, sparse_operator
from graphprobe.features.scaling import rescale

# Propagation reads the degree off a column's mean, so the mean stays, up to this many standard deviations.
_FURTHEST_MEAN = 3
# A sparse column whose entries are this many times the usual size is in another unit.
_OTHER_UNIT = 10


def scaled_features(backend: Backend, features: np.ndarray | sp.csr_array) -> Rows | sp.csr_array:
    """Dense features come back as rows on the back end; sparse ones stay sparse, in host memory."""
    if isinstance(features, np.ndarray):
        rows = backend.rows(features)
        # Moments about a few rows' median keep their precision when a column's mean dwarfs its spread.
        origin = np.median(features[:: max(1, len(features) // 64)], axis=0)
        size = np.abs(features[:: max(1, len(features) // 1024)]).max(axis=0)
        unit = np.where((size > 1e6) | ((size > 0) & (size < 1e-6)), size, np.float32(1))  # so squares fit float32
        present, ones, sums, squares = backend.sum(_moments, rows, origin, 1 / unit) / len(features)
        variance = np.maximum(squares - sums**2, 0) * unit.astype(np.float64) ** 2
        return backend.map(rescale, rows, *_shift_and_scale(present, ones, origin + sums * unit, variance))

    features, scale = _shifted_sparse(features)
    return sp.csr_array((features.data * scale[features.indices], features.indices, features.indptr), features.shape)


def scaled_operator(backend: Backend, features: sp.csr_array) -> Operator:
    """Scaled sparse features. The scale goes on the thin side of each product, so the matrix is not copied."""
    features, scale = _shifted_sparse(features)
    matrix, scales = backend.matrix(Sparse.from_scipy(features)), backend.rows(scale[:, None])

    def scaled(block: Rows) -> Rows:
        return backend.map(multiply, block, scales)

    unscaled = sparse_operator(backend, matrix, backend.transpose(matrix))
    return chain([unscaled, Operator((len(scale), len(scale)), scaled, scaled)])


def _shifted_sparse(features: sp.csr_array) -> tuple[sp.csr_array, np.ndarray]:
    """The matrix with far-off means moved in, and the scale that each column still needs."""
    nodes, width = features.shape

    def column_means(weigh: Callable[[np.ndarray, np.ndarray], Any]) -> np.ndarray:
        runs = [(features.data[a:b], features.indices[a:b]) for a, b in block_ranges(features.nnz, 2**22)]
        return np.sum([np.bincount(columns, weigh(values, columns), width) for values, columns in runs], 0) / nodes

    present, ones = column_means(lambda values, _: None), column_means(lambda values, _: values == 1)
    means = column_means(lambda values, _: values)
    variance = column_means(lambda values, columns: (values - means[columns]) ** 2) + (1 - present) * means**2
    shift, scale = _shift_and_scale(present, ones, means, variance)
    if shift.any():
        features = features - sp.csr_array(np.ones((nodes, 1), np.float32)) @ sp.csr_array(shift[None])
    return features, scale


def _moments(block: Any, origin: Any, scale: Any) -> Any:
    xp, offsets = namespace(block), (block - origin) * scale
    present, ones = (column_sums(xp.asarray(mask, dtype=block.dtype)) for mask in (block != 0, block == 1))
    return xp.stack([present, ones, column_sums(offsets), column_squares(offsets)])


def _shift_and_scale(
    present: np.ndarray, ones: np.ndarray, means: np.ndarray, variance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From each column's shares of non-zeros and of ones, its mean and its variance."""
    deviation = np.sqrt(variance)
    varies = deviation > 1e-9 * np.abs(means)
    indicator = (present > 0) & (ones == present)
    measured = (present > 0.5) & ~indicator
    shift, scale = np.zeros(len(means)), np.ones(len(means))

    chosen = measured & varies
    scale[chosen] = 1 / deviation[chosen]
    reach = _FURTHEST_MEAN * deviation[chosen]
    shift[chosen] = means[chosen] - means[chosen].clip(-reach, reach)
    scale[measured & ~varies] = 0

    counts = (present > 0) & ~measured & ~indicator
    if counts.any():
        sizes = np.sqrt((variance + means**2) / np.maximum(present, 1e-30))  # of a column's non-zero entries
        usual = 1 if chosen.any() else np.quantile(sizes[counts | indicator], 0.5, method="lower")
        foreign = counts & (sizes > _OTHER_UNIT * usual)
        scale[foreign] = usual / sizes[foreign]
        small = counts & (sizes < usual / _OTHER_UNIT)
        if small.any():  # lifted together, so that weights such as TF-IDF keep their proportions
            scale[small] = np.minimum(usual / np.median(sizes[small]), usual / sizes[small])
        if not 1e-4 < usual < 1e4:  # one factor for all, to keep squares within float32
            scale /= usual
    return shift.astype(np.float32), scale.astype(np.float32)
