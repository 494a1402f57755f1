"""Time and peak memory of every command, at one size and at ten times that size.

    python benchmarks/everything.py shapes [--baseline SCRIPT.py]   each awkward graph, from Python and an .npz file
    python benchmarks/everything.py routes                          the plain graph, by each interface and input

`--only` keeps the named shapes or routes, and `--jobs` the named jobs. A cell reads: seconds at the larger size,
(growth from the smaller), peak GiB. Times include reading the input; from the command line they include start-up too.
Networks train for three epochs, since the number of epochs is not what is being timed.
"""

import argparse
import multiprocessing
import os
import resource
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measure import GRAPHPROBE, header, measure, row
from shapes import SHAPES

import graphprobe as gp

JOBS = {
    "inspect": ("inspect", {}),
    "convert": ("convert", {"output": "store"}),
    "embed": ("embed", {"output": "z.npz"}),
    "score": ("score", {}),
    "score-link": ("score", {"task": "link"}),
    "homophily": ("homophily", {}),
    "ccns": ("ccns", {}),
    "labels": ("labels", {}),
    "influence": ("influence", {}),
    "forecast": ("forecast", {}),
    "forecast-link": ("forecast", {"task": "link"}),
    "report": ("report", {"output": "report.html"}),
    "fit": ("fit", {}),
    "fit-link": ("fit", {"task": "link"}),
    "fit-gcn": ("fit", {"model": "gcn", "epochs": 3}),
    "validate": ("validate", {"runs": 1, "epochs": 3}),
}
ROUTES = ("python-npz", "python-csv", "python-pyg", "python-store", "cli-npz", "cli-csv", "cli-store")


def prepare(shape, scale, kind, folder):
    """The input on disk, and the reading options that go with it."""
    arrays, path = SHAPES[shape](np.random.default_rng(0), scale), folder / f"{scale}.npz"
    np.savez(path, **arrays)
    if kind == "store":
        gp.convert(path, path.with_suffix(".store"))
        return path.with_suffix(".store"), {}
    if kind == "csv":
        names, nodes = np.char.add("n", np.arange(len(arrays["y"])).astype(str)), folder / f"nodes{scale}.csv"
        pd.DataFrame(names[arrays["edge_index"].T], columns=["source", "target"]).to_csv(
            path.with_suffix(".csv"), index=False
        )
        pd.DataFrame(arrays["x"]).add_prefix("x").assign(id=names, label=arrays["y"]).to_csv(nodes, index=False)
        return path.with_suffix(".csv"), {"nodes": nodes}
    return path, {}


def call(command, data, options, as_pyg):
    if as_pyg:
        import torch
        from torch_geometric.data import Data

        data = Data(**{name: torch.from_numpy(array) for name, array in np.load(data).items()})
    started = time.perf_counter()
    repr(getattr(gp, command)(data, **options))
    return time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def run(job, route, data, reading, limit):
    command, options = JOBS[job]
    with tempfile.TemporaryDirectory() as scratch:
        options = reading | {
            name: Path(scratch, value) if name == "output" else value for name, value in options.items()
        }
        if route.startswith("cli"):
            flags = [word for name, value in options.items() for word in (f"--{name}", value)]
            result = measure(*GRAPHPROBE, command, data, *flags)
            return result.wall, result.peak_mb
        with multiprocessing.get_context("forkserver").Pool(1) as pool:
            return pool.apply_async(call, (command, data, options, route.endswith("pyg"))).get(limit)


def cell(job, route, inputs, limit):
    try:
        (small, _), (large, peak) = (run(job, route, *each, limit) for each in inputs)
    except gp.InputError as error:
        print(f"{job}: {error}", file=sys.stderr)
        return "refused"
    except multiprocessing.TimeoutError:
        return f"over {limit} s"
    return f"{large:.2g} ({large / small:.0f}×) {peak / 1024:.1f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sweep", choices=["shapes", "routes"])
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--jobs", nargs="+", default=list(JOBS))
    parser.add_argument("--baseline", help="a plain probe to time on the smaller size, as in score.py")
    parser.add_argument("--limit", type=int, default=120, help="seconds allowed for one run")
    arguments = parser.parse_args()
    os.environ["PYTHONPATH"] = str(Path(__file__).parent)  # the fork server does not inherit sys.path
    multiprocessing.set_forkserver_preload(["warm", "everything"])

    header(arguments.sweep[:-1], *arguments.jobs, *(["score, times the baseline"] if arguments.baseline else []))
    for name in arguments.only or (SHAPES if arguments.sweep == "shapes" else ROUTES):
        shape, route = (name, ROUTES[0]) if arguments.sweep == "shapes" else ("plain", name)
        folder = Path(tempfile.mkdtemp())
        try:
            inputs = [prepare(shape, scale, route.split("-")[1], folder) for scale in (1, 10)]
            cells = [cell(job, route, inputs, arguments.limit) for job in arguments.jobs]
            if arguments.baseline and shape not in ("sparse_features", "many_labels"):  # which it cannot read
                theirs = measure(sys.executable, arguments.baseline, folder / "1.npz", "node").json["seconds"]
                cells.append(f"{theirs / run('score', route, *inputs[0], arguments.limit)[0]:.0f}")
            row(name, *cells)
        finally:
            shutil.rmtree(folder)
