import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import pearsonr

import graphprobe as gp
from graphprobe.tasks.node_splits import split_nodes

pytest.importorskip("torch")


def small(scenario):
    return gp.generate(scenario, nodes=300, features=12, density=0.08)


def test_figures_are_those_of_fit_and_the_verdict_is_confirmed():
    graph = small("random-diag")
    result = gp.validate(graph, runs=2, epochs=12)
    assert result.families["network"]["with_graph"].reached == gp.fit(graph, "gcn,sage", runs=2, epochs=12).test
    assert result.families["trees"]["without_graph"].reached == gp.fit(graph, "trees", runs=2, no_graph=True).test
    assert result.gain.reached == result.models[result.with_graph.model] - result.models[result.features_only.model]
    assert (result.verdict, result.confirmed) == ("graph_helps", True)
    parts = result.components
    assert parts["features"].reached < 0.4 < 0.9 < parts["smoothing"].reached
    assert parts["features"].score < 0.4 < 0.8 < parts["smoothing"].score
    assert result.correlation == pytest.approx(
        pearsonr(*zip(*((c.score, c.reached) for c in parts.values()), strict=True))[0]
    )
    assert "is confirmed" in result.headline()
    assert "is not confirmed" in replace(result, confirmed=False).headline()
    row = next(line.split() for line in result.to_text().splitlines() if line.startswith("smoothing"))
    assert [row[1], row[4]] == [f"{each:.1%}" for each in (parts["smoothing"].score, parts["smoothing"].reached)]
    assert "<img" in result._repr_html_()


def test_the_forecast_does_not_read_a_drawn_test_part():
    graph = small("class-diag")
    codes, test = graph.labels.codes.copy(), split_nodes(graph, "auto", 0).test
    codes[test] = np.roll(codes[test], 1)
    changed = replace(graph, labels=gp.Graph.from_edges([], labels=codes).labels)
    first, second = (gp.validate(each, runs=1, epochs=2) for each in (graph, changed))
    assert first.forecast.estimates == second.forecast.estimates
    assert [each.score for each in first.components.values()] == [each.score for each in second.components.values()]
    assert first.structure_only.reached > second.structure_only.reached + 0.3


def test_links_without_features_on_the_command_line(cli, tmp_path):
    np.savez(tmp_path / "g.npz", edge_index=small("random-diag").edges().T)
    outcome = cli("validate", tmp_path / "g.npz", "--task", "link", "--runs", 1, "--format", "json")
    found = json.loads(outcome.out)
    assert (found["features_only"]["model"], found["features_only"]["reached"]) == (
        "popularity",
        found["models"]["popularity"],
    )
    assert (list(found["components"]), found["confirmed"]) == (["structure", "neighborhood"], True)


def test_epochs_get_a_note_for_links(cli, tmp_path):
    gp.generate("random-diag", nodes=200, features=4, output=tmp_path / "g.npz")
    run = cli("validate", tmp_path / "g.npz", "--task", "link", "--runs", 1, "--epochs", 20)
    assert (run.code, "no neural network is trained for links" in run.err) == (0, True)


def test_the_forecast_and_the_models_share_a_chosen_metric():
    graph = small("random-diag")
    result = gp.validate(graph, metric="macro_ap", runs=1, epochs=1)
    assert not result.families["network"]["with_graph"].covered and result.families["auto"]["with_graph"].covered
    assert result.metric == result.forecast.metric == "macro_ap"
    assert result.models["trees"] == gp.fit(graph, "trees", metric="macro_ap").test
