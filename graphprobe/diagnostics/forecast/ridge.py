"""Ridge regression as a surrogate for a network: a very wide ReLU layer, trained to the end, solves just this."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from itertools import chain
from typing import Any, Protocol

import numpy as np

from graphprobe.compute import linalg, operators, solvers
from graphprobe.compute.backend import Backend, LocalBackend, block_ranges, namespace
from graphprobe.data import Adjacency
from graphprobe.features.aggregates import COLUMNS_AT_ONCE, random_layer, relu_units
from graphprobe.features.propagation import propagate
from graphprobe.tasks.folds import Fold, Sample

RANDOM_UNITS = 512
_KERNEL_ROWS = 32  # at once, so that the steps of the formula stay in the cache
_PENALTY_STEP = 3
_FIRST_PENALTY = 1.35  # in units of a row's mean square
_MOST_PENALTY = 40
_CHOOSING_NODES = 1000  # held out


class Ridge(Protocol):
    def path(self, fold: Fold, truth: np.ndarray) -> Callable[[float], np.ndarray]:
        """From a penalty to the held nodes' offsets from the mean. `truth` is the sample's, the same at every call."""


class KernelRidge:
    """Exact, at a cost that is cubic in the nodes and does not depend on the columns."""

    def __init__(self, products: Sequence[np.ndarray]) -> None:
        """`products` holds the inner products of the nodes, for each part of the input."""
        lengths = np.sqrt(reduce(np.add, map(np.diag, products)).clip(min=1e-12))
        self._kernel = matrix = np.empty_like(products[0])
        for start, stop in block_ranges(len(matrix), _KERNEL_ROWS):
            summed = reduce(np.add, (part[start:stop, start:] for part in products))
            matrix[start:stop, start:] = tangent_kernel(summed, lengths[start:stop, None] * lengths[start:])
            matrix[stop:, start:stop] = matrix[start:stop, stop:].T
        means = matrix.mean(axis=1)
        matrix -= means - means.mean() / 2
        matrix -= (means - means.mean() / 2)[:, None]
        spread = np.diag(matrix).mean()
        matrix *= 1 / spread if spread > 1e-2 * means.mean() else 0  # else the inputs are all alike

    def path(self, fold: Fold, truth: np.ndarray) -> Callable[[float], np.ndarray]:
        rows, targets = self._kernel[fold.fit], fold.targets(truth)
        inner, across = rows.take(fold.fit, axis=1), rows.take(fold.held, axis=1)
        return lambda penalty: across.T @ solvers.ridge(inner, targets, penalty, single=True)


def tangent_kernel(products: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The neural tangent kernel of one ReLU layer, to within 1% of its peak, without the slow arc cosine."""
    cosines = products / lengths
    squared_sines = (1 - cosines * cosines).clip(min=0)
    return lengths * (1 + cosines - np.sqrt(squared_sines) / np.pi - (1 - 2 / np.pi) * squared_sines)


class FeatureRidge:
    """On the inputs beside some random ReLU units of them, at a cost that is linear in the nodes."""

    def __init__(self, local: LocalBackend, inputs: np.ndarray, units: int, seed: int) -> None:
        """`inputs` are centred, and their rows have a mean square of 1."""
        self._local, self._rows = local, local.rows(inputs)
        self._sums: dict[int, np.ndarray] = {}
        if units:
            hidden = local.map(relu_units, self._rows, *random_layer(inputs.shape[1], units, seed))
            hidden = linalg.centre(local, hidden)
            spread = local.sum(linalg.column_squares, hidden).sum() / len(inputs)
            self._rows = local.map(_side_by_side, self._rows, hidden, float(max(spread, 1e-6) ** -0.5))

    def _sums_over(self, piece: np.ndarray, truth: np.ndarray) -> np.ndarray:
        if id(piece) not in self._sums:
            rows = self._local.take(self._rows, piece), self._local.rows(truth[piece])
            self._sums[id(piece)] = self._local.sum(_moments, *rows).astype(np.float32)
        return self._sums[id(piece)]

    def path(self, fold: Fold, truth: np.ndarray) -> Callable[[float], np.ndarray]:
        local, width = self._local, self._rows.shape[1]
        sums = reduce(np.add, (self._sums_over(piece, truth) for piece in fold.pieces))
        products, totals, right = np.hsplit(sums, [width, width + 1])
        right, held = right - totals * truth[fold.fit].mean(axis=0), local.take(self._rows, fold.held)

        def predict(penalty: float) -> np.ndarray:
            weights = solvers.ridge(products, right, penalty)
            return local.collect(local.map(linalg.times, held, weights))

        return predict


def _moments(block: Any, truth: Any) -> Any:
    return namespace(block).hstack([linalg.gram(block), linalg.column_sums(block)[:, None], block.T @ truth])


def _side_by_side(inputs: Any, hidden: Any, scale: float) -> Any:
    return namespace(inputs).hstack([inputs * 0.5**0.5, hidden * (scale * 0.5**0.5)])


@dataclass(frozen=True, eq=False)
class OwnVectors:
    """A GCN that has a vector of its own for each node, as one without features comes to have.

    Its kernel is Â⁴, and training starts by moving its predictions along that kernel times the labels.
    """

    backend: Backend
    adjacency: Adjacency
    nodes: np.ndarray

    def path(self, fold: Fold, truth: np.ndarray) -> Callable[[float], np.ndarray]:
        backend, targets, pieces = self.backend, fold.targets(truth), []
        smoother = backend.matrix(operators.smoother(self.adjacency))
        for start, stop in block_ranges(targets.shape[1], COLUMNS_AT_ONCE):
            known = np.zeros((self.adjacency.num_nodes, stop - start), np.float32)
            known[self.nodes[fold.fit]] = targets[:, start:stop]
            [rows] = deque(propagate(backend, [smoother] * 4, backend.rows(known)), maxlen=1)
            pieces.append(backend.local.collect(backend.take(rows, self.nodes[fold.held])))
        return lambda penalty: np.hstack(pieces)


@dataclass(frozen=True, eq=False)
class Predicted:
    """Offsets from the class shares, for the held nodes of one fold after another."""

    full: np.ndarray
    half: np.ndarray | None  # with half the nodes to fit on


def cross_predict(ridge: Ridge, sample: Sample, least_penalty: float, halves: bool) -> Predicted:
    """The penalty is chosen on the first folds. It is a ratio of noise to signal, and so suits any number of nodes."""
    folds, truth = sample.folds, sample.truth

    def path(fold: Fold) -> Callable[[float], np.ndarray]:
        return cache(ridge.path(fold, truth))

    count = 1 + int(np.searchsorted(np.cumsum([len(fold.held) for fold in folds]), _CHOOSING_NODES))
    first = [path(fold) for fold in folds[:count]]
    wanted = truth[np.concatenate([fold.held for fold in folds[:count]])] - truth.mean(axis=0)

    def correlation(penalty: float) -> float:
        predicted = np.concatenate([each(penalty) for each in first])
        return float(np.vdot(predicted, wanted) / max(float(np.linalg.norm(predicted)), 1e-20))

    penalty = _climb(correlation, least_penalty)
    full = np.concatenate([each(penalty) for each in chain(first, map(path, folds[count:]))])
    return Predicted(full, np.concatenate([path(fold)(penalty) for fold in sample.halves]) if halves else None)


def _climb(quality: Callable[[float], float], least: float) -> float:
    penalty, best = _FIRST_PENALTY, quality(_FIRST_PENALTY)
    for step in (1 / _PENALTY_STEP, _PENALTY_STEP):
        while least <= penalty * step <= _MOST_PENALTY and (value := quality(penalty * step)) > best:
            penalty, best = penalty * step, value
        if penalty != _FIRST_PENALTY:
            break
    return penalty
