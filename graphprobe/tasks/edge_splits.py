"""Splitting links into training, validation and test parts: at random, by time, or as the data has them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count, pairwise
from typing import Literal

import numpy as np

from graphprobe.compute.backend import Backend
from graphprobe.data import Adjacency, Graph, Relation, SplitChoice, StoredEdgeSplit
from graphprobe.data.adjacency import pair_keys
from graphprobe.data.benchmark_rules import HELD_OUT_ROWS
from graphprobe.errors import InputError, option
from graphprobe.tasks.edge_parts import LEAST_EDGES, EdgePart, random_parts
from graphprobe.tasks.link_sets import Links, some_rows
from graphprobe.tasks.negatives import PairSpace, degree_weights, is_edge

CUTS = (0.7, 0.8)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Hidden links, and what may be seen in predicting them."""

    history: Links
    part: EdgePart
    links: Links  # holds the part's edges, and says which way they point
    closed: Adjacency  # no edge of it is a negative
    present: np.ndarray | None = None  # the nodes that were there at the time
    left_out: int = 0  # rows to a node that was not

    def edges(self, backend: Backend, limit: int | None = None) -> np.ndarray:
        return self.links.as_given(self.part.edges(backend, limit))

    def space(self, edges: np.ndarray) -> PairSpace:
        """Where the negatives for these edges are drawn. With a direction, a source is a node that points somewhere."""
        whole, ends, weights = self.history.space, [], []
        for side, nodes in enumerate((whole.sources, whole.targets)):
            degrees = self.history.degrees[side]
            nodes = nodes if self.present is None else nodes[self.present[nodes]]
            nodes = nodes[(degrees + self.links.degrees[side])[nodes] > 0] if self.history.directed else nodes
            held = np.bincount(edges.ravel() if whole.symmetric else edges[:, side], minlength=len(degrees))
            ends.append(nodes)
            weights.append(degree_weights(degrees[nodes], held[nodes]) if len(nodes) else np.ones(0))
        return PairSpace(ends[0], ends[1], whole.symmetric, (weights[0], weights[1]))


@dataclass(frozen=True, eq=False)
class EdgeSplit:
    """`val.history` is all that a model may learn from. By time, `test.history` also has the validation period."""

    train: EdgePart
    val: HeldOut
    test: HeldOut
    name: Literal["time", "stored"] | None
    seed: int
    nodes: np.ndarray | None = None  # of the graph, where those that appear later are left out
    stored: StoredEdgeSplit | None = None
    as_published: bool = False  # nothing of the stored split is cleaned

    def stored_negatives(self) -> list[np.ndarray]:
        """Those of validation and of test: distinct, never shared, and never an edge. Either may be empty."""
        given = (None, None) if self.stored is None else (self.stored.val_negatives, self.stored.test_negatives)
        in_order = self.val.history.in_order
        val, test = (np.empty((0, 2), np.int32) if pairs is None else in_order(np.asarray(pairs)) for pairs in given)
        if self.as_published:
            return [val, test]
        val, test = (pairs[np.unique(pair_keys(*pairs.T), return_index=True)[1]] for pairs in (val, test))
        val, test = (pairs[~is_edge(self.val.closed, pairs) & (pairs[:, 0] != pairs[:, 1])] for pairs in (val, test))
        return [val, without(test, val)]


def split_edges(
    backend: Backend,
    graph: Graph,
    seed: int,
    split: SplitChoice = "auto",
    needed: np.ndarray | None = None,
    shares: tuple[float, float] = CUTS,
) -> EdgeSplit:
    """The stored split, or else by time, or else 70/10/20 at random. The nodes in `needed` are never left out."""
    links, drawn = Links.of(graph), split in (None, "none")
    if graph.edge_split is not None and not drawn and split != "time":
        return _as_stored(backend, links, graph.edge_split, seed)
    if not drawn and (cuts := time_cuts(links, shares)) is not None:
        return _by_time(links, cuts, seed, needed)
    if split == "time":
        raise InputError(
            f"{option('split', 'time')} needs links at 3 or more different times. "
            f"Name the times with {option('time_column')}, or use {option('split', 'none')}."
        )
    train, val, test = random_parts(links.simple, shares, seed)
    train = train.alone(backend)
    held = HeldOut(links.keeping(train.adjacency), val, links, links.simple)
    return EdgeSplit(train, held, replace(held, part=test), None, seed)


def time_cuts(links: Links, shares: tuple[float, ...]) -> list[float] | None:
    """The times before which these shares of the rows lie, as nearly as equal times allow. None without enough."""
    times = links.relation.times
    if times is None or 2 * np.count_nonzero(timed := ~np.isnan(times)) < len(times):
        return None
    moments, counts = np.unique(times[timed], return_counts=True)
    if len(moments) < 3:
        return None
    before, places = (np.cumsum(counts) - counts) / counts.sum(), [0]
    for to_come, share in zip(range(len(shares) - 1, -1, -1), shares, strict=True):
        first = places[-1] + 1
        places.append(first + int(np.abs(before[first : len(before) - to_come] - share).argmin()))
    return moments[places[1:]].tolist()


def held_out_period(links: Links, start: float, stop: float, seed: int, appeared: np.ndarray) -> HeldOut:
    """The links from `start` up to `stop` between nodes that had appeared. An earlier link may be a negative."""
    relation, present = links.relation, appeared < start
    assert relation.times is not None
    rows = some_rows(relation, (relation.times >= start) & (relation.times < stop))
    own = links.holding(some_rows(rows, present[rows.ends()[0]] & present[rows.ends()[1]]), [])
    left_out = len(rows) - len(own.relation)
    return HeldOut(links.until(start), EdgePart.whole(own.simple, seed), own, own.simple, present, left_out)


def rehearsals(backend: Backend, links: Links, by_time: bool, seed: int) -> Iterator[HeldOut]:
    """Tenths of all the links, each hidden in turn: the latest first, or at random."""
    if by_time and time_cuts(links, CUTS) is not None:
        appeared, stop = links.graph.first_seen(), np.inf
        for share in (0.9, 0.8, 0.7):
            start = (time_cuts(links, (share,)) or [stop])[0]
            if start < stop:
                yield held_out_period(links, start, stop, seed, appeared)
            stop = start
        return
    for turn in count(1):
        rest, hidden = random_parts(links.simple, (0.9,), (seed + turn) % 2**62)
        yield HeldOut(links.keeping(rest.alone(backend).adjacency), hidden, links, links.simple)


def _by_time(links: Links, cuts: list[float], seed: int, needed: np.ndarray | None) -> EdgeSplit:
    """Nodes that appear in the test period are left out, so that nothing before it depends on it."""
    if (rows := len(links.relation)) < LEAST_EDGES:
        raise InputError(f"Too few edges to split: the link task needs {LEAST_EDGES}, and there are {rows}.")
    appeared = links.graph.first_seen()
    kept = appeared < cuts[1]
    kept[[] if needed is None else needed] = True
    for each in links.evidence:
        if each.times is None:
            kept[np.concatenate(each.ends())] = True
    nodes = np.flatnonzero(kept)
    earlier = links.among(nodes)
    val, test = (held_out_period(earlier, *span, seed, appeared[nodes]) for span in pairwise([*cuts, np.inf]))
    if min(val.part.size, val.history.simple.num_edges) < 2:
        raise InputError(
            "Too few of the later links join nodes that were there before them, so the past cannot be used to predict "
            f"them. Use {option('split', 'none')} to split the links at random."
        )
    test = replace(test, left_out=test.left_out + len(links.relation) - len(earlier.relation))
    return EdgeSplit(EdgePart.whole(val.history.simple, seed), val, test, "time", seed, nodes)


def _as_stored(backend: Backend, links: Links, stored: StoredEdgeSplit, seed: int) -> EdgeSplit:
    """An edge that is listed in two parts belongs to the later one, unless times or a benchmark's rules say otherwise.

    Without a validation part, an eighth of the training edges become one, as in 70/10/20.
    """
    relation, published = links.relation, links.graph.schema.decided(HELD_OUT_ROWS)
    val, test = (links.in_order(pairs[is_edge(links.simple, pairs)]) for pairs in (stored.val, stored.test))
    if published is not None:
        training = np.arange(len(relation)) < len(relation) - int(published.value)
        history = links.holding(some_rows(relation, training), links.evidence)
    else:
        val, held = without(val, test), _part_of(links, np.concatenate([val, test])).simple
        edges = links.simple.edges()
        history = links.keeping(_part_of(links, edges[~is_edge(held, edges)]).simple, _earliest(relation, held))
    train = EdgePart.whole(history.simple, seed)
    parts = [(EdgePart.whole(own.simple, seed), own) for own in (_part_of(links, val), _part_of(links, test))]
    if not len(val) and train.size >= LEAST_EDGES:
        train, drawn = random_parts(history.simple, (CUTS[0] / CUTS[1],), seed)
        train, parts[0] = train.alone(backend), (drawn, history)
        history = history.keeping(train.adjacency)
    for name, size in (("train", train.size), ("val", parts[0][0].size)):
        if size < 2:
            way_out = f"Use {option('split', 'none')} to draw a new split."
            raise InputError(f"Too few edges in the stored split's {name} part. {way_out}")
    first, second = (HeldOut(history, part, own, links.simple) for part, own in parts)
    return EdgeSplit(train, first, second, "stored", seed, None, stored, published is not None)


def _part_of(links: Links, pairs: np.ndarray) -> Links:
    own = links.relation
    return links.holding(Relation((pairs[:, 0], pairs[:, 1]), own.name, own.directed, own.kinds), [])


def _earliest(relation: Relation, held: Adjacency) -> float:
    """When the held-out rows begin. Each held-out pair's last row is one of them."""
    if relation.times is None or not held.num_edges:
        return -np.inf
    rows = is_edge(held, np.column_stack(relation.ends()))
    keys, places = np.unique(pair_keys(*relation.ends())[rows], return_inverse=True)
    last = np.full(len(keys), -np.inf)
    np.maximum.at(last, places, np.nan_to_num(relation.times[rows], nan=np.inf))
    return float(last.min()) if np.isfinite(last.min()) else -np.inf


def without(pairs: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Whichever way they point."""
    return pairs[~np.isin(pair_keys(*pairs.T), pair_keys(*others.T), kind="sort")]
