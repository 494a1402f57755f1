"""Learners that take a fraction of a second, for measuring what the full ones would reach.

Each gets rows of which the first have targets, and yields ever less regularised predictions for the others.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np
from scipy.special import expit, ndtr, ndtri

from graphprobe.learners.problem import shares_of
from graphprobe.learners.tree_kernel import SKETCH, add_tree

Path = Iterator[np.ndarray]

_RATE, _RATE_OF_SEVERAL = 0.17, 0.27  # a tree that serves several outputs does less for each
_ROUNDS_AT_ONCE, _MOST_ROUNDS = 5, 150
_SHRINKING_ROWS = 50  # a leaf steps as if it had so many more rows, with nothing to correct
_BINNED_ROWS = 4096
_LEAST_PENALTY = 0.02  # in units of the kernel's diagonal
_MOST_STEPS = 60
_PATIENCE, _LEAST_GAIN = 2, 3e-3
_SMALL_ERROR = 0.3  # of that of guessing; below it, a gain must be as large as there


def binned(column: np.ndarray, size: int) -> np.ndarray:
    """The column as fewer than `size` ranges, which are narrower in the tails. A gap is 0."""
    sample = np.sort(column[:: 1 + len(column) // _BINNED_ROWS])
    if not (known := int(np.searchsorted(sample, np.nan))):
        return np.zeros(len(column), np.uint8)
    cuts = np.unique(sample[(_levels(size - 2) * (known - 1)).astype(int)])
    return ((1 + np.searchsorted(cuts, column)) * (column == column)).astype(np.uint8)


@cache
def _levels(count: int) -> np.ndarray:
    return (np.linspace(0, 1, count) + ndtr(np.linspace(-4, 4, count))) / 2


def normal_scores(bins: np.ndarray) -> np.ndarray:
    """Each bin's rank as a normal score, with a mean of 0, which a gap gets too."""
    counts = np.bincount(bins)[1:]
    shares = counts / max(1, counts.sum())
    scores = ndtri(np.where(counts, shares.cumsum() - shares / 2, 0.5))
    return np.append(0, scores - shares @ scores).astype(np.float32)[bins]


def boosting(bins: np.ndarray, targets: np.ndarray, objective: str, random: np.random.Generator) -> Path:
    """Gradient-boosted trees whose leaves hold all outputs."""
    if objective == "classes" and targets.shape[1] == 2:
        yield from map(_both_classes, boosting(bins, targets[:, 1:], "labels", random))
        return
    (fit, outputs), width = targets.shape, bins.shape[1]
    prior = shares_of(targets)
    start = {"number": targets.mean(axis=0), "classes": prior, "labels": prior / (1 - prior)}[objective]
    logits = np.tile(start if objective == "number" else np.log(start), (len(bins), 1))
    sketch, tops = np.zeros((fit, SKETCH + 1), np.float32), bins.max(axis=0).astype(np.int32)
    depth, used = int(np.clip(np.log2(fit / 100), 3, 6)), min(width, max(16, round(3 * width**0.5)))
    rate = _RATE if outputs == 1 else _RATE_OF_SEVERAL
    for done in range(1, _MOST_ROUNDS + 1):
        given = _outputs(logits[:fit], objective)
        errors, curvatures = targets - given, np.ones_like(given) if objective == "number" else given * (1 - given)
        if outputs <= SKETCH:
            sketch[:, :outputs] = errors
        else:  # splits are chosen for a few random mixtures of the outputs
            sketch[:, :SKETCH] = errors @ random.standard_normal((outputs, SKETCH), np.float32)
        sketch[:, SKETCH] = random.random(fit, np.float32) < 0.7
        columns = np.sort(random.permutation(width)[:used]).astype(np.int32)
        penalty = max(2, _SHRINKING_ROWS * float(curvatures.mean()))
        add_tree(bins, tops, columns, sketch, errors, curvatures, depth, rate, penalty, logits)
        if not done % _ROUNDS_AT_ONCE:
            yield _outputs(logits[fit:], objective)


def _both_classes(second: np.ndarray) -> np.ndarray:
    return np.hstack([1 - second, second])


def _outputs(logits: np.ndarray, objective: str) -> np.ndarray:
    if objective != "classes":
        return logits.copy() if objective == "number" else expit(logits)
    odds = np.exp(np.minimum(logits, 60))
    return odds / (odds @ np.ones((odds.shape[1], 1), np.float32))


def ridge_steps(kernel_times: Callable[[np.ndarray], np.ndarray], targets: np.ndarray, objective: str) -> Path:
    """Kernel ridge regression by conjugate residuals, where stopping early does what a larger penalty would.

    `kernel_times` multiplies the kernel between all rows and those with targets, whose diagonal is about 1.
    """
    if objective == "classes" and targets.shape[1] == 2:
        yield from map(_both_classes, ridge_steps(kernel_times, targets[:, 1:], "labels"))
        return
    fit, mean = len(targets), targets.mean(axis=0)

    def image(weights: np.ndarray) -> np.ndarray:
        rows = kernel_times(weights)
        rows -= rows[:fit].mean(axis=0)  # which fits an intercept
        rows[:fit] += _LEAST_PENALTY * weights
        return rows

    residual, direction, predicted, previous = targets - mean, np.float32(0), mean, np.float32(1)
    for step in range(1, _MOST_STEPS + 1):
        rows = image(residual)
        size = max(np.vdot(residual, rows[:fit]), np.float32(1e-12))
        direction, previous = rows + size / previous * direction, size
        length = np.vdot(residual, direction[:fit]) / (np.vdot(direction[:fit], direction[:fit]) + np.float32(1e-20))
        residual, predicted = residual - length * direction[:fit], predicted + length * direction[fit:]
        if step < 8 or not step % (1 + step // 8):
            yield predicted


def sharpened(scores: np.ndarray, truth: np.ndarray, objective: str) -> np.ndarray:
    """Least-squares scores, for three or more classes as probabilities that can be blended with those of trees."""
    if objective != "classes" or scores.shape[1] == 2:
        return scores
    scores = scores - scores.max(axis=1, keepdims=True)
    best, least = scores, np.inf
    for factor in np.geomspace(40, 2.5, 9):
        chances = _outputs(np.float32(factor) * scores, "classes")
        if (error := float(np.square(chances - truth).sum())) > least:
            break
        best, least = chances, error
    return best


def stopped_early(paths: Sequence[Path], truth: np.ndarray) -> np.ndarray:
    """The paths' predictions one after another, from the step at which together they have the least squared error."""
    least, best, waited = np.inf, truth, 0
    small = _SMALL_ERROR * float(np.square(truth - truth.mean(axis=0)).sum())
    for predicted in map(np.concatenate, zip(*paths, strict=True)):
        error = float(np.square(predicted - truth).sum())
        waited = 0 if error + _LEAST_GAIN * max(error, small) < least else waited + 1
        least, best = (error, predicted) if error < least else (least, best)
        if waited == _PATIENCE:
            break
    return best
