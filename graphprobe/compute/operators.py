"""The adjacency matrix in its three normalisations, as descriptions that copy no edge."""

import numpy as np

from graphprobe.compute.backend import Sparse
from graphprobe.graph import Graph


def adjacency(graph: Graph) -> Sparse:
    return Sparse(graph.indptr, graph.indices, graph.num_nodes)


def neighbour_mean(graph: Graph, transposed: bool = False) -> Sparse:
    """D^-1 A, or its transpose."""
    scale = (1 / np.maximum(graph.degrees, 1)).astype(np.float32)
    left, right = (None, scale) if transposed else (scale, None)
    return Sparse(graph.indptr, graph.indices, graph.num_nodes, left=left, right=right)


def smoother(graph: Graph) -> Sparse:
    """Â = (D + I)^-1/2 (A + I) (D + I)^-1/2."""
    scale = (1 / np.sqrt(graph.degrees + 1)).astype(np.float32)
    return Sparse(graph.indptr, graph.indices, graph.num_nodes, left=scale, right=scale, loops=True)
