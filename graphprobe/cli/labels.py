"""The commands that describe labels."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import graphprobe as gp
from graphprobe.cli.app import result_command
from graphprobe.cli.options import Data, Scheduler, Seed, Split, Threads

if TYPE_CHECKING:
    from graphprobe.results import Result

PerNode = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Write each node's degree and local homophily: .csv, .tsv or .parquet."),
]


@result_command
def homophily(
    data: Data,
    split: Split = "none",
    per_node: PerNode = None,
    seed: Seed = 0,
    threads: Threads = None,
    scheduler: Scheduler = None,
) -> "Result":
    """Do linked nodes share labels? Seven measures, each beside its chance level."""
    return gp.homophily(**locals())


@result_command
def ccns(
    data: Data, split: Split = "none", seed: Seed = 0, threads: Threads = None, scheduler: Scheduler = None
) -> "Result":
    """Can classes be told apart by their neighbourhoods?"""
    return gp.ccns(**locals())


@result_command
def labels(
    data: Data, split: Split = "none", seed: Seed = 0, threads: Threads = None, scheduler: Scheduler = None
) -> "Result":
    """How are the labels distributed, and which metric should be trusted?"""
    return gp.labels(**locals())


@result_command
def influence(data: Data, split: Split = "none", seed: Seed = 0, threads: Threads = None) -> "Result":
    """Which labels drown each other under propagation?"""
    return gp.influence(**locals())
