"""The adjacency matrix in its three normalisations, as descriptions that copy no edge."""

import numpy as np

from graphprobe.compute.backend import Sparse
from graphprobe.data import Graph


def adjacency(graph: Graph) -> Sparse:
    return Sparse(graph.simple.indptr, graph.simple.indices, graph.num_nodes)


def neighbour_mean(graph: Graph, transposed: bool = False) -> Sparse:
    """D^-1 A, or its transpose."""
    scale = (1 / np.maximum(graph.degrees, 1)).astype(np.float32)
    left, right = (None, scale) if transposed else (scale, None)
    return Sparse(graph.simple.indptr, graph.simple.indices, graph.num_nodes, left=left, right=right)


def smoother(graph: Graph) -> Sparse:
    """Â = (D + I)^-1/2 (A + I) (D + I)^-1/2."""
    scale = (1 / np.sqrt(graph.degrees + 1)).astype(np.float32)
    return Sparse(graph.simple.indptr, graph.simple.indices, graph.num_nodes, left=scale, right=scale, loops=True)


def rows_of(operator: Sparse, nodes: np.ndarray) -> Sparse:
    """These rows of one of the above."""
    starts, sizes = operator.indptr[nodes], operator.indptr[nodes + 1] - operator.indptr[nodes]
    ends = np.cumsum(sizes)
    indices = operator.indices[np.repeat(starts - ends + sizes, sizes) + np.arange(sizes.sum())]
    if operator.loops:
        indices, ends = np.insert(indices, ends, nodes), np.cumsum(sizes + 1)
    left = None if operator.left is None else operator.left[nodes]
    return Sparse(np.append(0, ends), indices, operator.columns, left=left, right=operator.right)
