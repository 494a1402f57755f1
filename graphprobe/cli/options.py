"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from graphprobe.errors import InputError, flag


def _split_choice(text: str) -> int | str:
    if text.lower() in ("auto", "none", "time"):
        return text.lower()
    if not text.isdecimal():
        raise typer.BadParameter(
            f"Give the number of a stored split, time, or none, not {text!r}. "
            "For a column of times, give --split time --time-column NAME."
        )
    return int(text)


def _split(help: str) -> Any:
    return typer.Option(metavar="N|time|none", parser=_split_choice, help=help)


Data = Annotated[
    str,
    typer.Argument(metavar="DATA", help="A file, a folder, or example:SCENARIO. Or a node table, with --link-by."),
]
Task = Annotated[str, typer.Option(metavar="node|link", help="Predict the nodes' target, or links.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result, whatever --threads is.")]
Split = Annotated[Any, _split("The split, stored or by time, whose test labels stay unread.")]
SplitOfRuns = Annotated[Any, _split("A stored split, time, or none to draw one. Runs take stored ones in turn.")]
Metric = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="accuracy, roc_auc, average_precision, macro_ap, r2, mae, hits@K, mrr, ndcg@K or recall@K."
    ),
]
Dim = Annotated[int, typer.Option("--dim", "--width", help="Columns in each component.")]
Steps = Annotated[int, typer.Option(help="Steps of each walk and of propagation.")]
Walks = Annotated[int, typer.Option(help="Random walks from each node.")]

_WHERE = "Where it runs"
Threads = Annotated[int | None, typer.Option(help="Threads; all cores by default.", rich_help_panel=_WHERE)]
Device = Annotated[str, typer.Option(metavar="cpu|cuda", help="The processor or a GPU.", rich_help_panel=_WHERE)]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler.", rich_help_panel=_WHERE)]


def _reading(kind: Any, metavar: str, help: str) -> Any:
    """Each is parsed as a list, so that giving it twice never drops the first silently."""
    return Annotated[list[kind] | None, typer.Option(metavar=metavar, help=help, rich_help_panel="Reading the data")]


READING = {
    "nodes": _reading(Path, "FILE", "A table of nodes that goes with an edge list. May be repeated."),
    "edges": _reading(Path, "FILE", "A further relation, named after its file. May be repeated."),
    "link_by": _reading(
        str, "A,B,...", "Relate nodes that share a value in these columns. DATA may be the node table."
    ),
    "labels": _reading(Path, "FILE", "A table of labels that goes with an edge list."),
    "features": _reading(Path, "FILE", "A table of features that goes with an edge list."),
    "label_column": _reading(str, "NAME", "The column or key that holds the label; A,B,C for 0/1 columns; or none."),
    "id_column": _reading(str, "NAME", "The column that holds the ids used in the edge list; none joins by row."),
    "edge_columns": _reading(str, "A,B", "The two columns of the edge list that hold the ends."),
    "relation_column": _reading(str, "NAME|none", "The column of the edge list that names the kind of edge."),
    "time_column": _reading(str, "NAME|none", "When an edge happened or a node appeared; A,B if the tables differ."),
    "link_column": _reading(str, "NAME|none", "A 0/1 column of the edge list whose zeros are pairs with no edge."),
    "feature_columns": _reading(str, "A,B,...", "Exactly these columns are the features."),
    "ignore_columns": _reading(str, "A,B,...", "Columns to leave out."),
    "header": _reading(str, "yes|no", "Whether the edge list's first row names its columns."),
    "directed": _reading(str, "yes|no", "Whether the order of an edge's ends means something."),
    "bipartite": _reading(str, "yes|no", "Whether the two ends are different kinds of node, even where ids coincide."),
    "count_from": _reading(str, "0|1", "The number that the edges give the first row of a table without ids."),
    "target": _reading(str, "classes|number", "What the label is."),
    "multilabel": _reading(str, "yes|no", "Whether a node's repeated rows give it several labels."),
    "unlabelled": _reading(str, "VALUE|none", "The value that marks a missing label; -1 by default."),
    "relation": _reading(str, "NAME", "Use this relation alone. For links, predict it from all of them."),
}
_FILES = ("nodes", "edges", "labels", "features")
_COLUMNS = ("link_by", "time_column", "feature_columns", "ignore_columns")


def reading_keyword(name: str, values: list[Any]) -> Any:
    """The keyword's value for all the times that a reading option was given."""
    if name in _FILES:
        return values
    if name not in _COLUMNS and len(set(values)) > 1:
        raise InputError(f"{flag(name)} is given more than once, but takes one value.")
    return ",".join(dict.fromkeys(values))


def format_option(choices: str) -> Any:
    return typer.Option(metavar=choices, help="A table by default.", rich_help_panel="Output")


Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", help="Its suffix implies the format.", rich_help_panel="Output"),
]
Format = Annotated[str | None, format_option("table|json|csv|markdown|latex")]
PRINTING = {"format": Format, "output": Output}
# The figures of the commands that have several, or none. Any other has one.
FIGURES = {"forecast": ("forecast", "sources"), "fit": (), "inspect": ()}


def figure_option(names: str) -> Any:
    return typer.Option(metavar="NAME", help=f"The figure for a .pdf, .png or .svg: {names}.", rich_help_panel="Output")
