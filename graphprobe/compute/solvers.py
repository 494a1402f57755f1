"""Ridge regression, logistic regression, non-negative least squares and conjugate gradients."""

from collections.abc import Callable
from typing import Any

import numpy as np

from graphprobe.compute.backend import Backend, Rows
from graphprobe.compute.jit import FloatRows, kernel
from graphprobe.compute.linalg import multiply

_NEWTON_STEPS = 50
_SETTLED = 0.1  # once a step gains less log-likelihood than this, the next would gain next to none


@kernel
def cholesky(matrix: FloatRows) -> np.ndarray:
    """SciPy's holds the GIL, and NumPy's works in double precision."""
    return np.linalg.cholesky(matrix)


def ridge(products: np.ndarray, right: np.ndarray, penalty: float = 1, *, single: bool = False) -> np.ndarray:
    """(products + penalty I)^-1 right, in float32.

    With `single` the work is in float32 too, which suits a large kernel matrix. It is changed, then restored.
    """
    if not single:
        return np.linalg.solve(products + penalty * np.eye(len(products)), right).astype(np.float32)
    from scipy.linalg import cho_solve  # a slow import, which only the forecast needs

    diagonal = products.diagonal().copy()
    np.fill_diagonal(products, diagonal + penalty)
    factor = cholesky(products)
    np.fill_diagonal(products, diagonal)
    return cho_solve((factor.T, False), right, check_finite=False)


def logistic_regression(columns: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """By Newton's method from these weights, with a penalty of half their squares. `columns` has a row for each."""
    signs = np.where(positive, np.float32(-1), np.float32(1))

    def loss(weights: np.ndarray) -> float:
        margins = signs * (weights @ columns)
        return (margins.clip(min=0) + np.log1p(np.exp(-np.abs(margins)))).sum(dtype=np.float64) + weights @ weights / 2

    current = loss(weights)
    for _ in range(_NEWTON_STEPS):
        chances = (1 + np.tanh(weights @ columns / 2)) / 2
        weighted = columns * np.sqrt(chances * (1 - chances))
        gradient = columns @ (positive - chances) - weights
        step = ridge(weighted @ weighted.T, gradient)
        if gradient @ step / 2 < _SETTLED:
            return weights + step
        while (reached := loss(weights + step)) > current:  # where classes nearly separate, a whole step overshoots
            step /= 2
        weights, current = weights + step, reached
    return weights


def conjugate_gradients(
    backend: Backend,
    apply: Callable[[Rows], Rows],
    right: Rows,
    most_steps: int,
    *,
    precondition: Callable[[Rows], Rows] | None = None,
    least_residual: float = 0,
    least_gain: float = 0,
) -> Rows:
    """Solve `apply(x) = right`, with all columns as one vector.

    It stops at a residual of length `least_residual`, or once a step lowers the objective by less than the share
    `least_gain` of all that the steps have gained.
    """
    solution, residual, direction = (backend.map(multiply, right, factor) for factor in (0.0, 1.0, 0.0))
    previous, gained = 1.0, 0.0
    for _ in range(most_steps):
        guided = residual if precondition is None else precondition(residual)
        size = float(backend.sum(_dot, residual, guided))
        if size <= least_residual**2:
            break
        direction = backend.map(weighted_sum, direction, size / previous, guided, reuse=True)
        image = apply(direction)
        step = size / float(backend.sum(_dot, direction, image))
        solution = backend.map(_advance, solution, step, direction, reuse=True)
        residual = backend.map(_advance, residual, -step, image, reuse=True)
        previous, gained = size, gained + step * size
        if step * size < least_gain * gained:
            break
    return solution


def weighted_sum(block: Any, factor: float, other: Any) -> Any:
    return block * factor + other


def _advance(block: Any, step: float, direction: Any) -> Any:
    return block + direction * step


def _dot(left: Any, right: Any) -> Any:
    return left.ravel() @ right.ravel()
