"""The forecast's parts, each against a plain definition or a peer library."""

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import accuracy_score, average_precision_score, roc_auc_score
from sklearn.preprocessing import KernelCenterer

import graphprobe as gp
from graphprobe.compute.machines import open_backend
from graphprobe.data import Labels
from graphprobe.diagnostics.forecast import ridge
from graphprobe.features import aggregates
from graphprobe.features.stacking import stack
from graphprobe.tasks import metrics, standard_errors
from graphprobe.tasks.folds import Fold, Sample


def labelled(metric, count, random):
    if metric == "macro_ap":
        truth = (random.random((count, 3)) < [0.1, 0.3, 0.5]).astype(np.float32)
    else:
        classes = 2 if metric == "roc_auc" else 4
        truth = np.eye(classes, dtype=np.float32)[random.integers(classes, size=count)]
    return truth, truth + random.normal(size=truth.shape)


PEERS = {
    "accuracy": lambda truth, scores, **given: accuracy_score(truth.argmax(1), scores.argmax(1), **given),
    "roc_auc": lambda truth, scores, **given: roc_auc_score(truth[:, 1], scores[:, 1], **given),
    "macro_ap": average_precision_score,
}


@pytest.mark.parametrize("metric", PEERS)
def test_influence_is_the_derivative_by_a_nodes_weight(metric):
    truth, scores = labelled(metric, 60, np.random.default_rng(0))
    positive = 1 if metric == "roc_auc" else None
    assert standard_errors.node_measure(metric, truth, scores.round(), positive).value == pytest.approx(
        PEERS[metric](truth, scores.round())
    )
    found = standard_errors.node_measure(metric, truth, scores, positive)
    for node in range(0, 60, 7):
        nudged = PEERS[metric](truth, scores, sample_weight=1 + 1e-5 * (np.arange(60) == node))
        assert found.influence[node] == pytest.approx((nudged - found.value) / 1e-5, abs=1e-5)


def test_error_of_hits_matches_its_spread():
    random, linked = np.random.default_rng(0), np.arange(5000) < 3000
    draws = [random.normal(size=5000) + 2 * linked for _ in range(200)]
    found = [standard_errors.hits(linked, scores, 0.02) for scores in draws]
    assert found[0].value == metrics.hits(draws[0][linked], draws[0][~linked], 40)
    assert np.mean([each.error for each in found]) == pytest.approx(np.std([each.value for each in found]), rel=0.2)


def test_kernel_is_the_tangent_kernel():
    cosines = np.linspace(-1, 1, 201)
    exact = 2 * cosines * (1 - np.arccos(cosines) / np.pi) + np.sqrt(1 - cosines**2) / np.pi
    assert np.abs(ridge.tangent_kernel(3 * cosines, np.full(201, 3.0)) / 3 - exact).max() < 0.02


def test_solvers_match_scikit_learn():
    random = np.random.default_rng(0)
    x, y = random.standard_normal((90, 10), np.float32), random.standard_normal((90, 3), np.float32)
    *pieces, held = np.split(random.permutation(90), [25, 60])
    fold, truth = Fold(pieces, held), y
    y = truth[fold.fit] - truth[fold.fit].mean(axis=0)
    lengths = np.linalg.norm(x, axis=1)
    kernel = KernelCenterer().fit_transform(ridge.tangent_kernel(x @ x.T, np.outer(lengths, lengths)))
    kernel /= np.diag(kernel).mean()
    peer = KernelRidge(alpha=0.5, kernel="precomputed").fit(kernel[np.ix_(fold.fit, fold.fit)], y)
    ours = ridge.KernelRidge([part @ part.T for part in np.hsplit(x, 2)]).path(fold, truth)(0.5)
    np.testing.assert_allclose(ours, peer.predict(kernel[np.ix_(fold.held, fold.fit)]), atol=2e-3)
    with open_backend() as backend:
        ours = ridge.FeatureRidge(backend.local, x, 0, 0).path(fold, truth)(0.5)
    np.testing.assert_allclose(
        ours, Ridge(0.5, fit_intercept=False).fit(x[fold.fit], y).predict(x[fold.held]), atol=1e-4
    )


def test_stacking_matches_scikit_learn():
    random, linked = np.random.default_rng(0), np.arange(2000) < 500
    evidence = random.normal(size=(2000, 3)) + linked[:, None] * [1, 0.5, 0]
    held = np.arange(2000) % 4 == 0
    peer = LogisticRegression().fit(evidence[~held], linked[~held]).decision_function(evidence[held])
    np.testing.assert_allclose(stack(evidence, linked).held_out[held], peer, atol=0.05)
    stacked, peer = stack(evidence + 5, linked), LogisticRegression().fit(evidence + 5, linked)
    np.testing.assert_allclose(
        [*stacked.weights, stacked.bias], [*peer.coef_[0], *peer.intercept_], rtol=0.01, atol=0.01
    )


def test_stacking_ranks_pairs_that_one_column_separates():
    linked = np.arange(5000) < 12
    evidence = np.random.default_rng(0).standard_cauchy((5000, 4))
    evidence[:, 0] = linked
    scores = stack(evidence, linked).held_out
    assert scores[linked].min() > 0 > scores[~linked].max()


def test_hops_match_dense_algebra():
    random = np.random.default_rng(0)
    x = sp.csr_array((random.random((80, 700)) < 0.05).astype(np.float32))
    graph, nodes = gp.Graph.from_edges(random.integers(80, size=(150, 2)), x), np.arange(0, 80, 3)
    a, degrees = graph.simple.matrix.toarray(), graph.degrees
    smooth, mean = (a + np.eye(80)) / np.sqrt(np.outer(degrees + 1, degrees + 1)), a / np.maximum(degrees, 1)[:, None]
    expected = {"own": x.toarray(), "smooth2": smooth @ smooth @ x, "mean1": mean @ x}
    with open_backend() as backend:
        found = aggregates.sample_hops(backend, graph, graph.features, nodes, list(expected), 0)
    for name, rows in expected.items():
        np.testing.assert_allclose(found[name] @ found[name].T, rows[nodes] @ rows[nodes].T, atol=1e-4)


@pytest.mark.parametrize(
    ("nodes", "training", "most"), [(20, 12, 99), (800, 600, 4000), (800, 800, 4000), (9000, 30, 500)]
)
def test_folds_hold_out_what_they_do_not_fit(nodes, training, most):
    codes = (np.arange(nodes) % 10 < 2).astype(int)
    sample = Sample.draw(Labels.from_codes(codes, np.arange(2)), training, most, 0)
    assert len(sample.nodes) == min(nodes, most)
    assert sample.fit_size == min(training, 7 * len(sample.nodes) // 8)
    for folds in sample.rounds:
        assert sorted(np.concatenate([fold.held for fold in folds])) == list(range(len(sample.nodes)))
    for fold, half in zip(sample.folds, sample.halves, strict=True):
        assert len(set(fold.fit) - set(fold.held)) == len(fold.fit) == sample.fit_size
        assert abs(sample.truth[fold.fit, 1].sum() - len(fold.fit) * sample.truth[:, 1].mean()) < 2.5
        assert (list(half.fit), list(half.held)) == (list(fold.fit[: sample.fit_size // 2]), list(fold.held))


def test_own_vectors_spread_the_fitted_labels_four_steps():
    random = np.random.default_rng(0)
    graph, nodes = gp.Graph.from_edges(random.integers(80, size=(150, 2)), num_nodes=80), np.arange(0, 80, 2)
    smooth = (graph.simple.matrix.toarray() + np.eye(80)) / np.sqrt(np.outer(graph.degrees + 1, graph.degrees + 1))
    fit, held = np.split(random.permutation(40), [30])
    fold, truth = Fold([fit], held), random.standard_normal((40, 130), np.float32)
    with open_backend() as backend:
        found = ridge.OwnVectors(backend, graph.simple, nodes).path(fold, truth)(1)
    kernel = np.linalg.matrix_power(smooth, 4)[np.ix_(nodes[fold.held], nodes[fold.fit])]
    np.testing.assert_allclose(found, kernel @ (truth[fit] - truth[fit].mean(axis=0)), atol=1e-5)
