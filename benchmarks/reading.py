"""Loading a large edge list into a Graph, beside pandas only parsing it.

    python benchmarks/reading.py [--rows 10000000] [--only NAME,...]

Each time is the least of a few runs in one process, with the libraries imported and the file in the page cache.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import scipy.sparse as sp
from measure import header, row

import graphprobe as gp


def seconds(function, *arguments, runs=3, **options):
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        function(*arguments, **options)
        times.append(time.perf_counter() - started)
    return min(times)


def by_hand(path):
    """The same adjacency, as one would build it with pandas and SciPy."""
    frame = pd.read_csv(path)
    codes, ids = pd.factorize(pd.concat([frame["source"], frame["target"]]), sort=True)
    source, target = codes.reshape(2, -1)
    proper = source != target
    matrix = sp.csr_array((np.ones(proper.sum(), bool), (source[proper], target[proper])), (len(ids), len(ids)))
    return matrix + matrix.T


def edge_lists(rows, only):
    random = np.random.default_rng(0)
    nodes = rows // 10
    ends = random.integers(nodes, size=(2, rows))
    kinds = {
        "integers": lambda: np.arange(nodes),
        "19-digit integers": lambda: random.integers(10**18, 9 * 10**18, nodes),
        "strings": lambda: [f"user_{number:x}" for number in random.permutation(10 * nodes)[:nodes]],
    }
    header("ids", "load s", "read_csv s", "ratio", "pandas and SciPy s", "speed-up")
    for kind, make in kinds.items():
        if only and kind not in only.split(","):
            continue
        with tempfile.TemporaryDirectory() as folder:
            path, ids = Path(folder) / "edges.csv", pa.array(make())
            table = pa.table({"source": ids.take(ends[0]), "target": ids.take(ends[1])})
            pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))
            ours, parsing, whole = seconds(gp.load, path), seconds(pd.read_csv, path), seconds(by_hand, path, runs=1)
            row(kind, f"{ours:.2f}", f"{parsing:.2f}", f"{ours / parsing:.1f}", f"{whole:.2f}", f"{whole / ours:.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--only", help="kinds of ids")
    given = parser.parse_args()
    print(f"pandas {pd.__version__}, pyarrow {pa.__version__}")
    edge_lists(given.rows, given.only)
