import csv
import json

import label_definitions as plain
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from label_definitions import build, random_case

import graphprobe as gp

KEYS = ["edge", "node", "class_insensitive", "adjusted", "unbiased", "label_informativeness", "jaccard"]
PATH = [(0, 1), (1, 2), (2, 3)]
OPPOSED = [0, 0, 0, -1, -1, 1, 0]
TWO_PAIRS = [2 / 3, 0.75, 1 / 3, 1 / 3, 1 / 3, 0.081704, 2 / 3]
CASES = {
    "unlabelled nodes are not a class": ([*PATH, (3, 4)], [0, 1, -1, -1, -1], OPPOSED),
    "isolated nodes do not pull node homophily down": ([(0, 1), (2, 3)], [0, 0, 1, 1, 0, 1], [1] * 7),
    "one class": (PATH, [0, 0, 0, 0], [1, 1, None, None, None, None, 1]),
    "a bipartite cycle": ([*PATH, (3, 0)], [0, 1, 0, 1], OPPOSED),
    "labels as a list": (PATH, [0, 0, 1, 1], TWO_PAIRS),
    "labels as a column": (PATH, [[0], [0], [1], [1]], TWO_PAIRS),
    "labels as one-hot rows": (PATH, [[1, 0], [1, 0], [0, 1], [0, 1]], TWO_PAIRS),
    "labels as strings": (PATH, ["cat", "cat", "ant", "ant"], TWO_PAIRS),
    "labels as far-apart numbers": (PATH, [7, 7, 10**12, 10**12], TWO_PAIRS),
    "one direction": ([(0, 1), (0, 2), (0, 3)], [0, 0, 1, 1], [1 / 3, 1 / 3, 0, -0.5, -1, 0.274018, 1 / 3]),
    "loops and repeats": ([*PATH, (0, 0), (3, 3), (1, 0), (0, 1)], [0, 0, 1, 1], TWO_PAIRS),
    "two empty sets": (PATH, [[1, 1], [1, 0], [0, 0], [0, 0]], [None] * 6 + [0.25]),
    "only empty sets are linked": ([(1, 2)], [[1, 1], [0, 0], [0, 0]], [None] * 7),
    "no edges": ([], [0, 1], [None] * 7),
    "no labelled edges": (PATH, [0, -1, 1, -1], [None] * 7),
    "a second class without edges": ([(0, 1)], [0, 0, 1, 1], [1, 1, 0.5, None, None, None, 1]),
}


def defined(measures):
    return {key: value for key, value in measures.items() if value is not None}


def planted(mixing, nodes=3000, edges=15000, seed=0):
    """Equal classes, with edges between them in the given proportions."""
    rng, count = np.random.default_rng(seed), len(mixing)
    kinds = rng.choice(count**2, edges, p=np.ravel(mixing) / np.sum(mixing))
    ends = np.column_stack(np.divmod(kinds, count)) + count * rng.integers(nodes // count, size=(edges, 2))
    return ends, np.arange(nodes) % count


@pytest.mark.parametrize(("edges", "labels", "expected"), CASES.values(), ids=CASES)
def test_cases_that_other_tools_get_wrong(edges, labels, expected):
    result = gp.homophily(build(edges, labels))
    assert result.measures == pytest.approx(dict(zip(KEYS, expected, strict=True)), abs=1e-6)
    assert set(result.undefined) == {key for key, value in zip(KEYS, expected, strict=True) if value is None}
    assert "nan" not in result.to_text() + result.to_text("csv")


def test_left_out_edges_are_counted():
    result = gp.homophily(build([*PATH, (3, 4)], [[1, 1], [1, 0], [0, 0], [0, 0], [-1, -1]]))
    assert (result.edges_used, result.edges_unlabelled, result.edges_between_empty_sets) == (3, 1, 1)


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("seed", range(40))
def test_measures_equal_their_definitions(seed, multilabel):
    edges, labels = random_case(seed, multilabel)
    a, y, known = plain.dense(edges, labels)
    result, overlaps = gp.homophily(build(edges, labels)), plain.jaccards(y, known)
    expected = {} if multilabel else plain.six_measures(a, labels)
    assert defined(result.measures) == pytest.approx(defined(expected | {"jaccard": plain.weighted_mean(overlaps, a)}))
    assert set(result.undefined) == set(KEYS) - set(defined(result.measures))
    local = [plain.weighted_mean(*rows) for rows in zip(overlaps, a, strict=True)]
    np.testing.assert_allclose(result.per_node.homophily, np.array(local, float))
    degrees = a @ known * known
    if result.measures["jaccard"] is not None:
        assert result.chance["jaccard"] == pytest.approx(plain.weighted_mean(overlaps, np.outer(degrees, degrees)))
    assert len(result.per_label if multilabel else result.per_class) == y.shape[1]
    for column, label in zip(y.T, result.per_label.values(), strict=multilabel):
        expected = plain.six_measures(a, np.where(known, column, -1))
        assert defined(label.measures) == pytest.approx(expected, abs=1e-9)
        assert set(label.undefined) == set(KEYS[:6]) - set(expected)
    for column, row in zip(y.T, result.per_class.values(), strict=not multilabel):
        assert (row.nodes, row.edge_ends) == (column.sum(), column @ degrees)
        assert row.same_class == (pytest.approx(column @ a @ column / row.edge_ends) if row.edge_ends else None)
        if row.edge_ends:
            assert column @ a @ (labels == row.top_neighbour) == (column @ a @ y).max()


@pytest.mark.parametrize("seed", range(3))
def test_adjusted_homophily_is_assortativity(seed):
    edges, labels = planted([[3, 1, 0], [1, 1, 2], [0, 2, 1]], 90, 300, seed)
    peer = nx.Graph([(a, b) for a, b in edges.tolist() if a != b])
    nx.set_node_attributes(peer, dict(enumerate(labels)), "class")
    expected = nx.attribute_assortativity_coefficient(peer, "class")
    assert gp.homophily(build(edges, labels)).measures["adjusted"] == pytest.approx(expected)


@pytest.mark.parametrize(("classes", "edges"), [(2, 300), (5, 300), (40, 600), (500, 600)])
def test_chance_levels_are_those_of_random_wiring(classes, edges):
    rng = np.random.default_rng(0)
    labels = rng.choice(classes, 2 * edges, p=rng.dirichlet(np.full(classes, 3.0)))
    results = [gp.homophily(build(rng.permutation(2 * edges).reshape(-1, 2), labels)) for _ in range(60)]
    for key in ("edge", "node", "adjusted", "label_informativeness"):
        values = np.array([result.measures[key] for result in results])
        margin = 4 * values.std() / len(values) ** 0.5 + 0.03 * abs(values.mean()) + (key != KEYS[5]) / edges
        assert results[0].chance[key] == pytest.approx(values.mean(), abs=margin)
    assert sum(result.verdict != "no_relation" for result in results) <= 2


def test_sampled_chance_level_of_jaccard():
    rng = np.random.default_rng(0)
    edges, labels = (rng.random((4000, 2)) ** 2 * 900).astype(int), (rng.random((900, 20)) < 0.25).astype(int)
    labels[:20, :10] = 1  # hubs differ from the rest, so the weights matter
    a, y, known = plain.dense(edges, labels)
    exact = plain.weighted_mean(plain.jaccards(y, known), np.outer(a.sum(1), a.sum(1)))
    levels = [gp.homophily(build(edges, labels), seed=seed).chance["jaccard"] for seed in (0, 0, 1)]
    assert levels[0] == levels[1] != levels[2]
    assert levels == pytest.approx([exact] * 3, abs=1.5e-3)


@pytest.mark.parametrize(
    ("mixing", "verdict", "opening"),
    [
        (np.eye(4) * 10 + 1, "homophilous", "Homophilous"),
        (np.eye(4) + 1, "weakly_homophilous", "Weakly homophilous"),
        (np.eye(30) * 10 + 1, "weakly_homophilous", "Weakly homophilous"),
        (np.eye(4)[::-1] * 10 + 1, "heterophilous_informative", "Heterophilous but informative"),
        (np.eye(4)[::-1] * 3 + np.eye(4), "heterophilous_informative", "Heterophilous but informative"),
        ([[4, 5], [5, 4]], "weakly_heterophilous", "Weakly heterophilous"),
        (np.ones((4, 4)), "no_relation", "No relation"),
        (np.ones((1000, 1000)), "no_relation", "No relation"),
    ],
)
def test_the_sentence_reads_the_wiring(mixing, verdict, opening):
    result = gp.homophily(build(*planted(mixing)))
    assert result.verdict == verdict
    assert result.headline().startswith(opening)


@pytest.mark.parametrize(
    ("mixing", "verdict"),
    [(np.eye(4), "homophilous"), (np.eye(4)[::-1], "heterophilous_informative"), (np.ones((4, 4)), "no_relation")],
)
def test_the_sentence_reads_label_sets(mixing, verdict):
    edges, groups = planted(mixing)
    labels = np.column_stack([groups & 1, groups >> 1, np.random.default_rng(0).random(len(groups)) < 0.1])
    result = gp.homophily(build(edges, labels))
    assert (result.verdict, result.per_label[2].verdict) == (verdict, "no_relation")


@pytest.mark.parametrize(
    ("mixing", "verdict"), [(np.eye(40), "weakly_homophilous"), (np.ones((40, 40)), "no_relation")]
)
def test_rare_labels_that_attract_their_like_are_noticed(mixing, verdict):
    edges, groups = planted(mixing, nodes=20_000, edges=200_000)
    odds = np.where(groups[:, None] % 4 == np.arange(60) % 4, 0.012, 0)
    result = gp.homophily(build(edges, np.random.default_rng(1).random(odds.shape) < odds))
    assert result.label_means["adjusted"] < 0.02
    assert result.verdict == verdict


def test_a_tiny_graph_is_read_with_a_warning():
    assert "only a strong relation would show" in gp.homophily(build(PATH, [0, 1, 0, 1])).headline()
    path = gp.homophily(build([(node, node + 1) for node in range(19)], np.arange(20) % 2))
    assert path.verdict == "heterophilous_informative"
    assert "may be chance" in path.headline()


def around_hubs(hubs, leaves, links, rng):
    return np.column_stack([rng.integers(hubs, size=leaves * links), hubs + np.tile(np.arange(leaves), links)])


TARGETS = {
    "classes": lambda rng, nodes: {"labels": rng.integers(3, size=nodes)},
    "sets": lambda rng, nodes: {"labels": (rng.random((nodes, 2)) < 0.4).astype(int)},
    "number": lambda rng, nodes: {"labels": rng.normal(size=nodes), "target": "number"},
}


@pytest.mark.parametrize(("hubs", "target"), [(1, "classes"), (5, "classes"), (2, "sets"), (2, "number")])
def test_hubs_feign_no_finding(hubs, target):
    rng = np.random.default_rng(0)
    edges = around_hubs(hubs, 300, 1, rng)
    results = [gp.homophily(edges, **TARGETS[target](rng, 300 + hubs)) for _ in range(12)]
    assert sum(result.verdict != "no_relation" for result in results) <= 1
    key = {"classes": "edge", "sets": "jaccard", "number": "rank_assortativity"}[target]
    excess = np.array([result.measures[key] - result.chance[key] for result in results])
    assert abs(excess.mean()) < 3 * excess.std() / 12**0.5 + 0.01


def test_what_hubs_really_share_with_their_leaves_is_found():
    rng = np.random.default_rng(0)
    edges = around_hubs(5, 30_000, 1, rng)  # more edges than the shuffles take
    labels = np.concatenate([np.arange(5) % 2, edges[:, 0] % 2 ^ (rng.random(30_000) < 0.1)])
    assert gp.homophily(edges, labels=labels).verdict == "homophilous"
    assert gp.homophily(edges, labels=np.where(np.arange(30_005) < 5, 2, labels)).verdict == "heterophilous_informative"


def test_a_class_for_every_node_needs_no_square_matrix():
    nodes = 100_000
    result = gp.homophily(build(np.arange(nodes).reshape(-1, 2), np.arange(nodes)))
    assert result.measures["label_informativeness"] == pytest.approx(1)
    assert result.verdict == "no_relation"


def test_per_node_keeps_the_ids(tmp_path):
    ids = ["007", "7", "NA", "=1+1", 'a,"b"\r\nc', "1234567890123456789"]
    graph = build([*PATH, (3, 4)], [0, 0, 1, 1, -1, 1], ids=ids)
    gp.homophily(graph, per_node=tmp_path / "nodes.csv")
    with open(tmp_path / "nodes.csv", newline="") as file:
        assert list(csv.reader(file)) == [
            ["id", "degree", "labelled_neighbours", "homophily"],
            ["007", "1", "1", "1"],
            ["7", "2", "2", "0.5"],
            ["NA", "2", "2", "0.5"],
            ["'=1+1", "2", "1", "1"],
            [ids[4], "1", "0", ""],
            [ids[5], "0", "0", ""],
        ]
    gp.homophily(graph, per_node=tmp_path / "nodes.parquet")
    assert pd.read_parquet(tmp_path / "nodes.parquet")["id"].tolist() == ids


def test_per_node_destroys_nothing(cli, tmp_path):
    data, out = tmp_path / "graph.npz", tmp_path / "out.csv"
    np.savez(data, edge_index=np.array(PATH).T, y=[0, 0, 1, 1])
    before = data.read_bytes()
    for options, cause in [
        ([data], "is an input"),
        ([out, "--output", out], "its own file"),
        ([tmp_path / "nodes.xlsx"], ".csv, .tsv, .parquet"),
        ([tmp_path / "absent" / "nodes.csv"], "does not exist"),
    ]:
        outcome = cli("homophily", data, "--per-node", *options)
        assert outcome.code == 2
        assert cause in outcome.err
    assert (list(tmp_path.iterdir()), data.read_bytes()) == ([data], before)
    outcome = cli("homophily", data, "--per-node", out, "--format", "json")
    assert pd.read_csv(out)["homophily"].mean() == json.loads(outcome.out)["measures"]["node"] == 0.75
