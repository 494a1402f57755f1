"""How labels are distributed, and which metric to trust on them."""

from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any, Unpack

import numpy as np
import scipy.sparse as sp

from graphprobe import io
from graphprobe.compute.backend import Backend
from graphprobe.compute.machines import open_backend
from graphprobe.diagnostics.label_sets import label_products
from graphprobe.diagnostics.label_tables import (
    MAX_MATRIX_CLASSES,
    largest,
    listed,
    matrix_table,
    noun,
    ratio,
    reasons_note,
    shown,
)
from graphprobe.errors import require_count
from graphprobe.graph import Graph, Labels, SplitChoice
from graphprobe.render.table import Table, cell_text
from graphprobe.results import Result, Run

_METRICS = {
    "accuracy": ("accuracy", "Chance is the share of the largest class."),
    "roc_auc": ("ROC-AUC", "It does not depend on the class shares; average precision is for the rarer class."),
    "macro_ap": (
        "macro average precision",
        "Its chance level is the mean prevalence. With sparse labels, ROC-AUC flatters a model that finds few.",
    ),
}


@dataclass(frozen=True)
class LabelsPerNode:
    """Over the labelled nodes, those with an empty set included."""

    mean: float
    p25: float
    p50: float
    p75: float
    max: int
    histogram: list[int]  # nodes with 0, 1, 2 ... labels


@dataclass(frozen=True)
class LabelCount:
    nodes: int
    prevalence: float  # its share of the labelled nodes, and the chance level of its average precision
    imbalance: float | None  # how many times larger the largest label is


@dataclass(frozen=True)
class LabelPair:
    a: Any
    b: Any
    nodes: int
    jaccard: float
    lift: float  # how many times more nodes carry both than if the two were independent


@dataclass(frozen=True)
class MissingLabels:
    split: int
    part: str
    labels: list[Any]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class LabelsResult(Result):
    classes: list[Any]
    per_node: LabelsPerNode
    per_label: dict[Any, LabelCount]
    labelled_nodes: int
    empty_nodes: int  # labelled with the empty set
    unlabelled_nodes: int  # or hidden by the split
    density: float
    imbalance: float | None  # the largest label over the smallest that occurs
    co_occurrence: np.ndarray | None  # nodes that carry both labels
    top_pairs: list[LabelPair]
    missing: list[MissingLabels]
    metric: str | None
    chance: dict[str, float | None]
    undefined: dict[str, str]

    def headline(self) -> str:
        count, multilabel = len(self.classes), self.graph.multilabel
        found = f"{count:,} {noun(multilabel, plural=count != 1)} on {self.labelled_nodes:,} nodes"
        if multilabel:
            found += f", {self.per_node.mean:.2f} a node"
        if self.metric is None:
            return f"{found}; no metric applies: {self.undefined['metric']}."
        lacking = len({name for gap in self.missing for name in gap.labels})
        gaps = f"; a part of a split lacks {lacking:,} of them" if lacking else ""
        level = self.chance["average_precision" if self.metric == "macro_ap" else self.metric]
        return (
            f"{found}, the largest {self.imbalance:,.1f} times the smallest{gaps}; "
            f"judge models by {_METRICS[self.metric][0]}, where chance is {cell_text(level)}."
        )

    def tables(self) -> list[Table]:
        one, sizes = noun(self.graph.multilabel), self.per_node
        counts = [[shown(name), *vars(row).values()] for name, row in self.per_label.items()]
        tables = [
            Table(
                f"Nodes per {one}, largest first",
                [one, "nodes", "prevalence", "imbalance"],
                sorted(counts, key=lambda row: -row[1]),
                f"Imbalance: how many times larger the largest {one} is.",
            ),
            Table(
                "Labels per node",
                ["mean", "p25", "p50", "p75", "max", "density", "empty set", "unlabelled"],
                [[*list(vars(sizes).values())[:-1], self.density, self.empty_nodes, self.unlabelled_nodes]],
                "Unlabelled nodes enter no figure"
                + ("." if self.settings["split"] is None else ", and include those outside training and validation."),
            ),
            Table(
                "Metrics",
                ["metric", "chance"],
                list(self.chance.items()),
                "Use {}. {}".format(*_METRICS[self.metric]) if self.metric else reasons_note(self.undefined),
            ),
        ]
        if self.missing:
            rows = [[gap.split, gap.part, len(gap.labels), listed(gap.labels, 8)] for gap in self.missing]
            note = f"A {one} cannot be learned without training nodes, nor scored without validation or test nodes."
            tables.append(Table("Missing from a part of a split", ["split", "part", "missing", "which"], rows, note))
        if self.top_pairs:
            rows = [[*map(shown, vars(pair).values())] for pair in self.top_pairs]
            note = "Lift: how many times more nodes carry both than if the two were independent."
            tables.append(Table("Labels most often together", ["a", "b", "nodes", "jaccard", "lift"], rows, note))
        if self.co_occurrence is not None:
            shares = ratio(self.co_occurrence, self.co_occurrence.diagonal()[:, None])
            note = "The share of the row's nodes that also carry the column's label."
            tables.append(matrix_table("Co-occurrence", one, self.classes, shares, note))
        return tables


def co_occurrence(backend: Backend, graph: Graph, labels: Labels) -> sp.csr_array:
    """YᵀY: how many nodes carry both of two labels."""
    return reduce(add, backend.scan(graph, _range_products, labels.indptr, labels.indices, len(labels.classes)))


def _range_products(
    graph: Graph, start: int, stop: int, indptr: np.ndarray, indices: np.ndarray, classes: int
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


def missing_labels(graph: Graph, labels: Labels, split: int | None) -> list[MissingLabels]:
    """The labels that occur, but not in some part: of every stored split, or of the visible parts of one."""
    if graph.splits is None:
        return []
    gaps, sizes = [], np.diff(labels.indptr)
    for number in range(len(graph.splits)) if split is None else [split]:
        parts = dict(zip(("train", "validation", "test"), graph.splits[number], strict=True))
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
    if labels.multilabel:
        return "macro_ap", {"roc_auc": 0.5, "average_precision": float(shares.mean())}
    metric, precision = ("roc_auc", shares.min()) if len(shares) == 2 else ("accuracy", shares.mean())
    return metric, {"accuracy": float(shares.max()), "roc_auc": 0.5, "average_precision": float(precision)}


def describe_labels(backend: Backend, graph: Graph, labels: Labels, split: int | None) -> dict[str, Any]:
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
        together = co_occurrence(backend, graph, labels)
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


def labels(
    data: Any,
    *,
    split: SplitChoice = None,
    seed: int = 0,
    threads: int | None = None,
    scheduler: Any = None,
    **reading: Unpack[io.ReadOptions],
) -> LabelsResult:
    """Labels per node and nodes per label, co-occurrence, gaps in the stored splits, and the metric to use.

    Nothing is random, so `seed` changes nothing.

    >>> from graphprobe import Graph
    >>> result = labels(Graph.from_edges([(0, 1)], labels=[[1, 1], [1, 0], [0, 0], [0, 0]]))
    >>> result.metric, result.chance["average_precision"], result.empty_nodes
    ('macro_ap', 0.375, 2)
    """
    require_count("seed", seed, least=0)
    graph = io.load(data, **reading)
    visible, number = graph.visible_labels(split), graph.split_number(split)
    with open_backend(threads, scheduler=scheduler) as backend:
        run = Run(graph)
        found = describe_labels(backend, graph, visible, number)
    return LabelsResult(**found, **run.record(split=number, seed=seed))
