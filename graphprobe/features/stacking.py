"""Stacking: one logit for each pair from a few columns of evidence, by cross-fitted logistic regression."""

from typing import NamedTuple

import numpy as np

from graphprobe.compute.solvers import logistic_regression
from graphprobe.features.scaling import Scaler

_FOLDS = 4
_MOST_SCALE = 1e6  # a column that would need more holds only rounding error


class Stacked(NamedTuple):
    """The weights and the bias are fitted on all pairs. `held_out` has each pair's logit from a fit without it."""

    weights: np.ndarray
    bias: float
    held_out: np.ndarray


def _log_odds(linked: np.ndarray) -> float:
    return float(np.log((np.count_nonzero(linked) + 1) / (np.count_nonzero(~linked) + 1)))


def stack(evidence: np.ndarray, linked: np.ndarray, groups: np.ndarray | None = None) -> Stacked:
    """The penalty is half the squared weights of the standardised columns. Pairs of one group share a fold."""
    columns = np.ones((evidence.shape[1] + 1, len(linked)), np.float32)
    columns[:-1] = evidence.T
    scaler = Scaler.fit(columns[:-1].T)
    scaler.scale[scaler.scale >= _MOST_SCALE] = 0
    columns[:-1] = scaler.transform(columns[:-1].T).T

    whole = logistic_regression(columns, linked, np.zeros(len(columns), np.float32))
    held_out = np.zeros(len(linked), np.float32)
    for fold in range(_FOLDS if scaler.scale.any() else 0):  # else the folds' biases alone would rank the pairs
        kept = (np.arange(len(linked)) if groups is None else groups) % _FOLDS != fold
        weights = logistic_regression(columns.compress(kept, axis=1), linked[kept], whole)
        # A fold that holds many of the links leaves few to its fit, whose lower bias would count against them.
        held_out[~kept] = weights @ columns.compress(~kept, axis=1) + _log_odds(linked) - _log_odds(linked[kept])
    weights = whole[:-1] * scaler.scale
    return Stacked(weights, float(whole[-1] - scaler.shift @ weights), held_out)
