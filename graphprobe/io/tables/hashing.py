"""Codes for millions of short strings or large integers.

Arrow's dictionary encoding waits on a cache miss for every cell. A hash table that is probed for a whole block of
cells at once overlaps those misses, and all threads share it.
"""

import threading

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphprobe.data.blocks import in_threads
from graphprobe.io import spilling
from graphprobe.io.tables.table import Column

_LEAST_CELLS = 2**18
_MOST_BYTES = 64
_PIECE = 2**17
_PROBES = 12
_SLOTS_IN_CACHE = 2**22
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class _Table:
    """Strings as rows of 64-bit words, padded with zeros. Entry 0 stands for an empty slot."""

    def __init__(self, cells: int, words: int) -> None:
        self.bits = max(cells // 5, min(2 * cells, _SLOTS_IN_CACHE - 1)).bit_length()
        self.slots = np.zeros(2**self.bits + _PROBES, np.int32)
        self.keys = np.zeros((cells + 1, words), np.uint64)  # pages are touched only as they fill
        self.size = 1
        self.masks = (np.tri(8 * words + 1, 8 * words, -1, np.uint8) * np.uint8(255)).view(np.uint64)
        self.lock = threading.Lock()

    def words(self, cells: Column) -> np.ndarray:
        if cells.type == pa.int64():
            return cells.to_numpy().view(np.uint64)[:, None]
        _, offsets, data = cells.buffers()
        kind = np.int64 if cells.type == pa.large_string() else np.int32
        bounds = np.frombuffer(offsets, kind)[cells.offset : cells.offset + len(cells) + 1].astype(np.int64)
        width = 8 * self.keys.shape[1]
        text = np.concatenate([np.frombuffer(data, np.uint8)[bounds[0] : bounds[-1]], np.zeros(width, np.uint8)])
        windows = np.ndarray(len(text) - width + 1, f"V{width}", text, strides=(1,))
        words = windows[bounds[:-1] - bounds[0]].view(np.uint64).reshape(len(cells), -1)
        words &= self.masks.take(np.diff(bounds), axis=0)
        return words

    def append(self, words: np.ndarray) -> np.ndarray:
        """The caller holds the lock."""
        start, self.size = self.size, self.size + len(words)
        self.keys[start : self.size] = words
        return np.arange(start, self.size, dtype=np.int32)

    def encode(self, cells: Column, codes: np.ndarray) -> None:
        """A full table can give one string two entries, but never two strings one, nor more entries than cells."""
        words = self.words(cells)
        mixed = np.zeros(len(words), np.uint64)
        for column in words.T:
            mixed ^= column
            mixed ^= mixed >> np.uint64(32)
            mixed *= _MIXER
        slots = (mixed >> np.uint64(64 - self.bits)).view(np.int64)
        waiting: slice | np.ndarray = slice(None)
        for _ in range(_PROBES):
            found = self.slots.take(slots)
            if (empty := np.flatnonzero(found == 0)).size:
                free, first = np.unique(slots[empty], return_index=True)
                with self.lock:
                    is_free = self.slots.take(free) == 0  # another thread may have been faster
                    self.slots[free[is_free]] = self.append(words.take(empty[first[is_free]], axis=0))
                found[empty] = self.slots.take(slots[empty])
            codes[waiting] = found
            difference = self.keys.take(found, axis=0) ^ words
            for column in difference.T[1:]:
                difference[:, 0] |= column
            wrong = np.flatnonzero(difference[:, 0] != 0)
            waiting = wrong if isinstance(waiting, slice) else waiting[wrong]
            words, slots = words.take(wrong, axis=0), slots[wrong] + 1
            if not len(wrong):
                return
        with self.lock:
            codes[waiting] = self.append(words)


def hashed_codes(columns: list[Column]) -> tuple[Column, list[np.ndarray]] | None:
    """The values of int64 or text columns, nearly all distinct, and each cell's place. None where Arrow is as good."""
    cells, is_text = sum(map(len, columns)), columns[0].type != pa.int64()
    if not _LEAST_CELLS <= cells < 2**31 - 1 or any(column.null_count for column in columns):
        return None
    longest = max(in_threads(lambda column: pc.max(pc.binary_length(column)).as_py(), columns)) if is_text else 8
    if not 0 < longest <= _MOST_BYTES:
        return None
    table = _Table(cells, -(-longest // 8))
    codes = [spilling.empty(len(column), np.int32) for column in columns]
    jobs = []
    for column, own in zip(columns, codes, strict=True):
        chunks = getattr(column, "chunks", [column])
        for chunk, part in zip(chunks, np.split(own, np.cumsum([len(chunk) for chunk in chunks])), strict=False):
            jobs += [(chunk[row : row + _PIECE], part[row : row + _PIECE]) for row in range(0, len(chunk), _PIECE)]
    in_threads(lambda job: table.encode(*job), jobs)
    keys = table.keys[: table.size]
    keys[0] = keys[1]
    if not is_text:
        return pa.array(keys.view(np.int64).ravel()), codes
    padded = pa.Array.from_buffers(pa.binary(8 * keys.shape[1]), len(keys), [None, pa.py_buffer(keys)])
    return pc.ascii_rtrim(padded.cast(pa.large_binary()).cast(pa.large_string()), "\0"), codes
