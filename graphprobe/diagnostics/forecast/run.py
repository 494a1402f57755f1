"""`forecast`: will a GNN beat a model without the graph, and by how much?"""

from dataclasses import asdict
from typing import Any, Unpack

from graphprobe import progress
from graphprobe.compute.backend import Backend
from graphprobe.compute.machines import open_backend
from graphprobe.data import Graph, SplitChoice
from graphprobe.diagnostics.forecast.links import LinkForecaster
from graphprobe.diagnostics.forecast.nodes import NodeForecaster
from graphprobe.diagnostics.forecast.result import ForecastResult
from graphprobe.diagnostics.forecast.ridge import cholesky
from graphprobe.diagnostics.tasks import TASKS, load_task_kernels
from graphprobe.embeddings import Embedder, EmbeddingSettings
from graphprobe.errors import InputError, require_choice
from graphprobe.io import ReadOptions, load
from graphprobe.results import Run


def forecaster(
    backend: Backend, graph: Graph, task: str, split: SplitChoice, seed: int
) -> NodeForecaster | LinkForecaster:
    return (NodeForecaster if task == "node" else LinkForecaster)(backend, graph, split, seed)


def forecast(
    data: Any,
    task: str = "node",
    *,
    split: SplitChoice = "auto",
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
        raise InputError(f"--min-gain is a fraction from -1 to 1, not {min_gain:g}. For 2 points, give 0.02.")
    settings = EmbeddingSettings(seed=seed)
    graph = load(data, threads=threads, **reading)
    with open_backend(threads, device) as backend:
        load_task_kernels(graph, task)
        cholesky.load()
        run = Run(graph)
        seer = forecaster(backend, graph, task, split, seed)
        Embedder(backend, seer.graph, settings).each(seer.use, seer.components)
        with progress.stage("Forecast", 1):
            findings = seer.findings()
    record = run.record(task=task, **asdict(settings), **seer.settings, min_gain=min_gain)
    return ForecastResult.of(findings, graph.source, **record)
