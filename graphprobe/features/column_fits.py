"""What the column encoder learns of each sort of column: measurements, counts and indicators."""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import numpy as np
import scipy.sparse as sp

from graphprobe.compute.linalg import column_squares

Curve: TypeAlias = tuple[np.ndarray, np.ndarray]  # knots and their heights; zero goes to zero

_KNOT_SHARES = 1 / (1 + np.exp(-np.linspace(-7, 7, 63)))
KNOTS = len(_KNOT_SHARES) + 1
_SORTED_ROWS = 1024

_FENCE = 2  # a measurement is clipped this many times the range of its middle 98% beyond that range
_CROWDED = 2  # it is spread out if its standard deviation is this many times the narrowest range that holds half of it
# Propagation reads the degree off a column's mean, so the mean stays, up to this many standard deviations.
_FURTHEST_MEAN = 3

_LONG_TAIL = 5  # of counts: their root mean square over their geometric mean
_LOG_SIZE = 3  # the root mean square that their logarithms may have, in usual sizes
_OTHER_UNIT = 10  # counts that are this many times the usual size are in another unit
_UNSEEN = 4  # a count is clipped at this many times the largest that was seen


class ColumnFit(NamedTuple):
    """A value for each column, as in `ColumnEncoder`, and the curves of some."""

    fill: np.ndarray
    shift: np.ndarray
    scale: np.ndarray
    low: np.ndarray
    high: np.ndarray
    curves: Mapping[int, Curve]


def fit_measurements(values: np.ndarray) -> ColumnFit:
    """`values` has NaN where there is none."""
    quantiles, low, high, means, deviations = _describe(values)
    fill, curves = means.copy(), {}
    for column in np.flatnonzero(deviations > _CROWDED * _narrowest_half(quantiles)).tolist():
        if deviations[column] > _CROWDED * _narrowest_half(np.unique(quantiles[:, column])):  # ties are no crowd
            own = np.sort(values[~np.isnan(values[:, column]), column]).astype(np.float64)
            curves[column] = curve = _spreading_curve(own, deviations[column])
            heights = np.interp(own, *curve)
            fill[column], means[column], deviations[column] = own[len(own) // 2], heights.mean(), heights.std()
            low[column], high[column] = curve[1][[0, -1]]
    varies = deviations > np.maximum(1e-9 * np.abs(means), 1e-37)
    scale = np.divide(1, deviations, out=np.zeros(len(means)), where=varies)
    reach = _FURTHEST_MEAN * deviations
    shift = (means - means.clip(-reach, reach)) * varies
    return ColumnFit(fill, shift, scale, (low - shift) * scale, (high - shift) * scale, curves)


def _describe(values: np.ndarray) -> list[np.ndarray]:
    """Each column's percentiles, its fences, and its mean and standard deviation within those."""
    missing = np.isnan(values)
    whole = not missing.any()
    some = np.random.default_rng(0).permutation(len(values))[:_SORTED_ROWS] if whole else slice(None)
    ordered = np.array(values[some].T, order="C")
    ordered.sort()
    counts = np.full(len(ordered), ordered.shape[1]) if whole else len(values) - missing.sum(axis=0)
    places = np.linspace(0, 1, 101) * (counts[:, None] - 1)
    places = np.where(np.arange(101) < 50, np.ceil(places), np.floor(places))  # inwards, past a small sample's outlier
    quantiles = np.take_along_axis(ordered, places.astype(np.intp), axis=1).T.astype(np.float64)

    span, largest = quantiles[-2] - quantiles[1], float(np.finfo(np.float32).max)
    low, high = (quantiles[1] - _FENCE * span).clip(min=-largest), (quantiles[-2] + _FENCE * span).clip(max=largest)
    flat = span <= 0  # its rare other values are all that it has to tell
    low[flat], high[flat] = np.nanmin(values[:, flat], axis=0), np.nanmax(values[:, flat], axis=0)

    # Moments about the median, in units of the range, keep their precision in float32.
    unit = (high - low).clip(1e-37, largest)
    offsets = values.clip(low.astype(np.float32), high.astype(np.float32))
    offsets -= quantiles[50].astype(np.float32)
    offsets /= unit.astype(np.float32)
    if not whole:
        offsets[missing] = 0
    known = len(values) if whole else counts
    means, squares = offsets.sum(axis=0) / known, column_squares(offsets) / known
    return [quantiles, low, high, quantiles[50] + means * unit, np.sqrt((squares - means**2).clip(min=0)) * unit]


def _narrowest_half(ordered: np.ndarray) -> np.ndarray:
    half = len(ordered) // 2
    return (
        (ordered[half:] - ordered[: len(ordered) - half]).min(axis=0) if half else np.inf * np.ones(ordered.shape[1:])
    )


def _knots(ordered: np.ndarray) -> np.ndarray:
    return np.sort(np.append(ordered[np.rint(_KNOT_SHARES * (len(ordered) - 1)).astype(int)], 0))


def _spreading_curve(ordered: np.ndarray, deviation: float) -> Curve:
    """The logarithm if that spreads the crowd. Else ranks, plus the values, so that two crowds stay far apart."""
    knots = _knots(ordered)
    if ordered[0] > 0 and (logs := np.log(ordered)).std() <= _narrowest_half(logs):
        return knots, np.log(knots.clip(min=knots[1]) / knots[1])
    ranks = (np.searchsorted(ordered, knots) + np.searchsorted(ordered, knots, "right") + 1) / (2 * len(ordered) + 2)
    heights = np.log(ranks / (1 - ranks)) + 2 * np.tanh((knots - ordered[len(ordered) // 2]) / deviation)
    return knots, heights - heights[np.searchsorted(knots, 0)]


def fit_counts(entries: sp.csr_array, others: int, indicators: int, has_unit: bool) -> tuple[ColumnFit, ColumnFit]:
    """For the columns of `entries`, and for `others` that are empty or, `indicators` of them, hold only ones.

    `has_unit` says that there are measurements, whose spread of 1 is then the usual size.
    """
    by_column = entries.tocsc()
    by_column.eliminate_zeros()
    starts, numbers, magnitudes = by_column.indptr, np.diff(by_column.indptr), np.abs(by_column.data, dtype=np.float64)
    sizes = np.sqrt(np.add.reduceat(magnitudes**2, starts[:-1]) / numbers)
    typical = np.exp(np.add.reduceat(np.log(magnitudes), starts[:-1]) / numbers)
    largest, curves = np.maximum.reduceat(magnitudes, starts[:-1]), {}
    tailed = sizes > _LONG_TAIL * typical
    plain = np.append(sizes[~tailed], np.ones(indicators))
    usual = 1 if has_unit or not len(plain) else np.quantile(plain, 0.5, method="lower")
    scale = np.where(sizes > _OTHER_UNIT * usual, usual / sizes, 1)
    if (small := sizes < usual / _OTHER_UNIT).any():  # lifted together, so that TF-IDF weights keep their proportions
        scale[small] = np.minimum(usual / np.median(sizes[small]), usual / sizes[small])
    for column in np.flatnonzero(tailed).tolist():
        own = np.sort(by_column.data[starts[column] : starts[column + 1]]).astype(np.float64)
        knots, unit = _knots(own), np.quantile(np.abs(own), 0.25, method="lower")
        curves[column] = knots, np.sign(knots) * np.log2(1 + np.abs(knots) / unit)
        heights = np.interp(own, *curves[column])
        scale[column] = usual * min(1, _LOG_SIZE / np.sqrt(np.mean(heights**2)))
        largest[column] = np.abs(heights).max()
    common = 1 if 1e-4 < usual < 1e4 else 1 / usual  # keeps squares within float32

    def fit(scale: np.ndarray, largest: np.ndarray, curves: Mapping[int, Curve]) -> ColumnFit:
        bound, zeros = _UNSEEN * np.maximum(largest * scale, usual) * common, np.zeros(len(scale))
        return ColumnFit(zeros, zeros, scale * common, -bound, bound, curves)

    return fit(scale, largest, curves), fit(np.ones(others), np.ones(others), {})
