"""What every command that takes `--task` does first."""

import numpy as np

from graphprobe.data import Graph, Labels
from graphprobe.embeddings import load_embedding_kernels
from graphprobe.errors import InputError
from graphprobe.links import load_link_kernels

TASKS = ("node", "link")


def load_task_kernels(graph: Graph, task: str) -> None:
    if task == "node":
        graph.visible_labels(None)  # missing labels are reported before a first run spends seconds on compiling
    else:
        load_link_kernels()
    load_embedding_kernels()


def require_varied(labels: Labels) -> None:
    """Refuse labels that leave nothing to predict."""
    if not labels.multilabel and len(labels.classes) < 2:
        raise InputError(
            f"Only one class ({labels.classes[0]}) is among the labels used, so there is nothing to predict. "
            "Check the labels and --unlabelled, or use --task link."
        )
    if not ((labels.counts > 0) & (labels.counts < np.count_nonzero(labels.known))).any():
        raise InputError("Every node has the same label set, which is one class, so there is nothing to predict.")
