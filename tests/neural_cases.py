"""Small graphs with known answers, and the way into a network, for the tests of the neural models."""

from dataclasses import replace

import numpy as np

from graphprobe import Graph
from graphprobe.compute.threads import Threads
from graphprobe.features.components import EmbeddingSettings
from graphprobe.models.context import Context
from graphprobe.models.neural import architectures
from graphprobe.models.neural.fitting import NetworkFactory
from graphprobe.models.neural.training import Schedule, Training
from graphprobe.models.options import FitOptions
from graphprobe.tasks import model_task

ENCODERS = ("mlp", "gcn", "sage", "gat", "h2gcn")
LABEL_AWARE = ("gcn-lpa", "lanc", "corgcn")
PLAIN, RESIDUAL = (replace(each, width=16) for each in (architectures.PLAIN, architectures.RESIDUAL))
DEEP = replace(architectures.DEEP, width=16, blocks=4)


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


def factory(graph, model, kind="node", **options):
    task, _ = model_task(Threads(), graph, kind, "auto", 0)
    context = Context(Threads(), task.graph, EmbeddingSettings(), FitOptions(**options))
    return NetworkFactory.open(model, task, context)


def trained(graph, model, epochs, architecture=PLAIN, **options):
    """The network after exactly this many epochs."""
    network = factory(graph, model, **options).network(architecture)
    return Training(network, Schedule(epochs, epochs, epochs), "").finish().network


def probabilities(result):
    return np.column_stack([column for column in result.predictions.values() if column.dtype.kind == "f"])
