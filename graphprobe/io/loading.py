"""Choosing the reader for whatever the user has."""

from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict, Unpack

from graphprobe.errors import InputError
from graphprobe.graph import Graph
from graphprobe.io.npz import read_npz

EXAMPLE_PREFIX = "example:"


class ReadOptions(TypedDict, total=False):
    """The keywords, common to every command, that say how to read the data."""

    nodes: Any
    labels: Any
    features: Any
    label_column: str | None
    id_column: str | None
    unlabelled: Any


def load(data: Any, **options: Unpack[ReadOptions]) -> Graph:
    """Read a graph from a file, a folder, an object in memory, or `example:SCENARIO`."""
    if isinstance(data, Graph):
        return data
    if isinstance(data, str) and data.startswith(EXAMPLE_PREFIX):
        from graphprobe.synthetic import generate

        return generate(data.removeprefix(EXAMPLE_PREFIX))
    path = Path(data)
    if not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    return replace(read_npz(path, options.get("unlabelled", -1)), files=(path,))
