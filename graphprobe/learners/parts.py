"""Learners on views of one set of columns, each under a name such as `trees` or `kernel_without_labels`."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from graphprobe.data.blocks import in_threads
from graphprobe.features.graph_columns import Column
from graphprobe.learners.blending import blend_weights
from graphprobe.learners.kernel import LARGE, Kernel, fit_kernel
from graphprobe.learners.problem import Learner, Problem, State
from graphprobe.learners.trees import MOST_OUTPUTS, Trees, fit_trees

_OWN_COMPONENTS, _NEIGHBOUR_COMPONENTS, _DIRECTED_COMPONENTS = 24, 8, 32  # of wide features, for trees
_FEW_GRADIENTS = 2**15  # rows times outputs
_KERNEL_COLUMNS = 40  # beside the components, where the rows are many
_SIDE_BY_SIDE_BELOW = 10_000  # rows; with more, one set of trees keeps the threads busy


class Part(NamedTuple):
    learner: Learner
    columns: np.ndarray

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.learner.predict(_take(x, self.columns))

    def state(self) -> State:
        return {**self.learner.state, "columns": self.columns}

    @classmethod
    def from_state(cls, state: State) -> "Part":
        return cls(Trees(state) if "booster" in state else Kernel(state), state["columns"])


def _take(x: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """With no column at all, a constant one lets a learner find the classes' shares."""
    if not len(columns):
        return np.zeros((len(x), 1), np.float32)
    return x if len(columns) == x.shape[1] else x.take(columns, axis=1)


class Parts:
    """Each is fitted once, when it is first asked for. `validation` has their predictions."""

    def __init__(self, problem: Problem, columns: Sequence[Column], x: np.ndarray, val_x: np.ndarray) -> None:
        self.problem, self.columns, self._x, self._val_x = problem, columns, x, val_x
        self.fitted: dict[str, Part] = {}
        self.validation: dict[str, np.ndarray] = {}

    def fit(self, names: Sequence[str]) -> None:
        """A kernel weighs columns by the gains of the trees on the same view, so those come first."""
        names = [name for name in names if name not in self.validation]
        trees = [name for name in dict.fromkeys(map(_trees_of, names)) if name not in self.fitted]
        trees = trees if self.problem.outputs <= MOST_OUTPUTS else []
        each = in_threads if len(self._x) < _SIDE_BY_SIDE_BELOW else map
        self.fitted |= zip(trees, each(self._trees, trees), strict=True)
        for name in names:
            if name not in self.fitted:
                self.fitted[name] = self._kernel(name)
            self.validation[name] = self.fitted[name].predict(self._val_x)

    def weights(self, names: Sequence[str], rivals: Sequence[Mapping[str, float]] = ()) -> dict[str, float]:
        """Of the blend of these parts, which is no worse on validation than any of them, or than a rival blend."""
        self.fit(names)
        others = [np.array([rival.get(name, 0) for name in names]) for rival in rivals]
        weights = blend_weights(self.problem, [self.validation[name] for name in names], others)
        return dict(zip(names, weights.tolist(), strict=True))

    def gains(self, name: str) -> np.ndarray:
        """Each column's share of the gain of the trees on this part's view, if there are any."""
        gains = np.zeros(len(self.columns))
        if part := self.fitted.get(_trees_of(name)):
            gains[part.columns] = part.learner.state["gains"][: len(part.columns)]
        return gains

    def _view(self, name: str) -> list[int]:
        if name.endswith("without_graph"):
            return [place for place, column in enumerate(self.columns) if not column.sources]
        labels = not name.endswith("without_labels")
        return [place for place, column in enumerate(self.columns) if labels or column.quantity.kind != "label"]

    def _trees(self, name: str) -> Part:
        few_rows = len(self._x) * self.problem.outputs <= _FEW_GRADIENTS
        strong = [column.component < _tree_components(column, few_rows) for column in self.columns]
        columns = np.array([place for place in self._view(name) if strong[place]], int)
        return Part(fit_trees(self.problem, _take(self._x, columns), _take(self._val_x, columns)), columns)

    def _kernel(self, name: str) -> Part:
        view, gains = self._view(name), self.gains(name)
        if len(self._x) > LARGE and gains.any():
            strongest = np.argsort(-gains, kind="stable")[:_KERNEL_COLUMNS].tolist()
            view = [place for place in view if place in strongest or self.columns[place].component >= 0]
        columns = np.array(view, int)
        groups = np.array([group_of(self.columns[place]) for place in view] or [1])
        x, val_x = _take(self._x, columns), _take(self._val_x, columns)
        return Part(fit_kernel(self.problem, x, val_x, groups, gains[columns] if gains.any() else None), columns)


def _tree_components(column: Column, few_rows: bool) -> int:
    """The weaker ones slow trees down. They add little, except along a direction, which sets close nodes apart."""
    if not column.path:
        return _OWN_COMPONENTS
    return _DIRECTED_COMPONENTS if few_rows and "direction" in column.sources else _NEIGHBOUR_COMPONENTS


def _trees_of(name: str) -> str:
    return name.replace("kernel", "trees")


def group_of(column: Column) -> int:
    """Features by their distance, then labels, then what the edges themselves hold. Components are negative."""
    kind = column.quantity.kind
    group = 1 + min(len(column.path), 2) if kind == "table" else 4 if kind == "label" else 5
    return group if column.component < 0 else -group
