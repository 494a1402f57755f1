"""Where torch works: the device and the threads.

torch's own threads would split each sum by their number, and so change its last bits. It is held to one thread, and
our pool shares out whole networks, and blocks of rows whose size is fixed.
"""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import torch

from graphprobe.data.blocks import Pool, Stopped

T = TypeVar("T")

_own = threading.local()
_setting_threads = threading.Lock()


def _enlist(pool: Pool) -> None:
    """Make the current thread, which must be one of ours, a serial worker of this pool."""
    if not hasattr(_own, "pool"):
        torch.set_flush_denormal(True)  # weight decay drives unused weights there, where arithmetic crawls
        with _setting_threads:
            # The count is this thread's own, and also the default of threads to come, which another one puts back.
            restore = threading.Thread(target=torch.set_num_threads, args=[torch.get_num_threads()])
            torch.set_num_threads(1)
            restore.start()
            restore.join()
    _own.pool = pool


def share_out(function: Callable[[Any], T], jobs: Sequence[Any]) -> list[T]:
    """Inside a job of `Machine.each`, idle threads help. Theirs is not the caller's gradient mode."""
    pool = getattr(_own, "pool", None)
    if pool is None:
        return [function(job) for job in jobs]
    return pool.run(_in_pool, [(pool, function, job) for job in jobs])


def _in_pool(pool: Pool, function: Callable[[Any], T], job: Any) -> T:
    _enlist(pool)
    return function(job)


@dataclass(frozen=True)
class Machine:
    device: str = "cpu"
    threads: int = 1
    sparse_tensor: bool = False
    stopped: threading.Event = field(default_factory=threading.Event)  # jobs end at their next step once it is set

    @property
    def multiplies_sparse_tensors(self) -> bool:
        return self.sparse_tensor or self.device == "cuda"

    def tensor(self, array: np.ndarray, dtype: Any = np.float32) -> torch.Tensor:
        return torch.from_numpy(np.require(array, dtype, ["C", "W"])).to(self.device)

    def check_stopped(self) -> None:
        if self.stopped.is_set():
            raise Stopped

    def each(self, function: Callable[[Any], T], jobs: Sequence[Any]) -> list[T]:
        """Run jobs side by side, in threads that neither take nor change the caller's gradient and float modes."""
        with Pool(1 if self.device == "cuda" else self.threads, self.stopped) as pool:
            return pool.hand_over(lambda job: _in_pool(pool, function, job), jobs)

    def run(self, function: Callable[[], T]) -> T:
        return self.each(lambda job: job(), [function])[0]
