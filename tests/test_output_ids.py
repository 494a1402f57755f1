"""Ids come back in the type that they were given in, so that a result joins to the user's own table."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import graphprobe as gp
from graphprobe.io.tables.ids import spell_integers


def customers(id_type):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"id": 1000 + 7 * np.arange(200), "age": rng.normal(size=200), "label": np.arange(200) % 2})
    return table.assign(device=[f"d{n}" for n in rng.integers(0, 40, 200)]).astype({"id": id_type})


@pytest.mark.parametrize("id_type", [int, str])
def test_ids_keep_their_type_beside_the_values_that_link_them(tmp_path, id_type):
    table = customers(id_type)
    graph = gp.load(table, link_by="device")
    fitted = gp.fit(graph, "trees", save=tmp_path / "m.model", predictions=tmp_path / "p.parquet")
    gp.convert(graph, tmp_path / "g.store")
    for found in (
        pd.DataFrame(fitted.predictions),
        pd.read_parquet(tmp_path / "p.parquet"),
        gp.predict(tmp_path / "m.model", table).to_frame(),
        gp.graph_features(tmp_path / "g.store").to_frame(),
    ):
        assert sorted(found["id"].tolist()) == sorted(table["id"].tolist())


def test_a_result_for_every_kind_of_node_keeps_each_type(tmp_path):
    table = customers(int)
    graph = gp.load(table, link_by="device")
    expected = [*table["id"], *sorted(set(table["device"]))]
    assert gp.embed(graph, dim=4, components="structure", output=tmp_path / "e.npz").ids.tolist() == expected
    assert gp.homophily(graph, per_node=tmp_path / "h.parquet").per_node.columns()["id"].tolist() == expected
    for saved in (np.load(tmp_path / "e.npz")["ids"], pd.read_parquet(tmp_path / "h.parquet")["id"]):
        assert saved.tolist() == list(map(str, expected))  # a file's column has one type


def test_each_side_of_a_link_keeps_its_type():
    rng = np.random.default_rng(0)
    users, items = rng.integers(1, 80, 900), [f"m{n}" for n in rng.integers(0, 50, 900)]
    graph = gp.load(pd.DataFrame({"user": users, "item": items}))
    found = gp.fit(graph, task="link", pairs=pd.DataFrame({"user": users[:3], "item": items[:3]})).predictions
    assert (found["source"].tolist(), found["target"].tolist()) == (users[:3].tolist(), items[:3])


def test_only_text_that_survives_as_a_number_counts_as_one():
    numbers, others = ["0", "-7", str(2**63 - 1)], ["007", "-0", "1.0", "+1", "7a", str(2**63), "1" + "0" * 19]
    assert spell_integers(pa.array(numbers + others)).tolist() == [True] * 3 + [False] * 7
