"""Popularity: scoring a pair by how many links its ends have. It is the floor for any model of links."""

import numpy as np

from graphprobe.tasks.link_sets import Links

# A row counts half when this share of the rows has come since.
HALF_LIVES = {"recent": 0.1, "latest": 0.015}


def ages(times: np.ndarray) -> np.ndarray:
    """The share of the rows that are later than each, with ties as halves. A row without a time is the oldest."""
    _, places, counts = np.unique(np.nan_to_num(times, nan=-np.inf), return_inverse=True, return_counts=True)
    return (1 - (np.cumsum(counts) - counts / 2) / max(len(times), 1)).astype(np.float32)[places]


def popularities(links: Links, seed: int, age: np.ndarray | None = None) -> dict[str, np.ndarray]:
    """For each way to count, the logarithm of each node's count as a source and as a target: shape (2, nodes)."""
    nodes, relation = links.graph.num_nodes, links.relation
    counts = {"degree": (links.simple.degrees,) * 2} | ({"direction": links.degrees} if links.directed else {})
    if relation.times is not None:
        age = ages(relation.times) if age is None else age
        for name, half_life in HALF_LIVES.items():
            out, into = (np.bincount(end, np.exp2(-age / half_life), nodes) / half_life for end in relation.ends())
            counts[name] = (out + into,) * 2 if links.symmetric else (out, into)
    # Ties count against a model, so a little noise lets popularity reach chance where all degrees are equal.
    noise = 1e-4 * np.random.default_rng([seed, 15]).random(nodes)
    return {name: (np.log1p(ends) + noise).astype(np.float32) for name, ends in counts.items()}


def pair_popularity(counts: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    return counts[0, pairs[:, 0]] + counts[1, pairs[:, 1]]
