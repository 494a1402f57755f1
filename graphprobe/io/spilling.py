"""Reading what does not fit in memory. While a folder is open, arrays with a row for each edge live in its files."""

import mmap
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4
from weakref import WeakSet

import numpy as np
import scipy.sparse as sp

from graphprobe import progress
from graphprobe.compute.backend import balanced_ranges, block_ranges
from graphprobe.data import Adjacency, adjacency, features
from graphprobe.data.blocks import in_blocks, in_threads, workers
from graphprobe.data.store import ArrayFile, require_disk

if TYPE_CHECKING:
    import pyarrow as pa

CHUNK = 2**22  # edges, or feature values, held at once
FROM_BYTES = 2**27  # a smaller file is read whole
_MOST_BUCKETS = 512
_PREFIX = "spilled-"
_folder: ContextVar[Path | None] = ContextVar("spilling", default=None)
_maps: ContextVar[WeakSet[Any]] = ContextVar("spilled maps")


@contextmanager
def to_folder(folder: Path) -> Iterator[None]:
    """Files that still have their own names at the end are removed."""
    token = _folder.set(folder)
    _maps.set(WeakSet())
    try:
        yield
    finally:
        _folder.reset(token)
        for path in folder.glob(f"{_PREFIX}*"):
            path.unlink()


def is_active() -> bool:
    return _folder.get() is not None


def takes(size: float, source: object) -> bool:
    """Whether an input of this many bytes goes through the disk, which must then have room for it."""
    if (folder := _folder.get()) is None or size < FROM_BYTES:
        return False
    require_disk(folder, size, f"Converting {source}")
    return True


def spills(length: int) -> bool:
    return is_active() and length > CHUNK


def new_file(suffix: str = ".npy") -> Path:
    return Path(_folder.get() or "", f"{_PREFIX}{uuid4().hex}{suffix}")


def chunks(length: int) -> list[slice]:
    return [slice(*span) for span in block_ranges(length, CHUNK)]


def empty(length: int, dtype: Any) -> np.ndarray:
    if not spills(length):
        return np.empty(length, dtype)
    zeros = (np.zeros(rows.stop - rows.start, dtype) for rows in chunks(length))
    return _written(zeros, "r+")  # written out, since a full disk kills a process that maps a hole


def in_pieces(function: Callable[[slice], np.ndarray], length: int) -> np.ndarray:
    """`function(slice(0, length))`. Where that spills, it is put together from the results for a chunk at a time."""
    if not spills(length):
        return function(slice(0, length))
    waiting, threads = chunks(length), workers()
    waves = (in_threads(function, waiting[start : start + threads]) for start in range(0, len(waiting), threads))
    return _written(piece for wave in waves for piece in wave)


def concatenate(arrays: Sequence[np.ndarray]) -> np.ndarray:
    if len(arrays) == 1:
        return arrays[0]
    if not spills(sum(map(len, arrays))):
        return np.concatenate(arrays)
    return _written(array[rows] for array in arrays for rows in chunks(len(array)))


def as_int32(values: np.ndarray) -> np.ndarray:
    """A graph that stays in memory shares no ends with the caller's arrays."""
    if is_active() and values.dtype == np.int32:
        return values
    result = empty(len(values), np.int32)
    in_blocks(lambda block: np.copyto(result[block], values[block], "unsafe"), len(values))
    return result


def count_codes(codes: np.ndarray, count: int) -> np.ndarray:
    """How often each code from 0 occurs. A gap, -1, is not counted."""
    return np.sum([np.bincount(codes[rows] + 1, minlength=count + 1)[1:] for rows in chunks(len(codes))], axis=0)


def stable_order(codes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The rows sorted by their codes, each of which occurs as often as `counts` says."""
    order, free = empty(len(codes), np.int64), np.cumsum(counts) - counts
    for rows in chunks(len(codes)):
        own, sizes = np.argsort(codes[rows], kind="stable"), np.bincount(codes[rows], minlength=len(counts))
        order[np.repeat(free - np.cumsum(sizes) + sizes, sizes) + np.arange(len(own))] = own + rows.start
        free += sizes
    return order


def mapped_tables(tables: Iterable["pa.Table"]) -> list["pa.Table"]:
    """The same tables, written to one file as they come, and mapped from there."""
    import pyarrow as pa

    path, ends = new_file(".arrow"), [0]
    with pa.OSFile(str(path), "wb") as file:
        for table in tables:
            with pa.ipc.new_stream(file, table.schema) as stream:
                stream.write_table(table)
            ends.append(file.tell())
    _maps.get().add((mapped := np.memmap(path, mode="r")).base)
    return [pa.ipc.open_stream(pa.py_buffer(mapped[start:stop])).read_all() for start, stop in pairwise(ends)]


class _GrowingArray(ArrayFile):
    def __init__(self, dtype: Any, *width: int) -> None:
        super().__init__(new_file(), dtype, *width)

    def append(self, values: np.ndarray) -> None:
        super().append(values)
        # Pages that were read would go on counting as the process's memory. They stay in the system's cache.
        for mapped in _maps.get() if hasattr(mmap, "MADV_DONTNEED") else ():
            mapped.madvise(mmap.MADV_DONTNEED)

    def mapped(self, mode: Any = "r") -> np.ndarray:
        array = np.load(self.path, mmap_mode=mode)
        _maps.get().add(array.base)
        return np.asarray(array)


def _written(pieces: Iterator[np.ndarray], mode: str = "r") -> np.ndarray:
    array = None
    for piece in pieces:
        array = array or _GrowingArray(piece.dtype, *piece.shape[1:])
        array.append(piece)
    assert array is not None
    return array.mapped(mode)


def key_ranges(source: np.ndarray, target: np.ndarray, nodes: int) -> Iterator[tuple[np.ndarray, int, int]]:
    """`adjacency.sorted_keys` for one range of nodes after another, each with its start and stop."""
    if not spills(len(source)):
        yield adjacency.sorted_keys(source, target), 0, nodes
        return
    ends = np.zeros(nodes + 1, np.int64)
    for rows in chunks(len(source)):
        ends[1:] += np.bincount(np.concatenate([source[rows], target[rows]], dtype=np.int64), minlength=nodes)
    spans = balanced_ranges(np.cumsum(ends), max(2 * CHUNK, int(ends.sum()) // _MOST_BUCKETS))
    buckets = [_GrowingArray(np.int64) for _ in spans]
    bounds = adjacency.first_keys(np.array([start for start, _ in spans[1:]]))
    for rows in chunks(len(source)):
        keys = adjacency.sorted_keys(source[rows], target[rows])
        for bucket, own in zip(buckets, np.split(keys, np.searchsorted(keys, bounds)), strict=True):
            bucket.append(own)
    with progress.stage("Sorting edges", len(spans)) as advance:
        for bucket, span in zip(buckets, spans, strict=True):
            yield adjacency.sort_in_place(np.load(bucket.path)), *span
            bucket.path.unlink()
            advance()


def simple_adjacency(source: np.ndarray, target: np.ndarray, nodes: int) -> tuple[Adjacency, dict[str, int]]:
    if not spills(len(source)):
        return adjacency.simple_adjacency(source, target, nodes)
    indptr, indices, counts = np.zeros(nodes + 1, np.int64), _GrowingArray(np.int32), Counter[str]()
    for keys, start, stop in key_ranges(source, target, nodes):
        offsets, neighbours, found = adjacency.rows_of_keys(keys, start, stop)
        indptr[start : stop + 1] = indices.rows + offsets
        indices.append(neighbours)
        counts.update(found)
    return Adjacency(indptr, indices.mapped()), adjacency.dropped_rows(len(source), counts)


def clean_features(values: Any) -> features.CleanFeatures:
    """A matrix that is mapped from a file is cleaned a block of rows at a time."""
    if not (is_active() and isinstance(values, np.memmap) and values.ndim == 2 and values.size):
        return features.clean_features(values)
    spans = block_ranges(len(values), max(1, CHUNK // values.shape[1]))

    def read() -> Iterator[np.ndarray]:
        return (features.float_matrix(values[start:stop]) for start, stop in spans)

    filling = features.Filling.of(read())
    blocks, gaps = map(filling.filled, read()), features.find_gaps(read()) if filling.count else None
    if not filling.is_sparse:
        return features.CleanFeatures(_written(blocks), filling.count, gaps)
    kind = np.int32 if filling.nonzero < 2**31 else np.int64
    data, indices, sizes = _GrowingArray(np.float32), _GrowingArray(kind), [np.zeros(1, np.int64)]
    for entries in map(sp.csr_array, blocks):
        data.append(entries.data)
        indices.append(entries.indices)
        sizes.append(np.diff(entries.indptr))
    indptr = np.cumsum(np.concatenate(sizes)).astype(kind)
    matrix = sp.csr_array((data.mapped(), indices.mapped(), indptr), values.shape)
    return features.CleanFeatures(matrix, filling.count, gaps)
