"""A store gives back the whole graph, and a damaged one is refused."""

import json
import mmap
import os
import shutil
from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

import graphprobe as gp
from graphprobe.data import (
    Adjacency,
    Graph,
    Labels,
    NodeKinds,
    NodeSplits,
    Numbers,
    Relation,
    Relations,
    Schema,
    StoredEdgeSplit,
    checksums,
)
from graphprobe.data.schema import UNUSED, ColumnRole, Decision
from graphprobe.data.store import MANIFEST, drafting, read_store, save_graph

STORES = Path(__file__).parent / "stores"
RING = Adjacency.from_ends(np.arange(6), (np.arange(6) + 1) % 6, 6)


def whole_graph():
    """The graph in stores/format-2."""
    amounts = {"price / €": np.float32([1, 2.5, np.nan, 4]), "": np.float32([0, 1, 2, 3])}
    bought = (np.int32([0, 0, 1, 2]), np.int32([3, 3, 4, 5]))
    relations = [
        Relation(bought, "../bought", True, ("user", "item"), amounts, np.array([1e9, 1e9 + 0.5, np.nan, 0])),
        Relation((np.int32([0, 1, 2]), np.int32([1, 0, 2])), "follows", True, ("user", "user")),
        Relation(Adjacency.from_ends(np.array([3]), np.array([4]), 6), "like", False, ("item", "item")),
        Relation(Adjacency.from_ends(np.array([5]), np.array([4]), 6, True), "Like", True, ("item", "item")),
    ]
    return Graph(
        Relations(6, relations),
        features=np.arange(12, dtype=np.float32).reshape(6, 2),
        labels=Labels.from_codes(np.array([1, 0, 1, -1, -1, -1]), np.array(["a", "é"])),
        splits=NodeSplits(*np.eye(3, 6, dtype=bool)[:, None]),
        edge_split=StoredEdgeSplit(*np.int32([[[0, 3]], [[1, 4]], [[0, 5]], [[1, 5]]])),
        ids=np.array(["007", "7", "NA", "7", "=1", "z"]),
        kinds=NodeKinds(("user", "item"), np.int16([0, 0, 0, 1, 1, 1])),
        times=np.array([1, 2, 3, np.nan, 5, 6]),
        schema=Schema(
            (ColumnRole("users.csv", "age", "feature", "numbers", "nodes", "number"),),
            (Decision("directed", "follows", True, "as asked"), Decision("unlabelled", "plan", "-1", "the default")),
            ("age", "size"),
            ("plan",),
        ),
        cleaning={"filled_values": 2},
    )


def stored(graph, target):
    with drafting(target) as draft:
        save_graph(graph, draft)
    return read_store(target)


def leaves(value, place=""):
    """Every array and plain value in a graph, with where it is."""
    if isinstance(value, Relations):
        value = (value.num_nodes, *value, value.simple())
    elif sp.issparse(value):
        value = (value.shape, value.data, value.indices, value.indptr)
    elif is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value) if field.name != "files"}
    if isinstance(value, Mapping | tuple):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from leaves(item, f"{place}/{key}")
    else:
        yield place, value


def assert_same(found, expected):
    for (place, one), (other_place, other) in zip(leaves(found), leaves(expected), strict=True):
        assert (place, type(one)) == (other_place, type(other))
        np.testing.assert_array_equal(one, other, place, strict=True)


def flips(file, bits):
    """Flip each of these bits in turn, and mend the file at the end."""
    sound = file.read_bytes()
    with file.open("r+b", buffering=0) as opened:
        for bit in bits:
            os.pwrite(opened.fileno(), bytes([sound[bit // 8] ^ 1 << bit % 8]), bit // 8)
            yield bit
            os.pwrite(opened.fileno(), bytes([sound[bit // 8]]), bit // 8)


def assert_refused(store, message="damaged"):
    with pytest.raises(gp.InputError, match=message):
        read_store(store)


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(STORES / "format-1", tmp_path / "old")


@pytest.fixture
def new(tmp_path):
    return shutil.copytree(STORES / "format-2", tmp_path / "new")


@pytest.mark.parametrize(
    "graph",
    [
        whole_graph(),
        Graph.plain(RING, numbers=Numbers(np.array([0.1, np.nan, 2, 3, 4, 5])), features=sp.eye_array(6, format="csr")),
        Graph.plain(Adjacency(np.zeros(4, np.int64), np.empty(0, np.int32))),
    ],
)
def test_a_store_keeps_everything_and_maps_it(tmp_path, graph):
    opened = stored(graph, tmp_path / "store")
    assert_same(opened, graph)
    assert set(opened.files) == set((tmp_path / "store").iterdir())
    for place, value in leaves(opened):
        if isinstance(value, np.ndarray):
            while isinstance(value.base, np.ndarray):
                value = value.base
            assert isinstance(value, np.memmap) and isinstance(value.base, mmap.mmap), place


def test_the_committed_store_of_format_2_opens():
    graph = gp.load(STORES / "format-2")
    assert_same(replace(graph, source="DATA"), whole_graph())
    assert [graph.dropped[key] for key in ("self_loops", "repeated_edges", "merged_directions")] == [1, 1, 1]


@pytest.mark.parametrize("relations", [Relations.plain(RING), Relations(6, [Relation(RING)])])
def test_a_plain_graph_is_stored_once(tmp_path, relations):
    graph = stored(Graph(relations), tmp_path / "store")
    assert {file.name for file in graph.files} == {MANIFEST, "indptr.npy", "indices.npy"}
    assert graph.relations["edges"].pairs is graph.simple


def test_opening_sorts_nothing(monkeypatch):
    monkeypatch.delattr("graphprobe.data.relations.simple_adjacency")
    assert read_store(STORES / "format-2").summary().edges == 6


def test_arrays_built_in_the_draft_are_renamed(tmp_path):
    def graph(keep):
        source, target = keep("5.npy", np.int32([0, 1, 2])), keep("6.npy", np.int32([1, 2, 2]))
        amount = keep("7.npy", np.float32([1, 2, 3]))
        return Graph(Relations(3, [Relation((source, target), amounts={"paid": amount, "again": amount})]))

    def in_draft(name, values):
        np.save(draft / name, values)
        inodes.append((draft / name).stat().st_ino)
        return np.asarray(np.load(draft / name, mmap_mode="r"))

    inodes = []
    with drafting(tmp_path / "store") as draft:
        built = graph(in_draft)
        save_graph(built, draft)
    opened = read_store(tmp_path / "store")
    assert_same(opened, graph(lambda name, values: values))
    names = ("source", "target", "amounts.0")
    assert [(tmp_path / "store" / f"relations.0.{name}.npy").stat().st_ino for name in names] == inodes
    assert set(opened.files) == set((tmp_path / "store").iterdir())


@pytest.mark.parametrize("view", [np.transpose, np.flipud, lambda x: x.reshape(6, -1)[:, :2], lambda x: x.view("i4")])
@pytest.mark.parametrize("order", "CF")
def test_a_view_of_a_file_in_the_draft_is_written(tmp_path, view, order):
    values = np.arange(36, dtype=np.float32).reshape(6, 6).copy(order)
    with drafting(tmp_path / "store") as draft:
        np.save(draft / "built.npy", values)
        save_graph(Graph.plain(RING, features=view(np.load(draft / "built.npy", mmap_mode="r"))), draft)
    np.testing.assert_array_equal(read_store(tmp_path / "store").features, view(values), strict=True)


@pytest.mark.parametrize("piece", [checksums.PIECE, 50])
def test_a_flipped_bit_in_any_file_is_refused(tmp_path, monkeypatch, piece):
    monkeypatch.setattr(checksums, "PIECE", piece)
    monkeypatch.setattr(checksums, "_BUFFER", 16)
    random = np.random.default_rng(piece)
    for file in stored(whole_graph(), tmp_path / "store").files:
        bits = 8 * file.stat().st_size
        for _ in flips(file, [0, bits - 1, *random.integers(bits, size=6).tolist()]):
            assert_refused(tmp_path / "store", f"damaged.*{file.name}" if file.suffix == ".npy" else "damaged")
    assert_same(read_store(tmp_path / "store"), whole_graph())


def test_a_flipped_bit_anywhere_in_the_manifest_is_refused(new):
    text = (new / MANIFEST).read_bytes()
    version = 8 * (text.index(b'"format": 2') + 10)
    for _ in flips(new / MANIFEST, [*range(0, 8 * len(text), 9), *range(version, version + 8)]):
        assert_refused(new)


def test_a_manifest_may_get_other_line_ends(new):
    (new / MANIFEST).write_text((new / MANIFEST).read_text(), newline="\r\n")
    assert_same(read_store(new), whole_graph())


@pytest.mark.parametrize("name", ["format-1", "format-2"])
def test_a_cut_longer_or_missing_file_is_refused(tmp_path, name):
    store = shutil.copytree(STORES / name, tmp_path / name)
    for file in sorted(store.iterdir()):
        sound = file.read_bytes()
        for damaged in (sound[:-2], sound[:40], b"", sound + bytes(8)):
            file.write_bytes(damaged)
            assert_refused(store)
        file.unlink()
        assert_refused(store)
        file.write_bytes(sound)
    read_store(store)


def test_swapped_files_are_refused(new):
    (new / "splits.val.npy").rename(new / "aside")
    (new / "splits.test.npy").rename(new / "splits.val.npy")
    (new / "aside").rename(new / "splits.test.npy")
    assert_refused(new, "splits.val.npy, splits.test.npy")


def test_a_newer_format_asks_for_an_upgrade(new):
    (new / MANIFEST).write_text(checksums.json_with_checksum({"format": 3}))
    assert_refused(new, "Upgrade")


def test_format_1_opens_whole_and_converts(old, tmp_path):
    manifest = json.loads((old / MANIFEST).read_text())
    manifest["origins"] = [["e.csv", "a, b", "edges"], ["n.csv", "born", "not used: dates"]]
    manifest["dropped"] |= {"self_loops": 2, "weights": 3, "absent_nodes": 1}
    (old / MANIFEST).write_text(json.dumps(manifest | {"label_candidates": ["party"]}))
    graph = read_store(old)
    columns = (ColumnRole("e.csv", "a, b", "edges"), ColumnRole("n.csv", "born", UNUSED, "dates"))
    assert graph.schema == Schema(columns, (), tuple("abcdefghijkl"), ("party",))
    assert graph.dropped == manifest["dropped"]
    assert graph.edges().tolist() == [[0, 1], [0, 5], [1, 2], [2, 3], [3, 4], [4, 5]]
    assert graph.ids.tolist() == ["007", "7", "NA", "é", "=1", "z"]
    assert graph.features.toarray().tolist() == np.eye(6, 12).tolist()
    assert graph.labels.matrix.toarray().tolist() == [[1, 1], [0, 1], [0, 0], [1, 0], [0, 0], [0, 1]]
    assert graph.splits.test.tolist() == [[False] * 5 + [True]]
    assert graph.edge_split.test.tolist() == [[1, 2], [2, 3]]

    gp.convert(old, tmp_path / "converted")
    assert_same(read_store(tmp_path / "converted"), graph)
    assert_same(read_store(old), graph)
    assert json.loads((tmp_path / "converted" / MANIFEST).read_text())["format"] == 2


@pytest.mark.filterwarnings("ignore:Reading `.npy`", "ignore:Data type alias", "ignore:invalid escape")
@pytest.mark.parametrize("name", ["indptr.npy", "indices.npy"])
def test_no_flipped_bit_changes_the_adjacency_of_format_1(old, name):
    header = 8 * 128
    for _ in flips(old / name, range(header, 8 * (old / name).stat().st_size)):
        assert_refused(old)
    for _ in flips(old / name, range(8 * 72)):  # the rest of the header is padding
        try:
            simple = read_store(old).simple
        except gp.InputError:
            continue
        assert_same(simple, RING)  # such as "<i4" turned into "=i4"


@pytest.mark.parametrize(
    ("name", "place", "value", "message"),
    [
        ("indices", slice(4, 6), [3, 1], "row of the adjacency is out of order"),
        ("indices", 1, 4, "not symmetric"),
        ("features.indices", 5, 12, "features is out of range"),
        ("features.indptr", 2, 4, "offsets of the features"),
        ("features.data", 5, np.inf, "infinity"),
        ("labels.indices", 4, -1, "labels is out of range"),
        ("labels.indices", 0, 1, "row of the labels"),
        ("labels.indptr", 0, 1, "offsets of the labels"),
        ("labels.known", 0, 0, "which nodes are labelled"),
        ("splits.test", (0, 5), 3, "true and false"),
        ("edge_split.val", (0, 1), 6, "does not exist"),
        ("edge_split.test", (1, 1), 0, "not an edge"),
        ("ids", 0, 2**21, "not text"),
    ],
)
def test_format_1_is_checked_for_sense(old, name, place, value, message):
    read_store(old)
    array = np.load(old / f"{name}.npy")
    array.view({"b": "u1", "U": "u4"}.get(array.dtype.kind, array.dtype))[place] = value
    np.save(old / f"{name}.npy", array)
    assert_refused(old, message)


@pytest.mark.parametrize("name", ["ids", "features.data", "labels.known", "splits.val", "edge_split.test"])
def test_format_1_is_checked_for_shapes(old, name):
    np.save(old / f"{name}.npy", np.load(old / f"{name}.npy")[..., :-1].copy())
    assert_refused(old, f"{name} has shape")


def test_format_1_with_one_class_a_node_needs_one_for_each(old):
    (old / MANIFEST).write_text((old / MANIFEST).read_text().replace('"multilabel": true', '"multilabel": false'))
    assert_refused(old, "which nodes are labelled")
