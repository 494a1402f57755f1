"""Refusing at once what cannot fit in memory."""

from contextlib import suppress
from pathlib import Path

from graphprobe.errors import InputError

_ALWAYS_FITS = 2**27
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def memory_limit() -> int:
    """The machine's memory in bytes, or the container's if that is less."""
    import psutil

    limit = psutil.virtual_memory().total
    with suppress(OSError, ValueError):
        limit = min(limit, int(_CONTAINER_LIMIT.read_text()))
    return limit


def size_text(size: float) -> str:
    for unit in ("MB", "GB", "TB"):
        size /= 1e6 if unit == "MB" else 1e3
        if size < 1000:
            break
    return f"{size:,.1f} {unit}"


def require_memory(size: float, what: str) -> None:
    if size > _ALWAYS_FITS and size > (limit := memory_limit()):
        raise InputError(
            f"{what} would need {size_text(size)} of memory, but there is only {size_text(limit)}. "
            "If that size is right, use a larger machine, or `graphprobe convert` for an .npz file or an edge list."
        )
