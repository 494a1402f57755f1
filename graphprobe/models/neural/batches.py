"""What an encoder is fed: the whole graph, or sampled neighbourhoods of a few nodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from torch import Tensor

from graphprobe.compute.backend import Rows
from graphprobe.data import Adjacency
from graphprobe.features.encoding import encoded_features
from graphprobe.features.scaling import standardised
from graphprobe.models.context import Context
from graphprobe.models.neural.edges import Edges, spaced
from graphprobe.models.neural.machine import Machine
from graphprobe.models.neural.sparse import Matrix

FANOUTS = (10, 5, 5)  # neighbours drawn per node, nearest hop first
_SPARSE_BELOW = 0.1


def input_features(context: Context) -> np.ndarray | sp.csr_array:
    """The scaled features, sparse if they are mostly zero; without any, the structural components."""
    if context.graph.features is None:
        parts = [part for part in context.components().values() if part.shape[1]]
        # Singular vectors crowd on hubs, so rows get one length, and the degree a column of its own.
        parts = [part / np.maximum(np.linalg.norm(part, axis=1, keepdims=True), 1e-12) for part in parts]
        columns = np.column_stack([*parts, np.log1p(context.graph.degrees).astype(np.float32)])
        return standardised(columns, least_spread=1e-3)
    scaled = encoded_features(context.backend, context.graph)
    if isinstance(scaled, Rows):
        dense = context.backend.collect(scaled)
        return sp.csr_array(dense) if np.count_nonzero(dense) < _SPARSE_BELOW * dense.size else dense
    return scaled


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

    def batch(self, nodes: np.ndarray, depth: int, random: np.random.Generator) -> Batch:
        """All that `depth` layers need to encode these nodes, which may repeat."""
        if self.batch_size is None and depth:
            pick = Matrix.summing(self.machine, nodes[:, None], self.adjacency.num_nodes)
            return Batch(self._all_features, [self.whole] * depth, pick)
        sources, places = np.unique(nodes, return_inverse=True)
        pick, layers = Matrix.summing(self.machine, places[:, None], len(sources)), []
        for fanout in FANOUTS[:depth]:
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
        second = None if self.second is None else Edges(self.machine, self.second.matrix, self.second.degrees)
        return Edges(self.machine, self.adjacency.matrix, self.adjacency.degrees, True, second)

    def around(self, targets: np.ndarray, fanout: int, phase: np.ndarray | float) -> tuple[Edges, np.ndarray]:
        """The edges from up to `fanout` neighbours of each of these distinct nodes, and their sources."""
        rings = [self.adjacency] if self.second is None else [self.second, self.adjacency]
        drawn = [spaced(ring.indptr[targets], ring.degrees[targets], fanout, phase) for ring in rings]
        neighbours = [ring.indices[places] for ring, (places, _) in zip(rings, drawn, strict=True)]
        wanted = np.zeros(self.adjacency.num_nodes, bool)
        wanted[np.concatenate(neighbours)] = True
        wanted[targets] = False
        sources = np.concatenate([targets, np.flatnonzero(wanted)])
        place = np.empty(self.adjacency.num_nodes, np.int32)
        place[sources] = np.arange(len(sources))
        edges = None
        for ring, found, (_, kept) in zip(rings, neighbours, drawn, strict=True):
            counts = np.repeat((ring.degrees[targets] / np.maximum(kept, 1)).astype(np.float32), kept)
            parts = counts, place[found], np.concatenate([[0], np.cumsum(kept)])
            matrix = sp.csr_array(parts, (len(targets), len(sources)))
            edges = Edges(self.machine, matrix, ring.degrees[sources], second=edges)
        assert edges is not None
        return edges, sources
