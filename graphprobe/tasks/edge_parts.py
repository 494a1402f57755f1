"""Parts of an adjacency, which are drawn without making a list of its edges."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from graphprobe.compute.backend import Backend
from graphprobe.data import Adjacency
from graphprobe.errors import InputError
from graphprobe.tasks.edge_kernels import RANKS, entries_between

LEAST_EDGES = 20
_EXACT_SHARES_BELOW = 2_000_000  # beyond this many edges, nominal cuts are within 0.1% of the shares


@dataclass(frozen=True, eq=False)
class EdgePart:
    """The edges of an adjacency whose ranks run from `low` up to `high`. There are about `size` of them."""

    adjacency: Adjacency
    seed: int
    size: int
    low: int = 0
    high: int = RANKS

    @classmethod
    def whole(cls, adjacency: Adjacency, seed: int) -> "EdgePart":
        return cls(adjacency, seed, adjacency.num_edges)

    def edges(self, backend: Backend, limit: int | None = None) -> np.ndarray:
        """The edges, or a uniform sample of about `limit` of them, sorted, lower end first."""
        high = self.high
        if limit is not None and self.size > limit:
            high = self.low + (self.high - self.low) * limit // self.size
        sizes, neighbours = self._entries(backend, high, once=True)
        return np.column_stack([np.repeat(np.arange(len(sizes), dtype=np.int32), sizes), neighbours])

    def alone(self, backend: Backend) -> "EdgePart":
        """The same part of an adjacency that has no other edge."""
        if (self.low, self.high) == (0, RANKS):
            return self
        sizes, neighbours = self._entries(backend, self.high, once=False)
        return replace(self, adjacency=Adjacency(np.concatenate([[0], np.cumsum(sizes)]), neighbours))

    def _entries(self, backend: Backend, high: int, once: bool) -> list[np.ndarray]:
        ranges = backend.local.scan(self.adjacency, _range_entries, self.seed, self.low, high, once)
        return [np.concatenate(arrays) for arrays in zip(*ranges, strict=True)]


def _range_entries(adjacency: Adjacency, start: int, stop: int, *choice: int) -> tuple[np.ndarray, np.ndarray]:
    sizes, kept = np.empty(stop - start, np.int64), np.empty(np.ptp(adjacency.indptr[[start, stop]]) + 1, np.int32)
    used = entries_between(adjacency.indptr, adjacency.indices, start, *choice, sizes, kept, np.empty(0, np.int64))
    return sizes, kept[:used].copy()


def _ranks(adjacency: Adjacency, seed: int) -> np.ndarray:
    room = len(adjacency.indices) // 2 + 1
    sizes, kept, ranks = np.empty(adjacency.num_nodes, np.int64), np.empty(room, np.int32), np.empty(room, np.int64)
    return ranks[: entries_between(adjacency.indptr, adjacency.indices, 0, seed, 0, RANKS, True, sizes, kept, ranks)]


def random_parts(adjacency: Adjacency, shares: tuple[float, ...], seed: int) -> list[EdgePart]:
    """The parts between cuts at these shares of the edges."""
    if (count := adjacency.num_edges) < LEAST_EDGES:
        raise InputError(f"Too few edges to split: the link task needs {LEAST_EDGES}, and there are {count}.")
    cuts = [int(share * RANKS) for share in shares]
    if count < _EXACT_SHARES_BELOW:
        places = [round(share * count) for share in shares]
        cuts = np.sort(_ranks(adjacency, seed))[places].tolist()
    return [
        EdgePart(adjacency, seed, round(count * (high - low) / RANKS), low, high)
        for low, high in pairwise([0, *cuts, RANKS])
    ]
