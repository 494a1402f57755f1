"""Fitting the neural models, as users call them."""

import json
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from neural_cases import ENCODERS, LABEL_AWARE, PLAIN, RESIDUAL, communities, factory, probabilities

import graphprobe as gp
from graphprobe import progress
from graphprobe.data.labels import clean_labels
from graphprobe.models.neural import blocks, memory, sparse, training
from graphprobe.models.neural.machine import Machine
from graphprobe.models.neural.optimiser import Optimiser, orthogonalised
from graphprobe.models.neural.training import Schedule, Training
from graphprobe.tasks.negatives import is_edge

QUICK = {"hidden": 16, "epochs": 40}
BRIEF = {"hidden": 8, "epochs": 4}
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


def settings(result):
    return result.models[0].runs[0].settings


@pytest.mark.parametrize("model", [*ENCODERS[1:], *LABEL_AWARE])
def test_graph_models_use_the_edges(model):
    graph = communities()
    assert gp.fit(graph, model, **QUICK).test > gp.fit(graph, "mlp", **QUICK).test + 0.15


def test_mlp_learns_from_features_and_ignores_the_edges():
    graph = communities(signal=2.5)
    rewired = replace(graph, relations=gp.Graph.from_edges([], num_nodes=300).relations)
    first, second = (gp.fit(each, "mlp", **QUICK) for each in (graph, rewired))
    assert first.test > 0.9
    np.testing.assert_array_equal(probabilities(first), probabilities(second))


@pytest.mark.parametrize("model", ["gcn", "sage", "gat", "h2gcn"])
def test_links_inside_communities_are_found(model):
    result = gp.fit(communities(classes=15, signal=3), model, "link", **QUICK)
    assert result.test > 4 * result.chance


def test_links_at_random_are_not_found():
    result = gp.fit(communities(600, inside=0, between=5), "gcn", "link", **QUICK)
    assert result.test < result.chance + 0.06


def test_an_edge_passes_no_message_while_it_is_trained_on():
    graph = communities()
    folds = (networks := factory(graph, "h2gcn", "link")).folds
    task = networks.task
    assert sum(len(edges) for _, edges in folds) == len(task.train_edges)
    for feeder, edges in folds:
        assert not is_edge(feeder.adjacency, edges).any()
        either_way = np.unique(np.sort(edges), axis=0)  # a link goes together with its return
        assert feeder.adjacency.num_edges + len(either_way) == task.graph.num_edges


@pytest.mark.parametrize("task, least", [("node", 0.85), ("link", 0.4)])
def test_sampled_batches_learn(task, least):
    graph = communities(classes=3 if task == "node" else 15, signal=0.6 if task == "node" else 3)
    result = gp.fit(graph, "sage", task, hidden=16, epochs=12, batch_size=64)
    assert result.test > least and settings(result)["batch_size"] == 64


def test_a_graph_too_large_for_a_full_batch_is_sampled(monkeypatch):
    assert settings(gp.fit(communities(), "gcn", **BRIEF))["batch_size"] is None
    monkeypatch.setattr(memory, "_FULL_BATCH_BYTES", 1000)
    assert settings(gp.fit(communities(), "gcn", **BRIEF))["batch_size"] == memory.BATCH_SIZE
    assert max(each.blocks for each in factory(communities(), "gcn", search="wide").choices) == 3


def test_without_features_the_structure_is_the_input():
    assert gp.fit(communities(features=False), "mlp", dim=8, **QUICK).test > 0.9


def test_units_and_sparse_storage_of_features_do_not_matter():
    graph, random = communities(signal=2.5), np.random.default_rng(0)
    loud = np.hstack([graph.features, 5000 * random.normal(size=(300, 2))]).astype(np.float32)
    assert gp.fit(replace(graph, features=loud), "mlp", **QUICK).test > 0.85
    words = (random.random((300, 200)) < 0.03).astype(np.float32)
    results = [gp.fit(replace(graph, features=x), "gcn", **BRIEF) for x in (words, sp.csr_array(words))]
    np.testing.assert_allclose(*map(probabilities, results), atol=1e-5)


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array, pd.DataFrame])
def test_features_of_any_size_are_learnt_from_or_refused(container):
    graph = communities(signal=2.5)

    def fitted(size):
        x = container(graph.features * np.float64(size))
        if container is pd.DataFrame:
            nodes = x.add_prefix("x").assign(id=range(300), label=graph.labels.codes)
            return gp.fit(pd.DataFrame(graph.edges(), columns=["source", "target"]), "mlp", nodes=nodes, **QUICK)
        return gp.fit(gp.Graph.from_edges(graph.edges(), x, graph.labels.codes), "mlp", **QUICK)

    assert fitted(1e-34).test > 0.9 and fitted(1e37).test > 0.9
    for size, words in (1e-50, "too small"), (1e-39, "too small"), (1e50, "beyond 3e38"):
        with pytest.raises(gp.InputError, match=words):
            fitted(size)


@pytest.mark.parametrize("model", [*ENCODERS, *LABEL_AWARE])
@pytest.mark.parametrize("multilabel", [False, True])
def test_test_labels_change_no_prediction(model, multilabel):
    graph = communities(100, multilabel=multilabel)
    labels = graph.labels.matrix.toarray()
    test = graph.splits[0].test
    labels[test] = np.roll(labels[test], 1, axis=1)
    changed = replace(graph, labels=clean_labels(labels))
    results = [gp.fit(each, model, lip=multilabel, **BRIEF) for each in (graph, changed)]
    np.testing.assert_array_equal(*map(probabilities, results))
    assert results[0].per_label != results[1].per_label or results[0].metrics != results[1].metrics


@pytest.mark.parametrize("model", [*ENCODERS, *LABEL_AWARE])
@pytest.mark.parametrize("features", [np.ones((6, 1)), np.zeros((6, 3)), None], ids=["constant", "zero", "none"])
def test_a_tiny_graph_without_edges_gives_probabilities(model, features):
    parts = {"train": [0, 1], "val": [2, 3], "test": [4, 5]}
    graph = gp.Graph.from_edges([], features, [0, 1] * 3, **parts)
    np.testing.assert_allclose(probabilities(gp.fit(graph, model, hidden=1, epochs=2)).sum(axis=1), 1, atol=1e-5)


def test_the_seed_alone_fixes_the_result_and_torch_is_left_as_it_was():
    graph = communities(2000)
    before = torch.get_rng_state(), torch.get_num_threads(), np.random.get_state()[1].copy()
    first = gp.fit(graph, "gat", threads=1, epochs=4)
    with torch.no_grad():
        second = gp.fit(graph, "gat", threads=4, epochs=4)
    np.testing.assert_array_equal(probabilities(first), probabilities(second))
    assert not np.allclose(probabilities(first), probabilities(gp.fit(graph, "gat", seed=1, epochs=4)))
    assert torch.equal(before[0], torch.get_rng_state()) and before[1] == torch.get_num_threads()
    assert (before[2] == np.random.get_state()[1]).all() and torch.tensor(1e-40) * 2 > 0


@pytest.mark.parametrize("model", ["sage", "gat"])
def test_threads_share_a_large_network_and_change_no_bit(model, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 64)
    monkeypatch.setattr(sparse, "_ENTRIES_AT_ONCE", 200)
    monkeypatch.setattr(training, "_LARGE", 0)
    workers, relu = set(), torch.Tensor.relu_
    monkeypatch.setattr(torch.Tensor, "relu_", lambda rows: workers.add(threading.current_thread()) or relu(rows))
    alone = gp.fit(communities(600), model, threads=1, **BRIEF)
    workers.clear()
    np.testing.assert_array_equal(*map(probabilities, (alone, gp.fit(communities(600), model, threads=8, **BRIEF))))
    assert len(workers) > 3  # two train, one predicts, and the others can only have helped


def test_overlapping_calls_leave_torchs_threads_as_they_were(request):
    def in_a_new_thread(function):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(function).result()

    before = torch.get_num_threads()
    request.addfinalizer(lambda: torch.set_num_threads(before))
    torch.set_num_threads(3)
    first_in, second_in, first_out = (threading.Event() for _ in range(3))

    def call(entered, leave):
        inside = Machine().run(lambda: (entered.set(), leave.wait(10), torch.get_num_threads())[2])
        return inside, torch.get_num_threads()

    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(call, first_in, second_in)
        first_in.wait(10)
        assert in_a_new_thread(torch.get_num_threads) == 3
        second = pool.submit(call, second_in, first_out)
        assert first.result() == (1, 3)
        first_out.set()
        assert second.result() == (1, 3)
    assert torch.get_num_threads() == in_a_new_thread(torch.get_num_threads) == 3


@pytest.mark.parametrize("shape", [(40, 8), (8, 40), (8, 1)])
@pytest.mark.parametrize("size", [1e-20, 1.0])
def test_an_orthogonal_step_is_that_of_the_singular_value_decomposition(shape, size):
    matrix = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    np.testing.assert_allclose(orthogonalised(torch.tensor(size * matrix)), left @ right, atol=1e-4)
    assert not orthogonalised(torch.zeros(shape)).any()


def test_a_large_graph_is_learnt_in_fewer_steps(monkeypatch):
    graph = communities(1500, classes=30, between=2, signal=1)
    adam = gp.fit(graph, "gcn", epochs=10, hidden=32)
    monkeypatch.setattr(training, "_LARGE", 1500)
    assert gp.fit(graph, "gcn", epochs=10, hidden=32).test > adam.test + 0.05


def test_a_wide_search_reaches_further():
    """The class is that of the one marked node on a path, which may be six steps away."""
    nodes = np.arange(1400)
    y = np.random.default_rng(0).integers(2, size=200)[nodes // 7]
    x = np.eye(2)[y] * (nodes % 7 == 0)[:, None]
    graph = gp.Graph.from_edges([(node, node + 1) for node in nodes if node % 7 < 6], x, y)
    quick, wide = (gp.fit(graph, "gcn", search=each, metric="accuracy", **QUICK) for each in ("quick", "wide"))
    assert wide.test > quick.test + 0.1 and settings(wide)["layers"] > 3


@pytest.mark.parametrize(
    "model, options",
    [(model, {"batch_size": 64}) for model in ("gcn", "gat", "h2gcn", "lanc")]
    + [("corgcn", {}), ("gcn-lpa", {}), ("sage", {"task": "link", "batch_size": 256})],
)
def test_the_gpus_sparse_tensors_keep_torchs_invariants(model, options, monkeypatch):
    graph = communities(100)
    words = sp.random_array((100, 50), density=0.05, format="csr", dtype=np.float32, rng=0)
    graph = replace(graph, features=words[:, np.random.default_rng(0).permutation(50)])
    expected = probabilities(gp.fit(graph, model, hidden=8, epochs=2, **options))
    monkeypatch.setattr(Machine, "multiplies_sparse_tensors", True)
    monkeypatch.setattr(sparse, "embedding_bag", None)
    with torch.sparse.check_sparse_tensor_invariants():
        found = probabilities(gp.fit(graph, model, hidden=8, epochs=2, **options))
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_training_stops_early_and_goes_back_to_its_best_step():
    network = factory(communities(1000, signal=0.3, inside=0, between=2), "sage").network(replace(RESIDUAL, width=64))
    seen, validate = [], network.validate
    network.validate = lambda: seen.append(validate()) or seen[-1]
    outcome = Training(network, Schedule(steps=500, patience=20, between_checks=4), "").finish()
    assert outcome.steps < 200 and seen[-1][0] < outcome.validation == max(value for value, _ in seen)
    with torch.no_grad():
        assert validate()[0] == outcome.validation


@pytest.mark.parametrize("given", [{"layers": 5}, {"dropout": 0.0}, {"learning_rate": 0.002}])
@pytest.mark.parametrize("batch_size", [None, 100])
def test_a_given_setting_is_used(given, batch_size):
    usual, changed = (gp.fit(communities(), "gcn", batch_size=batch_size, **BRIEF, **each) for each in ({}, given))
    assert given.items() <= settings(changed).items()
    assert np.abs(probabilities(usual) - probabilities(changed)).max() > 1e-3


def test_the_best_of_several_models_by_mae_has_the_least_error():
    graph = communities(signal=2)
    numbers = gp.Graph.from_edges([], graph.features, graph.features[:, 0] + 0.5)
    result = gp.fit(numbers, "lpa,mlp", metric="mae", **QUICK)
    assert result.model == "mlp" and result.validation == min(each.validation for each in result.models)


def test_our_adam_is_torchs():
    networks, architecture = factory(communities(100), "gcn"), replace(PLAIN, decay=0.01)
    ours, theirs = networks.network(architecture), networks.network(architecture)
    groups = [{"params": [weight], "weight_decay": 0.01 * (weight.ndim > 1)} for weight in theirs.parameters()]
    optimiser, reference = Optimiser(ours), torch.optim.Adam(groups, lr=0.01)
    for _ in range(3):
        optimiser.step()
        reference.zero_grad()
        theirs.loss().backward()
        reference.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=1e-4, rtol=1e-4)


def test_ctrl_c_ends_training_at_once(request):
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
    steps = []

    class Interrupting(progress.Listener):
        @contextmanager
        def stage(self, description, total):
            def advance():
                steps.append(description)
                if steps.count("Training gcn, plain") == 3 and description.endswith("plain"):
                    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

            yield advance

    before = set(threading.enumerate())
    with progress.listening(Interrupting()), pytest.raises(KeyboardInterrupt):
        gp.fit(communities(3000), "gcn", threads=2)
    assert steps.count("Training gcn, plain") < 40
    assert set(threading.enumerate()) <= before


@pytest.mark.parametrize(
    "model, options, words",
    [
        ("gcn", {"lip": True}, "multi-label"),
        ("gcn", {"label_pairs": True, "task": "link"}, "multi-label"),
        ("gcn", {"hidden": 65_536}, "GB of memory.*Lower `hidden`"),
        ("lanc", {"layers": 2}, "at most 1 layer"),
        ("gcn", {"layers": 0}, "layers must be a whole number from 1"),
        ("gcn", {"dropout": 1}, "`dropout` must be a number"),
        ("gcn", {"dropout": "0.5"}, "`dropout` must be a number"),
        ("gcn", {"learning_rate": float("nan")}, "`learning_rate` must be a number"),
        ("gcn", {"search": "long"}, "quick, wide"),
        ("lpa", {"search": "wide"}, "`search` does nothing for lpa"),
        ("corgcn", {"batch_size": 8}, "whole graph"),
        pytest.param(
            "gcn",
            {"sparse_tensor": True},
            r"pip install --no-build-isolation '\.\[sparse\]'",
            marks=pytest.mark.skipif(find_spec("torch_sparse") is not None, reason="torch-sparse is installed"),
        ),
        pytest.param(
            "gcn",
            {"device": "cuda"},
            'device="cpu"',
            marks=pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU"),
        ),
    ],
)
def test_options_that_cannot_work_name_the_way_out(model, options, words):
    with pytest.raises(gp.InputError, match=words):
        gp.fit(communities(), model, **options)


@pytest.mark.parametrize("device, words", [("cpu", "machine"), pytest.param("cuda", "GPU", marks=needs_gpu)])
def test_running_out_of_memory_names_the_way_out(device, words, monkeypatch):
    monkeypatch.setattr(Optimiser, "step", lambda _: torch.empty(2**50, device=device))
    with pytest.raises(gp.InputError, match=f"{words} ran out of memory.*`batch_size`"):
        gp.fit(communities(), "gcn", device=device)


@pytest.mark.skipif(find_spec("torch_sparse") is None, reason="torch-sparse is not installed")
@pytest.mark.parametrize("model", [*ENCODERS, *LABEL_AWARE])
def test_sparse_tensor_agrees_with_csr(model, monkeypatch):
    from torch_sparse import SparseTensor

    calls, product = [], SparseTensor.__matmul__
    monkeypatch.setattr(SparseTensor, "__matmul__", lambda *both: calls.append(1) or product(*both))
    graph = communities(multilabel=True)
    expected = probabilities(gp.fit(graph, model, lip=True, **BRIEF))
    assert not calls
    found = probabilities(gp.fit(graph, model, lip=True, sparse_tensor=True, **BRIEF))
    np.testing.assert_allclose(found, expected, atol=1e-3)
    assert calls


@needs_gpu
@pytest.mark.parametrize(
    "model, options",
    [(model, {"lip": True}) for model in (*ENCODERS, *LABEL_AWARE)]
    + [(model, {"batch_size": 64}) for model in (*ENCODERS, "lanc")]
    + [(model, {"task": "link"}) for model in ENCODERS],
)
def test_the_gpu_agrees_with_the_cpu(model, options):
    graph = communities(multilabel="lip" in options)
    results = [gp.fit(graph, model, device=device, **BRIEF, **options) for device in ("cpu", "cuda")]
    np.testing.assert_allclose(*map(probabilities, results), atol=5e-3)


def test_gcn_matches_the_reference_figure_on_cora(public_data, cli):
    outcome = cli("fit", public_data / "graphs" / "cora.npz", "--model", "gcn", "--runs", 3, "--format", "json")
    reference = json.loads((public_data / "trained.json").read_text())["cora"]["gcn"]
    assert 100 * json.loads(outcome.out)["test"] > reference - 1.5
