"""Cleaning edges and features that do not fit in memory, a chunk at a time, straight into a store's files."""

import shutil
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from graphprobe import progress
from graphprobe.compute.backend import balanced_ranges, block_ranges
from graphprobe.graph import Features
from graphprobe.graph.edges import require_in_range, simple_adjacency
from graphprobe.graph.features import SPARSE_BELOW, clean_features

CHUNK = 2**22  # edges, or feature values, held at once
_MOST_BUCKETS = 512


def _append(path: Path, array: np.ndarray) -> None:
    with path.open("ab") as file:
        array.tofile(file)


def _finish(raw: Path, dtype: type, shape: tuple[int, ...]) -> np.ndarray:
    """Turn a file of bare values, NAME.raw, into NAME.npy, and map it."""
    target = raw.with_suffix(".npy")
    with target.open("wb") as file, raw.open("rb") as values:
        header = {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        shutil.copyfileobj(values, file, 2**24)
    raw.unlink()
    return np.load(target, mmap_mode="r")


def write_adjacency(
    numbered: Callable[[], Iterable[np.ndarray]], nodes: int, folder: Path
) -> tuple[np.ndarray, np.ndarray, dict[str, int]]:
    """`simple_adjacency` for one range of nodes at a time. `numbered` gives the edges, in chunks of pairs, twice."""
    require_in_range(np.empty(0), np.empty(0), nodes)
    ends = np.zeros(nodes + 1, np.int64)
    for pairs in numbered():
        require_in_range(pairs[:, 0], pairs[:, 1], nodes)
        ends[1:] += np.bincount(pairs.ravel("K").astype(np.int64, copy=False), minlength=nodes)
    spans = balanced_ranges(np.cumsum(ends), max(2 * CHUNK, int(ends.sum()) // _MOST_BUCKETS))
    bucket_of = np.repeat(np.arange(len(spans), dtype=np.uint16), [stop - start for start, stop in spans])
    buckets = [folder / f"bucket{number}.raw" for number in range(len(spans))]
    for path in buckets:
        path.touch()
    for chunk in numbered():  # a row goes to the buckets of both its ends
        pairs = np.ascontiguousarray(chunk, np.int32)
        first, second = bucket_of[pairs.T]
        apart = first != second
        homes = np.concatenate([first, second[apart]])
        ordered = np.concatenate([pairs, pairs[apart]]).view(np.int64)[np.argsort(homes, kind="stable")]
        for path, rows in zip(buckets, np.split(ordered, np.cumsum(np.bincount(homes))), strict=False):
            _append(path, rows)

    indptr, dropped = np.zeros(nodes + 1, np.int64), Counter[str]()
    with progress.stage("Sorting edges", len(spans)) as advance:
        for path, (start, stop) in zip(buckets, spans, strict=True):
            source, target = np.fromfile(path, np.int32).reshape(-1, 2).T
            path.unlink()
            offsets, neighbours, _ = simple_adjacency(source, target, nodes)
            _append(folder / "indices.raw", neighbours[offsets[start] : offsets[stop]])
            indptr[start : stop + 1] = indptr[start] + offsets[start : stop + 1] - offsets[start]
            own = np.minimum(source, target) >= start  # count each row once, with its lower end
            dropped.update(simple_adjacency(source[own], target[own], nodes)[2])
            advance()
    return indptr, _finish(folder / "indices.raw", np.int32, (int(indptr[-1]),)), dict(dropped)


def write_features(values: np.ndarray, folder: Path) -> tuple[Features, int]:
    """`clean_features` for a memory-mapped matrix, with the number of values that were filled."""
    nodes, width = values.shape
    spans = block_ranges(nodes, max(1, CHUNK // width))
    sums, gaps, present = np.zeros(width), np.zeros(width, np.int64), 0
    for start, stop in spans:
        block = values[start:stop]
        clean_features(block)  # refuses what is not a finite number
        missing = np.isnan(block)
        sums += np.nansum(block, axis=0, dtype=np.float64)
        gaps += missing.sum(axis=0)
        present += int(np.count_nonzero((block != 0) & ~missing))
    means = (sums / np.maximum(nodes - gaps, 1)).astype(np.float32)
    sparse = present + gaps[means != 0].sum() < SPARSE_BELOW * nodes * width

    sizes = [np.zeros(1, np.int64)]
    kind = np.int32 if present + gaps.sum() < 2**31 else np.int64
    for start, stop in spans:
        block = np.ascontiguousarray(values[start:stop], np.float32)
        block = np.where(np.isnan(block), means, block) if gaps.any() else block
        if sparse:
            entries = sp.csr_array(block)
            _append(folder / "features.data.raw", entries.data)
            _append(folder / "features.indices.raw", entries.indices.astype(kind))
            sizes.append(np.diff(entries.indptr))
        else:
            _append(folder / "features.raw", block)
    if not sparse:
        return _finish(folder / "features.raw", np.float32, (nodes, width)), int(gaps.sum())
    indptr = np.cumsum(np.concatenate(sizes)).astype(kind)
    data = _finish(folder / "features.data.raw", np.float32, (int(indptr[-1]),))
    indices = _finish(folder / "features.indices.raw", kind, (int(indptr[-1]),))
    return sp.csr_array((data, indices, indptr), (nodes, width)), int(gaps.sum())
