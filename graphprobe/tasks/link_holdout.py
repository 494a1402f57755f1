"""From a graph to a link task: its split, its negatives, its metric, and the sources whose lists are judged."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from graphprobe.compute.backend import Backend
from graphprobe.data import Adjacency, Graph, SplitChoice
from graphprobe.data.benchmark_rules import OWN_METRIC
from graphprobe.errors import InputError, option
from graphprobe.tasks import metrics
from graphprobe.tasks.edge_splits import CUTS, EdgeSplit, HeldOut, split_edges, without
from graphprobe.tasks.link_answers import LinkAnswers
from graphprobe.tasks.link_sets import Links, renumbering
from graphprobe.tasks.links import LinkTask
from graphprobe.tasks.negatives import is_edge
from graphprobe.tasks.ranking import LIST_METRICS, Queries, list_length

LINK_METRICS = ("hits@K", "roc_auc", "average_precision", "mrr", *LIST_METRICS)
LONGEST_LIST = 1000

_VALIDATION_EDGES = 50_000
_VALIDATION_NEGATIVES = 200_000
_COUNTED_BELOW = 20_000  # test edges; the size of a larger part is needed only roughly
_RANKED_SOURCES = 4_000
_NO_PAIRS = np.empty((0, 2), np.int32)


class PairSample(NamedTuple):
    """How much of the validation part a diagnostic reads. It gets at least as many negatives as edges."""

    edges: int
    negatives_ahead: int = 0  # of the K-th best, as far as `negatives` allows
    negatives: tuple[int, int] = (0, _VALIDATION_NEGATIVES)  # the least and the most
    like_test: bool = False  # as many links are held out as the test has, where their number changes the figure


def _own_metric(parts: EdgeSplit) -> str | None:
    decision = parts.val.history.graph.schema.decided(OWN_METRIC)
    return str(decision.value) if decision and parts.as_published else None


def _metric_and_k(asked: str | None, parts: EdgeSplit, edges: int, negatives: int) -> tuple[str, int]:
    """For a test part of this size."""
    own, k = _own_metric(parts), metrics.hits_k(min(edges, negatives))
    metric = metrics.chosen_metric(asked or own, LINK_METRICS, "links")
    if metric.startswith("hits") and metric != "hits@K":
        k = int(metric.partition("@")[2])
        if k >= negatives and asked is not None:
            raise InputError(f"{option('metric', metric)} needs more than the test's {negatives:,} negatives. Lower K.")
    metric = metric.replace("hits@K", f"hits@{k}")
    if (list_length(metric) or 0) > LONGEST_LIST:
        raise InputError(f"{option('metric', metric)} is past the limit of {LONGEST_LIST:,} links for each source.")
    return metric, k


def draw_negatives(
    held: HeldOut, edges: np.ndarray, least: int, wanted: int, others: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """`wanted` negatives for these edges that are not among `others`, or as many as there are from `least` up."""
    space, spare = held.space(edges), len(others) * (2 if held.history.directed else 1)
    pairs = without(space.draw(held.closed, max(least, wanted) + spare, random), others)
    if len(pairs) < least:
        raise InputError(
            f"The graph is too dense for the link task: {least + len(others):,} non-edges are needed to compare "
            f"with the held-out edges, and it has {len(pairs) + len(others):,}."
        )
    return pairs[: max(least, wanted)]


def queries_of(held: HeldOut, edges: np.ndarray, closed: Adjacency, seed: int) -> tuple[Queries, Adjacency]:
    """Sources that gain a new link among these edges, and those links."""
    new, history = edges[~is_edge(closed, edges)], held.history
    wanted = Adjacency.from_ends(new[:, 0], new[:, 1], closed.num_nodes, directed=not history.symmetric)
    random, targets = np.random.default_rng([seed, 16]), history.space.targets
    sources = random.permutation(np.flatnonzero(wanted.degrees).astype(np.int32))[:_RANKED_SOURCES]
    targets = targets if held.present is None else targets[held.present[targets]]
    return Queries(sources, random.permutation(targets), closed), wanted


def _task(
    backend: Backend,
    parts: EdgeSplit,
    val: np.ndarray,
    negatives: np.ndarray,
    metric: tuple[str, int],
    test_size: int,
    others: np.ndarray = _NO_PAIRS,
    test_queries: Queries | None = None,
) -> LinkTask:
    links = parts.val.history
    is_whole = len(val) >= parts.val.part.size or (test_queries is None and list_length(metric[0]) is None)
    queries, wanted = queries_of(parts.val, val if is_whole else parts.val.edges(backend), links.simple, parts.seed)
    return LinkTask(
        graph=links.graph,
        metric=metric[0],
        split=parts.name,
        seed=parts.seed,
        test_size=test_size,
        links=links,
        before_test=parts.test.history,
        train=parts.train,
        val_size=max(parts.val.part.size, len(val)),
        val_edges=val,
        val_negatives=negatives,
        pairs=np.concatenate([val, negatives, others], dtype=np.int32),
        k=metric[1],
        val_k=max(1, round(metric[1] * len(negatives) / test_size)),
        val_queries=queries,
        val_wanted=wanted,
        test_queries=test_queries or queries.first(0),
        own_negatives=_own_metric(parts) == "mrr",
    )


def _test_sizes(backend: Backend, parts: EdgeSplit, stored: int, test: np.ndarray | None = None) -> tuple[int, int]:
    """Its edges and its negatives. By time they follow from validation, which the test period must not change."""
    if parts.name == "time":
        return (2 * parts.val.links.forward.num_edges,) * 2
    size = parts.test.part.size
    if size >= _COUNTED_BELOW and test is None:
        edges = size * parts.test.links.forward.num_edges // parts.test.links.simple.num_edges
    else:
        edges = len(parts.test.edges(backend) if test is None else test)
    return edges or parts.val.part.size, stored or edges or parts.val.part.size


def _val_negatives(
    parts: EdgeSplit, val: np.ndarray, stored: list[np.ndarray], wanted: int, most: int, test: np.ndarray = _NO_PAIRS
) -> np.ndarray:
    """The stored ones, or else drawn ones that are none of the `test` negatives."""
    random = np.random.default_rng([parts.seed, 1])
    if not len(stored[0]):
        return draw_negatives(parts.val, val, len(val), wanted, stored[1] if len(stored[1]) else test, random)[:most]
    if len(stored[0]) < 2:
        way_out = f"Use {option('split', 'none')} to draw a new split."
        raise InputError(f"The stored split has too few validation negatives. {way_out}")
    return (stored[0] if _own_metric(parts) == "mrr" else random.permutation(stored[0]))[:most]  # lists stay whole


def diagnostic_link_task(
    backend: Backend, graph: Graph, split: SplitChoice, seed: int, sample: PairSample, metric: str | None = None
) -> LinkTask:
    """The split of `hold_out_links`. No test pair is listed, so a large graph costs no more than its sample."""
    parts = split_edges(backend, graph, seed, split)
    stored = parts.stored_negatives()
    edges, test_size = _test_sizes(backend, parts, len(stored[1]))
    named = _metric_and_k(metric, parts, edges, test_size)
    wanted = int(np.clip(sample.negatives_ahead / metrics.hits_chance(named[1], test_size), *sample.negatives))
    # A longer period is harder to predict, and a list finds more when more links are hidden.
    if sample.like_test and (parts.name == "time" or (parts.name is None and list_length(named[0]))):
        with suppress(InputError):  # too little comes before the longer period
            parts = split_edges(backend, graph, seed, split, shares=(2 * CUTS[1] - 1, CUTS[1]))
    val = parts.val.edges(backend, sample.edges)
    task = _task(backend, parts, val, _val_negatives(parts, val, stored, wanted, sample.negatives[1]), named, test_size)
    if sample.like_test and task.length is not None and parts.name is None:
        # Like the negatives, the candidates are no link of any part, as in the test.
        closed = _joined(task.links.simple, parts.test.part.alone(backend).adjacency)
        return replace(task, val_queries=replace(task.val_queries, closed=closed))
    return task


def hold_out_links(
    backend: Backend,
    graph: Graph,
    split: SplitChoice,
    seed: int,
    asked: np.ndarray | None = None,
    metric: str | None = None,
) -> tuple[LinkTask, LinkAnswers]:
    """The stored split of the links, that by time, or one drawn with the seed. `asked` are further pairs to score."""
    parts = split_edges(backend, graph, seed, split, asked)
    val, test, stored = parts.val.edges(backend, _VALIDATION_EDGES), parts.test.edges(backend), parts.stored_negatives()
    edges, test_size = _test_sizes(backend, parts, len(stored[1]), test)
    by_time, test_negatives = parts.name == "time", stored[1] if len(test) else _NO_PAIRS
    if len(test) and not len(test_negatives):
        random = np.random.default_rng([seed, 17])
        test_negatives = draw_negatives(parts.test, test, 2 if by_time else test_size, test_size, stored[0], random)
    # With as many negatives as the test has, the validation figure estimates the test figure.
    most = _VALIDATION_NEGATIVES
    negatives = _val_negatives(parts, val, stored, min(edges, most), most, _NO_PAIRS if by_time else test_negatives)
    negatives = negatives[np.lexsort(negatives.T[::-1])]

    links, nodes = parts.test.history, parts.test.history.graph.num_nodes
    shown = asked if asked is None or parts.nodes is None else renumbering(parts.nodes, graph.num_nodes)[asked]
    given = np.concatenate([test, test_negatives, _NO_PAIRS if shown is None else links.in_order(shown)])
    keys, places = np.unique(given @ np.array([nodes, 1]), return_inverse=True)
    queries, wanted = queries_of(parts.test, test, _before_test(backend, parts), seed)
    named, others = _metric_and_k(metric, parts, edges, test_size), np.column_stack(np.divmod(keys, nodes))
    task = _task(backend, parts, val, negatives, named, test_size, others, queries)
    places += len(task.val_pairs)
    of_edges, of_negatives, rest = np.split(places, np.cumsum([len(test), len(test_negatives)]))
    if asked is None or shown is None:
        listed = places, given, np.arange(len(given)) < len(test)
    else:
        listed = rest, shown, is_edge(Links.of(graph).forward, asked)
    return task, LinkAnswers(task, of_edges, of_negatives, *listed, wanted, parts.test.left_out)


def _before_test(backend: Backend, parts: EdgeSplit) -> Adjacency:
    """The links of training and validation, which are no candidates in the test."""
    known = parts.test.history.simple
    return known if parts.name == "time" else _joined(known, parts.val.part.alone(backend).adjacency)


def _joined(first: Adjacency, second: Adjacency) -> Adjacency:
    both = first.matrix + second.matrix
    return Adjacency(both.indptr.astype(np.int64), both.indices.astype(np.int32, copy=False))
