"""From a task and a model's name to predictions."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch

from graphprobe import progress
from graphprobe.compute.machines import usable_cores
from graphprobe.models.neural import WHOLE_GRAPH_ONLY
from graphprobe.models.neural.batches import Feeder, input_features
from graphprobe.models.neural.edges import second_neighbours
from graphprobe.models.neural.encoders import H2GCN, Encoder, Stack
from graphprobe.models.neural.layers import Form, GraphAttention, GraphConvolution, Kit, SageConvolution
from graphprobe.models.neural.machine import Machine, memory_explained
from graphprobe.models.neural.objectives import LinkNetwork, Network, NodeNetwork, link_folds
from graphprobe.models.neural.training import Schedule, Trained, train
from graphprobe.models.options import FitOptions
from graphprobe.models.tasks import Fitted, LinkTask, NodeTask

FORMS = (
    Form("plain", blocks=2, residual=False, dropout=0.5, decay=5e-4),
    Form("residual", blocks=3, residual=True, dropout=0.3, decay=0.0),
)
WIDTH = 64
BATCH_SIZE = 512
CONVOLUTIONS = {"mlp": None, "gcn": GraphConvolution, "sage": SageConvolution, "gat": GraphAttention}

_FULL_BATCH_BYTES = 2 * 2**30  # on a CPU; a fixed figure, so that a result does not depend on the machine
_SERIAL_BELOW_NODES = 50_000


@dataclass(frozen=True, eq=False)
class Workshop:
    """Builds networks of one model for one task. They share the graph's matrices."""

    name: str
    task: NodeTask | LinkTask
    feeder: Feeder
    width: int
    folds: list[tuple[Feeder, np.ndarray]]

    @classmethod
    def open(cls, name: str, task: NodeTask | LinkTask, options: FitOptions, seed: int) -> "Workshop":
        graph, width, threads = task.graph, options.hidden or WIDTH, options.threads or usable_cores()
        # One thread per network gives the same bits whatever the number of threads; a large graph needs them all.
        per_job = 1 if graph.num_nodes < _SERIAL_BELOW_NODES else max(1, threads // len(FORMS))
        machine = Machine(options.device, threads, per_job, options.sparse_tensor)
        batch_size = options.batch_size
        if batch_size is None and name not in WHOLE_GRAPH_ONLY and not _fits_whole(name, task, width, machine):
            batch_size = BATCH_SIZE
            progress.note(f"The graph is large, so {name} trains on sampled batches of {BATCH_SIZE}.")
        second = second_neighbours(graph, seed) if name == "h2gcn" else None
        feeder = Feeder(machine, input_features(task), graph, second, batch_size)
        return cls(name, task, feeder, width, link_folds(task, feeder, seed) if isinstance(task, LinkTask) else [])

    def network(self, form: Form, *seeds: int) -> Network:
        random = np.random.default_rng([*seeds, 9])
        encoder = self._encoder(Kit(self.feeder.machine, form, self.width, random), self.feeder.features.shape[1])
        if isinstance(self.task, LinkTask):
            return LinkNetwork(encoder, self.feeder, self.task, self.folds)
        return NodeNetwork(encoder, self.feeder, self.task)

    def _encoder(self, kit: Kit, inputs: int) -> Encoder:
        if self.name in CONVOLUTIONS:
            return Stack(kit, inputs, CONVOLUTIONS[self.name])
        return H2GCN(kit, inputs)


def _fits_whole(name: str, task: NodeTask | LinkTask, width: int, machine: Machine) -> bool:
    """By a rough count of the bytes that one network holds in a full-batch step."""
    per_unit, per_entry = {"mlp": (80, 0), "gat": (160, 160), "h2gcn": (200, 32), "lanc": (400, 0)}.get(name, (100, 24))
    needed = task.graph.num_nodes * width * per_unit + len(task.graph.indices) * per_entry
    return needed <= (torch.cuda.mem_get_info()[1] // 2 if machine.device == "cuda" else _FULL_BATCH_BYTES)


def fit(name: str, task: NodeTask | LinkTask, options: FitOptions, seed: int) -> Fitted:
    way_out = "Lower --hidden" if name in WHOLE_GRAPH_ONLY else "Give a small --batch-size or lower --hidden"
    with memory_explained(way_out):
        workshop = Workshop.open(name, task, options, seed)
        machine = workshop.feeder.machine

        def attempt(form: Form) -> Trained:
            network = workshop.network(form, seed)
            return train(network, Schedule.of(network, options.epochs), f"Training {name}, {form.name}")

        best = max(machine.each(attempt, FORMS), key=lambda trained: trained.validation)
        [predictions] = machine.each(torch.no_grad()(lambda network: network.predict()), [best.network])
    per_epoch = best.network.steps_per_epoch
    settings = {
        "form": best.network.kit.form.name,
        "hidden": workshop.width,
        "epoch": -(-best.best_step // per_epoch),
        "epochs_run": -(-best.steps // per_epoch),
        "batch_size": workshop.feeder.batch_size,
    }
    return Fitted(predictions, settings)
