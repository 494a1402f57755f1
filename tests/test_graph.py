import uuid

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import graphprobe as gp
from graphprobe.data.adjacency import simple_adjacency
from graphprobe.data.labels import clean_labels

PATH = [(0, 1), (1, 2), (2, 3)]


@pytest.mark.parametrize(("nodes", "rows"), [(1, 3), (5, 0), (8, 60), (300, 2000), (1500, 700_000)])
def test_adjacency_and_counts_match_the_definition(nodes, rows):
    source, target = np.random.default_rng(nodes).integers(nodes, size=(2, rows))
    found, dropped = simple_adjacency(source, target, nodes)
    directed = np.zeros((nodes, nodes), bool)
    directed[source, target] = True
    np.fill_diagonal(directed, False)
    expected = sp.csr_array(directed | directed.T)
    assert np.array_equal(found.indptr, expected.indptr) and np.array_equal(found.indices, expected.indices)
    assert dropped == {
        "self_loops": np.sum(source == target),
        "repeated_edges": np.sum(source != target) - directed.sum(),
        "merged_directions": (directed & directed.T).sum() // 2,
    }


def test_edges_in_every_array_form():
    import torch

    pairs = np.array(PATH)
    dense = nx.to_numpy_array(nx.path_graph(4))
    forms = [
        *(PATH, set(PATH), iter(PATH), pairs, pairs.T, pairs.astype(float), pairs.astype(np.uint8), tuple(pairs.T)),
        *(dense, sp.csr_matrix(dense), sp.coo_array(np.triu(dense)), sp.lil_array(dense), pd.DataFrame(dense)),
        *(pd.DataFrame(pairs), pd.DataFrame({"target": pairs[:, 1], "weight": 0.5, "source": pairs[:, 0]})),
        *(torch.tensor(pairs.T), torch.tensor(dense).to_sparse(), torch.tensor(dense, requires_grad=True)),
    ]
    for form in forms:
        assert gp.Graph.from_edges(form).edges().tolist() == pairs.tolist(), type(form)


def test_two_edges_are_rows_in_numpy_and_columns_in_torch():
    import torch

    assert gp.Graph.from_edges([[0, 1], [2, 3]]).edges().tolist() == [[0, 1], [2, 3]]
    assert gp.Graph.from_edges(torch.tensor([[0, 1], [2, 3]])).edges().tolist() == [[0, 2], [1, 3]]


def test_weights_are_counted_and_stored_zeros_are_no_edges():
    graph = gp.Graph.from_edges(sp.csr_array(([2.0, 0.0, 1.0], ([0, 1, 2], [1, 2, 3])), shape=(5, 5)))
    assert (graph.num_nodes, graph.edges().tolist(), graph.dropped["weights"]) == (5, [[0, 1], [2, 3]], 1)
    assert gp.Graph.from_edges([(0, 1, 0.5), (1, 2, 0.5), (2, 3, 2), (3, 4, 3)]).dropped["weights"] == 4


def test_tables_and_series_join_by_id():
    features = pd.DataFrame({"size": [3.0, 1.0, 2.0, 4.0], "colour": list("rgrg")}, index=list("cabd"))
    graph = gp.Graph.from_edges(
        [("b", "a"), ("b", "c")], features, pd.Series({"c": "y", "a": "x"}), train=["a"], test={"c", "d"}
    )
    assert graph.ids.tolist() == list("abcd") and graph.edges().tolist() == [[0, 1], [1, 2]]
    assert graph.features.tolist() == [[1, 1, 0], [2, 0, 1], [3, 0, 1], [4, 1, 0]]
    assert graph.feature_names == ("size", "colour=g", "colour=r")
    assert graph.labels.codes.tolist() == [0, -1, 1, -1]
    assert graph.splits.test.tolist() == [[False, False, True, True]]


def test_uuids_are_ids():
    first, second = uuid.UUID(int=2**127), uuid.UUID(int=2**127 + 1)
    graph = gp.Graph.from_edges(pd.DataFrame({"source": [second], "target": [first]}), labels={second: "b", first: "a"})
    assert graph.ids.tolist() == [str(first), str(second)] and graph.labels.codes.tolist() == [0, 1]


def test_a_shuffled_frame_keeps_its_rows_with_their_nodes():
    frame = pd.DataFrame({"x": [0.5, 1.5, 2.5, 3.5], "y": list("aabb"), "held": [False, False, False, True]})
    frame = frame.iloc[[2, 0, 3, 1]]
    graph = gp.Graph.from_edges(np.array(PATH), frame[["x"]], frame["y"], test=frame["held"])
    assert graph.features.ravel().tolist() == [0.5, 1.5, 2.5, 3.5] and graph.labels.codes.tolist() == [0, 0, 1, 1]
    assert graph.splits.test.tolist() == [[False, False, False, True]]


def test_arrays_follow_the_ids_that_are_given():
    graph = gp.Graph.from_edges(
        [("b", "a")], [[3.0], [1.0], [2.0]], [2, 0, 1], ids=list("cab"), test=[True, False, False]
    )
    assert graph.ids.tolist() == list("abc") and graph.features.ravel().tolist() == [1, 2, 3]
    assert graph.labels.codes.tolist() == [0, 1, 2] and graph.splits.test.tolist() == [[False, False, True]]


@pytest.mark.parametrize("big", [10**12, 1234567890123456789, 2**63 + 5])
def test_sparse_ids_cost_no_memory_and_lose_no_digit(big):
    graph = gp.Graph.from_edges([(5, big), (big, big + 1), (7, 5)])
    assert graph.num_nodes == 4 and set(map(int, graph.ids)) == {5, 7, big, big + 1}


@pytest.mark.parametrize(
    ("values", "unlabelled", "classes", "codes"),
    [
        ([7, -1, 3, 7], -1, [3, 7], [1, -1, 0, 1]),
        ([1, -1, -1, 1], "auto", [-1, 1], [1, 0, 0, 1]),
        ([2, -1, 0], "none", [-1, 0, 2], [2, 0, 1]),
        ([2, 1, 0], "0", [1, 2], [1, 0, -1]),
        ([2.0, np.nan, 0.0], -1, [0, 2], [1, -1, 0]),
        (["b", "", None, np.nan, "NA", "-1"], -1, ["NA", "b"], [1, -1, -1, -1, 0, -1]),
        ([[0, 1], [0, 0], [1, 0]], -1, [0, 1], [1, -1, 0]),
        (np.array([[4, 2, 4]]), -1, [2, 4], [1, 0, 1]),
    ],
)
def test_single_labels(values, unlabelled, classes, codes):
    options = {} if unlabelled == "auto" else {"unlabelled": unlabelled}
    labels = gp.Graph.from_edges([], labels=values, **options).labels
    assert (labels.classes.tolist(), labels.codes.tolist(), labels.multilabel) == (classes, codes, False)


def test_label_sets():
    labels = clean_labels([[1, 1, 0], [0, 0, 0], [-1, -1, -1], [np.nan] * 3], names=["z", "a", "m"])
    assert labels.multilabel and labels.known.tolist() == [True, True, False, False]
    assert labels.classes.tolist() == ["a", "m", "z"] and labels.matrix.toarray()[0].tolist() == [1, 0, 1]
    ragged = gp.Graph.from_edges(PATH, labels=[["a", "b"], [], ["b"], ["a"]]).labels
    assert ragged.matrix.toarray().tolist() == [[1, 1], [0, 0], [0, 1], [1, 0]] and ragged.known.all()


def test_missing_features_get_the_mean_and_the_input_is_left_alone():
    values = np.array([[1, 0], [np.nan, 0], [3, 0], [8, np.nan]], np.float32)
    for given in (values, sp.csr_array(values), np.ma.array(np.nan_to_num(values, nan=99), mask=np.isnan(values))):
        graph = gp.Graph.from_edges(PATH, given)
        assert graph.features.tolist() == [[1, 0], [4, 0], [3, 0], [8, 0]] and graph.dropped["filled_values"] == 2
    assert np.isnan(values).sum() == 2


def test_split_forms():
    masks = np.array([[1, 1, 0, 0], [0, 1, 1, 0]], bool)
    for form in (masks, masks.T, masks.astype(int), [[0, 1], [1, 2]], list(masks)):
        assert gp.Graph.from_edges(PATH, train=form).splits.train.tolist() == masks.tolist()
    assert gp.Graph.from_edges(PATH, train=[[0], [1, 2]]).splits.train.sum(axis=1).tolist() == [1, 2]
    for form in (pd.Index([1, 0]), pd.Series([0, 1], [7, 8]), [1, 1, np.nan, 0], pd.Series([1, 1, 0, 0])):
        for edges in (PATH, pd.DataFrame(PATH)):
            assert gp.Graph.from_edges(edges, train=form).splits.train.tolist() == masks[:1].tolist()
    graph = gp.Graph.from_edges(PATH, labels=list("aabc"), test=[3])
    assert graph.visible_labels(0).classes.tolist() == ["a", "b"] and graph.visible_labels("none").known.all()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"edges": []}, "empty"),
        ({"edges": [(0, 1), (2,)]}, "two ends"),
        ({"edges": [(0.5, 1), (1, 2), (2, 3)]}, "whole"),
        ({"edges": [(0, -1), (1, 2), (2, 3)]}, "node -1"),
        ({"edges": sp.csr_array((3, 4))}, "square"),
        ({"edges": [("a", "b")], "labels": [0, 1]}, "not row numbers"),
        ({"edges": pd.DataFrame({"source": [1e18], "target": [2e18]})}, "digits may be lost"),
        ({"features": np.ones((3, 2))}, "node 3, which is out of range"),
        ({"features": np.ones((4, 2)), "labels": [0] * 5}, "4 in features, 5 in labels"),
        ({"features": [[1], [np.inf], [0], [0]]}, "infinity"),
        ({"features": sp.coo_array((4, 10**12))}, "TB"),
        ({"labels": np.full((4, 2), 2)}, "0 and 1"),
        ({"ids": list("abca")}, "twice"),
        ({"num_nodes": 10**12}, "limit"),
        ({"labels": [np.inf, 0.5, 1, 1]}, "infinity"),
        ({"labels": [0, 1, 2, 3], "unlabelled": [0, 1]}, "one value"),
        ({"train": [1, [2, 3]]}, "a list of nodes"),
        ({"train": [9]}, "node 9"),
        ({"train": [True, False], "num_nodes": 4}, "mask"),
    ],
)
def test_bad_input_is_named(given, message):
    with pytest.raises(gp.InputError, match=message):
        gp.Graph.from_edges(**{"edges": PATH, **given})


def test_the_one_line_form():
    graph = gp.Graph.from_edges([(0, 1), (1, 0), (1, 1), (1, 2), (1, 2), (1, 2)], [1, np.nan, 2], [0, 1, -1])
    assert str(graph.summary()) == (
        "3 nodes, 2 edges (directed), 1 feature, 2 classes on 2 nodes (-1 taken as unlabelled); "
        "the simple graph leaves out 1 self-loop, 2 repeated edges, 1 reverse edge; filled 1 missing feature value"
    )
    assert str(gp.Graph.from_edges([(0, 1)]).summary()) == "2 nodes, 1 edge (two-sided), no features, no labels"
