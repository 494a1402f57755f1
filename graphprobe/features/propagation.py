"""Label propagation: labels, or any columns, spread along the edges."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from graphprobe.compute import operators, solvers
from graphprobe.compute.backend import Backend, Matrix, Rows
from graphprobe.compute.linalg import column_squares
from graphprobe.data import Adjacency

_PERIODS = 5
_TOLERANCE = 1e-6
_MOST_STEPS = 60  # at a restart of 0.15 the condition number is below 13 on any graph, so 30 steps are enough


def propagate(backend: Backend, steps: Iterable[Matrix], rows: Rows) -> Iterator[Rows]:
    """The rows after each step."""
    for step in steps:
        rows = backend.product(step, rows)
        yield rows


def diffuse(backend: Backend, smoother: Matrix, source: np.ndarray, restart: float) -> np.ndarray:
    """α (I − (1 − α) Â)^-1 source, the limit of propagation with restarts. Each column is solved at unit length."""

    def apply(rows: Rows) -> Rows:
        return backend.map(solvers.weighted_sum, backend.product(smoother, rows), restart - 1, rows, reuse=True)

    lengths = np.sqrt(column_squares(source)).clip(min=1)
    right = backend.rows(source / lengths)
    solution = solvers.conjugate_gradients(backend, apply, right, _MOST_STEPS, least_residual=_TOLERANCE)
    return backend.collect(solution) * (restart * lengths)


def votes(count: int, nodes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A row for each of `count` nodes: the labels of `nodes`, then a column that counts them. The rest are zeros."""
    rows = np.zeros((count, labels.shape[1] + 1), np.float32)
    rows[nodes, :-1], rows[nodes, -1] = labels, 1
    return rows


def vote_shares(arrived: Any, overall: Any, prior: Any) -> Any:
    """Each label's share of propagated `votes`, where its `overall` share counts as `prior` votes. NumPy or torch."""
    return (arrived[:, :-1] + prior * overall) / (arrived[:, -1:] + prior)


def neighbour_labels(backend: Backend, adjacency: Adjacency, nodes: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    """Each label's share of the labelled `nodes` one step away, and two steps away, for every node.

    A node's own label is left out, so a training node looks like any other. A labelled node counts 1 / √degree, a
    step through a node 1 / degree. The labels' overall shares count as much as all that a typical node sees, which
    steadies the shares of one that sees few.
    """
    start = votes(adjacency.num_nodes, nodes, labels)
    start *= np.sqrt((1 / np.maximum(adjacency.degrees, 1)).astype(np.float32))[:, None]
    first = backend.matrix(operators.unweighted(adjacency))
    onward = backend.matrix(operators.neighbour_mean(adjacency, transposed=True))
    one, two = map(backend.collect, propagate(backend, [first, onward], backend.rows(start)))
    start *= backend.collect(backend.product(onward, backend.rows(np.ones((len(start), 1), np.float32))))
    two -= start  # what went out and came back
    two[np.abs(two) < 1e-4 * np.abs(start)] = 0  # rounding would leave a trace of the node's own label

    def shares(arrived: np.ndarray) -> np.ndarray:
        seen = arrived[:, -1]
        return vote_shares(arrived, labels.mean(axis=0), np.median(seen[seen > 0]) if seen.any() else 1)

    return [shares(one), shares(two)]


def earlier_labels(
    backend: Backend, adjacency: Adjacency, nodes: np.ndarray, labels: np.ndarray, times: np.ndarray
) -> list[np.ndarray]:
    """`neighbour_labels`, where each of `nodes` sees only those of earlier periods, as a later node will."""
    cuts = np.quantile(times, np.arange(1, _PERIODS) / _PERIODS, method="lower")
    periods = np.unique(np.searchsorted(cuts, times), return_inverse=True)[1]
    found = neighbour_labels(backend, adjacency, nodes, labels)
    for period in range(periods.max() + 1):
        earlier, own = periods < period, nodes[periods == period]
        seen = neighbour_labels(backend, adjacency, nodes[earlier], labels[earlier]) if period else None
        for hop, shares in enumerate(found):
            shares[own] = labels.mean(axis=0) if seen is None else seen[hop][own]
    return found
