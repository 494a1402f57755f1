"""Columns that give the label away: by their values, by where they have gaps, or by their text."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from graphprobe.compute.linalg import column_squares, column_sums
from graphprobe.data import Graph, Labels, Numbers
from graphprobe.data.features import with_gaps

COPY_FROM = 0.95  # the share of a feature's variance that the label explains, above which it counts as a copy
_TELLING_FROM = 0.9  # the share of a class's variance that a column explains; a number needs `COPY_FROM`
_LEAST_CLASS = 5
_GAP = -3e38  # below every value
_BLOCK_ENTRIES = 2**19
_MOST_COLUMNS, _MOST_CLASSES = 256, 64  # the fullest and the largest; the others are only searched for copies
_ROWS, _FIRST_ROWS, _RARE_ROWS = 4096, 512, 64


def giveaways(graph: Graph, target: Labels | Numbers) -> list[str]:
    """The names of such columns, as the user's table has them."""
    assert graph.features is not None
    names, places = _table_columns(graph)
    copies = places[label_copies(graph.features, target)] if isinstance(target, Labels) else []
    rows, truth = _sample(target)
    if len(rows) < 4 * _LEAST_CLASS:
        return [names[place] for place in np.unique(copies)]
    values: Any = with_gaps(graph.features[rows], None if graph.gaps is None else graph.gaps[rows], _GAP)
    if len(names) < len(places):  # each text gets a number of its own
        codes = np.where(np.bincount(places)[places] > 1, 1 + np.random.default_rng(0).random(len(places)), 1)
        values = sp.csr_array(values) @ sp.csr_array((codes, (np.arange(len(places)), places)))
    filled = np.ravel((values != 0).sum(axis=0))
    columns = np.argsort(-filled, kind="stable")[:_MOST_COLUMNS]
    values = values[:, columns].toarray() if sp.issparse(values) else values[:, columns]
    least = _TELLING_FROM if isinstance(target, Labels) else COPY_FROM
    telling = [
        place
        for place, column in zip(columns, values.T, strict=True)
        if _explained(column[:_FIRST_ROWS], truth[:_FIRST_ROWS]) > 0.5 and _explained(column, truth) >= least
    ]
    return [names[place] for place in sorted({*copies, *telling})]


def _table_columns(graph: Graph) -> tuple[list[str], np.ndarray]:
    """The columns that the features came from, and each feature's place among them."""
    assert graph.features is not None
    texts = {column.name for column in graph.schema.columns if column.encoding in ("category", "items")}
    names = graph.feature_names or [f"column {place}" for place in range(graph.features.shape[1])]
    origins = [name.partition("=")[0] if name.partition("=")[0] in texts else name for name in names]
    places = {name: place for place, name in enumerate(dict.fromkeys(origins))}
    return list(places), np.array([places[name] for name in origins])


def _sample(target: Labels | Numbers) -> tuple[np.ndarray, np.ndarray]:
    """Nodes in random order, among the first of which the rarest class is well represented, and their targets."""
    random = np.random.default_rng(0)
    nodes = random.permutation(np.flatnonzero(target.known))
    if isinstance(target, Numbers):
        values = target.values[nodes[:_ROWS]]
        return nodes[:_ROWS], np.searchsorted(np.sort(values), values)[:, None].astype(np.float32)
    classes = np.argsort(-target.counts, kind="stable")[:_MOST_CLASSES]
    rare = np.flatnonzero(target.matrix[:, classes[-1:]].toarray()[nodes, 0])[:_RARE_ROWS]
    first = random.permutation(np.union1d(rare, np.arange(min(len(nodes), _FIRST_ROWS - len(rare)))))
    nodes = nodes[np.concatenate([first, np.setdiff1d(np.arange(min(len(nodes), _ROWS)), first)])]
    nodes[len(first) :] = random.permutation(nodes[len(first) :])
    return nodes, target.matrix[nodes][:, classes].toarray()


def _explained(column: np.ndarray, truth: np.ndarray) -> float:
    """The largest share of a target's variance that some function of the column explains.

    Neighbours in the column's order differ only by what it leaves unexplained.
    """
    spreads = truth.var(axis=0) * len(truth)
    usable = spreads >= _LEAST_CLASS - 1
    steps = np.diff(truth[np.argsort(column, kind="stable")], axis=0)
    return float(1 - (column_squares(steps)[usable] / (2 * spreads[usable])).min(initial=1))


def label_copies(features: Any, labels: Labels) -> np.ndarray:
    """The columns that the class fixes, or that one label fixes."""
    nodes = np.flatnonzero(labels.known)
    members, counts = labels.matrix[nodes].astype(np.float64), labels.counts
    is_sparse = sp.issparse(features)
    if is_sparse:
        block = (features if len(nodes) == features.shape[0] else features[nodes]).astype(np.float64)
        total, squares, support = (
            np.bincount(block.indices, each, block.shape[1]) for each in (block.data, block.data**2, block.data != 0)
        )
        sums = members.T.tocsr() @ block
    else:
        total, squares, sums = _dense_sums(features, nodes, members)
        support = np.full(len(total), len(nodes))
    mean = total / len(nodes)
    variance = squares - total * mean
    by_class, by_label = np.zeros_like(mean), np.zeros_like(mean)
    for label, count in enumerate(counts.tolist()):
        if 0 < count < len(nodes):
            excess = ((sums[[label]].toarray()[0] if is_sparse else sums[label]) - count * mean) ** 2
            by_class += excess / count
            if min(count, len(nodes) - count) >= _LEAST_CLASS:
                by_label = np.maximum(by_label, excess / (count * (1 - count / len(nodes))))
    if not labels.multilabel and len(nodes) >= 2 * len(counts):
        # A column that is set on a few nodes matches a tiny class by chance.
        by_label = np.maximum(by_label, by_class * (support >= _LEAST_CLASS))
    return np.flatnonzero((variance > 1e-12 * squares) & (by_label >= COPY_FROM * variance))


def _dense_sums(features: np.ndarray, nodes: np.ndarray, members: sp.csr_array) -> list[np.ndarray]:
    """Of each column, its squares, and each class's rows: all less one row, so that a large mean drowns none."""
    # Each block adds a row of sums for every class, so it has at least that many rows.
    step, totals = max(1, members.shape[1], _BLOCK_ENTRIES // features.shape[1]), [np.zeros(1)] * 3
    for start in range(0, len(nodes), step):
        block = np.subtract(features.take(nodes[start : start + step], axis=0), features[nodes[0]], dtype=np.float64)
        sums = column_sums(block), column_squares(block), members[start : start + step].T @ block
        totals = [total + more for total, more in zip(totals, sums, strict=True)]
    return totals
