"""The default back end: NumPy and kernels over blocks of rows, in a pool of threads."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import psutil
import scipy.sparse as sp

from graphprobe.compute import kernels
from graphprobe.compute.backend import (
    Assignment,
    LocalBackend,
    Matrix,
    Rows,
    Sparse,
    T,
    balanced_ranges,
    block_ranges,
    common_length,
)
from graphprobe.compute.walks import count_visits
from graphprobe.data import Adjacency
from graphprobe.data.blocks import Pool
from graphprobe.data.memory import memory_limit

BLOCK_ROWS = 2048
_FULL_WIDTH = 64
_PARTIAL_SUMS = 64
_ENTRIES_PER_TASK = 2**15
_ENTRIES_PER_SCAN = 2**18
_OVERLAP_BELOW_NODES = 50_000  # blocks of a graph this small cannot keep the threads busy, and memory is no concern
_ONES = np.empty(0, np.float32)
_IN_PLACE = np.empty(0, np.int32)


def _block(arguments: Sequence[Any], start: int, stop: int) -> list[Any]:
    return [argument.data[start:stop] if isinstance(argument, Rows) else argument for argument in arguments]


def _empty(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Aligned to a cache line, so that a sparse product fetches 8 lines for a row of 128 floats, not 9."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    skip = -raw.ctypes.data % 64
    return raw[skip : skip + size].view(dtype).reshape(shape)


def multiply_rows(
    sparse: Sparse, dense: np.ndarray, out: np.ndarray, add_to: np.ndarray, start: int, stop: int
) -> None:
    scales = [_ONES if part is None else part for part in (sparse.values, sparse.left, sparse.right)]
    total = np.empty(dense.shape[1], np.float32)
    kernels.product(sparse.indptr, sparse.indices, *scales, sparse.loops, dense, out, add_to, total, start, stop)


class Threads(Pool, LocalBackend):
    def each(self, function: Callable[[Any], T], jobs: Sequence[Any], nodes: int) -> list[T]:
        if self.threads == 1 or nodes >= _OVERLAP_BELOW_NODES:
            return super().each(function, jobs, nodes)
        return self.hand_over(function, jobs)

    def free_memory(self) -> int:
        return min(psutil.virtual_memory().available, memory_limit())

    @staticmethod
    def scan_size(adjacency: Adjacency) -> int:
        return max(_ENTRIES_PER_SCAN, (len(adjacency.indices) + adjacency.num_nodes) // _PARTIAL_SUMS)

    def scan(self, adjacency: Adjacency, function: Callable[..., T], *arguments: Any) -> list[T]:
        spans = balanced_ranges(adjacency.indptr, self.scan_size(adjacency))
        return self.run(function, [(adjacency, *span, *arguments) for span in spans])

    def rows(self, array: np.ndarray) -> Rows:
        view = np.ascontiguousarray(array).view()
        view.flags.writeable = False
        return Rows(view, view.shape)

    def collect(self, rows: Rows) -> np.ndarray:
        return rows.data

    def take(self, rows: Rows, chosen: np.ndarray) -> Rows:
        out = _empty((len(chosen), *rows.shape[1:]), rows.data.dtype)

        def fill(start: int, stop: int) -> None:
            np.take(rows.data, chosen[start:stop], axis=0, out=out[start:stop], mode="clip")

        self.run(fill, block_ranges(len(chosen), 4 * BLOCK_ROWS))
        return Rows(out, out.shape)

    def map(self, function: Callable[..., Any], *arguments: Any, reuse: bool = False) -> Rows:
        length = common_length(arguments)
        if length <= BLOCK_ROWS:
            out = np.ascontiguousarray(function(*_block(arguments, 0, length)))
            return Rows(out, out.shape)
        first = function(*_block(arguments, 0, 1))
        shape = (length, *first.shape[1:])
        spent = arguments[0].data if reuse else None
        fits = spent is not None and spent.flags.writeable and (spent.shape, spent.dtype) == (shape, first.dtype)
        out = arguments[0].data if fits else _empty(shape, first.dtype)

        def fill(start: int, stop: int) -> None:
            out[start:stop] = function(*_block(arguments, start, stop))

        # Calls would outweigh the work on narrow rows. A function that keeps its block's shape can take more of them.
        self.run(fill, block_ranges(length, BLOCK_ROWS * max(1, _FULL_WIDTH // max(1, first.size) if fits else 1)))
        return Rows(out, shape)

    def sum(self, function: Callable[..., Any], *arguments: Any) -> np.ndarray:
        blocks = block_ranges(common_length(arguments), BLOCK_ROWS)

        def partial(first: int, last: int) -> np.ndarray:
            total = np.array(function(*_block(arguments, *blocks[first])), np.float64)
            for block in blocks[first + 1 : last]:
                total += function(*_block(arguments, *block))
            return total

        total, *others = self.run(partial, block_ranges(len(blocks), -(-len(blocks) // _PARTIAL_SUMS)))
        for other in others:
            total += other
        return total

    def matrix(self, sparse: Sparse) -> Matrix:
        return Matrix((sparse, balanced_ranges(sparse.indptr, _ENTRIES_PER_TASK)), sparse.shape)

    def transpose(self, matrix: Matrix) -> Matrix:
        sparse = matrix.data[0]
        indptr = sparse.indptr.astype(np.int32) if len(sparse.indices) < 2**31 else sparse.indptr
        flipped = sp.csc_array((sparse.values, sparse.indices, indptr), shape=matrix.shape[::-1])
        return self.matrix(Sparse.from_scipy(flipped.tocsr()))

    def product(self, matrix: Matrix, rows: Rows) -> Rows:
        sparse, spans = matrix.data
        out = _empty((matrix.shape[0], rows.shape[1]), np.float32)
        self.run(lambda start, stop: multiply_rows(sparse, rows.data, out, _IN_PLACE, start, stop), spans)
        return Rows(out, out.shape)

    def pair_dots(self, left: Rows, right: Rows, pairs: np.ndarray) -> np.ndarray:
        ends, dots = np.ascontiguousarray(pairs.T, np.int32), np.empty(len(pairs), np.float32)

        def fill(start: int, stop: int) -> None:
            kernels.pair_dots(left.data, right.data, *ends[:, start:stop], dots[start:stop])

        self.run(fill, block_ranges(len(pairs), _ENTRIES_PER_TASK))
        return dots

    def attend(self, pattern: Matrix, left: Rows, right: Rows) -> Rows:
        sparse, spans = pattern.data
        out = _empty(left.shape, np.float32)
        shared = (sparse.indptr, sparse.indices, left.data, right.data, out)
        self.run(lambda start, stop: kernels.attend(*shared, start, stop), spans)
        return Rows(out, out.shape)

    def assign(self, points: Rows, centres: np.ndarray, offsets: np.ndarray, border: float) -> Assignment:
        groups = np.zeros(points.shape[0], np.int32)
        best, weights = np.full((2, len(groups)), -np.inf, np.float32)

        def block_totals(start: int, stop: int) -> np.ndarray:
            part, block, totals = slice(start, stop), points.data[start:stop], np.zeros_like(centres)
            kernels.assign(centres @ block.T, offsets, border, block, best[part], groups[part], weights[part], totals)
            return totals

        first, *others = self.run(block_totals, block_ranges(len(groups), BLOCK_ROWS))
        return Assignment(groups, weights, sum(others, first))

    def walk_counts(self, adjacency: Adjacency, walks: int, steps: int, seed: int) -> Matrix:
        return self.matrix(self.visits(adjacency, 0, adjacency.num_nodes, walks, steps, seed))

    def visits(self, adjacency: Adjacency, start: int, stop: int, walks: int, steps: int, seed: int) -> Sparse:
        """These rows of the walk counts."""

        def count(first: int, last: int) -> tuple[np.ndarray, ...]:
            return count_visits(adjacency.indptr, adjacency.indices, start + first, start + last, walks, steps, seed)

        # Each task clears a counter per node, so tasks grow with the graph.
        parts = self.run(count, block_ranges(stop - start, max(1024, adjacency.num_nodes // 256)))
        sizes, columns, counts = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        return Sparse(np.concatenate([[0], np.cumsum(sizes)]), columns, adjacency.num_nodes, counts)
