"""Metrics together with each item's influence on them, so that differences between models get paired errors."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from graphprobe.tasks import metrics


@dataclass(frozen=True, eq=False)
class Measured:
    """The squares of `influence`, one for each item, add up to the sampling variance of `value`."""

    value: float
    influence: np.ndarray

    @classmethod
    def mean_of(cls, values: np.ndarray) -> "Measured":
        return cls(float(values.mean()), (values - values.mean()) / len(values))

    @classmethod
    def pooled(cls, parts: Iterable[tuple[np.ndarray | slice, "Measured"]], items: int) -> "Measured":
        """The mean over overlapping subsets of the items, less those where it is undefined."""
        values, influence = [], np.zeros(items)
        for rows, part in parts:
            if not np.isnan(part.value):
                values.append(part.value)
                influence[rows] += part.influence
        return cls(metrics.defined_mean(np.array(values)), influence / max(1, len(values)))

    @property
    def error(self) -> float:
        return float(np.linalg.norm(self.influence))

    def plus(self, other: "Measured", times: float = 1.0) -> "Measured":
        return Measured(self.value + times * other.value, self.influence + times * other.influence)


def node_measure(metric: str, truth: np.ndarray, scores: np.ndarray) -> Measured:
    """`truth` is a 0/1 matrix, on single-label data too."""
    if metric == "accuracy":
        return Measured.mean_of(truth[np.arange(len(truth)), scores.argmax(axis=1)].astype(np.float64))
    return roc_auc(truth[:, 1] > 0, scores[:, 1]) if metric == "roc_auc" else _macro_ap(truth, scores)


def roc_auc(positive: np.ndarray, scores: np.ndarray) -> Measured:
    ranking = metrics.Ranking(positive, scores)
    return Measured(ranking.roc_auc, np.zeros(len(scores)) if np.isnan(ranking.roc_auc) else ranking.area_influence())


def _macro_ap(truth: np.ndarray, scores: np.ndarray) -> Measured:
    labels, everyone = truth.any(axis=0), slice(None)
    rankings = metrics.rankings(truth[:, labels], scores[:, labels])
    parts = ((everyone, Measured(each.average_precision, each.precision_influence())) for each in rankings)
    return Measured.pooled(parts, len(truth))


def hits(linked: np.ndarray, scores: np.ndarray, share: float) -> Measured:
    """The share of edges above the best `share` of the negatives. A negative counts by moving that threshold."""
    edges, negatives = scores[linked], scores[~linked]
    strict, wanted, lax = (metrics.kth_best(negatives, int(times * share * len(negatives))) for times in (0.5, 1, 2))
    found, slope = Measured.mean_of(edges > wanted), np.mean((lax < edges) & (edges <= strict)) / (share * np.log(4))
    influence = np.empty(len(scores))
    influence[linked], influence[~linked] = found.influence, -slope * Measured.mean_of(negatives >= wanted).influence
    return Measured(found.value, influence)
