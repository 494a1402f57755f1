"""The metrics and their chance levels.

They return what scikit-learn does, ties included. Its import takes longer than a whole fit of a small graph, and its
loop over labels longer than a training step.
"""

import re
from collections.abc import Iterator, Sequence
from statistics import NormalDist

import numpy as np

from graphprobe.errors import InputError, option

Z90 = NormalDist().inv_cdf(0.95)  # standard errors on each side of a 90% interval
HITS_K = 100
_FEW_EDGES = 500

NUMBER_METRICS = ("r2", "mae")
_NAMES = {
    "roc_auc": "ROC-AUC",
    "macro_ap": "macro average precision",
    "average_precision": "average precision",
    "r2": "R²",
    "mae": "mean absolute error",
    "mrr": "mean reciprocal rank",
}


def label_metrics(classes: int, multilabel: bool) -> tuple[str, ...]:
    """Those that suit such labels, the default first."""
    if multilabel:
        return "macro_ap", "roc_auc"
    if classes == 2:
        return "roc_auc", "average_precision", "accuracy", "macro_ap"
    return "accuracy", "roc_auc", "macro_ap"


def node_metric(classes: int, multilabel: bool) -> str:
    return label_metrics(classes, multilabel)[0]


def chosen_metric(asked: str | None, suitable: Sequence[str], target: str) -> str:
    """The metric that was asked for, or else the first that suits the target."""
    if asked is None:
        return suitable[0]
    name = str(asked).strip().lower()
    if re.sub(r"@[1-9][0-9]{0,8}$", "@K", name) not in suitable:
        raise InputError(f"{option('metric', asked)} does not suit {target}. Choose from: {', '.join(suitable)}.")
    return name


def metric_name(metric: str) -> str:
    return _NAMES.get(metric, metric.replace("hits", "Hits").replace("ndcg", "NDCG").replace("mrr", "MRR"))


def merit(metric: str, value: float) -> float:
    """A figure as a key to choose by: higher is better, and an undefined one is the worst."""
    return -np.inf if np.isnan(value) else -value if metric == "mae" else value


def node_score(metric: str, truth: np.ndarray, scores: np.ndarray, positive: int = 1) -> float:
    """NaN if undefined. For r2 and mae, both hold numbers.

    Otherwise `truth` holds class numbers or a 0/1 matrix, and `scores` has a column per class. `positive` is the
    class whose average precision counts.
    """
    if metric in NUMBER_METRICS:
        return r2(truth, scores) if metric == "r2" else mae(truth, scores)
    if metric == "accuracy":
        return float(np.mean(scores.argmax(axis=1) == truth)) if len(truth) else np.nan
    if metric == "average_precision":
        return Ranking(truth == positive, scores[:, positive]).average_precision
    if metric == "roc_auc" and truth.ndim == 1 and scores.shape[1] == 2:
        return Ranking(truth == 1, scores[:, 1]).roc_auc
    each = rankings(truth if truth.ndim == 2 else truth[:, None] == np.arange(scores.shape[1]), scores)
    return defined_mean(np.array([one.roc_auc if metric == "roc_auc" else one.average_precision for one in each]))


def node_chance(metric: str, truth: np.ndarray, positive: int = 1) -> float:
    """What the best prediction reaches that is the same for every node."""
    if metric == "roc_auc":
        return 0.5
    if not len(truth):
        return np.nan
    if metric in NUMBER_METRICS:
        return 0.0 if metric == "r2" else mae(truth, np.median(truth, keepdims=True))
    if metric == "average_precision":
        return float(np.mean(truth == positive))
    counts = truth.sum(axis=0, dtype=np.float64) if truth.ndim == 2 else np.bincount(truth[truth >= 0], minlength=1)
    return float(counts.max() if metric == "accuracy" else defined_mean(counts[counts > 0])) / len(truth)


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

    def top_precision(self, share: float) -> float:
        """The share of positives among this share of the items, from the top. Items tied at the cut count evenly."""
        count = int(np.ceil(share * len(self._all)))
        cut = self._all[-count]
        above, tied = self._scores > cut, self._scores == cut
        return float(self._positive[above].sum() + (count - above.sum()) * self._positive[tied].mean()) / count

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


def link_score(metric: str, edges: np.ndarray, negatives: np.ndarray, k: int) -> float:
    """From the scores of edges and of negatives. `k` is that of Hits@K."""
    if metric == "mrr":
        return reciprocal_rank(edges, negatives)
    if metric.startswith("hits"):
        return hits(edges, negatives, k)
    scores = np.concatenate([edges, negatives])
    ranking = Ranking(np.arange(len(scores)) < len(edges), scores)
    return ranking.roc_auc if metric == "roc_auc" else ranking.average_precision


def link_chance(metric: str, edges: int, negatives: int, k: int) -> float:
    """What random scores reach."""
    if metric == "mrr":
        return float(np.mean(1 / np.arange(1, negatives + 2)))
    if metric.startswith("hits"):
        return hits_chance(k, negatives)
    return 0.5 if metric == "roc_auc" else edges / (edges + negatives)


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
