"""`report`: all diagnostics on one page, and several graphs side by side."""

import shlex
from typing import Any, Unpack

import numpy as np

from graphprobe.compute.jit import loading_together
from graphprobe.compute.machines import open_backend
from graphprobe.data import Graph, Numbers, SplitChoice
from graphprobe.errors import require_choice
from graphprobe.features.components import EmbeddingSettings
from graphprobe.features.known import node_keys
from graphprobe.files import PathLike, output_format
from graphprobe.io import ReadOptions
from graphprobe.reporting.result import FIGURES, Comparison, Report
from graphprobe.reporting.several import load_several, naming
from graphprobe.reporting.survey import load_survey_kernels, survey
from graphprobe.tasks import TASKS, prepare_task


def _rank(report: Report) -> tuple[bool, float]:
    return report.verdict == "no_signal", -report.forecast.gain.estimate


def _question(graph: Graph, task: str, split: SplitChoice) -> bytes:
    """What is predicted, for which nodes and from how many features. Gains compare only where this is the same."""
    width = str(graph.summary().features).encode()
    if task == "link":
        return width + np.sort(node_keys(graph, np.arange(graph.num_nodes))).tobytes()
    target = graph.visible_target(split)
    nodes = np.flatnonzero(target.known)
    keys = node_keys(graph, nodes)
    answers = (
        target.values if isinstance(target, Numbers) else target.matrix @ np.sqrt(2 + np.arange(len(target.classes)))
    )
    return width + np.sort(keys).tobytes() + answers[nodes[np.argsort(keys)]].tobytes()


def report(
    *data: Any,
    task: str = "node",
    output: PathLike | None = None,
    format: str | None = None,
    figure: str | None = None,
    split: SplitChoice = "auto",
    metric: str | None = None,
    seed: int = 0,
    threads: int | None = None,
    device: str = "cpu",
    **reading: Unpack[ReadOptions],
) -> Report | Comparison:
    """Put the forecast, the scores and the label diagnostics on one page. None of them reads a test label.

    Parameters
    ----------
    *data
        One graph, or several: one after another, as a list, or as a dict by name. Those that share their nodes and
        labels are ranked by their forecast gain.
    task
        "node" to predict the nodes' target, or "link" to predict edges.
    output
        A file to write. Its suffix implies the format.
    format
        Overrides the suffix, as in "html", "markdown" or "json".
    figure
        Which figure goes to a .pdf, .png or .svg: "forecast", "sources", "score", "ccns", "homophily", "labels" or
        "compatibility". Several graphs have one, "ranking".
    split
        A stored split's number, or "time": its test part stays unread. By default the first stored split; "none" uses
        everything.
    metric
        What the forecast measures by, such as "average_precision". Each kind of target has a default.
    seed
        The same seed gives the same result, whatever `threads` is.
    threads
        How many cores to use; all by default.
    device
        "cpu", or "cuda" for a GPU.
    **reading
        The options of `load`. They apply to each graph, so edge lists can share one table of nodes.

    Returns
    -------
    Report or Comparison
        For one graph, its `verdict` and each section's result. For several, their `reports` and `ranking`.

    Examples
    --------
    >>> report("example:random-uniform", "example:random-diag").ranking[0]
    'example:random-diag'
    """
    require_choice("task", task, TASKS)
    format, settings = output_format(format, output, Report.formats, figure), EmbeddingSettings(seed=seed)
    named = load_several(data, output, threads, reading)
    graphs = [graph for _, graph in named]
    if figure is not None:
        require_choice("figure", figure, FIGURES if len(graphs) == 1 else ["ranking"])
    reports = []
    with open_backend(threads, device) as backend:
        for name, graph in named:
            with naming(name if len(named) > 1 else ""):
                with loading_together():
                    prepare_task(graph, task)
                    load_survey_kernels(graph, task)
                reports.append(survey(backend, graph, name, task, split, metric, settings))
    result: Report | Comparison = reports[0]
    if len(reports) > 1:
        words = [shlex.split(each.source) for each in reports]
        source = shlex.join([*(each[0] for each in words), *words[0][1:]])
        reports.sort(key=_rank)
        seconds, best = sum(each.seconds for each in reports), reports[0]
        comparable = len({_question(graph, task, split) for graph in graphs}) == 1
        result = Comparison(
            reports=reports,
            comparable=comparable,
            source=source,
            graph=best.graph,
            settings=best.settings,
            seconds=seconds,
        )
    if output is not None:
        result.save(output, format, figure)
    return result
