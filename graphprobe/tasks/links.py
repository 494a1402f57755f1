"""The link task: held-out edges, to be told from pairs that are not edges."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from graphprobe.compute.backend import Backend
from graphprobe.data import Adjacency, Graph, Relations, SplitChoice
from graphprobe.errors import InputError, option
from graphprobe.results import id_columns
from graphprobe.tasks import metrics
from graphprobe.tasks.edge_splits import EdgePart, EdgeSplit, split_edges
from graphprobe.tasks.negatives import count_non_edges, is_edge
from graphprobe.tasks.task import Answers, Evaluation, Task, without_answers

_VALIDATION_EDGES = 50_000
_VALIDATION_NEGATIVES = 200_000
_COUNTED_BELOW = 20_000  # test edges; the size of a larger part is needed only roughly


@dataclass(frozen=True, eq=False)
class LinkTask(Task):
    """Pairs are int32 arrays of shape (pairs, 2), lower end first. `graph` has the training edges only."""

    kind = "link"

    train: EdgePart
    val_size: int  # of which `val_edges` may be a sample
    val_edges: np.ndarray
    val_negatives: np.ndarray
    pairs: np.ndarray  # to be scored: `val_pairs`, then the others in sorted order, which tells nothing about them
    k: int  # of Hits@K on the test part
    val_k: int  # the same share of the validation negatives

    @cached_property
    def train_edges(self) -> np.ndarray:
        return self.graph.edges()

    @property
    def val_pairs(self) -> np.ndarray:
        """The validation edges, then their negatives."""
        return self.pairs[: len(self.val_edges) + len(self.val_negatives)]

    @property
    def chance(self) -> float:
        """Of Hits@K, whatever the metric."""
        return metrics.hits_chance(self.k, self.test_size)

    def score(self, predictions: np.ndarray) -> float:
        edges, negatives, _ = np.split(predictions, [len(self.val_edges), len(self.val_pairs)])
        return metrics.link_score(self.metric, edges, negatives, self.val_k)


@dataclass(frozen=True, eq=False)
class LinkAnswers(Answers):
    task: LinkTask
    whole: Adjacency
    edges: np.ndarray  # places in `task.pairs`, as are the next two
    negatives: np.ndarray
    shown: np.ndarray
    shown_pairs: np.ndarray  # the user's pairs as they were given or, without any, the test edges and their negatives

    def evaluate(self, predictions: np.ndarray) -> Evaluation:
        task, edges, negatives = self.task, predictions[self.edges], predictions[self.negatives]
        if not len(edges):
            return Evaluation(task.score(predictions), np.nan, {task.metric: np.nan})
        names = dict.fromkeys([task.metric, f"hits@{task.k}", "mrr", "roc_auc", "average_precision"])
        figures = {name: metrics.link_score(name, edges, negatives, task.k) for name in names}
        chance = metrics.link_chance(task.metric, len(edges), len(negatives), task.k)
        return Evaluation(task.score(predictions), chance, figures)

    def columns(self, predictions: np.ndarray) -> dict[str, np.ndarray]:
        nodes, ends = id_columns(self.task.graph), dict(zip(("source", "target"), self.shown_pairs.T, strict=True))
        ids = {name: nodes["id"][end] for name, end in ends.items()}
        kinds = {f"{name}_kind": nodes["kind"][end] for name, end in ends.items() if "kind" in nodes}
        return {**ids, "score": predictions[self.shown], "is_edge": is_edge(self.whole, self.shown_pairs), **kinds}


class PairSample(NamedTuple):
    """How much of the validation part a diagnostic reads. It gets at least as many negatives as edges."""

    edges: int
    negatives_ahead: int = 0  # of the K-th best, as far as `negatives` allows
    negatives: tuple[int, int] = (0, _VALIDATION_NEGATIVES)  # the least and the most


def _metric_and_k(asked: str | None, edges: int, negatives: int) -> tuple[str, int]:
    """For a test part of this size."""
    metric = metrics.chosen_metric(asked, metrics.LINK_METRICS, "links")
    if asked is None or "@" not in metric:
        k = metrics.hits_k(min(edges, negatives))
        return metric.replace("@K", f"@{k}"), k
    k = int(metric.partition("@")[2])
    if k >= negatives:
        raise InputError(f"{option('metric', metric)} needs more than the test's {negatives:,} negatives. Lower K.")
    return metric, k


def _task(
    graph: Graph,
    parts: EdgeSplit,
    val: np.ndarray,
    negatives: np.ndarray,
    others: np.ndarray,
    metric: str,
    k: int,
    test_size: int,
) -> LinkTask:
    return LinkTask(
        graph=replace(without_answers(graph), relations=Relations.plain(parts.train.adjacency)),
        metric=metric,
        split=None if parts.stored is None else "stored",
        seed=parts.seed,
        test_size=test_size,
        train=parts.train,
        val_size=parts.val.size,
        val_edges=val,
        val_negatives=negatives,
        pairs=np.concatenate([val, negatives, others], dtype=np.int32),
        k=k,
        val_k=max(1, round(k * len(negatives) / test_size)),
    )


def diagnostic_link_task(
    backend: Backend, graph: Graph, split: SplitChoice, seed: int, sample: PairSample, metric: str | None = None
) -> LinkTask:
    """The split of `hold_out_links`. No test pair is listed, so a large graph costs no more than its sample."""
    parts = split_edges(backend, graph, seed, split)
    testing = (
        len(parts.test.edges(backend)) if parts.test.size < _COUNTED_BELOW else parts.test.size
    ) or parts.val.size
    metric, k = _metric_and_k(metric, testing, testing)
    val = parts.val.edges(backend, sample.edges)
    wanted = int(np.clip(sample.negatives_ahead / metrics.hits_chance(k, testing), *sample.negatives))
    negatives = parts.negatives(max(len(val), min(wanted, count_non_edges(graph.simple))))[0]
    return _task(graph, parts, val, negatives[: sample.negatives[1]], val[:0], metric, k, testing)


def hold_out_links(
    backend: Backend,
    graph: Graph,
    split: SplitChoice,
    seed: int,
    asked: np.ndarray | None = None,
    metric: str | None = None,
) -> tuple[LinkTask, LinkAnswers]:
    """The stored split of the edges, or one drawn with the seed. `asked` are further pairs to score."""
    parts = split_edges(backend, graph, seed, split)
    val, test = parts.val.edges(backend, _VALIDATION_EDGES), parts.test.edges(backend)
    # With as many negatives as the test has, the validation figure estimates the test figure.
    wanted = min(len(test), _VALIDATION_NEGATIVES, count_non_edges(graph.simple) - len(test))
    val_negatives, test_negatives = parts.negatives(max(len(val), wanted), len(test))
    if len(val_negatives) < 2:
        way_out = f"Use {option('split', 'none')} to draw a new split."
        raise InputError(f"The stored split has too few validation negatives. {way_out}")
    val_negatives = val_negatives[:_VALIDATION_NEGATIVES]
    val_negatives = val_negatives[np.lexsort(val_negatives.T[::-1])]
    test_size = len(test_negatives) or len(val_negatives)
    metric, k = _metric_and_k(metric, len(test) or test_size, test_size)

    given = np.concatenate([test, test_negatives, test[:0] if asked is None else np.sort(asked, axis=1)])
    keys, places = np.unique(given @ np.array([graph.num_nodes, 1]), return_inverse=True)
    others = np.column_stack(np.divmod(keys, graph.num_nodes))
    task = _task(graph, parts, val, val_negatives, others, metric, k, test_size)
    places += len(task.val_pairs)
    edges, negatives, rest = np.split(places, np.cumsum([len(test), len(test_negatives)]))
    shown = (places, given) if asked is None else (rest, asked)
    return task, LinkAnswers(task, graph.simple, edges, negatives, *shown)
