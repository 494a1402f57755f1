"""`forecast`: will a GNN beat a model without the graph, and by how much?"""

from dataclasses import asdict
from typing import Any, Unpack

from graphprobe import progress
from graphprobe.compute.backend import Backend
from graphprobe.compute.machines import open_backend
from graphprobe.compute.solvers import cholesky
from graphprobe.data import SplitChoice
from graphprobe.diagnostics.forecast.links import PAIR_SAMPLE, LinkForecaster
from graphprobe.diagnostics.forecast.nodes import NodeForecaster
from graphprobe.diagnostics.forecast.result import ForecastResult
from graphprobe.errors import InputError, option, require_choice
from graphprobe.features.components import Embedder, EmbeddingSettings, load_embedding_kernels
from graphprobe.io import ReadOptions, load
from graphprobe.results import Run
from graphprobe.tasks import TASKS, LabelTask, LinkTask, Task, diagnostic_task, prepare_task


def forecaster_for(backend: Backend, task: Task) -> NodeForecaster | LinkForecaster:
    if isinstance(task, LinkTask):
        if not task.metric.startswith("hits"):
            raise InputError(f"Links are forecast in hits@K only. For {task.metric}, use `fit`.")
        return LinkForecaster(backend, task)
    if not isinstance(task, LabelTask):
        raise InputError(
            "The target is a number, and the forecast needs classes. Use `score` or `fit`, which take numbers, "
            f"or {option('task', 'link')}."
        )
    return NodeForecaster(backend, task)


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
    """What an MLP, a model of the edges alone and a GNN would reach, with 90% intervals, and a verdict on the gain.

    Nothing is trained by gradients, and no test label is read. `passed` says whether the gain reaches `min_gain`,
    a fraction.

    >>> forecast("example:random-diag").verdict
    'graph_helps'
    """
    require_choice("task", task, TASKS)
    if min_gain is not None and not -1 <= min_gain <= 1:
        raise InputError(f"{option('min_gain')} is a fraction from -1 to 1, not {min_gain:g}. For 2 points, give 0.02.")
    settings = EmbeddingSettings(seed=seed)
    graph = load(data, threads=threads, **reading)
    with open_backend(threads, device) as backend:
        prepare_task(graph, task)
        load_embedding_kernels()
        cholesky.load()
        run = Run(graph)
        posed = diagnostic_task(backend, graph, task, split, seed, PAIR_SAMPLE, metric)
        forecaster = forecaster_for(backend, posed)
        Embedder(backend, posed.graph, settings).each(forecaster.use, forecaster.components)
        with progress.stage("Forecast", 1):
            findings = forecaster.findings()
    record = run.record(task=task, **asdict(settings), **forecaster.settings, metric=metric, min_gain=min_gain)
    return ForecastResult.of(findings, graph.source, **record)
