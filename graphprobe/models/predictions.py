"""Predictions under the user's ids, as columns."""

from typing import Any

import numpy as np

from graphprobe.data import Graph
from graphprobe.links import is_edge
from graphprobe.models.tasks import LinkAnswers, LinkTask, NodeAnswers, NodeTask


def prediction_columns(
    graph: Graph, task: Any, answers: Any, predictions: np.ndarray, asked: np.ndarray | None
) -> dict[str, np.ndarray]:
    if isinstance(task, NodeTask):
        return _node_columns(task, answers, predictions)
    return _link_columns(graph, task, answers, predictions, asked)


def _node_columns(task: NodeTask, answers: NodeAnswers, probabilities: np.ndarray) -> dict[str, np.ndarray]:
    """A row for every node: its part of the split, the most likely class, and each class's probability."""
    parts = np.full(task.graph.num_nodes, "none", object)
    parts[task.train], parts[task.val], parts[answers.nodes] = "train", "validation", "test"
    columns = {"id": task.graph.node_ids, "part": parts}
    if not task.multilabel:
        columns["predicted"] = task.classes[probabilities.argmax(axis=1)]
    return columns | {f"p_{name}": probabilities[:, place] for place, name in enumerate(task.classes.tolist())}


def _link_columns(
    graph: Graph, task: LinkTask, answers: LinkAnswers, scores: np.ndarray, asked: np.ndarray | None
) -> dict[str, np.ndarray]:
    """The user's pairs as they were given or, without any, the test edges and their negatives."""
    places = np.concatenate([answers.edges, answers.negatives]) if asked is None else answers.asked
    pairs = task.pairs[places] if asked is None else asked
    source, target = graph.node_ids[pairs.T]
    return {"source": source, "target": target, "score": scores[places], "is_edge": is_edge(graph, pairs)}
