"""Node labels, and the rules by which they are read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from graphprobe.data.arrays import as_array, compressed
from graphprobe.data.memory import require_memory
from graphprobe.errors import InputError, option

QUANTILE_BINS = 4


@dataclass(frozen=True, eq=False)
class Labels:
    """The label set of each node, as the rows of a CSR pattern over `classes`, which are in sorted order.

    A node that is not `known` is unlabelled and has an empty row. On multi-label data a known node may have an
    empty row too: the empty set.
    """

    classes: np.ndarray
    indptr: np.ndarray  # int64
    indices: np.ndarray  # int32
    known: np.ndarray  # bool
    multilabel: bool

    @classmethod
    def from_codes(cls, codes: np.ndarray, classes: np.ndarray) -> "Labels":
        known = codes >= 0
        return cls(classes, _offsets(known), codes[known].astype(np.int32), known, multilabel=False)

    @classmethod
    def from_pairs(cls, nodes: np.ndarray, codes: np.ndarray, classes: np.ndarray, known: np.ndarray) -> "Labels":
        """From (node, place in `classes`) pairs, in any order. They are multi-label if a node has two classes."""
        pattern = sp.csr_array((np.ones(len(nodes), bool), (nodes, codes)), shape=(len(known), len(classes)))
        sizes = np.diff(pattern.indptr)
        multilabel = bool(sizes.max(initial=0) > 1)
        labels = cls(classes, _offsets(sizes), pattern.indices.astype(np.int32), known, multilabel)
        return labels if multilabel else labels.restrict(sizes > 0)

    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """Each (node, place in `classes`) pair."""
        return np.repeat(np.arange(len(self.known)), np.diff(self.indptr)), self.indices

    @cached_property
    def codes(self) -> np.ndarray:
        """Each node's place in `classes`, or -1. For single-label data only."""
        codes = np.full(len(self.known), -1, np.int32)
        codes[self.known] = self.indices
        return codes

    @cached_property
    def matrix(self) -> sp.csr_array:
        """The nodes x classes 0/1 matrix."""
        ones = np.ones(len(self.indices), np.float32)
        return sp.csr_array((ones, self.indices, self.indptr), shape=(len(self.known), len(self.classes)))

    @cached_property
    def counts(self) -> np.ndarray:
        """How many nodes carry each class."""
        return np.bincount(self.indices, minlength=len(self.classes))

    @property
    def has_several(self) -> np.ndarray:
        return np.diff(self.indptr) > 1

    def take(self, nodes: np.ndarray) -> "Labels":
        """The labels of these nodes, in their order."""
        sizes = np.diff(self.indptr)[nodes]
        offsets = _offsets(sizes)
        entries = np.repeat(self.indptr[nodes] - offsets[:-1], sizes) + np.arange(offsets[-1])
        return Labels(self.classes, offsets, self.indices[entries], self.known[nodes], self.multilabel)

    def restrict(self, visible: np.ndarray) -> "Labels":
        """The labels of the `visible` nodes alone. A single-label class that none of them has leaves no trace."""
        sizes = np.diff(self.indptr)
        indices, classes = self.indices[np.repeat(visible, sizes)], self.classes
        if not self.multilabel:
            present = np.bincount(indices, minlength=len(classes)) > 0
            indices, classes = (np.cumsum(present, dtype=np.int32) - 1)[indices], classes[present]
        return Labels(classes, _offsets(sizes * visible), indices, self.known & visible, self.multilabel)


@dataclass(frozen=True, eq=False)
class Numbers:
    """A numeric target."""

    values: np.ndarray  # float64, with NaN for an unlabelled node

    @cached_property
    def known(self) -> np.ndarray:
        return ~np.isnan(self.values)

    def take(self, nodes: np.ndarray) -> "Numbers":
        return Numbers(self.values[nodes])

    def restrict(self, visible: np.ndarray) -> "Numbers":
        return Numbers(np.where(visible, self.values, np.nan))

    @cached_property
    def ranks(self) -> np.ndarray:
        """The share of the known values that lie below each, with ties as halves."""
        _, places, counts = np.unique(self.values[self.known], return_inverse=True, return_counts=True)
        ranks = np.full(len(self.values), np.nan)
        ranks[self.known] = ((np.cumsum(counts) - counts / 2) / len(places))[places]
        return ranks

    def binned(self, bins: int = QUANTILE_BINS) -> Labels:
        """Up to nine quantile bins as classes, named by their ranges. Equal values share one."""
        values, codes = self.values[self.known], np.full(len(self.values), -1, np.int32)
        used, places = np.unique((self.ranks[self.known] * bins).astype(np.int32), return_inverse=True)
        codes[self.known] = places
        members = (values[places == place] for place in range(len(used)))
        names = [f"quantile bin {place}: {own.min():.4g} to {own.max():.4g}" for place, own in enumerate(members, 1)]
        return Labels.from_codes(codes, np.array(names))


def as_classes(target: Labels | Numbers) -> Labels:
    return target.binned() if isinstance(target, Numbers) else target


def without_class(labels: Labels, unlabelled: Any) -> Labels:
    """The labels as they would have been read with this marker for a missing label."""
    kept = ~is_marker(labels.classes, unlabelled)
    nodes, codes = labels.pairs()
    known = labels.known.copy()
    known[nodes] = False
    known[nodes[kept[codes]]] = True
    return Labels.from_pairs(nodes[kept[codes]], (np.cumsum(kept) - 1)[codes[kept[codes]]], labels.classes[kept], known)


def _offsets(sizes: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def label_array(values: Any) -> Any:
    """A matrix, or a column of numbers with NaN for the gaps, or of text with "" for them."""
    values = as_array(values)
    if sp.issparse(values):
        require_memory(16 * sum(values.shape), f"Labels of shape {values.shape}")
    else:
        try:
            # NumPy would turn the NaN in a list of strings into the text "nan".
            mixed = isinstance(values, list | tuple) and any(isinstance(value, str) for value in values)
            values = np.asarray(values, dtype=object if mixed else None)
        except ValueError as error:
            raise InputError("Labels must be one class per node, or a 0/1 matrix with a row per node.") from error
    if values.ndim == 2 and 1 in values.shape:
        values = (values.toarray() if sp.issparse(values) else values).ravel()
    if values.ndim not in (1, 2):
        raise InputError(f"Labels must have shape (nodes) or (nodes, labels), not {values.shape}.")
    return _plain_values(values) if values.ndim == 1 and values.dtype.kind not in "biuf" else values


def clean_labels(values: Any, unlabelled: Any = -1, names: Sequence[Any] | None = None) -> Labels:
    """Read a column of classes or a 0/1 matrix. `names` names a matrix's columns, or the class numbers."""
    values = label_array(values)
    return (_from_column if values.ndim == 1 else _from_matrix)(values, unlabelled, names)


def _from_column(values: np.ndarray, unlabelled: Any, names: Sequence[Any] | None) -> Labels:
    missing = np.isin(values, ("", "nan", "NaN")) if values.dtype.kind == "U" else (values != values)
    missing |= is_marker(values, unlabelled)
    all_codes = np.full(len(values), -1, np.int32)
    classes, all_codes[~missing] = np.unique(values[~missing], return_inverse=True)
    if classes.dtype.kind == "f" and ((np.abs(classes) < 2.0**63) & (classes == np.rint(classes))).all():
        classes = classes.astype(np.int64)
    if names is not None and classes.dtype.kind in "iu" and ((classes >= 0) & (classes < len(names))).all():
        classes, renamed = np.unique(np.asarray(list(names))[classes], return_inverse=True)
        all_codes = np.append(renamed, -1)[all_codes]
    return Labels.from_codes(all_codes, classes)


def _plain_values(values: np.ndarray) -> np.ndarray:
    """Numbers with NaN for the gaps if every value is a number, else text with "" for the gaps."""
    if values.dtype.kind in "SU":
        return np.char.decode(values, errors="replace") if values.dtype.kind == "S" else values
    import pandas as pd

    values = values.astype(object)
    gaps = pd.isna(values)
    kind = pd.api.types.infer_dtype(values[~gaps])
    if kind in ("mixed", "unknown-array") and not all(map(pd.api.types.is_scalar, values)):
        raise InputError("Labels must be one class per node, or a 0/1 matrix with a row per node.")
    if kind in ("integer", "floating", "mixed-integer-float", "empty"):
        numbers = np.where(gaps, np.nan, values).astype(np.float64)
        if not (np.abs(numbers) > 2**53).any():  # longer whole numbers keep their digits as text
            return numbers
    return np.where(gaps, "", values).astype(str)


def is_marker(values: np.ndarray, unlabelled: Any) -> np.ndarray:
    """The marker may come from a command line, as text, while the classes are numbers, or the other way round."""
    if unlabelled is None or unlabelled == "none":
        return np.zeros(values.shape, bool)
    try:
        number = float(unlabelled)
    except (TypeError, ValueError):
        return np.zeros(values.shape, bool) if values.dtype.kind in "iuf" else values.astype(str) == str(unlabelled)
    spellings = [str(unlabelled), f"{number:g}", str(number)]
    return np.isin(values, spellings) if values.dtype.kind in "OUT" else values == number


def _from_matrix(values: Any, unlabelled: Any, names: Sequence[Any] | None) -> Labels:
    try:
        values = values if values.dtype.kind in "biu" else values.astype(np.float32)
        matrix = sp.csr_array(values, copy=True) if sp.issparse(values) else compressed(values, values != 0)
    except (TypeError, ValueError) as error:
        raise InputError(f"A label matrix must hold 0 and 1: {error}.") from error
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    nodes, width = matrix.shape
    rows = np.repeat(np.arange(nodes, dtype=np.int32), np.diff(matrix.indptr))
    is_set = matrix.data == 1
    others = np.unique(matrix.data[~is_set])
    if (wrong := others[(others == others) & (others != -1) & ~is_marker(others, unlabelled)]).size:
        raise InputError(
            f"A label matrix must hold 0 and 1, or -1 or NaN in unlabelled rows, not {wrong[0]:g}. "
            f"If one of its columns holds the classes, name it with {option('label_column')}."
        )
    gaps = np.bincount(rows[~is_set], minlength=nodes)
    if (partial := np.flatnonzero((gaps > 0) & (gaps < width))).size:
        raise InputError(
            f"Row {partial[0]} of the label matrix mixes -1 or NaN with known values. "
            "Write 0 for a label that a node lacks, or mark the whole row as unlabelled."
        )
    classes = np.arange(width) if names is None else np.asarray(list(names))
    if len(classes) != width:
        raise InputError(f"There are {len(classes)} class names for {width} label columns.")
    order = np.argsort(classes, kind="stable")
    known = np.diff(matrix.indptr) > 0 if is_marker(np.array(0), unlabelled) else np.ones(nodes, bool)
    return Labels.from_pairs(
        rows[is_set], np.argsort(order)[matrix.indices[is_set]], classes[order], known & (gaps == 0)
    )
