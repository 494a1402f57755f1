"""Whether a model trains on the whole graph, on samples, or not at all, and what to say when memory runs out."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from graphprobe import progress
from graphprobe.data import Graph
from graphprobe.errors import InputError, option, require_room
from graphprobe.models.context import Context
from graphprobe.models.neural.batches import weighted_directions
from graphprobe.tasks import LabelTask, Task

WHOLE_GRAPH_ONLY = ("gcn-lpa", "corgcn")
BATCH_SIZE = 512

_FULL_BATCH_BYTES = 2 * 2**30  # on a CPU; a fixed figure, so that a result does not depend on the machine
# Rough bytes in one network's full-batch step, for each node's hidden unit and for each entry of A.
_USUAL_BYTES = (100, 24)
_BYTES = {"mlp": (80, 0), "gat": (160, 160), "h2gcn": (200, 32), "lanc": (400, 0), "gcn-lpa": (100, 100)}
_BYTES_PER_VIEW_UNIT = 16
_BYTES_PER_LOGIT = 16
_BYTES_PER_WEIGHT = 40  # with its gradient, moments and best copy, in two architectures


def _step_bytes(name: str, graph: Graph, width: int) -> int:
    per_unit, per_entry = _BYTES.get(name, _USUAL_BYTES)
    if views := len(weighted_directions(name, graph)):
        per_unit, per_entry = per_unit + views * _BYTES_PER_VIEW_UNIT, 2 * per_entry
    return graph.num_nodes * width * per_unit + len(graph.simple.indices) * per_entry


def fits_whole(name: str, graph: Graph, width: int) -> bool:
    return _step_bytes(name, graph, width) <= _FULL_BATCH_BYTES


def choose_batch_size(name: str, task: Task, context: Context, inputs: int, width: int) -> int | None:
    """None stands for a full batch."""
    graph, options, batch_size = task.graph, context.options, context.options.batch_size
    if name in WHOLE_GRAPH_ONLY and batch_size is not None:
        way_out = f"Leave out {option('batch_size')}, or use gcn or sage."
        raise InputError(f"The model {name} trains on the whole graph. {way_out}")
    step = _step_bytes(name, graph, width)
    step += _BYTES_PER_LOGIT * len(task.train) * len(task.classes) if isinstance(task, LabelTask) else 0
    room = torch.cuda.mem_get_info()[1] // 2 if options.device == "cuda" else _FULL_BATCH_BYTES
    sampled = batch_size is not None or (name not in WHOLE_GRAPH_ONLY and step > room)
    needed = _BYTES_PER_WEIGHT * width * (inputs + 3 * width) + (0 if sampled else step)
    way_out = f"Lower {option('hidden')}." if sampled else f"{_way_out(name)}."
    require_room(f"The model {name}", needed, context.backend.free_memory(), way_out)
    if sampled and batch_size is None:
        progress.note(f"A full batch is too large, so {name} trains on sampled batches of {BATCH_SIZE}.")
        return BATCH_SIZE
    return batch_size


def _way_out(name: str) -> str:
    other = "use gcn or sage" if name in WHOLE_GRAPH_ONLY else f"give a small {option('batch_size')}"
    return f"Lower {option('hidden')}, or {other}"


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
