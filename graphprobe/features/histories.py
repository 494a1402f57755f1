"""A neighbour's own neighbours as they were when a node is scored, such as a card's payments up to this one."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from graphprobe.data.blocks import in_threads
from graphprobe.tasks.horizons import UpToHorizons

_VALUES_AT_ONCE = 2**22


class Histories(NamedTuple):
    """Each node's distinct neighbours by one step, in the order in which they came."""

    moments: np.ndarray  # the distinct times
    keys: np.ndarray  # sorted: a node, then the place of a time among `moments`
    neighbours: np.ndarray
    offsets: np.ndarray  # where each node's begin

    @classmethod
    def of(cls, relations: UpToHorizons, relation: str | None, direction: str) -> "Histories":
        starts, ends, times = relations.timed_rows(relation, direction)
        moments, places = np.unique(times, return_inverse=True)
        order = np.argsort(keys := starts.astype(np.int64) << 32 | places, kind="stable")
        order = order[starts[order] != ends[order]]
        first = order[np.sort(np.unique(starts[order].astype(np.int64) << 32 | ends[order], return_index=True)[1])]
        sizes = np.bincount(starts[first], minlength=relations.num_nodes)
        return cls(moments, keys[first], ends[first], np.cumsum(sizes) - sizes)

    def _spans(self, first: sp.csr_array, horizons: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each entry of a first step, where its end's history starts, and where it stops for the entry's row."""
        known = np.searchsorted(self.moments, horizons, "right").repeat(np.diff(first.indptr))
        wanted, stop = first.indices.astype(np.int64) << 32 | known, np.empty(len(known), np.int64)
        order = np.argsort(wanted)  # in order, the searches are many times as fast
        stop[order] = np.searchsorted(self.keys, wanted[order])
        return self.offsets[first.indices], stop

    def log_degrees(self, first: sp.csr_array, horizons: np.ndarray) -> np.ndarray:
        """Their mean, by the weights of a `first` step from nodes with these `horizons`."""
        start, stop = self._spans(first, horizons)
        return _by_entry(first, first.data) @ np.log1p(stop - start)

    def means(self, first: sp.csr_array, horizons: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Of `values` two steps away. A stretch of a history is a difference of two running sums."""
        start, stop = self._spans(first, horizons)
        shares, size = (
            _by_entry(first, first.data / (stop - start).clip(1)),
            1 + _VALUES_AT_ONCE // (1 + len(self.keys)),
        )

        def some(column: int) -> np.ndarray:
            own = np.ascontiguousarray(values[:, column : column + size]).take(self.neighbours, axis=0)
            sums = np.zeros((len(own) + 1, own.shape[1]))
            np.cumsum(own, axis=0, dtype=np.float64, out=sums[1:])
            return (shares @ (sums.take(stop, axis=0) - sums.take(start, axis=0))).astype(np.float32)

        return np.hstack(in_threads(some, range(0, values.shape[1], size)))


def _by_entry(matrix: sp.csr_array, weights: np.ndarray) -> sp.csr_array:
    """Adds up, with these weights, a value for each entry of each row."""
    return sp.csr_array((weights, np.arange(len(weights)), matrix.indptr), (matrix.shape[0], len(weights)))
