"""The groups of columns that a linear model predicts nodes from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from graphprobe.compute import linalg, operators
from graphprobe.compute.backend import Backend
from graphprobe.features.components import STRUCTURAL
from graphprobe.features.propagation import earlier_labels, neighbour_labels
from graphprobe.features.scaling import Scaler
from graphprobe.models.context import Context
from graphprobe.tasks import NodeTask
from graphprobe.tasks.node_splits import periods

NODE_EXTRAS = ("one_hop", "degree", "labels")

_MOMENT_ROWS = 16_384
_MOST_CROSSED_CLASSES = 128  # up to here, each class's propagated labels may act on every other class
_LEAST_LABEL_SPREAD = 0.01


@dataclass(frozen=True, eq=False)
class Group:
    """Columns for every node. They are centred and scaled as they are taken, so `values` is never copied whole."""

    name: str
    values: np.ndarray
    directions: bool  # whether rows are first scaled to unit length
    scaler: Scaler
    tied: bool

    @classmethod
    def of(
        cls, name: str, values: np.ndarray, *, directions: bool = False, tied: bool = False, **scaling: float
    ) -> "Group":
        """`scaling` goes to `Scaler.fit`. The penalties weigh less on a group of greater `size`."""
        nodes = len(values)
        sample = values[np.random.default_rng(0).choice(nodes, min(nodes, _MOMENT_ROWS), replace=False)]
        scaler = Scaler.fit(linalg.unit_rows(sample) if directions else sample, **scaling)
        return cls(name, values, directions, scaler, tied)

    def take(self, nodes: np.ndarray) -> np.ndarray:
        rows = self.values[nodes]
        return self.scaler.transform(linalg.unit_rows(rows) if self.directions else rows)


def node_groups(backend: Backend, task: NodeTask, context: Context, names: Sequence[str]) -> list[Group]:
    """The named groups. In the paper's version, a component's columns are standardised and nothing more."""
    adjacency, groups = task.graph.simple, []
    components = [name for name in names if name not in NODE_EXTRAS]
    for name, values in (context.components(components) if components else {}).items():
        directions, evenness = (False, 1) if context.options.paper else (name in STRUCTURAL, 0.5)
        groups.append(Group.of(name, values, directions=directions, evenness=evenness))
    mean = backend.matrix(operators.neighbour_mean(adjacency))
    if "one_hop" in names:
        features = backend.rows(context.components(["features"])["features"])
        groups.append(Group.of("one_hop", backend.collect(backend.product(mean, features)), evenness=0.5))
    if "degree" in names:
        own = np.log1p(adjacency.degrees, dtype=np.float32)[:, None]
        both = np.hstack([own, backend.collect(backend.product(mean, backend.rows(own)))])
        groups.append(Group.of("degree", both, size=3))
    if "labels" in names:
        groups += _label_groups(backend, task)
    return groups


def _label_groups(backend: Backend, task: NodeTask) -> Iterator[Group]:
    given = backend, task.graph.simple, task.train, task.train_matrix
    crossed = task.train_matrix.shape[1] <= _MOST_CROSSED_CLASSES
    times = periods(task.graph, task.train, task.val, task.split)
    for shares in neighbour_labels(*given) if times is None else earlier_labels(*given, times):
        if task.outputs != "number":
            np.sqrt(shares, out=shares)  # which steadies the noise of rare labels
        if crossed:
            yield Group.of("labels", shares, size=2, least_spread=_LEAST_LABEL_SPREAD)
        if task.outputs == "labels" or not crossed:
            yield Group.of("labels", shares, size=5, least_spread=_LEAST_LABEL_SPREAD, tied=True)
