"""Directed payments with amounts and times, ten for each account, at any size.

    python benchmarks/payments.py ROWS FOLDER parquet|csv|store

Tables have ids such as `acct-5f3a2c`. The label shows in two of the eight features, in who is paid, and in the amounts.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

import graphprobe as gp
from graphprobe.data import Relation, Relations

PART_ROWS = 5_000_000
START, YEAR = 1_735_689_600, 365 * 86_400
SPLITS = ("train", "val", "test")


def accounts(count):
    """Their features, labels, and places in `SPLITS`."""
    random = np.random.default_rng(0)
    y, x = (random.random(count) < 0.2).astype(np.int8), random.standard_normal((count, 8), np.float32)
    x[:, 0] += 0.6 * y
    x[:, 1] *= 1 + 0.5 * y
    return x, y, (random.integers(5, size=count) - 2).clip(0)


def payments(y, rows):
    """Sources, targets, amounts and seconds, a part at a time. The number of payers has a Pareto tail."""
    random, count = np.random.default_rng(1), len(y)
    by_fame, flagged = random.permutation(count).astype(np.int32), np.flatnonzero(y)
    for start in range(0, rows, PART_ROWS):
        size = min(PART_ROWS, rows - start)
        source = random.integers(count, size=size, dtype=np.int32)
        target, label = by_fame[(count * random.random(size) ** 2).astype(np.int32)], y[source]
        ring = np.flatnonzero((label == 1) & (random.random(size, np.float32) < 0.1))
        target[ring] = random.choice(flagged, len(ring))
        amount = np.exp(3 + 0.15 * label + random.standard_normal(size)).round(2)
        yield source, target, amount, START + np.arange(start, start + size) * YEAR // rows


def write_tables(rows, folder, form):
    """Parquet edges are a folder of parts."""
    x, y, split = accounts(rows // 10)
    ids = pa.array([f"acct-{number * 2_654_435_761 % 2**32:x}" for number in range(len(y))])
    features = {f"f{place}": column.round(3) for place, column in enumerate(x.T)}
    nodes = pa.table({"id": ids, **features, "label": y, "split": pa.array(SPLITS).take(split)})
    (parts := folder / "edges" if form == "parquet" else folder).mkdir(parents=True, exist_ok=True)
    (parquet.write_table if form == "parquet" else csv.write_csv)(nodes, folder / f"nodes.{form}")
    for number, (source, target, amount, seconds) in enumerate(payments(y, rows)):
        columns = {"source": ids.take(source), "target": ids.take(target), "amount": amount}
        table = pa.table(columns | {"time": seconds.astype("datetime64[s]")})
        if form == "parquet":
            parquet.write_table(table, parts / f"part-{number:05}.parquet", use_dictionary=False)
        else:
            with (folder / "edges.csv").open("ab") as file:
                csv.write_csv(table, file, csv.WriteOptions(include_header=not number, quoting_style="none"))


def write_store(rows, folder):
    """Straight from the arrays, which is quicker than through tables."""
    x, y, split = accounts(rows // 10)
    columns = [np.empty(rows, kind) for kind in (np.int32, np.int32, np.float32, np.float64)]
    for start, part in zip(range(0, rows, PART_ROWS), payments(y, rows), strict=True):
        for column, values in zip(columns, part, strict=True):
            column[start : start + PART_ROWS] = values
    source, target, amount, seconds = columns
    relation = Relation((source, target), directed=True, amounts={"amount": amount}, times=seconds)
    masks = {name: split == place for place, name in enumerate(SPLITS)}
    nodes = gp.Graph.from_edges(np.empty((0, 2), int), x, y, **masks)
    gp.convert(replace(nodes, relations=Relations(len(y), [relation])), folder)


if __name__ == "__main__":
    rows, folder, form = int(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]
    write_store(rows, folder) if form == "store" else write_tables(rows, folder, form)
