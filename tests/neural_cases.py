"""Small graphs with known answers, and the way into a network, for the tests of the neural models."""

import numpy as np

from graphprobe import Graph
from graphprobe.compute.threads import Threads
from graphprobe.embeddings import EmbeddingSettings
from graphprobe.models.neural.fitting import Workshop
from graphprobe.models.neural.forms import PLAIN
from graphprobe.models.neural.training import Schedule, train
from graphprobe.models.options import FitOptions
from graphprobe.models.tasks import node_task

ENCODERS = ("mlp", "gcn", "sage", "gat", "h2gcn")
LABEL_AWARE = ("gcn-lpa", "lanc", "corgcn")


def planted_edges(groups, inside, between, random):
    """Each node links to `inside` nodes of its group and to `between` nodes anywhere."""
    nodes = np.arange(len(groups))
    peers = [random.choice(np.flatnonzero(groups == group), inside) for group in groups]
    others = np.column_stack([np.array(peers, int), random.integers(len(groups), size=(len(groups), between))])
    return np.column_stack([np.repeat(nodes, inside + between), others.ravel()])


def communities(nodes=300, classes=3, inside=4, between=0, signal=0.6, multilabel=False, features=True, seed=0):
    """Weak features and telling edges, with a stored split. On multi-label data a group carries two labels."""
    random = np.random.default_rng(seed)
    groups = random.permutation(nodes) % classes
    hot = np.eye(classes)[groups]
    x = random.normal(size=(nodes, 2 * classes)) + signal * np.tile(hot, 2)
    part = random.permutation(nodes) % 5
    return Graph.from_edges(
        planted_edges(groups, inside, between, random),
        x if features else None,
        hot + np.roll(hot, 1, axis=1) if multilabel else groups,
        train=part < 3,
        val=part == 3,
        test=part == 4,
    )


def workshop(graph, model, pose=node_task, **options):
    task, _ = pose(Threads(), graph, "auto", EmbeddingSettings())
    return Workshop.open(model, task, FitOptions(**{"hidden": 16, **options}), 0)


def trained(graph, model, epochs, form=PLAIN, **options):
    """The network after exactly this many epochs."""
    network = workshop(graph, model, **options).network(form, 0)
    return train(network, Schedule(epochs, epochs, epochs), "").network


def probabilities(result):
    return np.column_stack([column for column in result.predictions.values() if column.dtype.kind == "f"])
