"""Where torch works: the device, its memory, and the threads."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import torch

from graphprobe.data.blocks import Pool, Stopped

T = TypeVar("T")


@dataclass(frozen=True)
class Machine:
    device: str = "cpu"
    threads: int = 1
    sparse_tensor: bool = False
    stopped: threading.Event = field(default_factory=threading.Event)  # jobs end at their next step once it is set

    def tensor(self, array: np.ndarray, dtype: Any = np.float32) -> torch.Tensor:
        return torch.from_numpy(np.require(array, dtype, ["C", "W"])).to(self.device)

    def check_stopped(self) -> None:
        if self.stopped.is_set():
            raise Stopped

    def each(self, function: Callable[[Any], T], jobs: Sequence[Any]) -> list[T]:
        """Run jobs side by side, each on one thread, so that the number of threads changes no bit of a result.

        Threads of our own neither take nor change the caller's gradient and float modes.
        """

        def alone(job: Any) -> T:
            torch.set_num_threads(1)
            torch.set_flush_denormal(True)  # weight decay drives unused weights there, where arithmetic crawls
            return function(job)

        workers = 1 if self.device == "cuda" else min(len(jobs), self.threads)
        before = torch.get_num_threads()
        try:
            with Pool(workers, self.stopped) as pool:
                return pool.hand_over(alone, jobs)
        finally:
            torch.set_num_threads(before)

    def run(self, function: Callable[[], T]) -> T:
        return self.each(lambda job: job(), [function])[0]
