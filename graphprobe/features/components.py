"""Computing the components, one at a time."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

import numpy as np

from graphprobe import progress
from graphprobe.compute import kernels, linalg, operators, walks
from graphprobe.compute.backend import Backend, Rows, Sparse
from graphprobe.compute.jit import load_kernels
from graphprobe.data import Graph
from graphprobe.errors import InputError, option, require_choice, require_count, require_room
from graphprobe.features.encoding import encoded_features

T = TypeVar("T")

COMPONENTS = ("structure", "neighborhood", "features", "propagation", "smoothing")
STRUCTURAL = COMPONENTS[:2]

_MOST_VISITS = 2**16 - 1  # the walk kernel counts in 16 bits
_ROUNDS = {"structure": 2, "neighborhood": 2, "features": 2, "propagation": 1, "smoothing": 1}


@dataclass(frozen=True)
class EmbeddingSettings:
    dim: int = 128
    steps: int = 2
    walks: int = 200
    seed: int = 0

    def __post_init__(self) -> None:
        require_count("dim", self.dim, most=4096)
        require_count("steps", self.steps, most=64)
        require_count("walks", self.walks, least=2, most=_MOST_VISITS // self.steps)
        require_count("seed", self.seed, least=0, most=2**63 - 1)


def load_embedding_kernels() -> None:
    load_kernels(kernels.product, walks.tally_visits)


def available_components(
    graph: Graph,
    chosen: Sequence[str] | str | None = None,
    offered: Sequence[str] = COMPONENTS,
    edges_only: Sequence[str] = STRUCTURAL,
) -> tuple[str, ...]:
    """Those `offered` that this graph has, or the chosen ones among them, in their usual order."""
    present = tuple(name for name in offered if graph.features is not None or name in edges_only)
    if chosen is None:
        return present
    names = [name.strip() for name in chosen.split(",")] if isinstance(chosen, str) else chosen
    for name in names or [""]:
        require_choice("component", name, offered)
        if name not in present:
            raise InputError(f"The component {name} needs features, and the graph has none.")
    return tuple(name for name in present if name in names)


def memory_needed(graph: Graph, settings: EmbeddingSettings) -> int:
    """The peak, in bytes, of computing one component at a time."""
    nodes, features = graph.num_nodes, graph.features
    block = 4 * nodes * min(nodes, max(settings.dim, min(settings.dim + 16, 128)))
    # A node repeats visits to its neighbours and, when they are few, to some of theirs.
    repeats = min(settings.walks * settings.steps / 5, nodes) * np.count_nonzero(graph.degrees)
    walk_counts = 16 * min(repeats, 8 * len(graph.simple.indices))
    dense = 4 * features.size if isinstance(features, np.ndarray) else 0
    return int(max(2 * block + walk_counts, dense + (3 * block if features is not None else 0)))


class Embedder:
    """The components of one graph on one back end. It keeps what they share, but no component."""

    def __init__(self, backend: Backend, graph: Graph, settings: EmbeddingSettings) -> None:
        self._backend, self._graph, self._settings = backend, graph, settings
        self._lock = threading.Lock()
        way_out = (
            f"Lower {option('dim')} or {option('walks')}, work from a store (graphprobe convert), "
            f"or spread it out with {option('scheduler')}."
        )
        require_room("This job", memory_needed(graph, settings), backend.free_memory(), way_out)
        self._features: Rows | linalg.Operator | None = None

    def each(self, use: Callable[[str, Rows], T], names: Sequence[str] | None = None) -> dict[str, T]:
        """`use(name, component)` for each component, which is dropped unless `use` keeps it."""
        names = available_components(self._graph, names)
        with progress.stage("Components", len(names)) as advance:

            def job(name: str) -> T:
                result = use(name, self.component(name))
                advance()
                return result

            return dict(zip(names, self._backend.each(job, names, self._graph.num_nodes), strict=True))

    def arrays(self, names: Sequence[str] | None = None) -> dict[str, np.ndarray]:
        """The components in host memory, all at once."""
        return self.each(lambda name, rows: self._backend.collect(rows), names)

    def component(self, name: str) -> Rows:
        """A float32 array of shape (nodes, dim), or narrower where the rank is less."""
        backend, adjacency, settings = self._backend, self._graph.simple, self._settings
        if name == "structure":
            matrix = backend.matrix(operators.unweighted(adjacency))
            operator = linalg.sparse_operator(backend, matrix, matrix)
        elif name == "neighborhood":
            matrix = backend.walk_counts(adjacency, settings.walks, settings.steps, settings.seed)
            operator = linalg.sparse_operator(backend, matrix, backend.transpose(matrix))
        else:
            return self._feature_component(name)
        return linalg.svd(backend, operator, settings.dim, _ROUNDS[name], settings.seed)[0]

    def _feature_component(self, name: str) -> Rows:
        backend, settings = self._backend, self._settings
        hops = [] if name == "features" else [self._hop(name)] * settings.steps
        features = self._scaled_features()
        if isinstance(features, linalg.Operator):
            operator = linalg.chain([*hops, features])
            return linalg.randomized_pca(backend, operator, settings.dim, bool(hops), _ROUNDS[name], settings.seed)
        rows = linalg.chain(hops).forward(features) if hops else backend.map(linalg.multiply, features, 1)
        return linalg.exact_pca(backend, rows, settings.dim, unit_columns=bool(hops))

    def _hop(self, name: str) -> linalg.Operator:
        backend, adjacency = self._backend, self._graph.simple
        if name == "smoothing":
            matrix = backend.matrix(operators.smoother(adjacency))
            return linalg.sparse_operator(backend, matrix, matrix)
        # Narrow features only ever go forward, so the transpose is made when it is asked for.
        mean = cache(lambda transposed: backend.matrix(operators.neighbour_mean(adjacency, transposed)))
        shape = (adjacency.num_nodes, adjacency.num_nodes)
        return linalg.Operator(
            shape, lambda z: backend.product(mean(False), z), lambda z: backend.product(mean(True), z)
        )

    def _scaled_features(self) -> Rows | linalg.Operator:
        """The features as rows, if they are narrow enough to propagate whole; else as an operator."""
        backend = self._backend
        with self._lock:
            if self._features is None:
                features = encoded_features(backend, self._graph)
                narrow = features.shape[1] <= max(256, 2 * self._settings.dim)
                if isinstance(features, Rows):
                    self._features = features if narrow else linalg.dense_operator(backend, features)
                else:
                    matrix = backend.matrix(Sparse.from_scipy(features))
                    if narrow:
                        identity = backend.rows(np.eye(features.shape[1], dtype=np.float32))
                        self._features = backend.product(matrix, identity)
                    else:
                        self._features = linalg.sparse_operator(backend, matrix, backend.transpose(matrix))
        return self._features
