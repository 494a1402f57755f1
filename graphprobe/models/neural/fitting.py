"""From a task and a model's name to predictions."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import torch

from graphprobe.data.blocks import usable_cores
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
from graphprobe.models.neural.machine import Machine
from graphprobe.models.neural.memory import choose_batch_size, memory_explained
from graphprobe.models.neural.objectives import LinkNetwork, Network, NodeNetwork, link_folds
from graphprobe.models.neural.tables import lip_tables, pair_tables
from graphprobe.models.neural.training import Schedule, Trained, train
from graphprobe.models.options import FitOptions
from graphprobe.models.tasks import Fitted, LinkTask, NodeTask

WIDTH = 64
CONVOLUTIONS = {"mlp": None, "gcn": GraphConvolution, "sage": SageConvolution, "gat": GraphAttention}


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
        graph, width, features = task.graph, options.hidden or WIDTH, input_features(task)
        machine = Machine(options.device, options.threads or usable_cores(), options.sparse_tensor)
        batch_size = choose_batch_size(name, task, options, features.shape[1], width)
        second = second_neighbours(graph, seed) if name == "h2gcn" else None
        feeder = Feeder(machine, features, graph, second, batch_size)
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


def fit_neural(name: str, task: NodeTask | LinkTask, options: FitOptions, seed: int) -> Fitted:
    """Train each form of the model, and predict with the one that does best on validation."""
    if options.sparse_tensor:
        require_extra("torch_sparse", "sparse", "--sparse-tensor")
    if (options.lip or options.label_pairs) and not (isinstance(task, NodeTask) and task.multilabel):
        option = "--lip" if options.lip else "--label-pairs"
        raise InputError(f"{option} needs the node task on multi-label data. Leave it out for this graph.")
    with memory_explained(name):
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
