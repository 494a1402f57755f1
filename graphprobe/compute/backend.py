"""The seam between the algorithms and the machines that run them.

An algorithm holds `Rows` and `Matrix` handles and hands the back end small functions of one block of rows. Those
functions use only what NumPy and torch share, and sit at module level so that a cluster can receive them. Blocks
are fixed by the data's size, never by the workers, so the number of workers does not change a result.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
import scipy.sparse as sp

from graphprobe.data import Adjacency

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Rows:
    """A tall array, in whatever form its back end keeps it."""

    data: Any
    shape: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Matrix:
    """A sparse matrix, in whatever form its back end keeps it."""

    data: Any
    shape: tuple[int, int]


@dataclass(frozen=True, eq=False)
class Sparse:
    """diag(left) (M + loops I) diag(right) for a CSR matrix M in host memory, whose entries default to ones."""

    indptr: np.ndarray
    indices: np.ndarray
    columns: int
    values: np.ndarray | None = None
    left: np.ndarray | None = None
    right: np.ndarray | None = None
    loops: bool = False

    @classmethod
    def from_scipy(cls, matrix: Any) -> "Sparse":
        indptr, indices = matrix.indptr.astype(np.int64, copy=False), matrix.indices.astype(np.int32, copy=False)
        return cls(indptr, indices, matrix.shape[1], matrix.data.astype(np.float32, copy=False))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.indptr) - 1, self.columns

    def to_scipy(self, start: int = 0, stop: int | None = None) -> sp.csr_array:
        """These rows, with the loops and the scales written out."""
        indptr = self.indptr[start : None if stop is None else stop + 1]
        part = slice(indptr[0], indptr[-1])
        values = np.ones(indptr[-1] - indptr[0], np.float32) if self.values is None else self.values[part]
        offsets = (indptr - indptr[0]).astype(np.int32 if len(values) < 2**31 else np.int64)
        rows = sp.csr_array((values, self.indices[part], offsets), (len(indptr) - 1, self.columns))
        if self.loops:
            rows = rows + sp.eye_array(*rows.shape, k=start, dtype=np.float32, format="csr")
        if self.left is not None or self.right is not None:
            left = 1 if self.left is None else np.repeat(self.left[start:stop], np.diff(rows.indptr))
            right = 1 if self.right is None else self.right[rows.indices]
            rows.data = rows.data * (left * right)
        return rows


class Assignment(NamedTuple):
    """Each point's nearest centre and its weight there, and the weighted sum of each centre's points."""

    groups: np.ndarray
    weights: np.ndarray
    totals: np.ndarray


def namespace(block: Any) -> Any:
    """The module, numpy or torch, that a block belongs to."""
    return np if isinstance(block, np.ndarray) else import_module("torch")


def block_ranges(count: int, size: int) -> list[tuple[int, int]]:
    return [(start, min(start + size, count)) for start in range(0, max(count, 1), size)]


def common_length(arguments: Sequence[Any]) -> int:
    return next(argument.shape[0] for argument in arguments if isinstance(argument, Rows))


def balanced_ranges(indptr: np.ndarray, work: int) -> list[tuple[int, int]]:
    """Ranges of rows with about `work` rows and entries each."""
    rows = len(indptr) - 1
    cost = indptr + np.arange(rows + 1)
    cuts = sorted({0, rows, *np.searchsorted(cost, np.arange(work, cost[-1], work)).tolist()})
    return list(pairwise(cuts))


class Backend(ABC):
    """In `map` and `sum`, `Rows` arguments are cut into blocks; other arguments reach every block whole."""

    @abstractmethod
    def rows(self, array: np.ndarray) -> Rows:
        """Take an array from host memory, which is never written to."""

    @abstractmethod
    def collect(self, rows: Rows) -> np.ndarray:
        """Bring an array back to host memory."""

    @abstractmethod
    def take(self, rows: Rows, chosen: np.ndarray) -> Rows:
        """The chosen rows, on the `local` back end."""

    @abstractmethod
    def map(self, function: Callable[..., Any], *arguments: Any, reuse: bool = False) -> Rows:
        """Stack the function's results. With `reuse`, the first argument is spent and may be overwritten."""

    @abstractmethod
    def sum(self, function: Callable[..., Any], *arguments: Any) -> np.ndarray:
        """Add up the function's results, in float64."""

    @abstractmethod
    def matrix(self, sparse: Sparse) -> Matrix: ...

    @abstractmethod
    def transpose(self, matrix: Matrix) -> Matrix:
        """For matrices without row and column scales."""

    @abstractmethod
    def product(self, matrix: Matrix, rows: Rows) -> Rows:
        """Sparse times dense, in float32."""

    @abstractmethod
    def walk_counts(self, adjacency: Adjacency, walks: int, steps: int, seed: int) -> Matrix:
        """How often the walks from each node visit each other node, without the entries seen only once."""

    @abstractmethod
    def scan(self, adjacency: Adjacency, function: Callable[..., T], *arguments: Any) -> list[T]:
        """`function(adjacency, start, stop, *arguments)` for each range of nodes, in order, on processors."""

    @abstractmethod
    def free_memory(self) -> int:
        """The bytes that are left for arrays."""

    @property
    @abstractmethod
    def local(self) -> "LocalBackend":
        """Where samples are worked on: this back end itself, unless it spans machines."""

    def each(self, function: Callable[[Any], T], jobs: Sequence[Any], nodes: int) -> list[T]:
        """Independent jobs on a graph of this many nodes: one at a time, unless it pays to overlap them."""
        return [function(job) for job in jobs]


class LocalBackend(Backend):
    """A back end on one machine, where any row can be reached from any other."""

    @property
    def local(self) -> "LocalBackend":
        return self

    @abstractmethod
    def pair_dots(self, left: Rows, right: Rows, pairs: np.ndarray) -> np.ndarray:
        """left[i] · right[j] for each pair (i, j)."""

    @abstractmethod
    def attend(self, pattern: Matrix, left: Rows, right: Rows) -> Rows:
        """Row i is the sum of (left[i] · right[j]) right[j] over the entries (i, j) of the pattern."""

    @abstractmethod
    def assign(self, points: Rows, centres: np.ndarray, offsets: np.ndarray, border: float) -> Assignment:
        """Nearest is the largest centre · point − offset. A weight is its lead over the next in borders, at most 1."""
