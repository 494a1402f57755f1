"""The diagnostics on numeric targets, by relation and direction, and at two steps."""

import json
from dataclasses import replace
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata
from sklearn.metrics import cohen_kappa_score, homogeneity_score

import graphprobe as gp
from graphprobe.data import Adjacency, NodeKinds, Numbers, Relation, Relations
from graphprobe.diagnostics import neighbours

NODES = 600
SMALL = {"dim": 8, "walks": 20}


def smooth_numbers(seed=0, tail=False):
    """Edges join nodes with near values, and one feature tells the value."""
    random = np.random.default_rng(seed)
    values, pairs = random.normal(size=NODES), random.integers(NODES, size=(12_000, 2))
    pairs = pairs[np.abs(np.diff(values[pairs])[:, 0]) < 0.4]
    x = random.normal(size=(NODES, 3)) + [2, 0, 0] * values[:, None]
    return gp.Graph.from_edges(pairs, x, np.exp(2 * values) if tail else values, directed="no")


@pytest.mark.parametrize("seed", range(3))
def test_assortativity_equals_networkxs(seed):
    graph = smooth_numbers(seed, tail=True)
    values = np.where(np.arange(NODES) % 7, graph.numbers.values.round(1), np.nan)
    source, target = graph.edges().T
    known = np.flatnonzero(~np.isnan(values))
    directed = Relations(NODES, [Relation((source, target), directed=True)])
    result = gp.homophily(replace(graph, numbers=Numbers(values), relations=directed))
    assert result.verdict == "homophilous" and "correlate" in result.headline()
    for kind, found in ((nx.Graph, result.measures), (nx.DiGraph, result.by_relation[0].measures)):
        peer = kind(graph.edges().tolist()).subgraph(known.tolist())
        for name, column in (("assortativity", values[known]), ("rank_assortativity", rankdata(values[known]))):
            nx.set_node_attributes(peer, dict(zip(known.tolist(), column, strict=True)), name)
            assert found[name] == pytest.approx(nx.numeric_assortativity_coefficient(peer, name))


def test_shuffled_numbers_show_nothing():
    graph = smooth_numbers()
    shuffled = replace(graph, numbers=Numbers(np.random.default_rng(1).permutation(graph.numbers.values)))
    assert gp.homophily(shuffled).verdict == "no_relation"
    assert not any(each.usable for each in gp.score(shuffled, **SMALL).components.values())
    assert gp.fit(shuffled, **SMALL).test < 0.05


def test_the_score_of_a_number_is_that_of_its_quartiles():
    graph = smooth_numbers(tail=True)
    quartiles = gp.Graph.from_edges(graph.edges(), graph.features, pd.qcut(graph.numbers.values, 4, labels=False))
    ours, plain = (gp.score(each, **SMALL) for each in (graph, quartiles))
    assert [each.score for each in ours.components.values()] == [each.score for each in plain.components.values()]
    assert ours.components["structure"].usable and "4 quantile bins" in ours.tables()[0].note
    assert Numbers(np.append(np.ones(95), np.zeros(5))).binned().counts.tolist() == [5, 95]


@pytest.mark.parametrize("model", ["netinfof", "lpa", "deepwalk"])
def test_models_predict_a_long_tailed_number_in_its_own_unit(model):
    if model == "deepwalk":
        pytest.importorskip("gensim")
    graph = smooth_numbers(tail=True)
    result = gp.fit(graph, model, dim=32)
    assert result.test > (0.9 if model == "netinfof" else 0.55)  # the extreme values have no edges
    assert result.to_dict()["scale"] == "log" and "log scale" in result.headline()
    assert np.median(result.predictions["predicted"] / graph.numbers.values) == pytest.approx(1, abs=0.2)


def test_labels_and_the_report_describe_a_number_without_its_test_values(tmp_path):
    graph = replace(smooth_numbers(tail=True), times=np.arange(NODES, dtype=float))
    described = gp.labels(graph, split="time")
    assert described.distribution["all"]["p50"] == pytest.approx(np.median(graph.numbers.values[:480]))
    assert (list(described.distribution), described.scale) == (["all", "train", "validation"], "log")
    report = gp.report(graph, split="time", output=tmp_path / "page.html")
    page, found = (tmp_path / "page.html").read_text(), json.loads(report.to_text("json"))
    assert "correlate" in page and (found["verdict"], found["forecast"]["metric"]) == ("graph_helps", "r2")
    assert sum(found["labels"]["histogram"].values()) == 480 and "quantile bin" in str(gp.ccns(graph))
    with pytest.raises(gp.InputError, match="target is a number"):
        gp.influence(graph)


def two_relations(seed=0):
    """`device` joins like nodes. `pays` is random but for its direction, from class 0 to class 1."""
    random = np.random.default_rng(seed)
    y, (device, pays) = random.integers(2, size=NODES), random.integers(NODES, size=(2, 3000, 2), dtype=np.int32)
    device = device[y[device[:, 0]] == y[device[:, 1]]]
    pays = np.where((y[pays[:, 0]] > y[pays[:, 1]])[:, None], pays[:, ::-1], pays)
    noise = random.integers(NODES, size=(2, 1000), dtype=np.int32)
    relations = [
        Relation(tuple(pays.T), "pays", True),
        Relation(tuple(device.T), "device"),
        Relation(tuple(noise), "noise"),
    ]
    graph = gp.Graph.from_edges([], random.normal(size=(NODES, 2)), y)
    return replace(graph, relations=Relations(NODES, relations)), y


def test_homophily_by_relation_follows_its_definitions():
    graph, y = two_relations()
    rows = {(row.relation, row.direction): row for row in gp.homophily(graph).by_relation}
    assert list(rows) == [("pays", "out"), ("pays", "in"), ("device", "both"), ("noise", "both")]
    alone = gp.homophily(graph, relation="noise")
    assert not alone.by_relation
    assert rows["noise", "both"].measures == pytest.approx(
        {name: (alone.measures | {"chance": alone.chance["edge"]})[name] for name in rows["noise", "both"].measures}
    )
    source, target = y[graph.relations.view("pays", "out").edges().T]
    for direction, own, other in (("out", source, target), ("in", target, source)):
        found = rows["pays", direction]
        assert (found.edges, found.measures["edge"]) == (len(own), pytest.approx(np.mean(own == other)))
        assert found.measures["adjusted"] == pytest.approx(cohen_kappa_score(own, other))
        assert found.measures["label_informativeness"] == pytest.approx(homogeneity_score(own, other))


def test_the_score_finds_the_relation_and_the_source_that_tell():
    rows = gp.score(two_relations()[0], **SMALL).by_relation
    usable = {(row.relation, row.direction, name) for row in rows for name, one in row.sources.items() if one.usable}
    assert {("pays", "out", "degree"), ("pays", "in", "degree"), ("device", "both", "neighbor_labels")} <= usable
    assert not any(relation == "noise" for relation, _, _ in usable)
    assert {name for relation, _, name in usable if relation == "device"} == {"neighbor_labels"}


def around_hubs(hubs, labels):
    edges = np.column_stack([np.arange(NODES), NODES + hubs])
    return gp.Graph.from_edges(edges, labels=np.append(labels, [-1] * (hubs.max() + 1)))


def test_two_steps_are_the_projection_onto_the_labelled_side():
    random = np.random.default_rng(0)
    y, edges = random.integers(3, size=80), np.column_stack([random.integers(80, size=200), 80 + np.arange(200) % 30])
    one_kind = gp.Graph.from_edges(edges, labels=np.append(y, [-1] * 30))
    result = gp.homophily(replace(one_kind, kinds=NodeKinds(("user", "item"), (np.arange(110) >= 80).astype(np.int16))))
    assert gp.homophily(one_kind).by_relation == result.by_relation
    projected = nx.projected_graph(nx.Graph(edges.tolist()), set(edges[:, 0].tolist()))
    assert result.measures == pytest.approx(gp.homophily(gp.Graph.from_edges(list(projected.edges), labels=y)).measures)
    assert result.steps == result.by_relation[0].steps == 2 and "two steps" in result.headline()


def test_two_steps_around_a_hub_are_sampled(monkeypatch):
    monkeypatch.setattr(neighbours, "_MOST_PAIRS", 5000)
    hubs, known = np.where(np.arange(NODES) < 5, 0, 1), np.arange(NODES + 2) < NODES
    pairs = neighbours.two_steps(Adjacency.from_ends(np.arange(NODES), NODES + hubs, NODES + 2), known, 0).edges()
    assert 4000 < len(pairs) <= 5000 and (hubs[pairs[:, 0]] == hubs[pairs[:, 1]]).all()
    assert set(combinations(range(5), 2)) <= set(map(tuple, pairs.tolist()))


@pytest.mark.parametrize("hubs", [1, 4, 100])
def test_random_labels_around_hubs_are_not_usable(hubs):
    random = np.random.default_rng(hubs)
    groups = random.integers(hubs, size=NODES)
    [row] = gp.score(around_hubs(groups, random.integers(2, size=NODES)), **SMALL).by_relation
    assert not any(each.usable for each in row.sources.values())
    if hubs > 1:
        assert gp.score(around_hubs(groups, groups % 2), **SMALL).by_relation[0].sources["neighbor_labels"].usable
