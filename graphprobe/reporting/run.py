"""`report`: all diagnostics on one page, and several graphs side by side."""

import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from graphprobe.compute.machines import open_backend
from graphprobe.data import Graph, SplitChoice
from graphprobe.errors import InputError, require_choice
from graphprobe.features.components import EmbeddingSettings, load_embedding_kernels
from graphprobe.files import FORMATS, PathLike, check_output, output_format, writing
from graphprobe.io import ReadOptions, load
from graphprobe.reporting.result import Comparison, Report
from graphprobe.reporting.survey import survey
from graphprobe.tasks import TASKS, prepare_task

_FORMATS = FORMATS | {".html": "html", ".htm": "html"}
_MARKS = ("adj", "edge_index", "columns")  # of NetworkX, PyTorch Geometric and a table of edges
MOST_GRAPHS = 100


def _is_graph(item: Any) -> bool:
    return isinstance(item, Graph | str | os.PathLike) or any(hasattr(item, mark) for mark in _MARKS)


def _named(data: Sequence[Any]) -> list[tuple[str, Any]]:
    """A list or a dict may hold several graphs, or the edges or arrays of one."""
    if len(data) == 1 and isinstance(data[0], Mapping) and all(map(_is_graph, data[0].values())):
        return [(str(name), item) for name, item in data[0].items()]
    if len(data) == 1 and isinstance(data[0], list | tuple) and all(map(_is_graph, data[0])):
        data = data[0]
    paths = [item.files[0] if isinstance(item, Graph) and item.files else item for item in data]
    full = [os.fspath(p) if isinstance(p, str | os.PathLike) else f"graph {n}" for n, p in enumerate(paths, 1)]
    short = [Path(name).name or name for name in full]
    return list(zip(short if len(set(short)) == len(short) else full, data, strict=True))


def _rank(report: Report) -> tuple[bool, float]:
    assert report.forecast is not None
    return report.verdict == "no_signal", -report.forecast.gain.estimate


def report(
    *data: Any,
    task: str = "node",
    output: PathLike | None = None,
    format: str | None = None,
    split: SplitChoice = "auto",
    seed: int = 0,
    threads: int | None = None,
    device: str = "cpu",
    **reading: Unpack[ReadOptions],
) -> Report | Comparison:
    """The forecast, the scores and the label diagnostics, none of which reads a test label, saved if `output` is given.

    Several graphs, given one after another, as a list, or as a dict by name, are ranked by their forecast gain. The
    reading options apply to each, so several edge lists can share one table of nodes.

    >>> report("example:random-uniform", "example:random-diag").ranking[0]
    'example:random-diag'
    """
    require_choice("task", task, TASKS)
    format, settings, named = output_format(format, output, _FORMATS), EmbeddingSettings(seed=seed), _named(data)
    if not 1 <= len(named) <= MOST_GRAPHS:
        raise InputError(f"A report takes from 1 to {MOST_GRAPHS} graphs, not {len(named)}.")
    graphs = [load(item, threads=threads, **reading) for _, item in named]  # so that a bad last file wastes no work
    if len(graphs) > 1 and task == "node" and any(graph.numbers for graph in graphs):
        raise InputError("Graphs are ranked by their forecast, which needs classes. Report on one graph at a time.")
    files = [file for graph in graphs for file in graph.files]
    if output is not None:
        check_output(output, files)
    reports = []
    with open_backend(threads, device) as backend:
        for (name, _), graph in zip(named, graphs, strict=True):
            try:
                prepare_task(graph, task)
                load_embedding_kernels()
                reports.append(survey(backend, graph, name, task, split, settings))
            except InputError as error:
                raise InputError(f"{name}: {error}") if len(named) > 1 else error from None
    result: Report | Comparison = reports[0]
    if len(reports) > 1:
        words = [shlex.split(each.source) for each in reports]
        source = shlex.join([*(each[0] for each in words), *words[0][1:]])
        reports.sort(key=_rank)
        seconds, best = sum(each.seconds for each in reports), reports[0]
        result = Comparison(reports=reports, source=source, graph=best.graph, settings=best.settings, seconds=seconds)
    if output is not None:
        with writing(output, files) as draft:
            draft.write_text(result.to_text(format), encoding="utf-8")
    return result
