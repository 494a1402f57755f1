"""The benchmarks run from a clone, on inputs that they generate. Their times are not judged here."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import graphprobe as gp

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"


def run(script, *arguments):
    environment = {name: value for name, value in os.environ.items() if name != "GRAPHPROBE_DATA"}
    environment |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # other tests share the cores
    command = [sys.executable, BENCHMARKS / script, *map(str, arguments)]
    return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


def rows(table):
    return [line.strip("| ").split(" | ") for line in table.splitlines() if line.startswith("|")][2:]


def test_the_score_agrees_with_its_baseline():
    ((graph, task, *_, gap, _, _),) = rows(run("score.py", "small*0.1", "--tasks", "node", "--seeds", 1))
    assert (graph, task) == ("small*0.1", "node")
    assert abs(float(gap)) < 0.05


def test_generated_payments_are_directed_weighted_and_timed(tmp_path):
    assert rows(run("scale.py", "--rows", 3000, "--jobs", "features", "--keep", tmp_path))[0][:2] == [
        "features",
        "3,000",
    ]
    (relation,) = gp.load(tmp_path / "store-3000").relations
    assert (len(relation), relation.directed, list(relation.amounts)) == (3000, True, ["amount"])
    assert (np.diff(relation.times) > 0).all()


def test_public_graphs_are_prepared_from_their_publishers_files(tmp_path, public_data):
    assert "cora: missing" in run("prepare_public.py", public_data / "as-published", tmp_path)
    for name in ("texas", "chameleon_filtered", "humloc", "blogcatalog", "twitch_ptbr", "reed98", "airports_europe"):
        ours, known = (gp.load(folder / "graphs" / f"{name}.npz") for folder in (tmp_path, public_data))
        assert (ours.simple.matrix != known.simple.matrix).nnz == 0, name
        assert (ours.labels.matrix != known.labels.matrix).nnz == 0, name
        assert ours.splits.train[0].sum() == pytest.approx(known.splits.train[0].sum(), abs=2), name
