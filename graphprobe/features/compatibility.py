"""The compatibility matrix H, which makes z_i H z_jᵀ the similarity of two nodes.

H* minimises  Σ_edges (1 − z_i H z_jᵀ)² + Σ_random pairs (z_i H z_jᵀ)² + ‖H‖²  over symmetric H, with two random
pairs for each edge. The second sum is taken at its expectation, 2m · tr(H C H C') with C and C' the second moments of
the rows at each end, which has no sampling noise and touches no pair.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from graphprobe.compute import linalg, solvers
from graphprobe.compute.backend import Backend, LocalBackend, Rows, Sparse
from graphprobe.compute.threads import Threads
from graphprobe.data import Adjacency
from graphprobe.features.pairs import Pairs
from graphprobe.features.scaling import uncentred_scales
from graphprobe.tasks.negatives import PairSpace

MATRICES = ("hstar", "h", "none")
FIT_EDGES = 200_000
RANDOM_PAIRS_PER_EDGE = 2

_RUN = 16
_MOMENT_ROWS = 32_768
_MOST_STEPS = 30
_HOST = Threads(1)  # for H itself, which is small


@dataclass(frozen=True, eq=False)
class FitEdges:
    """Edges as a pattern from `sources` to `targets`, laid out once for all components."""

    sources: np.ndarray
    targets: np.ndarray
    pattern: Sparse
    sides: list[np.ndarray]  # the nodes, or a uniform sample, that random pairs are drawn from: one set, or two

    @classmethod
    def of(cls, adjacency: Adjacency, seed: int, space: PairSpace | None = None) -> "FitEdges":
        """All the edges, or about `FIT_EDGES` of them, each with the same chance.

        Dense work is per source. So each edge starts from its busier end, and a sample takes runs of neighbours.
        """
        random, count = np.random.default_rng([seed, 2]), len(adjacency.indices)
        runs = -(-count // _RUN)
        chosen = np.sort(random.choice(runs, min(runs, 2 * FIT_EDGES // _RUN), replace=False))
        entries = (_RUN * chosen[:, None] + np.arange(_RUN)).ravel()
        entries = entries[entries < count]
        start, end = np.searchsorted(adjacency.indptr, entries, side="right") - 1, adjacency.indices[entries]
        busier = adjacency.degrees[start] + (start < end) > adjacency.degrees[end]
        start, end = start[busier], end[busier]
        first = np.flatnonzero(np.diff(start, prepend=-1))
        reached = np.zeros(adjacency.num_nodes, bool)
        reached[end] = True
        columns = (np.cumsum(reached, dtype=np.int32) - 1)[end]
        pattern = Sparse(np.append(first, len(start)), columns, int(reached.sum()))
        space = space or PairSpace.among(adjacency.num_nodes)
        sides = [space.sources] if np.array_equal(space.sources, space.targets) else [space.sources, space.targets]
        sides = [np.sort(random.choice(side, min(len(side), _MOMENT_ROWS), replace=False)) for side in sides]
        return cls(start[first], np.flatnonzero(reached), pattern, sides)

    def __len__(self) -> int:
        return len(self.pattern.indices)


class LinkRows:
    """A component as the link task sees it: columns of unit variance, then rows of unit length."""

    def __init__(self, backend: Backend, component: Rows) -> None:
        """`component` is spent."""
        self.backend, self.width = backend, component.shape[1]
        if self.width:
            component = backend.map(_normalise, component, uncentred_scales(backend, component), reuse=True)
        self.rows = component

    def take(self, nodes: np.ndarray) -> Rows:
        return self.backend.take(self.rows, nodes)


def _normalise(block: Any, scales: Any) -> Any:
    return linalg.unit_rows(block * scales)


def _scaled_gram(block: Any, weights: Any) -> Any:
    return linalg.gram(block * weights)


def _edge_moment(local: LocalBackend, rows: Rows, edges_per_row: np.ndarray) -> np.ndarray:
    """Σ z zᵀ over one end of each edge."""
    return local.sum(_scaled_gram, rows, local.rows(np.sqrt(edges_per_row, dtype=np.float32)[:, None]))


def compatibility(z: LinkRows, edges: FitEdges, matrix: str = "hstar", tolerance: float = 1e-3) -> np.ndarray:
    """H* ("hstar"), the ridge regression of each node on its neighbours ("h"), or the identity ("none")."""
    if matrix == "none" or z.width == 0:
        return np.eye(z.width, dtype=np.float32)
    local, count = z.backend.local, len(edges)
    sources, targets, pattern = z.take(edges.sources), z.take(edges.targets), local.matrix(edges.pattern)
    across = local.sum(linalg.cross, sources, local.product(pattern, targets))
    across += across.T
    ends = _edge_moment(local, sources, np.diff(edges.pattern.indptr))
    ends += _edge_moment(local, targets, np.bincount(edges.pattern.indices))
    if matrix == "h":
        return solvers.ridge(ends, across)

    moments = [local.sum(linalg.gram, z.take(side)) / len(side) for side in edges.sides]
    moment, pairs = np.mean(moments, axis=0), RANDOM_PAIRS_PER_EDGE * count

    near, far = (pairs * moments[0]).astype(np.float32), moments[-1].astype(np.float32)

    def curvature(direction: Rows) -> Rows:
        h = direction.data
        pulled = local.attend(pattern, local.map(linalg.times, sources, h), targets)
        one_way = local.sum(linalg.cross, sources, pulled).astype(np.float32) + near @ h @ far
        return _HOST.rows((one_way + one_way.T) / 2 + h)

    # If an edge's two ends were independent, the whole curvature would be diagonal in this basis.
    ends /= 2 * count
    ridge = np.eye(z.width) / np.sqrt(pairs + count)
    whiten = linalg.lower_inverse(np.linalg.cholesky(moment + ends / 2 + ridge))
    basis = whiten.T @ np.linalg.eigh(whiten @ ends @ whiten.T)[1]
    terms = [(count, ends @ basis), (pairs, moment @ basis), (1, basis)]
    diagonal = sum(weight * np.outer(*[(basis * image).sum(axis=0)] * 2) for weight, image in terms)
    basis, diagonal, right = (np.asarray(each, np.float32) for each in (basis, diagonal, across / 2))

    def precondition(residual: Rows) -> Rows:
        return _HOST.rows(basis @ (basis.T @ residual.data @ basis / diagonal) @ basis.T)

    h = solvers.conjugate_gradients(
        _HOST, curvature, _HOST.rows(right), _MOST_STEPS, precondition=precondition, least_gain=tolerance
    ).data
    return (h + h.T) / 2


def similarities(z: LinkRows, h: np.ndarray, pairs: Pairs) -> np.ndarray:
    """z_i H z_jᵀ for each pair."""
    if z.width == 0:
        return np.zeros(len(pairs.places), np.float32)
    local = z.backend.local
    left = local.map(linalg.times, z.take(pairs.sources), h, reuse=True)
    return local.pair_dots(left, z.take(pairs.targets), pairs.places)
