"""Sparse times dense, and its relatives. SciPy's product is serial and about half as fast on one core."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from graphprobe.compute.jit import FloatRows, Floats, Int32s, Int64s, OutFloatRows, OutFloats, OutInt32s, inline, kernel

_LOOKAHEAD = 8  # entries between asking for a row and using it
_CACHED_VALUES = 2**20  # a dense matrix smaller than this stays in the cache without help


@intrinsic
def prefetch(context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(function, [builder.inttoptr(arguments[0], pointer), flag(0), flag(3), flag(1)])

    return types.void(types.int64), generate


@inline
def _fetch_ahead(dense: Any, indices: Any, entry: int) -> None:
    if dense.size > _CACHED_VALUES and entry + _LOOKAHEAD < len(indices):
        size = 4 * dense.shape[1]
        address = np.int64(dense.ctypes.data) + indices[entry + _LOOKAHEAD] * size
        for offset in range(0, size if size < 576 else 576, 64):
            prefetch(address + offset)


@inline
def _term(indices: Any, values: Any, right: Any, dense: Any, entry: int, end: int) -> Any:
    """An entry's column and weight. Past the `end` of its row, the last column again, with no weight."""
    if entry >= end:
        return np.uint32(indices[np.uint64(end - 1)]), np.float32(0)
    _fetch_ahead(dense, indices, entry)
    column = np.uint32(indices[np.uint64(entry)])
    weight = values[np.uint64(entry)] if len(values) else np.float32(1)
    return column, weight * right[column] if len(right) else weight


@kernel
def product(
    indptr: Int64s,
    indices: Int32s,
    values: Floats,
    left: Floats,
    right: Floats,
    loops: bool,
    dense: FloatRows,
    out: OutFloatRows,
    add_to: Int32s,
    total: OutFloats,
    start: int,
    stop: int,
) -> None:
    """These rows of diag(left) (M + loops I) diag(right) dense. An empty array stands for ones.

    Row i replaces `out[i]` or, unless `add_to` is empty, is added to `out[add_to[i]]`. `total` is room for a row.
    """
    width = len(total)
    for row in range(start, stop):
        own = right[row] if loops and len(right) else np.float32(1)
        for k in range(width):
            total[k] = own * dense[row, k] if loops else np.float32(0)
        end = indptr[row + 1]
        for entry in range(indptr[row], end, 4):  # four rows at a time save most loads and stores of the total
            a, wa = _term(indices, values, right, dense, entry, end)
            b, wb = _term(indices, values, right, dense, entry + 1, end)
            c, wc = _term(indices, values, right, dense, entry + 2, end)
            d, wd = _term(indices, values, right, dense, entry + 3, end)
            for k in range(width):
                total[k] += wa * dense[a, k] + wb * dense[b, k] + wc * dense[c, k] + wd * dense[d, k]
        scale = left[row] if len(left) else np.float32(1)
        if len(add_to):
            place = add_to[row]
            for k in range(width):
                out[place, k] += scale * total[k]
        else:
            for k in range(width):
                out[row, k] = scale * total[k]


@inline
def _dot(left: Any, i: int, right: Any, j: int) -> Any:
    total = np.float32(0)
    for k in range(left.shape[1]):
        total += left[i, k] * right[j, k]
    return total


@kernel
def pair_dots(left: FloatRows, right: FloatRows, sources: Int32s, targets: Int32s, dots: OutFloats) -> None:
    for pair in range(len(dots)):
        _fetch_ahead(left, sources, pair)
        _fetch_ahead(right, targets, pair)
        dots[pair] = _dot(left, sources[pair], right, targets[pair])


@kernel
def attend(
    indptr: Int64s, indices: Int32s, left: FloatRows, right: FloatRows, out: OutFloatRows, start: int, stop: int
) -> None:
    """A sampled product and a sparse product in one pass, so each row of `right` is fetched once."""
    for row in range(start, stop):
        for k in range(right.shape[1]):
            out[row, k] = 0
        for entry in range(indptr[row], indptr[row + 1]):
            _fetch_ahead(right, indices, entry)
            column = indices[entry]
            weight = _dot(left, row, right, column)
            for k in range(right.shape[1]):
                out[row, k] += weight * right[column, k]


@kernel
def assign(
    dots: FloatRows,
    offsets: Floats,
    border: float,
    points: FloatRows,
    best: OutFloats,
    groups: OutInt32s,
    weights: OutFloats,
    totals: OutFloatRows,
) -> None:
    """`dots` has a row for each centre, so that the search runs on several points at once. `best` starts at -inf."""
    second = weights  # and so does this
    for centre in range(len(offsets)):
        offset = offsets[centre]
        for point in range(len(best)):
            new, old = dots[centre, point] - offset, best[point]
            other = old if new > old else new
            second[point] = other if other > second[point] else second[point]
            groups[point] = centre if new > old else groups[point]
            best[point] = new if new > old else old
    for point in range(len(best)):
        lead, group = (best[point] - second[point]) / border, np.uint32(groups[point])
        weights[point] = weight = np.float32(lead if lead < 1 else 1)
        for k in range(points.shape[1]):
            totals[group, k] += weight * points[point, k]
