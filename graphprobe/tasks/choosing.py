"""From the option `task` to a `Task`: the one place that chooses between nodes and links."""

import numpy as np

from graphprobe.compute import kernels
from graphprobe.compute.backend import Backend
from graphprobe.compute.jit import load_kernels
from graphprobe.data import Graph, SplitChoice
from graphprobe.tasks import edge_kernels
from graphprobe.tasks.link_holdout import PairSample, diagnostic_link_task, hold_out_links
from graphprobe.tasks.node_answers import hold_out_nodes
from graphprobe.tasks.node_splits import with_split_stored
from graphprobe.tasks.nodes import diagnostic_node_task
from graphprobe.tasks.task import Answers, Task

TASKS = ("node", "link")


def prepare_task(graph: Graph, kind: str) -> None:
    """Refuse a target that no command can use, before a first run spends seconds on compiling; load the kernels."""
    if kind == "link":
        load_kernels(edge_kernels, kernels.product, kernels.pair_dots, kernels.attend)
    else:
        graph.visible_target(None)


def model_task(
    backend: Backend,
    graph: Graph,
    kind: str,
    split: SplitChoice,
    seed: int,
    asked: np.ndarray | None = None,
    metric: str | None = None,
) -> tuple[Task, Answers]:
    """The task goes to the models, and the answers to the evaluation alone.

    `asked` are further pairs to score. Without a `metric`, the target has its usual one.
    """
    if kind == "link":
        return hold_out_links(backend, graph, split, seed, asked, metric)
    return hold_out_nodes(graph, split, seed, metric)


def diagnostic_task(
    backend: Backend,
    graph: Graph,
    kind: str,
    split: SplitChoice,
    seed: int,
    sample: PairSample,
    metric: str | None = None,
) -> Task:
    """For a command that tests nothing, and so needs no answers."""
    if kind == "link":
        return diagnostic_link_task(backend, graph, split, seed, sample, metric)
    return diagnostic_node_task(graph, split, seed, metric)


def as_models_see(graph: Graph, kind: str, split: SplitChoice, seed: int) -> tuple[Graph, SplitChoice]:
    """The graph and the split with which `diagnostic_task` holds out all that `model_task` does."""
    return (graph, split) if kind == "link" else with_split_stored(graph, split, seed)
