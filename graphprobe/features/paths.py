"""The ways along the edges that graph features follow, and the sums over them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from graphprobe.compute import operators
from graphprobe.compute.backend import Backend, Matrix, Sparse
from graphprobe.data import Adjacency, Graph, Relation
from graphprobe.features import summary_kernels

MOST_RELATIONS = 8  # the largest are followed in each direction, and further than one step
COUNTED_RELATIONS = 64  # these are followed for one step; any others still count among all neighbours
MOST_AMOUNTS = 6
_MOST_WEIGHTED_STEPS = 4
_MOST_PATHS = 40
_FURTHEST = 4
_BACK = {"out": "in", "in": "out", "both": "both"}


class Step(NamedTuple):
    """To a node's neighbours by one relation, or by all. With an amount, each row weighs as much as that."""

    relation: str | None = None
    direction: str = "both"
    amount: str | None = None
    sign: int = 1  # -1 follows the negative amounts

    @property
    def name(self) -> str:
        name = (self.relation or "neighbors") + ("" if self.direction == "both" else f"_{self.direction}")
        return name if self.amount is None else f"{name}_by_{'negative_' * (self.sign < 0)}{self.amount}"

    @property
    def back(self) -> "Step":
        return self._replace(direction=_BACK[self.direction])


ANY = Step()
Path: TypeAlias = tuple[Step, ...]


def largest_relations(graph: Graph, most: int) -> list[Relation]:
    """In the order of their names, so that growth reorders no column."""
    return sorted(sorted(graph.relations, key=len, reverse=True)[:most], key=lambda relation: relation.name)


def steps_of(relation: Relation) -> list[Step]:
    """Between two kinds of node, the kind already tells the direction."""
    one_way = relation.directed and relation.kinds[0] == relation.kinds[1]
    return [Step(relation.name, direction) for direction in (("out", "in") if one_way else ("both",))]


def kinds_reached(graph: Graph, kinds: frozenset[str], path: Path) -> frozenset[str]:
    for step in path:
        pairs = [each.kinds for each in graph.relations if step.relation in (None, each.name)]
        kinds = frozenset(end for pair in pairs for start, end in (pair, pair[::-1]) if start in kinds)
    return kinds


def choose_paths(graph: Graph, kinds: frozenset[str]) -> list[Path]:
    """The paths that start at these kinds of node, the most promising first."""
    relations = largest_relations(graph, MOST_RELATIONS)
    steps = [step for relation in relations for step in steps_of(relation)]
    weighted = [
        step._replace(amount=name, sign=sign)
        for relation in relations
        for name, values in list(relation.amounts.items())[:MOST_AMOUNTS]
        for sign in (1, -1)
        if (sign * values > 0).any()
        for step in steps_of(relation)
    ][:_MOST_WEIGHTED_STEPS]
    if len(graph.relations) == len(steps) == 1:  # the same as ANY
        steps = []
    leaving = [step for step in steps + weighted if kinds_reached(graph, kinds, (step,)) - kinds]
    paths: list[Path] = [(ANY,), (ANY, ANY), *((step,) for step in steps + weighted), (ANY,) * _FURTHEST]
    paths += [(step, step.back) for step in leaving + steps]
    paths += [(step, step) for step in steps]
    paths += [(first, second) for first in leaving for second in steps if first.amount is None]
    paths = [path for path in dict.fromkeys(paths) if kinds_reached(graph, kinds, path)][:_MOST_PATHS]
    smaller = [each for each in largest_relations(graph, COUNTED_RELATIONS) if each not in relations]
    return paths + [(Step(each.name),) for each in smaller if kinds & set(each.kinds)]


class Walker:
    """Means along paths on one graph. It keeps the view of each step."""

    def __init__(self, backend: Backend, graph: Graph) -> None:
        self._backend, self._graph = backend, graph
        self._views: dict[Step, Adjacency] = {}
        self._means: dict[Step, tuple[Sparse, Matrix]] = {}

    def relation(self, name: str | None) -> Relation:
        """One that new data lacks has no rows."""
        nothing = np.empty(0, np.int32)
        return next((each for each in self._graph.relations if each.name == name), Relation((nothing, nothing)))

    def ends(self, step: Step) -> list[tuple[np.ndarray, np.ndarray]]:
        """The relation's rows as (from, to), once for each way that the step takes them."""
        source, target = (np.ascontiguousarray(end, np.int32) for end in self.relation(step.relation).ends())
        ways = {"out": (source, target), "in": (target, source)}
        return [ends for direction, ends in ways.items() if step.direction in (direction, "both")]

    def view(self, step: Step) -> Adjacency:
        step = Step(step.relation, step.direction)
        if step not in self._views:
            if step.relation is None or len(self.relation(step.relation)):
                self._views[step] = self._graph.relations.view(step.relation, step.direction)
            else:
                self._views[step] = Adjacency(np.zeros(self._graph.num_nodes + 1, np.int64), np.empty(0, np.int32))
        return self._views[step]

    def has_neighbours(self, step: Step) -> np.ndarray:
        return np.diff(self._mean(step)[0].indptr) > 0

    def means(
        self, values: np.ndarray, wanted: Mapping[Path, Sequence[int]], rows: np.ndarray
    ) -> Iterator[tuple[Path, np.ndarray]]:
        """For each path, the means of some columns of `values` at its far end, as `rows` see them.

        Paths that end alike share the work, and the last product is made for `rows` alone where that pays.
        """
        backend = self._backend
        for step in dict.fromkeys(path[-1] for path in wanted):
            onward = {path[:-1]: columns for path, columns in wanted.items() if path[-1] == step}
            needed = sorted({column for columns in onward.values() for column in columns})
            onward = {path: np.searchsorted(needed, columns).tolist() for path, columns in onward.items()}
            here, (sparse, matrix) = onward.pop((), None), self._mean(step)
            given = backend.rows(_take(values, needed))
            if not onward and len(rows) < len(values) / 2:
                yield (step,), _take(_product_rows(backend, sparse, given.data, rows), here or [])
                continue
            spread = backend.collect(backend.product(matrix, given))
            if here is not None:
                yield (step,), _take(spread.take(rows, axis=0), here)
            for path, means in self.means(spread, onward, rows):
                yield (*path, step), means

    def _mean(self, step: Step) -> tuple[Sparse, Matrix]:
        if step not in self._means:
            sparse = operators.neighbour_mean(self.view(step)) if step.amount is None else self._weighted_mean(step)
            self._means[step] = sparse, self._backend.matrix(sparse)
        return self._means[step]

    def _weighted_mean(self, step: Step) -> Sparse:
        relation, ends = self.relation(step.relation), self.ends(step)
        amounts = relation.amounts.get(step.amount or "", np.zeros(len(relation), np.float32))
        source, target = (np.concatenate(parts) for parts in zip(*ends, strict=True))
        weights, nodes = np.tile(np.float32(step.sign) * amounts, len(ends)), self._graph.num_nodes
        indptr, indices, shares = summary_kernels.weighted_rows(source, target, weights, nodes)
        return Sparse(indptr, indices, nodes, shares)


def _take(values: np.ndarray, columns: Sequence[int]) -> np.ndarray:
    return values if list(columns) == list(range(values.shape[1])) else values.take(columns, axis=1)


def _product_rows(backend: Backend, sparse: Sparse, dense: np.ndarray, rows: np.ndarray) -> np.ndarray:
    values = np.empty(0, np.float32) if sparse.values is None else sparse.values
    indptr, indices, values = summary_kernels.chosen_rows(sparse.indptr, sparse.indices, values, rows)
    left = None if sparse.left is None else sparse.left[rows]
    chosen = replace(sparse, indptr=indptr, indices=indices, values=values, left=left)
    return backend.collect(backend.product(backend.matrix(chosen), backend.rows(dense)))
