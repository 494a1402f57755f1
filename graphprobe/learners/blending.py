"""Weights for a mean of predictions that is no worse on validation than any of its parts."""

from collections.abc import Sequence

import numpy as np

from graphprobe.learners.problem import Problem

_LEAST_WEIGHT = 0.04  # a part with less is not worth running
_EVENNESS = 10  # validation rows' worth of doubt, which draws the weights together


def blended(weights: np.ndarray, predictions: Sequence[np.ndarray]) -> np.ndarray:
    return np.sum([np.float32(weight) * each for weight, each in zip(weights, predictions, strict=True) if weight], 0)


def blend_weights(problem: Problem, predictions: Sequence[np.ndarray], rivals: Sequence[np.ndarray] = ()) -> np.ndarray:
    """They add up to 1. `rivals` are further weights to be no worse than.

    The squared error chooses, being steadier than a metric that moves by whole rows. The weights then go towards
    the best single part as far as the metric demands.
    """
    from scipy.optimize import nnls

    sizes = 1 if problem.val_weights is None else np.sqrt(problem.val_weights)[:, None]
    errors = np.array([(sizes * (each - problem.val)).ravel() for each in predictions], np.float64)
    errors /= np.linalg.norm(errors, axis=1).min() + 1e-12
    doubt = np.sqrt(_EVENNESS / len(problem.val)) * np.eye(len(errors))
    system = np.vstack([errors.T, doubt, np.ones(len(errors))])
    weights = nnls(system, np.append(np.zeros(len(system) - 1), 1))[0]
    weights[weights < min(_LEAST_WEIGHT * weights.sum(), weights.max())] = 0
    weights /= weights.sum()

    def score(weights: np.ndarray) -> float:
        return problem.score(blended(weights, predictions))

    best = max([*np.eye(len(errors)), *rivals], key=score)
    floor = score(best)
    between = (share * weights + (1 - share) * best for share in np.linspace(1, 0.1, 10))
    return next((each for each in between if score(each) >= floor), best)
