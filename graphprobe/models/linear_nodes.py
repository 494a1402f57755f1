"""Predicting the nodes' target from groups of columns."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from graphprobe.compute import linalg, solvers
from graphprobe.compute.backend import Backend
from graphprobe.features.components import STRUCTURAL
from graphprobe.models.context import Fitted
from graphprobe.models.lasso import TOLERANCE, GroupLasso, Layout, Linear
from graphprobe.models.node_groups import Group
from graphprobe.tasks import NodeTask

_SEARCH_NODES = 16_384  # the penalties are searched on this many training nodes,
_VALIDATION_NODES = 16_384
_FINAL_VALUES = 2**27  # and the last fit takes as many as fill this many input values
_COSTLY_STEP = 2**30  # nodes times weights, past which the search is brief
_SOFTMAX_COLUMNS = 64  # as many cost what the probabilities do
_WEIGHED_NODES = 2048
_GLANCE_PENALTY = 0.01  # of the largest column's sum of squares
# What is learned from these may hold only near the training nodes.
_LOCAL = ({"labels"}, {"labels", *STRUCTURAL})


class _Candidate(NamedTuple):
    groups: Sequence[Group]
    model: Linear
    validation: float


def fit_nodes(
    backend: Backend, task: NodeTask, groups: Sequence[Group], parts: bool = False
) -> tuple[Fitted, dict[str, float]]:
    """The fitted model, and how far each name's groups move the logits.

    With `parts`, each name is also fitted alone, and validation chooses. The penalties cannot do that: they keep
    what fits the training nodes, even if it tells nothing about later ones. Where fitting is costly, a name
    is fitted alone only if a glance at it beats the whole.
    """
    search, names = _Search(backend, task, groups), list(dict.fromkeys(group.name for group in groups))
    alone = [[name] for name in names if parts and len(names) > 1]
    if search.is_costly(groups):
        tried = [search.attempt(names)]
        tried += [search.attempt(subset) for subset in alone if search.glance(subset) >= tried[0].validation]
    else:
        tried = backend.each(search.attempt, [names, *alone], task.graph.num_nodes)
    if max(each.validation for each in tried) > tried[0].validation:
        fewer = dict.fromkeys(tuple(name for name in names if name not in local) for local in _LOCAL)
        tried[1:1] = [search.attempt(subset) for subset in fewer if 1 < len(subset) < len(names)]
    kept, model, _ = max(tried, key=lambda each: each.validation)

    width = sum(group.values.shape[1] for group in kept)
    fitted_nodes = min(len(task.train), max(_SEARCH_NODES, _FINAL_VALUES // max(1, width)))
    if fitted_nodes > (searched := search.searched_nodes(kept)):
        shrink = (searched / fitted_nodes) ** 0.5  # as the noise in the gradient does
        tolerance = TOLERANCE * (5 if search.is_costly(kept) else 1)
        model = search.lasso(kept, fitted_nodes).solve(shrink * model.l1, shrink * model.group, model, tolerance)

    everyone = backend.rows(np.arange(task.graph.num_nodes))
    outputs = backend.collect(backend.map(lambda nodes: model.probabilities(_take(nodes, kept)), everyone))
    moves: dict[str, np.ndarray] = {}
    for group, part in zip(kept, model.parts(_take(search.checked.val[:_WEIGHED_NODES], kept)), strict=True):
        moves[group.name] = moves.get(group.name, 0) + part
    moved = {name: float(moves[name].var(axis=0).sum() ** 0.5) if name in moves else 0.0 for name in names}
    settings = {"l1_penalty": model.l1, "group_penalty": model.group, "fitted_nodes": fitted_nodes}
    return Fitted(task.from_matrix(outputs), settings | {"groups": [name for name in names if name in moves]}), moved


def _take(nodes: np.ndarray, groups: Sequence[Group]) -> np.ndarray:
    return np.hstack([group.take(nodes) for group in groups])


class _Search:
    """Searches of the penalties, all on the same training and validation nodes."""

    def __init__(self, backend: Backend, task: NodeTask, groups: Sequence[Group]) -> None:
        self._backend, self._task, self._groups = backend, task, sorted(groups, key=lambda group: group.tied)
        random = np.random.default_rng([task.seed, 6])
        self._order = random.permutation(len(task.train))
        self.checked = task.part(slice(None), random.permutation(len(task.val))[:_VALIDATION_NODES])
        self._truth = self.checked.val_matrix
        self._guessing = np.mean((self._truth - task.train_matrix.mean(axis=0)) ** 2) + 1e-9

    def _inputs(self, groups: Sequence[Group], nodes: np.ndarray) -> np.ndarray:
        return self._backend.collect(self._backend.map(_take, self._backend.rows(nodes), groups))

    def lasso(self, groups: Sequence[Group], count: int) -> GroupLasso:
        task, chosen = self._task, self._order[:count]
        widths = [group.values.shape[1] for group in groups if not group.tied]
        layout = Layout(widths, len(groups) - len(widths), task.outputs == "classes", task.outputs == "number")
        return GroupLasso(self._backend, self._inputs(groups, task.train[chosen]), task.train_matrix[chosen], layout)

    def is_costly(self, groups: Sequence[Group]) -> bool:
        width = _SOFTMAX_COLUMNS + sum(group.values.shape[1] for group in groups if not group.tied)
        return min(len(self._order), _SEARCH_NODES) * width * self._truth.shape[1] > _COSTLY_STEP

    def searched_nodes(self, groups: Sequence[Group]) -> int:
        return _SEARCH_NODES // (2 if self.is_costly(groups) else 1)

    def glance(self, names: Collection[str]) -> float:
        """The validation figure of ridge regression, which takes one pass. Tied columns are predictions as they are."""
        task, chosen, checked = self._task, self._order[:_SEARCH_NODES], self.checked
        groups = [group for group in self._groups if group.name in names]
        if tied := [group for group in groups if group.tied]:
            return checked.score(checked.from_matrix(np.mean([group.values[checked.val] for group in tied], axis=0)))
        backend, targets = self._backend, task.train_matrix[chosen]
        inputs, means = backend.rows(self._inputs(groups, task.train[chosen])), targets.mean(axis=0)
        products = backend.sum(linalg.gram, inputs), backend.sum(linalg.cross, inputs, backend.rows(targets - means))
        weights = solvers.ridge(*products, penalty=1 + _GLANCE_PENALTY * products[0].diagonal().max(initial=0))
        outputs = backend.map(linalg.times, backend.rows(self._inputs(groups, checked.val)), weights)
        return checked.score(checked.from_matrix(backend.collect(outputs) + means))

    def attempt(self, names: Collection[str]) -> _Candidate:
        backend, checked = self._backend, self.checked
        groups = [group for group in self._groups if group.name in names]
        inputs = backend.rows(self._inputs(groups, checked.val))

        def outputs(model: Linear) -> np.ndarray:
            return backend.collect(backend.map(model.probabilities, inputs))

        def score(model: Linear) -> float:
            # The metric alone moves by whole nodes, and the squared error steadies it.
            given = outputs(model)
            return checked.score(checked.from_matrix(given)) - float(
                np.mean((given - self._truth) ** 2) / self._guessing
            )

        costly = self.is_costly(groups)
        model = self.lasso(groups, self.searched_nodes(groups)).search(score, stride=3 if costly else 2, brief=costly)
        return _Candidate(groups, model, checked.score(checked.from_matrix(outputs(model))))
