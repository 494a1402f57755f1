"""From a task and a model's name to predictions."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import torch

from graphprobe import progress
from graphprobe.compute.machines import usable_cores
from graphprobe.errors import InputError, require_extra
from graphprobe.models.neural.batches import Feeder, input_features
from graphprobe.models.neural.corgcn import CorGcn
from graphprobe.models.neural.edges import second_neighbours
from graphprobe.models.neural.encoders import H2GCN, Encoder, Stack
from graphprobe.models.neural.forms import Form, forms
from graphprobe.models.neural.gcn_lpa import GcnLpa
from graphprobe.models.neural.label_pairs import paired_labels, train_pairs
from graphprobe.models.neural.lanc import Lanc
from graphprobe.models.neural.layers import GraphAttention, GraphConvolution, Kit, SageConvolution
from graphprobe.models.neural.lip import InfluenceTracker, training_influence
from graphprobe.models.neural.machine import Machine, memory_explained
from graphprobe.models.neural.objectives import LinkNetwork, Network, NodeNetwork, link_folds
from graphprobe.models.neural.tables import lip_tables, pair_tables
from graphprobe.models.neural.training import Schedule, Trained, train
from graphprobe.models.options import FitOptions
from graphprobe.models.tasks import Fitted, LinkTask, NodeTask

WHOLE_GRAPH_ONLY = ("gcn-lpa", "corgcn")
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
        per_job = 1 if graph.num_nodes < _SERIAL_BELOW_NODES else max(1, threads // 2)
        machine = Machine(options.device, threads, per_job, options.sparse_tensor)
        batch_size = options.batch_size
        if batch_size is None and name not in WHOLE_GRAPH_ONLY and not _fits_whole(name, task, width, machine):
            batch_size = BATCH_SIZE
            progress.note(f"The graph is large, so {name} trains on sampled batches of {BATCH_SIZE}.")
        second = second_neighbours(graph, seed) if name == "h2gcn" else None
        feeder = Feeder(machine, input_features(task), graph, second, batch_size)
        return cls(name, task, feeder, width, link_folds(task, feeder, seed) if isinstance(task, LinkTask) else [])

    def network(self, form: Form, *seeds: int) -> Any:
        random = np.random.default_rng([*seeds, 9])
        encoder = self._encoder(Kit(self.feeder.machine, form, self.width, random), self.feeder.features.shape[1])
        if isinstance(self.task, LinkTask):
            return LinkNetwork(encoder, self.feeder, self.task, self.folds)
        return NodeNetwork(encoder, self.feeder, self.task)

    def _encoder(self, kit: Kit, inputs: int) -> Encoder:
        if self.name in CONVOLUTIONS:
            return Stack(kit, inputs, CONVOLUTIONS[self.name])
        if self.name == "h2gcn":
            return H2GCN(kit, inputs)
        assert isinstance(self.task, NodeTask)
        if self.name == "lanc":
            return Lanc(kit, inputs, len(self.task.classes))
        return (GcnLpa if self.name == "gcn-lpa" else CorGcn)(kit, inputs, self.task, self.feeder.whole)


def _fits_whole(name: str, task: NodeTask | LinkTask, width: int, machine: Machine) -> bool:
    """By a rough count of the bytes that one network holds in a full-batch step."""
    per_unit, per_entry = {"mlp": (80, 0), "gat": (160, 160), "h2gcn": (200, 32), "lanc": (400, 0)}.get(name, (100, 24))
    needed = task.graph.num_nodes * width * per_unit + len(task.graph.indices) * per_entry
    return needed <= (torch.cuda.mem_get_info()[1] // 2 if machine.device == "cuda" else _FULL_BATCH_BYTES)


def fit_neural(name: str, task: NodeTask | LinkTask, options: FitOptions, seed: int) -> Fitted:
    """Train each form of the model, and predict with the one that does best on validation."""
    if options.sparse_tensor:
        require_extra("torch_sparse", "sparse", "--sparse-tensor")
    if name in WHOLE_GRAPH_ONLY and options.batch_size is not None:
        raise InputError(f"The model {name} trains on the whole graph. Leave out --batch-size, or use gcn or sage.")
    if (options.lip or options.label_pairs) and not (isinstance(task, NodeTask) and task.multilabel):
        option = "--lip" if options.lip else "--label-pairs"
        raise InputError(f"{option} needs the node task on multi-label data. Leave it out for this graph.")
    way_out = "Lower --hidden" if name in WHOLE_GRAPH_ONLY else "Give a small --batch-size or lower --hidden"
    with memory_explained(way_out):
        workshop = Workshop.open(name, task, options, seed)
        if options.lip or options.label_pairs:
            return _fit_with_influence(workshop, options, seed)
        return _fitted(workshop, _best_form(workshop, options, seed))


def _best_form(
    workshop: Workshop, options: FitOptions, seed: int, hook: Callable[[Any, int], Callable[[int], None]] | None = None
) -> Trained:
    """`hook(network, steps)` gives what is called before each step."""

    def attempt(form: Form) -> Trained:
        network = workshop.network(form, seed)
        schedule = Schedule.of(network, options.epochs)
        before_step = None if hook is None else hook(network, schedule.steps)
        return train(network, schedule, f"Training {workshop.name}, {form.name}", before_step)

    choices = forms(workshop.task, workshop.feeder.features.shape[1])
    return max(workshop.feeder.machine.each(attempt, choices), key=lambda trained: trained.validation)


def _fitted(workshop: Workshop, best: Trained) -> Fitted:
    per_epoch = best.network.steps_per_epoch
    settings = {
        "form": best.network.kit.form.name,
        "hidden": workshop.width,
        "epoch": -(-best.best_step // per_epoch),
        "epochs_run": -(-best.steps // per_epoch),
        "batch_size": workshop.feeder.batch_size,
    }
    return Fitted(workshop.feeder.machine.run(torch.no_grad()(best.network.predict)), settings)


def _fit_with_influence(workshop: Workshop, options: FitOptions, seed: int) -> Fitted:
    task, machine = workshop.task, workshop.feeder.machine
    assert isinstance(task, NodeTask)
    paired = paired_labels(task) if options.label_pairs else None
    propagation = training_influence(task)
    trackers: dict[Network, InfluenceTracker] = {}

    def track(network: NodeNetwork, steps: int) -> InfluenceTracker:
        trackers[network] = InfluenceTracker(network, propagation, steps, options.lip)
        return trackers[network]

    best = _best_form(workshop, options, seed, track)
    influence, form = trackers[best.network].latest, best.network.kit.form
    details, tables = ({"lip": asdict(influence)}, lip_tables(influence)) if options.lip else ({}, [])
    if paired is not None:
        pairs = train_pairs(machine, lambda repeat: workshop.network(form, seed, repeat), paired, influence)
        details["label_pairs"], tables = asdict(pairs), tables + pair_tables(pairs)
    return replace(_fitted(workshop, best), details=details, tables=tables)
