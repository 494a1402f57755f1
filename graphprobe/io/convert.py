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
    """Write a store, a folder that every command opens at once.

    Large CSV and Parquet tables are streamed through the disk, so the edges need not fit in memory.

    Parameters
    ----------
    data
        A `Graph`, or anything that `load` reads.
    output
        The folder to write.
    threads
        How many cores to use; all by default.
    **options
        The options of `load`.

    Returns
    -------
    Graph
        The stored graph, mapped from the folder.

    Examples
    --------
    >>> convert([("ann", "bob"), ("bob", "cy")], "friends.store").num_nodes
    3
    """
    target = Path(output)
    with limited_to(threads), drafting(target) as draft, spilling.to_folder(draft):
        save_graph(load(data, **options), draft)
    return load(target, threads=threads)
