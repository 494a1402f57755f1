"""Time and peak memory of every command, at one size and at ten times that size.

    python benchmarks/everything.py shapes   each awkward graph, from Python and an .npz file
    python benchmarks/everything.py routes   the plain graph, by each interface and input
    python benchmarks/everything.py peers    the larger graphs, beside the baselines

`--only` keeps the named shapes or routes, and `--jobs` the named jobs. A cell reads: seconds at the larger size,
(growth from the smaller), peak GiB; beside peers, it says how many times as fast we are. Times include reading the
input and, except beside peers, printing the result; from the command line, start-up too. Networks train for three
epochs.
"""

import argparse
import json
import math
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from functools import cache
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
from measure import GRAPHPROBE, PROBE, header, measure, row
from shapes import SHAPES

import graphprobe as gp

# The command, its options, and its peer: a function of baselines/commands.py, or a task of baselines/probe.py.
JOBS = {
    "inspect": ("inspect", {}, "inspect"),
    "convert": ("convert", {"output": "store"}, "convert"),
    "embed": ("embed", {"output": "z.npz"}, "node"),
    "score": ("score", {}, "node"),
    "score-link": ("score", {"task": "link"}, "link"),
    "homophily": ("homophily", {}, "homophily"),
    "ccns": ("ccns", {}, "ccns"),
    "labels": ("labels", {}, None),
    "influence": ("influence", {}, "influence"),
    "forecast": ("forecast", {}, "node"),
    "forecast-link": ("forecast", {"task": "link"}, "link"),
    "report": ("report", {"output": "report.html"}, "node"),
    "fit": ("fit", {}, "node"),
    "fit-link": ("fit", {"task": "link"}, "link"),
    "fit-gcn": ("fit", {"model": "gcn", "epochs": 3}, "fit_gcn"),
    "validate": ("validate", {"runs": 1, "epochs": 3}, None),
}
ROUTES = ("python-npz", "python-csv", "python-pyg", "python-store", "cli-npz", "cli-csv", "cli-store")
CANNOT_READ = {"sparse_features": ("node", "link"), "many_labels": ("node", "homophily")}


@cache
def prepare(shape, scale, kind):
    """The input on disk, and the reading options that go with it."""
    arrays, path = SHAPES[shape](np.random.default_rng(0), scale), Path(f"{shape}-{scale}-{kind}.npz").resolve()
    if kind == "simple":  # each edge once, as the baseline expects
        arrays["edge_index"] = gp.Graph.from_edges(arrays["edge_index"]).edges().T.astype(np.int64)
    np.savez(path, **arrays)
    if kind == "store":
        gp.convert(path, path.with_suffix(".store"))
        return path.with_suffix(".store"), {}
    if kind == "csv":
        names = np.char.add("n", np.arange(len(arrays["y"])).astype(str))
        edges, nodes = path.with_suffix(".csv"), path.with_suffix(".nodes.csv")
        pd.DataFrame(names[arrays["edge_index"].T], columns=["source", "target"]).to_csv(edges, index=False)
        pd.DataFrame(arrays["x"]).add_prefix("x").assign(id=names, label=arrays["y"]).to_csv(nodes, index=False)
        return edges, {"nodes": nodes}
    return path, {}


def timed(job):
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        started = time.perf_counter()
        job()
        return time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def call(command, data, options, as_pyg, printed):
    if "epochs" in options:
        import_module("graphprobe.models.neural")
    if as_pyg:
        import torch
        from torch_geometric.data import Data

        data = Data(**{name: torch.from_numpy(array) for name, array in np.load(data).items()})
    return timed(lambda: (repr if printed else id)(getattr(gp, command)(data, **options)))


def call_peer(name, path):
    peer = getattr(import_module("baselines.commands"), name)
    return timed(lambda: peer(dict(np.load(path))))


def in_fresh_process(function, *given):
    with multiprocessing.get_context("forkserver").Pool(1) as pool:
        return pool.apply_async(function, given).get(arguments.limit)


def run(job, shape, route, scale):
    (command, options, _), (interface, kind) = JOBS[job], route.split("-")
    data, reading = prepare(shape, scale, kind)
    if interface == "python":
        return in_fresh_process(call, command, data, reading | options, kind == "pyg", arguments.sweep != "peers")
    flags = [word for name, value in (reading | options).items() for word in (f"--{name}", value)]
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        result = measure(*GRAPHPROBE, command, data, *flags)
    return result.wall, result.peak_mb


def growth(job, shape, route):
    (small, _), (large, peak) = (run(job, shape, route, scale) for scale in (1, 10))
    return f"{large:.{max(0, 1 - math.floor(math.log10(large)))}f} ({large / small:.0f}×) {peak / 1024:.1f}"


@cache
def peer_seconds(peer, shape):
    """None if it takes longer than the limit. The baseline's time leaves out reading and cleaning."""
    try:
        if peer in ("node", "link"):
            command = [*PROBE, prepare(shape, 10, "simple")[0], peer]
            return json.loads(subprocess.check_output(command, timeout=arguments.limit + 3))["seconds"]
        return in_fresh_process(call_peer, peer, prepare(shape, 10, "npz")[0])[0]
    except (subprocess.TimeoutExpired, multiprocessing.TimeoutError):
        return None


def lead(job, shape):
    if (peer := JOBS[job][2]) in CANNOT_READ.get(shape, ()):
        return "–"
    theirs, ours = peer_seconds(peer, shape), run(job, shape, ROUTES[0], 10)[0]
    return f"{theirs / ours:.1f}" if theirs else f"> {arguments.limit / ours:.1f}"


def cell(job, column):
    try:
        if arguments.sweep == "peers":
            return lead(job, column)
        return growth(job, column, ROUTES[0]) if arguments.sweep == "shapes" else growth(job, "plain", column)
    except multiprocessing.TimeoutError:
        return f"over {arguments.limit} s"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sweep", choices=["shapes", "routes", "peers"])
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--jobs", nargs="+", default=list(JOBS))
    parser.add_argument("--limit", type=int, default=90, help="seconds allowed for one run from Python")
    arguments = parser.parse_args()
    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)  # the fork server does not inherit it
    multiprocessing.set_forkserver_preload(["warm", "everything"])

    columns = arguments.only or (ROUTES if arguments.sweep == "routes" else SHAPES)
    header("", *columns)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for job in arguments.jobs:
            if arguments.sweep != "peers" or JOBS[job][2]:
                row(job, *(cell(job, column) for column in columns))
