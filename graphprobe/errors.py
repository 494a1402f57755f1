"""The one error that users see, how messages name options, and the checks on options."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from numbers import Integral


class InputError(ValueError):
    """The data or an option cannot be used. The message names the cause and the way out."""


_spell_as_flags = [False]  # not a context variable, which worker threads would not see


@contextmanager
def on_the_command_line() -> Iterator[None]:
    _spell_as_flags.append(True)
    try:
        yield
    finally:
        _spell_as_flags.pop()


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def option(name: str, value: object = None) -> str:
    """An option as this user types it: `--split none` on the command line, and `split="none"` in Python.

    A value of True stands for a switch such as `--lip`.
    """
    if _spell_as_flags[-1]:
        return flag(name) if value is None or value is True else f"{flag(name)} {value}"
    if value is None:
        return f"`{name}`"
    return f'{name}="{value}"' if isinstance(value, str) else f"{name}={value}"


def listing(names: Iterable[object], most: int = 12) -> str:
    """Names for a message, cut short."""
    texts = [text if len(text) <= 60 else text[:57] + "..." for text in map(str, names)]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"Unknown {name} {value!r}. Choose from: {', '.join(choices)}.")


def require_count(name: str, value: object, least: int = 1, most: int | None = None) -> None:
    """Refuse anything but a whole number in range. None, which stands for a default, passes."""
    if value is None:
        return
    if not isinstance(value, Integral) or int(value) < least or (most is not None and int(value) > most):
        span = f"of at least {least}" if most is None else f"from {least} to {most:,}"
        spelled = flag(name) if _spell_as_flags[-1] else name
        raise InputError(f"The option {spelled} must be a whole number {span}, not {value!r}.")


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
