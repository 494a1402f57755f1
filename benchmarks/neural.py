"""Figures for the neural models. A graph is a name in the folder that GRAPHPROBE_DATA names, a path, or an example.

epoch    one training step, against the same network with PyTorch Geometric's layers and on torch-sparse
fit      the time and the test figure of a default fit, on one thread and on all
lip      what LIP changes, from the same splits and seeds
pairs    whether the influences predict which pairs of labels gain
"""

import argparse
import os
import time
import warnings
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np
import torch
from measure import header, row

import graphprobe as gp
from graphprobe.compute.machines import open_backend
from graphprobe.data.blocks import usable_cores
from graphprobe.features.components import EmbeddingSettings
from graphprobe.models.context import Context
from graphprobe.models.neural.architectures import PLAIN, WIDTH
from graphprobe.models.neural.fitting import NetworkFactory
from graphprobe.models.neural.layers import HEADS, Layer
from graphprobe.models.neural.optimiser import Optimiser
from graphprobe.models.options import FitOptions
from graphprobe.tasks import model_task


class Geometric(Layer):
    """One of PyTorch Geometric's layers in the place of ours. The rest of the network stays, so only that differs."""

    def __init__(self, model, edges):
        from torch_geometric.nn import GATConv, GCNConv, SAGEConv

        super().__init__()
        self.edges = edges
        self.layer = {
            "gcn": lambda: GCNConv(WIDTH, WIDTH, cached=True),
            "sage": lambda: SAGEConv(WIDTH, WIDTH),
            "gat": lambda: GATConv(WIDTH, WIDTH // HEADS, HEADS),
        }[model]().to(edges.device)

    def gather(self, rows, _):
        return [self.layer(rows, self.edges)]

    def combine(self, rows):
        return rows.clone()


def step_time(backend, task, model, device, edges=None, sparse_tensor=False):
    """The median, in milliseconds, of at least three steps of the plain architecture after one to warm up.

    Ours gets one thread, and PyTorch Geometric gets them all.
    """
    torch.set_num_threads(1 if edges is None else usable_cores())
    options = FitOptions(device=device, sparse_tensor=sparse_tensor)
    factory = NetworkFactory.open(model, task, Context(backend, task.graph, EmbeddingSettings(), options))
    network = factory.network(PLAIN)
    if edges is not None:
        network.encoder.blocks = torch.nn.ModuleList(Geometric(model, edges) for _ in network.encoder.blocks)
    optimiser, times = Optimiser(network), []
    while len(times) < 4 or sum(times[1:]) < 0.5:
        started = time.perf_counter()
        optimiser.step()
        if device == "cuda":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - started)
    return 1000 * np.median(times[1:])


def epoch(arguments):
    warnings.simplefilter("ignore")  # PyTorch Geometric's, about torch's sparse tensors
    header("graph", "model", "ours, ms", "PyG on edge_index", "PyG on CSR", "ours on SparseTensor")
    for name, graph in graphs(arguments):
        matrix = graph.simple.matrix.tocoo()
        index = torch.tensor(np.stack([matrix.row, matrix.col]), dtype=torch.int64, device=arguments.device)
        csr = torch.sparse_coo_tensor(index, torch.ones(matrix.nnz, device=index.device), matrix.shape).to_sparse_csr()
        with open_backend() as backend:
            task, _ = model_task(backend, graph, "node", "auto", 0)
            for model in arguments.models:
                ours = step_time(backend, task, model, arguments.device)
                others = [step_time(backend, task, model, arguments.device, edges) for edges in (index, csr)]
                others += [
                    find_spec("torch_sparse") and step_time(backend, task, model, arguments.device, sparse_tensor=True)
                ]
                row(name, model, f"{ours:.1f}", *(f"{ms:.1f} ({ms / ours:.1f}×)" if ms else "–" for ms in others))


def fit(arguments):
    header("graph", "model", "threads", "seconds", "test")
    for name, graph in graphs(arguments):
        for model, threads in product(arguments.models, sorted({1, usable_cores()})):
            result = gp.fit(graph, model, threads=threads, device=arguments.device)
            row(name, model, str(threads), f"{result.models[0].seconds:.1f}", f"{100 * result.test:.1f}")


def lip(arguments):
    header("graph", "model", "average precision", "with LIP", "ROC-AUC", "with LIP", "weights, times even")
    for name, graph in graphs(arguments):
        for model in arguments.models:
            both = [gp.fit(graph, model, lip=on, runs=arguments.runs, device=arguments.device) for on in (False, True)]
            cells = (f"{100 * each.metrics[metric]:.1f}" for metric in ("macro_ap", "roc_auc") for each in both)
            weights = both[1].lip["weights"] * len(both[1].lip["weights"])
            row(name, model, *cells, f"{weights.min():.1f} to {weights.max():.1f}")


def pairs(arguments):
    header("graph", "model", "propagation", "gradient", "combined", "another start", "pairs that gain", "mean gain")
    for name, graph in graphs(arguments):
        for model in arguments.models:
            found = gp.fit(graph, model, label_pairs=True, device=arguments.device).details["label_pairs"]
            gains = found["gains"][~np.eye(len(found["gains"]), dtype=bool)]
            values = [*found["correlations"].values(), found["repeatability"]]
            cells = (f"{value['r']:+.2f} (p = {value['p']:.3f})" for value in values)
            row(name, model, *cells, f"{np.mean(gains > 0):.0%}", f"{100 * gains.mean():+.1f}")


def graphs(arguments):
    for name in arguments.graphs:
        stored = Path(os.environ.get("GRAPHPROBE_DATA", ""), "graphs", f"{name}.npz")
        yield Path(name).stem, gp.load(stored if stored.exists() else name)


def main():
    parts = {part.__name__: part for part in (epoch, fit, lip, pairs)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--graphs", type=lambda text: text.split(","), default=["example:multilabel"])
    parser.add_argument("--models", type=lambda text: text.split(","), default=["gcn"])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    parts[arguments.part](arguments)


if __name__ == "__main__":
    main()
