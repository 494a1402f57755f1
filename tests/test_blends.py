"""`trees`, `kernel` and `auto`, and saved models."""

import json
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from table_cases import accounts, among

import graphprobe as gp
from graphprobe import progress
from graphprobe.diagnostics.forecast import nodes as nodes_forecast
from graphprobe.diagnostics.forecast import surrogates
from graphprobe.learners import kernel, parts, trees
from graphprobe.learners.blending import blend_weights, blended
from graphprobe.learners.problem import Problem
from graphprobe.learners.sampling import sample_of
from graphprobe.models import blend
from graphprobe.tasks.metrics import r2

FORMAT_1 = Path(__file__).parent / "models"


def area(predictions, nodes):
    found = pd.DataFrame(predictions).set_index("id").loc[nodes.id]
    return roc_auc_score(nodes.label == "leaves", found.p_leaves)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path, (edges, nodes) = tmp_path_factory.mktemp("saved") / "churn.model", accounts()
    return path, edges, nodes, gp.fit(edges, "auto", nodes=nodes, save=path)


def test_auto_is_no_worse_on_validation_than_its_parts_and_names_them():
    edges, nodes = accounts(400, shift=0.3)
    result = gp.fit(edges, "auto,trees,kernel,netinfof", nodes=nodes)
    auto = result.models[0]
    assert all(auto.validation >= each.validation - 1e-9 for each in result.models)
    assert {"trees", "kernel", "netinfof"} <= set(auto.details["parts"])
    assert next(iter(auto.details["sources"])) == "neighbor_labels"
    assert gp.fit(edges, "auto", nodes=nodes, no_graph=True).test < 0.7 < 0.85 < auto.test


@pytest.mark.parametrize("seed", range(10))
def test_a_blend_is_no_worse_than_any_part(seed):
    random = np.random.default_rng(seed)
    truth = np.eye(3, dtype=np.float32)[random.integers(3, size=40)]
    parts = [random.dirichlet(np.ones(3), 40) * 0.8 + 0.2 * truth * random.random() for _ in range(4)]
    problem = Problem("classes", truth, truth, lambda rows: np.mean(rows.argmax(axis=1) == truth.argmax(axis=1)))
    weights = blend_weights(problem, parts)
    assert weights.sum() == pytest.approx(1) and weights.min() >= 0
    assert problem.score(blended(weights, parts)) >= max(map(problem.score, parts))


@pytest.mark.parametrize("exact_up_to", [4500, 100])
def test_the_kernel_learns_a_curve_beside_noise_and_gaps(monkeypatch, exact_up_to):
    monkeypatch.setattr(kernel, "_EXACT_UP_TO", exact_up_to)
    monkeypatch.setattr(kernel, "_LANDMARK_WORK", 500 * 150**2)
    x = np.random.default_rng(0).normal(size=(900, 12)).astype(np.float32)
    y = np.sin(2 * x[:, :1]) * x[:, 1:2]
    x[::7, 5], x[3, 1] = np.nan, 9999
    problem = Problem("number", y[:500], y[500:700], lambda rows: r2(y[500:700], rows))
    fitted = kernel.fit_kernel(problem, x[:500], x[500:700], 1 + (np.arange(12) > 1))
    assert r2(y[700:], fitted.predict(x[700:])) > 0.8


@pytest.mark.parametrize("seed", range(3))
def test_the_kernels_search_keeps_a_group_where_its_sample_shows_nothing(seed):
    random = np.random.default_rng(seed)
    x, y = (random.standard_normal((2, 300, width), np.float32) for width in (32, 300))
    assert kernel._search(x[0], y[0] - y[0].mean(axis=0), x[1], y[1], np.full((1, 32), 1 / 64, np.float32))[0].any()


def test_a_sample_keeps_a_rare_class_and_its_weights_give_back_the_shares():
    random = np.random.default_rng(0)
    targets = np.eye(3, dtype=np.float32)[random.choice(3, 100_000, p=[0.7, 0.299, 0.001])]
    rows, weights = sample_of(targets, "classes", 8000, random)
    again, weights = sample_of(targets[rows], "classes", 2000, random, weights)
    kept = targets[rows][again]
    assert len(kept) == pytest.approx(2000, rel=0.1) and kept[:, 2].sum() == targets[:, 2].sum()
    np.testing.assert_allclose(np.average(kept, axis=0, weights=weights), targets.mean(axis=0), rtol=0.1)


@pytest.mark.parametrize(
    ("model", "module", "limit", "size"),
    [
        ("trees", blend, "MOST_VALUES", 4 * 2000),
        ("trees", trees, "_MOST_GRADIENTS", 2000),
        ("kernel", kernel, "LARGE", 2000),
    ],
)
def test_a_sampled_fit_finds_a_rare_class_and_stays_calibrated(monkeypatch, model, module, limit, size):
    """An even sample would hold seven of its 100 training nodes."""
    random = np.random.default_rng(3)
    y = (random.random(50_000) < 1 / 300).astype(int)
    graph = gp.Graph.from_edges([(0, 1)], random.normal(size=(len(y), 4)) + y[:, None], y, num_nodes=len(y))
    monkeypatch.setattr(module, limit, size)
    result = gp.fit(graph, model, no_graph=True)
    assert result.test > 0.87  # the best possible is 0.92
    assert result.predictions["p_1"].mean() == pytest.approx(y.mean(), rel=0.15)


def test_the_first_training_nodes_are_not_said_to_lack_labels():
    """By time they see no labels, on purpose. Every later node has some nearby."""

    class Notes(progress.Listener, list):
        note = list.append

    random = np.random.default_rng(0)
    graph = gp.Graph.from_edges(random.integers(500, size=(6000, 2)), random.normal(size=500), np.arange(500) % 2)
    with progress.listening(notes := Notes()):
        gp.fit(replace(graph, times=np.arange(500.0)), "trees", split="time")
    assert not [note for note in notes if "no training label" in note]


def test_labels_that_do_not_reach_later_nodes_do_not_drown_the_features():
    random = np.random.default_rng(0)
    month, y = random.integers(5, size=2000), (random.random(2000) < 0.15).astype(int)
    rings = [random.choice(np.flatnonzero((month == each) & (y == 1)), (200, 2)) for each in range(5)]
    edges, x = np.vstack([random.integers(2000, size=(4000, 2)), *rings]), random.normal(size=2000) + 1.5 * y
    result = gp.fit(gp.Graph.from_edges(edges, x, y, train=month < 3, val=month == 3, test=month == 4), "trees")
    assert result.details["parts"]["trees_without_labels"]["weight"] > 0.5 and result.test > 0.9


def test_newcomers_without_edges_are_scored_from_the_table():
    edges, nodes = accounts(shift=1.5, alike=0.97)
    edges = among(edges, nodes[nodes.split != "test"])
    with_graph, without = (gp.fit(edges, "trees", nodes=nodes, no_graph=each) for each in (False, True))
    assert with_graph.test == pytest.approx(without.test) and with_graph.test > 0.75


@pytest.mark.parametrize("target", ["number", "label sets", "three classes"])
def test_other_targets_are_learned_and_repeated(tmp_path, target):
    random = np.random.default_rng(0)
    x, edges = random.normal(size=(400, 2)), random.integers(400, size=(500, 2))
    around = np.bincount(edges.ravel(), x[edges[:, ::-1].ravel(), 0], 400) / np.bincount(edges.ravel(), None, 400).clip(
        1
    )
    y = {
        "number": np.exp(3 * around),
        "label sets": np.column_stack([around > 0.5, x[:, 1] > 0.5, around < -0.5]),
        "three classes": np.digitize(around, [-0.3, 0.3]),
    }[target]
    graph = gp.Graph.from_edges(edges, x, y)
    result = gp.fit(graph, "auto", save=tmp_path / "model")
    assert result.test > 0.8
    again = gp.predict(tmp_path / "model", graph).to_frame()
    pd.testing.assert_frame_equal(again, pd.DataFrame(result.predictions).drop(columns="part"))


@pytest.mark.parametrize("model", ["netinfof", "lpa", "kernel", "sage"])
def test_any_model_can_do_without_the_graph(model):
    if model == "sage":
        pytest.importorskip("torch")
    edges, nodes = accounts(200)
    first, second = (gp.fit(each, model, nodes=nodes, no_graph=True) for each in (edges, edges[:300]))
    np.testing.assert_array_equal(first.predictions["p_leaves"], second.predictions["p_leaves"])


def test_predict_repeats_the_fit_in_any_order_and_reads_no_label(saved):
    path, edges, nodes, result = saved
    fitted = pd.DataFrame(result.predictions).drop(columns="part").set_index("id")
    for table in (nodes, nodes.drop(columns=["label", "split"]), nodes.assign(label="stays")):
        found = gp.predict(path, edges.sample(frac=1, random_state=0), nodes=table[::-1]).to_frame().set_index("id")
        pd.testing.assert_frame_equal(found.loc[fitted.index], fitted, atol=1e-3)


def test_nodes_absent_at_fitting_are_scored_as_well(saved, tmp_path):
    _, edges, nodes, result = saved
    old, new = nodes[nodes.split != "test"], nodes[nodes.split == "test"]
    gp.fit(among(edges, old), "auto", nodes=old, save=tmp_path / "model")
    later = nodes.drop(columns=["label", "split"])
    later.loc[new.index[:20], "plan"] = "platinum"
    assert area(gp.predict(tmp_path / "model", edges, nodes=later).predictions, new) > result.test - 0.03


def test_a_graph_that_has_grown_denser_is_scored_as_before(tmp_path):
    random = np.random.default_rng(0)
    y = (random.random(1000) < 0.3).astype(int)
    edges = random.choice(1000, (15_000, 2), p=(2 - y) / (2 - y).sum())  # the label shows in the degree alone
    result = gp.fit(gp.Graph.from_edges(edges[edges.max(axis=1) < 600], None, y[:600]), "trees", save=tmp_path / "m")
    predicted = gp.predict(tmp_path / "m", gp.Graph.from_edges(edges)).predictions["predicted"]
    assert np.mean(predicted[600:] == y[600:]) > result.metrics["accuracy"] - 0.02 > 0.8


def test_a_loaded_graph_and_a_store_keep_their_gaps(tmp_path):
    edges, nodes = accounts(200)
    graph = gp.load(edges, nodes=nodes.assign(risk=nodes.risk.where(nodes.label == "stays")))
    result = gp.fit(graph, "trees", save=tmp_path / "model")
    gp.convert(graph, tmp_path / "store")
    for data in (graph, tmp_path / "store"):
        np.testing.assert_allclose(
            gp.predict(tmp_path / "model", data).predictions["p_stays"], result.predictions["p_stays"]
        )


@pytest.mark.parametrize("prefix", ["a", "b"])
def test_another_graph_is_scored_without_the_old_labels(saved, prefix):
    """With the prefix `a`, its ids are the old ones, but name other nodes."""
    edges, nodes = accounts(seed=1, prefix=prefix)
    assert area(gp.predict(saved[0], edges, nodes=nodes).predictions, nodes) > 0.82


def test_what_cannot_be_saved_or_scored_gets_a_message(saved, tmp_path):
    path, edges, nodes, _ = saved
    with pytest.raises(gp.InputError, match="'risk'"):
        gp.predict(path, edges, nodes=nodes.drop(columns="risk"))
    with pytest.raises(gp.InputError, match=r"lpa cannot be saved.*trees"):
        gp.fit(edges, "trees,lpa", nodes=nodes, save=tmp_path / "model")
    with pytest.raises(gp.InputError, match="only auto can be saved"):
        gp.fit(edges, "netinfof", task="link", save=tmp_path / "model")
    assert not list(tmp_path.iterdir())
    (tmp_path / "cut").write_bytes(path.read_bytes()[:5000])
    with pytest.raises(gp.InputError, match="damaged"):
        gp.predict(tmp_path / "cut", edges, nodes=nodes)
    with zipfile.ZipFile(tmp_path / "newer", "w") as archive:
        archive.writestr("graphprobe-model.json", json.dumps({"format": 99, "version": "9"}))
    with pytest.raises(gp.InputError, match="format 99"):
        gp.predict(tmp_path / "newer", edges, nodes=nodes)


def test_a_model_of_format_1_still_predicts_the_same(cli, tmp_path):
    files = [FORMAT_1 / "edges.csv", "--nodes", FORMAT_1 / "nodes.csv"]
    assert cli("predict", FORMAT_1 / "format-1.model", *files, "-o", tmp_path / "p.csv").code == 0
    expected = pd.read_csv(FORMAT_1 / "format-1.csv").drop(columns="part")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "p.csv"), expected, atol=1e-3)


def test_many_classes_do_without_trees(monkeypatch):
    for module in (blend, parts, nodes_forecast, surrogates):
        monkeypatch.setattr(module, "MOST_OUTPUTS", 3)
    graph = gp.generate("class-diag", nodes=200, features=8)
    fitted = gp.fit(graph, "auto", dim=8)
    assert set(fitted.details["parts"]) == {"kernel", "netinfof"} and fitted.test > 0.6
    assert set(gp.forecast(graph).models) == {"auto", "network"}
    with pytest.raises(gp.InputError, match="limited to 3 classes"):
        gp.fit(graph, "trees")


def test_auto_needs_no_torch():
    data = f"{str(FORMAT_1 / 'edges.csv')!r}, 'auto', nodes={str(FORMAT_1 / 'nodes.csv')!r}"
    code = f"import sys, graphprobe; graphprobe.fit({data}); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
