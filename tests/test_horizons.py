"""By time, no node sees the edges that come after it is scored."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import graphprobe as gp
from graphprobe.tasks.horizons import horizons_of, remark_on_times
from graphprobe.tasks.node_answers import hold_out_nodes

TIME = {"split": "time", "threads": 1}


def accounts(history=(-20, 0), delay=(5, 30), shift=0.0, count=700, seed=0):
    """Each account pays at random within `history` of its time. After `delay`, the frauds are charged back.

    Only the amounts of its own payments, raised by `shift`, tell of a fraud before that.
    """
    random = np.random.default_rng(seed)
    time, fraud = np.sort(random.uniform(0, 100, count)), random.random(count) < 0.3
    payer, charged = np.arange(count).repeat(5), np.flatnonzero(fraud).repeat(4)
    source = np.append(payer, charged)
    amount = np.append(random.normal(5 + shift * fraud[payer]), np.full(len(charged), -9))
    when = time[source] + np.append(random.uniform(*history, len(payer)), random.uniform(*delay, len(charged)))
    opened = np.searchsorted(time + history[0], when)
    edges = pd.DataFrame({"source": source, "target": random.integers(opened)})
    nodes = pd.DataFrame({"id": range(count), "x": random.normal(size=count), "time": time, "label": fraud.astype(int)})
    return edges.assign(amount=amount, time=when), nodes


def loaded(edges, nodes):
    return gp.load(edges, nodes=nodes, directed=True)


@pytest.mark.parametrize("model", ["trees", "netinfof"])
@pytest.mark.parametrize("times", [((-20, 0), (5, 30)), ((0, 5), (30, 60))], ids=["decided", "opened"])
def test_what_a_label_brings_about_later_does_not_predict_it(model, times):
    graph = loaded(*accounts(*times, count=1500))  # enough that chance stays three standard errors below the bar
    assert gp.fit(graph, model, dim=8, **TIME).test < 0.62
    assert gp.fit(graph, model, dim=8, split="none", threads=1).test > 0.75


def test_the_past_still_counts_and_a_saved_model_sees_as_much(tmp_path):
    graph = loaded(*accounts(shift=0.6))
    fitted, expected = gp.fit(graph, "trees", save=tmp_path / "m", **TIME), gp.forecast(graph, **TIME)
    assert 0.72 < fitted.test < 0.9 and 0.72 < expected.with_graph.estimate < 0.9  # the best possible is 0.83
    assert "Each node sees only the edges up to its own time." in expected.reasons
    np.testing.assert_allclose(
        gp.predict(tmp_path / "m", graph).predictions["p_1"], fitted.predictions["p_1"], atol=1e-6
    )


def test_a_nodes_features_are_those_of_the_edges_up_to_its_time():
    edges, nodes = accounts(count=100)
    found = gp.graph_features(loaded(edges, nodes), **TIME).to_frame().set_index("id")
    unlabelled = found.columns[~found.columns.str.contains("label")]
    far = {"neighbors>neighbors.mean.x", "edges_out>edges_in.mean.x", "edges_out.mean.edges_in.log_degree"}
    for node in range(19, 100, 20):
        then = gp.graph_features(loaded(edges[edges.time <= nodes.time[node]], nodes), split="none")
        names = unlabelled.intersection(list(then.columns))
        assert {"degree", "edges_in.amount.sum", "edges_out_by_amount.mean.x", "neighbors.max.x", *far} <= set(names)
        np.testing.assert_allclose(found.loc[node, names], then.to_frame().loc[node, names], rtol=1e-4, atol=1e-4)


def cards(count=2000):
    """Payments on cards. Those that follow a fraud are declined, and nothing foretells one."""
    random = np.random.default_rng(0)
    table = pd.DataFrame({"card": np.char.add("c", random.integers(count // 4, size=count).astype(str))})
    table = table.assign(id=range(count), time=range(count), label=(random.random(count) < 0.15).astype(int))
    table["declined"] = (table.groupby("card").label.cumsum() > table.label).astype(int)
    return gp.load(table, link_by="card")


def test_a_cards_later_payments_do_not_give_an_earlier_one_away():
    graph = cards()
    by_time, shuffled = (gp.forecast(graph, split=split, threads=1).with_graph.estimate for split in ("time", "none"))
    assert by_time < 0.62 < 0.7 < shuffled
    default = gp.fit(graph, **TIME)
    assert default.model == "auto" and default.test < 0.62


def test_no_held_out_node_has_a_later_edge_in_any_model():
    graph = loaded(*accounts())
    task, answers = hold_out_nodes(graph, "time", 0)
    (relation,) = task.graph.relations
    for end in relation.ends():
        held = np.isin(end, [*task.val, *answers.nodes])
        assert held.any() and (relation.times[held] <= graph.times[end[held]]).all()


def test_accounts_without_a_past_see_the_edges_of_their_period():
    edges, nodes = accounts((0, 5), (30, 60), shift=0.6)
    joined = pd.DataFrame({"source": nodes.id, "time": nodes.time})
    further = {name: joined.assign(target=700 + nodes.id % size) for name, size in (("device", 99), ("town", 70))}
    graph = gp.load(edges, nodes=nodes, edges=further, directed=True)
    assert horizons_of(hold_out_nodes(graph, "time", 0)[0].graph).ends == pytest.approx([20, 40, 60, 80, 100], abs=5)
    assert 0.7 < gp.fit(graph, "trees", **TIME).test < 0.9


def test_edges_are_left_whole_where_times_cannot_tell_when_nodes_are_scored():
    graph = loaded(*accounts())
    long_after = loaded(*accounts((200, 300), (300, 400)))
    for data, split in ((graph, "none"), (replace(graph, times=None), "time"), (long_after, "time")):
        posed = hold_out_nodes(data, split, 0)[0].graph
        assert posed.relations is data.relations
        assert remark_on_times(posed, split).startswith("Edges of all times") == (split == "time")
