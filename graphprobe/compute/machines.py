"""Choosing where the work runs."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from threadpoolctl import threadpool_limits

from graphprobe.compute.backend import Backend
from graphprobe.compute.threads import Threads
from graphprobe.errors import require_choice, require_count


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def open_backend(threads: int | None = None, device: str = "cpu", scheduler: Any = None) -> Iterator[Backend]:
    require_count("threads", threads, most=1024)
    require_choice("device", device, ("cpu", "cuda"))
    # Our pool owns the cores, and serial BLAS gives the same bits whatever their number.
    with threadpool_limits(1, "blas"), closing(Threads(threads or usable_cores())) as pool:
        yield pool
