"""The data and its reading options as they would be typed, for the commands that a result suggests."""

import os
import shlex
from collections.abc import Mapping
from typing import Any

from graphprobe.io.parts import flag

_TABLES = ("nodes", "labels", "features")


def source_words(data: Any, options: Mapping[str, Any]) -> str:
    """What is not a file is called DATA or FILE."""
    words = [os.fspath(data) if isinstance(data, str | os.PathLike) else "DATA"]
    for name, value in options.items():
        if value is not None or name == "unlabelled":
            words += [flag(name), _word(name, value)]
    return shlex.join(words)


def _word(name: str, value: Any) -> str:
    if name in _TABLES:
        return os.fspath(value) if isinstance(value, str | os.PathLike) else "FILE"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else "none" if value is None else str(value)
