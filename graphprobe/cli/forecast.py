"""The commands that answer whether the graph will help."""

from typing import Annotated, Any

import typer

import graphprobe as gp
from graphprobe import progress
from graphprobe.cli import options
from graphprobe.cli.app import command, result_command
from graphprobe.cli.console import show


@result_command
def forecast(
    data: options.Data,
    task: options.Task = "node",
    split: options.Split = "auto",
    metric: options.Metric = None,
    min_gain: Annotated[
        float | None, typer.Option(metavar="X", help="Exit 1 if the gain is below this fraction: 0.02 is 2 points.")
    ] = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    device: options.Device = "cpu",
) -> Any:
    """Will the graph help, by how much, and through which part of the edges?"""
    return gp.forecast(**locals())


@result_command
def validate(
    data: options.Data,
    task: options.Task = "node",
    split: options.SplitOfRuns = "auto",
    metric: options.Metric = None,
    runs: Annotated[int, typer.Option(help="Runs to average, each with its own seed and split.")] = 3,
    epochs: Annotated[int | None, typer.Option(help="The most epochs for each network.")] = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    device: options.Device = "cpu",
) -> Any:
    """Train the models, and set the scores and the forecast beside what they reach."""
    return gp.validate(**locals())


@command
def report(
    data: Annotated[list[str], typer.Argument(metavar="DATA...", help="One graph, or several to rank.")],
    task: options.Task = "node",
    split: options.Split = "auto",
    metric: options.Metric = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    device: options.Device = "cpu",
    format: Annotated[str | None, options.format_option("table|html|markdown|json|csv|latex")] = None,
    output: options.Output = None,
    figure: Annotated[
        str | None, options.figure_option("forecast, sources, score, ccns, homophily, labels or compatibility")
    ] = None,
    **reading: Any,
) -> None:
    """All diagnostics on one page; several graphs side by side."""
    given = dict(locals())
    result = gp.report(*given.pop("data"), **given.pop("reading"), **given)
    if output is None:
        show(result, format)
    else:
        progress.note(f"{result.headline()}\nWrote {output}.")
