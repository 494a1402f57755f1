"""The choice of metric, the split by time, the scale of a numeric target, and rare classes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as peer

import graphprobe as gp
from graphprobe.compute.threads import Threads
from graphprobe.data import Numbers, Relation, Relations
from graphprobe.tasks import PairSample, diagnostic_task, model_task
from graphprobe.tasks.metrics import Ranking
from graphprobe.tasks.node_splits import split_nodes
from graphprobe.tasks.target_scale import TargetScale

NODES = 1000


def labelled(shares, seed=0):
    random = np.random.default_rng(seed)
    labels = random.choice(len(shares), NODES, p=shares)
    x = random.normal(size=(NODES, 3)) + labels[:, None]
    return gp.Graph.from_edges(random.integers(NODES, size=(3000, 2)), x, labels), labels


def numeric(values):
    return replace(labelled([0.5, 0.5])[0], labels=None, numbers=Numbers(values))


@pytest.mark.parametrize(
    ("shares", "metric", "plain"),
    [
        ([0.2, 0.8], "average_precision", lambda y, p: peer.average_precision_score(y == 0, p[:, 0])),
        ([0.2, 0.8], "accuracy", lambda y, p: peer.accuracy_score(y, p.argmax(axis=1))),
        ([0.2, 0.3, 0.5], "roc_auc", lambda y, p: peer.roc_auc_score(y, p, multi_class="ovr")),
        ([0.2, 0.3, 0.5], "macro_ap", lambda y, p: peer.average_precision_score(np.eye(3)[y], p)),
    ],
)
def test_a_chosen_metric_equals_scikit_learns(shares, metric, plain):
    graph, y = labelled(shares)
    task, answers = model_task(Threads(), graph, "node", "auto", 0, metric=metric)
    p = np.random.default_rng(1).dirichlet(np.ones(len(shares)), NODES) * 0.8 + 0.2 * np.eye(len(shares))[y]
    found, test = answers.evaluate(p), answers.nodes
    assert found.test == pytest.approx(plain(y[test], p[test]))
    assert task.score(p[task.val]) == found.validation == pytest.approx(plain(y[task.val], p[task.val]))
    assert found.chance == pytest.approx(plain(y[test], np.tile(shares, (len(test), 1))))
    assert gp.forecast(graph, metric=metric).metric == metric


@pytest.mark.parametrize("metric", ["hits@7", "mrr", "ndcg@200", "recall@200", "roc_auc", "average_precision"])
def test_random_scores_reach_a_link_metrics_chance(metric):
    task, answers = model_task(Threads(), labelled([0.5, 0.5])[0], "link", "auto", 0, metric=metric)
    if task.length is not None:
        task = task.with_candidates()
        answers = replace(answers, task=task)
    found = [
        answers.evaluate(np.random.default_rng(seed).random(len(task.pairs)))
        for seed in range(200 if task.length is None else 10)
    ]
    assert next(iter(found[0].metrics)) == task.metric == metric
    assert np.mean([each.test for each in found]) == pytest.approx(found[0].chance, rel=0.1)


@pytest.mark.parametrize(
    ("kind", "metric"), [("node", "r2"), ("node", "mrr"), ("node", "f1"), ("link", "accuracy"), ("link", "hits@0")]
)
def test_a_metric_that_does_not_suit_is_refused(kind, metric):
    with pytest.raises(gp.InputError, match=r"does not suit .* Choose from: .*roc_auc"):
        diagnostic_task(Threads(), labelled([0.5, 0.5])[0], kind, "auto", 0, PairSample(100), metric)


@pytest.mark.parametrize("seed", range(5))
def test_a_split_by_time_keeps_equal_times_together(seed):
    random = np.random.default_rng(seed)
    times = random.choice(3 + 40 * seed, NODES, p=random.dirichlet(np.full(3 + 40 * seed, 3))).astype(float)
    times[:10] = np.nan
    train, val, test, name = split_nodes(replace(labelled([0.5, 0.5])[0], times=times), "time", 0)
    assert times[train].max() < times[val].min() <= times[val].max() < times[test].min()
    assert (name, sorted([*train, *val, *test])) == ("time", list(range(10, NODES)))
    assert not seed or (len(train), len(val)) == pytest.approx((600, 200), abs=40)


def test_a_node_without_a_time_takes_that_of_its_first_edge():
    pays = Relation((np.array([0, 1, 0, 3]), np.array([1, 2, 2, 0])), times=np.array([5, 3, 9, np.nan]))
    graph = gp.Graph(Relations(5, [pays]), times=np.array([np.nan, np.nan, 7, np.nan, 1]))
    np.testing.assert_array_equal(graph.node_times(), [5, 3, 7, np.nan, 1])


def test_commands_split_by_time_or_say_why_not():
    graph, _ = labelled([0.5, 0.5])
    timed = replace(graph, times=np.arange(NODES, dtype=float))
    result = gp.fit(timed, "lpa", split="time")
    assert list(result.predictions["part"]) == ["train"] * 600 + ["validation"] * 200 + ["test"] * 200
    assert "Split by time" in str(result) and gp.labels(timed, split="time").labelled_nodes == 800
    assert gp.score(timed, split="time", components="features").settings["scored_nodes"] == 800
    with pytest.raises(gp.InputError, match=r"3 or more different times.*time_column"):
        gp.fit(graph, split="time")
    with pytest.raises(gp.InputError, match="needs links at 3 or more different times"):
        gp.fit(timed, task="link", split="time")


@pytest.mark.parametrize(
    ("name", "draw"),
    [
        ("original", lambda r: r.normal(50, 3, NODES)),
        ("original", lambda r: r.poisson(2, NODES) * 1.0),
        ("log", lambda r: r.lognormal(-20, 2, NODES)),
        ("log", lambda r: r.lognormal(5, 2, NODES) * (r.random(NODES) < 0.3)),
        ("log", lambda r: r.standard_cauchy(NODES) - 1000),
    ],
)
def test_a_long_tail_gets_a_log_scale_that_can_be_undone(name, draw):
    values = draw(np.random.default_rng(0))
    scale = TargetScale.fit(values)
    assert scale.name == name
    np.testing.assert_allclose(scale.inverse(scale.forward(values)), values, rtol=1e-9)


def test_the_scale_comes_from_the_training_values_alone():
    values = np.random.default_rng(0).normal(size=NODES)
    task, _ = model_task(Threads(), numeric(values), "node", "auto", 0)
    values[np.setdiff1d(np.arange(NODES), task.train)[::20]] = 1e9
    assert model_task(Threads(), numeric(values), "node", "auto", 0)[0].scale.name == "original"


def test_figures_of_a_long_tailed_target_are_on_the_scales_they_name():
    values = np.random.default_rng(0).lognormal(3, 2, NODES)
    task, answers = model_task(Threads(), numeric(values), "node", "auto", 0)
    logs = np.log1p(values / task.scale.unit)
    found, given, test = answers.evaluate(logs + 0.3), answers.columns(logs + 0.3)["predicted"], answers.nodes
    assert found.settings["scale"] == "log"
    assert found.test == pytest.approx(peer.r2_score(logs[test], logs[test] + 0.3))
    assert found.metrics["mae"] == pytest.approx(peer.mean_absolute_error(values[test], given[test]))
    assert found.metrics["r2_original"] == pytest.approx(peer.r2_score(values[test], given[test]))


def test_a_rare_class_gets_its_own_figures():
    graph, y = labelled([0.05, 0.95])
    result = gp.fit(graph, components="features")
    test = pd.DataFrame(result.predictions).assign(rare=y == 0).query("part == 'test'")
    assert result.metrics["average_precision"] == pytest.approx(peer.average_precision_score(test.rare, test.p_0))
    assert result.metrics["precision_top_1pct"] == test.nlargest(2, "p_0").rare.mean()
    assert result.to_dict()["rare_class"] == 0 and "top 1%" in result.headline() and "micro" not in str(result)
    assert gp.fit(labelled([0.5, 0.5])[0], "lpa").rare_class is None


def test_ties_at_the_top_count_evenly():
    assert Ranking(np.arange(400) < 40, np.zeros(400)).top_precision(0.01) == pytest.approx(0.1)
