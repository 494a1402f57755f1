"""What a cluster's workers run. Every task is pure, so a lost result can be computed again."""

import mmap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from graphprobe.compute.backend import Rows, Sparse
from graphprobe.compute.threads import Threads, multiply_rows
from graphprobe.data import Adjacency
from graphprobe.errors import InputError

Span = tuple[int, int]

_SERIAL = Threads(1)  # Dask supplies the threads


class _InFile(NamedTuple):
    path: str
    dtype: np.dtype
    offset: int
    shape: tuple[int, ...]


def _convert(value: Any, leaf: Callable[[Any], Any]) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{f.name: _convert(getattr(value, f.name), leaf) for f in fields(value)})
    return leaf(value)


def by_reference(value: Any) -> Any:
    """A memory-mapped array, alone or inside a dataclass, travels as the name of its file."""

    def name(array: Any) -> Any:
        owner = array
        while isinstance(owner, np.ndarray) and not isinstance(owner.base, mmap.mmap):
            owner = owner.base
        if isinstance(owner, np.memmap) and owner.nbytes == array.nbytes and array.flags.c_contiguous:
            return _InFile(str(owner.filename), array.dtype, owner.offset, array.shape)
        return array

    return _convert(value, name)


def _opened(value: Any) -> Any:
    def open_file(item: Any) -> Any:
        if not isinstance(item, _InFile):
            return item
        try:
            return np.asarray(np.memmap(item.path, item.dtype, "r", item.offset, item.shape))
        except OSError as error:
            raise InputError(f"A worker cannot read {item.path}. All workers need the store at that path.") from error

    return _convert(value, open_file)


def keep(value: Any) -> Any:
    return value


def slice_rows(array: Any, span: Span) -> np.ndarray:
    return _opened(array)[span[0] : span[1]]


def scan(function: Callable[..., Any], adjacency: Adjacency, span: Span, *arguments: Any) -> Any:
    return function(_opened(adjacency), *span, *map(_opened, arguments))


def over_blocks(operation: str, function: Callable[..., Any], cut: Sequence[bool], *arguments: Any) -> np.ndarray:
    """The thread back end's `map` or `sum` on one part. `cut` marks the arguments that are rows."""
    given = [Rows(value, value.shape) if is_rows else value for value, is_rows in zip(arguments, cut, strict=True)]
    return _SERIAL.map(function, *given).data if operation == "map" else _SERIAL.sum(function, *given)


@dataclass(frozen=True)
class Tile:
    """The rows that have entries, within one part of a matrix's rows and one part of its columns."""

    shape: tuple[int, int]
    rows: np.ndarray
    indptr: np.ndarray
    indices: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, matrix: sp.csr_array) -> "Tile":
        """Tiles are most of a worker's memory, so offsets and whole-number values take the least room they can."""
        rows = np.flatnonzero(np.diff(matrix.indptr)).astype(np.int32)
        indptr = np.append(matrix.indptr[rows], matrix.nnz).astype(np.min_scalar_type(matrix.nnz))
        small = matrix.data.clip(0, 255).astype(np.uint8)
        values = small if (small == matrix.data).all() else matrix.data
        return cls(matrix.shape, rows, indptr, matrix.indices.astype(np.int32), values)

    def entries(self) -> Sparse:
        return Sparse(self.indptr.astype(np.int64), self.indices, self.shape[1], np.asarray(self.values, np.float32))

    def __sizeof__(self) -> int:
        return sum(part.nbytes for part in (self.rows, self.indptr, self.indices, self.values))  # Dask weighs moves


def _cut(strip: sp.csr_array, columns: Sequence[Span]) -> list[Tile]:
    return [Tile.of(strip[:, start:stop]) for start, stop in columns]


def matrix_tiles(sparse: Sparse, span: Span, columns: Sequence[Span]) -> list[Tile]:
    return _cut(_opened(sparse).to_scipy(*span), columns)


def walk_tiles(adjacency: Adjacency, settings: tuple[int, int, int], span: Span, columns: Sequence[Span]) -> list[Tile]:
    return _cut(_SERIAL.visits(_opened(adjacency), *span, *settings).to_scipy(), columns)


def transposed(tile: Tile) -> Tile:
    flipped = tile.entries().to_scipy().T.tocsr()
    return Tile.of(sp.csr_array((flipped.data, tile.rows[flipped.indices], flipped.indptr), tile.shape[::-1]))


def partial_product(tiles: Sequence[Tile], parts: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """One worker's share of one part of a product: the rows that it touches, and their values."""
    touched = np.zeros(tiles[0].shape[0], bool)
    for tile in tiles:
        touched[tile.rows] = True
    rows, places = np.flatnonzero(touched).astype(np.int32), np.cumsum(touched, dtype=np.int32) - 1
    total = np.zeros((len(rows), parts[0].shape[1]), np.float32)
    for tile, part in zip(tiles, parts, strict=True):
        multiply_rows(tile.entries(), np.ascontiguousarray(part), total, places[tile.rows], 0, len(tile.rows))
    return rows, total


def add_partials(height: int, partials: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    total = np.zeros((height, partials[0][1].shape[1]), np.float32)
    for rows, share in partials:
        identity = Sparse(np.arange(len(rows) + 1), np.arange(len(rows), dtype=np.int32), len(rows))
        multiply_rows(identity, share, total, rows, 0, len(rows))
    return total
