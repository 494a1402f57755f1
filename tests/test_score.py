"""The score: its definition, its bound, its known answers, and what it must not see."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import mutual_info_score
from sklearn.metrics.cluster import contingency_matrix, expected_mutual_information

import graphprobe as gp
from graphprobe.data.labels import clean_labels
from graphprobe.diagnostics.score.information import Target
from graphprobe.synthetic import SCENARIOS


def entropy(values):
    return mutual_info_score(values, values)


def related(seed):
    random = np.random.default_rng(seed)
    size, classes = random.integers(30, 600), random.integers(2, 7)
    y = random.choice(classes, size, p=random.dirichlet(np.full(classes, 3)))
    return np.where(random.random(size) < random.random(), y, random.integers(9, size=size)), y


@pytest.mark.parametrize("seed", range(25))
def test_score_is_its_definition_and_never_exceeds_the_best_accuracy(seed):
    groups, y = related(seed)
    result = Target(clean_labels(y)).score(groups, seed)
    table, shared = contingency_matrix(groups, y), mutual_info_score(groups, y)
    assert result.score == pytest.approx(np.exp(shared - entropy(y)))
    assert np.exp(-entropy(y)) - 1e-9 <= result.score <= table.max(axis=1).sum() / len(y) + 1e-9
    assert result.interval[0] < result.score <= result.interval[1] <= 1

    expected = expected_mutual_information(table, len(y))
    assert result.chance == pytest.approx(np.exp(expected - entropy(y)), rel=3 / len(y))
    assert result.information == pytest.approx((shared - expected) / (entropy(y) - expected), abs=5 / len(y))


def test_multi_label_score_is_the_mean_over_binary_targets():
    random = np.random.default_rng(0)
    groups = random.integers(6, size=400)
    y = (random.random((400, 5)) < random.random((6, 5))[groups]).astype(int)
    y[:, 3] = 0
    result = Target(clean_labels(y)).score(groups, 0)
    singles = [np.exp(mutual_info_score(groups, column) - entropy(column)) for column in y.T[[0, 1, 2, 4]]]
    np.testing.assert_allclose(result.label_scores, singles)
    assert result.score == pytest.approx(np.mean(singles))


@pytest.mark.parametrize("multilabel", [False, True])
def test_the_interval_covers_nine_times_in_ten(multilabel):
    random = np.random.default_rng(1)
    odds = random.dirichlet(np.ones(3), 4)
    binary = np.exp((odds * np.log(odds) + (1 - odds) * np.log(1 - odds)).mean(0)).mean()
    truth = binary if multilabel else np.exp((odds * np.log(odds)).sum(1).mean())
    covered = 0
    for _ in range(200):
        groups = random.integers(4, size=3000)
        if multilabel:
            y = random.random((3000, 3)) < odds[groups]
        else:
            y = (random.random((3000, 1)) > odds[groups].cumsum(1)).sum(1)
        low, high = Target(clean_labels(y)).score(groups, 0).interval
        covered += low <= truth <= high
    assert 168 <= covered <= 192


def noise_labels(kind, size, random):
    if kind == "multilabel":  # labels that move together are the hard case for a summed test
        return (random.random((size, 1)) < 0.3) ^ (random.random((size, 12)) < 0.03)
    odds = {"balanced": np.full(5, 0.2), "skewed": [0.97, 0.02, 0.01]}[kind]
    return np.r_[0, 1, random.choice(len(odds), size - 2, p=odds)]


@pytest.mark.parametrize("kind", ["balanced", "skewed", "multilabel"])
@pytest.mark.parametrize(("size", "runs"), [(25, 200), (400, 200), (30_000, 40)])
def test_noise_is_rarely_usable_in_five_tests(kind, size, runs):
    random = np.random.default_rng(size)
    alarms = 0
    for run in range(runs):
        target = Target(clean_labels(noise_labels(kind, size, random)))
        groupings = (random.choice(12, size, p=random.dirichlet(np.ones(12))) for _ in range(5))
        alarms += any(target.score(groups, run).usable for groups in groupings)
    assert alarms <= runs / 20


@pytest.mark.parametrize("task", ["node", "link"])
def test_noise_graphs_are_rarely_usable(task):
    alarms = 0
    for seed in range(40):
        graph = gp.generate("random-uniform", nodes=60 + 8 * seed, features=12, density=0.05, seed=seed)
        alarms += any(each.usable for each in gp.score(graph, task, dim=16, seed=seed).components.values())
    assert alarms <= 2


@pytest.mark.parametrize("scenario", SCENARIOS[:-1])
def test_scenarios_give_their_known_answers(scenario):
    graph, (features, structure) = gp.generate(scenario), scenario.split("-")
    for task in ("node", "link"):
        expected = dict.fromkeys(["structure", "neighborhood"], structure != "uniform")
        if features == "random":
            expected["features"] = False
        elif (features == "class") if task == "node" else (features != "class" and structure != "uniform"):
            expected["features"] = True
        if scenario == "random-uniform":
            expected |= {"propagation": False, "smoothing": False}
        result = gp.score(graph, task, components=list(expected))
        assert {name: each.usable for name, each in result.components.items()} == expected, task


@pytest.mark.parametrize("tried", [2**22, 50_000])
@pytest.mark.parametrize("homophily", [0.2, 0.5, 0.8])
def test_the_multilabel_scenario_has_the_homophily_asked_for(homophily, tried, monkeypatch):
    monkeypatch.setattr("graphprobe.synthetic._TRIED_CANDIDATES", tried)
    graph = gp.generate("multilabel", nodes=1000, homophily=homophily)
    left, right = (graph.labels.matrix.toarray()[end] > 0 for end in graph.edges().T)
    assert np.mean((left & right).sum(1) / (left | right).sum(1)) == pytest.approx(homophily, abs=0.02)
    result = gp.score(graph, dim=16)
    assert result.components["features"].usable
    assert [each["label"] for each in result.per_label] == list(range(10))


@pytest.mark.parametrize("scenario", ["class-diag", "multilabel"])
def test_test_labels_change_nothing(scenario):
    graph, random = gp.generate(scenario, nodes=500, features=16), np.random.default_rng(2)
    part = random.integers(5, size=500)
    y = graph.labels.matrix.toarray() if graph.labels.multilabel else graph.labels.codes * 10
    changed = y.copy()
    # New classes and missing labels, as well as other ones.
    changed[part == 4] = 1 - y[part == 4] if graph.labels.multilabel else random.integers(-1, 40, (part == 4).sum())
    graphs = [
        gp.Graph.from_edges(graph.edges(), graph.features, labels, train=part < 3, val=part == 3, test=part == 4)
        for labels in (y, changed)
    ]
    first, second = (gp.score(each, dim=16).to_dict() for each in graphs)
    assert (first["components"], first["settings"]) == (second["components"], second["settings"])
    assert gp.score(graphs[1], dim=16, split="none").to_dict()["components"] != first["components"]


@pytest.mark.parametrize("task", ["node", "link"])
def test_the_seed_decides_the_result_and_threads_do_not(task):
    graph = gp.generate("class-diag", nodes=9000, features=16, density=0.002)
    before, state = graph.features.copy(), np.random.get_state()[1].copy()
    one, three, other = (
        gp.score(graph, task, dim=16, threads=threads, seed=seed).to_dict()["components"]
        for threads, seed in [(1, 0), (3, 0), (3, 1)]
    )
    assert one == three != other
    np.testing.assert_array_equal(graph.features, before)
    np.testing.assert_array_equal(np.random.get_state()[1], state)


def test_awkward_graphs_get_answers():
    cliques = [pair for first in (0, 8) for pair in itertools.combinations(range(first, first + 8), 2)]
    y = np.r_[np.repeat([3, 7], 8), -1, -1, 3]
    tiny = gp.Graph.from_edges(cliques, np.ones((19, 2)), y)
    result = gp.score(tiny, dim=2)
    assert result.components["structure"].score > 0.75
    assert result.components["features"].information == 0  # constant features have no rank
    assert not gp.score(tiny, "link").components["features"].usable
    assert list(gp.score(replace(tiny, features=None, labels=None), "link").components) == ["structure", "neighborhood"]
    assert not gp.score(gp.Graph.from_edges([], labels=y)).components["structure"].usable


def test_every_public_graph_runs_in_both_tasks(public_data):
    for path in sorted((public_data / "graphs").glob("*.npz")):
        graph = gp.load(path)
        for task in ("node", "link"):
            for each in gp.score(graph, task, dim=16, walks=50).components.values():
                assert 0 < each.interval[0] < each.score <= each.interval[1] <= 1, (path.name, task)


def test_link_scores_reach_the_authors_figures(public_data):
    published = {"citeseer": [0.53, 0.57, 0.66, 0.63, 0.70], "chameleon": [0.79, 0.83, 0.55, 0.85, 0.84]}
    for name, figures in published.items():
        scores = [each.score for each in gp.score(public_data / "graphs" / f"{name}.npz", "link").components.values()]
        np.testing.assert_allclose(scores, figures, atol=0.05)
