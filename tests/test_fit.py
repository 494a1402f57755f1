"""`fit` itself: splits, runs, figures, files and messages."""

import json
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as peer

import graphprobe as gp
from graphprobe.compute.machines import open_backend
from graphprobe.data import StoredEdgeSplit
from graphprobe.tasks import model_task
from graphprobe.tasks.negatives import is_edge, non_edges

SMALL = {"dim": 8, "walks": 20}
NODES = 300
PARTS = {"train": np.arange(180), "val": np.arange(180, 240), "test": np.arange(240, NODES)}
DEEPWALK = pytest.param("deepwalk", marks=pytest.mark.skipif(not find_spec("gensim"), reason="gensim is absent"))


@pytest.fixture(scope="module")
def single():
    return gp.generate("random-diag", nodes=NODES, features=8, density=0.02, noise=1)


@pytest.fixture(scope="module")
def multi():
    return gp.generate("multilabel", nodes=NODES, classes=5, density=0.03)


def relabelled(graph, labels, **more):
    return gp.Graph.from_edges(graph.edges(), graph.features, labels, **more)


def same(first, second):
    return list(first) == list(second) and all(np.array_equal(first[name], second[name]) for name in first)


@pytest.mark.parametrize("model", ["netinfof", "lpa", DEEPWALK])
@pytest.mark.parametrize("kind", ["single", "multi"])
def test_changing_test_labels_changes_no_prediction(model, kind, request):
    graph = request.getfixturevalue(kind)
    labels = graph.labels.codes if kind == "single" else graph.labels.matrix.toarray()
    changed = labels.copy()
    changed[240:] = [-7, 0, 2, 9] * 15 if kind == "single" else 1 - labels[240:]  # with two new classes
    first, second = (gp.fit(relabelled(graph, each, **PARTS), model, **SMALL) for each in (labels, changed))
    assert same(first.predictions, second.predictions)
    assert first.validation == second.validation
    assert first.models[0].runs[0].settings == second.models[0].runs[0].settings
    assert first.test != second.test


def test_changing_test_edges_changes_no_score(single):
    random = np.random.default_rng(0)
    train, val, test = np.split(random.permutation(single.edges()), [-300, -200])
    other_test, val_negatives, test_negatives, asked = np.split(non_edges(single.simple, 800, random), 4)

    def scores(test):
        graph = gp.Graph.from_edges(np.concatenate([train, val, test]), single.features)
        graph = replace(graph, edge_split=StoredEdgeSplit(val, test, val_negatives, test_negatives))
        return gp.fit(graph, task="link", pairs=asked, **SMALL)

    first, second = scores(test), scores(other_test)
    np.testing.assert_allclose(first.predictions["score"], second.predictions["score"], atol=1e-5)
    assert first.test > second.test + 0.1


def test_a_link_task_hides_the_held_out_edges_and_its_negatives_are_clean(single):
    with open_backend() as backend:
        task, answers = model_task(backend, single, "link", "auto", 0)
    test, negatives = task.pairs[answers.edges], task.pairs[answers.negatives]
    assert len(test) == len(negatives) == pytest.approx(0.2 * single.num_edges, abs=1)
    assert task.graph.num_edges + len(task.val_edges) + len(test) == single.num_edges
    assert not is_edge(task.graph.simple, task.pairs).any() and task.graph.labels is None
    assert (
        is_edge(single.simple, test).all()
        and not is_edge(single.simple, np.concatenate([negatives, task.val_negatives])).any()
    )
    assert len(np.unique(task.pairs, axis=0)) == len(task.pairs)
    hidden = task.pairs[len(task.val_pairs) :]
    assert np.array_equal(hidden, np.unique(hidden, axis=0))
    assert task.metric == f"hits@{len(test) // 10}"


def test_single_label_figures_follow_from_the_predictions(single):
    names = np.array(["b", "=a", "d", "c"])[single.labels.codes]
    names[-3:] = "z"  # a class of the test part alone
    result = gp.fit(relabelled(single, names, **PARTS), **SMALL)
    table = pd.DataFrame(result.predictions).assign(truth=names)
    assert list(table.columns[:7]) == ["id", "part", "predicted", "p_=a", "p_b", "p_c", "p_d"]
    np.testing.assert_allclose(table.filter(like="p_").sum(axis=1), 1, atol=1e-5)
    test, val = table[table.part == "test"], table[table.part == "validation"]
    assert (result.metric, list(test.id)) == ("accuracy", list(PARTS["test"]))
    assert result.test == np.mean(test.predicted == test.truth)
    assert result.validation == np.mean(val.predicted == val.truth)
    assert result.chance == test.truth.value_counts(normalize=True).max()
    expected = peer.f1_score(test.truth, test.predicted, labels=["=a", "b", "c", "d"], average="macro")
    assert result.metrics["macro_f1"] == pytest.approx(expected)


def test_two_classes_are_scored_by_roc_auc(single):
    labels = single.labels.codes % 2
    result = gp.fit(relabelled(single, labels, **PARTS), **SMALL)
    assert (result.metric, result.chance) == ("roc_auc", 0.5)
    assert result.test == pytest.approx(peer.roc_auc_score(labels[240:], result.predictions["p_1"][240:]))


def test_multilabel_figures_follow_from_the_predictions(multi):
    labels = multi.labels.matrix.toarray()
    labels[240:, 4] = 0
    result = gp.fit(relabelled(multi, labels, **PARTS), **SMALL)
    given = pd.DataFrame(result.predictions).filter(like="p_").to_numpy()
    truth, scores = labels[240:, :4], given[240:, :4]
    assert result.metric == "macro_ap"
    assert result.test == pytest.approx(peer.average_precision_score(truth, scores))
    assert result.chance == pytest.approx(truth.mean())
    assert result.metrics["roc_auc"] == pytest.approx(peer.roc_auc_score(truth, scores))
    assert result.metrics["micro_ap"] == pytest.approx(
        peer.average_precision_score(labels[240:], given[240:], average="micro")
    )

    threshold = result.models[0].runs[0].settings["threshold"]
    assert result.metrics["macro_f1"] == pytest.approx(peer.f1_score(truth, scores >= threshold, average="macro"))
    precision, recall, _ = peer.precision_recall_curve(labels[180:240].ravel(), given[180:240].ravel())
    reached = peer.f1_score(labels[180:240], given[180:240] >= threshold, average="micro")
    assert reached == pytest.approx(max(2 * precision * recall / (precision + recall + 1e-12)))

    per_label = result.to_dict()["per_label"]
    assert [each["test_nodes"] for each in per_label] == labels[240:].sum(axis=0).tolist()
    assert per_label[4]["roc_auc"] is None and "left out" in result.to_text("markdown")


def test_link_figures_follow_from_the_predictions(single):
    result = gp.fit(single, task="link", **SMALL)
    table = pd.DataFrame(result.predictions)
    edges, negatives = table.score[table.is_edge], table.score[~table.is_edge]
    k = int(result.metric.removeprefix("hits@"))
    assert result.test == np.mean(edges > sorted(negatives)[-k]) > 2 * result.chance == 2 * k / len(negatives)
    assert result.metrics["mrr"] == pytest.approx(np.mean([1 / (1 + (negatives >= edge).sum()) for edge in edges]))


def test_each_run_is_the_fit_of_its_own_seed_and_split(single):
    masks = np.random.default_rng(0).integers(3, size=(NODES, 2))
    graph = relabelled(single, single.labels.codes, train=masks == 0, val=masks == 1, test=masks == 2)
    result = gp.fit(graph, "netinfof,lpa", runs=3, seed=5, **SMALL)
    for each in result.models:
        alone = [gp.fit(graph, each.model, split=run % 2, seed=5 + run, **SMALL).test for run in range(3)]
        assert [run.test for run in each.runs] == alone
        assert (each.test, each.test_std) == pytest.approx((np.mean(alone), np.std(alone, ddof=1)))
    assert [run.split for run in gp.fit(graph, "lpa", runs=2, split=1).models[0].runs] == [1, 1]
    assert [run.split for run in gp.fit(graph, "lpa", split="none").models[0].runs] == [None]


def test_the_best_model_is_chosen_on_validation_not_on_test():
    """Features tell the labels of the training and validation nodes, and edges those of the test nodes."""
    labels, nodes = np.arange(NODES) % 3, np.arange(240, NODES)
    features = np.eye(3)[np.where(np.arange(NODES) < 240, labels, (labels + 1) % 3)]
    graph = gp.Graph.from_edges(np.column_stack([nodes, nodes - 240]), features, labels, **PARTS)
    result = gp.fit(graph, ["lpa", "netinfof"], components="features")
    assert [each.test for each in result.models] == [1, 0]
    assert (result.model, result.validation, result.test) == ("netinfof", 1, 0)


def test_hidden_test_labels_still_give_predictions(single):
    labels = np.where(np.arange(NODES) < 240, single.labels.codes, -1)
    result = gp.fit(relabelled(single, labels, **PARTS), **SMALL)
    assert result.to_dict()["test"] is None and "no test accuracy" in str(result)
    assert np.mean(result.predictions["predicted"][240:] == single.labels.codes[240:]) > 0.5


@pytest.mark.parametrize("task", ["node", "link"])
def test_threads_change_nothing_and_global_random_state_is_left_alone(task):
    graph = gp.generate("class-diag", nodes=4000, features=8, density=0.001)
    before = np.random.get_state()[1].copy()
    assert same(*(gp.fit(graph, task=task, threads=threads, **SMALL).predictions for threads in (1, 3)))
    assert np.array_equal(np.random.get_state()[1], before)


@pytest.mark.parametrize("task", ["node", "link"])
@pytest.mark.parametrize("components", [None, "features"])
def test_constant_features_keep_no_weight(single, task, components):
    graph = gp.Graph.from_edges(single.edges(), np.ones((NODES, 3)), single.labels.codes)
    result = gp.fit(graph, task=task, components=components, **SMALL)
    assert result.weights["features"] == 0
    assert (result.test > result.chance) == (components is None)


@pytest.fixture
def tables(single, tmp_path, monkeypatch):
    """An edge table and a label table with awkward ids, in the working folder."""
    monkeypatch.chdir(tmp_path)
    ids = np.array(["007", "7", "NA", "=1+1", "a,b", *(f"n{node}" for node in range(5, NODES))])
    pd.DataFrame(ids[single.edges()], columns=["source", "target"]).to_csv("edges.csv", index=False)
    pd.DataFrame({"id": ids, "label": single.labels.codes}).to_csv("labels.csv", index=False)
    return ids


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.parquet"])
def test_predictions_are_written_under_the_users_ids(cli, tables, name):
    outcome = cli("fit", "edges.csv", "--labels", "labels.csv", "--model", "lpa", "--predictions", name)
    assert outcome.code == 0 and name in outcome.err
    if name.endswith("parquet"):
        written, ids = pd.read_parquet(name), tables
    else:
        written = pd.read_csv(name, sep="\t" if "tsv" in name else ",", dtype={"id": str}, keep_default_na=False)
        ids = ["'=1+1" if each == "=1+1" else each for each in tables]
    assert sorted(written.id) == sorted(ids)
    truth = pd.Series(pd.read_csv("labels.csv").label.to_numpy(), ids)[written.id].to_numpy()
    assert np.mean(written.predicted == truth) > 0.7


def test_the_users_pairs_come_back_in_order_and_change_no_figure(cli, tables, single):
    edge = tables[single.edges()[-1]].tolist()
    asked = [["7", "007"], ["n9", "NA"], ["007", "7"], edge]
    pd.DataFrame(asked, columns=["source", "target"]).to_csv("pairs.csv", index=False)
    command = ("fit", "edges.csv", "--task", "link", "--dim", 8, "--format", "json")
    result = json.loads(cli(*command, "--pairs", "pairs.csv", "--predictions", "out.csv").out)
    written = pd.read_csv("out.csv", dtype={"source": str, "target": str}, keep_default_na=False)
    assert written[["source", "target"]].to_numpy().tolist() == asked
    assert written.score[0] == written.score[2] and written.is_edge[3]
    assert result["pairs"]["score"] == pytest.approx(list(written.score))
    assert result["metrics"] == pytest.approx(json.loads(cli(*command).out)["metrics"])
    assert "Your pairs" in cli(*command[:-2], "--pairs", "pairs.csv").out


def test_the_json_describes_the_best_model_and_lists_all(cli, tables):
    models = ("--model", "lpa", "--model", "netinfof,LPA")
    result = json.loads(cli("fit", "edges.csv", "--labels", "labels.csv", *models, "--runs", 2, "--format", "json").out)
    assert [each["model"] for each in result["models"]] == ["lpa", "netinfof"]
    best = max(result["models"], key=lambda each: each["validation"])
    assert all(result[key] == best[key] for key in ("model", "validation", "test", "test_std", "metrics"))
    assert result["metrics"][result["metric"]] == result["test"] and result["lip"] is None
    assert result["graph"]["nodes"] == NODES and result["settings"]["runs"] == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--model gnc", "Choose from: netinfof"),
        ("--model lpa --task link", "classifies nodes"),
        ("--lip", "--lip does nothing for netinfof"),
        ("--model lpa --paper", "--paper does nothing for lpa"),
        ("--matrix h", "links only"),
        ("--components features", "needs features"),
        ("--components pairs", "Unknown component"),
        ("--paper --components labels", "Unknown component"),
        ("--runs 0", "runs must be"),
        ("--split 2", "no stored splits"),
        ("--pairs edges.csv", "needs --task link"),
        ("--predictions out.xls", ".parquet"),
        ("--predictions labels.csv", "is an input"),
        ("--predictions out.csv --output ./out.csv", "its own file"),
        ("--task link --pairs pairs.csv --predictions pairs.csv", "is an input"),
        ("--task link --pairs pairs.csv --output pairs.csv", "is an input"),
        ("--task link --pairs pairs.csv", "stranger"),
    ],
)
def test_bad_options_get_a_message_and_no_file_changes(cli, tables, tmp_path, arguments, message):
    (tmp_path / "pairs.csv").write_text("source,target\nn9,stranger\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    outcome = cli("fit", "edges.csv", "--labels", "labels.csv", *arguments.split())
    assert (outcome.code, outcome.out) == (2, "") and message in outcome.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("labels", "message"), [(None, "no labels"), ([1] * 9, "one class"), ([0, 1, 0, *[-1] * 6], "Too few labels")]
)
def test_labels_that_cannot_be_learnt_get_a_message(labels, message):
    with pytest.raises(gp.InputError, match=message):
        gp.fit(gp.Graph.from_edges([(0, 8)], labels=labels))


def test_the_linear_models_need_no_extra_and_the_others_name_it():
    script = """
import sys
sys.modules.update(gensim=None)
import graphprobe as gp
graph = gp.generate("class-diag", nodes=100, features=4, density=0.1)
print(gp.fit(graph, "netinfof,lpa").test > 0.5, "torch" in sys.modules)
sys.modules.update(torch=None)
for model, extra in (("deepwalk", "[deepwalk]"), ("gcn", "[fit]")):
    try:
        gp.fit(graph, model)
    except gp.InputError as error:
        print(extra in str(error))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == ["True", "False", "True", "True"], done.stderr
