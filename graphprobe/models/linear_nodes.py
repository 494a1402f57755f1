"""Classifying nodes from groups of columns."""

from collections.abc import Sequence

import numpy as np

from graphprobe.compute.backend import Backend
from graphprobe.models.context import Fitted
from graphprobe.models.lasso import GroupLasso, Layout, Linear
from graphprobe.models.node_groups import Group
from graphprobe.tasks import LabelTask

_SEARCH_NODES = 16_384  # the penalties are searched on this many training nodes,
_VALIDATION_NODES = 16_384
_FINAL_VALUES = 2**27  # and the last fit takes as many as fill this many input values
_COSTLY_STEP = 2**30  # nodes times weights, past which the search is brief
_WEIGHED_NODES = 2048


def fit_nodes(backend: Backend, task: LabelTask, groups: Sequence[Group]) -> tuple[Fitted, dict[str, float]]:
    """The fitted model, and how far each name's groups move the logits."""
    groups = sorted(groups, key=lambda group: group.tied)
    widths = [group.values.shape[1] for group in groups]
    tied = sum(group.tied for group in groups)
    layout = Layout(widths[: len(groups) - tied], tied, exclusive=not task.multilabel)

    def take(nodes: np.ndarray) -> np.ndarray:
        return np.hstack([group.take(nodes) for group in groups])

    def inputs(nodes: np.ndarray) -> np.ndarray:
        return backend.collect(backend.map(take, backend.rows(nodes)))

    random = np.random.default_rng([task.seed, 6])
    order, sample = random.permutation(len(task.train)), random.permutation(len(task.val))[:_VALIDATION_NODES]
    checked = task.part(slice(0), sample)
    val_inputs, val_matrix = inputs(checked.val), checked.val_matrix
    guessing = np.mean((val_matrix - task.train_matrix.mean(axis=0)) ** 2) + 1e-9

    def score(model: Linear) -> float:
        # The metric alone moves by whole nodes, and the squared error steadies it.
        given = backend.collect(backend.map(model.probabilities, backend.rows(val_inputs)))
        return checked.score(given) - float(np.mean((given - val_matrix) ** 2) / guessing)

    def lasso(count: int) -> GroupLasso:
        return GroupLasso(backend, inputs(task.train[order[:count]]), task.train_matrix[order[:count]], layout)

    costly = min(len(order), _SEARCH_NODES) * layout.free * len(task.classes) > _COSTLY_STEP
    model = lasso(_SEARCH_NODES).search(score, stride=3 if costly else 2, brief=costly)
    fitted_nodes = min(len(order), max(_SEARCH_NODES, _FINAL_VALUES // max(1, sum(widths))))
    if fitted_nodes > _SEARCH_NODES:
        shrink = (_SEARCH_NODES / fitted_nodes) ** 0.5  # as the noise in the gradient does
        model = lasso(fitted_nodes).solve(shrink * model.l1, shrink * model.group, model)

    everyone = backend.rows(np.arange(task.graph.num_nodes))
    probabilities = backend.collect(backend.map(lambda nodes: model.probabilities(take(nodes)), everyone))
    parts: dict[str, np.ndarray] = {}
    for group, part in zip(groups, model.parts(val_inputs[:_WEIGHED_NODES]), strict=True):
        parts[group.name] = parts.get(group.name, 0) + part
    settings = {"l1_penalty": model.l1, "group_penalty": model.group, "fitted_nodes": fitted_nodes}
    return Fitted(probabilities, settings), {name: float(part.var(axis=0).sum() ** 0.5) for name, part in parts.items()}
