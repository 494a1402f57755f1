"""Kernel ridge regression with the kernel exp(−distance), where validation weighs groups of columns."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit, log_softmax, ndtri, softmax

from graphprobe.compute import solvers
from graphprobe.data.blocks import in_blocks, in_threads
from graphprobe.learners.problem import Problem, State
from graphprobe.learners.sampling import sample_of

_SEARCH_ROWS = 1600
_EXACT_UP_TO = 4500  # training rows; with more, landmarks stand for them (the Nyström method)
_LANDMARK_WORK = 3e10  # rows times landmarks squared
LARGE = 30_000  # from here on trees lead, so the search is brief and the landmarks are few
_KNOTS = 33
_SWEEPS = 2
_ROWS_AT_ONCE = 2048


@dataclass(frozen=True, eq=False)
class Kernel:
    state: State

    def predict(self, x: np.ndarray) -> np.ndarray:
        state = self.state

        def scores(rows: slice) -> np.ndarray:
            points = _scaled(x[rows].take(state["used"], axis=1), state) * state["weights"]
            return similarities(squared_distances(points, state["landmarks"])) @ state["coefficients"]

        return _calibrated(np.vstack(in_blocks(scores, len(x), _ROWS_AT_ONCE)), state)


def fit_kernel(
    problem: Problem, x: np.ndarray, val_x: np.ndarray, groups: np.ndarray, gains: np.ndarray | None = None
) -> Kernel:
    """`groups` has a number for each column: negative for components, which keep their proportions.

    `gains`, such as those of trees, add a group in which each column weighs by its gain.
    """
    random, large = np.random.default_rng([problem.seed, 22]), len(x) > LARGE
    order = _shuffled(problem.train, problem.objective, LARGE, random)[0]
    val_order, val_weights = _shuffled(problem.val, problem.objective, LARGE // 4, random, problem.val_weights)
    # A rare class is fitted at its share of the sample. The calibration brings it back to its true one.
    prior = problem.shares
    centre = prior if problem.objective == "number" else problem.train[order].mean(axis=0)
    y, val_y = problem.train[order] - centre, problem.val[val_order] - centre
    state = _scaling(x[order[:8192]], groups < 0)
    points, val_points = _scaled(x[order], state), _scaled(val_x[val_order], state)

    memberships = [groups == group for group in np.unique(groups)] + [_correlations(points, y) ** 2]
    shares = np.array(
        memberships + ([] if gains is None else [gains / np.maximum(points.var(axis=0), 0.1)]), np.float32
    )
    shares /= np.maximum(2 * shares @ points.var(axis=0), 1e-9)[:, None]  # for a mean squared distance of 1
    size = _SEARCH_ROWS // (2 if large else 1)
    weights, penalty = _search(points[:size], y[:size], val_points[:size], val_y[:size], shares)

    weights = np.sqrt(weights @ shares).astype(np.float32)
    used = np.flatnonzero(weights) if weights.any() else np.arange(1)
    points, val_points = (each[:, used] * weights[used] for each in (points, val_points))
    count = len(x) if len(x) <= _EXACT_UP_TO else 512 if large else int((_LANDMARK_WORK / len(x)) ** 0.5)
    landmarks = points[:count]
    solve, near = _solver(points, y, landmarks), similarities(squared_distances(val_points, landmarks))
    coefficients = min(
        in_threads(solve, [penalty / 3, penalty, penalty * 3]), key=lambda each: _loss(near @ each, val_y)
    )
    state = {name: values[used] for name, values in state.items()}
    state |= {"used": used, "weights": weights[used], "landmarks": landmarks, "coefficients": coefficients}
    state |= {"prior": prior, "objective": np.array(problem.objective)}
    return Kernel(state | {"link": _calibration(near @ coefficients, problem.val[val_order], val_weights, state)})


def _shuffled(
    targets: np.ndarray, objective: str, size: int, random: np.random.Generator, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """A sample's rows in random order, and their weights."""
    rows, weights = sample_of(targets, objective, size, random, weights)
    rows = np.arange(len(targets))[rows]
    order = random.permutation(len(rows))
    return rows[order], np.ones(len(rows)) if weights is None else weights[order]


def _scaling(sample: np.ndarray, components: np.ndarray) -> dict[str, np.ndarray]:
    """For each column, knots and their images: normal scores, or for a component a straight line."""
    knots, images = np.zeros((2, sample.shape[1], _KNOTS), np.float32)
    levels = np.linspace(0.005, 0.995, _KNOTS)
    for place, column in enumerate(np.sort(sample.T, axis=1)):
        if len(column := column[~np.isnan(column)]) and column[0] < column[-1]:
            knots[place] = column[np.linspace(0, len(column) - 1, _KNOTS).round().astype(int)]
            knots[place, 1:-1] = column[(levels[1:-1] * len(column)).astype(int)]
            ranks = np.mean([np.searchsorted(column, knots[place], side) for side in ("left", "right")], axis=0)
            images[place] = knots[place] if components[place] else ndtri((ranks / len(column)).clip(0.005, 0.995))
            scaled = np.interp(column, knots[place], images[place])
            images[place] -= scaled.mean()
            if components[place]:
                images[place] /= max(scaled.std(), 1e-6) ** 0.5
    return {"knots": knots, "images": images}


def _scaled(x: np.ndarray, state: State) -> np.ndarray:
    """A gap gets the mean, which is 0."""
    columns = np.ascontiguousarray(x.T).copy()
    for column, knots, images in zip(columns, state["knots"], state["images"], strict=True):
        column[:] = np.interp(column, knots, images)
    return np.ascontiguousarray(np.nan_to_num(columns, copy=False).T)


def _correlations(points: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each column's correlation with the targets, over all of them, divided by its spread."""
    return np.linalg.norm(points.T @ y, axis=1) / len(y) / points.var(axis=0).clip(min=0.1)


def squared_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    squares = points @ (-2 * others).T
    squares += np.einsum("ij,ij->i", points, points)[:, None]
    squares += np.einsum("ij,ij->i", others, others)
    return squares


def similarities(squares: np.ndarray) -> np.ndarray:
    """In place. The floor rounds off the kernel's tip, where rounding errors would be magnified."""
    np.sqrt(np.add(squares.clip(min=0, out=squares), np.float32(0.01), out=squares), out=squares)
    return np.exp(np.negative(squares, out=squares), out=squares)


def _loss(scores: np.ndarray, y: np.ndarray) -> float:
    return float(np.mean((scores - y) ** 2))


def _search(
    points: np.ndarray, y: np.ndarray, val_points: np.ndarray, val_y: np.ndarray, shares: np.ndarray
) -> tuple[np.ndarray, float]:
    """Each group's weight and the penalty, changed one at a time while the validation error falls."""
    both = np.vstack([points, val_points])

    def distances(share: np.ndarray) -> np.ndarray:
        scaled = both[:, share > 0] * np.sqrt(share[share > 0])
        return squared_distances(scaled, scaled[: len(points)])

    squares = np.array(in_threads(distances, list(shares)))

    def error(settings: np.ndarray) -> float:
        near = similarities(np.tensordot(settings[:-1].astype(np.float32), squares, 1))
        return _loss(near[len(y) :] @ solvers.ridge(near[: len(y)], y, settings[-1], single=True), val_y)

    settings = np.append(np.full(len(shares), 1 / len(shares)), 0.2)
    least = error(settings)
    places = np.eye(len(settings), dtype=bool)
    for sweep in range(_SWEEPS):
        for moved in (places[-1], *places[:-1], ~places[-1]):
            if settings[moved].any():
                factors = (0 if sweep and moved.sum() == 1 and not moved[-1] else 1 / 4, 4)
                trials = [np.where(moved, settings * factor, settings) for factor in factors]
                # With no group left, a signal too faint for this sample would be lost to all the rows.
                trials = [each for each in trials if each[:-1].any()]
                errors = in_threads(error, trials)
                if min(errors) < least:
                    least, settings = min(errors), trials[int(np.argmin(errors))]
    return settings[:-1], float(settings[-1])


def _solver(points: np.ndarray, y: np.ndarray, landmarks: np.ndarray) -> Callable[[float], np.ndarray]:
    """From a penalty to the landmarks' coefficients."""
    among = similarities(squared_distances(landmarks, landmarks))
    if len(landmarks) == len(points):
        return lambda penalty: solvers.ridge(among.copy(), y, max(penalty, 0.01), single=True)

    def moments(rows: slice) -> tuple[np.ndarray, np.ndarray]:
        near = similarities(squared_distances(points[rows], landmarks)).astype(np.float64)
        return near.T @ near, near.T @ y[rows]

    products, right = (np.sum(each, axis=0) for each in zip(*in_blocks(moments, len(points), 4096), strict=True))
    return lambda penalty: solvers.ridge(products + penalty * among, right, 1e-4 * penalty)


def _logits(scores: np.ndarray, link: np.ndarray, state: State) -> np.ndarray:
    prior = state["prior"]
    base = np.log(prior) if state["objective"] == "classes" else np.log(prior / (1 - prior))
    return link[0] * scores + link[1] * base


def _calibrated(scores: np.ndarray, state: State) -> np.ndarray:
    if state["objective"] == "number":
        return scores + state["prior"]
    logits = _logits(scores, state["link"], state)
    return softmax(logits, axis=1) if state["objective"] == "classes" else expit(logits)


def _calibration(scores: np.ndarray, truth: np.ndarray, weights: np.ndarray, state: State) -> np.ndarray:
    """The weights of the scores and of the classes' shares that turn them into probabilities."""
    from scipy.optimize import minimize

    start, scores = np.array([4.0, 1.0]), scores.astype(np.float64)
    if state["objective"] == "number":
        return start

    def loss(link: np.ndarray) -> float:
        logits = _logits(scores, link, state)
        exclusive = state["objective"] == "classes"
        fit = truth * log_softmax(logits, axis=1) if exclusive else log_expit((2 * truth - 1) * logits)
        return float(np.sum(((link - start) / (10, 1)) ** 2) - weights @ fit.sum(axis=1)) / len(truth)

    return minimize(loss, start, bounds=[(0.1, 100), (0, 3)]).x.astype(np.float32)
