"""Growing one tree on binned columns. XGBoost takes longer to import than a whole forecast of a small graph."""

from typing import Annotated, Any, TypeAlias

import numpy as np
from numba import types

from graphprobe.compute.jit import FloatRows, Int32s, OutFloatRows, array, inline, kernel

Bins: TypeAlias = Annotated[np.ndarray, array(types.uint8, 2)]

SKETCH = 3  # outputs that choose a split; with the count they fill one vector register
_LEAST_LEAF, _SHRINKING_ROWS, _LARGEST_STEP = 4, 10, 4


@inline
def _count(bins: Any, columns: Any, starts: Any, sketch: Any, rows: Any, sums: Any) -> None:
    for place in range(len(sums)):
        sums[place] = 0
    for row in rows:
        if row < len(sketch) and sketch[row, 3]:
            a, b, c, own = sketch[row, 0], sketch[row, 1], sketch[row, 2], bins[row]
            for place in range(len(columns)):
                at = np.uint64(starts[place]) + np.uint64(4) * own[np.uint32(columns[place])]
                one, two, three = at + np.uint64(1), at + np.uint64(2), at + np.uint64(3)
                added = sums[at] + a, sums[one] + b, sums[two] + c, sums[three] + np.float32(1)
                sums[at], sums[one], sums[two], sums[three] = added


@inline
def _best_split(starts: Any, sums: Any) -> tuple[int, int]:
    """The place of a column and the last bin on the left, or -1 if no split lowers the squared error."""
    a = b = c = rows = np.float32(0)
    for at in range(0, starts[1], 4):
        a, b, c, rows = a + sums[at], b + sums[at + 1], c + sums[at + 2], rows + sums[at + 3]
    shrink = np.float32(_SHRINKING_ROWS)
    best, column, cut = (a * a + b * b + c * c) / (rows + shrink), -1, 0
    for place in range(len(starts) - 1):
        x = y = z = left = np.float32(0)
        for at in range(np.uint64(starts[place]), np.uint64(starts[place + 1]), np.uint64(4)):
            x, y = x + sums[at], y + sums[at + np.uint64(1)]
            z, left = z + sums[at + np.uint64(2)], left + sums[at + np.uint64(3)]
            p, q, r, near, far = a - x, b - y, c - z, left + shrink, rows - left + shrink
            gain = (x * x + y * y + z * z) * far + (p * p + q * q + r * r) * near
            if gain > best * near * far and _LEAST_LEAF <= left <= rows - _LEAST_LEAF:
                best, column, cut = gain / (near * far), place, (np.int64(at) - starts[place]) // 4
    return column, cut


@kernel
def add_tree(
    bins: Bins,
    tops: Int32s,
    columns: Int32s,
    sketch: FloatRows,
    errors: FloatRows,
    curvatures: FloatRows,
    depth: int,
    rate: float,
    penalty: float,
    logits: OutFloatRows,
) -> None:
    """Split on `columns`, whose last bins are in `tops`, and add each leaf's Newton step to its rows of `logits`.

    The first rows have `errors`. `sketch` has what the splits are to explain, then 1 for the rows that take part.
    """
    starts = np.empty(len(columns) + 1, np.int64)
    starts[0] = 0
    for place in range(len(columns)):
        starts[place + 1] = starts[place] + 4 * (tops[columns[place]] + 1)
    sums, rows = np.empty(starts[-1], np.float32), np.empty(len(bins), np.int32)
    for row in range(len(rows)):
        rows[row] = row
    outputs = errors.shape[1]
    steps, weights, spare = np.empty(outputs, np.float32), np.empty(outputs, np.float32), np.empty(len(rows), np.int32)
    waiting = [(0, len(rows), 0)]
    while waiting:
        start, stop, level = waiting.pop()
        column, cut = -1, 0
        if level < depth and stop - start >= 4 * _LEAST_LEAF:
            _count(bins, columns, starts, sketch, rows[start:stop], sums)
            column, cut = _best_split(starts, sums)
        if column >= 0:
            middle, moved = start, 0
            for row in rows[start:stop]:
                left = bins[row, columns[column]] <= cut
                rows[middle] = spare[moved] = row
                middle, moved = middle + left, moved + 1 - left
            for place in range(moved):
                rows[middle + place] = spare[place]
            waiting.append((start, middle, level + 1))
            waiting.append((middle, stop, level + 1))
            continue
        for k in range(outputs):
            steps[k], weights[k] = 0, penalty
        for row in rows[start:stop]:
            if row < len(errors):
                for k in range(outputs):
                    steps[k] += errors[row, k]
                    weights[k] += curvatures[row, k]
        for k in range(outputs):
            steps[k] = rate * min(max(steps[k] / weights[k], -_LARGEST_STEP), _LARGEST_STEP)
        for row in rows[start:stop]:
            for k in range(outputs):
                logits[row, k] += steps[k]
