"""A store holds the same graph as its input, whether it was built in memory or in chunks."""

import gzip
import json
import shutil
from dataclasses import fields, replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import graphprobe as gp
from graphprobe.data import StoredEdgeSplit
from graphprobe.io import spilling


@pytest.fixture
def in_chunks(monkeypatch):
    """Stream however small the input is, and fail if it is not streamed."""
    calls, write = [], spilling._GrowingArray.append
    monkeypatch.setattr(spilling, "FROM_BYTES", 0)
    monkeypatch.setattr(spilling, "CHUNK", 97)
    monkeypatch.setattr(spilling._GrowingArray, "append", lambda *given: calls.append(None) or write(*given))
    yield
    assert calls


def assert_same(stored, plain):
    assert stored.summary() == plain.summary()
    assert sp.issparse(stored.features) == sp.issparse(plain.features)
    assert stored.feature_names == plain.feature_names
    np.testing.assert_array_equal(stored.node_ids, plain.node_ids)
    for name in ("indptr", "indices"):
        np.testing.assert_array_equal(getattr(stored.simple, name), getattr(plain.simple, name))
    if plain.features is not None:
        np.testing.assert_allclose(*(sp.csr_array(each.features).toarray() for each in (stored, plain)), rtol=1e-6)
    for name in ("labels", "splits", "edge_split"):
        assert (getattr(stored, name) is None) == (getattr(plain, name) is None)
        for field in fields(getattr(plain, name)) if getattr(plain, name) is not None else ():
            np.testing.assert_array_equal(*(getattr(getattr(each, name), field.name) for each in (stored, plain)))


@pytest.mark.parametrize("density", [None, 0.05, 1])
@pytest.mark.parametrize("seed", range(2))
def test_an_npz_streams_to_the_same_graph(tmp_path, in_chunks, density, seed):
    random = np.random.default_rng(seed)
    edges = (60 * random.random((2, 1500)) ** 2).astype(int)  # hubs, loops, repeats and both directions
    arrays = {"edge_index": edges.T if seed else edges}
    if density:
        x = random.normal(size=(70, 30)) * (random.random((70, 30)) < density)
        x[3, 4] = x[50, 4] = np.nan
        arrays |= {"x": x, "y": random.integers(-1, 3, 70), "test_mask": random.random((70, 2)) < 0.2}
    (np.savez_compressed if seed else np.savez)(tmp_path / "g.npz", **arrays)
    assert_same(gp.convert(tmp_path / "g.npz", tmp_path / "store"), gp.load(tmp_path / "g.npz"))
    assert {path.suffix for path in (tmp_path / "store").iterdir()} == {".npy", ".json"}


@pytest.mark.parametrize("spacing", [1, 10**12])
@pytest.mark.parametrize("with_nodes", [False, True])
def test_an_edge_list_streams_to_the_same_graph(tmp_path, in_chunks, spacing, with_nodes):
    random = np.random.default_rng(0)
    pd.DataFrame(random.integers(3, 300, (500, 2)) * spacing, columns=["from", "to"]).assign(weight=0.5).to_csv(
        tmp_path / "edges.csv", index=False
    )
    nodes = {"id": random.permutation(280) * spacing, "age": random.random(280), "label": random.choice([*"ab"], 280)}
    options = {"nodes": pd.DataFrame(nodes)} if with_nodes else {}
    stored = gp.convert(tmp_path / "edges.csv", tmp_path / "store", **options)
    assert_same(stored, gp.load(tmp_path / "edges.csv", **options))


def test_a_compressed_edge_list_streams_in_many_pieces(tmp_path, in_chunks, monkeypatch):
    monkeypatch.setattr(spilling, "CHUNK", 2**15)
    ends = np.random.default_rng(0).integers(10**12, size=50_000)[
        np.random.default_rng(1).integers(50_000, size=(10**5, 2))
    ]
    text = "# note\nweight\tsource\ttarget\n" + "".join(f"1\t{a}\t{b}\n" for a, b in ends.tolist())
    (tmp_path / "e.tsv.gz").write_bytes(gzip.compress(text.encode(), 1))
    stored = gp.convert(tmp_path / "e.tsv.gz", tmp_path / "store")
    assert set(map(tuple, stored.ids[stored.edges()].tolist())) == {
        (min(e), max(e)) for e in ends.tolist() if e[0] != e[1]
    }
    assert_same(stored, gp.load(tmp_path / "e.tsv.gz"))


def test_a_store_names_the_columns_that_could_be_labels(tmp_path):
    graph = gp.load([(0, 1), (1, 2)], nodes=pd.DataFrame({"id": range(3), "party": list("lrl")}))
    with pytest.raises(gp.InputError, match="Candidate columns: party"):
        gp.convert(graph, tmp_path / "store", features=np.eye(3)).visible_labels(None)


def test_a_large_edge_list_keeps_its_link_split(tmp_path, monkeypatch):
    monkeypatch.setattr(spilling, "FROM_BYTES", 0)
    (tmp_path / "edges.csv").write_text("source,target,split\n0,1,train\n1,2,val\n2,3,test\n")
    assert gp.convert(tmp_path / "edges.csv", tmp_path / "store").edge_split.test.tolist() == [[2, 3]]


def test_a_large_matrix_in_text_is_not_streamed_as_pairs(tmp_path, monkeypatch):
    monkeypatch.setattr(spilling, "FROM_BYTES", 0)
    names = [f"n{number}" for number in range(60)]
    pd.DataFrame(np.random.default_rng(0).integers(1, 99, (60, 60)), names, names).to_csv(tmp_path / "matrix.csv")
    assert gp.convert(tmp_path / "matrix.csv", tmp_path / "store").num_edges == 60 * 59 // 2


def named_graph():
    ring = np.array([(node, (node + 1) % 6) for node in range(6)])
    labels = np.array([[1, 1], [1, 0], [0, 0], [0, 1], [-1, -1], [1, 0]])
    graph = gp.Graph.from_edges(
        ring,
        np.eye(6, 12),
        labels,
        ids=["007", "7", "NA", "é", "=1", "z"],
        class_names=["b", "a"],
        feature_names=[*"abcdefghijkl"],
        train=[0, 1, 2],
        test=[5],
        directed=False,
    )
    return replace(graph, edge_split=StoredEdgeSplit(ring[:1], ring[1:3]))


def test_a_store_keeps_everything(tmp_path):
    assert_same(gp.convert(named_graph(), tmp_path / "store"), named_graph())


def test_a_store_of_format_1_still_opens():
    assert_same(gp.load(Path(__file__).parent / "stores" / "format-1"), named_graph())


def test_commands_give_the_same_results_from_a_store(cli, tmp_path):
    gp.generate("multilabel", nodes=400, density=0.02, output=tmp_path / "g.npz")
    assert cli("convert", tmp_path / "g.npz", "-o", tmp_path / "store").code == 0
    for command in (["score", "--dim", 8], ["score", "--dim", 8, "--task", "link"], ["homophily"], ["influence"]):
        stored, plain = (cli(*command, data, "--format", "csv") for data in (tmp_path / "store", tmp_path / "g.npz"))
        assert stored.code == 0
        assert stored.out == plain.out


def test_a_failure_leaves_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.setattr(spilling, "FROM_BYTES", 0)
    np.savez(tmp_path / "g.npz", edge_index=[[0, 1, -2], [1, 2, 0]], y=[0, 1, 0])
    with pytest.raises(gp.InputError, match="out of range"):
        gp.convert(tmp_path / "g.npz", tmp_path / "store")
    assert [path.name for path in tmp_path.iterdir()] == ["g.npz"]


@pytest.fixture(params=["edges.csv", "edges.parquet", "g.npz"])
def large_input(request, tmp_path, monkeypatch):
    monkeypatch.setattr(spilling, "FROM_BYTES", 0)
    monkeypatch.setattr(spilling, "CHUNK", 500)
    edges = pd.DataFrame(np.random.default_rng(0).integers(900, size=(1500, 2)), columns=["source", "target"])
    path = tmp_path / request.param
    writers = {".csv": edges.to_csv, ".parquet": edges.to_parquet, ".npz": lambda path: np.savez(path, edges=edges)}
    writers[path.suffix](path)
    return path


def test_a_disk_without_room_is_refused_before_the_work(large_input, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=5000))
    for data, what in ((large_input, "Converting"), (gp.load(large_input), "The store")):
        with pytest.raises(gp.InputError, match=f"^{what} .*needs at least .* of disk"):
            gp.convert(data, tmp_path / "store")
    assert list(tmp_path.iterdir()) == [large_input]


@pytest.mark.parametrize("room", [100, 6000, 11_000])
def test_a_disk_that_fills_up_gets_the_blame_and_keeps_nothing(large_input, tmp_path, room):
    resource, graph = pytest.importorskip("resource"), gp.load(large_input)
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    for data in (large_input, graph):
        with pytest.raises(gp.InputError, match=r"^Cannot write the store .*File too large"):
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
            try:
                gp.convert(data, tmp_path / "store")
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, before)
        assert list(tmp_path.iterdir()) == [large_input]


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(gp.InputError, match="already exists"):
        gp.convert(named_graph(), tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_damaged_and_newer_stores_get_messages(tmp_path):
    store = tmp_path / "store"
    gp.convert(named_graph(), store)
    (store / "indices.npy").write_bytes((store / "indices.npy").read_bytes()[:-4])
    with pytest.raises(gp.InputError, match="damaged"):
        gp.load(store)
    (store / "graphprobe.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(gp.InputError, match="Upgrade"):
        gp.load(store)
