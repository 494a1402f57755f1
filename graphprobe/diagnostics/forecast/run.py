"""`forecast`: what does the best model reach without the graph, and with it?"""

from dataclasses import asdict, replace
from typing import Any, Unpack

from graphprobe import progress
from graphprobe.compute.backend import Backend
from graphprobe.compute.jit import load_kernels, loading_together
from graphprobe.compute.machines import open_backend
from graphprobe.compute.solvers import cholesky
from graphprobe.data import Graph, SplitChoice
from graphprobe.diagnostics.forecast.links import PAIR_SAMPLE, LinkForecaster
from graphprobe.diagnostics.forecast.nodes import NodeForecaster
from graphprobe.diagnostics.forecast.result import ForecastResult
from graphprobe.diagnostics.inspect.problems import find_problems
from graphprobe.errors import InputError, option, require_choice
from graphprobe.features.components import Embedder, EmbeddingSettings, load_embedding_kernels
from graphprobe.features.extractor import load_feature_kernels, rows_of_kinds
from graphprobe.features.graph_columns import kinds_of
from graphprobe.features.links import kernels as link_kernels
from graphprobe.io import ReadOptions, load
from graphprobe.learners.tree_kernel import grow_tree
from graphprobe.results import Run
from graphprobe.tasks import TASKS, LinkTask, NodeTask, Task, diagnostic_task, prepare_task

_FULL_SIZE_UP_TO, _LEAST_SHARE = 1_000_000, 1 / 8  # nodes; more get narrower components, so that they fit in memory


@loading_together()
def load_forecast_kernels(task: str) -> None:
    load_embedding_kernels()
    if task == "link":
        load_kernels(link_kernels)
        return
    load_feature_kernels()
    grow_tree.load()
    cholesky.load()


def forecaster_for(backend: Backend, graph: Graph, task: Task, split: SplitChoice) -> NodeForecaster | LinkForecaster:
    """`task` was posed on `graph` with `split`."""
    if isinstance(task, LinkTask):
        return LinkForecaster(backend, task)
    assert isinstance(task, NodeTask)
    parts, rows = graph.node_split(split), rows_of_kinds(graph, kinds_of(graph, task.train))
    return NodeForecaster(backend, task, rows[:0] if parts is None else rows[parts.test[rows]])


def forecast(
    data: Any,
    task: str = "node",
    *,
    split: SplitChoice = "auto",
    metric: str | None = None,
    min_gain: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    device: str = "cpu",
    **reading: Unpack[ReadOptions],
) -> ForecastResult:
    """Forecast what models reach without the graph and with it, and which part of the edges the gain comes from.

    No test label is read, and torch is not needed.

    Parameters
    ----------
    data
        Anything that `load` reads, with its `reading` options.
    task, split, metric
        As for `fit`, whose test figures are forecast.
    min_gain
        A fraction, which for `mae` is of the error of guessing. `passed` then says whether the gain reaches it.
    seed, threads, device
        As for `score`.

    Returns
    -------
    ForecastResult
        With the `verdict`, the `gain`, `models` and `sources`. Every figure has a 90% interval.

    Examples
    --------
    >>> forecast("example:random-diag").verdict
    'graph_helps'
    """
    require_choice("task", task, TASKS)
    if min_gain is not None and not -1 <= min_gain <= 1:
        raise InputError(f"{option('min_gain')} is a fraction from -1 to 1, not {min_gain:g}. For 2 points, give 0.02.")
    settings = EmbeddingSettings(seed=seed)
    graph = load(data, threads=threads, **reading)
    if task == "node" and (share := _FULL_SIZE_UP_TO / graph.num_nodes) < 1:
        dim, walks = (round(max(share, _LEAST_SHARE) * each) for each in (settings.dim, settings.walks))
        settings = replace(settings, dim=dim, walks=walks)
    with open_backend(threads, device) as backend:
        prepare_task(graph, task)
        load_forecast_kernels(task)
        run = Run(graph)
        posed = diagnostic_task(backend, graph, task, split, seed, PAIR_SAMPLE, metric)
        forecaster = forecaster_for(backend, graph, posed, split)
        if forecaster.components:
            Embedder(backend, posed.graph, settings).each(forecaster.use, forecaster.components)
        with progress.stage("Forecast", 1):
            findings = forecaster.findings()
        problems = find_problems(graph, split) if task == "node" else []
    asked = {"metric": metric, "min_gain": min_gain, "split_option": "none" if split is None else split}
    record = run.record(task=task, **asdict(settings), **forecaster.settings, **asked)
    return ForecastResult.of(findings, graph.source, problems, **record)
