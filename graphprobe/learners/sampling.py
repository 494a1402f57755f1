"""Samples of rows in which a rare class keeps its members, and whether two sets of rows are alike."""

from typing import NamedTuple

import numpy as np

_RARE_SHARE = 0.25  # of a sample, which the classes may claim evenly before the rest is drawn at random
_COMPARED_ROWS = 4096


class Sample(NamedTuple):
    """A row's weight is in proportion to the rows that it stands for. None where all stand for as many."""

    rows: np.ndarray | slice
    weights: np.ndarray | None


def sample_of(
    targets: np.ndarray, objective: str, size: int, random: np.random.Generator, weights: np.ndarray | None = None
) -> Sample:
    """About `size` of the rows, in order. `weights` are theirs, if they are a sample already."""
    count = len(targets)
    if count <= size:
        return Sample(slice(None), weights)
    claims = _RARE_SHARE * size / targets.shape[1] / targets.sum(axis=0, dtype=np.float64).clip(min=1)
    chances = np.zeros(count)
    for rare in np.flatnonzero(claims > size / count) if objective != "number" else ():
        np.maximum(chances, min(1, claims[rare]) * targets[:, rare], out=chances)
    if not chances.any():
        rows = np.sort(random.choice(count, size, replace=False))
        return Sample(rows, None if weights is None else weights[rows])
    chances[chances == 0] = (size - chances.sum()) / max(1, np.count_nonzero(chances == 0))
    rows = np.flatnonzero(random.random(count) < chances)
    weights = (1 if weights is None else weights[rows]) / chances[rows]
    return Sample(rows, (weights / weights.min()).astype(np.float32))


def evened(rows: int, weights: np.ndarray | None, count: int) -> np.ndarray | slice:
    """Places in a sample of `rows`, at most `count` of them, each as often as its weight calls for."""
    if weights is None:
        return slice(None, None, -(-rows // count))
    totals = np.cumsum(weights, dtype=np.float64)
    return np.searchsorted(totals, (np.arange(count) + 0.5) * totals[-1] / count)


def drifts(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether a column's mean, or its share of gaps, differs by a quarter of its spread and by far more than noise."""
    samples = (each[:: 1 + len(each) // _COMPARED_ROWS].astype(np.float64) for each in (first, second))
    first, second = (np.hstack([np.nan_to_num(each), np.isnan(each)]) for each in samples)
    gap = np.abs(first.mean(axis=0) - second.mean(axis=0)) / (np.vstack([first, second]).std(axis=0) + 1e-6)
    return bool((gap > max(0.25, 5 * np.sqrt(1 / len(first) + 1 / len(second)))).any())
