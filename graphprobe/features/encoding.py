"""The fitted column encoder, through which every model and diagnostic sees a user's features.

A column that is mostly non-zero is a measurement, and gets unit variance. Indicators (0 or 1) have no unit, and
sparse counts share one, so both keep their proportions. A long tail is drawn in, a stray value is clipped, and gaps
get a column of their own. Zeros stay zeros, except in a measurement that lies far from zero.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import scipy.sparse as sp

from graphprobe.compute.backend import Backend, Rows, block_ranges
from graphprobe.data import Features, Graph
from graphprobe.data.arrays import compressed
from graphprobe.data.features import with_gaps
from graphprobe.features.column_fits import KNOTS, ColumnFit, fit_counts, fit_measurements
from graphprobe.features.scaling import rescale

_SAMPLE_VALUES = 2**24
_SAMPLE_ROWS = (4096, 65_536)  # of each kind of node
_ENTRIES_AT_ONCE = 2**20
_MOST_FLAGS = 256
_FLAG = 2  # which gives a flag unit variance where half the values are missing


@dataclass(frozen=True, eq=False)
class ColumnEncoder:
    """Gaps get `fill`, the `curved` columns go from `knots` to `heights`, and all are shifted, scaled and clipped.

    The encoded columns are the given ones, then one for each of `flagged` that marks its gaps.
    """

    fill: np.ndarray
    curved: np.ndarray
    knots: np.ndarray  # a row for each curved column, as has `heights`
    heights: np.ndarray
    shift: np.ndarray
    scale: np.ndarray
    low: np.ndarray
    high: np.ndarray
    flagged: np.ndarray

    @classmethod
    def of(cls, graph: Graph) -> "ColumnEncoder":
        assert graph.features is not None
        return cls.fit(graph.features, graph.gaps, None if graph.kinds is None else graph.kinds.codes)

    @classmethod
    def fit(
        cls, features: Features, gaps: sp.csr_array | None = None, kinds: np.ndarray | None = None
    ) -> "ColumnEncoder":
        """From a sample of the rows. A column's statistics leave out its gaps, and the kinds that have no value in it.

        For a float32 array that holds NaN, `data.features.find_gaps` gives the gaps.
        """
        nodes, rows = features.shape[0], _sample_rows(features, kinds)
        if len(rows) < nodes:
            features, gaps = features[rows], None if gaps is None else gaps[rows]
        sample = with_gaps(features, gaps, 0)
        codes = np.zeros(len(rows), np.intp) if kinds is None else kinds[rows]
        by_kind = np.array(
            [_nonzeros(sample if kinds is None else sample[codes == code]) for code in range(codes.max() + 1)]
        )
        has = (by_kind > 0) | ~by_kind.any(axis=0)  # for each kind and column
        own_gaps = _own_gaps(gaps, has, codes, sample.shape)
        known, nonzero = np.bincount(codes) @ has - np.diff(own_gaps.indptr), by_kind.sum(axis=0)
        indicator = _nonzeros(sample == 1) == nonzero
        measured = np.flatnonzero((2 * nonzero > known) & ~indicator)
        counts = np.flatnonzero((2 * nonzero <= known) & ~indicator)

        values = _columns(sample, measured)
        values = values if isinstance(values, np.ndarray) else values.toarray()
        if gaps is not None or kinds is not None:
            values = np.where(has[:, measured][codes] & ~own_gaps[:, measured].toarray(), values, np.float32(np.nan))
        measurements = fit_measurements(values)
        entries = _columns(sample, counts)
        entries = compressed(entries, entries != 0) if isinstance(entries, np.ndarray) else entries
        indicators, has_unit = int(np.count_nonzero(nonzero[indicator])), bool(measurements.scale.any())
        others = np.flatnonzero(indicator)
        fits = [measurements, *fit_counts(entries, len(others), indicators, has_unit)]
        return cls._joined([measured, counts, others], fits, _flagged(own_gaps, known))

    @classmethod
    def _joined(cls, places: list[np.ndarray], fits: list[ColumnFit], flagged: np.ndarray) -> "ColumnEncoder":
        order, largest = np.argsort(np.concatenate(places)), np.finfo(np.float32).max
        each = {
            name: np.concatenate([getattr(fit, name) for fit in fits])[order].clip(-largest, largest).astype(np.float32)
            for name in ("fill", "shift", "scale", "low", "high")
        }
        curves = {own[at]: curve for own, fit in zip(places, fits, strict=True) for at, curve in fit.curves.items()}
        knots, heights = np.reshape(list(curves.values()), (len(curves), 2, KNOTS)).transpose(1, 0, 2)
        return cls(**each, curved=np.array(list(curves), np.int64), knots=knots, heights=heights, flagged=flagged)

    @property
    def width(self) -> int:
        return len(self.scale) + len(self.flagged)

    def state(self) -> dict[str, np.ndarray]:
        return dict(vars(self))

    @classmethod
    def from_state(cls, arrays: Mapping[str, np.ndarray]) -> "ColumnEncoder":
        return cls(**{field.name: arrays[field.name] for field in fields(cls)})

    def transform(self, features: Features, gaps: sp.csr_array | None = None) -> Features:
        """In host memory, and as dense or as sparse as the features are."""
        if isinstance(features, np.ndarray):
            return _evened(*self._dense_steps(features, gaps))
        return self._sparse(features, gaps)

    def on(self, backend: Backend, features: Features, gaps: sp.csr_array | None = None) -> Rows | sp.csr_array:
        """Dense features come back as rows on the back end; sparse ones stay in host memory."""
        if isinstance(features, np.ndarray):
            prepared, *steps = self._dense_steps(features, gaps)
            return backend.map(_evened, backend.rows(prepared), *steps)
        return self._sparse(features, gaps)

    def _dense_steps(self, features: np.ndarray, gaps: sp.csr_array | None) -> list[np.ndarray]:
        """The arguments of `_evened`. Features without gaps or long tails are not copied."""
        prepared = with_gaps(features, gaps, self.fill)
        if len(self.curved) or len(self.flagged):
            prepared = np.hstack([prepared, self._flags(len(features), gaps).toarray()])
        for start, stop in (
            block_ranges(len(features), max(4096, _ENTRIES_AT_ONCE // self.width)) if len(self.curved) else ()
        ):
            for column, knots, heights in zip(self.curved, self.knots, self.heights, strict=True):
                prepared[start:stop, column] = np.interp(prepared[start:stop, column], knots, heights)
        steps = (self.shift, 0), (self.scale, 1), (self.low, 0), (self.high, _FLAG)
        return [prepared, *(np.pad(step, (0, len(self.flagged)), constant_values=flags) for step, flags in steps)]

    def _sparse(self, features: sp.csr_array, gaps: sp.csr_array | None) -> sp.csr_array:
        nodes, matrix = features.shape[0], with_gaps(features, gaps, self.fill)
        assert not isinstance(matrix, np.ndarray)
        if len(self.curved):
            matrix = matrix.tocsc()
            for column, knots, heights in zip(self.curved, self.knots, self.heights, strict=True):
                entries = matrix.data[matrix.indptr[column] : matrix.indptr[column + 1]]
                entries[:] = np.interp(entries, knots, heights)
            matrix = matrix.tocsr()
        if self.shift.any():
            matrix = matrix - sp.csr_array(np.ones((nodes, 1), np.float32)) @ sp.csr_array(self.shift[None])
        data = np.empty(matrix.nnz, np.float32)
        for start, stop in block_ranges(matrix.nnz, _ENTRIES_AT_ONCE):
            columns = matrix.indices[start:stop]
            steps = (step.take(columns) for step in (self.scale, self.low, self.high))
            data[start:stop] = _evened(matrix.data[start:stop], 0, *steps)
        matrix = sp.csr_array((data, matrix.indices, matrix.indptr), matrix.shape)
        return sp.hstack([matrix, self._flags(nodes, gaps)], "csr") if len(self.flagged) else matrix

    def _flags(self, nodes: int, gaps: sp.csr_array | None) -> sp.csr_array:
        if gaps is None:
            return sp.csr_array((nodes, len(self.flagged)), dtype=np.float32)
        return gaps[:, self.flagged].astype(np.float32) * _FLAG


def encoded_features(backend: Backend, graph: Graph) -> Rows | sp.csr_array:
    """The graph's features, through an encoder that is fitted to them."""
    assert graph.features is not None
    return ColumnEncoder.of(graph).on(backend, graph.features, graph.gaps)


def _evened(block: Any, shift: Any, scale: Any, low: Any, high: Any) -> Any:
    with np.errstate(over="ignore"):
        return rescale(block, shift, scale).clip(low, high)


def _sample_rows(features: Features, kinds: np.ndarray | None) -> np.ndarray:
    nodes, random = features.shape[0], np.random.default_rng(0)
    most = int(np.clip(_SAMPLE_VALUES * nodes // max(1, features.size), *_SAMPLE_ROWS))
    groups = [np.arange(nodes)] if kinds is None else [np.flatnonzero(kinds == code) for code in np.unique(kinds)]
    return np.sort(np.concatenate([own if len(own) <= most else random.choice(own, most, False) for own in groups]))


def _nonzeros(matrix: Features) -> np.ndarray:
    """In each column."""
    if isinstance(matrix, np.ndarray):
        return (matrix != 0).sum(axis=0, dtype=np.int32)
    return np.bincount(matrix.indices[matrix.data != 0], minlength=matrix.shape[1])


def _columns(matrix: Features, chosen: np.ndarray) -> Features:
    if len(chosen) == matrix.shape[1]:
        return matrix
    return matrix.take(chosen, axis=1) if isinstance(matrix, np.ndarray) else matrix[:, chosen]


def _own_gaps(gaps: sp.csr_array | None, has: np.ndarray, codes: np.ndarray, shape: tuple[int, ...]) -> sp.csc_array:
    """The gaps of those nodes whose kind has the column."""
    if gaps is None:
        return sp.csc_array(shape, dtype=bool)
    rows, columns = gaps.nonzero()
    own = has[codes[rows], columns]
    return sp.csc_array((np.ones(own.sum(), bool), (rows[own], columns[own])), shape)


def _flagged(gaps: sp.csc_array, known: np.ndarray) -> np.ndarray:
    """One column for each pattern of gaps, as the columns of an absent row all have the same."""
    missing, first = np.diff(gaps.indptr), dict[bytes, int]()
    rarer = np.minimum(missing, known)
    for column in np.argsort(-rarer, kind="stable")[: np.count_nonzero(rarer)]:
        first.setdefault(gaps.indices[gaps.indptr[column] : gaps.indptr[column + 1]].tobytes(), column)
    return np.sort(np.array(list(first.values())[:_MOST_FLAGS], np.int64))
