"""Edge splits, negatives and the compatibility matrices."""

from dataclasses import replace

import numpy as np
import pytest

import graphprobe as gp
from graphprobe.compute.machines import open_backend
from graphprobe.data import StoredEdgeSplit
from graphprobe.features.compatibility import FitEdges, LinkRows, compatibility
from graphprobe.tasks import model_task
from graphprobe.tasks.edge_splits import split_edges


@pytest.fixture(scope="module")
def backend():
    with open_backend(1) as opened:
        yield opened


def as_set(pairs):
    return {frozenset(pair) for pair in pairs.tolist()}


@pytest.mark.parametrize(("seed", "density"), [(0, 0.02), (1, 0.2), (2, 0.7)])
def test_parts_and_negatives_are_disjoint(backend, seed, density):
    graph = gp.generate("random-uniform", nodes=120, features=2, density=density, seed=seed)
    split = split_edges(backend, graph, seed)
    train, val, test = (as_set(part.edges(backend)) for part in (split.train, split.val, split.test))
    assert train | val | test == as_set(graph.edges())
    assert [len(train), len(val), len(test)] == pytest.approx(graph.num_edges * np.array([0.7, 0.1, 0.2]), abs=1)
    assert len(train) + len(val) + len(test) == graph.num_edges
    assert as_set(np.argwhere(split.train.adjacency.matrix.toarray())) == train
    assert (split.train.adjacency.matrix != split.train.adjacency.matrix.T).nnz == 0

    task, answers = model_task(backend, graph, "link", "auto", seed)
    negatives = as_set(np.concatenate([task.val_negatives, task.pairs[answers.negatives]]))
    assert len(negatives) == len(task.val_negatives) + len(test) >= len(val) + len(test)
    assert all(len(pair) == 2 for pair in negatives)
    assert not negatives & (train | val | test)


def test_held_out_edges_do_not_reach_the_components_or_h_star(backend):
    graph = gp.generate("class-diag", nodes=400, features=20, density=0.05)
    train = split_edges(backend, graph, 0).train.edges(backend)
    taken = as_set(train)
    matrices = []
    for seed in (1, 2):  # the same training edges, with different held-out ones
        drawn = np.random.default_rng(seed).integers(400, size=(900, 2))
        held = np.array([pair for pair in drawn if frozenset(pair) not in taken])
        whole = gp.Graph.from_edges(np.concatenate([train, held[:, ::-1]]), graph.features)
        result = gp.score(replace(whole, edge_split=StoredEdgeSplit(held[:300], held[300:])), "link", dim=16)
        matrices.append(result.compatibility)
    for name, h in matrices[0].items():
        np.testing.assert_array_equal(h, matrices[1][name])


def test_stored_negatives_are_cleaned(backend):
    ring = np.array([(node, (node + 1) % 30) for node in range(30)])
    stored = StoredEdgeSplit(ring[:3], ring[2:6], np.array([(0, 5), (5, 0), (0, 1)]), np.array([(0, 5), (2, 9)]))
    split = split_edges(backend, replace(gp.Graph.from_edges(ring), edge_split=stored), 0)
    assert [part.tolist() for part in split.stored_negatives()] == [[[0, 5]], [[2, 9]]]
    assert (split.train.adjacency.num_edges, len(split.val.edges(backend)), len(split.test.edges(backend))) == (
        24,
        2,
        4,
    )


@pytest.mark.parametrize("seed", range(3))
def test_matrices_match_dense_least_squares(backend, seed):
    graph = gp.generate("class-offdiag", nodes=80, features=5, density=0.1, seed=seed)
    edges, raw = graph.edges(), graph.features + np.float32(0.5)
    z = (raw / raw.std(0)).astype(float)
    z /= np.linalg.norm(z, axis=1, keepdims=True)
    rows, fit = LinkRows(backend, backend.rows(raw)), FitEdges.of(graph.simple, seed)

    def design(pairs):
        outer = z[pairs[:, 0], :, None] * z[pairs[:, 1], None, :]
        return (outer + outer.transpose(0, 2, 1)).reshape(len(pairs), -1) / 2

    every_pair = np.argwhere(np.ones((80, 80)))
    stacked = np.vstack([design(edges), np.sqrt(2 * len(edges) / 80**2) * design(every_pair), np.eye(25)])
    exact = np.linalg.lstsq(stacked, np.arange(len(stacked)) < len(edges))[0].reshape(5, 5)
    np.testing.assert_allclose(compatibility(rows, fit, tolerance=1e-10), exact, atol=1e-4)
    assert np.linalg.norm(compatibility(rows, fit) - exact) < 0.03 * np.linalg.norm(exact)

    both = np.concatenate([edges, edges[:, ::-1]])
    ridge = np.linalg.lstsq(np.vstack([z[both[:, 0]], np.eye(5)]), np.vstack([z[both[:, 1]], np.zeros((5, 5))]))[0]
    np.testing.assert_allclose(compatibility(rows, fit, "h"), ridge, atol=1e-4)


def test_sampled_edges_are_distinct_and_a_hubs_are_no_likelier_than_others(monkeypatch):
    monkeypatch.setattr("graphprobe.features.compatibility.FIT_EDGES", 400)
    star = [(0, leaf) for leaf in range(1, 1000)]
    graph = gp.Graph.from_edges(np.vstack([star, np.random.default_rng(0).integers(1, 1000, size=(1000, 2))]))
    counts = []
    for seed in range(100):
        fit = FitEdges.of(graph.simple, seed)
        pairs = np.column_stack([fit.sources.repeat(np.diff(fit.pattern.indptr)), fit.targets[fit.pattern.indices]])
        assert len(as_set(pairs) & as_set(graph.edges())) == len(fit)
        counts.append(np.bincount((pairs == 0).any(axis=1)))
    assert np.mean(counts, axis=0) == pytest.approx([200, 200], rel=0.08)


def test_h_star_beats_h_and_no_matrix_when_unlike_connects_to_unlike():
    graph = gp.generate("random-offdiag", features=2)
    results = {name: gp.score(graph, "link", components="structure", matrix=name) for name in ("hstar", "h", "none")}
    scores = {name: result.components["structure"].score for name, result in results.items()}
    assert scores["hstar"] > max(scores["h"], scores["none"]) + 0.02
    assert np.diag(results["hstar"].compatibility["structure"]).min() < -0.5
