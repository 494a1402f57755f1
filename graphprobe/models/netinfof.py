"""NetInfoF_Act (Lee et al., ICLR 2024): one linear model over all components, which keeps those that help."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from graphprobe.compute.backend import Backend
from graphprobe.compute.machines import open_backend
from graphprobe.features.components import COMPONENTS, STRUCTURAL, available_components
from graphprobe.features.links.kernels import row_products
from graphprobe.features.links.likeness import word_clues
from graphprobe.features.pairs import Pairs, cosines, count_paths, link_features
from graphprobe.models.context import Context, Fitted
from graphprobe.models.linear_links import fit_pairs, stack_evidence
from graphprobe.models.linear_nodes import fit_nodes
from graphprobe.models.node_groups import NODE_EXTRAS, node_groups
from graphprobe.render.table import Table
from graphprobe.tasks import LinkTask, NodeTask

_EDGES_ONLY = (*STRUCTURAL, "degree", "labels", "pairs")

KERNELS = {"link": [count_paths, row_products]}


def fit_netinfof(task: NodeTask | LinkTask, context: Context) -> Fitted:
    """The components come from the context's device; the linear model is small, and is fitted on the processor."""
    options = context.options
    extras = () if options.paper else NODE_EXTRAS if isinstance(task, NodeTask) else ("pairs",)
    names = available_components(task.graph, options.components, (*COMPONENTS, *extras), _EDGES_ONLY)
    with open_backend(options.threads) as backend:
        if isinstance(task, NodeTask):
            fitted, moved = fit_nodes(backend, task, node_groups(backend, task, context, names), not options.paper)
        else:
            fitted, moved = _fit_links(backend, task, context, names)
    weights = {name: moved[name] / (sum(moved.values()) or 1) for name in names}
    note = "A group's share of the spread in the logits. Groups overlap, so one with little weight may still inform."
    table = Table("Weight that each group kept", ("group", "weight"), list(weights.items()), note)
    return replace(fitted, details={"weights": weights}, tables=[table])


def _fit_links(
    backend: Backend, task: LinkTask, context: Context, names: Sequence[str]
) -> tuple[Fitted, dict[str, float]]:
    evidence: dict[str, np.ndarray] = {}
    settings: dict[str, float] = {}
    if components := [name for name in names if name in COMPONENTS]:
        embeddings = context.components(components)
        parts, settings = fit_pairs(backend, task, embeddings, context.options.matrix)
        if context.options.paper:
            moved = {name: float(part[: len(task.val_pairs)].std()) for name, part in parts.items()}
            return Fitted(np.sum(list(parts.values()), axis=0), settings), moved
        pairs = Pairs.of(task.pairs, task.graph.num_nodes)
        for name, embedding in embeddings.items():
            evidence[name] = np.column_stack([parts.pop(name), cosines(backend, backend.rows(embedding), pairs)])
        for clue in word_clues(task.graph, steps=int("smoothing" in evidence)) if "features" in evidence else ():
            for name, column in zip(
                ("features", "smoothing"), clue.at(*np.ascontiguousarray(task.pairs.T)).T, strict=False
            ):
                evidence[name] = np.column_stack([evidence[name], column])
    if "pairs" in names:
        evidence["pairs"] = np.vstack(
            [link_features(backend, links, task.pairs[rows]) for links, rows in task.stages()]
        )
    scores, moved = stack_evidence(task, evidence)
    return Fitted(scores, settings), moved
