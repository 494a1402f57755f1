import json
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.special import ndtr

import graphprobe as gp
from graphprobe.data import NodeSplits
from graphprobe.diagnostics.forecast import trials
from graphprobe.diagnostics.forecast.estimates import Estimate, Sides, borne_out, growth_needed, verdict_of
from graphprobe.tasks.metrics import Z90

QUANTITIES = ("features_only", "structure_only", "with_graph", "gain")


def small(scenario, **given):
    return gp.generate(scenario, **{"nodes": 400, "features": 12, "density": 0.03} | given)


def two_gaussians(nodes, neighbours, separation=0.4, seed=0):
    """One telling column among four, and edges only inside a class, so that the best ROC-AUC is known."""
    random = np.random.default_rng(seed)
    y = np.arange(nodes) % 2
    x = random.normal(size=(nodes, 4))
    x[:, 0] += separation * y
    groups = np.argsort(y, kind="stable").reshape(-1, neighbours + 1)
    a, b = np.triu_indices(neighbours + 1, 1)
    return gp.Graph.from_edges(np.column_stack([groups[:, a].ravel(), groups[:, b].ravel()]), x, y)


def with_split(graph, train=0.6, val=0.2):
    rank = np.random.default_rng(1).permutation(graph.num_nodes)[None] / graph.num_nodes
    return replace(graph, splits=NodeSplits(rank < train, (rank >= train) & (rank < train + val), rank >= train + val))


def figures(result):
    return {key: value for key, value in result.to_dict().items() if key not in ("seconds", "graph")}


@pytest.mark.parametrize("nodes", [1200, 4800])  # the exact kernel, and landmarks
def test_estimates_meet_the_bayes_optimum(nodes):
    result = gp.forecast(two_gaussians(nodes, neighbours=5, separation=0.6))
    alone, together = ndtr(0.6 / 2**0.5), ndtr(0.6 * 6**0.5 / 2**0.5)
    assert (result.metric, result.verdict) == ("roc_auc", "graph_helps")
    assert result.features_only.estimate == pytest.approx(alone, abs=0.03)
    assert result.with_graph.estimate > together - 0.03
    assert result.gain.estimate == pytest.approx(result.with_graph.estimate - result.features_only.estimate)


@pytest.mark.parametrize(
    ("scenario", "verdict"),
    [("random-diag", "graph_helps"), ("random-offdiag", "graph_helps"), ("class-uniform", "features_suffice")],
)
def test_scenarios_get_their_verdicts(scenario, verdict):
    result = gp.forecast(small(scenario, nodes=800, density=0.02))
    assert result.verdict == verdict
    assert result.beats_chance["features_only"] == scenario.startswith("class")
    assert result.beats_chance["structure_only"] == scenario.endswith("diag")
    for each in result.estimates.values():
        assert each.interval[0] <= each.estimate <= each.interval[1]


@pytest.mark.parametrize(
    ("task", "size"),
    [("node", {}), ("node", {"classes": 2, "features": 500}), ("node", {"nodes": 100}), ("link", {})],
)
def test_pure_noise_has_no_signal(task, size):
    verdicts = [gp.forecast(small("random-uniform", seed=seed, **size), task).verdict for seed in range(3)]
    assert verdicts == ["no_signal"] * 3


def test_few_distinct_rows_do_not_fall_below_chance():
    """Leaving one node out breaks ties against its own label, which would give a ROC-AUC near 0.37 here."""
    random = np.random.default_rng(0)
    graph = gp.Graph.from_edges([(0, 1)], np.eye(7)[random.integers(7, size=1500)], random.random(1500) < 0.2)
    assert gp.forecast(graph).features_only.estimate == pytest.approx(0.5, abs=0.04)


def test_units_of_columns_change_nothing():
    graph = small("class-diag")
    stretched = replace(graph, features=graph.features * np.float32(10.0) ** (np.arange(12, dtype=np.float32) % 5))
    assert gp.forecast(stretched).features_only.estimate == pytest.approx(
        gp.forecast(graph).features_only.estimate, abs=0.01
    )


def test_rare_words_among_thousands_count():
    """Each class has its own 3,000 words, so that no leading component holds much, and most columns get hashed."""
    random, y = np.random.default_rng(0), np.arange(600) % 3
    words = (y[:, None] * 3000 + random.integers(3000, size=(600, 20))).ravel()
    x = sp.csr_array((np.ones(words.size), (np.repeat(np.arange(600), 20), words)), (600, 9000))
    result = gp.forecast(gp.Graph.from_edges(random.integers(600, size=(1500, 2)), x, y))
    assert result.features_only.estimate > 0.9
    assert result.verdict == "features_suffice"


def test_the_forecast_is_for_the_size_of_the_training_set():
    x = np.random.default_rng(0).normal(size=(1000, 60))
    graph = gp.Graph.from_edges([], x, x.sum(axis=1) > 0)
    few, many = (gp.forecast(with_split(graph, train, 0.8 - train)) for train in (0.04, 0.6))
    assert (few.settings["training"], many.settings["training"]) == (40, 600)
    assert few.features_only.interval[1] < many.features_only.interval[0]


def test_a_sample_is_stated_and_extrapolated(monkeypatch):
    graph = small("class-uniform", nodes=2000, features=400, density=0.002)
    whole = gp.forecast(graph)
    monkeypatch.setattr(trials, "_MOST_FITTED", 300)
    sampled = gp.forecast(graph)
    assert "sample" not in whole.basis and "1,200 training nodes, from a sample of 300" in sampled.basis
    assert sampled.features_only.error > whole.features_only.error
    assert sampled.features_only.interval[0] < whole.features_only.estimate < sampled.features_only.interval[1]


@pytest.mark.parametrize("scenario", ["class-diag", "multilabel"])
def test_test_labels_are_never_read(scenario):
    graph = with_split(small(scenario))
    y = graph.labels.matrix.toarray() if graph.labels.multilabel else graph.labels.codes.copy()
    test = graph.splits.test[0]
    changed = y.copy()
    changed[test] = -1 if graph.labels.multilabel else np.resize([9, -1, 0], test.sum())
    others = replace(graph, labels=gp.Graph.from_edges([], labels=changed).labels)
    assert figures(gp.forecast(others)) == figures(gp.forecast(graph))
    assert figures(gp.forecast(others, split="none")) != figures(gp.forecast(graph, split="none"))


def test_multilabel_gain_follows_homophily():
    low, high = (gp.forecast(small("multilabel", nodes=600, features=6, homophily=h)) for h in (0.2, 0.6))
    assert high.metric == "macro_ap"
    assert high.verdict == "graph_helps"
    assert low.gain.interval[1] < high.gain.estimate
    assert low.features_only == high.features_only


def test_without_features_the_gain_is_over_chance():
    result = gp.forecast(replace(small("random-diag"), features=None))
    assert result.features_only.estimate == result.chance
    assert result.gain.estimate == pytest.approx(result.with_graph.estimate - result.chance)
    assert result.verdict == "graph_helps"
    assert "over chance" in result.headline()


def test_links_use_the_metric_of_fit():
    graph = small("random-diag")
    result, fitted = gp.forecast(graph, "link"), gp.fit(graph, task="link", components="structure,neighborhood,pairs")
    assert (result.metric, result.chance) == (fitted.metric, pytest.approx(fitted.chance, abs=0.002))
    assert result.structure_only.interval[0] < fitted.test < result.structure_only.interval[1]
    assert "--task link" in result.recommended


@pytest.mark.parametrize("task", ["node", "link"])
def test_threads_and_back_ends_agree(task):
    graph = small("class-diag", nodes=300)
    one = gp.forecast(graph, task, threads=1)
    assert figures(gp.forecast(graph, task, threads=3)) == figures(one)
    pytest.importorskip("torch")
    for name, each in gp.forecast(graph, task, device="torch-cpu").estimates.items():
        assert each.estimate == pytest.approx(one.estimates[name].estimate, abs=0.01)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "change",
    [
        {"edges": []},
        {"edges": [], "features": None},
        {"features": np.ones((60, 3))},
        {"features": np.zeros((60, 400))},
        {"labels": [0] * 59 + [1]},
        {"labels": list(range(30)) * 2},
        {"labels": [0, 1, 2] * 7 + [-1] * 39},
        {"labels": np.column_stack([np.ones(60), np.zeros(60), np.arange(60) % 2])},
        {"train": [0, 1, 2], "val": list(range(3, 40)), "test": list(range(40, 60))},
    ],
)
def test_degenerate_graphs_get_finite_figures(change):
    random = np.random.default_rng(0)
    parts = {"edges": random.integers(60, size=(150, 2)), "features": random.normal(size=(60, 3))}
    result = gp.forecast(gp.Graph.from_edges(**parts | {"labels": np.arange(60) % 2} | change))
    assert all(np.isfinite([each.estimate, *each.interval]).all() for each in result.estimates.values())
    assert result.verdict != "graph_helps"
    assert result.to_text()


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (None, {}, "no labels"),
        ([0] * 4100, {}, "one class"),
        ([0, 1] * 5 + [-1] * 4090, {}, "needs 20 labelled"),
        (np.arange(4100) // 2, {}, "limited to 2,000 classes"),
        ([0, 1] * 2050, {"min_gain": 2}, "give 0.02"),
        ([0, 1] * 2050, {"task": "edge"}, "Unknown task"),
    ],
)
def test_bad_input_is_explained(labels, options, message):
    with pytest.raises(gp.InputError, match=message):
        gp.forecast(gp.Graph.from_edges([(0, 1)], labels=labels, num_nodes=4100), **options)


def gain(estimate, half_width, noise=0.0):
    return Estimate(estimate, (estimate - half_width, estimate + half_width), half_width / Z90, noise)


def test_verdict_rules():
    cases = {(0.05, 0.03): "graph_helps", (0.0, 0.025): "features_suffice", (0.02, 0.02): "unclear"}
    cases |= {(0.022, 0.005): "graph_helps", (0.018, 0.005): "features_suffice"}
    assert {case: verdict_of(gain(*case), signal=True) for case in cases} == cases
    assert verdict_of(gain(0.05, 0.03), signal=False) == "no_signal"
    assert [borne_out("graph_helps", value) for value in (0.009, 0.011)] == [False, True]
    assert [borne_out("no_signal", value) for value in (0.029, 0.031)] == [True, False]
    assert borne_out("unclear", 0.5) is None


def test_what_would_settle_an_unclear_verdict():
    assert growth_needed(gain(0.04, 0.06, noise=0.06 / Z90)) == pytest.approx(4)
    assert growth_needed(gain(0.04, 0.06, noise=0.001)) is None
    unclear = replace(gp.forecast(small("class-diag")), verdict="unclear", gain=gain(0.04, 0.06, noise=0.06 / Z90))
    assert "validate" in unclear.reasons[-1]
    assert "about 4 times as many labelled nodes" in unclear.reasons[-1]


def test_the_cheapest_model_that_gets_the_gain_is_recommended(monkeypatch):
    def sides(bare, whole):
        return Sides(gain(bare, 0.01), gain(whole, 0.01))

    models = {"trees": sides(0.6, 0.895), "auto": sides(0.7, 0.9), "network": sides(0.75, 0.8)}
    result = replace(gp.forecast(small("class-diag")), models=models, verdict="graph_helps")
    assert result.recommended.endswith("--model trees")
    monkeypatch.setattr("graphprobe.diagnostics.forecast.result.find_spec", lambda name: None)
    lacking = replace(result, models=models | {"network": sides(0.7, 0.95)})
    assert lacking.model == "trees" and any("needs graphprobe's extra fit" in each for each in lacking.reasons)
    monkeypatch.setattr("graphprobe.diagnostics.forecast.result.find_spec", lambda name: True)
    assert replace(result, models=models | {"network": sides(0.7, 0.95)}).model == "gcn,sage"
    assert replace(result, verdict="features_suffice").recommended.endswith("--model mlp --no-graph")


def test_the_recommended_fit_keeps_to_a_drawn_split():
    graph = gp.generate("class-diag", nodes=100, features=8)
    assert gp.forecast(graph, split="none").recommended.endswith("--split none")
    assert "--split" not in gp.forecast(graph).recommended


def test_an_error_is_forecast_in_the_targets_unit():
    """Each clique shares an offset that no column tells, so knowing it leaves only the noise."""
    random, graph = np.random.default_rng(0), two_gaussians(1200, neighbours=19)
    cliques = np.argsort(np.argsort(np.arange(1200) % 2, kind="stable")) // 20
    values = 1000 * (random.normal(size=60)[cliques] + random.normal(size=1200) / 2)
    result = gp.forecast(gp.Graph.from_edges(graph.edges(), graph.features, values), metric="mae", min_gain=0.3)
    assert result.features_only.estimate == pytest.approx(np.abs(values - np.median(values)).mean(), rel=0.05)
    assert result.with_graph.estimate == pytest.approx(500 * (2 / np.pi) ** 0.5, rel=0.12)
    assert result.gain.estimate == pytest.approx(result.features_only.estimate - result.with_graph.estimate)
    assert (result.verdict, result.passed) == ("graph_helps", True)
    assert "--metric mae" in result.recommended and "points" not in result.to_text()


def test_people_see_per_cent_and_files_keep_fractions():
    result = gp.forecast(small("class-diag"))
    assert f" {result.features_only.estimate:.1%} " in result.to_text()
    assert result.to_frame().estimate[0] == result.features_only.estimate
    assert f"features_only,{result.features_only.estimate}," in result.to_text("csv")


def test_command_line(cli, tmp_path):
    graph, folder = small("random-diag"), tmp_path / "my data"
    folder.mkdir()
    np.savetxt(folder / "e.csv", graph.edges(), "%d", ",", header="source,target", comments="")
    np.savetxt(folder / "n.csv", list(enumerate(graph.labels.codes)), "%d", ",", header="id,kind", comments="")
    data = (folder / "e.csv", "--nodes", folder / "n.csv", "--label-column", "kind")
    passed = cli("forecast", *data, "--format", "json", "--min-gain", 0.1)
    found = json.loads(passed.out)
    assert (passed.code, found["verdict"], found["metric"], found["passed"]) == (0, "graph_helps", "accuracy", True)
    assert {"estimate", "interval"} <= set(found["models"]["auto"]["with_graph"])
    assert {"estimate", "interval"} <= set(found["sources"]["communities"]["lost_without"])
    assert all({"estimate", "interval"} <= set(found[name]) for name in QUANTITIES)
    words = shlex.split(found["recommended"])
    words[words.index("--model") + 1] = "lpa"
    assert cli(*words[1:]).code == 0

    failed = cli("forecast", *data, "--min-gain", 0.99, "--output", tmp_path / "out.md")
    assert failed.code == 1
    assert "below --min-gain 0.99" in failed.err
    assert "The graph helps" in (tmp_path / "out.md").read_text()
    assert cli("forecast", *data, "--output", folder / "n.csv").code == 2


def test_nothing_slow_is_imported():
    code = (
        "import sys, graphprobe as gp; graph = gp.generate('class-diag', nodes=200, features=8, density=0.05);"
        "[gp.forecast(graph, task).to_text() for task in ('node', 'link')];"
        "print({'torch', 'xgboost', 'sklearn', 'matplotlib', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_public_graphs_against_trained_models(public_data):
    """What `fit` reached is in the benchmarks' file."""
    fits = pd.read_csv(Path(__file__).parents[1] / "benchmarks" / "forecast_trained.csv")
    reached, errors = fits[fits.model == "auto"].groupby(["data", "side"]).test.mean(), []
    for name in ("cora", "twitch_ptbr", "minesweeper"):
        result = gp.forecast(public_data / "graphs" / f"{name}.npz")
        assert result.verdict == "graph_helps"
        errors += [each.estimate - reached[name, side] for side, each in vars(result.models["auto"]).items()]
    assert np.abs(errors).mean() <= 0.015


def test_it_names_a_log_scale_and_does_not_call_used_amounts_left_out():
    rng = np.random.default_rng(0)
    edges = pd.DataFrame(rng.integers(0, 300, (1500, 2)), columns=["source", "target"])
    edges["amount"] = rng.lognormal(0, 2, 1500)
    nodes = pd.DataFrame({"id": range(300), "label": np.bincount(edges["target"], edges["amount"], 300)})
    graph = gp.load(edges, nodes=nodes)
    result = gp.forecast(graph)
    assert any("R² is on a log scale" in reason for reason in result.reasons)
    assert not any("log scale" in reason for reason in gp.forecast(graph, metric="mae").reasons)
    assert "edge weights" in gp.homophily(graph).page().footer and "edge weights" not in result.page().footer
