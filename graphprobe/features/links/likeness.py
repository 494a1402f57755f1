"""The clues that come from vectors: NetInfoF's components under H*, and the cosine of sparse features."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from graphprobe.compute import linalg, operators, solvers
from graphprobe.compute.backend import Backend, Rows, Sparse
from graphprobe.data import Adjacency, Graph
from graphprobe.features.compatibility import FitEdges, LinkRows, compatibility
from graphprobe.features.links.clues import Clue, Ends, SparseVectors, Vectors, columns_of
from graphprobe.tasks.link_sets import Links

FEATURES = "features"
SOURCES = {"structure": "communities", "neighborhood": "communities", "features": FEATURES}
NEIGHBOR_FEATURES = "neighbor_features"
ALL_RELATIONS = "all relations"  # no source itself: it marks the columns that every relation goes into
_MOST_ENTRIES = 2**25  # of features that are spread to the neighbours
_MOST_PER_ROW = 2048
_RANKS = (8, 20, 48)


def component_clues(
    backend: Backend, links: Links, edges: FitEdges, name: str, component: Rows, suggests: bool
) -> list[Clue]:
    """`component` is left as it is."""
    if not component.shape[1]:
        return []
    needs, unit = SOURCES.get(name, NEIGHBOR_FEATURES), backend.collect(backend.map(linalg.unit_rows, component))
    z = LinkRows(backend, backend.map(linalg.multiply, component, 1))
    rows, moved = backend.collect(z.rows), backend.collect(backend.map(linalg.times, z.rows, compatibility(z, edges)))
    columns = columns_of({"H*": "", "cosine": ""}, f"{name}: ", f"{needs}\n{ALL_RELATIONS * (name != FEATURES)}")
    clues: list[Clue] = [
        Vectors(columns, [(moved, rows), (unit, unit)], links.space.targets if suggests else None, is_sum=False)
    ]
    if name == FEATURES:  # how many links such a node tends to have, which needs no edge of its own
        degrees = np.log1p(links.simple.degrees, dtype=np.float32)[:, None]
        expected = rows @ solvers.ridge(rows.T @ rows, rows.T @ (degrees - degrees.mean()))
        clues.append(
            Ends(columns_of({"source": "", "target": ""}, "degree from features: ", needs), expected, expected)
        )
    return clues


def low_rank_clue(backend: Backend, choices: Adjacency, chosen_by: Adjacency, dim: int, seed: int) -> list[Clue]:
    """The matrix of links, scaled by its degrees and rebuilt from its leading singular vectors, at a few ranks."""
    out, into = (np.maximum(each.degrees, 1).astype(np.float32) ** -0.5 for each in (choices, chosen_by))
    forward = backend.matrix(replace(operators.unweighted(choices), left=out, right=into))
    backward = backend.matrix(replace(operators.unweighted(chosen_by), left=into, right=out))
    vectors = linalg.svd(backend, linalg.sparse_operator(backend, backward, forward), dim, 2, seed)[0]
    left, right = (
        backend.collect(backend.product(forward, vectors)) / out[:, None],
        backend.collect(vectors) / into[:, None],
    )
    ranks = [rank for rank in _RANKS if rank <= dim]
    factors = [(np.ascontiguousarray(left[:, :rank]), np.ascontiguousarray(right[:, :rank])) for rank in ranks]
    return [Vectors(columns_of({f"rank {rank}": "communities" for rank in ranks}), factors)]


def word_clues(graph: Graph, steps: int = 2) -> Iterator[SparseVectors]:
    """Cosines of sparse features, with rare ones counting more. Principal components keep little of those."""
    if not sp.issparse(graph.features):
        return
    words = sp.csr_array(graph.features, copy=True)
    words.data = np.sign(words.data) * np.log1p(np.abs(words.data))
    rarity = np.log(graph.num_nodes / np.bincount(words.indices, minlength=words.shape[1]).clip(1), dtype=np.float32)
    words.data *= rarity[words.indices]
    found, smoother = {"own": (FEATURES, _unit_rows(words))}, operators.smoother(graph.simple).to_scipy()
    for name in ("one step", "two steps")[:steps]:
        last = list(found.values())[-1][1]
        if np.diff(last.indptr) @ (graph.degrees + 1) > min(_MOST_ENTRIES, _MOST_PER_ROW * graph.num_nodes):
            break
        found[name] = f"{NEIGHBOR_FEATURES}\n{ALL_RELATIONS}", _unit_rows(smoother @ last)
    columns = columns_of({name: needs for name, (needs, _) in found.items()}, "rare features: ")
    yield SparseVectors(columns, [Sparse.from_scipy(matrix) for _, matrix in found.values()])


def _unit_rows(matrix: sp.csr_array) -> sp.csr_array:
    lengths = np.sqrt(matrix.multiply(matrix).sum(axis=1)).clip(1e-18)
    matrix.data /= lengths.repeat(np.diff(matrix.indptr))
    return matrix
