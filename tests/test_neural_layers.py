"""Message passing, against dense algebra, NetworkX and PyTorch Geometric."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
import torch
from neural_cases import DEEP, ENCODERS, PLAIN, RESIDUAL, communities, factory, trained

from graphprobe import Graph
from graphprobe.models.neural import blocks, encoders
from graphprobe.models.neural.batches import Feeder
from graphprobe.models.neural.edges import SECOND_NEIGHBOURS, SEQUENCE, second_neighbours
from graphprobe.models.neural.encoders import CONVOLUTIONS
from graphprobe.models.neural.layers import Kit
from graphprobe.models.neural.machine import Machine
from graphprobe.models.neural.sparse import Matrix


def uneven_graph(nodes=60):
    """A hub, ordinary nodes, and a last one without edges."""
    edges = [*nx.gnm_random_graph(nodes - 1, 2 * nodes, seed=1).edges, *((0, other) for other in range(1, 30))]
    return Graph.from_edges(edges, np.random.default_rng(0).normal(size=(nodes, 8)))


def feeder(graph):
    return Feeder(Machine(), graph.features, graph.simple)


def kit(width=8, architecture=PLAIN):
    return Kit(Machine(), replace(architecture, width=width), np.random.default_rng(0))


def dense(matrix):
    return matrix.times(torch.eye(matrix.pattern.shape[1])).numpy()


@pytest.mark.parametrize("shape, density", [((7, 11), 0.3), ((11, 7), 0.1), ((3, 4), 0.0), ((5, 5), 1.0)])
def test_products_and_both_gradients_equal_the_dense_ones(shape, density):
    source = sp.random_array(shape, density=density, format="csr", dtype=np.float32, rng=0)
    matrix, full = Matrix.from_scipy(Machine(), source), torch.tensor(source.toarray(), requires_grad=True)
    rows = torch.tensor(np.random.default_rng(0).normal(size=(shape[1], 5)), dtype=torch.float32, requires_grad=True)
    ours, theirs = Matrix(matrix.pattern, matrix.values.requires_grad_()) @ rows, full @ rows
    torch.testing.assert_close(ours, theirs)
    for_values, for_rows = torch.autograd.grad(ours.sin().sum(), [matrix.values, rows])
    for_full, expected = torch.autograd.grad(theirs.sin().sum(), [full, rows])
    torch.testing.assert_close(for_rows, expected)
    torch.testing.assert_close(for_values, for_full[source.tocoo().coords])


@pytest.mark.parametrize("native", [False, True])
def test_columns_may_repeat_and_come_in_any_order(native, monkeypatch):
    monkeypatch.setattr(Machine, "multiplies_sparse_tensors", native)
    chosen, random = np.array([[3, 1, 3], [-1, -1, -1], [2, 0, -1], [1, 1, 1]]), np.random.default_rng(0)
    values, rows = (torch.tensor(random.normal(size=size)).float().requires_grad_() for size in (8, (4, 5)))
    places = tuple(map(torch.tensor, (np.nonzero(chosen >= 0)[0], chosen[chosen >= 0])))
    with torch.sparse.check_sparse_tensor_invariants():
        ours = Matrix(Matrix.summing(Machine(), chosen, 4).pattern, values) @ rows
        theirs = torch.zeros(4, 4).index_put(places, values, accumulate=True) @ rows
        gradients = [torch.autograd.grad(each.sin().sum(), [values, rows]) for each in (ours, theirs)]
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("architecture", [PLAIN, RESIDUAL, DEEP], ids=lambda architecture: architecture.name)
@pytest.mark.parametrize("model", [*ENCODERS, "lanc"])
def test_blocks_of_rows_give_the_loss_and_gradients_of_the_whole(model, architecture, monkeypatch):
    networks, found = factory(communities(100), model), []
    for rows in (100, 13):
        monkeypatch.setattr(blocks, "BLOCK_ROWS", rows)
        network = networks.network(architecture)
        (loss := network.loss()).backward()
        found.append([loss, *(weight.grad for weight in network.parameters())])
    torch.testing.assert_close(*found, atol=1e-4, rtol=1e-3)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("model", ["gcn", "sage", "gat"])
def test_convolutions_equal_pytorch_geometrics(model):
    from torch_geometric.nn import GATConv, GCNConv, SAGEConv

    graph, ours = uneven_graph(), CONVOLUTIONS[model](kit())
    if model == "gcn":
        theirs, state = GCNConv(8, 8), {"lin.weight": ours.weight.T, "bias": ours.bias}
    elif model == "sage":
        theirs = SAGEConv(8, 8)
        state = {"lin_r.weight": ours.own.weight.T, "lin_l.weight": ours.others.T, "lin_l.bias": ours.own.bias}
    else:
        theirs, (target, source) = GATConv(8, 4, heads=2), torch.stack([*ours.attention])[None].unbind(3)
        state = {"lin.weight": torch.cat([*ours.weights], 1).T, "att_dst": target, "att_src": source, "bias": ours.bias}
    theirs.load_state_dict(state)
    rows = torch.tensor(graph.features, requires_grad=True)
    results = (
        ours(rows, feeder(graph).whole),
        theirs(rows, torch.tensor(np.array(graph.simple.matrix.nonzero())).long()),
    )
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(*(torch.autograd.grad(each.sin().sum(), rows) for each in results), atol=1e-4, rtol=1e-4)


def test_attention_survives_huge_scores():
    graph = uneven_graph()
    assert CONVOLUTIONS["gat"](kit())(1e4 * torch.tensor(graph.features), feeder(graph).whole).isfinite().all()


def test_dropout_masks_keep_the_mean_and_differ_for_each_unit_between_steps():
    source = kit(architecture=RESIDUAL)
    masks = torch.stack([source.mask(20, 8) for _ in range(2000)]).flatten(1)
    np.testing.assert_allclose((masks == 0).float().mean(0), source.architecture.dropout, atol=0.04)
    assert masks.mean() == pytest.approx(1, abs=0.01)
    assert np.abs(np.corrcoef(masks.T) - np.eye(160)).max() < 0.12


@pytest.mark.parametrize("edges, exact", [(300, True), (6000, False)])
def test_second_neighbours_are_exactly_two_steps_away(edges, exact):
    source = nx.gnm_random_graph(300, edges, seed=0)
    second = second_neighbours(Graph.from_edges(list(source.edges), num_nodes=300).simple, 0)
    for node in source:
        found = second.indices[second.indptr[node] : second.indptr[node + 1]].tolist()
        expected = nx.descendants_at_distance(source, node, 2)
        assert len(set(found)) == len(found) <= SECOND_NEIGHBOURS
        assert set(found) == expected if exact else set(found) <= expected and len(found) > 40


def test_h2gcn_keeps_a_node_and_its_two_rings_apart():
    graph = communities(60, inside=1)
    networks = factory(graph, "h2gcn")
    encoder = networks.network(PLAIN).encoder.eval()
    distance = nx.floyd_warshall_numpy(nx.from_scipy_sparse_array(graph.simple.matrix))
    rings = [np.asarray(distance == steps) for steps in (1, 2)]
    near, far = (ring / np.sqrt(np.outer(ring.sum(1), ring.sum(1)).clip(1)) for ring in rings)
    with torch.no_grad():
        own = encoder.embed(torch.tensor(networks.feeder.features)).numpy()
        [found] = encoder.encode_all(networks.feeder)
    first = np.hstack([near @ own, far @ own])
    np.testing.assert_allclose(found, np.hstack([own, first, near @ first, far @ first]), atol=1e-5)


def test_lanc_is_a_max_pooled_convolution_over_the_neighbours():
    graph = communities(40, inside=2)
    assert graph.degrees.max() < SEQUENCE
    networks = factory(graph, "lanc")
    encoder, rows = networks.network(PLAIN).encoder, kit().weights(40, 16).detach()
    sequences = torch.zeros(40, SEQUENCE, 16)
    for node, neighbours in enumerate(np.split(graph.simple.indices, graph.simple.indptr[1:-1])):
        sequences[node, : len(neighbours) + 1] = rows[[node, *neighbours]]
    kernels = [kernel.view(16, -1, 4).permute(2, 0, 1) for kernel in encoder.kernels]
    expected = torch.cat([torch.conv1d(sequences.mT, kernel).amax(2) for kernel in kernels], 1)
    assert [kernel.shape[2] for kernel in kernels] == [2, 3, 4, 5]
    torch.testing.assert_close(encoder.layer(0, rows, networks.feeder.whole), expected)


def test_sampled_neighbours_are_real_distinct_and_unbiased():
    graph, targets, random = uneven_graph(), np.array([7, 0, 59, 31]), np.random.default_rng(0)
    source, totals = feeder(graph), np.zeros((2, 4, 60))
    for _ in range(600):
        edges, sources = source.around(targets, 3, random.random(4))
        drawn = edges.counts.toarray() > 0
        assert (sources[:4] == targets).all() and len(set(sources)) == len(sources)
        assert (drawn.sum(1) == np.minimum(graph.degrees[targets], 3)).all()
        assert graph.simple.matrix.toarray()[np.ix_(targets, sources)][drawn].all()
        totals[:, :, sources] += [dense(edges.smoother), dense(edges.mean)]
    expected = [dense(source.whole.smoother)[targets], dense(source.whole.mean)[targets]]
    np.testing.assert_allclose(totals / 600, expected, atol=0.025)


@pytest.mark.parametrize("architecture", [PLAIN, RESIDUAL, DEEP], ids=lambda architecture: architecture.name)
@pytest.mark.parametrize("model", [*ENCODERS, "lanc"])
def test_prediction_in_pieces_equals_the_full_batch(model, architecture, monkeypatch):
    monkeypatch.setattr(encoders, "_ENTRIES_AT_ONCE", 200)
    graph = communities(100, inside=10)
    architecture = replace(architecture, blocks=2) if model == "h2gcn" else architecture
    whole, pieces = (
        trained(graph, model, 2, architecture),
        factory(graph, model, batch_size=8).network(architecture).eval(),
    )
    pieces.load_state_dict(whole.state_dict())
    with torch.no_grad():
        np.testing.assert_allclose(pieces.predict(), whole.predict(), atol=1e-5)


@pytest.mark.parametrize("model", [*ENCODERS, "lanc"])
def test_a_sampled_batch_is_exact_when_every_neighbour_fits(model):
    graph = Graph.from_edges(list(nx.cycle_graph(60).edges), uneven_graph().features, np.arange(60) % 3)
    nodes, vectors = np.array([41, 3, 4, 41]), []
    for batch_size in (None, 8):
        networks = factory(graph, model, batch_size=batch_size)
        encoder = networks.network(RESIDUAL).encoder.eval()
        vectors.append(encoder(networks.feeder.batch(nodes, encoder.depth, np.random.default_rng(0))))
    torch.testing.assert_close(*vectors, atol=1e-5, rtol=1e-4)
