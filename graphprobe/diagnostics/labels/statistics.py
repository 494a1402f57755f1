"""How labels are distributed, and which metric to trust on them."""

from functools import reduce
from operator import add
from typing import Any, Unpack

import numpy as np
import scipy.sparse as sp

from graphprobe import io
from graphprobe.compute.backend import Backend
from graphprobe.compute.machines import open_backend
from graphprobe.data import Adjacency, Graph, Labels, Numbers, SplitChoice, SplitName
from graphprobe.diagnostics.labels.number_statistics import NumbersResult, describe_numbers
from graphprobe.diagnostics.labels.sets import label_products
from graphprobe.diagnostics.labels.statistics_result import (
    LabelCount,
    LabelPair,
    LabelsPerNode,
    LabelsResult,
    MissingLabels,
)
from graphprobe.diagnostics.labels.tables import (
    MAX_MATRIX_CLASSES,
    largest,
)
from graphprobe.errors import require_count
from graphprobe.results import Run
from graphprobe.tasks.metrics import node_metric


def co_occurrence(backend: Backend, adjacency: Adjacency, labels: Labels) -> sp.csr_array:
    """YᵀY: how many nodes carry both of two labels."""
    return reduce(add, backend.scan(adjacency, _range_products, labels.indptr, labels.indices, len(labels.classes)))


def _range_products(
    adjacency: Adjacency, start: int, stop: int, indptr: np.ndarray, indices: np.ndarray, classes: int
) -> sp.csr_array:
    return label_products(indptr, indices, classes, start, np.ones(stop - start, np.int64))


def _top_pairs(together: sp.csr_array, labels: Labels, labelled: int) -> list[LabelPair]:
    together.sort_indices()
    upper, names, counts = sp.triu(together, 1, "coo"), labels.classes.tolist(), labels.counts.tolist()
    top = largest(upper.data)
    return [
        LabelPair(names[a], names[b], n, n / (counts[a] + counts[b] - n), n * labelled / (counts[a] * counts[b]))
        for a, b, n in zip(upper.row[top], upper.col[top], upper.data[top].tolist(), strict=True)
    ]


def missing_labels(graph: Graph, labels: Labels, split: SplitName) -> list[MissingLabels]:
    """The labels that occur, but not in some part: of every stored split, or of the visible parts of one."""
    stored = range(0 if graph.splits is None else len(graph.splits))
    names: list[Any] = list(stored) if split is None else [split]
    gaps, sizes = [], np.diff(labels.indptr)
    for number in names:
        parts = dict(zip(("train", "validation", "test"), graph.node_split(number) or (), strict=True))
        for part, mask in parts.items():
            if mask.any() and (split is None or part != "test"):
                absent = labels.counts > 0
                absent[labels.indices[np.repeat(mask, sizes)]] = False
                gaps.append(MissingLabels(number, part, labels.classes[absent].tolist()))
    return [gap for gap in gaps if gap.labels]


def _metrics(labels: Labels, labelled: int) -> tuple[str | None, dict[str, float | None]]:
    """The metric to use, and the chance levels. A label that all nodes carry, or none, cannot be ranked."""
    shares = labels.counts[(labels.counts > 0) & (labels.counts < labelled)] / labelled
    if not len(shares):
        return None, dict.fromkeys(["roc_auc", "average_precision"])
    metric = node_metric(len(shares), labels.multilabel)
    if labels.multilabel:
        return metric, {"roc_auc": 0.5, "average_precision": float(shares.mean())}
    precision = shares.min() if metric == "roc_auc" else shares.mean()
    return metric, {"accuracy": float(shares.max()), "roc_auc": 0.5, "average_precision": float(precision)}


def describe_labels(backend: Backend, graph: Graph, labels: Labels, split: SplitName) -> dict[str, Any]:
    """The fields of a `LabelsResult` that are its own. `labels` are those that `split` leaves visible."""
    names, sizes = labels.classes.tolist(), np.diff(labels.indptr)[labels.known]
    labelled, most, histogram = len(sizes), int(labels.counts.max()), np.bincount(sizes).tolist()
    p25, p50, p75 = np.percentile(sizes, [25, 50, 75]).tolist()
    counts = [LabelCount(n, n / labelled, most / n if n else None) for n in labels.counts.tolist()]
    metric, chance = _metrics(labels, labelled)
    undefined = {} if metric else dict.fromkeys(["metric", *chance], "all labelled nodes have the same labels")
    if not most:
        undefined["imbalance"] = "no node carries a label"
    matrix, pairs = None, []
    if not labels.multilabel:
        undefined["co_occurrence"] = "each node has one class"
    else:
        together = co_occurrence(backend, graph.simple, labels)
        pairs = _top_pairs(together, labels, labelled)
        if len(names) <= MAX_MATRIX_CLASSES:
            matrix = together.toarray()
        else:
            undefined["co_occurrence"] = f"the whole matrix is given for up to {MAX_MATRIX_CLASSES:,} labels"
    return {
        "classes": names,
        "per_node": LabelsPerNode(float(sizes.mean()), p25, p50, p75, len(histogram) - 1, histogram),
        "per_label": dict(zip(names, counts, strict=True)),
        "labelled_nodes": labelled,
        "empty_nodes": histogram[0],
        "unlabelled_nodes": graph.num_nodes - labelled,
        "density": len(labels.indices) / (labelled * len(names)),
        "imbalance": max((count.imbalance for count in counts if count.imbalance), default=None),
        "co_occurrence": matrix,
        "top_pairs": pairs,
        "missing": missing_labels(graph, labels, split),
        "metric": metric,
        "chance": chance,
        "undefined": undefined,
    }


def describe_target(
    backend: Backend, graph: Graph, target: Labels | Numbers, run: Run, split: SplitName, seed: int
) -> LabelsResult | NumbersResult:
    if isinstance(target, Numbers):
        return NumbersResult(**describe_numbers(graph, target, split), **run.record(split=split, seed=seed))
    return LabelsResult(**describe_labels(backend, graph, target, split), **run.record(split=split, seed=seed))


def labels(
    data: Any,
    *,
    split: SplitChoice = None,
    seed: int = 0,
    threads: int | None = None,
    scheduler: Any = None,
    **reading: Unpack[io.ReadOptions],
) -> LabelsResult | NumbersResult:
    """Labels per node and nodes per label, co-occurrence, gaps in the stored splits, and the metric to use.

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
    LabelsResult or NumbersResult
        `per_node`, `per_label`, and the `metric` with its `chance` level. A numeric target gets its `distribution`.

    Examples
    --------
    >>> from graphprobe import Graph
    >>> result = labels(Graph.from_edges([(0, 1)], labels=[[1, 1], [1, 0], [0, 0], [0, 0]]))
    >>> result.metric, result.chance["average_precision"], result.empty_nodes
    ('macro_ap', 0.375, 2)
    """
    require_count("seed", seed, least=0)
    graph = io.load(data, threads=threads, **reading)
    visible, name = graph.visible_target(split), graph.split_name(split)
    with open_backend(threads, scheduler=scheduler) as backend:
        return describe_target(backend, graph, visible, Run(graph), name, seed)
