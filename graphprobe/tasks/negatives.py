"""Pairs of nodes that are not edges."""

import numpy as np

from graphprobe.data import Adjacency
from graphprobe.tasks.edge_kernels import contains


def is_edge(adjacency: Adjacency, pairs: np.ndarray) -> np.ndarray:
    return contains(adjacency.indptr, adjacency.indices, *np.ascontiguousarray(pairs.T, np.int32))


def count_non_edges(adjacency: Adjacency) -> int:
    return adjacency.num_nodes * (adjacency.num_nodes - 1) // 2 - adjacency.num_edges


def non_edges(adjacency: Adjacency, count: int, random: np.random.Generator) -> np.ndarray:
    """`count` distinct non-edges, or all that there are: uniform, in random order, lower end first."""
    nodes = adjacency.num_nodes
    if count_non_edges(adjacency) < max(
        4 * count, adjacency.num_edges
    ):  # drawing would mostly miss, and listing is cheap
        pairs = np.column_stack(np.triu_indices(nodes, 1)).astype(np.int32)
        pairs = pairs[~is_edge(adjacency, pairs)]
        return pairs[random.permutation(len(pairs))[:count]]
    pairs = np.empty((0, 2), np.int32)
    while len(pairs) < count:
        a, b = random.integers(nodes, size=(2, int(1.2 * (count - len(pairs))) + 16))
        drawn = (np.minimum(a, b) * nodes + np.maximum(a, b))[a != b]
        keys = np.sort(np.concatenate([pairs @ np.array([nodes, 1]), drawn]))
        pairs = np.column_stack(np.divmod(keys[np.diff(keys, prepend=-1) > 0], nodes)).astype(np.int32)
        pairs = pairs[~is_edge(adjacency, pairs)]
    return pairs[random.permutation(len(pairs))[:count]]
