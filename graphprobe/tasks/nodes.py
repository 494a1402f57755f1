"""Tasks on nodes: classes, label sets or a number."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from graphprobe.data import Graph, Labels, Numbers, SplitChoice
from graphprobe.errors import InputError, option
from graphprobe.tasks import metrics
from graphprobe.tasks.node_splits import NodeParts, mask_of, split_nodes
from graphprobe.tasks.task import Task, without_answers


@dataclass(frozen=True, eq=False)
class NodeTask(Task):
    """The target is known for the nodes of `train` and `val` alone."""

    kind = "node"

    train: np.ndarray
    val: np.ndarray

    def part(self, train: np.ndarray | slice, val: np.ndarray | slice) -> Self:
        """The task on these places among its training and its validation nodes."""
        return replace(self, train=self.train[train], val=self.val[val])


@dataclass(frozen=True, eq=False)
class LabelTask(NodeTask):
    """Classes or label sets. Predictions have a probability for each of `classes`.

    Those are the classes of the training and validation nodes, so one may have no training node.
    """

    labels: Labels

    @property
    def classes(self) -> np.ndarray:
        return self.labels.classes

    @property
    def multilabel(self) -> bool:
        return self.labels.multilabel

    @cached_property
    def train_matrix(self) -> np.ndarray:
        """The training labels as float32 0/1 rows, on single-label data too."""
        return self.labels.matrix[self.train].toarray()

    @cached_property
    def val_matrix(self) -> np.ndarray:
        return self.labels.matrix[self.val].toarray()

    @cached_property
    def train_labels(self) -> np.ndarray:
        """int64 places in `classes`, or the 0/1 rows on multi-label data."""
        return self.train_matrix if self.multilabel else self.labels.codes[self.train].astype(np.int64)

    @cached_property
    def val_labels(self) -> np.ndarray:
        return self.val_matrix if self.multilabel else self.labels.codes[self.val].astype(np.int64)

    def score(self, predictions: np.ndarray) -> float:
        """Where the validation labels leave the metric undefined, it is the negative squared error."""
        value = metrics.node_score(self.metric, self.val_labels, predictions)
        return -float(np.mean((predictions - self.val_matrix) ** 2)) if np.isnan(value) else value


@dataclass(frozen=True, eq=False)
class NumberTask(NodeTask):
    """Predictions have one number for each node."""

    numbers: Numbers

    def score(self, predictions: np.ndarray) -> float:
        """The mean absolute error is negated, and serves too where equal validation values leave R² undefined."""
        truth = self.numbers.values[self.val]
        value = metrics.r2(truth, predictions) if self.metric == "r2" else np.nan
        return -metrics.mae(truth, predictions) if np.isnan(value) else value


def node_task(graph: Graph, parts: NodeParts, seed: int, test_size: int) -> LabelTask | NumberTask:
    visible = mask_of(graph.num_nodes, parts.train, parts.val)
    common: dict[str, Any] = {"graph": without_answers(graph), "split": parts.number, "seed": seed}
    common |= {"test_size": test_size, "train": parts.train, "val": parts.val}
    if graph.numbers is not None:
        return NumberTask(**common, metric="r2", numbers=graph.numbers.restrict(visible))
    labels = graph.visible_labels(parts.number).restrict(visible)
    _require_varied(labels)
    return LabelTask(**common, metric=metrics.node_metric(len(labels.classes), labels.multilabel), labels=labels)


def diagnostic_node_task(graph: Graph, split: SplitChoice, seed: int) -> LabelTask | NumberTask:
    """Only a stored test part is held out. Without one, the nodes that a fit would draw for it join validation."""
    parts = split_nodes(graph, split, seed)
    if parts.number is not None and graph.splits is not None:
        return node_task(graph, parts, seed, int(np.count_nonzero(~graph.splits[parts.number].visible)))
    val = np.sort(np.concatenate([parts.val, parts.test]))
    return node_task(graph, NodeParts(parts.train, val, val[:0], None), seed, len(parts.test))


def _require_varied(labels: Labels) -> None:
    if not labels.multilabel and len(labels.classes) < 2:
        raise InputError(
            f"Only one class ({labels.classes[0]}) is among the labels used, so there is nothing to predict. "
            f"Check the labels and {option('unlabelled')}, or use {option('task', 'link')}."
        )
    if not ((labels.counts > 0) & (labels.counts < np.count_nonzero(labels.known))).any():
        raise InputError("Every node has the same label set, which is one class, so there is nothing to predict.")
