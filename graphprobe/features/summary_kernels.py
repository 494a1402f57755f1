"""One pass over the edges for what would take a sort, or a pass for each statistic, in NumPy or pandas."""

import numpy as np

from graphprobe.compute.jit import (
    Doubles,
    FloatRows,
    Floats,
    Int32s,
    Int64s,
    OutDoubleRows,
    OutFloatRows,
    OutFloats,
    OutInt32s,
    OutInt64s,
    kernel,
)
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
            out[node, 4] = value if value < out[node, 4] else out[node, 4]
            out[node, 5] = value if value > out[node, 5] else out[node, 5]


@kernel
def extremes(indptr: Int64s, indices: Int32s, values: FloatRows, rows: Int64s, out: OutFloatRows) -> None:
    """The least of each column among the neighbours of `rows`, then the greatest; NaN without a neighbour."""
    width = values.shape[1]
    for place in range(len(rows)):
        first, end = indptr[rows[place]], indptr[rows[place] + 1]
        for k in range(width):
            out[place, k] = np.inf if first < end else np.nan
            out[place, np.uint64(width + k)] = -out[place, k]
        for entry in range(first, end):
            if entry + _AHEAD < len(indices):
                address = np.int64(values.ctypes.data) + 4 * width * indices[entry + _AHEAD]
                prefetch(address)
                prefetch(address + 4 * width - 4)
            other = indices[entry]
            for k in range(width):
                value, least, greatest = values[other, k], out[place, k], out[place, np.uint64(width + k)]
                out[place, k] = value if value < least else least
                out[place, np.uint64(width + k)] = value if value > greatest else greatest


@kernel
def weighted_rows(
    source: Int32s, target: Int32s, weights: Floats, ways: int, indptr: OutInt64s, indices: OutInt32s, shares: OutFloats
) -> None:
    """CSR of the rows with a positive weight, one way or two, without loops. Each node's weights add up to 1.

    `indptr` starts at zero. It has one place to spare, so that it can say where each node's next entry goes.
    """
    for row in range(len(source)):
        if 0 < weights[row] < np.inf and source[row] != target[row]:
            indptr[source[row] + 2] += 1
            if ways > 1:
                indptr[target[row] + 2] += 1
    for node in range(2, len(indptr)):
        indptr[node] += indptr[node - 1]
    for way in range(ways):
        for row in range(len(source)):
            if 0 < weights[row] < np.inf and source[row] != target[row]:
                start = target[row] if way else source[row]
                place = indptr[start + 1]
                indices[place], shares[place] = source[row] if way else target[row], weights[row]
                indptr[start + 1] = place + 1
    for node in range(len(indptr) - 2):
        total = 0.0
        for entry in range(indptr[node], indptr[node + 1]):
            total += shares[entry]
        for entry in range(indptr[node], indptr[node + 1]):
            shares[entry] /= total
