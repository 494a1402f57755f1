"""Tasks on nodes: classes, label sets or a number."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from graphprobe.data import Graph, Labels, Numbers, SplitChoice
from graphprobe.errors import InputError, option
from graphprobe.tasks import metrics
from graphprobe.tasks.horizons import without_future
from graphprobe.tasks.node_splits import NodeParts, mask_of, split_nodes
from graphprobe.tasks.target_scale import TargetScale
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

    @property
    @abstractmethod
    def outputs(self) -> str:
        """What the columns of `matrix_of` are: exclusive "classes", independent "labels", or one "number"."""

    @abstractmethod
    def matrix_of(self, nodes: np.ndarray) -> np.ndarray:
        """The targets as float32 rows, which a model may fit whatever they are."""

    def from_matrix(self, rows: np.ndarray) -> np.ndarray:
        """Predictions, from a model's estimates of such rows."""
        return rows

    @cached_property
    def train_matrix(self) -> np.ndarray:
        return self.matrix_of(self.train)

    @cached_property
    def val_matrix(self) -> np.ndarray:
        return self.matrix_of(self.val)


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

    @property
    def outputs(self) -> str:
        return "labels" if self.multilabel else "classes"

    def matrix_of(self, nodes: np.ndarray) -> np.ndarray:
        """0/1 rows, on single-label data too."""
        return self.labels.matrix[nodes].toarray()

    @cached_property
    def train_labels(self) -> np.ndarray:
        """int64 places in `classes`, or the 0/1 rows on multi-label data."""
        return self.train_matrix if self.multilabel else self.labels.codes[self.train].astype(np.int64)

    @cached_property
    def val_labels(self) -> np.ndarray:
        return self.val_matrix if self.multilabel else self.labels.codes[self.val].astype(np.int64)

    @cached_property
    def rarest(self) -> int:
        """The place in `classes` of the class with the fewest known nodes; of equals, the last."""
        return len(self.classes) - 1 - int(self.labels.counts[::-1].argmin())

    def score(self, predictions: np.ndarray) -> float:
        """Where the validation labels leave the metric undefined, it is the negative squared error."""
        value = metrics.node_score(self.metric, self.val_labels, predictions, self.rarest)
        return -float(np.mean((predictions - self.val_matrix) ** 2)) if np.isnan(value) else value


@dataclass(frozen=True, eq=False)
class NumberTask(NodeTask):
    """`numbers` are on `scale`, and so are predictions, which have one number for each node.

    R² is taken on that scale, and the mean absolute error in the target's own unit.
    """

    numbers: Numbers
    scale: TargetScale

    @cached_property
    def train_values(self) -> np.ndarray:
        return self.numbers.values[self.train]

    @cached_property
    def val_values(self) -> np.ndarray:
        return self.numbers.values[self.val]

    @property
    def outputs(self) -> str:
        return "number"

    @cached_property
    def moments(self) -> tuple[float, float]:
        """The mean and standard deviation of the training values."""
        return float(self.train_values.mean()), float(self.train_values.std()) or 1.0

    def matrix_of(self, nodes: np.ndarray) -> np.ndarray:
        """One standardised column."""
        return standardised(self.numbers.values[nodes], *self.moments)

    def from_matrix(self, rows: np.ndarray) -> np.ndarray:
        return unstandardised(rows, *self.moments)

    def figure(self, metric: str, truth: np.ndarray, predictions: np.ndarray) -> float:
        """Both are on the task's scale."""
        if metric == "r2":
            return metrics.r2(truth, predictions)
        return metrics.mae(self.scale.inverse(truth), self.scale.inverse(predictions))

    def score(self, predictions: np.ndarray) -> float:
        """The mean absolute error is negated, and taken as a share of the median's, so that it has no unit.

        It serves too where equal validation values leave R² undefined.
        """
        value = self.figure("r2", self.val_values, predictions) if self.metric == "r2" else np.nan
        return -self.figure("mae", self.val_values, predictions) / self._usual_error if np.isnan(value) else value

    @cached_property
    def _usual_error(self) -> float:
        return metrics.node_chance("mae", self.scale.inverse(self.train_values)) or 1.0


def standardised(values: np.ndarray, mean: float, deviation: float) -> np.ndarray:
    return ((values[:, None] - mean) / deviation).astype(np.float32)


def unstandardised(rows: np.ndarray, mean: float, deviation: float) -> np.ndarray:
    return mean + deviation * rows[:, 0].astype(np.float64)


def node_task(graph: Graph, parts: NodeParts, seed: int, test_size: int, metric: str | None) -> LabelTask | NumberTask:
    target = graph.visible_target(parts.name).restrict(mask_of(graph.num_nodes, parts.train, parts.val))
    common: dict[str, Any] = {"graph": without_answers(without_future(graph, parts)), "split": parts.name, "seed": seed}
    common |= {"test_size": test_size, "train": parts.train, "val": parts.val}
    if isinstance(target, Numbers):
        metric = metrics.chosen_metric(metric, metrics.NUMBER_METRICS, "a numeric target")
        if len(parts.train) and not np.ptp(target.values[target.known]):
            raise InputError("The target is the same number on all the nodes used, so there is nothing to predict.")
        scale = TargetScale.fit(target.values[parts.train])
        return NumberTask(**common, metric=metric, numbers=Numbers(scale.forward(target.values)), scale=scale)
    _require_varied(target)
    count, multilabel = len(target.classes), target.multilabel
    described = "label sets" if multilabel else f"{count:,} classes"
    metric = metrics.chosen_metric(metric, metrics.label_metrics(count, multilabel), described)
    return LabelTask(**common, metric=metric, labels=target)


def diagnostic_node_task(
    graph: Graph, split: SplitChoice, seed: int, metric: str | None = None
) -> LabelTask | NumberTask:
    """Only a named split's test part is held out. Without one, the nodes a fit would draw for it join validation."""
    parts = split_nodes(graph, split, seed)
    if (named := graph.node_split(split)) is not None:
        return node_task(graph, parts, seed, int(np.count_nonzero(~named.visible)), metric)
    val = np.sort(np.concatenate([parts.val, parts.test]))
    return node_task(graph, NodeParts(parts.train, val, val[:0], None), seed, len(parts.test), metric)


def require_classes(task: Task, model: str) -> None:
    if isinstance(task, NumberTask):
        raise InputError(
            f"The target is a number, and the model {model} needs classes. Choose another {option('model')}, "
            f"or use {option('task', 'link')}."
        )


def _require_varied(labels: Labels) -> None:
    if not labels.multilabel and len(labels.classes) < 2:
        raise InputError(
            f"Only one class ({labels.classes[0]}) is among the labels used, so there is nothing to predict. "
            f"Check the labels and {option('unlabelled')}, or use {option('task', 'link')}."
        )
    if not ((labels.counts > 0) & (labels.counts < np.count_nonzero(labels.known))).any():
        raise InputError("Every node has the same label set, which is one class, so there is nothing to predict.")
