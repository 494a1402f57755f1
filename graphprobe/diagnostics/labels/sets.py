"""Label sets in the form that the kernels and the scans over edges take."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from graphprobe.data import Adjacency, Labels
from graphprobe.diagnostics.labels import kernels
from graphprobe.diagnostics.labels.shuffles import distinct_ends
from graphprobe.diagnostics.marks import row_marks

_EXACT_SETS = 512
_SAMPLED_PAIRS = _EXACT_SETS**2


@dataclass(frozen=True, eq=False)
class LabelSets:
    """Each node's labels as a CSR pattern and as sparse bit rows."""

    indptr: np.ndarray
    indices: np.ndarray
    known: np.ndarray
    offsets: np.ndarray
    words: np.ndarray
    classes: int

    @classmethod
    def pack(cls, labels: Labels) -> "LabelSets":
        offsets, words = np.zeros(len(labels.indptr), np.int64), np.zeros((len(labels.indices), 2), np.uint64)
        kernels.bit_rows(labels.indptr, labels.indices, offsets, words)
        words = words[: offsets[-1]].copy()
        return cls(labels.indptr, labels.indices, labels.known, offsets, words, len(labels.classes))

    def around(self, adjacency: Adjacency) -> tuple[Any, ...]:
        """The leading arguments of the kernels that visit neighbours."""
        return (
            adjacency.indptr,
            adjacency.indices,
            self.indptr,
            self.indices,
            self.known,
            self.offsets,
            self.words,
            kernels.scratch_for(self.classes),
        )

    def random_jaccard(self, weights: np.ndarray, seed: int) -> float:
        """The mean Jaccard index of two nodes drawn by weight, without the pairs of two empty sets.

        It is exact where few different sets occur, and otherwise taken from a sample of pairs.
        """
        rng = np.random.default_rng(seed)
        nodes = np.flatnonzero(weights)
        shares = weights[nodes] / weights.sum()
        keys = row_marks(self.indptr, self.indices, self.classes, seed)[nodes]
        if np.count_nonzero(np.diff(np.sort(keys))) < _EXACT_SETS:
            _, first, kinds = np.unique(keys, return_index=True, return_inverse=True)
            left, right = np.repeat(nodes[first], len(first)), np.tile(nodes[first], len(first))
            by_kind = np.bincount(kinds, shares).astype(np.float64)
            odds = np.outer(by_kind, by_kind).ravel()
        else:
            steps = (np.arange(_SAMPLED_PAIRS) + rng.random()) / _SAMPLED_PAIRS
            left = nodes[np.searchsorted(np.cumsum(shares)[:-1], steps, "right")]
            right, odds = rng.permutation(left), np.ones(len(left))
        values = kernels.pair_jaccards(self.offsets, self.words, self.classes, left, right)
        defined = ~np.isnan(values)
        if not defined.any():
            return np.nan
        # A node that meets itself agrees fully, unless its set is empty and the pair is left out.
        itself = weights * (np.diff(self.indptr) > 0) / np.sqrt(odds[defined].sum() / odds.sum())
        return distinct_ends(float(np.average(values[defined], weights=odds[defined])), weights, itself)


def label_products(
    indptr: np.ndarray, indices: np.ndarray, classes: int, start: int, weights: np.ndarray
) -> sp.csr_array:
    """WᵀW, where W holds the label rows from `start` on, each times its weight."""
    offsets = indptr[start : start + len(weights) + 1]
    parts = np.repeat(weights, np.diff(offsets)), indices[offsets[0] : offsets[-1]], offsets - offsets[0]
    rows = sp.csr_array(parts, shape=(len(weights), classes))
    return rows.T.tocsr() @ rows
