"""The metrics and their chance levels.

They return what scikit-learn does, ties included. Its import takes longer than a whole fit of a small graph, and its
loop over labels longer than a training step.
"""

from collections.abc import Iterator
from statistics import NormalDist

import numpy as np

Z90 = NormalDist().inv_cdf(0.95)  # standard errors on each side of a 90% interval
HITS_K = 100
_FEW_EDGES = 500


def node_metric(classes: int, multilabel: bool) -> str:
    return "macro_ap" if multilabel else "roc_auc" if classes == 2 else "accuracy"


def metric_name(metric: str) -> str:
    return {"roc_auc": "ROC-AUC", "macro_ap": "macro average precision"}.get(metric, metric.replace("hits", "Hits"))


def node_score(metric: str, truth: np.ndarray, scores: np.ndarray) -> float:
    """NaN if undefined. For r2 and mae, both hold numbers.

    Otherwise `truth` holds class numbers, or a 0/1 matrix for macro_ap, and `scores` has a column per class.
    """
    if metric in ("r2", "mae"):
        return r2(truth, scores) if metric == "r2" else mae(truth, scores)
    if metric == "accuracy":
        return float(np.mean(scores.argmax(axis=1) == truth)) if len(truth) else np.nan
    if metric == "roc_auc":
        return Ranking(truth == 1, scores[:, 1]).roc_auc
    return defined_mean(np.array([each.average_precision for each in rankings(truth, scores)]))


def node_chance(metric: str, truth: np.ndarray) -> float:
    """What the best prediction reaches that is the same for every node."""
    if metric == "roc_auc":
        return 0.5
    if not len(truth):
        return np.nan
    if metric in ("r2", "mae"):
        return 0.0 if metric == "r2" else mae(truth, np.median(truth, keepdims=True))
    if metric == "accuracy":
        return float(np.bincount(truth[truth >= 0], minlength=1).max() / len(truth))
    shares = truth.mean(axis=0, dtype=np.float64)
    return defined_mean(np.where(shares > 0, shares, np.nan))


def r2(truth: np.ndarray, predicted: np.ndarray) -> float:
    """NaN where the truth does not vary."""
    return float(1 - np.mean((truth - predicted) ** 2) / truth.var()) if len(truth) and np.ptp(truth) else np.nan


def mae(truth: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.abs(truth - predicted).mean()) if len(truth) else np.nan


def defined_mean(values: np.ndarray) -> float:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else np.nan


class Ranking:
    """Where the positives stand among all items. Sorting values is several times as fast as sorting their places."""

    def __init__(self, positive: np.ndarray, scores: np.ndarray) -> None:
        self._positive, self._scores = positive, scores
        self._all, self._found = np.sort(scores), np.sort(scores[positive])
        self._below = np.searchsorted(self._all, self._found)

    def _positives_and_items_ahead(self) -> tuple[np.ndarray, np.ndarray]:
        """Of each positive, counting itself and its ties."""
        return len(self._found) - np.searchsorted(self._found, self._found), len(self._all) - self._below

    @property
    def average_precision(self) -> float:
        """NaN without a positive."""
        return defined_mean(np.divide(*self._positives_and_items_ahead()))

    @property
    def roc_auc(self) -> float:
        """By Mann and Whitney's sum of ranks. NaN without both classes."""
        count = len(self._found)
        ranks = (self._below + np.searchsorted(self._all, self._found, "right")).sum() / 2
        return (
            float((ranks - count**2 / 2) / (count * (len(self._all) - count))) if 0 < count < len(self._all) else np.nan
        )

    def precision_influence(self) -> np.ndarray:
        """Each item's influence on the average precision, of which there must be one.

        A positive counts through its own precision, and every item through that of the positives ranked below it.
        """
        found, ahead = self._positives_and_items_ahead()
        precision, below = found / ahead, np.searchsorted(self._found, self._scores, "right")
        raised, diluted = (np.append(0, np.cumsum(part / ahead))[below] for part in (1, precision))
        return (self._positive * (raised + precision[below - 1] - precision.mean()) - diluted) / len(found)

    def area_influence(self) -> np.ndarray:
        """Each item's influence on the ROC-AUC, of which there must be one (DeLong et al., 1988)."""
        positives, negatives, area = len(self._found), len(self._all) - len(self._found), self.roc_auc
        among_found = _mid_ranks(self._found, self._scores)
        beaten = (_mid_ranks(self._all, self._scores) - among_found) / negatives
        return np.where(self._positive, (beaten - area) / positives, (1 - among_found / positives - area) / negatives)

    @property
    def best_threshold(self) -> float:
        """The least score to call positive, for the best F1. A half without a positive."""
        found, given = self._positives_and_items_ahead()
        return float(self._found[np.argmax(found / (given + len(found)))]) if len(found) else 0.5


def _mid_ranks(ordered: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """How many of the ordered values lie below each score, with ties as halves."""
    return (np.searchsorted(ordered, scores, "left") + np.searchsorted(ordered, scores, "right")) / 2


def rankings(truth: np.ndarray, scores: np.ndarray) -> Iterator[Ranking]:
    """One for each column of a 0/1 matrix."""
    return map(Ranking, np.ascontiguousarray(truth.T != 0), np.ascontiguousarray(scores.T))


def hits_k(test_edges: int) -> int:
    """100, or a tenth of the test edges where they are few."""
    return HITS_K if test_edges >= _FEW_EDGES else max(1, test_edges // 10)


def link_metric(k: int) -> str:
    return f"hits@{k}"


def hits(positive: np.ndarray, negative: np.ndarray, k: int) -> float:
    """The share of edges scored strictly above the k-th best negative, so that ties count against."""
    return float(np.mean(positive > kth_best(negative, k)))


def kth_best(scores: np.ndarray, k: int) -> float:
    k = min(max(k, 1), len(scores))
    return np.partition(scores, -k)[-k]


def hits_chance(k: int, negatives: int) -> float:
    return min(1.0, k / negatives)


def reciprocal_rank(positive: np.ndarray, negative: np.ndarray) -> float:
    """The mean of 1 / rank, with each edge ranked among all the negatives and behind those it ties with."""
    ahead = len(negative) - np.searchsorted(np.sort(negative), np.sort(positive), side="left")
    return float(np.mean(1 / (1 + ahead)))
