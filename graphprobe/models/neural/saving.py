"""What is kept of a trained network, and its predictions on another graph."""

from dataclasses import asdict
from typing import Any

import numpy as np
import torch

from graphprobe.compute.backend import Backend
from graphprobe.data import Graph
from graphprobe.data.blocks import workers
from graphprobe.data.store_layout import group_of
from graphprobe.errors import InputError, option
from graphprobe.features.encoding import ColumnEncoder
from graphprobe.models.context import Kept
from graphprobe.models.neural.architectures import Architecture
from graphprobe.models.neural.batches import Feeder, encoded_inputs
from graphprobe.models.neural.encoders import plain_encoder
from graphprobe.models.neural.layers import Dense, Kit
from graphprobe.models.neural.machine import Machine
from graphprobe.models.neural.memory import BATCH_SIZE, fits_whole, memory_explained
from graphprobe.models.neural.objectives import NodeNetwork, node_outputs
from graphprobe.tasks import NumberTask
from graphprobe.tasks.nodes import unstandardised


def require_features(name: str, graph: Graph) -> None:
    if graph.features is None:
        raise InputError(
            f"Without features, {name} learns from singular vectors, which hold for this graph alone, so it cannot "
            f"be saved. For {option('save')}, use {option('model', 'trees')}."
        )


def keep(network: NodeNetwork) -> Kept:
    task, feeder = network.task, network.feeder
    settings = {
        "architecture": asdict(network.kit.architecture),
        "seed": task.seed,
        "directions": list(feeder.views),
        "outputs": task.outputs,
        "moments": task.moments if isinstance(task, NumberTask) else None,
    }
    arrays = {f"weights.{name}": value.cpu().numpy() for name, value in network.state_dict().items()}
    columns = ColumnEncoder.of(task.graph).state()
    return Kept(settings, arrays | {f"columns.{name}": array for name, array in columns.items()})


def predict_neural(name: str, kept: Kept, graph: Graph, backend: Backend) -> np.ndarray:
    settings, weights = kept.settings, group_of(kept.arrays, "weights")
    features = encoded_inputs(backend, graph, ColumnEncoder.from_state(group_of(kept.arrays, "columns")))
    machine, architecture = Machine(threads=workers()), Architecture(**settings["architecture"])
    directions: Any = list(map(tuple, settings["directions"]))
    batch_size = None if fits_whole(name, graph, architecture.width) else BATCH_SIZE
    feeder = Feeder.of(name, machine, features, graph, directions, batch_size, settings["seed"])

    @torch.no_grad()
    def outputs() -> np.ndarray:
        kit = Kit(machine, architecture, np.random.default_rng(0))
        encoder = plain_encoder(name, kit, features.shape[1], len(directions))
        head = Dense(kit, encoder.outputs, len(weights["head.bias"]))
        network = torch.nn.ModuleDict({"encoder": encoder, "head": head}).eval()
        network.load_state_dict({key: machine.tensor(array, array.dtype) for key, array in weights.items()})
        return np.concatenate([node_outputs(head(rows), settings["outputs"]) for rows in encoder.encode_all(feeder)])

    with memory_explained(name):
        rows = machine.run(outputs)
    return rows if settings["moments"] is None else unstandardised(rows, *settings["moments"])
