"""The command line around `score`: formats, errors and start-up."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import graphprobe as gp
from graphprobe.compute.machines import open_backend


@pytest.fixture
def path(tmp_path):
    gp.generate("class-diag", nodes=300, features=20, density=0.05, output=tmp_path / "graph.npz")
    return tmp_path / "graph.npz"


def python(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True, env=os.environ | environment
    )


@pytest.mark.parametrize("task", ["node", "link"])
def test_every_format_holds_the_same_figures(cli, path, task):
    arguments = ("score", path, "--task", task, "--dim", 8)
    result = json.loads(cli(*arguments, "--format", "json").out)
    score = result["components"]["smoothing"]["score"]
    assert score == gp.score(path, task, dim=8).to_frame().set_index("component").score["smoothing"]
    assert {"graph", "settings", "version", "seconds"} <= set(result)
    assert set(result["components"]["smoothing"]) == {"score", "chance", "information", "interval", "usable"}
    assert np.shape(result["compatibility"].get("structure", [])) == ((8, 8) if task == "link" else (0,))

    assert float(list(csv.DictReader(cli(*arguments, "--format", "csv").out.splitlines()))[4]["score"]) == score
    table = cli(*arguments).out
    assert table.startswith(result["headline"][:40])
    assert f"{score:.1%}" in table
    assert cli(*arguments, "--output", path.with_suffix(".md")).out == ""
    assert f"| smoothing | {score:.1%} |" in path.with_suffix(".md").read_text()


RING = np.array([np.arange(30), (np.arange(30) + 1) % 30])
CLASSES = np.arange(30) % 2


@pytest.mark.parametrize(
    ("arrays", "options", "cause"),
    [
        ({"y": CLASSES}, [], "edge_index"),
        ({"edge_index": RING, "y": CLASSES, "x": np.ones((29, 2))}, [], "29"),
        ({"edge_index": RING + 5, "y": CLASSES}, [], "out of range"),
        ({"edge_index": RING, "y": CLASSES * 0}, [], "one class"),
        ({"edge_index": RING}, [], "no labels"),
        ({"edge_index": RING[:, :5]}, ["--task", "link"], "Too few edges"),
        ({"edge_index": np.triu_indices(12, 1)}, ["--task", "link"], "too dense"),
        ({"edge_index": RING, "y": CLASSES}, ["--task", "graph"], "Unknown task"),
        ({"edge_index": RING, "y": CLASSES}, ["--split", "2"], "no split 2"),
        ({"edge_index": RING, "y": CLASSES}, ["--dim", "0"], "dim"),
        ({"edge_index": RING, "y": CLASSES}, ["--seed", "-1"], "seed"),
        ({"edge_index": RING, "y": CLASSES}, ["--components", "features"], "needs features"),
        ({"edge_index": RING, "y": CLASSES}, ["--output", "scores.xyz"], "suffix"),
    ],
)
def test_bad_input_exits_2_and_names_the_cause(cli, tmp_path, arrays, options, cause):
    np.savez(tmp_path / "bad.npz", **arrays)
    outcome = cli("score", tmp_path / "bad.npz", *options)
    assert (outcome.code, outcome.out) == (2, "")
    assert cause in outcome.err


@pytest.mark.parametrize(("data", "cause"), [("absent.npz", "absent.npz"), ("example:nope", "class-diag")])
def test_missing_data_is_named(cli, data, cause):
    outcome = cli("score", data)
    assert outcome.code == 2
    assert cause in outcome.err


def test_missing_labels_are_reported_before_any_kernel_is_compiled(tmp_path):
    np.savez(tmp_path / "bare.npz", edge_index=RING)
    command = [sys.executable, "-m", "graphprobe", "score", tmp_path / "bare.npz"]
    run = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)})
    assert "no labels" in run.stderr and "Compiling" not in run.stderr


def test_version(cli):
    assert cli("--version").out == f"graphprobe {gp.__version__}\n"


def modules_after(*arguments):
    code = f"import sys; from graphprobe.cli import app; app({list(arguments)!r}, standalone_mode=False)"
    return set(python(code + "; print(*sys.modules)").stdout.splitlines()[-1].split())


def test_help_imports_no_numerical_library():
    assert not modules_after("--help") & {"numpy", "scipy", "numba", "pandas", "sklearn", "torch"}


def test_score_imports_no_slow_library(path):
    assert not modules_after("score", str(path)) & {"pandas", "sklearn", "torch", "matplotlib", "networkx", "dask"}


LOAD_A_KERNEL = """
from graphprobe import progress
from graphprobe.cli.console import TerminalListener
from graphprobe.tasks.edge_kernels import contains
with progress.listening(TerminalListener()):
    contains.load()
"""


def test_only_the_first_run_says_that_it_compiles(tmp_path):
    first, second = (python(LOAD_A_KERNEL, NUMBA_CACHE_DIR=str(tmp_path)).stderr for _ in range(2))
    assert "Compiling" in first
    assert second == ""


def test_kernels_are_cached_for_the_user_and_not_in_the_package(tmp_path):
    code = f"{LOAD_A_KERNEL}print(contains.compile().stats.cache_path)"
    folder = Path(python(code, HOME=str(tmp_path), XDG_CACHE_HOME=str(tmp_path), NUMBA_CACHE_DIR="").stdout.strip())
    assert folder.is_relative_to(tmp_path) and list(folder.glob("*.nbi"))


def test_kernels_work_where_no_cache_can_be_written():
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": os.devnull + "/cache"}
    assert "Compiling" in python(LOAD_A_KERNEL, **nowhere).stderr


def test_a_loaded_graph_remembers_the_options_for_the_recommended_command(path):
    np.savez(path, **np.load(path), other=np.arange(300) % 2)
    graph = gp.load(path, label_column="other", unlabelled=None)
    assert gp.forecast(graph).recommended.startswith(f"graphprobe fit {path} --label-column other --unlabelled none ")


def test_a_recommended_command_can_be_copied_whole(cli, tmp_path):
    path = tmp_path / f"{'long-' * 20}name.npz"
    gp.generate("class-diag", nodes=200, features=8, output=path)
    assert f"graphprobe fit {path} --model " in cli("forecast", path).out


def command(*arguments, **options):
    return subprocess.run([sys.executable, "-m", "graphprobe", *map(str, arguments)], stderr=subprocess.PIPE, **options)


@pytest.fixture
def cities(tmp_path):
    np.savez(tmp_path / "g.npz", edges=[[0, 1], [1, 2], [2, 3]], y=["Łódź", "Łódź", "\x1b[2J", "\x1b[2J"])
    return tmp_path / "g.npz"


@pytest.mark.parametrize("format", ["table", "json"])
def test_redirected_output_is_utf_8_whatever_the_locale(cities, format):
    narrow = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "Łódź" in command("inspect", cities, "--format", format, stdout=subprocess.PIPE, env=narrow).stdout.decode()


@pytest.mark.skipif(sys.platform != "linux", reason="needs a pseudo-terminal and /dev/full")
def test_a_terminal_gets_no_escapes_and_a_full_disk_a_message(cities):
    screen, terminal = os.openpty()
    command("labels", cities, "--format", "csv", stdout=terminal, check=True)
    shown = os.read(screen, 2**16)
    assert rb"\x1b[2J" in shown and b"\x1b[2J" not in shown
    for format in ("table", "json"):
        with open("/dev/full", "w") as full:
            outcome = command("inspect", cities, "--format", format, stdout=full)
        assert (outcome.returncode, outcome.stderr) == (2, b"Error: No space left on device.\n")


def test_long_file_names(cli, cities, tmp_path):
    assert cli("inspect", cities, "-o", tmp_path / f"{'n' * 250}.csv").code == 0
    for arguments in (
        ["inspect", cities, "-o"],
        ["convert", cities, "-o"],
        ["inspect"],
        ["inspect", cities, "--nodes"],
    ):
        outcome = cli(*arguments, tmp_path / f"{'n' * 300}.csv")
        assert outcome.code == 2 and outcome.err


def test_an_empty_file_in_the_kernel_cache_costs_one_compilation(tmp_path):
    python(LOAD_A_KERNEL, NUMBA_CACHE_DIR=str(tmp_path))
    for file in tmp_path.rglob("*.nb?"):
        file.write_bytes(b"")
    assert [bool(python(LOAD_A_KERNEL, NUMBA_CACHE_DIR=str(tmp_path)).stderr) for _ in range(2)] == [True, False]


TERMINATED = """
import os, signal, sys
from graphprobe import cli
from graphprobe.io import convert
convert.save_graph = lambda *_: os.kill(os.getpid(), signal.SIGTERM)
cli.main()
"""


def test_sigterm_leaves_no_draft(cities, tmp_path):
    outcome = subprocess.run([sys.executable, "-c", TERMINATED, "convert", cities, "-o", tmp_path / "store"])
    assert outcome.returncode == 143 and list(tmp_path.iterdir()) == [cities]


def test_calls_that_overlap_leave_blas_as_they_found_it():
    def blas_threads():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    first, second = open_backend(), open_backend()
    with threadpool_limits(2, "blas"):
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        during = blas_threads()
        second.__exit__(None, None, None)
        assert (during, blas_threads()) == ({1}, {2})
