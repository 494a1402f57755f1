"""The command that writes graph features."""

from typing import Annotated, Any

import typer

import graphprobe as gp
from graphprobe import progress
from graphprobe.cli import options
from graphprobe.cli.app import command


@command
def features(
    data: options.Data,
    output: Annotated[
        str,
        typer.Option(
            "--output", "-o", metavar="PATH", help="A .parquet, .csv or .tsv file, or a folder for Parquet parts."
        ),
    ],
    split: options.Split = "auto",
    seed: options.Seed = 0,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    **reading: Any,
) -> None:
    """Write a row of named graph features for each node, for a model of your own."""
    where: dict[str, Any] = {"threads": threads, "scheduler": scheduler}
    progress.note(gp.graph_features(data, output=output, split=split, seed=seed, **where, **reading).headline())
