"""Pairs of nodes that are not edges."""

import numpy as np

from graphprobe.data import Graph
from graphprobe.links import kernels


def is_edge(graph: Graph, pairs: np.ndarray) -> np.ndarray:
    return kernels.contains(graph.simple.indptr, graph.simple.indices, *np.ascontiguousarray(pairs.T, np.int32))


def count_non_edges(graph: Graph) -> int:
    return graph.num_nodes * (graph.num_nodes - 1) // 2 - graph.num_edges


def non_edges(graph: Graph, count: int, random: np.random.Generator) -> np.ndarray:
    """`count` distinct non-edges, or all that there are: uniform, in random order, lower end first."""
    nodes = graph.num_nodes
    if count_non_edges(graph) < max(4 * count, graph.num_edges):  # drawing would mostly miss, and listing is cheap
        pairs = np.column_stack(np.triu_indices(nodes, 1)).astype(np.int32)
        pairs = pairs[~is_edge(graph, pairs)]
        return pairs[random.permutation(len(pairs))[:count]]
    pairs = np.empty((0, 2), np.int32)
    while len(pairs) < count:
        a, b = random.integers(nodes, size=(2, int(1.2 * (count - len(pairs))) + 16))
        drawn = (np.minimum(a, b) * nodes + np.maximum(a, b))[a != b]
        keys = np.sort(np.concatenate([pairs @ np.array([nodes, 1]), drawn]))
        pairs = np.column_stack(np.divmod(keys[np.diff(keys, prepend=-1) > 0], nodes)).astype(np.int32)
        pairs = pairs[~is_edge(graph, pairs)]
    return pairs[random.permutation(len(pairs))[:count]]
