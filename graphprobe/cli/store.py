"""The command that writes a store."""

from pathlib import Path
from typing import Annotated, Any

import typer

import graphprobe as gp
from graphprobe import progress
from graphprobe.cli import options
from graphprobe.cli.app import command


@command
def convert(
    data: options.Data,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="STORE", help="The folder to create.")],
    threads: options.Threads = None,
    **reading: Any,
) -> None:
    """Write a memory-mapped copy of a large graph, which every command opens at once."""
    progress.note(f"Wrote {output}: {gp.convert(data, output, threads=threads, **reading).summary()}.")
