"""Cleaning edges and features that do not fit in memory, a chunk at a time, straight into a store's files."""

from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from graphprobe import progress
from graphprobe.compute.backend import balanced_ranges, block_ranges
from graphprobe.data import Features
from graphprobe.data.adjacency import dropped_rows, first_keys, rows_of_keys, sort_in_place, sorted_keys
from graphprobe.data.features import SPARSE_BELOW, float_matrix, refuse_infinity
from graphprobe.io.edges import require_in_range

CHUNK = 2**22  # edges, or feature values, held at once
_MOST_BUCKETS = 512


class _GrowingArray:
    """An .npy file that is written in pieces. NumPy pads the header so that it can be rewritten for more rows."""

    def __init__(self, path: Path, dtype: type, *width: int) -> None:
        self.path, self.dtype, self.width, self.rows = path, np.dtype(dtype), width, 0
        np.save(path, np.empty((0, *width), dtype))

    def append(self, values: np.ndarray) -> None:
        self.rows += len(values)
        with self.path.open("r+b") as file:
            header = {"descr": self.dtype.str, "fortran_order": False, "shape": (self.rows, *self.width)}
            np.lib.format.write_array_header_1_0(file, header)
            file.seek(0, 2)
            np.ascontiguousarray(values, self.dtype).tofile(file)

    def mapped(self) -> np.ndarray:
        return np.load(self.path, mmap_mode="r")


def write_adjacency(
    numbered: Callable[[], Iterable[np.ndarray]], nodes: int, folder: Path
) -> tuple[np.ndarray, np.ndarray, dict[str, int]]:
    """`simple_adjacency` for one range of nodes at a time. `numbered` gives the edges, in chunks of pairs, twice."""
    ends = np.zeros(nodes + 1, np.int64)
    for pairs in numbered():
        require_in_range(pairs[:, 0], pairs[:, 1], nodes)
        ends[1:] += np.bincount(pairs.ravel("K").astype(np.int64, copy=False), minlength=nodes)
    spans = balanced_ranges(np.cumsum(ends), max(2 * CHUNK, int(ends.sum()) // _MOST_BUCKETS))
    buckets = [_GrowingArray(folder / f"bucket{start}.npy", np.int64) for start, _ in spans]
    bounds = first_keys(np.array([start for start, _ in spans[1:]]))
    for pairs in numbered():
        keys = sorted_keys(pairs[:, 0], pairs[:, 1])
        for bucket, own in zip(buckets, np.split(keys, np.searchsorted(keys, bounds)), strict=True):
            bucket.append(own)

    indptr, indices = np.zeros(nodes + 1, np.int64), _GrowingArray(folder / "indices.npy", np.int32)
    counts = Counter[str]()
    with progress.stage("Sorting edges", len(spans)) as advance:
        for bucket, (start, stop) in zip(buckets, spans, strict=True):
            offsets, neighbours, found = rows_of_keys(sort_in_place(np.load(bucket.path)), start, stop)
            bucket.path.unlink()
            indptr[start : stop + 1] = indices.rows + offsets
            indices.append(neighbours)
            counts.update(found)
            advance()
    return indptr, indices.mapped(), dropped_rows(int(ends.sum()) // 2, counts)


def write_features(values: np.ndarray, folder: Path) -> tuple[Features, int]:
    """`clean_features` for a memory-mapped matrix, with the number of values that were filled."""
    nodes, width = values.shape
    spans = block_ranges(nodes, max(1, CHUNK // width))
    sums, gaps, present = np.zeros(width), np.zeros(width, np.int64), 0
    for start, stop in spans:
        block = float_matrix(values[start:stop])
        if not np.isfinite(block).all():
            refuse_infinity(np.nonzero(np.isinf(block))[1])
            gaps += np.isnan(block).sum(axis=0)
            block = np.nan_to_num(block)
        sums += block.sum(axis=0, dtype=np.float64)
        present += int(np.count_nonzero(block != 0))
    means = (sums / np.maximum(nodes - gaps, 1)).astype(np.float32)
    blocks = (float_matrix(values[start:stop]) for start, stop in spans)
    filled = (np.where(np.isnan(block), means, block) if gaps.any() else block for block in blocks)
    if present + gaps[means != 0].sum() >= SPARSE_BELOW * nodes * width:
        dense = _GrowingArray(folder / "features.npy", np.float32, width)
        for block in filled:
            dense.append(block)
        return dense.mapped(), int(gaps.sum())

    kind = np.int32 if present + gaps.sum() < 2**31 else np.int64
    data = _GrowingArray(folder / "features.data.npy", np.float32)
    indices, sizes = _GrowingArray(folder / "features.indices.npy", kind), [np.zeros(1, np.int64)]
    for entries in map(sp.csr_array, filled):
        data.append(entries.data)
        indices.append(entries.indices)
        sizes.append(np.diff(entries.indptr))
    indptr = np.cumsum(np.concatenate(sizes)).astype(kind)
    return sp.csr_array((data.mapped(), indices.mapped(), indptr), (nodes, width)), int(gaps.sum())
