"""What `labels` returns, and how it reads."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from graphprobe.diagnostics.labels.tables import (
    largest_first,
    matrix_table,
    noun,
    ratio,
    reasons_note,
    shown,
)
from graphprobe.diagnostics.units import PER_CENT
from graphprobe.errors import listing
from graphprobe.render import figures
from graphprobe.render.table import Table
from graphprobe.results import Result
from graphprobe.tasks.metrics import metric_name

_ADVICE = {
    "accuracy": "Chance is the share of the largest class.",
    "roc_auc": "It does not depend on the class shares; average precision is for the rarer class.",
    "macro_ap": "Its chance level is the mean prevalence. With sparse labels, ROC-AUC flatters a model that finds few.",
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
    split: int | str
    part: str
    labels: list[Any]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class LabelsResult(Result):
    """What `labels` returns for classes or label sets.

    Attributes
    ----------
    per_node
        The labels on a labelled node: `mean`, `p25`, `p50`, `p75`, `max` and `histogram`.
    per_label
        Each label's `nodes`, `prevalence` and `imbalance`, the largest label's size over its own.
    empty_nodes, unlabelled_nodes
        Nodes with the empty set, and those whose labels are unknown or hidden by the split.
    imbalance, density
        The largest label over the smallest, and the share of ones in the label matrix.
    co_occurrence, top_pairs
        For up to 4,000 labels, the nodes that carry both of two; and the ten commonest pairs.
    missing
        The labels that a part of a stored split lacks.
    metric, chance
        The metric to report, and the chance level of each.
    """

    classes: list[Any]
    per_node: LabelsPerNode
    per_label: dict[Any, LabelCount]
    labelled_nodes: int
    empty_nodes: int
    unlabelled_nodes: int
    density: float
    imbalance: float | None
    co_occurrence: np.ndarray | None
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
            f"judge models by {metric_name(self.metric)}, where chance is {PER_CENT.level(level)}."
        )

    def picture(self) -> figures.Picture:
        labels = largest_first(self.per_label)
        return figures.bars(list(labels), [each.nodes for each in labels.values()], "nodes")

    def tables(self) -> list[Table]:
        one, sizes = noun(self.graph.multilabel), self.per_node
        counts = [
            (shown(name), each.nodes, PER_CENT.cell(each.prevalence), each.imbalance)
            for name, each in largest_first(self.per_label).items()
        ]
        hidden = ", and include those outside training and validation" * (self.settings["split"] is not None)
        tables = [
            Table(
                f"Nodes per {one}, largest first",
                [one, "nodes", "prevalence", "imbalance"],
                counts,
                f"Imbalance: how many times larger the largest {one} is.",
            ),
            Table(
                "Labels per node",
                ["mean", "p25", "p50", "p75", "max", "density", "empty set", "unlabelled"],
                [[*list(vars(sizes).values())[:-1], self.density, self.empty_nodes, self.unlabelled_nodes]],
                f"Unlabelled nodes enter no figure{hidden}." if self.unlabelled_nodes else "",
            ),
            Table(
                "Metrics",
                ["metric", "chance"],
                [(metric, PER_CENT.cell(level)) for metric, level in self.chance.items()],
                f"Use {metric_name(self.metric)}. {_ADVICE[self.metric]}"
                if self.metric
                else reasons_note(self.undefined),
            ),
        ]
        if self.missing:
            rows = [[gap.split, gap.part, len(gap.labels), listing(gap.labels, 8)] for gap in self.missing]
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
