"""The label diagnostics straight from their definitions, on dense matrices, and random graphs to try them on."""

import numpy as np

import graphprobe as gp


def random_case(seed, multilabel):
    """Edges in one direction, with loops, repeats and isolated nodes; labels with gaps, sometimes past 64 columns."""
    rng = np.random.default_rng(seed)
    nodes = int(rng.integers(5, 40))
    edges = rng.integers(nodes - 1, size=(rng.integers(1, 4 * nodes), 2))
    if multilabel:
        labels = (rng.random((nodes, rng.choice([2, 3, 7, 64, 70, 130]))) < rng.choice([0.03, 0.3, 0.7])).astype(int)
        labels[0, :2] = 1
    else:
        labels = rng.integers(rng.choice([1, 2, 3, 6, 70]), size=nodes)
        labels[0] = 0
    labels[1:][rng.random(nodes - 1) < rng.choice([0, 0.3, 0.8])] = -1
    return edges, labels


def build(edges, labels, **options):
    return gp.Graph.from_edges(np.asarray(edges), labels=labels, **options)


def dense(edges, labels):
    """The adjacency matrix, the 0/1 label matrix, and which nodes are labelled."""
    a = np.zeros((len(labels), len(labels)))
    a[edges[:, 0], edges[:, 1]] = a[edges[:, 1], edges[:, 0]] = 1
    np.fill_diagonal(a, 0)
    if labels.ndim == 2:
        return a, (labels == 1).astype(float), labels[:, 0] >= 0
    return a, (labels[:, None] == np.unique(labels[labels >= 0])).astype(float), labels >= 0


def six_measures(a, classes):
    """Undefined measures are absent. Class -1 is unlabelled."""
    known = classes >= 0
    a, y = a[np.ix_(known, known)], (classes[known, None] == np.unique(classes[known])).astype(float)
    if not a.any():
        return {}
    c = y.T @ a @ y / a.sum()
    p, h = c.sum(1), c.trace()
    shares = [(row * (y @ own)).sum() / row.sum() for row, own in zip(a, y, strict=True) if row.any()]
    found = {"edge": h, "node": np.mean(shares)}
    if len(p) > 1:
        excess = [max(0, c[k, k] / p[k] - y[:, k].mean()) for k in range(len(p)) if p[k]]
        found["class_insensitive"] = sum(excess) / (len(p) - 1)
    if np.count_nonzero(p) > 1:
        s = np.sqrt(c.diagonal()).sum() ** 2
        found["adjusted"] = (h - p @ p) / (1 - p @ p)
        found["unbiased"] = (s - 1) / (s + 1 - 2 * h)
        found["label_informativeness"] = 2 - (c[c > 0] @ np.log(c[c > 0])) / (p[p > 0] @ np.log(p[p > 0]))
    return found


def jaccards(y, known):
    """For every pair of nodes; NaN where one is unlabelled or both sets are empty."""
    shared = y @ y.T
    union = y.sum(1)[:, None] + y.sum(1) - shared
    return shared / np.where((union > 0) & np.outer(known, known), union, np.nan)


def weighted_mean(values, weights):
    weights = weights * ~np.isnan(values)
    return np.nansum(values * weights) / weights.sum() if weights.any() else None


def ccns(a, y):
    d = a @ y
    unit = d / np.maximum(np.linalg.norm(d, axis=1, keepdims=True), 1e-300)
    sizes = np.maximum(y.sum(1), 1)
    terms = unit @ unit.T / np.outer(sizes, sizes)
    np.fill_diagonal(terms, 0)
    counts = np.where(y.any(0), y.sum(0), np.nan)
    return y.T @ terms @ y / np.outer(counts, counts)


def influence_parts(a, y):
    scale = (a.sum(1) + 1) ** -0.5
    g = 0.15 * np.linalg.inv(np.eye(len(a)) - 0.85 * scale[:, None] * (a + np.eye(len(a))) * scale) @ y
    counts = np.where(y.any(0), y.sum(0), np.nan)
    return np.einsum("ia,ib,ib->ab", 1 - y, y, g) / counts, np.einsum("ia,ib,ib->ab", y, 1 - y, g) / counts
