"""The commands that train models and apply them."""

from pathlib import Path
from typing import Annotated, Any

import typer

import graphprobe as gp
from graphprobe.cli import options
from graphprobe.cli.app import command, result_command
from graphprobe.cli.console import show

_MODELS = (
    "netinfof, trees, kernel, auto, lpa, deepwalk, mlp, gcn, sage, gat, h2gcn, gcn-lpa, lanc or corgcn; "
    "several with commas."
)


def _netinfof(help: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="NetInfoF_Act", **more)


def _neural(help: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Neural models", **more)


@result_command
def fit(
    data: options.Data,
    model: Annotated[list[str] | None, typer.Option(metavar="NAMES", help=_MODELS, show_default="netinfof")] = None,
    task: options.Task = "node",
    split: options.SplitOfRuns = "auto",
    metric: options.Metric = None,
    no_graph: Annotated[bool, typer.Option("--no-graph", help="Fit on the node table alone.")] = False,
    runs: Annotated[int, typer.Option(help="Runs to average, each with its own seed and split.")] = 1,
    predictions: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write probabilities, scored pairs or lists: .csv, .tsv or .parquet."),
    ] = None,
    save: Annotated[Path | None, typer.Option(metavar="MODEL", help="Keep the model, for `predict`.")] = None,
    pairs: Annotated[Path | None, typer.Option(metavar="FILE", help="Link task: candidate links to score.")] = None,
    top: Annotated[
        int | None, typer.Option(metavar="K", help="Link task: K new links for each source, by auto.")
    ] = None,
    components: Annotated[str | None, _netinfof("Only these groups, separated by commas.", metavar="NAMES")] = None,
    matrix: Annotated[str, _netinfof("Link task: H*, H only, or no matrix.", metavar="hstar|h|none")] = "hstar",
    paper: Annotated[bool, _netinfof("The paper's version: the five components and nothing else.", "--paper")] = False,
    dim: options.Dim = 128,
    steps: options.Steps = 2,
    walks: options.Walks = 200,
    lip: Annotated[bool, _neural("Multi-label data: weight the labels' losses by their influence.", "--lip")] = False,
    label_pairs: Annotated[
        bool, _neural("Train labels alone and in pairs, as a check of the influences.", "--label-pairs")
    ] = False,
    hidden: Annotated[int | None, _neural("Width of the hidden layers.")] = None,
    layers: Annotated[int | None, _neural("Number of hidden layers.")] = None,
    dropout: Annotated[float | None, _neural("Share of units dropped in training.")] = None,
    learning_rate: Annotated[float | None, _neural("The optimiser's step size.")] = None,
    search: Annotated[str, _neural("Try a few settings on validation, or many.", metavar="quick|wide")] = "quick",
    epochs: Annotated[int | None, _neural("Most epochs; training stops early on validation.")] = None,
    batch_size: Annotated[int | None, _neural("Train on mini-batches of this size, with sampled neighbours.")] = None,
    sparse_tensor: Annotated[bool, _neural("Pass messages with torch-sparse.", "--sparse-tensor")] = False,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    device: options.Device = "cpu",
) -> Any:
    """Train and test a model. It can also be saved, or recommend links."""
    return gp.fit(**dict[str, Any](locals(), model=",".join(model) if model else None))


@command
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file that `fit --save` wrote.")],
    data: options.Data,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="The predictions: .csv, .tsv or .parquet.")
    ] = None,
    top: Annotated[int | None, typer.Option(metavar="K", help="A model of links: K new links for each source.")] = None,
    pairs: Annotated[Path | None, typer.Option(metavar="FILE", help="A model of links: candidates to score.")] = None,
    threads: options.Threads = None,
    **reading: Any,
) -> None:
    """Score new data with a saved model. Without --output, show the first predictions."""
    result = gp.predict(model, data, output=output, top=top, pairs=pairs, threads=threads, **reading)
    if output is None:
        show(result, "table")
