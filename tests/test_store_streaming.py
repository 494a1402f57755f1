"""Tables that go through the disk make the same store, to the byte, as those read in memory."""

import json
import mmap
from importlib import import_module
from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import graphprobe as gp
from graphprobe.data import store
from graphprobe.io import sides, spilling
from graphprobe.io.edge_rows import EdgeRows


def payments(rows=3000, nodes=200, seed=0):
    random = np.random.default_rng(seed)
    ids = np.array([f"acct-{number:x}" for number in random.permutation(10 * nodes)[:nodes]])
    source, target = ids[(nodes * random.random((2, rows)) ** 2).astype(int)]
    columns = {"source": source, "target": target, "amount": random.lognormal(3, 1, rows).round(2)}
    columns["time"] = np.datetime64("2024-01-01T00:00:00") + random.integers(10**7, size=rows)
    columns["relation"] = random.choice(["card", "wire", "refund"], rows, p=[0.9, 0.09, 0.01])
    return pd.DataFrame(columns), ids


def with_gaps(edges):
    late = edges.index % 7 + edges.index > 2500
    return edges.assign(**{name: edges[name].mask(late) for name in ("amount", "time", "relation")})


def numbered(edges):
    codes = pd.factorize(pd.concat([edges.source, edges.target]))[0].reshape(2, -1)
    return edges.assign(source=codes[0], target=codes[1])


def mirrored(edges):
    return pd.concat([edges, edges.rename(columns={"source": "target", "target": "source"})], ignore_index=True)


VARIANTS = {
    "plain": lambda edges: edges,
    "gaps": with_gaps,
    "mirrored": mirrored,
    "categories": lambda edges: edges.astype(dict.fromkeys(["source", "target", "relation"], "category")),
    "long ids": lambda edges: edges.assign(source="0x" * 33 + edges.source, target="0x" * 33 + edges.target),
    "two sides": lambda edges: edges.assign(target="shop " + edges.target),
    "numbers": lambda edges: numbered(edges).rename(columns={"source": "user_id", "target": "friend_id"}),
    "local style": lambda edges: edges.assign(
        amount="$" + edges.amount.astype(str), time=edges.time.dt.strftime("%d/%m/%Y %H:%M"), memo=edges.source + ",\n"
    ),
    "link split": lambda edges: edges.assign(split=np.resize(["train"] * 5 + ["val", "test"], len(edges))),
}


def write(edges, folder, form):
    if form == "csv":
        edges.to_csv(folder / "edges.csv", index=False)
    elif form == "parquet":
        edges.to_parquet(folder / "edges.parquet", row_group_size=700)
    else:
        (folder / "edges.parts").mkdir()
        for start in range(0, len(edges) + 1, 1000):  # the last part is empty
            edges[start : start + 1000].to_parquet(folder / "edges.parts" / f"part-{start:05}.parquet", index=False)
    return folder / f"edges.{form}"


def stream(monkeypatch, chunk):
    """Stream however small the input is. The list fills with the tables that went through the disk."""
    tables, mapped = [], spilling.mapped_tables
    monkeypatch.setattr(spilling, "FROM_BYTES", 0)
    monkeypatch.setattr(spilling, "CHUNK", chunk)
    monkeypatch.setattr(spilling, "mapped_tables", lambda given: tables.extend(found := mapped(given)) or found)
    return tables


def manifest(folder):
    """It holds the checksum of every array."""
    return json.loads((folder / "graphprobe.json").read_text())


@pytest.mark.parametrize(
    ("variant", "form"), [*product(VARIANTS, ["csv", "parquet"]), ("gaps", "parts"), ("categories", "parts")]
)
def test_a_streamed_table_makes_the_same_store(tmp_path, monkeypatch, variant, form):
    edges, ids = payments()
    path = write(VARIANTS[variant](edges), tmp_path, form)
    nodes = pd.DataFrame({"id": ids, "age": np.arange(200) % 50 / 2, "label": np.resize(["good", "bad"], 200)})
    nodes.to_parquet(tmp_path / "nodes.parquet")
    options = {} if variant in ("long ids", "numbers") else {"nodes": tmp_path / "nodes.parquet"}
    whole = gp.convert(gp.load(path, **options), tmp_path / "whole")
    assert all(each.times is not None and list(each.amounts) == ["amount"] for each in whole.relations)
    assert len(whole.relations) >= 3

    tables = stream(monkeypatch, 450)
    gp.convert(path, tmp_path / "streamed", **options)
    assert sum(map(len, tables)) >= len(edges)
    assert manifest(tmp_path / "streamed") == manifest(tmp_path / "whole")


def test_text_in_many_pieces_keeps_its_separator_and_the_type_of_its_ids(tmp_path, monkeypatch):
    ends = np.random.default_rng(0).integers(5000, size=(200_000, 2))
    text = "".join(f"{user}::{film}::4\n" for user, film in ends.tolist()) + "007::7::5\n"
    (path := tmp_path / "ratings.dat").write_text(text)
    gp.convert(gp.load(path, bipartite=False), tmp_path / "whole")
    tables = stream(monkeypatch, 2**16 + 1)
    assert "007" in gp.convert(path, tmp_path / "streamed", bipartite=False).ids
    assert len(tables) > 2
    assert manifest(tmp_path / "streamed") == manifest(tmp_path / "whole")


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_neither_the_table_nor_the_rows_are_held_in_memory(tmp_path, monkeypatch, form):
    rows, held, graphs = 300_000, [], []
    path, writer = tmp_path / f"edges.{form}", import_module(f"pyarrow.{form}")
    table = pa.concat_tables([pa.table(payments(rows // 10)[0])] * 10)
    (writer.write_csv if form == "csv" else writer.write_table)(table, path)
    stream(monkeypatch, 2**15)
    append, save, before = spilling._GrowingArray.append, store.save_graph, pa.total_allocated_bytes()
    monkeypatch.setattr(
        spilling._GrowingArray, "append", lambda *given: held.append(pa.total_allocated_bytes()) or append(*given)
    )
    monkeypatch.setattr("graphprobe.io.convert.save_graph", lambda *given: graphs.append(given[0]) or save(*given))
    gp.convert(path, tmp_path / "store", threads=1)
    assert max(held) - before < 4 * rows < table.nbytes / 10
    arrays = [array for each in graphs[0].relations for array in (*each.pairs, each.times, each.amounts["amount"])]
    assert sum(map(len, arrays)) == 4 * rows
    for array in arrays:
        while isinstance(array, np.ndarray):
            array = array.base
        assert isinstance(array, mmap.mmap)


@pytest.mark.parametrize("chunk", [37, 10**6])
def test_pairs_are_counted_as_by_their_definition(tmp_path, monkeypatch, chunk):
    source, target = np.random.default_rng(0).integers(30, size=(2, 500))
    pairs = set(zip(source.tolist(), target.tolist(), strict=True))
    out, into = (np.bincount(ends) for ends in zip(*pairs, strict=True))
    expected = sum(a == b for a, b in pairs), sum((b, a) in pairs for a, b in pairs if a != b), out @ into / len(pairs)
    monkeypatch.setattr(spilling, "CHUNK", chunk)
    with spilling.to_folder(tmp_path):
        assert sides._count_pairs(EdgeRows(source, target), 30) == expected
