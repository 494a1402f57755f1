"""Progress and notes. The library is silent until the CLI, or a caller, installs a listener."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager


class Listener:
    """Hears about long work, from any thread. This one ignores it."""

    def note(self, text: str) -> None:
        pass

    @contextmanager
    def stage(self, description: str, steps: int) -> Iterator[Callable[[], None]]:
        yield lambda: None


_listeners = [Listener()]


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def note(text: str) -> None:
    _listeners[-1].note(text)


def stage(description: str, steps: int) -> AbstractContextManager[Callable[[], None]]:
    """Open a progress bar of `steps` steps; the context gives the function that advances it by one."""
    return _listeners[-1].stage(description, steps)
