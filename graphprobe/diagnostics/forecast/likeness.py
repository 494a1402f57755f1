"""Making held-out nodes as well connected as the test nodes, whose edges can be seen without their labels."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from graphprobe.compute import operators
from graphprobe.compute.backend import Backend
from graphprobe.data import Graph, Relation, Relations
from graphprobe.data.adjacency import pair_keys
from graphprobe.features.propagation import propagate
from graphprobe.tasks.folds import Fold
from graphprobe.tasks.horizons import UpToHorizons
from graphprobe.tasks.link_sets import some_rows
from graphprobe.tasks.node_splits import mask_of

_PLAINLY = 4  # standard errors
_DEGREE_GAP = 0.1  # between mean logarithms; less changes no figure
_REACH_RATIO = 0.85


class Likeness(NamedTuple):
    """How a fold's held nodes come to resemble the test nodes."""

    scored: np.ndarray  # places among the held nodes; one may stand for several test nodes
    graph: Graph | None  # what they see of the edges, where that is not all
    label_graph: Graph | None  # the same, for the edges along which labels reach them
    reached: np.ndarray  # a share of them as large as that of those edges
    isolated: np.ndarray  # those that are left without an edge
    remark: str


def liken(
    backend: Backend, graph: Graph, fold: Fold, known: np.ndarray, train: np.ndarray, test: np.ndarray, seed: int
) -> Likeness:
    """The held nodes see the labels of `known`, and the `test` nodes those of `train`."""
    degrees, held = graph.degrees, fold.held
    scored, limits, remark = np.arange(len(held)), np.ones(graph.num_nodes), ""
    ours, theirs = np.log1p(degrees[held]), np.log1p(degrees[test])
    if _differ(ours, theirs, _DEGREE_GAP) or _differ(ours == 0, theirs == 0, _DEGREE_GAP / 2):
        order = np.argsort(degrees[held], kind="stable")
        wanted = np.quantile(degrees[test], (scored + 0.5) / len(held), method="inverted_cdf")
        enough = np.searchsorted(degrees[held[order]], wanted).clip(max=len(held) - 1)
        scored = order[np.maximum(scored, enough)]
        limits[held[scored]] = _limits(graph, held[scored], wanted, seed)
        more = "fewer" if theirs.mean() < ours.mean() else "more"
        remark = f"The test nodes have {more} edges than the others, so the held-out nodes were made like them."
    thinned = label_graph = _thinned(graph, limits, seed) if (limits < 1).any() else None
    if len(test):
        ours, theirs = _reach(backend, thinned or graph, known, held[scored]), _reach(backend, graph, train, test)
        if _differ(ours, theirs, 0) and theirs.mean() < _REACH_RATIO * ours.mean():
            limits[held] *= theirs.mean() / ours.mean()
            label_graph = _thinned(graph, limits, seed)
            remark += " Fewer training labels reach the test nodes, so fewer were let through to the held-out nodes."
    isolated = np.zeros(len(held), bool) if thinned is None else thinned.degrees[held] == 0
    reached = _lots(held, held, seed) * degrees[held] < (label_graph or graph).degrees[held]
    return Likeness(scored, thinned, label_graph, reached, isolated, remark.strip())


def _differ(first: np.ndarray, second: np.ndarray, least: float) -> bool:
    if not len(first) or not len(second):
        return False
    error = np.sqrt(np.concatenate([first, second]).var() * (1 / len(first) + 1 / len(second)))
    return bool(abs(first.mean() - second.mean()) > max(least, _PLAINLY * error))


def _reach(backend: Backend, graph: Graph, known: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """For those of `nodes` that have an edge, the chance that a walk of one or two steps ends at a known label."""
    start = backend.rows(mask_of(graph.num_nodes, known).astype(np.float32)[:, None])
    step = backend.matrix(operators.neighbour_mean(graph.simple))
    one, two = map(backend.collect, propagate(backend, [step, step], start))
    return (one + two)[nodes[graph.degrees[nodes] > 0], 0] / 2


def _lots(source: np.ndarray, target: np.ndarray, seed: int) -> np.ndarray:
    """A number from 0 to 1 for each pair, as if at random, and the same in every row and direction."""
    mixed = pair_keys(source, target).view(np.uint64) + np.uint64(seed)
    for _ in range(2):
        mixed = (mixed ^ mixed >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)
    return (mixed >> np.uint64(11)) / 2**53


def _limits(graph: Graph, nodes: np.ndarray, wanted: np.ndarray, seed: int) -> np.ndarray:
    """For each node, the limit below which `wanted` of its edges have their lots."""
    rows, degrees = operators.rows_of(operators.unweighted(graph.simple), nodes), graph.degrees[nodes]
    places = np.repeat(np.arange(len(nodes)), degrees)
    lots = _lots(nodes[places], rows.indices, seed)
    ordered = np.append(lots[np.lexsort((lots, places))], 1)
    return ordered[np.where(wanted < degrees, rows.indptr[:-1] + wanted, -1)]


def _thinned(graph: Graph, limits: np.ndarray, seed: int) -> Graph:
    def thin(relation: Relation) -> Relation:
        source, target = relation.ends()
        return some_rows(relation, _lots(source, target, seed) < np.minimum(limits[source], limits[target]))

    if isinstance(graph.relations, UpToHorizons):
        return replace(graph, relations=graph.relations.changed(thin))
    return replace(graph, relations=Relations(graph.num_nodes, [thin(each) for each in graph.relations]))
