"""The kinds of evidence on a pair. Each gives a few columns, and some can also name a source's best targets."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from graphprobe.compute import kernels as dense_kernels
from graphprobe.compute.backend import Sparse
from graphprobe.data import Adjacency
from graphprobe.data.blocks import in_blocks
from graphprobe.features.links.kernels import largest_entries, largest_products, pair_products, row_products
from graphprobe.tasks.link_sets import renumbering

_CELLS_AT_ONCE = 2**19


class Column(NamedTuple):
    """`needs` names the sources of information without which the column would not exist."""

    name: str
    needs: frozenset[str]


def columns_of(needs: Mapping[str, str], prefix: str = "", shared: str = "") -> list[Column]:
    """From each name's sources, which are separated by line breaks, and those that all share."""
    return [Column(prefix + name, frozenset(f"{shared}\n{own}".split("\n")) - {""}) for name, own in needs.items()]


@dataclass(frozen=True, eq=False)
class Clue(ABC):
    columns: list[Column]
    is_sum: bool = field(default=True, kw_only=True)  # over paths, with a long tail

    @abstractmethod
    def at(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """A float32 row for each pair. A source's pairs stand together."""

    def best(self, sources: np.ndarray, count: int, closed: Adjacency) -> list[np.ndarray]:
        """Arrays with a row of `count` targets for each source, where -1 stands for none."""
        return []


@dataclass(frozen=True, eq=False)
class Ends(Clue):
    """Numbers of the source alone, then of the target alone."""

    of_source: np.ndarray
    of_target: np.ndarray
    is_sum: bool = field(default=False, kw_only=True)

    def at(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return np.hstack([self.of_source.take(sources, axis=0), self.of_target.take(targets, axis=0)])


@dataclass(frozen=True, eq=False)
class Paths(Clue):
    """Sums over the paths from a source by `left` and on by `right`, for each way to weigh the first step.

    A further column, if it is named, has the strongest single path.
    """

    left: Sparse
    weights: np.ndarray  # a row for each entry of `left`
    right: Sparse
    suggesting: tuple[int, ...] = ()  # the ways that name candidates

    def at(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        left, right = self.left, self.right
        parts = left.indptr, left.indices, self.weights, right.indptr, right.indices, right.values
        return pair_products(*parts, right.columns, sources, targets)[:, : len(self.columns)]

    @cached_property
    def _suggesting(self) -> tuple[list[np.ndarray], np.ndarray]:
        ways = [np.ascontiguousarray(self.weights[:, way]) for way in self.suggesting]
        return ways, np.ones(self.right.columns, np.float32)

    def best(self, sources: np.ndarray, count: int, closed: Adjacency) -> list[np.ndarray]:
        left, right, (ways, ones) = self.left, self.right, self._suggesting
        rest = right.indptr, right.indices, right.values, ones, closed.indptr, closed.indices, sources, count
        return [largest_products(left.indptr, left.indices, weights, *rest)[0] for weights in ways]


@dataclass(frozen=True, eq=False)
class Table(Clue):
    """One column, which is computed for a few sources and all of `targets` at once, and is 0 for other targets."""

    targets: np.ndarray
    nodes: int
    scores: Callable[[np.ndarray], np.ndarray]  # a row for each source
    suggests: bool

    @cached_property
    def _places(self) -> np.ndarray:
        return renumbering(self.targets, self.nodes)

    def _blocks(self, sources: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        size = max(16, _CELLS_AT_ONCE // len(self.targets))
        for start in range(0, len(sources), size):
            yield slice(start, start + size), self.scores(sources[start : start + size])

    def at(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        found, places = np.zeros((len(sources), 1), np.float32), self._places[targets]
        pairs = np.flatnonzero(places >= 0)
        is_first = np.diff(sources[pairs], prepend=-1) != 0
        owners = np.cumsum(is_first) - 1
        for rows, scores in self._blocks(sources[pairs[is_first]]):
            own = slice(*np.searchsorted(owners, [rows.start, rows.stop]))
            found[pairs[own], 0] = scores[owners[own] - rows.start, places[pairs[own]]]
        return found

    def best(self, sources: np.ndarray, count: int, closed: Adjacency) -> list[np.ndarray]:
        if not self.suggests:
            return []
        found = np.empty((len(sources), count), np.int32)
        for rows, scores in self._blocks(sources):
            scores = np.ascontiguousarray(scores, np.float32)
            found[rows] = largest_entries(scores, self._places, closed.indptr, closed.indices, sources[rows], count)
        return [np.where(found < 0, found, self.targets[found])]


@dataclass(frozen=True, eq=False)
class Vectors(Clue):
    """Each column is the dot product of the source's row in one array and the target's in another."""

    factors: list[tuple[np.ndarray, np.ndarray]]
    targets: np.ndarray | None = None  # where it is affordable to compare each source with them all

    def at(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        dots = np.empty((len(self.factors), len(sources)), np.float32)
        for factors, column in zip(self.factors, dots, strict=True):
            dense_kernels.pair_dots(*factors, sources, targets, column)
        return dots.T

    @cached_property
    def _first(self) -> Table:
        assert self.targets is not None
        left, right = self.factors[0][0], self.factors[0][1][self.targets]
        return Table(self.columns[:1], self.targets, len(left), lambda some: left[some] @ right.T, True)

    def best(self, sources: np.ndarray, count: int, closed: Adjacency) -> list[np.ndarray]:
        return [] if self.targets is None else self._first.best(sources, count, closed)


@dataclass(frozen=True, eq=False)
class SparseVectors(Clue):
    """Each column is the dot product of the two ends' rows in one sparse matrix."""

    matrices: list[Sparse]
    is_sum: bool = field(default=False, kw_only=True)

    def at(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return np.column_stack(
            [row_products(m.indptr, m.indices, m.values, m.columns, sources, targets) for m in self.matrices]
        )


def pruned_product(left: Sparse, right: Sparse, count: int, scale: np.ndarray | None = None) -> Sparse:
    """left @ right @ diag(scale) without its diagonal, and with only the `count` largest entries of each row."""
    scale = np.ones(right.columns) if scale is None else scale
    rows, nothing = np.flatnonzero(np.diff(left.indptr)).astype(np.int32), np.zeros(len(left.indptr), np.int64)
    parts = left.indptr, left.indices, left.values, right.indptr, right.indices, right.values, scale.astype(np.float32)

    def block(own: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        found, values = largest_products(*parts, nothing, rows[:0], rows[own], count)
        return (kept := found >= 0).sum(axis=1), found[kept], values[kept]

    pieces = in_blocks(block, max(len(rows), 1), max(256, len(rows) // 64))
    counts, indices, values = map(np.concatenate, zip(*pieces, strict=True))
    sizes = np.zeros(len(left.indptr), np.int64)
    sizes[rows + 1] = counts
    return Sparse(np.cumsum(sizes), indices, right.columns, values)


def weighted(adjacency: Adjacency, rows: np.ndarray | None = None, most: int | None = None) -> Sparse:
    """The adjacency with a weight for each row. A row longer than `most` keeps that many, evenly spaced."""
    offsets, indices, sizes = adjacency.indptr, adjacency.indices, adjacency.degrees
    if most is not None and sizes.max(initial=0) > most:
        kept = np.minimum(sizes, most)
        ends = np.append(0, np.cumsum(kept))
        steps = np.arange(ends[-1]) - ends[:-1].repeat(kept)
        # Each row starts at its own place, so that no target is favoured.
        rows_of = np.arange(len(kept)).repeat(kept)
        steps = (steps * sizes[rows_of] // kept[rows_of] + rows_of) % sizes[rows_of]
        offsets, indices, sizes = ends, indices[offsets[:-1].repeat(kept) + steps], kept
    values = np.ones(len(indices), np.float32) if rows is None else rows.astype(np.float32).repeat(sizes)
    return Sparse(offsets, indices, adjacency.num_nodes, values)


def summed(source: np.ndarray, target: np.ndarray, values: np.ndarray, nodes: int) -> Sparse:
    """The sum of the values for each pair, with sorted rows."""
    return Sparse.from_scipy(sp.csr_array((values, (source, target)), (nodes, nodes)))
