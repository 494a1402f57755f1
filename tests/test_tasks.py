"""Tasks: their splits, what they hide, numeric targets, and outputs for several kinds of node."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.metrics import mean_absolute_error, r2_score

import graphprobe as gp
from graphprobe.compute.threads import Threads
from graphprobe.data import NodeKinds, Numbers, Relation, Relations, StoredEdgeSplit
from graphprobe.tasks import NumberTask, PairSample, diagnostic_task, model_task
from graphprobe.tasks.negatives import is_edge, non_edges
from graphprobe.tasks.node_splits import split_nodes

NODES = 200
SMALL = {"dim": 8, "walks": 20}


@pytest.fixture(scope="module")
def graph():
    return gp.generate("class-diag", nodes=NODES, features=4, density=0.08)


@pytest.fixture(scope="module")
def numeric(graph):
    values = np.random.default_rng(0).lognormal(size=NODES)
    values[:50] = np.nan
    return replace(graph, labels=None, numbers=Numbers(values))


def as_set(pairs):
    return {frozenset(pair) for pair in pairs.tolist()}


def both_tasks(graph, kind, split="auto"):
    """A model's task, and a diagnostic's."""
    given = (Threads(), graph, kind, split, 0)
    return model_task(*given)[0], diagnostic_task(*given, PairSample(1000))


def test_a_drawn_split_is_60_20_20_of_the_labelled_nodes():
    labels = np.where(np.arange(120) < 100, np.arange(120) % 3, -1)
    graph = gp.Graph.from_edges([], labels=labels)
    train, val, test, number = split_nodes(graph, "auto", 0)
    assert (len(train), len(val), len(test), number) == (60, 20, 20, None)
    assert sorted([*train, *val, *test]) == list(range(100))
    assert list(split_nodes(graph, "auto", 1).test) != list(test)


def test_overlapping_and_missing_parts_of_a_stored_split():
    def parts(**given):
        return [list(part) for part in split_nodes(gp.Graph.from_edges([], labels=[0, 1] * 6, **given), 0, 0)[:3]]

    assert parts(train=range(8), val=range(5, 9), test=range(7, 10)) == [[0, 1, 2, 3, 4], [5, 6], [7, 8, 9]]
    train, val, test = parts(train=range(8))
    assert (len(val), sorted(train + val), test) == (2, list(range(8)), [8, 9, 10, 11])


def test_a_node_task_holds_no_test_label(graph):
    parts = {"train": range(100), "val": range(100, 150), "test": range(150, NODES)}
    for task in both_tasks(gp.Graph.from_edges(graph.edges(), labels=graph.labels.codes, **parts), "node"):
        assert (task.graph.labels, task.graph.splits, task.test_size) == (None, None, 50)
        assert task.labels.codes.tolist() == [*graph.labels.codes[:150], *[-1] * 50]


def test_without_a_stored_split_a_diagnostic_reads_every_label(graph):
    fitted, diagnosed = both_tasks(graph, "node")
    assert (fitted.labels.known.sum(), diagnosed.labels.known.sum()) == (160, NODES)
    assert (list(diagnosed.train), diagnosed.test_size) == (list(fitted.train), fitted.test_size)


def test_a_number_task_holds_no_test_value(numeric):
    task, answers = model_task(Threads(), numeric, "node", "auto", 0)
    assert isinstance(task, NumberTask) and task.graph.numbers is None
    assert (task.metric, len(task.train), len(task.val), len(answers.nodes)) == ("r2", 90, 30, 30)
    assert sorted([*task.train, *task.val, *answers.nodes]) == list(range(50, NODES))
    assert np.flatnonzero(task.numbers.known).tolist() == sorted([*task.train, *task.val])


@pytest.mark.parametrize(("metric", "peer", "best"), [("r2", r2_score, "mean"), ("mae", mean_absolute_error, "median")])
def test_figures_of_a_number_equal_scikit_learns(numeric, metric, peer, best):
    numeric = replace(numeric, numbers=Numbers(np.log(numeric.numbers.values)))
    task, answers = model_task(Threads(), numeric, "node", "auto", 0, metric=metric)
    truth, test = numeric.numbers.values, answers.nodes
    predicted = np.nan_to_num(truth) + np.random.default_rng(1).normal(0.3, 0.5, NODES)
    found = answers.evaluate(predicted)
    assert set(found.metrics) == {"r2", "mae"}
    assert found.test == pytest.approx(peer(truth[test], predicted[test]))
    assert found.validation == pytest.approx(peer(truth[task.val], predicted[task.val]))
    constant = DummyRegressor(strategy=best).fit(test, truth[test]).predict(test)
    assert found.chance == pytest.approx(peer(truth[test], constant))
    assert task.score(truth[task.val]) > task.score(predicted[task.val]) > task.score(predicted[task.val] + 5)
    assert list(answers.columns(predicted)) == ["id", "part", "predicted"]


def test_equal_validation_numbers_still_rank_predictions(graph):
    values = np.full(NODES, 0.1)
    with pytest.raises(gp.InputError, match="nothing to predict"):
        model_task(Threads(), replace(graph, labels=None, numbers=Numbers(values)), "node", None, 0)
    values[split_nodes(graph, None, 0).train[::2]] = 0.5
    task, _ = model_task(Threads(), replace(graph, labels=None, numbers=Numbers(values)), "node", None, 0)
    assert task.score(np.full(40, 0.2)) > task.score(np.full(40, 0.3))


@pytest.mark.parametrize("command", ["score", "forecast", "fit", "validate", "report"])
def test_a_number_does_not_change_the_link_task(graph, numeric, command):
    if command == "validate":
        pytest.importorskip("torch")
    run = getattr(gp, command)
    quick = {"runs": 1, "epochs": 1} if command == "validate" else {}
    assert run(numeric, task="link", **quick).headline() == run(graph, task="link", **quick).headline()


def test_no_relation_of_a_link_task_holds_a_held_out_edge(numeric):
    source, target = numeric.edges().T
    pays = Relation((target, source), "pays", directed=True, amounts={"sum": np.ones(len(source), np.float32)})
    rich = replace(numeric, relations=Relations(NODES, [pays, Relation((source[:99], target[:99]), "knows")]))
    for task in both_tasks(rich, "link"):
        assert task.graph.numbers is None and task.graph.num_edges == round(0.7 * rich.num_edges)
        seen = [np.column_stack(relation.ends()) for relation in task.graph.relations]
        assert as_set(np.concatenate([*seen, task.train.adjacency.edges()])) == as_set(task.graph.edges())
        assert not is_edge(task.graph.simple, task.pairs).any()


@pytest.fixture
def no_validation(graph, tmp_path):
    edges = pd.DataFrame(np.random.default_rng(0).permutation(graph.edges())[:1000], columns=["source", "target"])
    edges["split"] = ["train"] * 800 + ["test"] * 200
    edges.to_csv(tmp_path / "edges.csv", index=False)
    return tmp_path / "edges.csv"


def test_validation_is_drawn_from_the_training_edges_of_a_split_without_any(no_validation):
    graph, rows = gp.load(no_validation), pd.read_csv(no_validation)[["source", "target"]].to_numpy()
    task, answers = model_task(Threads(), graph, "link", "auto", 0)
    train, val, test = (
        as_set(graph.node_ids[pairs].astype(int))
        for pairs in (task.graph.edges(), task.val_edges, task.pairs[answers.edges])
    )
    assert (len(train), len(val)) == (700, 100)
    assert train | val == as_set(rows[:800]) and test == as_set(rows[800:])


@pytest.mark.parametrize(("command", "key"), [("score", "scored_edges"), ("forecast", "used"), ("fit", None)])
def test_commands_run_on_a_split_without_validation_edges(cli, no_validation, command, key):
    found = json.loads(cli(command, no_validation, "--task", "link", "--format", "json").out)
    assert found["settings"]["split"] == "stored"
    assert found["settings"][key] == 100 if key else found["test"] > 2 * found["chance"]


def test_stored_test_negatives_are_kept_when_those_of_validation_are_drawn(graph):
    given, edges = non_edges(graph.simple, 9000, np.random.default_rng(0)), graph.edges()
    stored = replace(graph, edge_split=StoredEdgeSplit(edges[:0], edges[::5], None, given))
    task, answers = model_task(Threads(), stored, "link", "auto", 0)
    assert as_set(task.pairs[answers.negatives]) == as_set(given)
    assert len(as_set(task.val_negatives) - as_set(given)) == len(task.val_negatives) == len(edges[::5])


@pytest.fixture(scope="module")
def two_kinds(graph):
    """Users and items with the same ids. Only users have labels, and not all of them."""
    is_item = np.arange(NODES) >= 100
    labels = graph.labels.restrict(np.arange(NODES) < 90)
    kinds = NodeKinds(("user", "item"), is_item.astype(np.int16))
    return replace(graph, labels=labels, ids=np.arange(NODES) % 100, kinds=kinds)


KINDS = ["user"] * 100 + ["item"] * 100


def test_embed_saves_each_nodes_kind(graph, two_kinds, tmp_path):
    gp.embed(two_kinds, output=tmp_path / "two.npz", **SMALL)
    gp.embed(graph, output=tmp_path / "one.npz", **SMALL)
    with np.load(tmp_path / "two.npz") as two, np.load(tmp_path / "one.npz") as one:
        assert two["kind"].tolist() == KINDS and set(two) - set(one) == {"kind"}


def test_homophily_writes_each_nodes_kind(two_kinds, tmp_path):
    result = gp.homophily(two_kinds, per_node=tmp_path / "nodes.csv")
    for table in (pd.read_csv(tmp_path / "nodes.csv"), result.per_node.to_frame()):
        assert list(table.columns[:3]) == ["id", "kind", "degree"] and list(table.kind) == KINDS


def test_node_predictions_cover_the_kinds_that_have_labels(two_kinds, tmp_path):
    gp.fit(two_kinds, "lpa", predictions=tmp_path / "p.csv")
    table = pd.read_csv(tmp_path / "p.csv")
    assert list(table.columns[:4]) == ["id", "kind", "part", "predicted"]
    assert list(table.id) == list(range(100)) and set(table.kind) == {"user"}
    assert list(table.part == "none") == [False] * 90 + [True] * 10


def test_link_predictions_name_the_kind_of_each_end(two_kinds):
    table = pd.DataFrame(gp.fit(two_kinds, task="link", **SMALL).predictions)
    pairs = np.column_stack([table[end] + 100 * (table[f"{end}_kind"] == "item") for end in ("source", "target")])
    assert list(is_edge(two_kinds.simple, pairs)) == list(table.is_edge)
