"""Cross-class neighbourhood similarity: can classes be told apart by the labels around their nodes?"""

from typing import Any, NamedTuple, Unpack

import numpy as np
import scipy.sparse as sp

from graphprobe import io
from graphprobe.compute.backend import Backend
from graphprobe.compute.jit import load_kernels
from graphprobe.compute.machines import open_backend
from graphprobe.data import Adjacency, Labels, SplitChoice
from graphprobe.data.labels import as_classes
from graphprobe.diagnostics.labels import kernels
from graphprobe.diagnostics.labels.ccns_result import CcnsResult, SimilarPair
from graphprobe.diagnostics.labels.sets import LabelSets, label_products
from graphprobe.diagnostics.labels.tables import (
    absent_labels,
    largest_cells,
    noun,
    optional,
    ratio,
    require_matrix_size,
)
from graphprobe.errors import require_count
from graphprobe.results import Run


class Similarity(NamedTuple):
    """Three classes x classes matrices, with NaN where there is nothing to compare."""

    matrix: np.ndarray  # CCNS itself
    mean_cosine: np.ndarray  # the same sum, divided by the weight of just the pairs that enter it
    overlap: np.ndarray  # the cosine between two classes' mean neighbourhoods


def neighbourhood_similarity(backend: Backend, adjacency: Adjacency, labels: Labels) -> Similarity:
    """s(c, c') = Σ_{i in V_c, j in V_c', i ≠ j} cos(d_i, d_j) / (|l(i)| |l(j)| |V_c| |V_c'|), with d = AY.

    No pair of nodes is visited: the sum is M Mᵀ for the class sums M of the unit rows, less the terms with i = j.
    """
    count = len(labels.classes)
    sums, same_node = np.zeros((count, count)), sp.csr_array((count, count))
    for places, values, products in backend.scan(adjacency, _range_sums, LabelSets.pack(labels)):
        sums.ravel()[places] += values
        same_node += products
    same_node = same_node.toarray()
    weights = same_node.sum(axis=1)  # a node's weights sum to 1 over its labels
    gram = sums @ sums.T
    pairs = np.outer(weights, weights)
    pairs = np.where(np.isclose(pairs, same_node, rtol=1e-12, atol=0), 0, pairs - same_node)
    total = np.where(pairs == 0, 0, gram - same_node).clip(0)
    lengths = np.sqrt(gram.diagonal())
    return Similarity(
        ratio(total, np.outer(labels.counts, labels.counts)),
        ratio(total, pairs),
        ratio(gram, np.outer(lengths, lengths)).clip(max=1),
    )


def _range_sums(
    adjacency: Adjacency, start: int, stop: int, sets: LabelSets
) -> tuple[np.ndarray, np.ndarray, sp.csr_array]:
    sums, weights = np.zeros((sets.classes, sets.classes)), np.zeros(stop - start)
    kernels.neighbourhood_sums(*sets.around(adjacency), start, sums, weights)
    places = np.flatnonzero(sums != 0)  # with thousands of classes, a dense matrix from each range would add up
    return places, sums.ravel()[places], label_products(sets.indptr, sets.indices, sets.classes, start, weights)


def _means(matrix: np.ndarray) -> tuple[float | None, float | None]:
    """Of the defined entries on the diagonal, and off it."""
    parts = matrix.diagonal(), matrix[~np.eye(len(matrix), dtype=bool)]
    within, between = (optional(ratio(np.nansum(part), np.count_nonzero(~np.isnan(part)))) for part in parts)
    return within, between


def summarise_similarity(similarity: Similarity, labels: Labels) -> dict[str, Any]:
    """The fields of a `CcnsResult` that are its own."""
    matrix, names = similarity.matrix, labels.classes.tolist()
    # A class of one node has no pair within it: its 0 on the diagonal is an empty sum.
    within, between = _means(np.where(np.diag(labels.counts == 1), np.nan, matrix))
    near, far = _means(similarity.mean_cosine)
    undefined, one, separation = absent_labels(labels), noun(labels.multilabel), None
    if within is None:
        undefined["within"] = f"no {one} has two nodes"
    if between is None:
        undefined["between"] = undefined["separation"] = f"fewer than two {noun(labels.multilabel, True)} occur"
    elif near is None or far is None:
        undefined["separation"] = "too few labelled nodes have a neighbour that carries a label"
    else:
        separation = (near - far) / (1 - far) if far < 1 - 1e-9 else 0.0
    pairs = [
        SimilarPair(names[a], names[b], float(similarity.overlap[a, b]), *matrix[[a, a, b], [b, a, b]].tolist())
        for a, b in largest_cells(np.where(np.tri(len(names), dtype=bool), np.nan, similarity.overlap))
    ]
    means = {"within": within, "between": between, "separation": separation}
    classes = {"classes": names, "counts": labels.counts}
    return {**classes, "matrix": matrix, **means, "hardest_pairs": pairs, "undefined": undefined}


def load_ccns_kernels() -> None:
    load_kernels(kernels.bit_rows, kernels.neighbourhood_sums)


def ccns(
    data: Any,
    *,
    split: SplitChoice = None,
    seed: int = 0,
    threads: int | None = None,
    scheduler: Any = None,
    **reading: Unpack[io.ReadOptions],
) -> CcnsResult:
    """Can classes be told apart by their neighbourhoods? Cross-class neighbourhood similarity (Zhao et al., 2023).

    A numeric target's quartiles are its classes.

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
    scheduler
        A Dask client, or the address of a scheduler, to spread the work over.
    **reading
        The options of `load`.

    Returns
    -------
    CcnsResult
        The `matrix` over `classes`, its means `within` and `between` classes, and the `hardest_pairs`.

    Examples
    --------
    >>> from graphprobe import Graph
    >>> ccns(Graph.from_edges([(0, 1), (1, 2), (2, 3), (3, 0)], labels=[0, 1, 0, 1])).matrix.tolist()
    [[0.5, 0.0], [0.0, 0.5]]
    """
    require_count("seed", seed, least=0)
    graph = io.load(data, threads=threads, **reading)
    labels = as_classes(graph.visible_target(split))
    require_matrix_size(labels, "ccns")
    with open_backend(threads, scheduler=scheduler) as backend:
        load_ccns_kernels()
        run = Run(graph)
        found = summarise_similarity(neighbourhood_similarity(backend, graph.simple, labels), labels)
    return CcnsResult(**found, **run.record(split=graph.split_name(split), seed=seed))
