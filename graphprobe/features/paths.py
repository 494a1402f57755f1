"""The ways along the edges that graph features follow, and the sums over them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from graphprobe.compute import operators
from graphprobe.compute.backend import Backend, Matrix, Rows, Sparse
from graphprobe.data import Adjacency, Graph, Relation
from graphprobe.data.blocks import in_threads
from graphprobe.data.relations import joined
from graphprobe.features import summary_kernels
from graphprobe.features.histories import Histories
from graphprobe.features.row_weights import LATEST, implied_weights, row_weights
from graphprobe.tasks.horizons import UpToHorizons

MOST_RELATIONS = 8  # the largest are followed in each direction, and further than one step
COUNTED_RELATIONS = 64  # these are followed for one step; any others still count among all neighbours
MOST_AMOUNTS = 6
_MOST_WEIGHTED_STEPS = 4
_MOST_PATHS = 40
_FURTHEST = 4
_FEW, _ALL = 0.1, slice(None)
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
    implied = [Step(each.name, amount=name) for each in relations for name in implied_weights(each)]
    weighted += implied[:_MOST_WEIGHTED_STEPS]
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
        self._timed = graph.relations if isinstance(graph.relations, UpToHorizons) else None
        self._views: dict[Step, Adjacency] = {}
        self._histories: dict[Step, Histories] = {}
        self._means: dict[Step, Sparse] = {}
        self._matrices: dict[Step, Matrix] = {}

    @property
    def hides_later(self) -> bool:
        return self._timed is not None

    def relation(self, name: str | None) -> Relation:
        """One that new data lacks has no rows."""
        nothing = np.empty(0, np.int32)
        relations = self._graph.relations if self._timed is None else self._timed.whole
        return next((each for each in relations if each.name == name), Relation((nothing, nothing)))

    def ends(self, step: Step) -> list[tuple[np.ndarray, np.ndarray, np.ndarray | slice]]:
        """For each way that the step takes the relation's rows: from where, to where, and which rows those are."""
        relation, found = self.relation(step.relation), []
        source, target = (np.ascontiguousarray(end, np.int32) for end in relation.ends())
        for direction, (start, end) in {"out": (source, target), "in": (target, source)}.items():
            if step.direction in (direction, "both"):
                seen = _ALL if self._timed is None else self._timed.seen(relation, start)
                found.append((start[seen], end[seen], seen))
        return found

    def view(self, step: Step) -> Adjacency:
        step = Step(step.relation, step.direction)
        if step not in self._views:
            if step.relation is None or len(self.relation(step.relation)):
                view = self._graph.relations.view if self._timed is None else self._timed.seen_view
                self._views[step] = view(step.relation, step.direction)
            else:
                self._views[step] = Adjacency(np.zeros(self._graph.num_nodes + 1, np.int64), np.empty(0, np.int32))
        return self._views[step]

    def means(
        self, values: np.ndarray, wanted: Mapping[Path, Sequence[int]], rows: np.ndarray
    ) -> Iterator[tuple[Path, np.ndarray, np.ndarray]]:
        """For each path, the means of some columns of `values` at its far end, as `rows` see them, and who has any.

        Paths that end alike share the work, and the last product is made for `rows` alone where that pays. The steps
        between stay on the back end. What is yielded may be used again, so it must not be changed.
        """
        backend = self._backend
        if self._timed:
            for pair in (path for path in wanted if len(path) == 2):
                later, first, horizons = self._second_step(pair[0], pair[1], rows)
                yield pair, later.means(first, horizons, values.take(wanted[pair], axis=1)), np.diff(first.indptr) > 0
            wanted = {path: columns for path, columns in wanted.items() if len(path) != 2}
        is_all = len(rows) == len(values) and bool((rows[1:] > rows[:-1]).all())
        is_few = len(rows) < len(values) / 2 and backend is backend.local
        waiting = _next_steps(backend.rows(values), wanted, ())
        if not is_few:  # each takes one thread, and long
            in_threads(self._mean, list({step for path in wanted for step in path if step.amount}))
        while waiting:
            given, onward, path = waiting.pop()
            needed = sorted({column for columns in onward.values() for column in columns})
            onward = {rest: np.searchsorted(needed, columns).tolist() for rest, columns in onward.items()}
            here, given, step = onward.pop((), None), _take(backend, given, needed), path[0]
            if is_few and not onward:
                sparse = self._mean_for(step, rows)
                given = backend.product(backend.matrix(sparse), given)
                yield path, backend.collect(_take(backend, given, here or [])), np.diff(sparse.indptr) > 0
                continue
            if step not in self._matrices:
                self._matrices[step] = backend.matrix(self._mean(step))
            given = backend.product(self._matrices[step], given)
            waiting += _next_steps(given, onward, path)
            if here is not None:
                holder, given = (backend, given) if is_all else (backend.local, backend.take(given, rows))
                yield path, holder.collect(_take(holder, given, here)), (np.diff(self._mean(step).indptr) > 0)[rows]

    def earlier_degrees(self, path: Path, step: Step, rows: np.ndarray) -> np.ndarray:
        """Where later edges are hidden, the mean logarithm of the degrees that neighbours had at each row's time."""
        onward, first, horizons = self._second_step(path[0], step, rows)
        return np.where(np.diff(first.indptr) > 0, onward.log_degrees(first, horizons), np.nan)

    def _second_step(self, first: Step, second: Step, rows: np.ndarray) -> tuple[Histories, Any, np.ndarray]:
        assert self._timed is not None
        if second not in self._histories:
            self._histories[second] = Histories.of(self._timed, second.relation, second.direction)
        return self._histories[second], self._mean_for(first, rows).to_scipy(), self._timed.horizons[rows]

    def _mean(self, step: Step) -> Sparse:
        if step not in self._means:
            self._means[step] = self._weighted_mean(step) if step.amount else operators.neighbour_mean(self.view(step))
        return self._means[step]

    def _mean_for(self, step: Step, rows: np.ndarray) -> Sparse:
        """These rows of it. For a small share of the nodes, only their own edges are weighed."""
        if not step.amount or step in self._means or self._timed or len(rows) > _FEW * self._graph.num_nodes:
            return operators.rows_of(self._mean(step), rows)
        is_chosen = np.zeros(self._graph.num_nodes, bool)
        is_chosen[rows] = True
        kept = np.flatnonzero(np.any([is_chosen[start] for start, _, _ in self.ends(step)], axis=0))
        return operators.rows_of(self._weighted_mean(step, kept), rows)

    def _weighted_mean(self, step: Step, kept: np.ndarray | slice = _ALL) -> Sparse:
        ends, nodes, ways = self.ends(step), self._graph.num_nodes, 1
        if step.direction == "both" and not self._timed and step.amount != LATEST:  # both ways have the same weights
            ends, ways = ends[:1], 2
        start, end = joined([(start[kept], end[kept]) for start, end, _ in ends])

        def take(column: np.ndarray) -> np.ndarray:
            parts = [column[seen][kept] for _, _, seen in ends]
            return np.concatenate(parts) if len(parts) > 1 else parts[0]

        weights = row_weights(self.relation(step.relation), step.amount or "", take, start, end)
        weights = np.ascontiguousarray(weights if step.sign > 0 else -weights)
        indptr, room = np.zeros(nodes + 2, np.int64), ways * len(weights)
        indices, shares = np.empty(room, np.int32), np.empty(room, np.float32)
        summary_kernels.weighted_rows(start, end, weights, ways, indptr, indices, shares)
        return Sparse(indptr[:-1], indices[: indptr[-1]], nodes, shares[: indptr[-1]])


def _next_steps(
    values: Rows, wanted: Mapping[Path, Sequence[int]], taken: Path
) -> list[tuple[Rows, dict[Path, Sequence[int]], Path]]:
    """For each last step of the `wanted` paths: what is left of them, and the steps taken with it."""
    return [
        (values, {path[:-1]: columns for path, columns in wanted.items() if path[-1] == step}, (step, *taken))
        for step in dict.fromkeys(path[-1] for path in wanted)
    ]


def _take(backend: Backend, values: Rows, columns: Sequence[int]) -> Rows:
    is_all = list(columns) == list(range(values.shape[1]))
    return values if is_all else backend.map(_columns, values, list(columns))


def _columns(block: Any, columns: list[int]) -> Any:
    return block.take(columns, axis=1) if isinstance(block, np.ndarray) else block[:, columns]
