"""The command that describes several data sets."""

from typing import Annotated, Any

import typer

import graphprobe as gp
from graphprobe.cli import options
from graphprobe.cli.app import command
from graphprobe.cli.console import show
from graphprobe.files import check_output, output_format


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
    format = output_format(format, output)
    result = gp.compare(*data, task=task, split=split, seed=seed, threads=threads, device=device, **reading)
    if output is not None:
        check_output(output, result.files)
    show(result, format, output)
