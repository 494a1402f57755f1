"""Metrics together with each item's influence on them, so that differences between models get paired errors."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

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
    def pooled(cls, parts: Iterable[tuple[Any, "Measured"]], items: int) -> "Measured":
        """The mean over overlapping subsets of the items, less those where it is undefined."""
        values, influence = [], np.zeros(items)
        for rows, part in parts:
            if not np.isnan(part.value):
                values.append(part.value)
                np.add.at(influence, rows, part.influence)
        return cls(metrics.defined_mean(np.array(values)), influence / max(1, len(values)))

    @property
    def error(self) -> float:
        return float(np.linalg.norm(self.influence))

    def plus(self, other: "Measured", times: float = 1.0) -> "Measured":
        return Measured(self.value + times * other.value, self.influence + times * other.influence)


def node_measure(metric: str, truth: np.ndarray, scores: np.ndarray, positive: int | None = None) -> Measured:
    """`truth` is a 0/1 matrix, on single-label data too. Of two classes, `positive` is the one to be found."""
    if metric == "accuracy":
        return Measured.mean_of(truth[np.arange(len(truth)), scores.argmax(axis=1)].astype(np.float64))
    labels = np.flatnonzero(truth.any(axis=0)) if positive is None or metric == "macro_ap" else [positive]
    measure = roc_auc if metric == "roc_auc" else _average_precision
    return Measured.pooled(((slice(None), measure(truth[:, at] > 0, scores[:, at])) for at in labels), len(truth))


def explained(errors: np.ndarray, spreads: np.ndarray) -> Measured:
    """R², from each item's squared error and its squared distance from the mean."""
    if not (total := float(spreads.sum())):
        return Measured(np.nan, np.zeros(len(errors)))
    left = float(errors.sum()) / total
    return Measured(1 - left, (left * spreads - errors) / total)


def roc_auc(positive: np.ndarray, scores: np.ndarray) -> Measured:
    ranking = metrics.Ranking(positive, scores)
    return Measured(ranking.roc_auc, np.zeros(len(scores)) if np.isnan(ranking.roc_auc) else ranking.area_influence())


def _average_precision(positive: np.ndarray, scores: np.ndarray) -> Measured:
    ranking = metrics.Ranking(positive, scores)
    influence = ranking.precision_influence() if positive.any() else np.zeros(len(scores))
    return Measured(ranking.average_precision, influence)


def hits(linked: np.ndarray, scores: np.ndarray, share: float) -> Measured:
    """The share of edges above the best `share` of the negatives. A negative counts by moving that threshold."""
    edges, negatives = scores[linked], scores[~linked]
    strict, wanted, lax = (metrics.kth_best(negatives, int(times * share * len(negatives))) for times in (0.5, 1, 2))
    found, slope = Measured.mean_of(edges > wanted), np.mean((lax < edges) & (edges <= strict)) / (share * np.log(4))
    influence = np.empty(len(scores))
    influence[linked], influence[~linked] = found.influence, -slope * Measured.mean_of(negatives >= wanted).influence
    return Measured(found.value, influence)
