"""The adjacency matrix in its three normalisations, as descriptions that copy no edge."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from graphprobe.compute.backend import Sparse
from graphprobe.data import Adjacency


def unweighted(adjacency: Adjacency) -> Sparse:
    return Sparse(adjacency.indptr, adjacency.indices, adjacency.num_nodes)


def neighbour_mean(adjacency: Adjacency, transposed: bool = False) -> Sparse:
    """D^-1 A, or its transpose."""
    scale = (1 / np.maximum(adjacency.degrees, 1)).astype(np.float32)
    left, right = (None, scale) if transposed else (scale, None)
    return replace(unweighted(adjacency), left=left, right=right)


def smoother(adjacency: Adjacency) -> Sparse:
    """Â = (D + I)^-1/2 (A + I) (D + I)^-1/2."""
    return smoother_rows(unweighted(adjacency), adjacency.degrees)


def smoother_rows(rows: Sparse, degrees: np.ndarray) -> Sparse:
    """The leading rows of Â, from those of A and the degree of each column."""
    scale = (1 / np.sqrt(degrees + 1)).astype(np.float32)
    return replace(rows, left=scale[: rows.shape[0]], right=scale, loops=True)


def rows_of(operator: Sparse, nodes: np.ndarray) -> Sparse:
    """These rows of a matrix without loops."""
    offsets = operator.indptr.astype(np.int32) if len(operator.indices) < 2**31 else operator.indptr
    values = np.zeros(len(operator.indices), bool) if operator.values is None else operator.values
    chosen = sp.csr_array((values, operator.indices, offsets), operator.shape)[nodes]
    return replace(
        operator,
        indptr=chosen.indptr.astype(np.int64),
        indices=chosen.indices.astype(np.int32, copy=False),
        values=None if operator.values is None else chosen.data,
        left=None if operator.left is None else operator.left[nodes],
    )
