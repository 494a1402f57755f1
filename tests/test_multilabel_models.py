"""LIP, GCN-LPA, LANC and CorGCN: each test fails if the model's own idea is taken out."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from neural_cases import (
    ENCODERS,
    LABEL_AWARE,
    PLAIN,
    RESIDUAL,
    communities,
    factory,
    planted_edges,
    probabilities,
    trained,
)
from scipy import stats

import graphprobe as gp
from graphprobe.data.labels import clean_labels
from graphprobe.models.neural import blocks, corgcn, label_pairs, lip

QUICK = {"hidden": 16, "epochs": 30}


@pytest.mark.parametrize("batch_size", [None, 32])
@pytest.mark.parametrize("model", [*ENCODERS, *LABEL_AWARE])
def test_gradient_cosines_equal_those_from_a_backward_pass_per_label(model, batch_size, monkeypatch):
    if batch_size and model in ("gcn-lpa", "corgcn"):
        monkeypatch.setattr(blocks, "BLOCK_ROWS", 24)  # these are never sampled, so try blocks of rows instead
        batch_size = None
    network = trained(communities(100, classes=5, multilabel=True), model, 3, RESIDUAL, batch_size=batch_size)
    batch, labels = next(network.examples)
    found, gradients = lip.gradient_cosines(network, batch, labels), []
    for label in range(5):
        network.zero_grad()
        logits = network.head(network.encoder(batch))[:, label]
        torch.nn.functional.binary_cross_entropy_with_logits(logits, labels[:, label]).backward()
        gradients.append([w.grad.flatten() for w in network.encoder.parameters() if w.grad is not None])
    expected = [[sum(map(cosine, a, b)) * (a is not b) for b in gradients] for a in gradients]
    np.testing.assert_allclose(found, expected, atol=1e-3)


def cosine(a, b):
    return float(a @ b / (a.norm() * b.norm())) if a.any() and b.any() else 0


def test_lips_loss_weighs_a_labels_two_classes_alike_and_keeps_the_probabilities_true():
    graph = with_a_helper()
    network = factory(graph, "mlp").network(PLAIN)
    network.balanced, labels = True, torch.tensor(network.task.train_matrix)
    logits = torch.tensor(np.random.default_rng(0).normal(size=labels.shape)).float()
    for label, loss in enumerate(network.label_losses(logits + labels.mean(0).logit(), labels)):
        truth, pair = labels[:, label].long(), torch.column_stack([0 * logits[:, 0], logits[:, label]])
        np.testing.assert_allclose(loss, torch.nn.functional.cross_entropy(pair, truth, 1 / truth.bincount()), 0.01)
    noise = replace(graph, features=np.roll(graph.features, 1, axis=0))
    assert probabilities(gp.fit(noise, "mlp", lip=True, **QUICK)).mean() == pytest.approx(0.1, abs=0.02)


def with_a_helper(seed=0):
    """Labels 1 to 4 each follow a cause of their own and one that they share. Label 0 is the shared cause itself."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(3000, 6))
    causes = np.column_stack([x[:, 0], x[:, 1:5] + x[:, :1], x[:, 5]])  # and label 5 has nothing to do with them
    y = causes > np.quantile(causes, 0.9, axis=0)
    return gp.Graph.from_edges(random.integers(3000, size=(1500, 2)), x, y)


@pytest.mark.parametrize("seed", range(3))
def test_lip_favours_a_label_built_to_help_the_others(seed):
    weights = gp.fit(with_a_helper(seed), "sage", lip=True, hidden=32, epochs=20, seed=seed).lip["weights"]
    assert weights.sum() == pytest.approx(1)
    assert weights.argmax() == 0 and weights[0] > 1.5 * weights[5]


def test_lip_weights_follow_their_definition_and_change_the_training():
    graph = communities(classes=5, between=2, multilabel=True)
    result = gp.fit(graph, "gcn", lip=True, **QUICK)
    labels = graph.labels.matrix.toarray()
    labels[~graph.splits[0].train] = -1
    propagation = gp.influence(replace(graph, labels=clean_labels(labels))).matrix
    np.testing.assert_allclose(result.lip["propagation"], propagation, atol=1e-6)
    combined = (propagation - propagation.min()) / np.ptp(propagation) * result.lip["gradient"]
    temperature = result.models[0].runs[0].settings["temperature"]
    votes, ranks = torch.tensor(combined.T / temperature).softmax(dim=1).numpy(), np.full(5, 0.2)
    for _ in range(200):
        ranks = 0.85 * ranks @ votes + 0.15 / 5
    np.testing.assert_allclose(result.lip["weights"], ranks, atol=1e-6)
    assert np.abs(probabilities(result) - probabilities(gp.fit(graph, "gcn", **QUICK))).max() > 1e-4


def test_a_label_without_training_nodes_keeps_an_even_weight(cli, tmp_path):
    graph = communities(multilabel=True)
    split = graph.splits[0]
    y = np.column_stack([graph.labels.matrix.toarray(), split.test])
    masks = {"train_mask": split.train, "val_mask": split.val, "test_mask": split.test}
    np.savez(tmp_path / "g.npz", edge_index=graph.edges().T, x=graph.features, y=y, **masks)
    arguments = "fit", tmp_path / "g.npz", "--model", "gcn", "--lip", "--epochs", 1
    found = json.loads(cli(*arguments, "--format", "json").out)["lip"]
    assert found["weights"][3] == 0.25 and sum(found["weights"]) == pytest.approx(1)
    assert found["propagation"][0][3] is None
    assert "LIP weights" in cli(*arguments).out


@pytest.mark.parametrize("multilabel", [False, True])
def test_gcn_lpa_lowers_the_weight_of_noise_edges(multilabel):
    graph = communities(classes=5, inside=4, between=4, signal=0, multilabel=multilabel)
    graph = replace(graph, features=np.zeros_like(graph.features))  # so that only the propagation can move the weights
    encoder = trained(graph, "gcn-lpa", 60).encoder
    pattern, labels = encoder.pattern, graph.labels.matrix.toarray()
    rows, columns, weights = pattern.rows.numpy(), pattern.columns.numpy(), encoder.edge_weights().detach().numpy()
    np.testing.assert_allclose(np.bincount(rows, weights), 1, atol=1e-5)
    alike, taught = (labels[rows] == labels[columns]).all(axis=1), graph.splits[0].train
    between_taught = taught[rows] & taught[columns] & (rows != columns)
    assert weights[between_taught & ~alike].mean() < 0.5 * weights[between_taught & alike].mean()
    assert weights[~alike].mean() < 0.7 * weights[alike & (rows != columns)].mean()


def test_lanc_finds_one_rare_neighbour_and_reads_its_label_embeddings():
    """A label says that some neighbour is marked, whatever the degree: a maximum shows that at once."""
    random = np.random.default_rng(0)
    marks = (random.random((500, 3)) < 0.08).astype(np.float32)
    plain = gp.Graph.from_edges(random.integers(500, size=(1200, 2)), marks)
    graph = replace(plain, labels=clean_labels(plain.simple.matrix @ marks + marks > 0))
    network = trained(graph, "lanc", 60, replace(RESIDUAL, width=32))
    with torch.no_grad():
        before, (precision, _) = network.predict(), network.validate()
        network.encoder.label_embeddings.zero_()
        assert precision > 0.97 and np.abs(network.predict() - before).max() > 0.05


def test_corgcn_aligns_labels_with_their_nodes_and_links_nodes_that_share_one():
    graph = communities(classes=5, inside=0, between=1, signal=3, multilabel=True)
    network = trained(graph, "corgcn", 70, RESIDUAL)
    encoder, labels = network.encoder, graph.labels.matrix.toarray() > 0
    with torch.no_grad():
        embeddings = torch.nn.functional.normalize(encoder.label_embeddings, dim=0)
        likeness = (encoder.embed(torch.tensor(network.feeder.features)) @ embeddings).numpy()
        assert labels[np.arange(300), likeness.argmax(axis=1)].mean() > 0.9

        nearest, edges = encoder.nearest.numpy(), graph.edges()
        assert nearest.shape[1] == 5 and (nearest[:, 0] != nearest[:, 1]).mean() > 0.5
        added = (labels[nearest] == labels[:, None, None]).all(axis=3).mean()
        assert added > 1.5 * (labels[edges[:, 0]] == labels[edges[:, 1]]).all(axis=1).mean()

        before = network.predict()
        network.load_state_dict(network.state_dict() | {"encoder.nearest": encoder.nearest.roll(1, 0)})
        assert np.abs(network.predict() - before).max() > 0.01


def test_corgcns_side_losses_teach_its_decoder_and_are_a_third_of_the_main_one_each():
    graph = communities(classes=5, signal=3, multilabel=True)
    network = trained(graph, "corgcn", 60, RESIDUAL)
    encoder, (batch, labels) = network.encoder, next(network.examples)
    assert encoder.training_loss(batch, network.head, lambda _: torch.tensor(3.0)).item() == pytest.approx(5)
    decoded = encoder.decoded(encoder.decode(batch.pick @ encoder.embed(batch.features)).relu())
    assert ((decoded > 0) == labels).float().mean() > 0.9


def test_corgcn_lets_many_labels_share_views(monkeypatch):
    monkeypatch.setattr(corgcn, "_MOST_VIEWS", 2)
    graph = communities(classes=5, multilabel=True)
    assert factory(graph, "corgcn").network(PLAIN).encoder.nearest.shape[1] == 2
    result = gp.fit(graph, "corgcn", **QUICK)
    assert result.test > result.chance + 0.3


def test_training_in_pairs_finds_the_label_that_teaches_another(monkeypatch):
    """Label 1 has few training nodes, label 0 is the same with all of them, and label 2 is noise."""
    monkeypatch.setattr(label_pairs, "_PERMUTATIONS", 99)
    random = np.random.default_rng(0)
    groups, train = np.arange(600) % 2, np.arange(600) < 300
    x = random.normal(size=(600, 40)) + 0.5 * groups[:, None]
    y = np.column_stack([groups, groups * (~train | (np.arange(600) < 12)), random.random(600) < 0.5])
    graph = gp.Graph.from_edges(planted_edges(groups, 0, 1, random), x, y, train=train, val=~train)
    result = gp.fit(graph, "mlp", label_pairs=True, **QUICK)
    found = result.details["label_pairs"]
    assert found["gains"].argmax() == 1 and found["gains"][0, 1] > 0.05 and not found["gains"].diagonal().any()
    assert set(found["correlations"]) == {"propagation", "gradient", "combined"}
    assert result.lip is None and "predict which pairs gain" in result.to_text()
    json.loads(result.to_text("json"))


def test_the_correlation_is_pearsons_and_its_test_respects_shared_labels():
    random, apart = np.random.default_rng(0), ~np.eye(10, dtype=bool)
    first, noise = random.normal(size=(2, 10, 10))
    found = label_pairs.correlation(first, first + noise)
    assert found.r == pytest.approx(stats.pearsonr(first[apart], (first + noise)[apart])[0]) and found.p < 0.001
    # Unrelated matrices with constant columns, which a test that takes the 90 pairs as independent mostly flags.
    flagged = [label_pairs.correlation(*np.tile(random.normal(size=(2, 1, 10)), (10, 1))).p < 0.05 for _ in range(40)]
    assert sum(flagged) <= 5
