"""The command that writes graph features."""

from pathlib import Path
from typing import Annotated, Any

import typer

import graphprobe as gp
from graphprobe import progress
from graphprobe.cli import options
from graphprobe.cli.app import command


@command
def features(
    data: options.Data,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="A .parquet, .csv or .tsv file.")],
    split: options.Split = "auto",
    seed: options.Seed = 0,
    threads: options.Threads = None,
    **reading: Any,
) -> None:
    """Write a row of named graph features for each node, for a model of your own."""
    progress.note(gp.graph_features(data, output=output, split=split, seed=seed, threads=threads, **reading).headline())
