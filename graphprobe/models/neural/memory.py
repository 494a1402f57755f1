"""Whether a model trains on the whole graph, on samples, or not at all, and what to say when memory runs out."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from graphprobe import progress
from graphprobe.errors import InputError, require_room
from graphprobe.models.options import FitOptions
from graphprobe.models.tasks import LinkTask, NodeTask

WHOLE_GRAPH_ONLY = ("gcn-lpa", "corgcn")
BATCH_SIZE = 512

_FULL_BATCH_BYTES = 2 * 2**30  # on a CPU; a fixed figure, so that a result does not depend on the machine
# Rough bytes in one network's full-batch step, for each node's hidden unit and for each entry of A.
_USUAL_BYTES = (100, 24)
_BYTES = {"mlp": (80, 0), "gat": (160, 160), "h2gcn": (200, 32), "lanc": (400, 0), "gcn-lpa": (100, 100)}
_BYTES_PER_LOGIT = 16
_BYTES_PER_WEIGHT = 40  # with its gradient, moments and best copy, in two forms


def choose_batch_size(name: str, task: NodeTask | LinkTask, options: FitOptions, inputs: int, width: int) -> int | None:
    """None stands for a full batch."""
    graph, batch_size = task.graph, options.batch_size
    if name in WHOLE_GRAPH_ONLY and batch_size is not None:
        raise InputError(f"The model {name} trains on the whole graph. Leave out --batch-size, or use gcn or sage.")
    per_unit, per_entry = _BYTES.get(name, _USUAL_BYTES)
    step = graph.num_nodes * width * per_unit + len(graph.simple.indices) * per_entry
    step += _BYTES_PER_LOGIT * len(task.train) * len(task.classes) if isinstance(task, NodeTask) else 0
    room = torch.cuda.mem_get_info()[1] // 2 if options.device == "cuda" else _FULL_BATCH_BYTES
    sampled = batch_size is not None or (name not in WHOLE_GRAPH_ONLY and step > room)
    needed = _BYTES_PER_WEIGHT * width * (inputs + 3 * width) + (0 if sampled else step)
    require_room(
        f"The model {name}", needed, task.backend.free_memory(), "Lower --hidden." if sampled else f"{_way_out(name)}."
    )
    if sampled and batch_size is None:
        progress.note(f"A full batch is too large, so {name} trains on sampled batches of {BATCH_SIZE}.")
        return BATCH_SIZE
    return batch_size


def _way_out(name: str) -> str:
    return "Lower --hidden, or " + ("use gcn or sage" if name in WHOLE_GRAPH_ONLY else "give a small --batch-size")


@contextmanager
def memory_explained(name: str) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        # CUDA's libraries and torch's CPU allocator report it in words alone.
        if any(sign in str(error) for sign in ("out of memory", "_ALLOC_FAILED")):
            raise InputError(f"The GPU ran out of memory. {_way_out(name)}, or use --device cpu.") from None
        if "can't allocate memory" in str(error):
            raise InputError(f"The machine ran out of memory. {_way_out(name)}.") from None
        raise
