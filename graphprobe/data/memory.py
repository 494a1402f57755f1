"""Refusing at once what cannot fit in memory."""

from contextlib import suppress
from pathlib import Path

from graphprobe.errors import require_room

_WAY_OUT = "If that size is right, use a larger machine, or `graphprobe convert` for a table or an .npz file."
_ALWAYS_FITS = 2**27
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def memory_limit() -> int:
    """The machine's memory in bytes, or the container's if that is less."""
    import psutil

    limit = psutil.virtual_memory().total
    with suppress(OSError, ValueError):
        limit = min(limit, int(_CONTAINER_LIMIT.read_text()))
    return limit


def require_memory(size: float, what: str) -> None:
    if size > _ALWAYS_FITS:
        require_room(what, size, memory_limit(), _WAY_OUT)
