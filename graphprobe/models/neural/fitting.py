"""From a task and a model's name to predictions."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import torch

from graphprobe.data.blocks import usable_cores
from graphprobe.errors import InputError, option, require_extra
from graphprobe.models.context import Context, Fitted
from graphprobe.models.neural.architectures import Architecture, architectures, refinements
from graphprobe.models.neural.batches import Feeder, input_features, weighted_directions
from graphprobe.models.neural.corgcn import CorGcn
from graphprobe.models.neural.encoders import PLAIN_ENCODERS, Encoder, plain_encoder
from graphprobe.models.neural.gcn_lpa import GcnLpa
from graphprobe.models.neural.label_pairs import paired_labels, train_pairs
from graphprobe.models.neural.lanc import Lanc
from graphprobe.models.neural.layers import Kit
from graphprobe.models.neural.lip import InfluenceTracker, training_influence
from graphprobe.models.neural.machine import Machine
from graphprobe.models.neural.memory import affordable, choose_batch_size, memory_explained, side_by_side
from graphprobe.models.neural.objectives import LinkNetwork, Network, NodeNetwork, link_folds
from graphprobe.models.neural.saving import keep, require_features
from graphprobe.models.neural.tables import lip_tables, pair_tables
from graphprobe.models.neural.training import Schedule, Training
from graphprobe.models.options import FitOptions
from graphprobe.tasks import LabelTask, LinkTask, NodeTask
from graphprobe.tasks.nodes import require_classes


@dataclass(frozen=True, eq=False)
class NetworkFactory:
    """Builds networks of one model for one task. They share the graph's matrices."""

    name: str
    task: NodeTask | LinkTask
    feeder: Feeder
    choices: list[Architecture]
    folds: list[tuple[Feeder, np.ndarray]]

    @classmethod
    def open(cls, name: str, task: NodeTask | LinkTask, context: Context) -> "NetworkFactory":
        options, seed = context.options, task.seed
        features = input_features(context)
        choices = architectures(name, task, features.shape[1], options)
        machine = Machine(options.device, options.threads or usable_cores(), options.sparse_tensor)
        batch_size = choose_batch_size(name, task, context, features.shape[1], choices)
        choices = affordable(choices, batch_size, options)
        feeder = Feeder.of(name, machine, features, task.graph, weighted_directions(name, task.graph), batch_size, seed)
        return cls(name, task, feeder, choices, link_folds(task, feeder, seed) if isinstance(task, LinkTask) else [])

    def network(self, architecture: Architecture, *repeat: int) -> Any:
        """The same network at each call. A `repeat` number gives another random start."""
        random = np.random.default_rng([self.task.seed, *repeat, 9])
        kit = Kit(self.feeder.machine, architecture, random)
        encoder = self._encoder(kit, self.feeder.features.shape[1])
        if isinstance(self.task, LinkTask):
            return LinkNetwork(encoder, self.feeder, self.task, self.folds)
        return NodeNetwork(encoder, self.feeder, self.task)

    def _encoder(self, kit: Kit, inputs: int) -> Encoder:
        if self.name in PLAIN_ENCODERS:
            return plain_encoder(self.name, kit, inputs, len(self.feeder.views))
        assert isinstance(self.task, LabelTask)
        if self.name == "lanc":
            return Lanc(kit, inputs, len(self.task.classes))
        return (GcnLpa if self.name == "gcn-lpa" else CorGcn)(kit, inputs, self.task, self.feeder.whole)


def fit_neural(name: str, task: NodeTask | LinkTask, context: Context) -> Fitted:
    """Train each architecture of the model, and predict with the one that does best on validation."""
    if name not in PLAIN_ENCODERS:
        require_classes(task, name)
    if context.saving:
        require_features(name, task.graph)
    options = context.options
    if options.sparse_tensor:
        require_extra("torch_sparse", "sparse", option("sparse_tensor", True))
    if (options.lip or options.label_pairs) and not (isinstance(task, LabelTask) and task.multilabel):
        asked = option("lip" if options.lip else "label_pairs", True)
        raise InputError(f"{asked} needs the node task on multi-label data. Leave it out for this graph.")
    with memory_explained(name):
        factory = NetworkFactory.open(name, task, context)
        if options.lip or options.label_pairs:
            return _fit_with_influence(factory, context)
        return _fitted(factory, _best_architecture(factory, options), context.saving)


def _best_architecture(
    factory: NetworkFactory, options: FitOptions, hook: Callable[[Any, int], Callable[[int], None]] | None = None
) -> Training:
    """`hook(network, steps)` gives what is called before each step."""

    def attempt(architecture: Architecture) -> Training:
        network = factory.network(architecture)
        schedule = Schedule.of(network, options.epochs)
        before_step = None if hook is None else hook(network, schedule.steps)
        return Training(network, schedule, f"Training {factory.name}, {architecture.name}", before_step).audition()

    def best_of(choices: list[Architecture], *earlier: Training) -> Training:
        at_once = side_by_side(factory.name, factory.task, factory.choices, factory.feeder.batch_size)
        for start in range(0, len(choices), at_once):
            done = factory.feeder.machine.each(attempt, choices[start : start + at_once])
            earlier = (max([*earlier, *done[::-1]], key=lambda trained: trained.validation),)
        return earlier[0]

    best = best_of(factory.choices)
    best = best_of(refinements(factory.name, best.network.kit.architecture, options), best)
    return factory.feeder.machine.run(best.finish)


def _fitted(factory: NetworkFactory, best: Training, saving: bool) -> Fitted:
    per_epoch, architecture = best.network.steps_per_epoch, best.network.kit.architecture
    settings = {
        "form": architecture.name,
        "hidden": architecture.width,
        "layers": architecture.blocks,
        "dropout": architecture.dropout,
        "learning_rate": architecture.learning_rate,
        "epoch": -(-best.best_step // per_epoch),
        "epochs_run": -(-best.steps // per_epoch),
        "batch_size": factory.feeder.batch_size,
    }
    if factory.name == "corgcn":
        settings["nearest"] = architecture.nearest
    if getattr(best.network, "balanced", False):
        settings["temperature"] = architecture.temperature
    kept = keep(best.network) if saving and isinstance(best.network, NodeNetwork) else None
    return Fitted(factory.feeder.machine.run(torch.no_grad()(best.network.predict)), settings, kept=kept)


def _fit_with_influence(factory: NetworkFactory, context: Context) -> Fitted:
    task, machine, options = factory.task, factory.feeder.machine, context.options
    assert isinstance(task, LabelTask)
    paired = paired_labels(task) if options.label_pairs else None
    propagation = training_influence(context.backend, task)
    trackers: dict[Network, InfluenceTracker] = {}

    def track(network: NodeNetwork, steps: int) -> InfluenceTracker:
        trackers[network] = InfluenceTracker(network, propagation, steps, options.lip)
        return trackers[network]

    best = _best_architecture(factory, options, track)
    influence, architecture = trackers[best.network].latest, best.network.kit.architecture
    details, tables = ({"lip": asdict(influence)}, lip_tables(influence)) if options.lip else ({}, [])
    if paired is not None:
        pairs = train_pairs(machine, lambda repeat: factory.network(architecture, repeat), paired, influence)
        details["label_pairs"], tables = asdict(pairs), tables + pair_tables(pairs)
    return replace(_fitted(factory, best, context.saving), details=details, tables=tables)
