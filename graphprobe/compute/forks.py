"""Work for which threads are no help, such as compiling, shared with short-lived copies of this process."""

import os
import select
import signal
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress

_PATIENCE = 20  # seconds; a copy can hang on a lock that another thread held when it was made


def side_by_side(jobs: Sequence[Callable[[], object]], processes: int) -> None:
    """Each process takes the next job until none is left.

    A copy's job counts only by what it writes to disk, and may be lost, so the caller checks. Only Linux forks safely;
    elsewhere nothing is done.
    """
    if sys.platform != "linux" or min(processes, len(jobs)) < 2:
        return
    (queue, filling), (ended, running) = os.pipe(), os.pipe()
    os.write(filling, bytes(range(len(jobs))))
    os.close(filling)

    def work() -> None:
        while number := os.read(queue, 1):
            jobs[number[0]]()

    copies: list[int] = []
    try:
        try:
            with suppress(OSError):
                copies.extend(_fork(work) for _ in range(min(processes, len(jobs)) - 1))
        finally:
            os.close(running)  # `ended` is readable once every copy has closed it too
        work()
        waiting = select.poll()
        waiting.register(ended)
        waiting.poll(1000 * _PATIENCE)
    finally:
        os.close(queue)
        os.close(ended)
        for copy in copies:
            with suppress(OSError):
                os.kill(copy, signal.SIGKILL)
                os.waitpid(copy, 0)


def _fork(work: Callable[[], None]) -> int:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of forking beside threads, which the patience allows for
        copy = os.fork()
    if not copy:
        try:
            work()
        finally:
            os._exit(0)
    return copy
