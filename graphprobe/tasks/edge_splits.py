"""Splitting edges into training, validation and test parts."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from graphprobe.compute.backend import Backend
from graphprobe.data import Adjacency, Graph, SplitChoice, StoredEdgeSplit
from graphprobe.data.adjacency import pair_keys
from graphprobe.errors import InputError, option
from graphprobe.tasks.edge_kernels import RANKS, edge_ranks, entries_between
from graphprobe.tasks.negatives import count_non_edges, is_edge, non_edges

LEAST_EDGES = 20
_CUTS = (0.7, 0.8)
_EXACT_SHARES_BELOW = 2_000_000  # beyond this many edges, nominal cuts are within 0.1% of the shares


@dataclass(frozen=True, eq=False)
class EdgePart:
    """The edges of an adjacency whose ranks run from `low` up to `high`. There are about `size` of them."""

    adjacency: Adjacency
    seed: int
    size: int
    low: int = 0
    high: int = RANKS

    def edges(self, backend: Backend, limit: int | None = None) -> np.ndarray:
        """The edges, or a uniform sample of about `limit` of them, sorted, lower end first."""
        high = self.high
        if limit is not None and self.size > limit:
            high = self.low + (self.high - self.low) * limit // self.size
        sizes, neighbours = self._entries(backend, high, once=True)
        return np.column_stack([np.repeat(np.arange(len(sizes), dtype=np.int32), sizes), neighbours])

    def alone(self, backend: Backend) -> "EdgePart":
        """The same part of an adjacency that has no other edge."""
        sizes, neighbours = self._entries(backend, self.high, once=False)
        return replace(self, adjacency=Adjacency(np.concatenate([[0], np.cumsum(sizes)]), neighbours))

    def _entries(self, backend: Backend, high: int, once: bool) -> list[np.ndarray]:
        ranges = backend.local.scan(self.adjacency, _range_entries, self.seed, self.low, high, once)
        return [np.concatenate(arrays) for arrays in zip(*ranges, strict=True)]


def _range_entries(adjacency: Adjacency, *arguments: int) -> tuple[np.ndarray, np.ndarray]:
    return entries_between(adjacency.indptr, adjacency.indices, *arguments)


@dataclass(frozen=True, eq=False)
class EdgeSplit:
    """`train.adjacency` has the training edges only: all that an embedding or a model may see."""

    train: EdgePart
    val: EdgePart
    test: EdgePart
    whole: Adjacency
    stored: StoredEdgeSplit | None
    seed: int

    def negatives(self, val: int, test: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Negatives for validation and for test: distinct, never shared, and never an edge of any part.

        Stored negatives are used where the data has them, and there may then be more or fewer than asked for.
        """
        whole, random = self.whole, np.random.default_rng([self.seed, 1])
        given = (None, None) if self.stored is None else (self.stored.val_negatives, self.stored.test_negatives)
        first, second = (_clean_negatives(whole, pairs) for pairs in given)
        if len(first) and given[1] is not None:
            second = _without(second if test else second[:0], first)
            if len(second) or not test:
                return random.permutation(first), second
        needed = val + (len(second) or test)
        if count_non_edges(whole) < needed:
            raise InputError(
                f"The graph is too dense for the link task: {needed:,} non-edges are needed to compare "
                f"with the held-out edges, and it has {count_non_edges(whole):,}."
            )
        pairs = non_edges(whole, needed, random)
        if len(second):
            return _without(pairs, second)[:val], second if test else second[:0]
        return pairs[:val], pairs[val:]


def split_edges(backend: Backend, graph: Graph, seed: int, split: SplitChoice = "auto") -> EdgeSplit:
    """The stored split of the edges where there is one, unless `split` is "none"; else 70/10/20 at random."""
    if split == "time":
        raise InputError(f"{option('split', 'time')} splits nodes, not links. Leave it out for this task.")
    whole, stored = graph.simple, graph.edge_split if split not in (None, "none") else None
    train, val, test = _random_parts(whole, _CUTS, seed) if stored is None else _stored_parts(whole, stored, seed)
    return EdgeSplit(train.alone(backend), val, test, whole, stored, seed)


def _random_parts(adjacency: Adjacency, shares: tuple[float, ...], seed: int) -> list[EdgePart]:
    """The parts between cuts at these shares of the edges."""
    if (count := adjacency.num_edges) < LEAST_EDGES:
        raise InputError(f"Too few edges to split: the link task needs {LEAST_EDGES}, and there are {count}.")
    cuts = [int(share * RANKS) for share in shares]
    if count < _EXACT_SHARES_BELOW:
        places = [round(share * count) for share in shares]
        cuts = np.sort(edge_ranks(adjacency.indptr, adjacency.indices, seed))[places].tolist()
    return [
        EdgePart(adjacency, seed, round(count * (high - low) / RANKS), low, high)
        for low, high in pairwise([0, *cuts, RANKS])
    ]


def _stored_parts(whole: Adjacency, stored: StoredEdgeSplit, seed: int) -> list[EdgePart]:
    """An edge that is listed in two parts belongs to the later one, so no held-out edge is trained on.

    Without a validation part, an eighth of the training edges become one, as in 70/10/20.
    """
    test = _adjacency_of(stored.test, whole.num_nodes)
    val = _adjacency_of(stored.val[~is_edge(test, stored.val)], whole.num_nodes)
    edges = whole.edges()
    train = _adjacency_of(edges[~is_edge(val, edges) & ~is_edge(test, edges)], whole.num_nodes)
    parts = [EdgePart(part, seed, part.num_edges) for part in (train, val, test)]
    if not val.num_edges and train.num_edges >= LEAST_EDGES:
        return [*_random_parts(train, (_CUTS[0] / _CUTS[1],), seed), parts[2]]
    for name, part in (("train", train), ("val", val)):
        if part.num_edges < 2:
            way_out = f"Use {option('split', 'none')} to draw a new split."
            raise InputError(f"Too few edges in the stored split's {name} part. {way_out}")
    return parts


def _adjacency_of(pairs: np.ndarray, nodes: int) -> Adjacency:
    return Adjacency.from_ends(pairs[:, 0], pairs[:, 1], nodes)


def _clean_negatives(whole: Adjacency, pairs: np.ndarray | None) -> np.ndarray:
    if pairs is None:
        return np.empty((0, 2), np.int32)
    distinct = _adjacency_of(pairs, whole.num_nodes).edges()
    return distinct[~is_edge(whole, distinct)]


def _without(pairs: np.ndarray, others: np.ndarray) -> np.ndarray:
    return pairs[~np.isin(pair_keys(*pairs.T), pair_keys(*others.T))]
