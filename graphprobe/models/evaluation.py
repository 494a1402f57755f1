"""Scoring predictions against the test part. Nothing else reads it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from sklearn.metrics import accuracy_score, average_precision_score, f1_score, roc_auc_score

from graphprobe import metrics
from graphprobe.models.tasks import LinkAnswers, LinkTask, NodeAnswers, NodeTask


@dataclass(frozen=True, eq=False)
class Evaluation:
    """NaN stands for undefined. `metrics` are those of the test part, the headline first."""

    validation: float
    chance: float
    metrics: Mapping[str, float]
    per_label: Mapping[str, np.ndarray] = field(default_factory=dict)  # each has a value for each of the classes
    threshold: float | None = None  # multi-label data: the probability from which a label is given

    @property
    def test(self) -> float:
        return next(iter(self.metrics.values()))


def evaluate(task: NodeTask | LinkTask, answers: NodeAnswers | LinkAnswers, predictions: np.ndarray) -> Evaluation:
    if isinstance(task, NodeTask) and isinstance(answers, NodeAnswers):
        return _evaluate_nodes(task, answers, predictions)
    assert isinstance(task, LinkTask) and isinstance(answers, LinkAnswers)
    return _evaluate_links(task, answers, predictions)


def _evaluate_links(task: LinkTask, answers: LinkAnswers, scores: np.ndarray) -> Evaluation:
    edges, negatives = scores[answers.edges], scores[answers.negatives]
    if not len(edges):
        return Evaluation(task.score(scores), np.nan, {task.metric: np.nan})
    truth, both = np.repeat([True, False], [len(edges), len(negatives)]), np.concatenate([edges, negatives])
    figures = {
        task.metric: metrics.hits(edges, negatives, answers.k),
        "mrr": metrics.reciprocal_rank(edges, negatives),
        "roc_auc": float(roc_auc_score(truth, both)),
        "average_precision": float(average_precision_score(truth, both)),
    }
    return Evaluation(task.score(scores), metrics.hits_chance(answers.k, len(negatives)), figures)


def _evaluate_nodes(task: NodeTask, answers: NodeAnswers, probabilities: np.ndarray) -> Evaluation:
    validation = metrics.node_score(task.metric, task.val_labels, probabilities[task.val])
    threshold = _best_threshold(task.val_labels, probabilities[task.val]) if task.multilabel else None
    if not len(answers.nodes):
        return Evaluation(validation, np.nan, {task.metric: np.nan}, threshold=threshold)

    scores, places = probabilities[answers.nodes], np.arange(len(task.classes))
    if threshold is None:
        truth, decided = answers.labels[:, None] == places, scores.argmax(axis=1)
    else:
        truth, decided = answers.labels > 0, scores >= threshold
    counts = truth.sum(axis=0)
    precision, area = np.full((2, len(places)), np.nan)
    for label in np.flatnonzero(counts):
        precision[label] = average_precision_score(truth[:, label], scores[:, label])
        if counts[label] < len(truth):
            area[label] = roc_auc_score(truth[:, label], scores[:, label])
    expected = truth if task.multilabel else answers.labels
    f1 = np.where(counts > 0, f1_score(expected, decided, labels=places, average=None, zero_division=0), np.nan)

    figures = {
        **({} if task.multilabel else {"accuracy": accuracy_score(expected, decided)}),
        "macro_ap": metrics.defined_mean(precision),
        "micro_ap": average_precision_score(truth.ravel(), scores.ravel()) if counts.any() else np.nan,
        "roc_auc": area[1] if task.metric == "roc_auc" else metrics.defined_mean(area),
        "macro_f1": metrics.defined_mean(f1),
        "micro_f1": f1_score(expected, decided, average="micro", zero_division=0),
    }
    per_label = {
        "test_nodes": counts.astype(float),
        "average_precision": precision,
        "chance": np.where(counts > 0, counts / len(truth), np.nan),
        "roc_auc": area,
        "f1": f1,
    }
    ordered = {name: float(figures[name]) for name in (task.metric, *figures)}
    return Evaluation(validation, metrics.node_chance(task.metric, answers.labels), ordered, per_label, threshold)


def _best_threshold(truth: np.ndarray, scores: np.ndarray) -> float:
    """The one threshold, for all labels, with the best micro F1 on these rows."""
    positives = np.sort(scores[truth > 0])
    if not len(positives):
        return 0.5
    found = len(positives) - np.searchsorted(positives, positives)
    given = scores.size - np.searchsorted(np.sort(scores, axis=None), positives)
    return float(positives[np.argmax(found / (given + len(positives)))])
