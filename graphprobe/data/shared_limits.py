"""Limits on other libraries' threads, which belong to the whole process."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any


class SharedLimit:
    """Calls that overlap hold one limit: the first sets it, and the last puts back what the first found."""

    def __init__(self) -> None:
        self._lock, self._holders, self._stack = threading.Lock(), 0, ExitStack()

    @contextmanager
    def held(self, limit: Callable[[], AbstractContextManager[Any]]) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._stack.enter_context(limit())
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._stack.close()


@contextmanager
def set_to(value: int, get: Callable[[], int], put: Callable[[int], Any]) -> Iterator[None]:
    before = get()
    put(value)
    try:
        yield
    finally:
        put(before)
