"""One pass over the edges for what would take a sort, or a pass for each statistic, in NumPy or pandas."""

import numpy as np

from graphprobe.compute.jit import Doubles, FloatRows, Floats, Int32s, Int64s, OutDoubleRows, kernel
from graphprobe.compute.kernels import prefetch

_AHEAD = 16  # entries between asking for a node's row and using it


@kernel
def add_totals(nodes: Int32s, values: Doubles, out: OutDoubleRows) -> None:
    """For each node: how many values, their sum, sum of squares, sum of signed logarithms, least and greatest."""
    for row in range(len(nodes)):
        if row + _AHEAD < len(nodes):
            address = np.int64(out.ctypes.data) + 48 * nodes[row + _AHEAD]
            prefetch(address)
            prefetch(address + 40)
        node, value = nodes[row], values[row]
        if np.isfinite(value):
            size = np.log(np.float32(1 + abs(value)))
            out[node, 0] += 1
            out[node, 1] += value
            out[node, 2] += value * value
            out[node, 3] += size if value > 0 else -size
            out[node, 4], out[node, 5] = min(out[node, 4], value), max(out[node, 5], value)


@kernel
def extremes(indptr: Int64s, indices: Int32s, values: FloatRows, rows: Int64s) -> np.ndarray:
    """The least and the greatest of each column among the neighbours of `rows`; NaN without a neighbour."""
    width = values.shape[1]
    out = np.full((len(rows), 2 * width), np.nan, np.float32)
    for place, row in enumerate(rows):
        if indptr[row] < indptr[row + 1]:
            least, greatest = out[place, :width], out[place, width:]
            least[:], greatest[:] = np.inf, -np.inf
            for entry in range(indptr[row], indptr[row + 1]):
                if entry + _AHEAD < len(indices):
                    address = np.int64(values.ctypes.data) + 4 * width * indices[entry + _AHEAD]
                    prefetch(address)
                    prefetch(address + 4 * width - 4)
                other = indices[entry]
                for k in range(width):
                    least[k], greatest[k] = min(least[k], values[other, k]), max(greatest[k], values[other, k])
    return out


@kernel
def weighted_rows(source: Int32s, target: Int32s, weights: Floats, count: int, both: bool) -> tuple[np.ndarray, ...]:
    """CSR of the rows with a positive weight, one way or both, without loops. Each node's weights add up to 1."""
    indptr = np.zeros(count + 1, np.int64)
    for row in range(len(source)):
        if 0 < weights[row] < np.inf and source[row] != target[row]:
            indptr[source[row] + 1] += 1
            if both:
                indptr[target[row] + 1] += 1
    indptr = np.cumsum(indptr)
    free, indices, shares = indptr.copy(), np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32)
    for way in range(1 + both):
        starts, ends = (target, source) if way else (source, target)
        for row in range(len(source)):
            if 0 < weights[row] < np.inf and source[row] != target[row]:
                place = free[starts[row]]
                indices[place], shares[place], free[starts[row]] = ends[row], weights[row], place + 1
    for node in range(count):
        total = 0.0
        for entry in range(indptr[node], indptr[node + 1]):
            total += shares[entry]
        for entry in range(indptr[node], indptr[node + 1]):
            shares[entry] /= total
    return indptr, indices, shares


@kernel
def chosen_rows(indptr: Int64s, indices: Int32s, values: Floats, rows: Int64s) -> tuple[np.ndarray, ...]:
    """These rows of a CSR matrix. Empty values stay empty."""
    offsets = np.zeros(len(rows) + 1, np.int64)
    for place, row in enumerate(rows):
        offsets[place + 1] = offsets[place] + indptr[row + 1] - indptr[row]
    columns, entries = np.empty(offsets[-1], np.int32), np.empty(offsets[-1] if len(values) else 0, np.float32)
    for place, row in enumerate(rows):
        for k in range(indptr[row + 1] - indptr[row]):
            columns[offsets[place] + k] = indices[indptr[row] + k]
            if len(values):
                entries[offsets[place] + k] = values[indptr[row] + k]
    return offsets, columns, entries
