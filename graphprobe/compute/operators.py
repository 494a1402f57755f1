"""The adjacency matrix in its three normalisations, as descriptions that copy no edge."""

from dataclasses import replace

import numpy as np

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
    """These rows of one of the above."""
    starts, sizes = operator.indptr[nodes], operator.indptr[nodes + 1] - operator.indptr[nodes]
    ends = np.cumsum(sizes)
    indices = operator.indices[np.repeat(starts - ends + sizes, sizes) + np.arange(sizes.sum())]
    if operator.loops:
        indices, ends = np.insert(indices, ends, nodes), np.cumsum(sizes + 1)
    left = None if operator.left is None else operator.left[nodes]
    return Sparse(np.append(0, ends), indices, operator.columns, left=left, right=operator.right)
