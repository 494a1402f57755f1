"""The edges that one layer passes messages along, as the matrices that the layers take."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor

from graphprobe.compute import operators
from graphprobe.compute.backend import Sparse
from graphprobe.compute.walks import paths
from graphprobe.data import Adjacency
from graphprobe.models.neural.machine import Machine
from graphprobe.models.neural.sparse import Matrix

SECOND_NEIGHBOURS = 64  # at most this many are kept for a node
_LISTED_PATHS = 512  # a node with more two-step paths than this gets a sample of them
_NODES_AT_ONCE = 2**14
SEQUENCE = 16  # a node, then its neighbours


@dataclass(frozen=True, eq=False)
class Edges:
    """From source nodes to target nodes, which are the first of the sources.

    An entry of `counts` is the number of the target's neighbours that it stands for: 1, unless they were sampled.
    """

    machine: Machine
    counts: sp.csr_array  # targets x sources
    degrees: np.ndarray  # of the sources, in the whole graph
    symmetric: bool = False
    second: "Edges | None" = None  # between the same nodes, from those exactly two steps away
    views: Sequence["Edges"] = ()  # between the same nodes, by each relation and direction
    _windows: dict[int, Matrix] = field(default_factory=dict, init=False)

    @property
    def targets(self) -> int:
        return self.counts.shape[0]

    @cached_property
    def smoother(self) -> Matrix:
        """These rows of Â."""
        rows = operators.smoother_rows(Sparse.from_scipy(self.counts), self.degrees)
        return Matrix.from_scipy(self.machine, rows.to_scipy(), self.symmetric)

    @cached_property
    def normalised(self) -> Matrix:
        """These rows of D^-1/2 A D^-1/2."""
        scale = (1 / np.sqrt(np.maximum(self.degrees, 1))).astype(np.float32)
        rows = replace(Sparse.from_scipy(self.counts), left=scale[: self.targets], right=scale)
        return Matrix.from_scipy(self.machine, rows.to_scipy(), self.symmetric)

    @cached_property
    def mean(self) -> Matrix:
        """These rows of D^-1 A."""
        counts, sizes = self.counts, np.diff(self.counts.indptr)
        shares = np.repeat(1 / np.maximum(sizes, 1).astype(np.float32), sizes)
        return Matrix.from_scipy(self.machine, sp.csr_array((shares, counts.indices, counts.indptr), counts.shape))

    @cached_property
    def view_degrees(self) -> Tensor:
        """The logarithm of each target's degree in each of `views`."""
        return self.machine.tensor(np.log1p(np.column_stack([view.degrees[: self.targets] for view in self.views])))

    def windows(self, width: int) -> Matrix:
        """A sum for each window of each target's sequence, over row `source * width + place in the window`.

        A sequence is the target, then its neighbours, evenly thinned or padded with nothing to the same length.
        """
        if width not in self._windows:
            places, kept = spaced(self.counts.indptr[:-1], np.diff(self.counts.indptr), SEQUENCE - 1, 0.5)
            sequences = np.full((self.targets, SEQUENCE), -1, np.int64)
            sequences[:, 0] = np.arange(self.targets)
            sequences[:, 1:][np.arange(SEQUENCE - 1) < kept[:, None]] = self.counts.indices[places]
            taps = sliding_window_view(sequences, width, axis=1).reshape(-1, width) * width + np.arange(width)
            self._windows[width] = Matrix.summing(self.machine, taps, self.counts.shape[1] * width)
        return self._windows[width]


def spaced(starts: np.ndarray, sizes: np.ndarray, most: int, phase: np.ndarray | float) -> tuple[np.ndarray, ...]:
    """Up to `most` evenly spaced places in each run, and how many. A uniform phase gives all the same chance."""
    kept = np.minimum(sizes, most).astype(np.int64)
    ranks = np.arange(kept.sum()) - np.repeat(np.cumsum(kept) - kept, kept)
    start, size, count, shift = (np.repeat(part, kept) for part in (starts, sizes, kept, (phase * sizes).astype(int)))
    return start + (ranks * size + shift) // count, kept


def second_neighbours(adjacency: Adjacency, seed: int) -> Adjacency:
    """For each node, those exactly two steps away, or a sample of them."""
    matrix, nodes, random = adjacency.matrix, adjacency.num_nodes, np.random.default_rng([seed, 7])
    busy = matrix @ adjacency.degrees.astype(np.float32) > _LISTED_PATHS
    sizes, found = [np.zeros(1, np.int64)], []
    for start in range(0, nodes, _NODES_AT_ONCE):
        near, walked = matrix[start : start + _NODES_AT_ONCE], busy[start : start + _NODES_AT_ONCE]
        rows = np.flatnonzero(walked).astype(np.int32)
        ends = paths(adjacency.indptr, adjacency.indices, rows + start, 2 * SECOND_NEIGHBOURS, 2, seed)[..., 2]
        sampled = sp.csr_array((np.ones(ends.size), (np.repeat(rows, ends.shape[1]), ends.ravel())), near.shape)
        reached = sp.diags_array((~walked).astype(np.float32)).tocsr() @ near @ matrix + sampled
        far = (reached > 0) > (near + sp.eye_array(*near.shape, k=start) > 0)
        places, kept = spaced(far.indptr[:-1], np.diff(far.indptr), SECOND_NEIGHBOURS, random.random(len(walked)))
        sizes.append(kept)
        found.append(far.indices[places])
    return Adjacency(np.cumsum(np.concatenate(sizes)), np.concatenate(found, dtype=np.int32), directed=True)
