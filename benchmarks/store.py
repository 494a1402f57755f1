"""What checking a store costs when it is opened, beside the jobs that open it.

    python benchmarks/store.py [--nodes 1700000]

The graph is generated, with 128 features and a mean degree of 14; the default makes a store of about 1 GB. Its files
are in the page cache. Commands are timed whole, in fresh processes, so their seconds include opening the store.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import graphprobe, header, measure, row

OPEN = """
import sys, time
from pathlib import Path
from graphprobe.data.store import read_store
started = time.perf_counter()
read_store(Path(sys.argv[1]))
print(time.perf_counter() - started)
"""


def write_stores(nodes, folder):
    """The same arrays under a manifest of each format."""
    import graphprobe as gp

    random = np.random.default_rng(0)
    edges = random.permutation(nodes)[(nodes * random.random((7 * nodes, 2)) ** 2).astype(int)]
    features, labels = random.random((nodes, 128), np.float32), random.integers(40, size=nodes)
    gp.convert(gp.Graph.from_edges(edges, features, labels), folder / "2")
    (folder / "1").mkdir()
    files = list((folder / "2").glob("*.npy"))
    for file in files:
        os.link(file, folder / "1" / file.name)
    manifest = {"format": 1, "arrays": [file.stem for file in files], "features": 128, "feature_names": None}
    manifest |= {"multilabel": False, "dropped": {}, "origins": [], "label_candidates": []}
    (folder / "1" / "graphprobe.json").write_text(json.dumps(manifest))


def report(folder):
    print(f"{sum(file.stat().st_size for file in (folder / '2').iterdir()) / 1e9:.2f} GB")
    homophily = min(graphprobe("homophily", folder / "2").wall for _ in range(3))
    score = graphprobe("score", folder / "2").wall
    header(
        "Format",
        "Opening, s",
        "Peak resident MiB",
        f"Over `homophily`, {homophily:.2f} s",
        f"Over `score`, {score:.1f} s",
    )
    for version in "21":
        best = min((measure(sys.executable, "-c", OPEN, folder / version) for _ in range(5)), key=lambda run: run.json)
        row(
            version,
            f"{best.json:.2f}",
            f"{best.peak_mb:.0f}",
            f"{best.json / homophily:.2f}",
            f"{best.json / score:.3f}",
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1_700_000)
    parser.add_argument("--write", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.write:
        write_stores(arguments.nodes, arguments.write)
    else:
        with tempfile.TemporaryDirectory() as folder:
            # In a process of its own, since a child's peak memory starts from its parent's.
            measure(sys.executable, __file__, "--nodes", arguments.nodes, "--write", folder)
            report(Path(folder))
