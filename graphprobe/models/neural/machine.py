"""Where torch works: the device, its memory, and the threads."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import torch

from graphprobe.errors import InputError

T = TypeVar("T")


@dataclass(frozen=True)
class Machine:
    device: str = "cpu"
    threads: int = 1
    threads_per_job: int = 1
    sparse_tensor: bool = False
    stopped: threading.Event = field(default_factory=threading.Event)  # jobs end at their next step once it is set

    def tensor(self, array: np.ndarray, dtype: Any = np.float32) -> torch.Tensor:
        return torch.from_numpy(np.require(array, dtype, ["C", "W"])).to(self.device)

    def check_stopped(self) -> None:
        if self.stopped.is_set():
            raise KeyboardInterrupt

    def each(self, function: Callable[[Any], T], jobs: Sequence[Any]) -> list[T]:
        """Run jobs side by side. Threads of our own neither take nor change the caller's gradient and float modes."""
        workers = 1 if self.device == "cuda" else max(1, min(len(jobs), self.threads // self.threads_per_job))
        before = torch.get_num_threads()
        pool = ThreadPoolExecutor(workers, "graphprobe-fit", self._start_worker)
        try:
            futures = [pool.submit(function, job) for job in jobs]
            for future in as_completed(futures):
                future.result()
            return [future.result() for future in futures]
        except BaseException:
            self.stopped.set()
            raise
        finally:
            pool.shutdown(cancel_futures=True)
            torch.set_num_threads(before)

    def run(self, function: Callable[[], T]) -> T:
        return self.each(lambda job: job(), [function])[0]

    def _start_worker(self) -> None:
        torch.set_num_threads(self.threads_per_job)
        torch.set_flush_denormal(True)  # weight decay drives unused weights there, where arithmetic crawls


@contextmanager
def memory_explained(way_out: str) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        # CUDA's libraries and torch's CPU allocator report it in words alone.
        if any(sign in str(error) for sign in ("out of memory", "_ALLOC_FAILED")):
            raise InputError(f"The GPU ran out of memory. {way_out}, or use --device cpu.") from None
        if "can't allocate memory" in str(error):
            raise InputError(f"The machine ran out of memory. {way_out}.") from None
        raise
