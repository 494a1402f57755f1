"""`compare`: one row of statistics for each data set, as papers print them."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

from graphprobe import progress
from graphprobe.data import Graph, GraphSummary, SplitChoice
from graphprobe.data.summary import counted
from graphprobe.diagnostics.labels.ccns import ccns
from graphprobe.diagnostics.labels.homophily import homophily
from graphprobe.diagnostics.labels.statistics import labels
from graphprobe.diagnostics.labels.statistics_result import LabelsResult
from graphprobe.diagnostics.labels.tables import MAX_MATRIX_CLASSES
from graphprobe.diagnostics.score.run import score
from graphprobe.diagnostics.units import PER_CENT
from graphprobe.errors import require_choice
from graphprobe.files import PathLike, output_format
from graphprobe.io import ReadOptions
from graphprobe.render import figures
from graphprobe.render.table import Page, Table, three_decimals
from graphprobe.reporting.several import load_several, naming
from graphprobe.results import Result
from graphprobe.tasks import TASKS

Figures = Mapping[str, float | None]

_NOTES = {
    "sizes": ("Sizes", "Edges and degrees are those of the simple undirected graph."),
    "labels": ("Labels", "Imbalance: the largest class over the smallest."),
    "homophily": ("Homophily", ""),
    "ccns": ("Neighbourhood similarity (CCNS)", "Its mean within a class, and between two classes."),
    "scores": ("NetInfoF score", "Of each component. Chance is the mean of their chance levels."),
}
# What says something only where nodes have several labels.
_SET_NOTES = {
    "labels": "The mean, quartiles and most labels on a node. ",
    "homophily": "With several labels a node, all but jaccard are means over the labels.",
}
_OF_SETS = ("mean", "p25", "p50", "p75", "max", "empty_sets")


@dataclass(frozen=True)
class DataSet:
    """A group of figures is empty where it does not apply."""

    name: str
    graph: GraphSummary
    sizes: Figures
    labels: Figures
    homophily: Figures
    ccns: Figures
    scores: Figures

    def cell(self, group: str, key: str) -> float | None:
        return (PER_CENT.cell if group == "scores" else three_decimals)(getattr(self, group).get(key))


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class CompareResult(Result):
    """What `compare` returns. Its `graph` is that of the first data set.

    Attributes
    ----------
    data_sets
        Each has a `name`, and its `sizes`, `labels`, `homophily`, `ccns` and `scores`.
    """

    data_sets: Sequence[DataSet]

    def headline(self) -> str:
        split, count = self.settings["split"], len(self.data_sets)
        used = "all labels" if split in (None, "none") else "training and validation labels"
        return (
            f"Statistics of {counted(count, 'data set')}, from {used}; scores are for the {self.settings['task']} task."
        )

    def tables(self) -> list[Table]:
        """All the columns, and then each group of them by itself."""
        has_sets = any(each.graph.multilabel for each in self.data_sets)
        more, hidden = (_SET_NOTES, ()) if has_sets else ({}, _OF_SETS)
        groups = [self._table(title, [key], more.get(key, "") + note, hidden) for key, (title, note) in _NOTES.items()]
        return [self._table("Data sets", list(_NOTES)), *(table for table in groups if len(table.columns) > 1)]

    def page(self) -> Page:
        return Page(self.headline(), self.tables()[1:], self.footer())

    def footer(self) -> str:
        return f"{self.seconds:.2f} s"

    def picture(self) -> figures.Picture | None:
        measured = {each.name: each.homophily["adjusted"] for each in self.data_sets if each.homophily}
        label = "adjusted homophily (0 is chance)"
        return figures.bars(list(measured), list(measured.values()), label) if measured else None

    def _table(self, title: str, groups: Sequence[str], note: str = "", hidden: Sequence[str] = ()) -> Table:
        found = [(group, key) for group in groups for each in self.data_sets for key in getattr(each, group)]
        keys = [(group, key) for group, key in dict.fromkeys(found) if key not in hidden]
        rows = [[each.name, *(each.cell(group, key) for group, key in keys)] for each in self.data_sets]
        names = [key if len(groups) == 1 or group == "sizes" else f"{group}.{key}" for group, key in keys]
        return Table(title, ["data", *names], rows, note, screen_rows=len(rows))


def compare(
    *data: Any,
    task: str = "node",
    output: PathLike | None = None,
    format: str | None = None,
    split: SplitChoice = None,
    seed: int = 0,
    threads: int | None = None,
    device: str = "cpu",
    **reading: Unpack[ReadOptions],
) -> CompareResult:
    """Sizes, label statistics, homophily, CCNS and NetInfoF scores, in one row for each data set.

    Parameters
    ----------
    *data
        Up to 100 graphs: one after another, as a list, or as a dict by name.
    task
        "node" or "link": what the scores are about. A graph without labels has no node scores.
    output, format
        A file to write, and its format where the suffix does not imply it.
    split
        By default all labels are described, as in papers. With a split, its test labels stay unread.
    seed, threads, device
        As for `score`.
    **reading
        The options of `load`. They apply to every data set.

    Returns
    -------
    CompareResult
        `to_frame()` has every column, and `to_text("latex")` a table for each group of them.

    Examples
    --------
    >>> compare("example:class-diag", "example:class-offdiag").to_frame()["homophily.edge"].tolist()
    [1.0, 0.0]
    """
    require_choice("task", task, TASKS)
    format = output_format(format, output)
    graphs, described = load_several(data, output, threads, reading), []
    started = time.perf_counter()
    with progress.stage("Data sets", len(graphs)) as advance:
        for name, graph in graphs:
            with naming(name):
                described.append(_describe(name, graph, task, device, split=split, seed=seed, threads=threads))
            advance()
    settings, seconds = {"task": task, "split": split, "seed": seed}, time.perf_counter() - started
    result = CompareResult(data_sets=described, graph=described[0].graph, settings=settings, seconds=seconds)
    if output is not None:
        result.save(output, format)
    return result


def _describe(name: str, graph: Graph, task: str, device: str, **options: Any) -> DataSet:
    summary = graph.summary()
    sizes = {
        "nodes": summary.nodes,
        "edges": summary.edges,
        "mean_degree": 2 * summary.edges / max(summary.nodes, 1),
        "features": summary.features,
        "classes": summary.classes or None,
        "labelled": summary.labelled,
    }
    statistics, measures, similarity = _of_labels(graph, options) if summary.labelled else ({}, {}, {})
    scores: dict[str, float] = {}
    if task == "link" or summary.labelled:
        if task == "link":  # a stored split of the nodes says nothing about the edges
            options["split"] = "auto"
        components = score(graph, task, device=device, **options).components
        scores = {"chance": sum(each.chance for each in components.values()) / len(components)}
        scores |= {component: each.score for component, each in components.items()}
    return DataSet(name, summary, sizes, statistics, measures, similarity, scores)


def _of_labels(graph: Graph, options: dict[str, Any]) -> tuple[Figures, Figures, Figures]:
    described, linked = labels(graph, **options), homophily(graph, **options)
    statistics, similarity = {}, {}
    if isinstance(described, LabelsResult):
        statistics = {key: getattr(described.per_node, key) for key in ("mean", "p25", "p50", "p75", "max")}
        statistics |= {"empty_sets": described.empty_nodes, "imbalance": described.imbalance}
    if graph.summary().classes <= MAX_MATRIX_CLASSES and linked.edges_used and linked.steps == 1:
        found = ccns(graph, **options)
        similarity = {"within": found.within, "between": found.between}
    return statistics, linked.measures | linked.label_means, similarity
