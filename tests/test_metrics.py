import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

import graphprobe as gp
from graphprobe.compute.machines import open_backend
from graphprobe.features import pairs as pair_features
from graphprobe.tasks import metrics


@pytest.mark.parametrize("levels", [2, 7, 10**6])
def test_ranking_metrics_equal_scikit_learns_with_ties(levels):
    random = np.random.default_rng(levels)
    truth = random.random((200, 6)) < np.linspace(0.05, 0.9, 6)
    scores = (random.integers(levels, size=truth.shape) + truth * random.integers(2, size=truth.shape)).astype("f")
    ranked = list(metrics.rankings(truth, scores))
    assert [each.average_precision for each in ranked] == pytest.approx(
        average_precision_score(truth, scores, average=None)
    )
    assert [each.roc_auc for each in ranked] == pytest.approx(roc_auc_score(truth, scores, average=None))


def test_a_label_without_positives_is_left_out_of_the_mean_and_of_chance():
    truth, scores = np.array([[1, 0], [0, 0], [0, 0], [0, 0]]), np.array([[2, 1], [3, 2], [1, 3], [0, 4]])
    assert metrics.node_score("macro_ap", truth, scores) == 0.5
    assert metrics.node_chance("macro_ap", truth) == 0.25
    assert np.isnan(metrics.Ranking(truth[:, 1] > 0, scores[:, 1]).roc_auc)


def test_ties_count_against_hits_and_rank():
    negatives = np.array([5.0, 4, 3, 3, 1])
    assert metrics.hits(np.array([6, 3.5, 3, 0]), negatives, 3) == 0.5
    assert metrics.hits(np.zeros(9), np.zeros(9), 3) == 0
    assert metrics.reciprocal_rank(np.array([6, 3]), negatives) == pytest.approx((1 + 1 / 5) / 2)


@pytest.mark.parametrize(("edges", "k"), [(5000, 100), (500, 100), (499, 49), (4, 1)])
def test_k_is_a_tenth_of_few_test_edges(edges, k):
    assert metrics.hits_k(edges) == k


@pytest.fixture(scope="module")
def pair_case():
    random = np.random.default_rng(0)
    edges = np.column_stack([random.integers(40, size=120), random.integers(40, size=120) ** 2 // 40])
    return gp.Graph.from_edges(edges, num_nodes=42), random.permutation(np.argwhere(~np.eye(42, dtype=bool)))


def plain_counts(graph, i, j, hub=np.inf):
    a = graph.simple.matrix.toarray().astype(float)
    source, target = (i, j) if (a[i].sum(), -i) > (a[j].sum(), -j) else (j, i)
    a[i, j] = a[j, i] = 0
    degrees = a.sum(axis=1)
    root = np.maximum(degrees, 1) ** -0.5
    paths = (a[source] * root * (degrees <= hub)) @ a @ (a[target] * root)
    return [a[i] @ a[j], a[i] * a[j] @ root**2, paths, *sorted(degrees[[i, j]])]


def test_pair_counts_are_those_of_the_graph_without_the_pairs_own_edge(pair_case):
    graph, pairs = pair_case
    with open_backend() as backend:
        counts = pair_features.pair_counts(backend, graph.simple, pairs)
    expected = np.array([plain_counts(graph, i, j) for i, j in pairs])
    np.testing.assert_allclose(counts, expected, rtol=1e-5)


def test_paths_through_hubs_are_left_out_past_the_budget(pair_case, monkeypatch):
    graph, pairs = pair_case
    monkeypatch.setattr(pair_features, "_MOST_STEPS", int((graph.degrees[graph.degrees <= 6] ** 2).sum()))
    with open_backend() as backend:
        counts = pair_features.pair_counts(backend, graph.simple, pairs)
    np.testing.assert_allclose(counts, [plain_counts(graph, i, j, hub=6) for i, j in pairs], rtol=1e-5)
