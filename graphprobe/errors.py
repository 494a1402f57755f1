"""The one error that users see, and the checks on options that raise it."""

from collections.abc import Collection
from importlib.util import find_spec
from numbers import Integral


class InputError(ValueError):
    """The data or an option cannot be used. The message names the cause and the way out."""


def require_choice(option: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"Unknown {option} {value!r}. Choose from: {', '.join(choices)}.")


def require_count(option: str, value: object, least: int = 1, most: int | None = None) -> None:
    """Refuse anything but a whole number in range. None, which stands for a default, passes."""
    if value is None:
        return
    if not isinstance(value, Integral) or int(value) < least or (most is not None and int(value) > most):
        span = f"of at least {least}" if most is None else f"from {least} to {most:,}"
        raise InputError(f"The option {option} must be a whole number {span}, not {value!r}.")


def _size_text(size: float) -> str:
    for unit in ("MB", "GB", "TB"):
        size /= 1e6 if unit == "MB" else 1e3
        if size < 1000:
            break
    return f"{size:,.1f} {unit}"


def require_room(what: str, needed: float, room: float, way_out: str) -> None:
    """Refuse at once what cannot fit in memory. Sizes are in bytes."""
    if needed > room:
        raise InputError(f"{what} needs about {_size_text(needed)} of memory, and has {_size_text(room)}. {way_out}")


def require_extra(module: str, extra: str, purpose: str) -> None:
    if find_spec(module) is None:
        flags = "--no-build-isolation " * (extra == "sparse")  # it compiles against the installed torch
        raise InputError(f"{purpose} needs {module}. In a clone of graphprobe, run: pip install {flags}'.[{extra}]'")
