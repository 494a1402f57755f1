"""The kernel learner without its search: columns weigh by how much they, and their groups, tell of the targets."""

from functools import partial

import numpy as np
from scipy.linalg import cho_solve

from graphprobe.compute import solvers
from graphprobe.compute.backend import block_ranges
from graphprobe.learners.kernel import similarities, squared_distances
from graphprobe.learners.quick import Path, ridge_steps

_MOST_COLUMNS = 144
_EXACT_UP_TO, _LANDMARKS = 2600, 512
_NOISE = 2  # a column's squared correlation with the targets counts from this many times that of noise
_ROWS_AT_ONCE = 128


def kernel_steps(columns: np.ndarray, groups: np.ndarray, targets: np.ndarray, objective: str) -> Path:
    """`columns` has a row for each feature, and `groups` a number: 1 for a node's own, and negative for components."""
    fit = len(targets)
    variances = columns[:, :fit].var(axis=1).astype(np.float64)
    shares = _shares(columns[:, :fit], variances, groups, targets) * (variances > 1e-8)
    kept = np.argsort(-shares, kind="stable")[:_MOST_COLUMNS]
    weights = shares[kept] / (2 * shares[kept].sum() * variances[kept] + 1e-12)  # for a mean squared distance of 1
    points = np.ascontiguousarray(columns[kept].T) * np.sqrt(weights, dtype=np.float32)
    others = points[: fit if fit <= _EXACT_UP_TO else _LANDMARKS]
    near = np.empty((len(points), len(others)), np.float32)
    for start, stop in block_ranges(len(points), _ROWS_AT_ONCE):
        near[start:stop] = similarities(squared_distances(points[start:stop], others))
    if len(others) == fit:
        return ridge_steps(near.__matmul__, targets, objective)
    among = partial(
        cho_solve,
        (solvers.cholesky(near[:_LANDMARKS] + np.eye(_LANDMARKS, dtype=np.float32) / 100).T, False),
        check_finite=False,
    )
    return ridge_steps(lambda weights: near @ among((weights.T @ near[:fit]).T), targets, objective)


def _shares(columns: np.ndarray, variances: np.ndarray, groups: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Of the squared distance: half by group, which keeps columns that act only together, and half by column."""
    y = targets - targets.mean(axis=0)
    excess = (np.square(columns @ y).sum(axis=1) / (variances * np.square(y).sum() + 1e-9) - _NOISE).clip(min=0)
    shares = np.zeros(len(groups))
    for group in np.unique(groups):
        own = groups == group
        strength = np.sqrt(excess[own].sum() / (excess.sum() + 1)) + (0.5 if abs(group) == 1 else 0.02)
        shape = np.sqrt(variances[own]) if group < 0 else variances[own]
        shares[own] = strength * shape / (shape.sum() + 1e-12)
    return shares / (shares.sum() + 1e-12) + excess / (excess.sum() + 9)
