"""Each component against an exact SVD or PCA of its plain definition."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.linalg import subspace_angles

import graphprobe as gp
from graphprobe.compute import linalg, operators
from graphprobe.compute.machines import open_backend
from graphprobe.features.components import COMPONENTS
from graphprobe.features.encoding import encoded_features


def communities(nodes, groups, seed, inside=0.3, outside=0.01):
    random = np.random.default_rng(seed)
    group = random.integers(groups, size=nodes)
    odds = np.where(group[:, None] == group, inside, outside)
    return np.argwhere(np.triu(random.random((nodes, nodes)) < odds, 1)), group


def words(group, width, seed):
    """Sparse 0/1 features, which are used as they are."""
    random = np.random.default_rng(seed)
    topics = np.where(random.random((group.max() + 1, width)) < 0.1, 0.5, 0.02)
    return (random.random((len(group), width)) < topics[group]).astype(np.float32)


def dense_walk_counts(graph, walks=200, steps=2, seed=0):
    with open_backend(1) as backend:
        counts = backend.walk_counts(graph.simple, walks, steps, seed)
        return backend.collect(backend.product(counts, backend.rows(np.eye(graph.num_nodes, dtype=np.float32))))


def definition(name, graph, x, steps=2):
    a = graph.simple.matrix.toarray().astype(float)
    if name in ("structure", "neighborhood"):
        return a if name == "structure" else dense_walk_counts(graph, steps=steps).astype(float)
    degree = a.sum(1)
    if name != "features":
        mean = a / np.maximum(degree, 1)[:, None]
        smooth = (a + np.eye(len(a))) / np.sqrt(np.outer(degree + 1, degree + 1))
        x = np.linalg.matrix_power(mean if name == "propagation" else smooth, steps) @ x
        x = x / np.maximum(np.linalg.norm(x, axis=0), 1e-30)
    return x - x.mean(0)


@pytest.mark.parametrize("name", COMPONENTS)
@pytest.mark.parametrize(("width", "steps"), [(30, 2), (30, 3), (400, 2)])
def test_small_graphs_are_exact(name, width, steps):
    edges, group = communities(150, 5, seed=width)
    x = words(group, width, seed=1)
    graph = gp.Graph.from_edges(edges, x)
    z = gp.embed(graph, dim=8, steps=steps).components[name]
    u, s, _ = np.linalg.svd(definition(name, graph, x.astype(float), steps))
    exact = u[:, :8] * (1 if name in ("structure", "neighborhood") else s[:8])
    np.testing.assert_allclose(z * np.sign((z * exact).sum(0)), exact, atol=2e-3 * np.abs(exact).max())


@pytest.mark.parametrize("name", COMPONENTS)
@pytest.mark.parametrize("storage", ["sparse", "dense"])
def test_randomized_components_find_the_leading_subspace(name, storage):
    edges, group = communities(900, 6, seed=2)
    x = words(group, 500, seed=3)
    if storage == "dense":
        x = 1 - x
    graph = gp.Graph.from_edges(edges, x)
    assert sp.issparse(graph.features) == (storage == "sparse")
    z = gp.embed(graph, components=[name]).components[name]
    u, s, _ = np.linalg.svd(matrix := definition(name, graph, x.astype(float)), full_matrices=False)
    assert z.shape == (900, 128)
    assert np.cos(subspace_angles(z[:, :6], u[:, :5])).min() > 0.98
    captured = np.linalg.norm(np.linalg.qr(z)[0].T @ matrix) ** 2
    assert captured > 0.9 * (s[:128] ** 2).sum()


def test_a_hub_does_not_swamp_the_smaller_directions():
    edges, _ = communities(400, 4, seed=4)
    star = np.column_stack([np.full(200_000, 400), np.arange(401, 200_401)])
    graph = gp.Graph.from_edges(np.concatenate([edges, star]))
    z = gp.embed(graph, dim=16, components="structure").components["structure"].astype(float)
    exact = np.linalg.svd(graph.simple.matrix[:400, :400].toarray())[0][:, :4]
    np.testing.assert_allclose(z.T @ z, np.eye(16), atol=1e-3)
    assert np.cos(subspace_angles(z[:400, 2:6], exact)).min() > 0.99


def test_width_is_the_rank_when_that_is_less():
    random = np.random.default_rng(5)
    x = random.normal(size=(600, 3)) @ random.normal(size=(3, 40))
    bipartite = [(a, b) for a in range(20) for b in range(20, 600)]
    widths = gp.embed(gp.Graph.from_edges(bipartite, np.column_stack([x, np.full(600, 7.0)]))).widths
    assert (widths["structure"], widths["features"], widths["propagation"]) == (2, 3, 1)
    wide = gp.Graph.from_edges(bipartite, np.tile(x, 10))
    assert gp.embed(wide, components="features").widths["features"] == 3


def test_walk_counts_follow_the_transition_probabilities():
    edges, _ = communities(30, 2, seed=6)
    graph = gp.Graph.from_edges(edges, num_nodes=31)
    step = graph.simple.matrix.toarray() / np.maximum(graph.degrees, 1)[:, None]
    expected = step + step @ step
    np.fill_diagonal(expected, 0)
    np.testing.assert_allclose(dense_walk_counts(graph, walks=30_000) / 30_000, expected, atol=0.015)
    assert 1 not in dense_walk_counts(graph, walks=20)


@pytest.mark.parametrize("seed", range(3))
def test_sparse_products_match_scipy(seed):
    edges, _ = communities(3000, 40, seed, inside=0.1, outside=0.002)
    graph = gp.Graph.from_edges(edges, num_nodes=3005)
    x = np.random.default_rng(seed).normal(size=(3005, [1, 37, 400][seed])).astype(np.float32)
    half = sp.diags_array((graph.degrees + 1.0) ** -0.5)
    mean = sp.diags_array(1 / np.maximum(graph.degrees, 1)) @ graph.simple.matrix
    cases = [
        (operators.smoother(graph.simple), half @ (graph.simple.matrix + sp.eye_array(3005)) @ half),
        (operators.neighbour_mean(graph.simple), mean),
        (operators.neighbour_mean(graph.simple, transposed=True), mean.T),
    ]
    with open_backend(2) as backend:
        for ours, plain in cases:
            product = backend.collect(backend.product(backend.matrix(ours), backend.rows(x)))
            np.testing.assert_allclose(product, plain @ x, atol=1e-5)
        np.testing.assert_allclose(backend.sum(linalg.gram, backend.rows(x)), x.T @ x, atol=0.02)


@pytest.mark.parametrize("size", [1, 33, 131])
def test_a_triangle_is_inverted(size):
    lower = np.tril(np.random.default_rng(size).random((size, size))) + 2 * np.eye(size)
    np.testing.assert_allclose(linalg.lower_inverse(lower), np.linalg.inv(lower), atol=1e-12)


def scaled(x):
    with open_backend(1) as backend:
        result = encoded_features(backend, gp.Graph.from_edges([], x))
        return result.toarray() if sp.issparse(result) else backend.collect(result)


def test_sparse_counts_stay_as_they_are():
    counts = np.random.default_rng(7).poisson(0.05, (300, 50)).astype(np.float32)
    np.testing.assert_array_equal(scaled(counts), counts)


@pytest.mark.parametrize("padding", [0, 200], ids=["dense", "among sparse columns"])
@pytest.mark.parametrize(("unit", "origin"), [(5000, 0), (1e-9, 0), (1e25, 0), (10, 1e5)])
def test_a_measurement_gets_unit_variance_in_any_unit(padding, unit, origin):
    random = np.random.default_rng(8)
    x = np.column_stack([origin + unit * random.normal(size=500), random.random((500, padding + 1)) < 0.02])
    result = scaled(x)
    assert result[:, 0].std() == pytest.approx(1, abs=0.01)
    assert abs(result[:, 0].mean()) < 3.01
    np.testing.assert_array_equal(result[:, 1:], x[:, 1:])


@pytest.mark.parametrize("share", [1.0, 0.3])
def test_noise_in_the_thousands_does_not_drown_telling_columns(share):
    random = np.random.default_rng(9)
    y = random.integers(2, size=2000)
    noise = 5000 * random.normal(size=(2000, 2)) * (random.random((2000, 2)) < share)
    x = np.column_stack([3 * y[:, None] + random.normal(size=(2000, 4)), noise])
    assert gp.score(gp.Graph.from_edges([], x, y)).components["features"].score > 0.95


def test_sparse_and_dense_copies_give_the_same_components():
    edges, group = communities(300, 3, seed=10)
    x = words(group, 300, seed=11)
    first, second = (gp.embed(gp.Graph.from_edges(edges, form(x))).components for form in (np.asarray, sp.coo_matrix))
    for name in COMPONENTS:
        np.testing.assert_array_equal(first[name], second[name])


def test_embed_saves_components_with_the_ids(cli, tmp_path):
    assert cli("generate", "class-diag", "--nodes", 300, "--features", 20, "-o", tmp_path / "g.npz").code == 0
    assert cli("embed", tmp_path / "g.npz", "--dim", 16, "-o", tmp_path / "z.npz").code == 0
    saved = np.load(tmp_path / "z.npz")
    assert {name: saved[name].shape for name in COMPONENTS} == dict.fromkeys(COMPONENTS, (300, 16))
    np.testing.assert_array_equal(saved["ids"], np.arange(300))
    assert "overwrite" in cli("embed", tmp_path / "g.npz", "-o", tmp_path / "g.npz").err

    named = gp.Graph.from_edges([(0, 1), (1, 2)], ids=np.array(["007", "7", "NA"], object))
    gp.embed(named, output=tmp_path / "named.npz")
    assert np.load(tmp_path / "named.npz")["ids"].tolist() == ["007", "7", "NA"]
