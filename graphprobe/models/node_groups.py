"""The groups of columns that a linear model classifies nodes from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from graphprobe.compute import linalg, operators
from graphprobe.compute.backend import Backend, Sparse
from graphprobe.data import Graph
from graphprobe.embeddings.components import STRUCTURAL
from graphprobe.models.tasks import NodeTask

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
    shift: np.ndarray
    scale: np.ndarray
    tied: bool

    @classmethod
    def of(
        cls,
        name: str,
        values: np.ndarray,
        *,
        directions: bool = False,
        evenness: float = 1,
        size: float = 1,
        least_spread: float = 0,
        tied: bool = False,
    ) -> "Group":
        """Columns get a spread of `size` on average: all the same at an `evenness` of 1, in proportion at 0.

        The penalties weigh less on a group of greater size.
        """
        nodes = len(values)
        sample = values[np.random.default_rng(0).choice(nodes, min(nodes, _MOMENT_ROWS), replace=False)]
        sample = linalg.unit_rows(sample) if directions else sample
        shift = sample.mean(axis=0, dtype=np.float64).astype(np.float32)
        spread = np.sqrt(linalg.column_squares(sample - shift) / len(sample), dtype=np.float64)
        varies = spread > 1e-5 * np.abs(shift)
        scale = np.zeros(len(shift), np.float32)
        if varies.any():
            spread = spread[varies].clip(min=least_spread)
            scale[varies] = size / spread**evenness / np.sqrt(np.mean(spread ** (2 - 2 * evenness)))
        return cls(name, values, directions, shift, scale, tied)

    def take(self, nodes: np.ndarray) -> np.ndarray:
        rows = self.values[nodes]
        return ((linalg.unit_rows(rows) if self.directions else rows) - self.shift) * self.scale


def node_groups(backend: Backend, task: NodeTask, names: Sequence[str], paper: bool) -> list[Group]:
    """The named groups. In the paper's form, a component's columns are standardised and nothing more."""
    graph, groups = task.graph, []
    components = [name for name in names if name not in NODE_EXTRAS]
    for name, values in (task.components(components) if components else {}).items():
        directions, evenness = (False, 1) if paper else (name in STRUCTURAL, 0.5)
        groups.append(Group.of(name, values, directions=directions, evenness=evenness))
    mean = backend.matrix(operators.neighbour_mean(graph))
    if "one_hop" in names:
        features = backend.rows(task.components(["features"])["features"])
        groups.append(Group.of("one_hop", backend.collect(backend.product(mean, features)), evenness=0.5))
    if "degree" in names:
        own = np.log1p(graph.degrees, dtype=np.float32)[:, None]
        both = np.hstack([own, backend.collect(backend.product(mean, backend.rows(own)))])
        groups.append(Group.of("degree", both, size=3))
    if "labels" in names:
        crossed = len(task.classes) <= _MOST_CROSSED_CLASSES
        for shares in propagated_labels(backend, graph, task.train, task.train_matrix):
            roots = np.sqrt(shares, out=shares)  # which steadies the noise of rare labels
            if crossed:
                groups.append(Group.of("labels", roots, size=2, least_spread=_LEAST_LABEL_SPREAD))
            if task.multilabel or not crossed:
                groups.append(Group.of("labels", roots, size=5, least_spread=_LEAST_LABEL_SPREAD, tied=True))
    return groups


def propagated_labels(backend: Backend, graph: Graph, nodes: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    """Each label's share of the labelled `nodes` one step away, and two steps away, for every node.

    A node's own label is left out, so a training node looks like any other. A labelled node counts 1 / √degree, a
    step through a node 1 / degree. The labels' overall shares count as much as all that a typical node sees, which
    steadies the shares of one that sees few.
    """
    inverse = (1 / np.maximum(graph.degrees, 1)).astype(np.float32)
    start = np.zeros((graph.num_nodes, labels.shape[1] + 1), np.float32)  # the last column counts labelled nodes
    start[nodes, :-1], start[nodes, -1] = labels, 1
    start *= np.sqrt(inverse)[:, None]
    onward = backend.matrix(Sparse(graph.simple.indptr, graph.simple.indices, graph.num_nodes, right=inverse))
    one = backend.product(backend.matrix(operators.adjacency(graph)), backend.rows(start))
    two = backend.collect(backend.product(onward, one))
    start *= backend.collect(backend.product(onward, backend.rows(np.ones((graph.num_nodes, 1), np.float32))))
    two -= start  # what went out and came back
    two[two < 1e-4 * start] = 0  # rounding would leave a trace of the node's own label

    def shares(sums: np.ndarray) -> np.ndarray:
        seen = sums[:, -1:]
        prior = np.median(seen[seen > 0]) if seen.any() else 1
        return (sums[:, :-1] + prior * labels.mean(axis=0)) / (seen + prior)

    return [shares(backend.collect(one)), shares(two)]
