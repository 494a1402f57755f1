"""One logit for each pair from a few columns of evidence: logistic regression, solved by Newton's method."""

from typing import NamedTuple

import numpy as np

_FOLDS = 4
_MOST_STEPS = 50
_SETTLED = 0.1  # once a step gains less log-likelihood than this, the next would gain next to none


class Blend(NamedTuple):
    """The weights and the bias are fitted on all pairs. `held_out` has each pair's logit from a fit without it."""

    weights: np.ndarray
    bias: float
    held_out: np.ndarray


def fit_blend(evidence: np.ndarray, linked: np.ndarray) -> Blend:
    """The penalty is half the squared weights of the standardised columns."""
    columns = np.ones((evidence.shape[1] + 1, len(linked)), np.float32)
    columns[:-1] = evidence.T
    centre = columns[:-1].mean(axis=1)
    columns[:-1] -= centre[:, None]
    spread = columns[:-1].std(axis=1)
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-6)
    columns[:-1] *= scale[:, None]

    whole, held_out = _newton(columns, linked, np.zeros(len(columns), np.float32)), np.zeros(len(linked), np.float32)
    for fold in range(_FOLDS if scale.any() else 0):  # else the folds' biases alone would rank the pairs
        kept = np.arange(len(linked)) % _FOLDS != fold
        held_out[~kept] = _newton(columns.compress(kept, axis=1), linked[kept], whole) @ columns[:, fold::_FOLDS]
    weights = whole[:-1] * scale
    return Blend(weights, float(whole[-1] - centre @ weights), held_out)


def _newton(columns: np.ndarray, linked: np.ndarray, weights: np.ndarray) -> np.ndarray:
    signs = np.where(linked, np.float32(-1), np.float32(1))

    def loss(weights: np.ndarray) -> float:
        margins = signs * (weights @ columns)
        return (margins.clip(min=0) + np.log1p(np.exp(-np.abs(margins)))).sum(dtype=np.float64) + weights @ weights / 2

    current = loss(weights)
    for _ in range(_MOST_STEPS):
        chances = (1 + np.tanh(weights @ columns / 2)) / 2
        weighted = columns * np.sqrt(chances * (1 - chances))
        gradient = columns @ (linked - chances) - weights
        step = np.linalg.solve(weighted @ weighted.T + np.eye(len(weights)), gradient).astype(np.float32)
        if gradient @ step / 2 < _SETTLED:
            return weights + step
        while (reached := loss(weights + step)) > current:  # where classes nearly separate, a whole step overshoots
            step /= 2
        weights, current = weights + step, reached
    return weights
