"""Growing one tree on binned columns. XGBoost takes longer to import than a whole forecast of a small graph."""

from typing import Annotated, Any, TypeAlias

import numpy as np
from numba import types

from graphprobe.compute.jit import FloatRows, Int32s, Int64s, OutFloatRows, OutFloats, OutInt32s, array, inline, kernel

Bins: TypeAlias = Annotated[np.ndarray, array(types.uint8, 2)]

SKETCH = 3  # outputs that choose a split; with the count they fill one vector register
_LEAST_LEAF, _SHRINKING_ROWS, _LARGEST_STEP = 4, 10, 4


@inline
def _count(bins: Any, columns: Any, starts: Any, sketch: Any, rows: Any, start: int, stop: int, sums: Any) -> None:
    for place in range(len(sums)):
        sums[place] = 0
    for entry in range(start, stop):
        row = np.uint32(rows[np.uint64(entry)])
        if row < len(sketch) and sketch[row, 3]:
            a, b, c = sketch[row, 0], sketch[row, 1], sketch[row, 2]
            for place in range(len(columns)):
                at = np.uint64(starts[place]) + np.uint64(4) * bins[row, np.uint32(columns[place])]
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


def add_tree(
    bins: np.ndarray,
    tops: np.ndarray,
    columns: np.ndarray,
    sketch: np.ndarray,
    errors: np.ndarray,
    curvatures: np.ndarray,
    depth: int,
    rate: float,
    penalty: float,
    logits: np.ndarray,
) -> None:
    """Split on `columns`, whose last bins are in `tops`, and add each leaf's Newton step to its rows of `logits`.

    The first rows have `errors`. `sketch` has what the splits are to explain, then 1 for the rows that take part.
    """
    starts = np.zeros(len(columns) + 1, np.int64)
    np.cumsum(4 * (tops[columns] + 1), out=starts[1:])
    rows, spare = np.arange(len(bins), dtype=np.int32), np.empty(len(bins), np.int32)
    sums, leaf = np.empty(starts[-1], np.float32), np.empty((2, errors.shape[1]), np.float32)
    room = rows, spare, sums, *leaf, *np.zeros((2, depth + 1), np.int32)
    grow_tree(bins, columns, starts, sketch, errors, curvatures, rate, penalty, *room, logits)


@kernel
def grow_tree(
    bins: Bins,
    columns: Int32s,
    starts: Int64s,
    sketch: FloatRows,
    errors: FloatRows,
    curvatures: FloatRows,
    rate: float,
    penalty: float,
    rows: OutInt32s,
    spare: OutInt32s,
    sums: OutFloats,
    steps: OutFloats,
    weights: OutFloats,
    firsts: OutInt32s,
    levels: OutInt32s,
    logits: OutFloatRows,
) -> None:
    """`firsts` and `levels` are a stack of waiting nodes. The top one holds `rows` from its first up to `stop`."""
    top, stop = 0, len(rows)
    while top >= 0:
        start, column, cut = firsts[top], -1, 0
        if levels[top] + 1 < len(levels) and stop - start >= 4 * _LEAST_LEAF:
            _count(bins, columns, starts, sketch, rows, start, stop, sums)
            column, cut = _best_split(starts, sums)
        if column >= 0:
            middle, moved = start, 0
            for entry in range(start, stop):
                row = rows[np.uint64(entry)]
                left = bins[np.uint32(row), columns[column]] <= cut
                rows[np.uint64(middle)] = spare[np.uint64(moved)] = row
                middle, moved = middle + left, moved + 1 - left
            for place in range(moved):
                rows[middle + place] = spare[place]
            levels[top] += 1
            firsts[top + 1], levels[top + 1] = middle, levels[top]
            top += 1
            continue
        for k in range(len(steps)):
            steps[k], weights[k] = 0, penalty
        for entry in range(start, stop):
            own = np.uint32(rows[entry])
            if own < len(errors):
                for k in range(len(steps)):
                    steps[k] += errors[own, k]
                    weights[k] += curvatures[own, k]
        for k in range(len(steps)):
            steps[k] = rate * min(max(steps[k] / weights[k], -_LARGEST_STEP), _LARGEST_STEP)
        for entry in range(start, stop):
            own = np.uint32(rows[entry])
            for k in range(len(steps)):
                logits[own, k] += steps[k]
        top, stop = top - 1, start
