"""The command that writes example tables."""

from pathlib import Path
from typing import Annotated

import typer

import graphprobe as gp
from graphprobe.cli import options
from graphprobe.cli.app import command


@command
def example(
    output: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where to write the CSV files.")],
    accounts: Annotated[int, typer.Option(help="Number of accounts.")] = 5000,
    seed: options.Seed = 0,
) -> None:
    """Write made-up accounts and transactions to try the other commands on."""
    gp.example_tables(**locals())
