"""The command that describes several data sets."""

from typing import Annotated, Any

import typer

import graphprobe as gp
from graphprobe import progress
from graphprobe.cli import options
from graphprobe.cli.app import command
from graphprobe.cli.console import show


@command
def compare(
    data: Annotated[list[str], typer.Argument(metavar="DATA...", help="Files, folders or example:SCENARIO.")],
    task: options.Task = "node",
    split: options.Split = "none",
    seed: options.Seed = 0,
    threads: options.Threads = None,
    device: options.Device = "cpu",
    format: options.Format = None,
    output: options.Output = None,
    **reading: Any,
) -> None:
    """One row of sizes, label statistics, homophily and scores for each data set."""
    given = dict(locals())
    result = gp.compare(*given.pop("data"), **given.pop("reading"), **given)
    if output is None:
        show(result, format)
    else:
        progress.note(f"Wrote {output}.")
