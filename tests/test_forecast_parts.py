"""The forecast's parts, each against a plain definition or a peer library."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import accuracy_score, average_precision_score, r2_score, roc_auc_score

import graphprobe as gp
from graphprobe.compute.machines import open_backend
from graphprobe.diagnostics.forecast.likeness import liken
from graphprobe.features.stacking import stack
from graphprobe.learners import quick
from graphprobe.learners.problem import Problem
from graphprobe.learners.trees import fit_trees
from graphprobe.tasks import metrics, standard_errors
from graphprobe.tasks.folds import Fold, cross_folds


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


def test_influence_on_r2_is_the_derivative_by_a_nodes_weight():
    truth, noise = np.random.default_rng(0).normal(size=(2, 60))
    found = standard_errors.explained(noise**2 / 4, (truth - truth.mean()) ** 2)
    assert found.value == pytest.approx(r2_score(truth, truth + noise / 2))
    for node in range(0, 60, 7):
        nudged = r2_score(truth, truth + noise / 2, sample_weight=1 + 1e-5 * (np.arange(60) == node))
        assert found.influence[node] == pytest.approx((nudged - found.value) / 1e-5, abs=1e-5)


def test_ridge_steps_end_at_ridge_regression():
    random = np.random.default_rng(0)
    x, y = random.standard_normal((90, 10), np.float32) / 3, random.standard_normal((60, 3), np.float32)
    *_, last = quick.ridge_steps(lambda weights: x @ (x[:60].T @ weights), y, "labels")
    np.testing.assert_allclose(last, Ridge(0.02).fit(x[:60], y).predict(x[60:]), atol=2e-3)


@pytest.mark.parametrize("objective", ["number", "classes", "labels"])
def test_quick_trees_come_close_to_xgboost(objective):
    random = np.random.default_rng(0)
    x = random.standard_normal((3000, 6), np.float32)
    x[random.random(3000) < 0.3, 3] = np.nan
    scores = np.column_stack([x[:, 0] * x[:, 1], np.abs(x[:, 2]) - 0.6, np.isnan(x[:, 3]) - 0.5, x[:, 4], -x[:, 4]])
    scores += random.normal(size=scores.shape) / 4
    choices = {
        "number": scores[:, :3].sum(1, keepdims=True),
        "classes": np.eye(5)[scores.argmax(1)],
        "labels": scores > 0,
    }
    y, truth = np.split(choices[objective].astype(np.float32), [2000])
    bins = np.column_stack([quick.binned(column, 64) for column in x.T])
    ours = quick.stopped_early([quick.boosting(bins, y, objective, random)], truth)
    peer = fit_trees(Problem(objective, y, truth, None), x[:2000], x[2000:]).predict(x[2000:])
    assert r2_score(truth, ours) == pytest.approx(r2_score(truth, peer), abs=0.03)


def test_normal_scores_ignore_the_scale_and_outliers():
    column = np.random.default_rng(0).standard_normal(2000, np.float32)
    skewed = np.exp(5 * column)
    skewed[0] = np.nan
    scores = quick.normal_scores(quick.binned(skewed, 64))
    assert scores[0] == 0 and np.corrcoef(scores[1:], column[1:])[0, 1] > 0.995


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


def test_a_group_with_most_of_the_links_is_not_marked_down_for_them():
    random = np.random.default_rng(0)
    groups = np.arange(4000) % 4
    linked = random.random(4000) < np.where(groups == 0, 0.6, 0.05)
    held_out = stack(random.normal(size=(4000, 1)), linked, groups).held_out
    assert abs(held_out[groups == 0].mean() - held_out[groups > 0].mean()) < 0.05


def test_stacking_ranks_pairs_that_one_column_separates():
    linked = np.arange(5000) < 12
    evidence = np.random.default_rng(0).standard_cauchy((5000, 4))
    evidence[:, 0] = linked
    scores = stack(evidence, linked).held_out
    assert scores[linked].min() > 0 > scores[~linked].max()


@pytest.mark.parametrize(("size", "training"), [(20, 12), (800, 600), (800, 790), (3000, 30)])
def test_folds_hold_out_what_they_do_not_train_on(size, training):
    nodes = np.arange(size) * 2
    folds = cross_folds(nodes, (nodes % 10 == 0).astype(int), training, np.random.default_rng(0))
    assert set(np.concatenate([fold.held for fold in folds])) == set(nodes)
    for train, held in folds:
        assert len(set(train) - set(held)) == len(train) == min(training, size * 4 // 5)
        assert abs(np.sum(train % 10 == 0) - len(train) / 5) < 2.5


def test_held_nodes_get_the_degrees_of_the_test_nodes():
    random, nodes = np.random.default_rng(0), np.arange(3000)
    edges = np.vstack([random.integers(2400, size=(15_000, 2)), random.integers((2400, 0), (3000, 2400), (1200, 2))])
    graph, fold = gp.Graph.from_edges(edges, num_nodes=3000), Fold(nodes[:1800], nodes[1800:2400])
    with open_backend(1) as backend:
        found = liken(backend, graph, fold, fold.train, fold.train, nodes[2400:], 0)
        alike = liken(backend, graph, fold, fold.train, fold.train, fold.held, 0)
    ours, theirs = np.sort(found.graph.degrees[fold.held[found.scored]]), np.sort(graph.degrees[2400:])
    assert np.abs(ours - theirs).mean() < 0.3 < 8 < graph.degrees[fold.held].mean()
    assert alike.graph is alike.label_graph is None
