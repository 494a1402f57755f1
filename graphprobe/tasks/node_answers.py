"""The test nodes' targets, and what predictions reach on them."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from graphprobe.data import Graph, Labels, SplitChoice
from graphprobe.errors import InputError
from graphprobe.results import id_columns
from graphprobe.tasks import metrics
from graphprobe.tasks.node_splits import require_parts, split_nodes
from graphprobe.tasks.nodes import LabelTask, NodeTask, NumberTask, node_task
from graphprobe.tasks.task import Answers, Evaluation

T = TypeVar("T", bound=NodeTask)

TOP_PRECISION = "precision_top_1pct"

_RARE = 0.1  # of the known nodes, or a fifth of an even share if that is less
_TOP = 0.01
_LEAST_LABELLED = 5
_MOST_CLASSES = 10_000
_MOST_PROBABILITIES = 2**31  # nodes times classes


@dataclass(frozen=True, eq=False)
class NodeAnswers(Answers, Generic[T]):
    task: T
    nodes: np.ndarray
    truth: np.ndarray

    def _table(self, predicted: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """A row for every node of a kind that has a target, with its part of the split."""
        task, kinds = self.task, self.task.graph.kinds
        parts = np.full(task.graph.num_nodes, "none", object)
        parts[task.train], parts[task.val], parts[self.nodes] = "train", "validation", "test"
        rows = slice(None) if kinds is None else np.isin(kinds.codes, kinds.codes[parts != "none"])
        return id_columns(task.graph, rows) | {name: own[rows] for name, own in {"part": parts, **predicted}.items()}


class LabelAnswers(NodeAnswers[LabelTask]):
    """`truth` is like the task's labels. A class that the task lacks is -1, which no model predicts."""

    def evaluate(self, predictions: np.ndarray) -> Evaluation:
        task, rarest = self.task, self.task.rarest
        settings: dict[str, Any] = {}
        validation = metrics.node_score(task.metric, task.val_labels, predictions[task.val], rarest)
        if task.multilabel:  # the probability from which a label is given
            settings["threshold"] = _pooled(task.val_labels > 0, predictions[task.val]).best_threshold
        if not len(self.nodes):
            return Evaluation(validation, np.nan, {task.metric: np.nan}, settings=settings)

        scores, places = predictions[self.nodes], np.arange(len(task.classes))
        if task.multilabel:
            truth, decided = self.truth > 0, scores >= settings["threshold"]
        else:
            truth, decided = (classes[:, None] == places for classes in (self.truth, scores.argmax(axis=1)))
        counts, given, found = (np.count_nonzero(part, axis=0) for part in (truth, decided, truth & decided))
        precision, area = np.array([(r.average_precision, r.roc_auc) for r in metrics.rankings(truth, scores)]).T
        f1 = np.divide(2 * found, counts + given, out=np.full(len(places), np.nan), where=counts > 0)
        wanted = counts.sum() if task.multilabel else len(truth)  # a class that the task lacks has no column

        rare, two = {}, len(places) == 2 and not task.multilabel
        if task.metric == "average_precision" or _has_rare_class(task.labels):
            settings["rare_class"] = task.classes.tolist()[rarest]
            top = metrics.Ranking(truth[:, rarest], scores[:, rarest]).top_precision(_TOP)
            rare = {"average_precision": precision[rarest], TOP_PRECISION: top if counts[rarest] else np.nan}

        figures = {
            **rare,
            **({} if task.multilabel else {"accuracy": found.sum() / len(truth)}),
            "macro_ap": metrics.defined_mean(precision),
            "micro_ap": _pooled(truth, scores).average_precision,
            "roc_auc": area[1] if two else metrics.defined_mean(area),
            "macro_f1": metrics.defined_mean(f1),
            "micro_f1": 2 * found.sum() / max(1, wanted + given.sum()),
        }
        chance = np.where(counts > 0, counts / len(truth), np.nan)
        by_label = {"test_nodes": counts, "average_precision": precision, "chance": chance, "roc_auc": area, "f1": f1}
        per_label = {
            label: {name: float(values[place]) for name, values in by_label.items()}
            for place, label in enumerate(task.classes.tolist())
        }
        ordered = {name: float(figures[name]) for name in (task.metric, *figures)}
        return Evaluation(
            validation, metrics.node_chance(task.metric, self.truth, rarest), ordered, per_label, settings
        )

    def columns(self, predictions: np.ndarray) -> dict[str, np.ndarray]:
        classes = self.task.classes
        likeliest = {} if self.task.multilabel else {"predicted": classes[predictions.argmax(axis=1)]}
        each = {f"p_{name}": predictions[:, place] for place, name in enumerate(classes.tolist())}
        return self._table(likeliest | each)


def _has_rare_class(labels: Labels) -> bool:
    share = labels.counts.min() / np.count_nonzero(labels.known)
    return not labels.multilabel and share <= _RARE * min(1, 2 / len(labels.classes))


def _pooled(truth: np.ndarray, scores: np.ndarray) -> metrics.Ranking:
    return metrics.Ranking(truth.ravel(), scores.ravel())


class NumberAnswers(NodeAnswers[NumberTask]):
    """`truth` is in the target's own unit, and so are the columns."""

    def evaluate(self, predictions: np.ndarray) -> Evaluation:
        task, scale, predicted = self.task, self.task.scale, predictions[self.nodes]
        validation = task.figure(task.metric, task.val_values, predictions[task.val])
        truth = scale.forward(self.truth)
        figures = {name: task.figure(name, truth, predicted) for name in (task.metric, *metrics.NUMBER_METRICS)}
        if scale.unit:
            figures["r2_original"] = metrics.r2(self.truth, scale.inverse(predicted))
        settings = {"scale": scale.name, "scale_formula": scale.formula}
        return Evaluation(validation, metrics.node_chance(task.metric, self.truth), figures, settings=settings)

    def columns(self, predictions: np.ndarray) -> dict[str, np.ndarray]:
        return self._table({"predicted": self.task.scale.inverse(predictions)})


def hold_out_nodes(
    graph: Graph, split: SplitChoice, seed: int, metric: str | None = None
) -> tuple[NodeTask, NodeAnswers]:
    """The split that `split` names, or one drawn with the seed."""
    target, parts = graph.visible_target(None), split_nodes(graph, split, seed)
    if parts.name is None and (labelled := np.count_nonzero(target.known)) < _LEAST_LABELLED:
        raise InputError(f"Too few labels to split: {_LEAST_LABELLED} labelled nodes are needed, not {labelled}.")
    require_parts(parts.train, parts.val, parts.name)
    task = node_task(graph, parts, seed, len(parts.test), metric)
    if isinstance(task, NumberTask):
        assert graph.numbers is not None
        return task, NumberAnswers(task, parts.test, graph.numbers.values[parts.test])
    classes = task.classes
    if len(classes) > _MOST_CLASSES or len(classes) * graph.num_nodes > _MOST_PROBABILITIES:
        raise InputError(
            f"{len(classes):,} classes on {graph.num_nodes:,} nodes are past the limits of {_MOST_CLASSES:,} classes "
            f"and {_MOST_PROBABILITIES:,} probabilities. Check that the label column holds classes and not ids."
        )
    return task, LabelAnswers(task, parts.test, _labels_of(graph.visible_labels(None), parts.test, classes))


def _labels_of(labels: Labels, nodes: np.ndarray, classes: np.ndarray) -> np.ndarray:
    if labels.multilabel:
        return labels.matrix[nodes].toarray()
    kept = np.isin(labels.classes, classes)
    return np.where(kept, np.cumsum(kept) - 1, -1)[labels.codes[nodes]]
