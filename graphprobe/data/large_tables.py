"""Tables of float32 with a row for each node, which lie on disk where they are large."""

import mmap
import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import numpy as np

from graphprobe.data.blocks import in_blocks
from graphprobe.data.memory import require_memory

IN_MEMORY = 2**29  # values
VALUES_AT_ONCE = 2**26
_ROWS_IN_CACHE = 1024


def empty_table(rows: int, columns: int, order: Literal["C", "F"] = "C", folder: Path | None = None) -> np.ndarray:
    """A large one is mapped, column by column, from a file that has no name, and so goes when the array does."""
    size = 4 * rows * columns
    if rows * columns > IN_MEMORY and hasattr(os, "posix_fallocate"):
        with suppress(OSError), tempfile.TemporaryFile(dir=folder) as file:
            os.posix_fallocate(file.fileno(), 0, size)  # a full disk kills a process that maps a hole
            return np.ndarray((rows, columns), np.float32, _Map(file.fileno(), size), order="F")
    require_memory(size, f"{columns:,} features for {rows:,} nodes")
    return np.empty((rows, columns), np.float32, order)


class _Map(mmap.mmap):
    """One of ours, whose pages are shared with the file, and so are safe to let go of."""


def _map_of(array: Any) -> _Map | None:
    while isinstance(array, np.ndarray):
        array = array.base
    return array if isinstance(array, _Map) else None


def release(*arrays: np.ndarray) -> None:
    """Pages that were touched would go on counting as the process's memory. They stay in the system's cache."""
    for mapped in filter(None, set(map(_map_of, arrays))):
        mapped.madvise(mmap.MADV_DONTNEED)


def row_blocks(table: np.ndarray, rows: np.ndarray | None = None) -> Iterator[tuple[Any, np.ndarray]]:
    """The chosen rows or all, in order, as pairs of an index and `table[index]`. A table in memory is one block."""
    if _map_of(table) is None:
        yield (slice(None), table) if rows is None else (rows, table[rows])
        return
    count, size = len(table if rows is None else rows), max(1, VALUES_AT_ONCE // table.shape[1])
    for start in range(0, count, size):
        own = np.arange(start, min(start + size, count)) if rows is None else rows[start : start + size]
        yield own, take_rows(table, own)


def take_rows(table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`table[rows]`, in memory."""
    if _map_of(table) is None:
        return table[rows]
    out = np.empty((len(rows), table.shape[1]), np.float32)

    def copy(block: slice) -> None:
        own = rows[block]
        is_run = own[-1] - own[0] == len(own) - 1 and (np.diff(own) == 1).all()
        out[block] = table[own[0] : own[-1] + 1] if is_run else table.T.take(own, axis=1).T
        if block.start % period == 0:
            release(table)

    period = _ROWS_IN_CACHE * max(1, VALUES_AT_ONCE * len(rows) // (table.size * _ROWS_IN_CACHE))
    in_blocks(copy, len(rows), _ROWS_IN_CACHE)
    release(table)
    return out
