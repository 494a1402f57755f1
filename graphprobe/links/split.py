"""Splitting edges into training, validation and test parts."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from graphprobe.compute import kernels as products
from graphprobe.compute.backend import Backend
from graphprobe.compute.jit import load_kernels
from graphprobe.data import Adjacency, Graph, SplitChoice, StoredEdgeSplit
from graphprobe.errors import InputError
from graphprobe.links import kernels
from graphprobe.links.negatives import count_non_edges, is_edge, non_edges

Part = Literal["train", "val", "test"]

LEAST_EDGES = 20
_CUTS = (0.7, 0.8)
_EXACT_SHARES_BELOW = 2_000_000  # beyond this many edges, nominal cuts are within 0.1% of the shares


def load_link_kernels() -> None:
    load_kernels(kernels, products)


@dataclass(frozen=True, eq=False)
class _Ranked:
    """The edges of a graph whose ranks run from `low` up to `high`."""

    graph: Graph
    seed: int
    low: int = 0
    high: int = kernels.RANKS

    def entries(self, backend: Backend, once: bool) -> tuple[np.ndarray, np.ndarray]:
        parts = backend.local.scan(self.graph, _entries, self.seed, self.low, self.high, once)
        sizes, neighbours = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        return sizes, neighbours

    def count(self) -> int:
        return round(self.graph.num_edges * (self.high - self.low) / kernels.RANKS)


def _entries(graph: Graph, start: int, stop: int, seed: int, low: int, high: int, once: bool) -> tuple[np.ndarray, ...]:
    return kernels.entries_between(graph.simple.indptr, graph.simple.indices, start, stop, seed, low, high, once)


@dataclass(frozen=True, eq=False)
class EdgeSplit:
    """`train` is the graph with its training edges only: all that an embedding or a model may see."""

    train: Graph
    stored: bool
    _backend: Backend
    _whole: Graph
    _parts: dict[str, _Ranked]
    _seed: int

    def count(self, part: Part) -> int:
        """The part's size, up to rounding."""
        return self._parts[part].count()

    def edges(self, part: Part, limit: int | None = None) -> np.ndarray:
        """The part's edges, or a uniform sample of about `limit` of them, sorted, lower end first."""
        ranked = self._parts[part]
        if limit is not None and ranked.count() > limit:
            ranked = replace(ranked, high=ranked.low + (ranked.high - ranked.low) * limit // ranked.count())
        sizes, neighbours = ranked.entries(self._backend, once=True)
        return np.column_stack([np.repeat(np.arange(len(sizes), dtype=np.int32), sizes), neighbours])

    def negatives(self, val: int, test: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Negatives for validation and for test: distinct, never shared, and never an edge of any part.

        Stored negatives are used where the data has them, and there may then be more or fewer than asked for.
        """
        whole, random = self._whole, np.random.default_rng([self._seed, 1])
        stored = whole.edge_split if self.stored else None
        if stored is not None and stored.val_negatives is not None and stored.test_negatives is not None:
            first = _stored_negatives(whole, stored.val_negatives)
            second = _stored_negatives(whole, stored.test_negatives) if test else first[:0]
            shared = np.isin(second @ [whole.num_nodes, 1], first @ [whole.num_nodes, 1])
            if len(first) and (not test or not shared.all()):
                return random.permutation(first), second[~shared]
        if count_non_edges(whole) < val + test:
            raise InputError(
                f"The graph is too dense for the link task: {val + test:,} non-edges are needed to compare "
                f"with the held-out edges, and it has {count_non_edges(whole):,}."
            )
        pairs = non_edges(whole, val + test, random)
        return pairs[:val], pairs[val:]


def split_edges(backend: Backend, graph: Graph, seed: int, split: SplitChoice = "auto") -> EdgeSplit:
    """The stored split of the edges where there is one, unless `split` is "none"; else 70/10/20 at random."""
    stored = graph.edge_split if split not in (None, "none") else None
    parts = _random_parts(graph, seed) if stored is None else _stored_parts(graph, stored, seed)
    sizes, indices = parts["train"].entries(backend, once=False)
    train = Graph.plain(
        Adjacency(np.concatenate([[0], np.cumsum(sizes)]), indices), features=graph.features, ids=graph.ids
    )
    return EdgeSplit(train, stored is not None, backend, graph, parts, seed)


def _random_parts(graph: Graph, seed: int) -> dict[str, _Ranked]:
    if graph.num_edges < LEAST_EDGES:
        raise InputError(f"Too few edges to split: the link task needs {LEAST_EDGES}, and there are {graph.num_edges}.")
    cuts = [int(share * kernels.RANKS) for share in _CUTS]
    if graph.num_edges < _EXACT_SHARES_BELOW:
        places = [round(share * graph.num_edges) for share in _CUTS]
        cuts = np.sort(kernels.edge_ranks(graph.simple.indptr, graph.simple.indices, seed))[places].tolist()
    return {
        "train": _Ranked(graph, seed, high=cuts[0]),
        "val": _Ranked(graph, seed, *cuts),
        "test": _Ranked(graph, seed, low=cuts[1]),
    }


def _graph_of(pairs: np.ndarray, nodes: int) -> Graph:
    return Graph.plain(Adjacency.from_ends(pairs[:, 0], pairs[:, 1], nodes))


def _stored_parts(graph: Graph, stored: StoredEdgeSplit, seed: int) -> dict[str, _Ranked]:
    """An edge that is listed in two parts belongs to the later one, so no held-out edge is trained on."""
    test = _graph_of(stored.test, graph.num_nodes)
    val = _graph_of(stored.val[~is_edge(test, stored.val)], graph.num_nodes)
    edges = graph.edges()
    train = _graph_of(edges[~is_edge(val, edges) & ~is_edge(test, edges)], graph.num_nodes)
    parts = {"train": train, "val": val, "test": test}
    for name in ("train", "val"):
        if parts[name].num_edges < 2:
            raise InputError(f"Too few edges in the stored split's {name} part. Use --split none to draw a new split.")
    return {name: _Ranked(part, seed) for name, part in parts.items()}


def _stored_negatives(graph: Graph, pairs: np.ndarray) -> np.ndarray:
    distinct = _graph_of(pairs, graph.num_nodes).edges()
    return distinct[~is_edge(graph, distinct)]
