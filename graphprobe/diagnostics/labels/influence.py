"""LIP's propagation influence: how well each label stays apart from each other label when labels spread along edges."""

from typing import Any, NamedTuple, Unpack

import numpy as np

from graphprobe import io, progress
from graphprobe.compute import kernels
from graphprobe.compute.backend import Backend
from graphprobe.compute.machines import open_backend
from graphprobe.compute.operators import smoother
from graphprobe.data import Adjacency, Labels, SplitChoice
from graphprobe.diagnostics.labels.influence_result import InfluencePair, InfluenceResult
from graphprobe.diagnostics.labels.tables import (
    absent_labels,
    largest_cells,
    ratio,
    require_matrix_size,
)
from graphprobe.errors import require_count
from graphprobe.features.propagation import diffuse
from graphprobe.results import Run

RESTART = 0.15
DAMPING = 0.85
_VALUES_AT_ONCE = 2**26
_ROUNDING = 1e-5  # an influence this close to zero has no sign


class Influence(NamedTuple):
    """Row a, column b. The column of a label that no node carries is NaN."""

    positive: np.ndarray  # the mass of b that ends on nodes with b but not a, per node of b
    negative: np.ndarray  # the mass of b that ends on nodes with a but not b, per node of b

    @property
    def matrix(self) -> np.ndarray:
        return self.positive - self.negative


def propagation_influence(backend: Backend, adjacency: Adjacency, labels: Labels) -> Influence:
    """INF_P(a, b) = (Σ_{i in V_b, not V_a} G[i, b] − Σ_{i in V_a, not V_b} G[i, b]) / |V_b|, in its two parts.

    G = α (I − (1 − α) Â)^-1 Y is solved for a few labels at a time, which bounds the memory.
    """
    count = len(labels.classes)
    operator = backend.matrix(smoother(adjacency))
    known = np.flatnonzero(labels.known)
    carriers = labels.matrix[known].T.astype(np.float64)
    inside, outside = np.empty((count, count)), np.empty((count, count))
    batches = np.array_split(np.arange(count), -(-count // min(max(_VALUES_AT_ONCE // adjacency.num_nodes, 8), 128)))
    with progress.stage("Propagating labels", len(batches)) as advance:
        for batch in batches:
            columns = slice(batch[0], batch[-1] + 1)
            carried = labels.matrix[:, columns].toarray()
            spread = diffuse(backend, operator, carried, RESTART)[known].clip(0)
            own = spread * carried[known]
            inside[:, columns], outside[:, columns] = carriers @ own, carriers @ (spread - own)
            advance()
    return Influence(ratio(inside.diagonal() - inside, labels.counts), ratio(outside, labels.counts))


def label_pagerank(influence: np.ndarray) -> np.ndarray:
    """R = (I − βMᵀ)^-1 (1 − β)/k, where M is the row softmax of the transposed matrix. It sums to 1.

    Each label b points to the labels a with a high `influence[a, b]`. A label whose column is NaN gets 0.
    """
    defined = ~np.isnan(influence.diagonal())
    ranks = np.zeros(len(influence))
    if count := int(defined.sum()):
        among = influence[np.ix_(defined, defined)].astype(np.float64)
        votes = np.exp(among - among.max(axis=0))
        votes /= votes.sum(axis=0)
        ranks[defined] = np.linalg.solve(np.eye(count) - DAMPING * votes, np.full(count, (1 - DAMPING) / count))
    return ranks


def influence(
    data: Any,
    *,
    split: SplitChoice = None,
    seed: int = 0,
    threads: int | None = None,
    **reading: Unpack[io.ReadOptions],
) -> InfluenceResult:
    """Which labels drown each other under propagation (Label Influence Propagation, ICLR 2025), with no training.

    Parameters
    ----------
    data
        A `Graph`, or anything that `load` reads.
    split
        By default all labels are described. A stored split's number, or "time", leaves that split's test labels unread.
    seed
        Changes nothing, since nothing is random.
    threads
        How many cores to use; all by default.
    **reading
        The options of `load`.

    Returns
    -------
    InfluenceResult
        `matrix[a, b]` says how well b stays apart from a. It does not say that a helps b.

    Examples
    --------
    >>> from graphprobe import Graph
    >>> influence(Graph.from_edges([(0, 1), (2, 3)], labels=[0, 0, 1, 1])).matrix.round(3).tolist()
    [[0.0, 1.0], [1.0, 0.0]]
    """
    require_count("seed", seed, least=0)
    graph = io.load(data, threads=threads, **reading)
    labels = graph.visible_labels(split)
    require_matrix_size(labels, "influence")
    with open_backend(threads) as backend:
        kernels.product.load()
        run = Run(graph)
        parts = propagation_influence(backend, graph.simple, labels)
        matrix, present = parts.matrix, labels.counts > 0
        importance = np.where(present, label_pagerank(matrix), np.nan)
    names = labels.classes.tolist()
    between = np.where(present[:, None] & ~np.eye(len(names), dtype=bool), matrix, np.nan)
    return InfluenceResult(
        classes=names,
        counts=labels.counts.copy(),
        matrix=matrix,
        positive=parts.positive,
        negative=parts.negative,
        importance=importance,
        drowned_by=np.count_nonzero(between < -_ROUNDING, axis=0),
        lowest_pairs=[
            InfluencePair(names[a], names[b], *(float(values[a, b]) for values in (matrix, *parts)))
            for a, b in largest_cells(-between)
        ],
        undefined=absent_labels(labels),
        **run.record(split=graph.split_name(split), seed=seed, restart=RESTART, damping=DAMPING),
    )
