"""Reading what does not fit in memory. While a folder is open, arrays with a row for each edge live in its files."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import scipy.sparse as sp

from graphprobe import progress
from graphprobe.compute.backend import balanced_ranges, block_ranges
from graphprobe.data import Adjacency, adjacency, features
from graphprobe.data.blocks import in_blocks

CHUNK = 2**22  # edges, or feature values, held at once
FROM_BYTES = 2**27  # a smaller file is read whole
_MOST_BUCKETS = 512
_PREFIX = "spilled-"
_folder: ContextVar[Path | None] = ContextVar("spilling", default=None)


@contextmanager
def to_folder(folder: Path) -> Iterator[None]:
    """Files that still have their own names at the end are removed."""
    token = _folder.set(folder)
    try:
        yield
    finally:
        _folder.reset(token)
        for path in folder.glob(f"{_PREFIX}*"):
            path.unlink()


def is_active() -> bool:
    return _folder.get() is not None


def new_file(suffix: str = ".npy") -> Path:
    return Path(_folder.get() or "", f"{_PREFIX}{uuid4().hex}{suffix}")


def empty(length: int, dtype: Any) -> np.ndarray:
    if not is_active() or length <= CHUNK:
        return np.empty(length, dtype)
    array = _GrowingArray(dtype)
    for start, stop in block_ranges(length, CHUNK):  # written out, since a full disk kills a process that maps a hole
        array.append(np.zeros(stop - start, dtype))
    return array.mapped("r+")


def as_int32(values: np.ndarray) -> np.ndarray:
    """A copy, so that a graph shares no ends with the caller's arrays."""
    result = empty(len(values), np.int32)
    in_blocks(lambda block: np.copyto(result[block], values[block], "unsafe"), len(values))
    return result


class _GrowingArray:
    """An .npy file that is written in pieces. NumPy pads the header so that it can be rewritten for more rows."""

    def __init__(self, dtype: Any, *width: int) -> None:
        self.path, self.dtype, self.width, self.rows = new_file(), np.dtype(dtype), width, 0
        np.save(self.path, np.empty((0, *width), dtype))

    def append(self, values: np.ndarray) -> None:
        self.rows += len(values)
        with self.path.open("r+b") as file:
            header = {"descr": self.dtype.str, "fortran_order": False, "shape": (self.rows, *self.width)}
            np.lib.format.write_array_header_1_0(file, header)
            file.seek(0, 2)
            np.ascontiguousarray(values, self.dtype).tofile(file)

    def mapped(self, mode: Any = "r") -> np.ndarray:
        return np.load(self.path, mmap_mode=mode)


def simple_adjacency(source: np.ndarray, target: np.ndarray, nodes: int) -> tuple[Adjacency, dict[str, int]]:
    """Through the disk, it is sorted for one range of nodes at a time."""
    if not is_active() or len(source) <= CHUNK:
        return adjacency.simple_adjacency(source, target, nodes)
    chunks, ends = [slice(*span) for span in block_ranges(len(source), CHUNK)], np.zeros(nodes + 1, np.int64)
    for chunk in chunks:
        ends[1:] += np.bincount(np.concatenate([source[chunk], target[chunk]], dtype=np.int64), minlength=nodes)
    spans = balanced_ranges(np.cumsum(ends), max(2 * CHUNK, int(ends.sum()) // _MOST_BUCKETS))
    buckets = [_GrowingArray(np.int64) for _ in spans]
    bounds = adjacency.first_keys(np.array([start for start, _ in spans[1:]]))
    for chunk in chunks:
        keys = adjacency.sorted_keys(source[chunk], target[chunk])
        for bucket, own in zip(buckets, np.split(keys, np.searchsorted(keys, bounds)), strict=True):
            bucket.append(own)

    indptr, indices, counts = np.zeros(nodes + 1, np.int64), _GrowingArray(np.int32), Counter[str]()
    with progress.stage("Sorting edges", len(spans)) as advance:
        for bucket, (start, stop) in zip(buckets, spans, strict=True):
            keys = adjacency.sort_in_place(np.load(bucket.path))
            offsets, neighbours, found = adjacency.rows_of_keys(keys, start, stop)
            bucket.path.unlink()
            indptr[start : stop + 1] = indices.rows + offsets
            indices.append(neighbours)
            counts.update(found)
            advance()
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
        dense = _GrowingArray(np.float32, values.shape[1])
        for block in blocks:
            dense.append(block)
        return features.CleanFeatures(dense.mapped(), filling.count, gaps)
    kind = np.int32 if filling.nonzero < 2**31 else np.int64
    data, indices, sizes = _GrowingArray(np.float32), _GrowingArray(kind), [np.zeros(1, np.int64)]
    for entries in map(sp.csr_array, blocks):
        data.append(entries.data)
        indices.append(entries.indices)
        sizes.append(np.diff(entries.indptr))
    indptr = np.cumsum(np.concatenate(sizes)).astype(kind)
    matrix = sp.csr_array((data.mapped(), indices.mapped(), indptr), values.shape)
    return features.CleanFeatures(matrix, filling.count, gaps)
