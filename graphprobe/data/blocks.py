"""Spreading large array work over the cores while a graph is read. NumPy and Arrow release the GIL."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from graphprobe.errors import require_count

T = TypeVar("T")

BLOCK = 2**18  # rows; a block's temporaries stay in the cache
_MOST_WORKERS = 8
_threads: ContextVar[int | None] = ContextVar("threads", default=None)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def workers() -> int:
    return min(_MOST_WORKERS, _threads.get() or usable_cores())


@contextmanager
def limited_to(threads: int | None) -> Iterator[None]:
    """Use at most this many threads. None keeps the limit that is in force."""
    require_count("threads", threads, most=1024)
    token = _threads.set(threads or _threads.get())
    try:
        yield
    finally:
        _threads.reset(token)


@contextmanager
def arrow_within_limit() -> Iterator[None]:
    """Arrow's parsers have a pool of their own."""
    import pyarrow as pa

    before = pa.cpu_count()
    pa.set_cpu_count(min(before, _threads.get() or before))
    try:
        yield
    finally:
        pa.set_cpu_count(before)


def in_threads(function: Callable[[Any], T], jobs: Sequence[Any]) -> list[T]:
    if len(jobs) < 2 or workers() < 2:
        return [function(job) for job in jobs]
    with ThreadPoolExecutor(workers()) as pool:
        return list(pool.map(function, jobs))


def in_blocks(function: Callable[[slice], T], rows: int, size: int = BLOCK) -> list[T]:
    return in_threads(function, [slice(start, min(start + size, rows)) for start in range(0, rows, size)])
