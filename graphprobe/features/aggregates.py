"""What a network can see of each sampled node: its features, and their averages some steps away.

Columns go through the back end a few at a time, and only the sample's rows are kept.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

from graphprobe.compute import linalg, operators
from graphprobe.compute.backend import Backend, Rows, Sparse, block_ranges
from graphprobe.data import Adjacency, Graph
from graphprobe.features.propagation import propagate

NARROW_COLUMNS = 320  # up to this many columns, an input layer widens the features instead of compressing them
_INPUT_UNITS = 64
COLUMNS_AT_ONCE = 128
_SPARSE_COLUMNS = (512, 4096)  # kept of wider features, on the largest graphs and on small ones
_SPARSE_WORK = 2**33  # columns times entries of the adjacency matrix


def sample_hops(
    backend: Backend, graph: Graph, features: Rows | sp.csr_array, nodes: np.ndarray, names: Collection[str], seed: int
) -> dict[str, np.ndarray]:
    """`own` is X, `smooth2` is Â² X as in a GCN, `mean1` is D^-1 A X as in GraphSAGE, and so on."""
    steps = {"smooth": operators.smoother(graph.simple), "mean": operators.neighbour_mean(graph.simple)}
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
            for depth, rows in enumerate(propagate(backend, [matrix] * (depths[kind] - 1), chunk), 1):
                keep(f"{kind}{depth}", rows)
            if depths[kind]:
                pieces[f"{kind}{depths[kind]}"].append(backend.collect(backend.product(last[kind], rows)))

    if not isinstance(features, Rows) and features.shape[1] <= NARROW_COLUMNS:
        features = _dense(backend, features)
    for chunk in _chunks(backend, graph.simple, features, seed):
        keep("own", chunk)
        spread(chunk)
    if graph.features is not None and graph.features.shape[1] <= NARROW_COLUMNS:
        spread(_input_layer(backend, features, np.hstack(pieces["own"]), seed))
    return {name: np.hstack(pieces.pop(name)) for name in names}


def _dense(backend: Backend, matrix: sp.csr_array) -> Rows:
    identity = backend.rows(np.eye(matrix.shape[1], dtype=np.float32))
    return backend.product(backend.matrix(Sparse.from_scipy(matrix)), identity)


def _chunks(backend: Backend, adjacency: Adjacency, features: Rows | sp.csr_array, seed: int) -> Iterator[Rows]:
    if isinstance(features, Rows):
        spans = block_ranges(features.shape[1], COLUMNS_AT_ONCE)
        yield from (backend.map(linalg.columns, features, *span) if len(spans) > 1 else features for span in spans)
        return
    width = int(np.clip(_SPARSE_WORK // (len(adjacency.indices) + adjacency.num_nodes), *_SPARSE_COLUMNS))
    by_column = _hashed(features, width, seed).tocsc()
    for start, stop in block_ranges(by_column.shape[1], COLUMNS_AT_ONCE):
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


def random_layer(inputs: int, units: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Weights and biases for centred rows with a mean square of 1."""
    random = np.random.default_rng([seed, 11, inputs, units])
    return random.standard_normal((inputs, units), np.float32), random.standard_normal(units, np.float32) / 2


def relu_units(block: Any, weights: Any, biases: Any) -> Any:
    return (block @ weights + biases).clip(min=0)
