"""What a network can see of each sampled node: its features, and their averages some steps away.

Columns go through the back end a few at a time, and only the sample's rows are kept.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from graphprobe.compute import linalg, operators
from graphprobe.compute.backend import Backend, Rows, Sparse, block_ranges
from graphprobe.data import Graph
from graphprobe.diagnostics.forecast.folds import Fold
from graphprobe.diagnostics.forecast.ridge import random_layer, relu_units

NARROW_COLUMNS = 320  # up to this many columns, an input layer widens the features instead of compressing them
_INPUT_UNITS = 64
_COLUMNS_AT_ONCE = 128
_SPARSE_COLUMNS = (512, 4096)  # kept of wider features, on the largest graphs and on small ones
_SPARSE_WORK = 2**33  # columns times entries of the adjacency matrix


def sample_hops(
    backend: Backend, graph: Graph, features: Rows | sp.csr_array, nodes: np.ndarray, names: Collection[str], seed: int
) -> dict[str, np.ndarray]:
    """`own` is X, `smooth2` is Â² X as in a GCN, `mean1` is D^-1 A X as in GraphSAGE, and so on."""
    steps = {"smooth": operators.smoother(graph), "mean": operators.neighbour_mean(graph)}
    matrices = {kind: backend.matrix(step) for kind, step in steps.items()}
    depths = {kind: max((int(name[-1]) for name in names if name.startswith(kind)), default=0) for kind in steps}
    last = {kind: backend.matrix(operators.rows_of(step, nodes)) for kind, step in steps.items()}
    pieces = defaultdict(list)

    def keep(name: str, rows: Rows) -> None:
        if name in names:
            pieces[name].append(backend.local.collect(backend.take(rows, nodes)))

    def spread(chunk: Rows) -> None:
        for kind, matrix in matrices.items():
            rows = chunk
            for depth in range(1, depths[kind]):
                rows = backend.product(matrix, rows)
                keep(f"{kind}{depth}", rows)
            if depths[kind]:
                pieces[f"{kind}{depths[kind]}"].append(backend.collect(backend.product(last[kind], rows)))

    if not isinstance(features, Rows) and features.shape[1] <= NARROW_COLUMNS:
        features = _dense(backend, features)
    for chunk in _chunks(backend, graph, features, seed):
        keep("own", chunk)
        spread(chunk)
    if graph.features is not None and graph.features.shape[1] <= NARROW_COLUMNS:
        spread(_input_layer(backend, features, np.hstack(pieces["own"]), seed))
    return {name: np.hstack(pieces.pop(name)) for name in names}


def _dense(backend: Backend, matrix: sp.csr_array) -> Rows:
    identity = backend.rows(np.eye(matrix.shape[1], dtype=np.float32))
    return backend.product(backend.matrix(Sparse.from_scipy(matrix)), identity)


def _chunks(backend: Backend, graph: Graph, features: Rows | sp.csr_array, seed: int) -> Iterator[Rows]:
    if isinstance(features, Rows):
        spans = block_ranges(features.shape[1], _COLUMNS_AT_ONCE)
        yield from (backend.map(linalg.columns, features, *span) if len(spans) > 1 else features for span in spans)
        return
    width = int(np.clip(_SPARSE_WORK // (len(graph.simple.indices) + graph.num_nodes), *_SPARSE_COLUMNS))
    by_column = _hashed(features, width, seed).tocsc()
    for start, stop in block_ranges(by_column.shape[1], _COLUMNS_AT_ONCE):
        yield _dense(backend, by_column[:, start:stop].tocsr())


def _hashed(features: sp.csr_array, width: int, seed: int) -> sp.csr_array:
    """The commonest columns as they are. The rest share a few, with random signs, which keeps inner products."""
    counts = np.bincount(features.indices, minlength=features.shape[1])
    used = np.argsort(-counts, kind="stable")[: max(1, np.count_nonzero(counts))]
    places, signs = np.arange(len(used)), np.ones(len(used), np.float32)
    if len(used) > width:
        exact = 3 * width // 4
        places[exact:] = exact + places[exact:] % (width - exact)
        signs[exact:] = np.random.default_rng([seed, 12]).choice([-1, 1], len(used) - exact)
    return features @ sp.csr_array((signs, (used, places)), shape=(features.shape[1], min(width, len(used))))


def _input_layer(backend: Backend, features: Any, sampled: np.ndarray, seed: int) -> Rows:
    """Random ReLU units, which together vary about as much as the features do."""
    weights, biases = random_layer(features.shape[1], _INPUT_UNITS, seed)
    scale = np.float32((3 / _INPUT_UNITS) ** 0.5)
    biases = biases * np.sqrt(sampled.var(axis=0).sum()) - sampled.mean(axis=0) @ weights
    return backend.map(relu_units, features, weights * scale, biases * scale)


def evened(block: np.ndarray, averaged: bool) -> tuple[np.ndarray, np.ndarray]:
    """The block, which is spent, centred and with rows of mean square 1; and its column means on that scale.

    Averaging leaves most of the variance in a few columns. Adam evens out the steps that columns take, which acts
    like dividing each by the root of its standard deviation.
    """
    means = block.mean(axis=0, dtype=np.float64).astype(np.float32)
    block -= means
    deviations = np.sqrt(linalg.column_squares(block) / len(block))
    varies = deviations > 1e-5 * np.abs(means)
    if not varies.any():
        return np.zeros_like(block), np.zeros_like(means)
    scales = varies * (deviations + deviations.mean() / 10) ** np.float32(-0.5 if averaged else 0)
    scales /= np.linalg.norm(scales * deviations)
    block *= scales
    return block, means * scales


@dataclass(frozen=True, eq=False)
class OwnVectors:
    """A GCN that has a vector of its own for each node, as one without features comes to have.

    Its kernel is Â⁴, and training starts by moving its predictions along that kernel times the labels.
    """

    backend: Backend
    graph: Graph
    nodes: np.ndarray

    def path(self, fold: Fold, truth: np.ndarray) -> Callable[[float], np.ndarray]:
        backend, targets, pieces = self.backend, fold.targets(truth), []
        smoother = backend.matrix(operators.smoother(self.graph))
        for start, stop in block_ranges(targets.shape[1], _COLUMNS_AT_ONCE):
            known = np.zeros((self.graph.num_nodes, stop - start), np.float32)
            known[self.nodes[fold.fit]] = targets[:, start:stop]
            rows = backend.rows(known)
            for _ in range(4):
                rows = backend.product(smoother, rows)
            pieces.append(backend.local.collect(backend.take(rows, self.nodes[fold.held])))
        return lambda penalty: np.hstack(pieces)
