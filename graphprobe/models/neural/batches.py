"""What an encoder is fed: the whole graph, or sampled neighbourhoods of a few nodes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from torch import Tensor

from graphprobe.compute.backend import Backend, Rows
from graphprobe.data import Adjacency, Graph
from graphprobe.features.encoding import ColumnEncoder
from graphprobe.features.scaling import standardised
from graphprobe.models.context import Context
from graphprobe.models.neural.edges import Edges, second_neighbours, spaced
from graphprobe.models.neural.machine import Machine
from graphprobe.models.neural.sparse import Matrix

FANOUTS = (10, 5, 5)  # neighbours drawn per node, nearest hop first
_SPARSE_BELOW = 0.1
_MOST_RELATIONS = 8  # the smaller ones count only among all the neighbours
_LEAST_FANOUT = 2


def fanouts(depth: int) -> tuple[int, ...]:
    return (*FANOUTS, *[_LEAST_FANOUT] * depth)[:depth]


def input_features(context: Context) -> np.ndarray | sp.csr_array:
    """The scaled features, sparse if they are mostly zero; without any, the structural components."""
    if context.graph.features is None:
        parts = [part for part in context.components().values() if part.shape[1]]
        # Singular vectors crowd on hubs, so rows get one length, and the degree a column of its own.
        parts = [part / np.maximum(np.linalg.norm(part, axis=1, keepdims=True), 1e-12) for part in parts]
        columns = np.column_stack([*parts, np.log1p(context.graph.degrees).astype(np.float32)])
        return standardised(columns, least_spread=1e-3)
    return encoded_inputs(context.backend, context.graph, ColumnEncoder.of(context.graph))


def encoded_inputs(backend: Backend, graph: Graph, encoder: ColumnEncoder) -> np.ndarray | sp.csr_array:
    assert graph.features is not None
    scaled = encoder.on(backend, graph.features, graph.gaps)
    if isinstance(scaled, Rows):
        dense = backend.collect(scaled)
        return sp.csr_array(dense) if np.count_nonzero(dense) < _SPARSE_BELOW * dense.size else dense
    return scaled


def weighted_directions(name: str, graph: Graph) -> list[tuple[str, str]]:
    """The relations and directions that get weights of their own. A plain graph needs none."""
    directions = graph.relations.directions(_MOST_RELATIONS)
    return directions if name == "sage" and len(directions) > 1 else []


@dataclass(frozen=True, eq=False)
class Batch:
    features: Tensor | Matrix  # of the first layer's sources
    layers: Sequence[Edges]
    pick: Matrix  # takes the wanted nodes from the last layer's targets


@dataclass(frozen=True, eq=False)
class Feeder:
    machine: Machine
    features: np.ndarray | sp.csr_array
    adjacency: Adjacency
    second: Adjacency | None = None  # each node's strictly two-hop neighbours, for a model that reads them
    batch_size: int | None = None  # None for the whole graph at every step
    views: Mapping[tuple[str, str], Adjacency] = field(default_factory=dict)  # by relation and direction

    @classmethod
    def of(
        cls,
        name: str,
        machine: Machine,
        features: np.ndarray | sp.csr_array,
        graph: Graph,
        directions: Sequence[tuple[str, str]],
        batch_size: int | None,
        seed: int,
    ) -> "Feeder":
        """For the model of this name. A relation that the graph lacks has no edges."""
        present = {relation.name for relation in graph.relations}
        empty = Adjacency(np.zeros(graph.num_nodes + 1, np.int64), np.empty(0, np.int32))
        views = {each: graph.relations.view(*each) if each[0] in present else empty for each in directions}
        second = second_neighbours(graph.simple, seed) if name == "h2gcn" else None
        return cls(machine, features, graph.simple, second, batch_size, views)

    def batch(self, nodes: np.ndarray, depth: int, random: np.random.Generator) -> Batch:
        """All that `depth` layers need to encode these nodes, which may repeat."""
        if self.batch_size is None and depth:
            pick = Matrix.summing(self.machine, nodes[:, None], self.adjacency.num_nodes)
            return Batch(self._all_features, [self.whole] * depth, pick)
        sources, places = np.unique(nodes, return_inverse=True)
        pick, layers = Matrix.summing(self.machine, places[:, None], len(sources)), []
        for fanout in fanouts(depth):
            edges, sources = self.around(sources, fanout, random.random(len(sources)))
            layers.append(edges)
        return Batch(self.features_of(sources), layers[::-1], pick)

    def features_of(self, nodes: np.ndarray | slice) -> Tensor | Matrix:
        rows = self.features[nodes]
        return self.machine.tensor(rows) if isinstance(rows, np.ndarray) else Matrix.from_scipy(self.machine, rows)

    @cached_property
    def _all_features(self) -> Tensor | Matrix:
        return self.features_of(slice(None))

    @cached_property
    def whole(self) -> Edges:
        rings = self._rings
        return self._together([Edges(self.machine, ring.matrix, ring.degrees, ring is rings[0]) for ring in rings])

    @property
    def _rings(self) -> list[Adjacency]:
        return [self.adjacency, *self.views.values(), *([] if self.second is None else [self.second])]

    def _together(self, each: list[Edges]) -> Edges:
        """From the edges of each of `_rings`."""
        second = None if self.second is None else each.pop()
        return replace(each[0], second=second, views=each[1:])

    def around(self, targets: np.ndarray, fanout: int, phase: np.ndarray | float) -> tuple[Edges, np.ndarray]:
        """The edges from up to `fanout` neighbours of each of these distinct nodes, and their sources."""
        rings, shared = self._rings, max(_LEAST_FANOUT, fanout // max(1, len(self.views)))  # the views share one fanout
        limits = [shared if 0 < place <= len(self.views) else fanout for place in range(len(rings))]
        drawn = [
            spaced(ring.indptr[targets], ring.degrees[targets], most, phase)
            for ring, most in zip(rings, limits, strict=True)
        ]
        neighbours = [ring.indices[places] for ring, (places, _) in zip(rings, drawn, strict=True)]
        wanted = np.zeros(self.adjacency.num_nodes, bool)
        wanted[np.concatenate(neighbours)] = True
        wanted[targets] = False
        sources = np.concatenate([targets, np.flatnonzero(wanted)])
        place = np.empty(self.adjacency.num_nodes, np.int32)
        place[sources] = np.arange(len(sources))
        edges = []
        for ring, found, (_, kept) in zip(rings, neighbours, drawn, strict=True):
            counts = np.repeat((ring.degrees[targets] / np.maximum(kept, 1)).astype(np.float32), kept)
            parts = counts, place[found], np.concatenate([[0], np.cumsum(kept)])
            matrix = sp.csr_array(parts, (len(targets), len(sources)))
            edges.append(Edges(self.machine, matrix, ring.degrees[sources]))
        return self._together(edges), sources
