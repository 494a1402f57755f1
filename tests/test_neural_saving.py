"""Networks on numbers, on relations and directions, and as saved models."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import graphprobe as gp
from graphprobe.data import Relation, Relations

pytest.importorskip("torch")

NODES = 500
QUICK = {"hidden": 16, "epochs": 40}


def payments(seed=0):
    """Tables whose simple graph is random. The relation tells who is alike, and `amount` follows the neighbours."""
    random = np.random.default_rng(seed)
    y, (source, target) = random.integers(2, size=NODES), random.integers(NODES, size=(2, 4000))
    relation = np.where(y[source] == y[target], "device", "call")
    x = random.normal(size=NODES)
    nodes = pd.DataFrame({"id": [f"n{each}" for each in range(NODES)], "x": x, "weak": y + random.normal(size=NODES)})
    nodes["sum"] = np.where(random.random(NODES) < 0.2, np.nan, random.lognormal(0, 3, NODES))
    edges = pd.DataFrame({"source": nodes.id.values[source], "target": nodes.id.values[target], "relation": relation})
    around = np.bincount(source, x[target], NODES) / np.bincount(source, minlength=NODES).clip(1)
    return edges, nodes, y, np.exp(5 * around)


@pytest.mark.parametrize("batch_size", [None, 100])
def test_sage_tells_relations_apart(batch_size):
    edges, nodes, y, _ = payments()
    graph = gp.load(edges, nodes=nodes.assign(label=y))
    plain = replace(graph, relations=Relations.plain(graph.simple))
    options = QUICK | {"batch_size": batch_size, "epochs": 15 if batch_size else 40}
    assert gp.fit(graph, "sage", **options).test > 0.95 > 0.85 > gp.fit(plain, "sage", **options).test


def test_sage_sees_which_way_edges_point():
    random = np.random.default_rng(0)
    y, pairs = random.integers(2, size=NODES), random.integers(NODES, size=(4000, 2), dtype=np.int32)
    pairs = np.where((y[pairs[:, 0]] > y[pairs[:, 1]])[:, None], pairs[:, ::-1], pairs)
    plain = gp.Graph.from_edges(pairs, random.normal(size=(NODES, 2)), y, directed="no")
    directed = replace(plain, relations=Relations(NODES, [Relation(tuple(pairs.T), directed=True)]))
    assert gp.fit(directed, "sage", **QUICK).test > 0.9 > 0.65 > gp.fit(plain, "sage", **QUICK).test


def test_networks_fit_a_number_or_refuse_it():
    edges, nodes, _, amount = payments()
    graph = gp.load(edges.drop(columns="relation"), nodes=nodes.assign(label=amount))
    sage, mlp = gp.fit(graph, "sage,mlp", hidden=16, epochs=100).models
    assert sage.test > 0.6 > 0.1 > mlp.test
    with pytest.raises(gp.InputError, match="lanc needs classes"):
        gp.fit(graph, "lanc")


@pytest.mark.parametrize(
    ("model", "target", "batch_size"),
    [("mlp", 2, None), ("gcn", 3, None), ("sage", 2, None), ("sage", 3, 100), ("gat", 2, None), ("h2gcn", 2, None)],
)
def test_predict_repeats_the_predictions_of_the_fit(model, target, batch_size, tmp_path):
    edges, nodes, *_ = data = payments()
    labelled = nodes.assign(label=data[target])
    options = {
        "hidden": 8,
        "epochs": 5,
        "batch_size": batch_size,
        "save": tmp_path / "m",
        "predictions": tmp_path / "p.csv",
    }
    gp.fit(edges, model, nodes=labelled, **options)
    fitted = pd.read_csv(tmp_path / "p.csv").drop(columns="part").set_index("id")
    # h2gcn samples the two-step neighbours of a busy node, by their order.
    for table in (labelled, nodes if model == "h2gcn" else nodes[::-1]):
        again = gp.predict(tmp_path / "m", edges, nodes=table).to_frame().set_index("id").loc[fitted.index]
        pd.testing.assert_frame_equal(again, fitted, check_dtype=False, check_index_type=False, rtol=1e-4)


def test_a_deep_network_is_saved_with_its_batch_norms(tmp_path, monkeypatch):
    from neural_cases import DEEP, probabilities

    monkeypatch.setattr("graphprobe.models.neural.fitting.architectures", lambda *_: [DEEP])
    edges, nodes, y, _ = payments()
    fitted = gp.fit(edges, "gcn", nodes=nodes.assign(label=y), epochs=5, save=tmp_path / "m")
    again = gp.predict(tmp_path / "m", edges, nodes=nodes).to_frame()
    np.testing.assert_allclose(again.select_dtypes("floating"), probabilities(fitted), atol=1e-5)


def test_a_saved_network_scores_another_graph(tmp_path):
    (edges, nodes, y, _), (new_edges, new_nodes, new_y, _) = payments(0), payments(1)
    gp.fit(edges, "sage", nodes=nodes.assign(label=y), save=tmp_path / "m", **QUICK)
    new_nodes.loc[3, "x"] = 9999
    for given in (new_edges, new_edges[new_edges.relation == "device"]):
        found = gp.predict(tmp_path / "m", given, nodes=new_nodes).to_frame().set_index("id").loc[new_nodes.id]
        assert np.mean(found.predicted == new_y) > (0.9 if given is new_edges else 0.6)


def test_a_network_without_features_is_not_saved(tmp_path):
    edges, nodes, y, _ = payments()
    with pytest.raises(gp.InputError, match="Without features, gcn"):
        gp.fit(edges, "gcn", nodes=nodes[["id"]].assign(label=y), save=tmp_path / "m")
    assert not (tmp_path / "m").exists()
