"""The lasso, NetInfoF_Act, label propagation and DeepWalk: each against its definition, and for its own idea."""

from itertools import combinations

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

import graphprobe as gp
from graphprobe.compute.machines import open_backend
from graphprobe.features.components import COMPONENTS, EmbeddingSettings
from graphprobe.features.propagation import neighbour_labels
from graphprobe.models import linear_links, linear_nodes, lpa, node_groups
from graphprobe.models.context import Context
from graphprobe.models.lasso import GroupLasso, Layout
from graphprobe.models.options import FitOptions
from graphprobe.tasks import model_task

SMALL = {"dim": 16, "walks": 50}


@pytest.fixture
def backend():
    with open_backend(1) as opened:
        yield opened


def scenario(name, **options):
    return gp.generate(name, **{"nodes": 600, "features": 24, "density": 0.03} | options)


def cliques(size):
    return [pair for first in range(0, 600, size) for pair in combinations(range(first, first + size), 2)]


def lasso_case(exclusive):
    """Three groups of five columns, then a tied group. The second group is noise."""
    random = np.random.default_rng(0)
    inputs = random.standard_normal((600, 18), np.float32)
    logits = inputs[:, :3] + inputs[:, 10:13] + inputs[:, 15:] + random.gumbel(size=(600, 3))
    return inputs, (logits == logits.max(axis=1, keepdims=True) if exclusive else logits > 1).astype(np.float32)


@pytest.mark.parametrize("exclusive", [True, False])
def test_the_lasso_meets_the_conditions_for_a_minimum(backend, exclusive):
    inputs, targets = lasso_case(exclusive)
    l1, group = 0.01, 0.06
    model = GroupLasso(backend, inputs, targets, Layout([5, 5, 5], 1, exclusive)).solve(l1, group, tolerance=0)
    logits = inputs[:, :15] @ model.weights[:15] + inputs[:, 15:] * model.weights[15] + model.values[-1]
    errors = ((softmax(logits, axis=1) if exclusive else expit(logits)) - targets) / len(inputs)
    gradient = np.vstack([inputs[:, :15].T @ errors, np.full(3, (inputs[:, 15:] * errors).sum() / 3)])
    assert errors.sum(axis=0) == pytest.approx(0, abs=1e-3)
    assert len(set(model.weights[15])) == 1
    for rows in (slice(0, 5), slice(10, 15), slice(15, 16)):
        weights, kept = model.weights[rows], model.weights[rows] != 0
        stationary = gradient[rows] + l1 * np.sign(weights) + group * weights / np.linalg.norm(weights)
        assert stationary[kept] == pytest.approx(0, abs=1e-3)
        assert (np.abs(gradient[rows][~kept]) <= l1 + 1e-3).all()
    assert not model.weights[5:10].any()
    assert np.linalg.norm((np.abs(gradient[5:10]) - l1).clip(min=0)) <= group
    assert 0 < np.count_nonzero(model.weights[:5]) < 15


def test_without_penalties_the_lasso_is_logistic_regression(backend):
    inputs, targets = lasso_case(exclusive=True)
    model = GroupLasso(backend, inputs, targets, Layout([18], exclusive=True)).solve(0, 0, tolerance=0)
    peer = LogisticRegression(C=1e9, tol=1e-8, max_iter=1000).fit(inputs.astype(float), targets.argmax(axis=1))
    np.testing.assert_allclose(model.probabilities(inputs), peer.predict_proba(inputs), atol=5e-3)


def test_skipping_idle_groups_does_not_change_a_rough_fit(backend, monkeypatch):
    inputs, targets = lasso_case(exclusive=True)
    inputs = np.hstack([np.random.default_rng(1).standard_normal((600, 30), np.float32), inputs])
    lasso = GroupLasso(backend, inputs, targets, Layout([30, 5, 5, 5], 1, exclusive=True))
    rough = lasso.solve(0.02, 0.06, tolerance=2e-3)
    monkeypatch.setattr("graphprobe.models.lasso.TOLERANCE", 1)
    whole = lasso.solve(0.02, 0.06, tolerance=2e-3)
    assert not rough.weights[:30].any() and rough.weights[30:35].any()
    np.testing.assert_allclose(rough.probabilities(inputs), whole.probabilities(inputs), atol=0.01)


def test_the_search_returns_the_penalties_that_scored_best(backend):
    inputs, targets = lasso_case(exclusive=False)
    scores = {}

    def score(model):
        return scores.setdefault((model.l1, model.group), -abs(np.linalg.norm(model.weights) - 2))

    model = GroupLasso(backend, inputs, targets, Layout([9, 9])).search(score)
    assert (model.l1, model.group) == max(scores, key=scores.get)
    assert len({group for _, group in scores}) > 3 and len({round(l1 / group, 6) for l1, group in scores}) == 3


def test_a_brief_search_takes_fewer_fits_and_still_finds_the_best(backend):
    inputs, targets = lasso_case(exclusive=False)

    def errors(brief):
        seen = []

        def score(model):
            seen.append(np.mean((model.probabilities(inputs[400:]) - targets[400:]) ** 2))
            return -seen[-1]

        score(GroupLasso(backend, inputs[:400], targets[:400], Layout([9, 9])).search(score, brief=brief))
        return seen

    brief, full = errors(True), errors(False)
    assert len(brief) < len(full) - 2
    assert brief[-1] == min(brief) == pytest.approx(full[-1], abs=0.005)


def test_propagated_labels_follow_their_definition_without_a_nodes_own(backend):
    random = np.random.default_rng(0)
    graph = gp.Graph.from_edges([*random.integers(50, size=(90, 2)), (50, 51)], num_nodes=53)
    nodes = np.append(random.permutation(50)[:30], [50, 51, 52])
    labels = (random.random((33, 3)) < 0.4).astype(np.float32)
    a, degrees = graph.simple.matrix.toarray(), np.maximum(graph.degrees, 1)
    for steps, shares in zip((a, a / degrees @ a), neighbour_labels(backend, graph.simple, nodes, labels), strict=True):
        reach = ((steps - np.diag(np.diag(steps))) / np.sqrt(degrees))[:, nodes]
        seen = reach.sum(axis=1, keepdims=True)
        prior = np.median(seen[seen > 0])
        np.testing.assert_allclose(shares, (reach @ labels + prior * labels.mean(axis=0)) / (seen + prior), atol=1e-5)


@pytest.mark.parametrize(
    ("name", "useful"), [("class-uniform", ["features"]), ("random-offdiag", ["structure", "neighborhood"])]
)
def test_the_weight_goes_to_the_components_that_inform(name, useful):
    result = gp.fit(scenario(name), components="structure,neighborhood,features", **SMALL)
    assert result.test > 0.9
    assert sum(result.weights[each] for each in useful) > 0.85
    assert sum(result.weights.values()) == pytest.approx(1)


@pytest.mark.parametrize("most_crossed", [128, 2])
def test_propagated_labels_find_more_communities_than_the_components_can_hold(most_crossed, monkeypatch):
    monkeypatch.setattr(node_groups, "_MOST_CROSSED_CLASSES", most_crossed)
    graph = scenario("random-diag", classes=30, density=0.03, noise=1)
    ours, paper = (gp.fit(graph, dim=2, paper=paper) for paper in (False, True))
    assert list(paper.weights) == list(COMPONENTS)
    assert ours.test > 0.8 > 0.6 > paper.test
    assert max(ours.weights, key=ours.weights.get) == "labels"


@pytest.mark.parametrize("size", [2, 10, 150])
def test_leaving_a_label_out_does_not_give_it_away_in_cliques(size):
    """In a clique, the labels of all the others tell a training node's own."""
    plain = scenario("class-uniform")
    graph = gp.Graph.from_edges(cliques(size), plain.features, plain.labels.codes)
    assert gp.fit(graph, **SMALL).test > gp.fit(graph, components="features", **SMALL).test - 0.04


def test_noise_in_large_units_does_not_drown_the_features():
    random = np.random.default_rng(0)
    labels = random.integers(4, size=600)
    features = np.hstack([np.eye(4)[labels] + random.normal(0, 0.2, (600, 4)), random.normal(0, 5000, (600, 2))])
    assert gp.fit(gp.Graph.from_edges(random.integers(600, size=(2000, 2)), features, labels), **SMALL).test > 0.97


def test_a_search_on_a_sample_ends_in_a_fit_on_all_training_nodes(monkeypatch):
    graph = scenario("class-uniform")
    monkeypatch.setattr(linear_nodes, "_SEARCH_NODES", 12)
    monkeypatch.setattr(linear_nodes, "_VALIDATION_NODES", 50)
    whole = gp.fit(graph, paper=True, **SMALL)  # which keeps all its groups, so the sample alone makes the difference
    monkeypatch.setattr(linear_nodes, "_FINAL_VALUES", 1)
    sample = gp.fit(graph, paper=True, **SMALL)
    assert [each.models[0].runs[0].settings["fitted_nodes"] for each in (whole, sample)] == [360, 12]
    assert whole.test > sample.test + 0.1


@pytest.mark.parametrize("task", ["node", "link"])
def test_nothing_beats_chance_on_a_random_graph(task):
    models = "netinfof,lpa" if task == "node" else "netinfof"
    result = gp.fit(scenario("random-uniform", nodes=1000, density=0.01), models, task, runs=3, **SMALL)
    for each in result.models:
        assert each.test == pytest.approx(0.25 if task == "node" else result.chance, abs=0.04)


def test_the_matrix_matters_where_unlike_nodes_connect():
    planted = scenario("random-offdiag", classes=16, density=0.01)
    graph = gp.Graph.from_edges(planted.edges(), np.eye(16)[planted.labels.codes] + 0.2 * planted.features[:, :16])
    options = {"task": "link", "paper": True, "components": "features", **SMALL}
    test = {matrix: gp.fit(graph, matrix=matrix, **options).test for matrix in ("hstar", "h", "none")}
    assert min(test["hstar"], test["h"]) > 0.95 and test["none"] < 0.6


def test_pair_features_find_more_cliques_than_the_components_can_hold():
    graph = gp.Graph.from_edges(np.concatenate([cliques(8), np.random.default_rng(0).integers(600, size=(600, 2))]))
    ours, paper = (gp.fit(graph, task="link", dim=2, paper=paper) for paper in (False, True))
    planted = 2100 / graph.num_edges  # the other edges cannot be predicted
    assert ours.test > planted > paper.test + 0.1
    assert max(ours.weights, key=ours.weights.get) == "pairs" and "pairs" not in paper.weights


def test_folded_weights_give_the_logits_of_the_products(backend, monkeypatch):
    task, _ = model_task(backend, scenario("global-offdiag"), "link", "auto", 0)
    context = Context(backend, task.graph, EmbeddingSettings(**SMALL), FitOptions())
    seen, search = {}, GroupLasso.search

    def spy(lasso, score, stride):
        model = search(lasso, score, stride)
        seen["score"] = score(model)
        return model

    monkeypatch.setattr(GroupLasso, "search", spy)
    parts, _ = linear_links.fit_pairs(backend, task, context.components(), "hstar")
    logits = sum(parts.values())[: len(task.val_pairs)]
    edges, negatives = np.split(logits, [len(task.val_edges)])
    assert task.score(logits) + np.mean(edges[:, None] > negatives) == pytest.approx(seen["score"], abs=3e-3)


def test_stacking_does_not_flatter_the_validation_pairs_it_is_fitted_on(backend):
    task, _ = model_task(backend, scenario("random-uniform", density=0.015), "link", "auto", 0)
    noise = np.random.default_rng(0).standard_normal((len(task.pairs), 200), np.float32)
    scores, _ = linear_links.stack_evidence(task, {"noise": noise})
    assert task.score(scores) == pytest.approx(task.val_k / len(task.val_negatives), abs=0.08)


@pytest.mark.parametrize("most_values", [2**27, 1])
def test_label_propagation_equals_the_closed_form(backend, most_values, monkeypatch):
    monkeypatch.setattr(lpa, "_MOST_VALUES", most_values)
    monkeypatch.setattr(lpa, "_ROUNDS", 200)
    planted = scenario("random-diag", nodes=200, density=0.06, noise=0.5)
    graph = gp.Graph.from_edges(planted.edges(), labels=[*planted.labels.codes, -1])
    task, answers = model_task(backend, graph, "node", "auto", 0)
    fitted = lpa.fit_lpa(task, Context(backend, task.graph, EmbeddingSettings(), FitOptions()))

    looped = graph.simple.matrix.toarray() + np.eye(201)
    smoother = looped / np.sqrt(np.outer(looped.sum(axis=0), looped.sum(axis=0)))
    sums = np.linalg.inv(np.eye(201) - fitted.settings["alpha"] * smoother)[:, task.train] @ task.train_matrix
    reached = sums.sum(axis=1) > 0
    np.testing.assert_allclose(fitted.predictions[reached], (sums.T[:, reached] / sums[reached].sum(1)).T, atol=1e-4)
    np.testing.assert_allclose(fitted.predictions[200], task.train_matrix.mean(axis=0))
    assert np.mean(fitted.predictions[answers.nodes].argmax(axis=1) == answers.truth) > 0.7


def test_deepwalk_separates_two_planted_communities():
    pytest.importorskip("gensim")
    from graphprobe.models.deepwalk import walk_embedding

    planted = scenario("random-diag", nodes=120, classes=2, density=0.25, noise=0.2)
    sides, graph = planted.labels.codes, gp.Graph.from_edges(planted.edges(), num_nodes=121)
    vectors = walk_embedding(graph.simple, 16, seed=0)
    leading = np.linalg.svd(vectors[:120] - vectors[:120].mean(axis=0))[0][:, 0]
    assert abs(np.mean((leading > 0) == sides) - 0.5) > 0.45
    assert not vectors[120].any()
    assert np.array_equal(vectors, walk_embedding(graph.simple, 16, seed=0))
    assert not np.array_equal(vectors, walk_embedding(graph.simple, 16, seed=1))
    assert gp.fit(planted, "deepwalk", dim=16).test > 0.95
    assert gp.fit(planted, "deepwalk", "link", dim=16).metrics["roc_auc"] > 0.7


def test_links_on_cora_pass_the_published_figure(public_data):
    cora = gp.load(public_data / "graphs" / "cora.npz")
    assert gp.fit(cora, task="link", runs=2).test > 0.813 + 0.02


def test_humloc_passes_the_published_figures(public_data):
    assert gp.fit(public_data / "graphs" / "humloc.npz").test > 0.33
