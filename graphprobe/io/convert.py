"""`convert`: any input to a store."""

from pathlib import Path
from typing import Any, Unpack

from graphprobe.data import Graph
from graphprobe.data.blocks import limited_to
from graphprobe.data.store import drafting, save_graph
from graphprobe.files import PathLike
from graphprobe.io import spilling
from graphprobe.io.loading import load
from graphprobe.io.options import ReadOptions


def convert(data: Any, output: PathLike, *, threads: int | None = None, **options: Unpack[ReadOptions]) -> Graph:
    """Write a store, a folder that every command opens at once, and return its graph."""
    target = Path(output)
    with limited_to(threads), drafting(target) as draft, spilling.to_folder(draft):
        save_graph(load(data, **options), draft)
    return load(target, threads=threads)
