"""Whether a model trains on the whole graph, on samples, or not at all, and what to say when memory runs out."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import torch

from graphprobe import progress
from graphprobe.data import Graph
from graphprobe.errors import InputError, option, require_room
from graphprobe.models.context import Context
from graphprobe.models.neural.architectures import Architecture
from graphprobe.models.neural.batches import FANOUTS, fanouts, weighted_directions
from graphprobe.models.options import FitOptions
from graphprobe.tasks import LabelTask, Task

WHOLE_GRAPH_ONLY = ("gcn-lpa", "corgcn")
BATCH_SIZE = 512

_FULL_BATCH_BYTES = 2 * 2**30  # on a CPU; a fixed figure, so that a result does not depend on the machine
# Rough bytes in one network's full-batch step, for each node's hidden unit and for each entry of A.
_USUAL_BYTES = (100, 24)
_BYTES = {"mlp": (80, 0), "gat": (160, 160), "h2gcn": (200, 32), "lanc": (400, 0), "gcn-lpa": (100, 100)}
_BYTES_PER_VIEW_UNIT = 16
_BYTES_PER_LOGIT = 16
_ATTENDED_LOGIT = 12  # LANC's attention has a hidden layer for each node and label
_BYTES_PER_WEIGHT = 40  # with its gradient, moments and best copy, in two architectures


def _step_bytes(name: str, graph: Graph, width: int) -> int:
    per_unit, per_entry = _BYTES.get(name, _USUAL_BYTES)
    if views := len(weighted_directions(name, graph)):
        per_unit, per_entry = per_unit + views * _BYTES_PER_VIEW_UNIT, 2 * per_entry
    return graph.num_nodes * width * per_unit + len(graph.simple.indices) * per_entry


def fits_whole(name: str, graph: Graph, width: int) -> bool:
    return _step_bytes(name, graph, width) <= _FULL_BATCH_BYTES


def _training_bytes(name: str, task: Task, architecture: Architecture, batch_size: int | None = None) -> int:
    """Of one step. A sampled one costs the share of the nodes that it can reach."""
    if batch_size is not None:
        reach = batch_size * math.prod(1 + count for count in fanouts(0 if name == "mlp" else architecture.blocks))
        return 1 + _training_bytes(name, task, architecture) * min(reach, task.graph.num_nodes) // task.graph.num_nodes
    depth = 2 ** (architecture.blocks - 2) if name == "h2gcn" else (architecture.blocks + 1) / (len(FANOUTS) + 1)
    logits = len(task.train) * len(task.classes) if isinstance(task, LabelTask) else 0
    per_logit = _BYTES_PER_LOGIT * (_ATTENDED_LOGIT if name == "lanc" else 1)
    return int(max(depth, 1) * _step_bytes(name, task.graph, architecture.width)) + per_logit * logits


def side_by_side(name: str, task: Task, choices: Sequence[Architecture], batch_size: int | None) -> int:
    """How many networks to train at once. Large ones keep the threads busy without company."""
    largest = max(_training_bytes(name, task, each, batch_size) for each in choices)
    return max(1, 3 * _FULL_BATCH_BYTES // largest)


def choose_batch_size(name: str, task: Task, context: Context, inputs: int, choices: list[Architecture]) -> int | None:
    """None stands for a full batch. Depth is no reason to sample, since a deep sample reaches the whole graph."""
    options, batch_size = context.options, context.options.batch_size
    if name in WHOLE_GRAPH_ONLY and batch_size is not None:
        way_out = f"Leave out {option('batch_size')}, or use gcn or sage."
        raise InputError(f"The model {name} trains on the whole graph. {way_out}")
    room = torch.cuda.mem_get_info()[1] // 2 if options.device == "cuda" else _FULL_BATCH_BYTES
    usual = _training_bytes(name, task, replace(choices[-1], blocks=1))
    if batch_size is None and name not in WHOLE_GRAPH_ONLY and usual > room:
        batch_size = BATCH_SIZE
    needed = max(
        _BYTES_PER_WEIGHT * each.width * (inputs + max(each.blocks, 3) * each.width)
        + _training_bytes(name, task, each, batch_size)
        for each in affordable(choices, batch_size, options)
    )
    require_room(f"The model {name}", needed, context.backend.free_memory(), f"{_way_out(name)}.")
    if batch_size != options.batch_size:
        progress.note(f"A full batch is too large, so {name} trains on sampled batches of {BATCH_SIZE}.")
    return batch_size


def affordable(choices: list[Architecture], batch_size: int | None, options: FitOptions) -> list[Architecture]:
    """Sampled batches try deep networks only on request."""
    return [each for each in choices if batch_size is None or options.layers or each.blocks <= len(FANOUTS)]


def _way_out(name: str) -> str:
    other = "use gcn or sage" if name in WHOLE_GRAPH_ONLY else f"give a small {option('batch_size')}"
    return f"Lower {option('hidden')} or {option('layers')}, or {other}"


@contextmanager
def memory_explained(name: str) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        # CUDA's libraries and torch's CPU allocator report it in words alone.
        if any(sign in str(error) for sign in ("out of memory", "_ALLOC_FAILED")):
            raise InputError(
                f"The GPU ran out of memory. {_way_out(name)}, or use {option('device', 'cpu')}."
            ) from None
        if "can't allocate memory" in str(error):
            raise InputError(f"The machine ran out of memory. {_way_out(name)}.") from None
        raise
