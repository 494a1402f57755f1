"""Centring columns and evening out their spreads."""

from typing import Any, NamedTuple

import numpy as np

from graphprobe.compute import linalg
from graphprobe.compute.backend import Backend, Rows


def rescale(block: Any, shift: Any, scale: Any) -> Any:
    return (block - shift) * scale


class Scaler(NamedTuple):
    """A float32 shift and scale for each column. A constant column has a scale of 0."""

    shift: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, rows: np.ndarray, *, evenness: float = 1, size: float = 1, least_spread: float = 0) -> "Scaler":
        """Columns get a spread of `size` on average: all the same at an `evenness` of 1, in proportion at 0.

        A column that varies less than `least_spread` is scaled as if it varied that much.
        """
        means = _means(rows)
        deviations, varies = _deviations(rows - means, means)
        scale = np.zeros(len(means), np.float32)
        if varies.any():
            spread = deviations[varies].clip(min=least_spread)
            scale[varies] = size / spread**evenness / np.sqrt(np.mean(spread ** (2 - 2 * evenness)))
        return cls(means, scale)

    def transform(self, rows: np.ndarray) -> np.ndarray:
        return rescale(rows, *self)


def standardised(rows: np.ndarray, least_spread: float) -> np.ndarray:
    return (rows - rows.mean(axis=0)) / np.maximum(rows.std(axis=0), least_spread)


def uncentred_scales(backend: Backend, rows: Rows) -> np.ndarray:
    """The scales to unit variance, for columns that keep their means."""
    squares = backend.sum(linalg.column_squares, rows) / rows.shape[0]
    variance = squares - linalg.column_means(backend, rows) ** 2
    # The floor keeps a nearly constant column, as on a regular graph, from swamping the rest.
    return (np.maximum(variance, 0.01 * squares) ** -0.5).astype(np.float32)


def _means(rows: np.ndarray) -> np.ndarray:
    return rows.mean(axis=0, dtype=np.float64).astype(np.float32)


def _deviations(centred: np.ndarray, means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's standard deviation, and whether it is more than rounding error."""
    deviations = np.sqrt(linalg.column_squares(centred) / len(centred), dtype=np.float64)
    return deviations, deviations > 1e-5 * np.abs(means)
