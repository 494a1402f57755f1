"""Metrics together with each item's influence on them, so that differences between models get paired errors."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from graphprobe import metrics


@dataclass(frozen=True, eq=False)
class Measured:
    """The squares of `influence`, one for each item, add up to the sampling variance of `value`."""

    value: float
    influence: np.ndarray

    @classmethod
    def mean_of(cls, values: np.ndarray) -> "Measured":
        return cls(float(values.mean()), (values - values.mean()) / len(values))

    @classmethod
    def pooled(cls, parts: Iterable[tuple[np.ndarray, "Measured"]], items: int) -> "Measured":
        """The mean over overlapping subsets of the items, less those where it is undefined."""
        defined = [(rows, part) for rows, part in parts if not np.isnan(part.value)]
        influence = np.zeros(items)
        for rows, part in defined:
            influence[rows] += part.influence / len(defined)
        return cls(metrics.defined_mean(np.array([part.value for _, part in defined])), influence)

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


def _share_below(scores: np.ndarray, others: np.ndarray) -> np.ndarray:
    others = np.sort(others)
    return (np.searchsorted(others, scores, "left") + np.searchsorted(others, scores, "right")) / (2 * len(others))


def roc_auc(positive: np.ndarray, scores: np.ndarray) -> Measured:
    """With DeLong's influences."""
    influence = np.zeros(len(scores))
    if positive.all() or not positive.any():
        return Measured(np.nan, influence)
    wins = Measured.mean_of(_share_below(scores[positive], scores[~positive]))
    influence[positive] = wins.influence
    influence[~positive] = -Measured.mean_of(_share_below(scores[~positive], scores[positive])).influence
    return Measured(wins.value, influence)


def _macro_ap(truth: np.ndarray, scores: np.ndarray) -> Measured:
    """A positive counts through its own precision, and every node through that of the positives ranked below it."""
    labels, influence, values = np.flatnonzero(truth.any(axis=0)), np.zeros(len(truth)), []
    for positive, ranks in zip(truth.T[labels] > 0, -scores.T[labels], strict=True):
        order = np.argsort(ranks)
        positive, ranks = positive[order], ranks[order]
        places = np.searchsorted(ranks, ranks[positive], "right")  # the end of each positive's tie
        precision = np.cumsum(positive)[places - 1] / places
        found, diluted = (np.bincount(places - 1, part / places, len(ranks)) for part in (1, precision))
        own = positive * np.cumsum(found[::-1])[::-1] - np.cumsum(diluted[::-1])[::-1]
        own[positive] += precision - precision.mean()
        influence[order] += own / (len(places) * len(labels))
        values.append(precision.mean())
    return Measured(metrics.defined_mean(np.array(values)), influence)


def hits(linked: np.ndarray, scores: np.ndarray, share: float) -> Measured:
    """The share of edges above the best `share` of the negatives. A negative counts by moving that threshold."""
    edges, negatives = scores[linked], scores[~linked]
    ahead = share * len(negatives)
    strict, wanted, lax = np.sort(negatives)[::-1][
        np.clip([ahead / 2, ahead, 2 * ahead], 1, len(negatives)).astype(int) - 1
    ]
    found, slope = Measured.mean_of(edges > wanted), np.mean((lax < edges) & (edges <= strict)) / (share * np.log(4))
    influence = np.empty(len(scores))
    influence[linked], influence[~linked] = found.influence, -slope * Measured.mean_of(negatives >= wanted).influence
    return Measured(found.value, influence)
