"""Threads, torch and Dask give the same scores."""

import os
import pickle
import signal
import socket
import threading
from dataclasses import is_dataclass

import numpy as np
import pandas as pd
import pytest
from table_cases import accounts

import graphprobe as gp
from graphprobe.compute.machines import TORCH_ON_CPU, open_backend
from graphprobe.compute.threads import Threads
from graphprobe.data.blocks import Pool, Stopped
from graphprobe.diagnostics.labels.influence import propagation_influence

torch = pytest.importorskip("torch")


DEVICES = [TORCH_ON_CPU, pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]


def example(features, nodes=5000):
    """Features that take each of the three paths: narrow, wide and dense, wide and sparse."""
    graph = gp.generate("class-diag", nodes=nodes, features=12 if features == "narrow" else 300, density=0.002, noise=1)
    x = graph.features > 1.8 if features == "sparse" else graph.features
    return gp.Graph.from_edges(graph.edges()[50:], x, graph.labels.codes)


def assert_agree(first, second):
    assert list(first.components) == list(second.components)
    for name, each in first.components.items():
        assert second.components[name].score == pytest.approx(each.score, abs=0.002), name


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("features", ["narrow", "dense", "sparse"])
@pytest.mark.parametrize("task", ["node", "link"])
def test_torch_agrees_with_threads(device, features, task):
    graph = example(features)
    assert_agree(gp.score(graph, task, dim=16), gp.score(graph, task, dim=16, device=device))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("edges", "steps", "seed"), [(400, 2, 0), (400, 3, 2**62), (0, 2, 0)])
def test_torch_takes_the_same_walks(device, edges, steps, seed):
    graph = gp.Graph.from_edges(np.random.default_rng(0).integers(200, size=(edges, 2)), num_nodes=210)
    counts = []
    for where in ("cpu", device):
        with open_backend(device=where) as backend:
            matrix = backend.transpose(backend.walk_counts(graph.simple, 50, steps, seed))
            counts.append(backend.collect(backend.product(matrix, backend.rows(np.eye(210, dtype=np.float32)))))
    np.testing.assert_array_equal(*counts)
    assert counts[0].any() == bool(edges)


@pytest.mark.parametrize("device", ["cpu", *DEVICES])
@pytest.mark.parametrize("count", [1, 2, 37])
def test_points_go_to_their_nearest_centre_with_less_weight_at_a_border(device, count):
    points = np.random.default_rng(count).standard_normal((2500, 9), np.float32)
    centres = points[:count] / 2
    distances = ((points[:, None] - centres) ** 2).sum(axis=2) / 2
    two = np.sort(np.column_stack([distances, np.full(2500, np.inf)]))[:, :2]
    weights = np.minimum((two[:, 1] - two[:, 0]) / 0.3, 1)
    with open_backend(device=device) as backend:
        found = backend.assign(backend.rows(points), centres, (centres**2).sum(axis=1) / 2, 0.3)
    np.testing.assert_array_equal(found.groups, distances.argmin(axis=1))
    np.testing.assert_allclose(found.weights, weights, atol=1e-4)
    np.testing.assert_allclose(found.totals, (np.eye(count)[found.groups].T * weights) @ points, atol=2e-3)


@pytest.mark.parametrize("device", DEVICES)
def test_torch_gives_the_same_label_influence(device):
    graph, found = gp.generate("multilabel", nodes=500), []
    for where in ("cpu", device):
        with open_backend(device=where) as backend:
            found.append(propagation_influence(backend, graph.simple, graph.labels).matrix)
    np.testing.assert_allclose(*found, atol=1e-5)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_a_missing_gpu_gets_a_message(cli):
    outcome = cli("score", "example:multilabel", "--device", "cuda")
    assert outcome.code == 2
    assert "--device cpu" in outcome.err


def test_a_job_that_cannot_fit_says_so_first(monkeypatch):
    monkeypatch.setattr(Threads, "free_memory", lambda self: 2**20)
    with pytest.raises(gp.InputError, match=r"needs about .* [MG]B of memory.* `dim`"):
        gp.score(example("narrow"))


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    settings = {"n_workers": 3, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**settings) as cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


def stored(graph, folder):
    return gp.convert(graph, output=folder / "store")


@pytest.mark.parametrize(("task", "features"), [("node", "sparse"), ("link", "narrow"), ("node", "dense")])
def test_dask_agrees_with_threads(client, tmp_path, task, features):
    graph = stored(example(features), tmp_path)
    settings = {"dim": 16, "components": ["features", "smoothing"] if features == "dense" else None}
    assert_agree(gp.score(graph, task, **settings), gp.score(graph, task, scheduler=client, **settings))


@pytest.mark.parametrize("scenario", ["class-diag", "multilabel"])
@pytest.mark.parametrize("command", ["homophily", "ccns", "labels"])
def test_label_diagnostics_run_on_dask(client, tmp_path, scenario, command):
    graph = stored(gp.generate(scenario, features=8, density=0.02), tmp_path)
    here, there = (getattr(gp, command)(graph, scheduler=where) for where in (None, client.scheduler.address))
    assert here.to_text("csv") == there.to_text("csv")


def test_features_are_the_same_on_dask(cli, client, tmp_path, monkeypatch):
    from graphprobe.compute.cluster import Cluster

    edges, nodes = accounts(5000)  # a part for each worker
    graph, product, products = stored(gp.load(edges, nodes=nodes), tmp_path), Cluster.product, []
    monkeypatch.setattr(Cluster, "product", lambda *given: products.append(None) or product(*given))
    outcome = cli("features", tmp_path / "store", "--scheduler", client.scheduler.address, "-o", tmp_path / "parts")
    assert outcome.code == 0
    assert len(products) > 10
    here, there = gp.graph_features(graph).to_frame(), pd.read_parquet(tmp_path / "parts")
    pd.testing.assert_frame_equal(here, there, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("command", ["score", "homophily"])
def test_a_stores_edges_reach_the_workers_by_file_name(client, tmp_path, monkeypatch, command):
    from graphprobe.compute.cluster import Cluster

    graph, submit, sizes = stored(gp.generate("class-diag", features=2, density=0.05), tmp_path), Cluster._submit, []

    def measured(self, owner, function, *arguments):
        sizes.append(len(pickle.dumps([each for each in arguments if is_dataclass(each)])))
        return submit(self, owner, function, *arguments)

    monkeypatch.setattr(Cluster, "_submit", measured)
    settings = {"dim": 4, "walks": 10, "components": "structure,neighborhood"} if command == "score" else {}
    getattr(gp, command)(graph, scheduler=client, **settings)
    assert 100 < max(sizes) < 2000 < graph.simple.indptr.nbytes < graph.simple.indices.nbytes


def test_a_killed_worker_does_not_change_the_answer(client, tmp_path, monkeypatch):
    from graphprobe.compute.cluster import Cluster

    graph, settings = stored(example("narrow"), tmp_path), {"dim": 16, "components": "neighborhood"}
    victims, product, calls = list(client.run(os.getpid).values())[:1], Cluster.product, []

    def product_then_kill(self, matrix, rows):
        calls.append(None)
        result = product(self, matrix, rows)
        if len(calls) == 3:
            os.kill(victims.pop(), signal.SIGKILL)
        return result

    monkeypatch.setattr(Cluster, "product", product_then_kill)
    assert_agree(gp.score(graph, **settings), gp.score(graph, scheduler=client, **settings))
    assert not victims


def test_an_unreachable_scheduler_gets_a_message(cli):
    pytest.importorskip("distributed")
    with socket.socket() as silent:  # our own port, on which nothing listens
        silent.bind(("127.0.0.1", 0))
        outcome = cli("score", "example:multilabel", "--scheduler", f"127.0.0.1:{silent.getsockname()[1]}")
    assert outcome.code == 2
    assert "No Dask scheduler answers" in outcome.err


def test_a_failure_stops_the_other_jobs_and_is_the_error_that_is_raised():
    stopped = threading.Event()

    def job(number):
        if number == 1:
            raise gp.InputError("the cause")
        assert stopped.wait(10)
        raise Stopped

    with pytest.raises(gp.InputError, match="the cause"), Pool(2, stopped=stopped) as pool:
        pool.hand_over(job, range(4))
