"""Several graphs given to one command, each under a name."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from graphprobe.data import Graph
from graphprobe.errors import InputError
from graphprobe.files import PathLike, check_output
from graphprobe.io import load

MOST_GRAPHS = 100

_MARKS = ("adj", "edge_index", "columns")  # of NetworkX, PyTorch Geometric and a table of edges


def load_several(
    data: Sequence[Any], output: PathLike | None, threads: int | None, reading: Mapping[str, Any]
) -> list[tuple[str, Graph]]:
    """All are read first, so that a bad last file, or an output that is among the inputs, wastes no work."""
    named, graphs = _named(data), []
    if not 1 <= len(named) <= MOST_GRAPHS:
        raise InputError(f"Give from 1 to {MOST_GRAPHS} graphs, not {len(named)}.")
    for name, item in named:
        with naming(name if len(named) > 1 else ""):
            graphs.append((name, load(item, threads=threads, **reading)))
    if output is not None:
        check_output(output, [file for _, graph in graphs for file in graph.files])
    return graphs


@contextmanager
def naming(name: str) -> Iterator[None]:
    """An error says which graph it is about."""
    try:
        yield
    except InputError as error:
        raise (error if name in str(error) else InputError(f"{name}: {error}")) from None


def _is_graph(item: Any) -> bool:
    return isinstance(item, Graph | str | os.PathLike) or any(hasattr(item, mark) for mark in _MARKS)


def _named(data: Sequence[Any]) -> list[tuple[str, Any]]:
    """A list or a dict may hold several graphs, or the edges or arrays of one."""
    if len(data) == 1 and isinstance(data[0], Mapping) and all(map(_is_graph, data[0].values())):
        return [(str(name), item) for name, item in data[0].items()]
    if len(data) == 1 and isinstance(data[0], list | tuple) and all(map(_is_graph, data[0])):
        data = data[0]
    paths = [item.files[0] if isinstance(item, Graph) and item.files else item for item in data]
    full = [os.fspath(p) if isinstance(p, str | os.PathLike) else f"graph {n}" for n, p in enumerate(paths, 1)]
    short = [Path(name).name or name for name in full]
    return list(zip(short if len(set(short)) == len(short) else full, data, strict=True))
