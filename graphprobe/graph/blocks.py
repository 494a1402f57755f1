"""Spreading large array work over the cores while a graph is read. NumPy and Arrow release the GIL."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")

BLOCK = 2**18  # rows; a block's temporaries stay in the cache
WORKERS = min(8, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


def in_threads(function: Callable[[Any], T], jobs: Sequence[Any]) -> list[T]:
    if len(jobs) < 2 or WORKERS < 2:
        return [function(job) for job in jobs]
    with ThreadPoolExecutor(WORKERS) as pool:
        return list(pool.map(function, jobs))


def in_blocks(function: Callable[[slice], T], rows: int, size: int = BLOCK) -> list[T]:
    return in_threads(function, [slice(start, min(start + size, rows)) for start in range(0, rows, size)])
