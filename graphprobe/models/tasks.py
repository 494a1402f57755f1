"""What a model is given, and what it gives back.

A model is a function `(task, options, seed) -> Fitted`. A task holds nothing of the test part, so no model can peek:
the answers come separately, and go to the evaluation alone.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from graphprobe import metrics
from graphprobe.compute.backend import Backend
from graphprobe.data import Graph, Labels, SplitChoice
from graphprobe.diagnostics.tasks import require_varied
from graphprobe.embeddings import Embedder, EmbeddingSettings
from graphprobe.embeddings.components import available_components
from graphprobe.errors import InputError
from graphprobe.holdout import node_holdout
from graphprobe.links import split_edges
from graphprobe.links.negatives import count_non_edges
from graphprobe.render.table import Table

MOST_PROBABILITIES = 2**31  # nodes times classes
_MOST_CLASSES = 10_000
_VALIDATION_EDGES = 50_000
_VALIDATION_NEGATIVES = 200_000


@dataclass(frozen=True, eq=False)
class Fitted:
    """`predictions` holds a row of class probabilities for every node, or a score for each of `task.pairs`."""

    predictions: np.ndarray
    settings: Mapping[str, Any] = field(default_factory=dict)  # what was chosen on validation
    details: Mapping[str, Any] = field(default_factory=dict)  # further keys of the JSON, such as `lip`
    tables: Sequence[Table] = ()


@dataclass(frozen=True, eq=False)
class Task:
    graph: Graph  # without labels, splits or held-out edges
    backend: Backend
    embedding: EmbeddingSettings
    _components: dict[str, np.ndarray] = field(default_factory=dict, init=False)

    def components(self, names: Sequence[str] | str | None = None) -> dict[str, np.ndarray]:
        """The graph's components, or the named ones. Each is computed once and shared, so it is read-only."""
        names = available_components(self.graph, names)
        if missing := [name for name in names if name not in self._components]:
            for name, array in Embedder(self.backend, self.graph, self.embedding).arrays(missing).items():
                array.flags.writeable = False
                self._components[name] = array
        return {name: self._components[name] for name in names}


@dataclass(frozen=True, eq=False)
class NodeTask(Task):
    """Labels are int64 places in `classes`, or float32 0/1 rows on multi-label data.

    `classes` are those of the training and validation nodes, so one may have no training node.
    """

    train: np.ndarray
    val: np.ndarray
    train_labels: np.ndarray
    val_labels: np.ndarray
    classes: np.ndarray
    multilabel: bool

    @property
    def metric(self) -> str:
        return metrics.node_metric(len(self.classes), self.multilabel)

    @cached_property
    def train_matrix(self) -> np.ndarray:
        """The training labels as float32 0/1 rows, on single-label data too."""
        return self._matrix(self.train_labels)

    @cached_property
    def val_matrix(self) -> np.ndarray:
        return self._matrix(self.val_labels)

    def part(self, train: np.ndarray | slice, val: np.ndarray | slice) -> "NodeTask":
        """The task on these places among its training and its validation nodes."""
        return replace(
            self,
            train=self.train[train],
            val=self.val[val],
            train_labels=self.train_labels[train],
            val_labels=self.val_labels[val],
        )

    def _matrix(self, labels: np.ndarray) -> np.ndarray:
        return labels if self.multilabel else (labels[:, None] == np.arange(len(self.classes))).astype(np.float32)

    def score(self, probabilities: np.ndarray) -> float:
        """The headline metric, from a row for each node of `val`. Higher is better, and it is never NaN.

        Where the validation labels leave the metric undefined, it is the negative squared error.
        """
        value = metrics.node_score(self.metric, self.val_labels, probabilities)
        return -float(np.mean((probabilities - self.val_matrix) ** 2)) if np.isnan(value) else value


@dataclass(frozen=True, eq=False)
class LinkTask(Task):
    """Pairs are int32 arrays of shape (pairs, 2), lower end first. `graph` has the training edges only."""

    val_edges: np.ndarray
    val_negatives: np.ndarray
    pairs: np.ndarray  # to be scored: `val_pairs`, then the others in sorted order, which tells nothing about them
    metric: str
    val_k: int  # the same share of the validation negatives as the metric's K is of the test negatives

    @cached_property
    def train_edges(self) -> np.ndarray:
        return self.graph.edges()

    @property
    def val_pairs(self) -> np.ndarray:
        """The validation edges, then their negatives."""
        return self.pairs[: len(self.val_edges) + len(self.val_negatives)]

    def score(self, scores: np.ndarray) -> float:
        """The headline metric, from a score for each of `val_pairs`."""
        edges, negatives, _ = np.split(scores, [len(self.val_edges), len(self.val_pairs)])
        return metrics.hits(edges, negatives, self.val_k)


@dataclass(frozen=True, eq=False)
class NodeAnswers:
    """The test nodes and their labels. A class that the task lacks is -1, which no model predicts."""

    nodes: np.ndarray
    labels: np.ndarray
    split: int | None


@dataclass(frozen=True, eq=False)
class LinkAnswers:
    """Places in `task.pairs` of the test edges, of their negatives, and of the pairs that the user asked about."""

    edges: np.ndarray
    negatives: np.ndarray
    asked: np.ndarray
    k: int
    split: str | None


def node_task(
    backend: Backend, graph: Graph, split: SplitChoice, embedding: EmbeddingSettings
) -> tuple[NodeTask, NodeAnswers]:
    """The stored split that `split` names, or one drawn with `embedding.seed`."""
    train, val, test, number = node_holdout(graph, split, embedding.seed)
    everyone, visible = graph.visible_labels(None), np.zeros(graph.num_nodes, bool)
    visible[train] = visible[val] = True
    labels = everyone.restrict(visible)
    require_varied(labels)
    classes = labels.classes
    if len(classes) > _MOST_CLASSES or len(classes) * graph.num_nodes > MOST_PROBABILITIES:
        raise InputError(
            f"{len(classes):,} classes on {graph.num_nodes:,} nodes are past the limits of {_MOST_CLASSES:,} classes "
            f"and {MOST_PROBABILITIES:,} probabilities. Check that the label column holds classes and not ids."
        )
    bare = replace(graph, labels=None, splits=None, edge_split=None, files=())
    known = (_labels_of(everyone, nodes, classes) for nodes in (train, val))
    task = NodeTask(bare, backend, embedding, train, val, next(known), next(known), classes, labels.multilabel)
    return task, NodeAnswers(test, _labels_of(everyone, test, classes), number)


def _labels_of(labels: Labels, nodes: np.ndarray, classes: np.ndarray) -> np.ndarray:
    if labels.multilabel:
        return labels.matrix[nodes].toarray()
    kept = np.isin(labels.classes, classes)
    return np.where(kept, np.cumsum(kept) - 1, -1)[labels.codes[nodes]]


def link_task(
    backend: Backend, graph: Graph, split: SplitChoice, embedding: EmbeddingSettings, asked: np.ndarray | None = None
) -> tuple[LinkTask, LinkAnswers]:
    """The stored split of the edges, or one drawn with `embedding.seed`. `asked` are further pairs to score."""
    parts = split_edges(backend, graph, embedding.seed, split)
    val, test = parts.edges("val", _VALIDATION_EDGES), parts.edges("test")
    # With as many negatives as the test has, the validation figure estimates the test figure.
    wanted = min(len(test), _VALIDATION_NEGATIVES, count_non_edges(graph) - len(test))
    val_negatives, test_negatives = parts.negatives(max(len(val), wanted), len(test))
    if len(val_negatives) < 2:
        raise InputError("The stored split has too few validation negatives. Use --split none to draw a new split.")
    val_negatives = val_negatives[:_VALIDATION_NEGATIVES]
    val_negatives = val_negatives[np.lexsort(val_negatives.T[::-1])]
    k = metrics.hits_k(min(len(test), len(test_negatives)) or len(val_negatives))
    val_k = max(1, round(k * len(val_negatives) / (len(test_negatives) or len(val_negatives))))

    others = np.concatenate([test, test_negatives, test[:0] if asked is None else np.sort(asked, axis=1)])
    keys, places = np.unique(others @ np.array([graph.num_nodes, 1]), return_inverse=True)
    pairs = np.concatenate([val, val_negatives, np.column_stack(np.divmod(keys, graph.num_nodes))], dtype=np.int32)
    edges, negatives, rest = np.split(places + len(pairs) - len(keys), np.cumsum([len(test), len(test_negatives)]))
    task = LinkTask(parts.train, backend, embedding, val, val_negatives, pairs, metrics.link_metric(k), val_k)
    return task, LinkAnswers(edges, negatives, rest, k, "stored" if parts.stored else None)
