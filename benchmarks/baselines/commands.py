"""What a careful user would write in place of a command, with SciPy or PyTorch Geometric. Each starts from the file."""

import numpy as np
import scipy.sparse as sp
import torch
from scipy.sparse.csgraph import connected_components
from sklearn.preprocessing import normalize
from torch_geometric.nn import GCN
from torch_geometric.utils import homophily as geometric_homophily
from torch_geometric.utils import remove_self_loops, to_undirected


def edge_index(data):
    return to_undirected(remove_self_loops(torch.from_numpy(data["edge_index"]))[0], num_nodes=len(data["y"]))


def adjacency(data):
    ends, nodes = data["edge_index"], len(data["y"])
    ends = ends[:, ends[0] != ends[1]]
    half = sp.csr_array((np.ones(ends.shape[1], bool), ends), (nodes, nodes))
    return (half + half.T).astype(np.float32)


def label_matrix(data):
    y = data["y"]
    return (y if y.ndim == 2 else y[:, None] == np.arange(y.max() + 1)).astype(np.float32)


def features(data):
    return data["x"] if "x" in data else sp.csr_array((data["x_data"], data["x_indices"], data["x_indptr"]))


def inspect(data):
    """Sizes and components alone: it looks for no problems."""
    a = adjacency(data)
    return np.median(np.diff(a.indptr)), connected_components(a, directed=False), features(data).max(axis=0)


def convert(data):
    torch.save({name: torch.from_numpy(data[name]) for name in data} | {"edge_index": edge_index(data)}, "graph.pt")


def homophily(data):
    """Three measures of the seven, for single labels."""
    edges, y = edge_index(data), torch.from_numpy(data["y"])
    edges = edges[:, (y[edges] >= 0).all(dim=0)]
    return [geometric_homophily(edges, y.clamp(min=0), method=name) for name in ("edge", "node", "edge_insensitive")]


def ccns(data):
    y = label_matrix(data)
    weights, rows = normalize(y, "l1"), normalize(adjacency(data) @ y)
    sums = weights.T @ rows
    return (sums @ sums.T - weights.T @ (weights * rows.any(axis=1)[:, None])) / np.outer(y.sum(0), y.sum(0))


def influence(data):
    """Conjugate gradients on all labels at once, to the same tolerance."""
    y, a = label_matrix(data), adjacency(data)
    scale = sp.diags_array((a.sum(axis=1) + 1) ** -0.5)
    identity = sp.eye_array(len(y), dtype=np.float32)
    system = (identity - 0.85 * scale @ (a + identity) @ scale).tocsr()
    spread, residual, direction = np.zeros_like(y), 0.15 * y, 0.15 * y
    error = first = np.einsum("ij,ij->j", residual, residual)
    while (error > 1e-12 * first).any():
        image = system @ direction
        step = error / np.einsum("ij,ij->j", direction, image).clip(1e-30)
        spread += step * direction
        residual -= step * image
        before, error = error, np.einsum("ij,ij->j", residual, residual)
        direction = residual + error / before.clip(1e-30) * direction
    return y.T @ (spread * y), y.T @ spread


def fit_gcn(data):
    """Three full-batch epochs each of a two-layer and a three-layer network, as `fit` tries two architectures."""
    x, y, edges = features(data), torch.from_numpy(label_matrix(data)), edge_index(data)
    x = torch.sparse_csr_tensor(x.indptr, x.indices, x.data, x.shape) if sp.issparse(x) else torch.from_numpy(x)
    train = (torch.rand(len(y)) < 0.6) & y.any(dim=1)
    for layers in (2, 3):
        network = GCN(x.shape[1], 64, layers, y.shape[1], dropout=0.5, cached=True)
        optimiser = torch.optim.Adam(network.parameters(), 0.01)
        for _ in range(3):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(network.train()(x, edges)[train], y[train]).backward()
            optimiser.step()
            with torch.no_grad():
                network.eval()(x, edges).argmax(dim=1)
