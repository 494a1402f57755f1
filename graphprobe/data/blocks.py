"""The pool of threads, and large array work spread over it. NumPy, Arrow and the kernels release the GIL."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any, Self, TypeVar

from graphprobe.data.shared_limits import SharedLimit, set_to
from graphprobe.errors import require_count

T = TypeVar("T")

BLOCK = 2**18  # rows; a block's temporaries stay in the cache
_MOST_WORKERS = 8
_threads: ContextVar[int | None] = ContextVar("threads", default=None)
_arrow = SharedLimit()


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


def arrow_within_limit() -> AbstractContextManager[None]:
    """Arrow's parsers have a pool of their own."""
    import pyarrow as pa

    return _arrow.held(lambda: set_to(min(pa.cpu_count(), _threads.get() or 1024), pa.cpu_count, pa.set_cpu_count))


class Stopped(KeyboardInterrupt):
    """Ends a job early, because another has failed or the user has pressed Ctrl-C."""


class Pool:
    """Threads for the length of a `with` block. A failure sets `stopped`, which long jobs watch."""

    def __init__(self, threads: int = 1, stopped: threading.Event | None = None) -> None:
        self.threads, self._stopped = threads, stopped or threading.Event()
        self._executor = ThreadPoolExecutor(threads)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        if failure is not None:
            self._stopped.set()
        self._executor.shutdown(cancel_futures=True)

    def hand_over(self, function: Callable[[Any], T], jobs: Sequence[Any]) -> list[T]:
        """`function(job)` for each job, while the caller waits. Of several failures, the earliest job's is raised."""
        futures = [self._executor.submit(function, job) for job in jobs]
        if wait(futures, return_when=FIRST_EXCEPTION).not_done:
            self._stopped.set()
            futures = [future for future in futures if not future.cancel()]
        for future in futures:
            if not isinstance(future.exception(), Stopped):
                future.result()
        return [future.result() for future in futures]

    def run(self, function: Callable[..., T], tasks: Sequence[tuple[Any, ...]]) -> list[T]:
        """`function(*task)` for each task. The caller works too, so calls may nest without waiting on the pool."""
        results: list[Any] = [None] * len(tasks)
        waiting, job = iter(range(len(tasks))), [(function, tasks, results)]
        helpers = [self._executor.submit(self._work, job, waiting) for _ in range(min(self.threads, len(tasks)) - 1)]
        self._work(job, waiting)
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        job.clear()  # a cancelled helper lingers in the queue, and must not keep the arrays alive
        return results

    def _work(self, job: list[Any], waiting: Iterator[int]) -> None:
        function, tasks, results = job[0]
        for place in waiting:
            if self._stopped.is_set():
                raise Stopped
            results[place] = function(*tasks[place])


def in_threads(function: Callable[[Any], T], jobs: Sequence[Any]) -> list[T]:
    if len(jobs) < 2 or workers() < 2:
        return [function(job) for job in jobs]
    with Pool(workers()) as pool:
        return pool.hand_over(function, jobs)


def in_blocks(function: Callable[[slice], T], rows: int, size: int = BLOCK) -> list[T]:
    return in_threads(function, [slice(start, min(start + size, rows)) for start in range(0, rows, size)])
