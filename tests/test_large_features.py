"""Graph features and blends give the same answers when they go through the disk, a few columns and rows at a time."""

import numpy as np
import pandas as pd
import pytest
from pyarrow import parquet
from table_cases import accounts

import graphprobe as gp
from graphprobe.compute.machines import open_backend
from graphprobe.data import large_tables
from graphprobe.features import column_values, quantities
from graphprobe.features.extractor import Extractor
from graphprobe.features.known import Known
from graphprobe.models import blend
from graphprobe.render import columns


@pytest.fixture(scope="module")
def graph():
    edges, nodes = accounts()
    edges["time"] = np.datetime64("2024-01-01T00:00:00") + np.random.default_rng(0).integers(10**7, size=len(edges))
    return gp.load(edges, nodes=nodes)


def as_if_large(monkeypatch):
    monkeypatch.setattr(large_tables, "IN_MEMORY", 0)
    monkeypatch.setattr(large_tables, "VALUES_AT_ONCE", 20_000)
    monkeypatch.setattr(large_tables, "_ROWS_IN_CACHE", 50)
    monkeypatch.setattr(column_values, "SPREAD_VALUES", 0)
    monkeypatch.setattr(column_values, "LEAST_SPREAD", 4)
    monkeypatch.setattr(column_values, "_ROWS_AT_ONCE", 250)
    monkeypatch.setattr(quantities, "_ROWS_AT_ONCE", 250)
    monkeypatch.setattr(quantities, "_EDGES_AT_ONCE", 1000)
    monkeypatch.setattr(columns, "PIECE_VALUES", 30_000)


@pytest.mark.parametrize("name", ["f.parquet", "f.csv", "parts", "parts.v2/"])
def test_features_are_written_in_pieces_with_the_same_values(cli, tmp_path, monkeypatch, graph, name):
    expected = gp.graph_features(graph).to_frame()
    gp.convert(graph, tmp_path / "store")
    as_if_large(monkeypatch)
    assert cli("features", tmp_path / "store", "--output", f"{tmp_path}/{name}").code == 0
    found = (pd.read_csv if name == "f.csv" else pd.read_parquet)(tmp_path / name)
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-5, atol=1e-6)
    assert {path.name for path in tmp_path.iterdir()} == {"store", name.rstrip("/")}
    if name == "f.parquet":
        assert parquet.ParquetFile(tmp_path / name).num_row_groups > 2
    elif name != "f.csv":
        assert len(list((tmp_path / name).glob("part-*.parquet"))) > 2


def test_parts_never_join_other_files(tmp_path, graph):
    gp.graph_features(graph, output=tmp_path)
    with pytest.raises(gp.InputError, match="already exists"):
        gp.graph_features(graph, output=tmp_path)
    with pytest.raises(gp.InputError, match="does not exist"):
        gp.graph_features(graph, output=tmp_path / "no" / "parts")
    assert [path.name for path in tmp_path.iterdir()] == ["part-00000.parquet"]


def test_a_large_table_lies_on_disk_unless_there_is_no_room(tmp_path, monkeypatch):
    as_if_large(monkeypatch)
    values = np.random.default_rng(0).random((900, 70), np.float32)
    for folder, blocks in ((tmp_path, 4), (tmp_path / "absent", 1)):
        table = large_tables.empty_table(*values.shape, folder=folder)
        table[:] = values
        large_tables.release(table)
        found = [block for _, block in large_tables.row_blocks(table)]
        assert len(found) == blocks
        np.testing.assert_array_equal(np.vstack(found), values)
        for rows in (np.array([3, 5, 4, 6]), np.arange(0, 900, 7), np.arange(0)):
            np.testing.assert_array_equal(large_tables.take_rows(table, rows), values[rows])


def test_a_blend_fits_and_predicts_the_same_from_the_disk(tmp_path, monkeypatch, graph):
    expected = gp.fit(graph, "trees", save=tmp_path / "a.model").predictions["p_leaves"]
    as_if_large(monkeypatch)
    found = gp.predict(tmp_path / "a.model", graph).predictions["p_leaves"]
    np.testing.assert_allclose(found, expected, atol=1e-5)

    monkeypatch.setattr(blend, "MOST_VALUES", 30_000)
    sampled = gp.fit(graph, "auto", save=tmp_path / "b.model")
    assert "learned from a sample of" in " ".join(sampled.to_text("markdown").split())
    assert sampled.test > gp.fit(graph, "trees", no_graph=True).test + 0.05
    found = gp.predict(tmp_path / "b.model", graph).predictions["p_leaves"]
    np.testing.assert_allclose(found, sampled.predictions["p_leaves"], atol=1e-5)


def test_a_few_rows_get_the_values_that_they_have_among_all(graph):
    nodes = np.arange(0, graph.num_nodes, 2)
    known = Known.draw(nodes, graph.labels.codes[nodes, None].astype(np.float32), 0)
    extractor, _ = Extractor.fit(graph, nodes, ["label"], readable=True)
    few = np.array([17, 4, 599, 4, 250])
    with open_backend() as backend:
        some, every = (extractor.values(backend, graph, known, rows) for rows in (few, np.arange(graph.num_nodes)))
    assert any(step.amount for column in extractor.columns for step in column.path)
    np.testing.assert_allclose(some, every[few], rtol=1e-6)
