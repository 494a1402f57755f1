"""CCNS, label statistics and influence, and what all four label diagnostics must have in common."""

import doctest
import json
import sys
import tracemalloc

import label_definitions as plain
import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from label_definitions import build, random_case
from numpy.testing import assert_allclose
from sklearn.metrics import average_precision_score

import graphprobe as gp
from graphprobe.diagnostics.labels.influence import label_pagerank

COMMANDS = ["homophily", "ccns", "labels", "influence"]
PATH = [(0, 1), (1, 2), (2, 3)]
both_kinds = pytest.mark.parametrize("multilabel", [False, True])
each_command = pytest.mark.parametrize("command", COMMANDS)


def findings(result):
    return {key: value for key, value in result.to_dict().items() if key not in ("seconds", "graph", "settings")}


def test_public_graphs_give_the_expected_values(public_data):
    for name, expected in json.loads((public_data / "expected.json").read_text()).items():
        graph = gp.load(public_data / "graphs" / f"{name}.npz")
        result = gp.homophily(graph)
        assert (result.graph.nodes, result.graph.edges) == (expected["nodes"], expected["edges"])
        measures = {key: result.measures[key] for key in expected["measures"]}
        assert measures == pytest.approx(expected["measures"], abs=1e-6), name
        for command in ("ccns", "influence"):
            if row := expected.get(f"{command}_row_0"):
                assert_allclose(getattr(gp, command)(graph).matrix[0], row, atol=1e-5, err_msg=name)


@pytest.mark.parametrize(
    ("name", "published"),
    [("blogcatalog", [1.40, 1, 1, 2, 11]), ("dblp", [1.18, 1, 1, 1, 4]), ("pcg", [1.93, 1, 1, 2, 12])],
)
def test_published_labels_per_node(public_data, name, published):
    sizes = gp.labels(public_data / "graphs" / f"{name}.npz").per_node
    assert [round(sizes.mean, 2), sizes.p25, sizes.p50, sizes.p75, sizes.max] == published


@both_kinds
@pytest.mark.parametrize("seed", range(30))
def test_results_equal_their_definitions(seed, multilabel):
    edges, labels = random_case(seed, multilabel)
    graph, (a, y, known) = build(edges, labels), plain.dense(edges, labels)
    assert_allclose(gp.ccns(graph).matrix, plain.ccns(a, y), atol=1e-12)

    influence, (positive, negative) = gp.influence(graph), plain.influence_parts(a, y)
    assert_allclose(influence.positive, positive, atol=1e-5)
    assert_allclose(influence.negative, negative, atol=1e-5)
    assert_allclose(influence.matrix, positive - negative, atol=1e-5)
    assert np.nansum(influence.importance) == pytest.approx(1)
    assert np.isnan(influence.importance).sum() == len(influence.undefined) == (~y.any(0)).sum()

    statistics, sizes = gp.labels(graph), y[known].sum(1)
    summary = [sizes.mean(), *np.percentile(sizes, [25, 50, 75]), sizes.max()]
    assert list(vars(statistics.per_node).values())[:5] == pytest.approx(summary)
    assert (statistics.empty_nodes, statistics.unlabelled_nodes) == ((sizes == 0).sum(), (~known).sum())
    assert [label.nodes for label in statistics.per_label.values()] == y.sum(0).tolist()
    assert statistics.imbalance == pytest.approx(y.sum(0).max() / y.sum(0)[y.any(0)].min())
    assert statistics.density == pytest.approx(y[known].mean())
    if multilabel:
        assert_allclose(statistics.co_occurrence, y.T @ y)
        assert statistics.top_pairs[0].nodes == np.triu(y.T @ y, 1).max()


@both_kinds
@pytest.mark.parametrize("seed", range(10))
def test_renumbering_nodes_and_renaming_classes_changes_nothing(seed, multilabel):
    edges, labels = random_case(seed, multilabel)
    graph, rng = build(edges, labels), np.random.default_rng(seed)
    order = rng.permutation(len(labels))
    renaming = rng.permutation(len(graph.labels.classes))
    names = np.array([f"c{number:03}" for number in renaming])
    edges, labels = np.argsort(order)[edges], labels[order]
    if multilabel:
        other = build(edges, labels, class_names=names)
    else:
        other = build(edges, np.where(labels < 0, "", names[np.searchsorted(graph.labels.classes, labels)]))
    before, after = gp.homophily(graph), gp.homophily(other)
    for key in ("measures", "chance", "label_means"):
        assert getattr(after, key) == pytest.approx(getattr(before, key), abs=1e-9)
    assert_allclose(after.per_node.homophily, before.per_node.homophily[order])
    for command in (gp.ccns, gp.influence):
        assert_allclose(command(other).matrix[np.ix_(renaming, renaming)], command(graph).matrix, atol=1e-5)
    assert_allclose(gp.influence(other).importance[renaming], gp.influence(graph).importance, atol=1e-6)
    assert gp.labels(other).per_node == gp.labels(graph).per_node
    assert gp.labels(other).chance == pytest.approx(gp.labels(graph).chance)


@pytest.fixture(scope="module", params=[False, True])
def large(request):
    """Several ranges of a scan, and a hub whose neighbours overflow any 8- or 16-bit counter."""
    rng, nodes = np.random.default_rng(0), 80_000
    edges = np.vstack([rng.integers(nodes, size=(200_000, 2)), np.column_stack([np.full(nodes, 5), np.arange(nodes)])])
    labels = (
        (rng.random((nodes, 3)) < [0.99, 0.5, 0.01]) * 1
        if request.param
        else rng.choice(3, nodes, p=[0.97, 0.02, 0.01])
    )
    labels[10:][rng.random(nodes - 10) < 0.1] = -1
    return build(edges, labels)


def test_a_large_graph_equals_sparse_algebra(large):
    a, y, known = large.simple.matrix.astype(float), large.labels.matrix.toarray().astype(float), large.labels.known
    d = a @ y
    unit, w = d / np.maximum(np.linalg.norm(d, axis=1), 1)[:, None], y / np.maximum(y.sum(1), 1)[:, None]
    total = (w.T @ unit) @ (unit.T @ w) - w[d.any(1)].T @ w[d.any(1)]
    assert_allclose(gp.ccns(large).matrix, total / np.outer(y.sum(0), y.sum(0)))

    ends = large.edges()[known[large.edges()].all(1)]
    first, second = y[ends[:, 0]], y[ends[:, 1]]
    union, homophily = np.maximum(first, second).sum(1), gp.homophily(large)
    assert homophily.measures["jaccard"] == pytest.approx(
        ((first * second).sum(1)[union > 0] / union[union > 0]).mean()
    )
    for place, label in enumerate(homophily.per_label.values()):
        assert label.measures["edge"] == pytest.approx((first == second)[:, place].mean())

    scale = sp.diags_array((large.degrees + 1.0) ** -0.5)
    smoother, g = scale @ (a + sp.eye_array(len(y))) @ scale, y
    for _ in range(100):
        g = 0.85 * (smoother @ g) + 0.15 * y
    assert_allclose(gp.influence(large).matrix, ((1 - y).T @ (g * y) - y.T @ (g * (1 - y))) / y.sum(0), atol=1e-4)


@each_command
def test_threads_change_no_digit(large, command):
    function = getattr(gp, command)
    assert findings(function(large, threads=1)) == findings(function(large, threads=3))


@pytest.mark.parametrize("command", COMMANDS[:3])
def test_memory_follows_the_labels_that_are_set(command):
    rng, nodes, width = np.random.default_rng(0), 200_000, 500
    places = (
        np.repeat(np.arange(nodes), 2),
        np.repeat(rng.integers(width // 2, size=nodes) * 2, 2) + np.arange(2 * nodes) % 2,
    )
    graph = build(rng.integers(nodes, size=(100_000, 2)), sp.csr_array((np.ones(2 * nodes, np.int8), places)))
    getattr(gp, command)(build(PATH, [[1, 1], [1, 0], [0, 1], [0, 0]]))
    tracemalloc.start()
    getattr(gp, command)(graph, threads=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < nodes * width / 2  # half a byte per node and label


@each_command
@both_kinds
def test_a_split_hides_its_test_labels(command, multilabel):
    rng, function = np.random.default_rng(0), getattr(gp, command)
    edges, part = rng.integers(90, size=(300, 2)), np.arange(90) % 3
    labels = rng.integers(2, size=(90, 4)) if multilabel else rng.integers(4, size=90)
    changed, hidden = labels.copy(), labels.copy()
    changed[part == 2], hidden[part == 2] = 1 if multilabel else 9, -1
    first, second = (build(edges, y, train=part == 0, val=part == 1, test=part == 2) for y in (labels, changed))
    assert findings(function(first, split=0)) == findings(function(second, split=0))
    assert findings(function(first, split=0)) == findings(function(build(edges, hidden)))
    assert findings(function(first)) == findings(function(build(edges, labels)))


@each_command
@pytest.mark.parametrize(
    ("edges", "labels"),
    [
        ([], [0]),
        ([], [0, 1]),
        ([], [[1, 1], [0, 0]]),
        (PATH, [3, 3, 3, 3]),
        (PATH, [0, 1, 2, 3]),
        (PATH, [0, -1, -1, 1]),
        (PATH, [True, True, False, False]),
        (PATH, [[1, 1]] * 4),
        (PATH, [[1, 1, 0], [1, 0, 0], [0, 0, 0], [-1, -1, -1]]),
        (PATH, [[0, 0], [0, 0], [0, 0], [0, 0], [1, 1]]),
    ],
)
@pytest.mark.filterwarnings("error")
def test_degenerate_graphs_give_nulls_in_every_format(command, edges, labels):
    graph = build(edges, labels, train=np.arange(len(labels)) < 2)
    for split in (None, 0):
        result = getattr(gp, command)(graph, split=split)
        text = "".join(result.to_text(form) for form in ("table", "json", "csv", "markdown")) + result._repr_html_()
        assert not {"nan", "NaN", "None"} & set(text.replace(",", " ").split())
        for key, value in result.to_dict().items():
            assert value is not None or result.undefined[key]


@each_command
def test_commands_print_what_the_functions_return(cli, tmp_path, command):
    edges, labels = random_case(3, multilabel=False)
    data = tmp_path / "graph.npz"
    np.savez(data, edge_index=edges.T, y=labels)
    printed = json.loads(cli(command, data, "--format", "json", "--seed", 4, "--threads", 1).out)
    assert printed | {"seconds": 0} == getattr(gp, command)(data, seed=4).to_dict() | {"seconds": 0}
    assert cli(command, data).out.split()[:5] == printed["headline"].split()[:5]
    assert "no split 0" in cli(command, data, "--split", 0).err
    np.savez(data, edge_index=edges.T)
    outcome = cli(command, data)
    assert outcome.code == 2
    assert "no labels" in outcome.err


@each_command
def test_the_docstring_examples_hold(command):
    outcome = doctest.testmod(sys.modules[getattr(gp, command).__module__])
    assert outcome.attempted and not outcome.failed


@pytest.mark.parametrize("command", ["ccns", "influence"])
def test_ids_given_as_classes_are_refused(command):
    with pytest.raises(gp.InputError, match="limited to 4,000"):
        getattr(gp, command)(build(PATH, np.arange(50_000)))


def test_ccns_finds_the_classes_that_are_wired_alike():
    rng, nodes = np.random.default_rng(0), 1200
    classes = np.arange(nodes) % 6
    groups = np.where(classes == 4, 1, classes)
    edges = rng.integers(nodes, size=(60_000, 2))
    result = gp.ccns(build(edges[groups[edges[:, 0]] == groups[edges[:, 1]]], classes))
    assert (result.hardest_pairs[0].a, result.hardest_pairs[0].b) == (1, 4)
    assert result.hardest_pairs[0].overlap > 0.99 and result.hardest_pairs[1].overlap == 0
    assert result.within == pytest.approx(result.matrix.trace() / 6)
    assert result.between == pytest.approx((result.matrix.sum() - result.matrix.trace()) / 30)
    assert "apart well" in result.headline()
    assert "hardly" in gp.ccns(build(edges, classes)).headline()


def test_ccns_separation_ignores_nodes_without_labelled_neighbours():
    result = gp.ccns(build([(0, 1), (2, 3)], [0, 0, 1, 1] + [0, 1] * 20))
    assert result.within < 0.01
    assert result.separation == pytest.approx(1)


def test_influence_of_a_copy_is_zero_and_a_crowd_drowns():
    star = [(0, leaf) for leaf in range(1, 9)]
    result = gp.influence(build(star, [[1, 1, 0]] + [[0, 0, 1]] * 8))
    assert result.matrix[0, 1] == result.matrix[1, 0] == result.matrix[2, 2] == 0
    assert (result.lowest_pairs[0].a, result.lowest_pairs[0].b, result.drowned_by.tolist()) == (2, 0, [1, 1, 0])
    assert "'0', drowned by '2'" in result.headline()


def test_label_pagerank_equals_networkx_and_favours_a_helper():
    matrix = np.random.default_rng(0).normal(size=(6, 6)) * 0.3
    matrix[2] += 1
    peer = nx.DiGraph()
    peer.add_weighted_edges_from((b, a, np.exp(matrix[a, b])) for b in range(6) for a in range(6))
    expected = nx.pagerank(peer, alpha=0.85, tol=1e-12)
    assert_allclose(label_pagerank(matrix), [expected[label] for label in range(6)])
    assert label_pagerank(matrix).argmax() == 2


@pytest.mark.parametrize(
    ("labels", "metric", "chance"),
    [
        ([0, 0, 0, 1], "roc_auc", {"accuracy": 0.75, "roc_auc": 0.5, "average_precision": 0.25}),
        ([0, 0, 1, 2, -1], "accuracy", {"accuracy": 0.5, "roc_auc": 0.5, "average_precision": 1 / 3}),
        ([[1, 1, 0], [1, 0, 0], [0, 0, 0], [0, 0, 0]], "macro_ap", {"roc_auc": 0.5, "average_precision": 0.375}),
        ([5, 5, 5, 5], None, {"roc_auc": None, "average_precision": None}),
    ],
)
def test_the_metric_and_its_chance_level(labels, metric, chance):
    result = gp.labels(build(PATH, labels))
    assert (result.metric, result.chance) == (metric, pytest.approx(chance))


def test_chance_average_precision_is_that_of_a_constant_score():
    labels = (np.random.default_rng(0).random((200, 5)) < [0.05, 0.1, 0.2, 0.3, 0.6]).astype(int)
    expected = average_precision_score(labels, np.zeros(labels.shape))
    assert gp.labels(build(PATH, labels)).chance["average_precision"] == pytest.approx(expected)


def test_labels_missing_from_a_part_of_a_split():
    parts = np.array([[0, 0, 1, 1, 2, 2, 2], [0, 1, 2, 0, 1, 2, 0]])
    graph = build(PATH, list("abaaabc"), train=parts == 0, val=parts == 1, test=parts == 2)

    def gaps(**options):
        return [(gap.split, gap.part, "".join(gap.labels)) for gap in gp.labels(graph, **options).missing]

    assert gaps() == [
        (0, "train", "c"),
        (0, "validation", "bc"),
        (1, "train", "b"),
        (1, "validation", "c"),
        (1, "test", "c"),
    ]
    assert gaps(split=0) == [(0, "validation", "b")]
