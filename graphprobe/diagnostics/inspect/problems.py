"""The problems that spoil a benchmark."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from graphprobe.data import Graph, Labels, Numbers, SplitChoice
from graphprobe.data.adjacency import pair_keys
from graphprobe.data.summary import counted
from graphprobe.diagnostics.inspect.giveaways import giveaways
from graphprobe.diagnostics.marks import row_marks
from graphprobe.errors import listing, option

# Some duplicates come by chance, such as the leaves of a hub.
DUPLICATE_SHARE = 0.1
_CONSTANT_SHARE = 0.1  # fewer constant columns do no harm, and are no sign of a misread table
_MISSING_WORDS = {"na", "n/a", "#n/a", "null", "none", "unknown", "unlabeled", "unlabelled", "missing", "?", "-"}
_ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class Problem:
    """`kind` is a fixed key; `count` is of the nodes, edges, columns or classes that it touches."""

    kind: str
    count: int
    message: str


def find_problems(graph: Graph, split: SplitChoice = None, duplicates: tuple[int, int] | None = None) -> list[Problem]:
    """What looks wrong, the worst first. Given a split, its test labels stay unread.

    `duplicates` is the result of `count_duplicates`, for a caller that has it already.
    """
    labels = readable_labels(graph, split)
    return [
        *_split_problems(graph, None if split == "time" else graph.split_number(split)),
        *_feature_problems(graph, graph.visible_target(split) if graph.numbers else labels),
        *_node_problems(graph, labels, *(duplicates or count_duplicates(graph, labels))),
        *(() if labels is None else _label_problems(labels)),
    ]


def readable_labels(graph: Graph, split: SplitChoice) -> Labels | None:
    graph.split_name(split)  # refuses an unknown split, even without labels
    return None if graph.labels is None or not graph.labels.known.any() else graph.visible_labels(split)


def _split_problems(graph: Graph, number: int | None) -> Iterator[Problem]:
    if (splits := graph.splits) is not None:
        numbers = range(len(splits)) if number is None else [number]
        shared = {n: int(np.count_nonzero(np.sum(splits[n], axis=0) > 1)) for n in numbers}
        if shared[worst := max(shared, key=shared.__getitem__)]:
            others = sum(map(bool, shared.values())) - 1
            yield Problem(
                "overlapping_splits",
                shared[worst],
                f"The parts of split {worst} overlap: train, validation and test share {counted(shared[worst], 'node')}"
                + (f", and {counted(others, 'other split')} overlap too" if others else "")
                + ". Figures measured on them will be too good.",
            )
    if (held := graph.edge_split) is not None:
        leaked = len(np.intersect1d(pair_keys(*held.val.T), pair_keys(*held.test.T)))
        if leaked := leaked + graph.dropped.get("held_out_in_training", 0):
            yield Problem(
                "overlapping_edge_splits",
                leaked,
                f"The parts of the stored link split overlap in {counted(leaked, 'edge')}. "
                "A held-out edge is kept out of training here, but other tools may train on it.",
            )


def _feature_problems(graph: Graph, target: Labels | Numbers | None) -> Iterator[Problem]:
    if (features := graph.features) is None:
        return

    def names(columns: np.ndarray) -> str:
        return listing((graph.feature_names[c] if graph.feature_names else f"column {c}" for c in columns), most=5)

    if target is not None and (copies := giveaways(graph, target)):
        yield Problem(
            "feature_copies_label",
            len(copies),
            f"The label is given away, or nearly so, by {counted(len(copies), 'column')}: {listing(copies, most=5)}. "
            f"Unless that is known at prediction time, leave it out ({option('ignore_columns')}, in a table).",
        )
    if len(constant := constant_columns(features)) > _CONSTANT_SHARE * features.shape[1]:
        yield Problem(
            "constant_features",
            len(constant),
            f"{len(constant):,} of {counted(features.shape[1], 'feature')} "
            f"{'is' if len(constant) == 1 else 'are'} constant and can tell no nodes apart: {names(constant)}.",
        )


def constant_columns(features: Any) -> np.ndarray:
    """Most columns are seen to vary within the first rows, and are read no further."""
    if sp.issparse(features):
        counts = np.bincount(features.indices, features.data != 0, features.shape[1])
        full = np.flatnonzero(counts == features.shape[0])
        return np.union1d(np.flatnonzero(counts == 0), full[constant_columns(features[:, full].toarray())])
    columns = np.arange(features.shape[1])
    for start in range(0, len(features), _ROWS_AT_ONCE):
        columns = columns[(features[start : start + _ROWS_AT_ONCE, columns] == features[0, columns]).all(axis=0)]
    return columns


def count_duplicates(graph: Graph, labels: Labels | None) -> tuple[int, int]:
    """How many nodes with two or more neighbours repeat another's neighbours and labels, and of how many."""
    nodes = np.flatnonzero(np.ones(graph.num_nodes, bool) if labels is None else labels.known)
    linked = nodes[graph.degrees[nodes] > 1]
    marks = row_marks(graph.simple.indptr, graph.simple.indices, graph.num_nodes, seed=0)
    if labels is not None:
        marks += row_marks(labels.indptr, labels.indices, len(labels.classes), seed=1)
    ordered = np.sort(marks[linked])
    return int(np.count_nonzero(ordered[1:] == ordered[:-1])), len(nodes)


def _node_problems(graph: Graph, labels: Labels | None, duplicates: int, nodes: int) -> Iterator[Problem]:
    if duplicates > DUPLICATE_SHARE * nodes:
        yield Problem(
            "duplicate_nodes",
            duplicates,
            f"{duplicates:,} of {nodes:,} nodes ({duplicates / nodes:.0%}) are duplicates, with the same neighbours"
            f"{'' if labels is None else ' and label'} as another node. A model can look up a test node's twin.",
        )
    if (absent := graph.dropped.get("absent_nodes", 0)) > graph.num_nodes / 10 and graph.features is not None:
        yield Problem(
            "absent_nodes",
            absent,
            f"{absent:,} of {graph.num_nodes:,} nodes are in the edges but in no node table. "
            "Check that the files spell their ids alike.",
        )
    if (isolated := int(np.count_nonzero(graph.degrees == 0))) > graph.num_nodes / 10:
        yield Problem(
            "isolated_nodes",
            isolated,
            f"{isolated:,} of {graph.num_nodes:,} nodes have no edges, so the graph can say nothing about them.",
        )


def _label_problems(labels: Labels) -> Iterator[Problem]:
    names = labels.classes.astype(str)
    if len(names) == 1:
        yield Problem("one_class", 1, f"Every labelled node has the class {names[0]}, so there is nothing to predict.")
    elif not labels.multilabel and len(names) > max(10, np.count_nonzero(labels.known) / 2):
        yield Problem(
            "too_many_classes",
            len(names),
            f"There are {len(names):,} classes for {np.count_nonzero(labels.known):,} labelled nodes. "
            "The label column may hold ids or amounts.",
        )
    if markers := [name for name in names.tolist() if name.lower() in _MISSING_WORDS]:
        yield Problem(
            "class_may_mean_missing",
            len(markers),
            f"{markers[0]!r} is read as a class. If it marks a missing label, use {option('unlabelled', markers[0])}.",
        )
