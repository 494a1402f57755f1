"""The headline metrics and their chance levels.

These run once per epoch or per penalty, over all labels at once, where scikit-learn's loop over labels would take
longer than the training step. They return what scikit-learn does, ties included.
"""

import numpy as np

HITS_K = 100
_FEW_EDGES = 500


def node_metric(classes: int, multilabel: bool) -> str:
    return "macro_ap" if multilabel else "roc_auc" if classes == 2 else "accuracy"


def node_score(metric: str, truth: np.ndarray, scores: np.ndarray) -> float:
    """`truth` holds class numbers, or a 0/1 matrix for macro_ap; `scores` has a column per class. NaN if undefined."""
    if metric == "accuracy":
        return float(np.mean(scores.argmax(axis=1) == truth)) if len(truth) else np.nan
    if metric == "roc_auc":
        return float(roc_auc(truth[:, None] == 1, scores[:, 1:2])[0])
    return defined_mean(average_precision(truth, scores))


def node_chance(metric: str, truth: np.ndarray) -> float:
    """What a model reaches that knows nothing of the node: the largest class's share, a half, or the prevalence."""
    if metric == "roc_auc":
        return 0.5
    if not len(truth):
        return np.nan
    if metric == "accuracy":
        return float(np.bincount(truth[truth >= 0], minlength=1).max() / len(truth))
    shares = truth.mean(axis=0, dtype=np.float64)
    return defined_mean(np.where(shares > 0, shares, np.nan))


def defined_mean(values: np.ndarray) -> float:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else np.nan


def _ranked(truth: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A row per label, best score first: whether each place is a positive, and the last place that it ties with."""
    scores = np.ascontiguousarray(-scores.T)
    order = np.argsort(scores, axis=1)
    ordered, places = np.take_along_axis(scores, order, axis=1), scores.shape[1]
    last = np.ones(scores.shape, bool)
    last[:, :-1] = ordered[:, 1:] != ordered[:, :-1]
    ends = np.minimum.accumulate(np.where(last, np.arange(places), places)[:, ::-1], axis=1)[:, ::-1]
    return np.take_along_axis(truth.T != 0, order, axis=1), ends


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.full(len(whole), np.nan), where=whole > 0)


def average_precision(truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """For each column; NaN where it has no positive."""
    positive, ends = _ranked(truth, scores)
    precision = np.take_along_axis(positive.cumsum(axis=1), ends, axis=1) / (ends + 1)
    return _share((precision * positive).sum(axis=1), positive.sum(axis=1))


def roc_auc(truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """For each column; NaN where it has one class."""
    positive, ends = _ranked(truth, scores)
    # Counting ties for the negatives and then for the positives, and averaging, gives each tie a half.
    negatives_ahead = (np.take_along_axis((~positive).cumsum(axis=1), ends, axis=1) * positive).sum(axis=1)
    positives_ahead = (np.take_along_axis(positive.cumsum(axis=1), ends, axis=1) * ~positive).sum(axis=1)
    pairs = positive.sum(axis=1) * (~positive).sum(axis=1)
    return _share(pairs - negatives_ahead + positives_ahead, 2 * pairs)


def hits_k(test_edges: int) -> int:
    """100, or a tenth of the test edges where they are few."""
    return HITS_K if test_edges >= _FEW_EDGES else max(1, test_edges // 10)


def link_metric(k: int) -> str:
    return f"hits@{k}"


def hits(positive: np.ndarray, negative: np.ndarray, k: int) -> float:
    """The share of edges scored strictly above the k-th best negative, so that ties count against."""
    k = min(k, len(negative))
    return float(np.mean(positive > np.partition(negative, -k)[-k]))


def hits_chance(k: int, negatives: int) -> float:
    return min(1.0, k / negatives)


def reciprocal_rank(positive: np.ndarray, negative: np.ndarray) -> float:
    """The mean of 1 / rank, with each edge ranked among all the negatives and behind those it ties with."""
    ahead = len(negative) - np.searchsorted(np.sort(negative), np.sort(positive), side="left")
    return float(np.mean(1 / (1 + ahead)))
