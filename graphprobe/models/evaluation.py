"""Scoring predictions against the test part. Nothing else reads it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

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
    ranking = metrics.Ranking(np.arange(len(edges) + len(negatives)) < len(edges), np.concatenate([edges, negatives]))
    figures = {
        task.metric: metrics.hits(edges, negatives, answers.k),
        "mrr": metrics.reciprocal_rank(edges, negatives),
        "roc_auc": ranking.roc_auc,
        "average_precision": ranking.average_precision,
    }
    return Evaluation(task.score(scores), metrics.hits_chance(answers.k, len(negatives)), figures)


def _evaluate_nodes(task: NodeTask, answers: NodeAnswers, probabilities: np.ndarray) -> Evaluation:
    validation = metrics.node_score(task.metric, task.val_labels, probabilities[task.val])
    threshold = _pooled(task.val_labels > 0, probabilities[task.val]).best_threshold if task.multilabel else None
    if not len(answers.nodes):
        return Evaluation(validation, np.nan, {task.metric: np.nan}, threshold=threshold)

    scores, places = probabilities[answers.nodes], np.arange(len(task.classes))
    if threshold is None:
        truth, decided = (classes[:, None] == places for classes in (answers.labels, scores.argmax(axis=1)))
    else:
        truth, decided = answers.labels > 0, scores >= threshold
    counts, given, found = (np.count_nonzero(part, axis=0) for part in (truth, decided, truth & decided))
    precision, area = np.array([(each.average_precision, each.roc_auc) for each in metrics.rankings(truth, scores)]).T
    f1 = np.divide(2 * found, counts + given, out=np.full(len(places), np.nan), where=counts > 0)
    wanted = counts.sum() if task.multilabel else len(truth)  # a class that the task lacks has no column

    figures = {
        **({} if task.multilabel else {"accuracy": found.sum() / len(truth)}),
        "macro_ap": metrics.defined_mean(precision),
        "micro_ap": _pooled(truth, scores).average_precision,
        "roc_auc": area[1] if task.metric == "roc_auc" else metrics.defined_mean(area),
        "macro_f1": metrics.defined_mean(f1),
        "micro_f1": 2 * found.sum() / max(1, wanted + given.sum()),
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


def _pooled(truth: np.ndarray, scores: np.ndarray) -> metrics.Ranking:
    return metrics.Ranking(truth.ravel(), scores.ravel())
