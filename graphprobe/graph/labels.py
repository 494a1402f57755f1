"""Node labels, and the rules by which they are read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from graphprobe.errors import InputError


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

    def restrict(self, visible: np.ndarray) -> "Labels":
        """The labels of the `visible` nodes alone. A single-label class that none of them has leaves no trace."""
        sizes = np.diff(self.indptr)
        indices, classes = self.indices[np.repeat(visible, sizes)], self.classes
        if not self.multilabel:
            present = np.bincount(indices, minlength=len(classes)) > 0
            indices, classes = (np.cumsum(present, dtype=np.int32) - 1)[indices], classes[present]
        return Labels(classes, _offsets(sizes * visible), indices, self.known & visible, self.multilabel)


def _offsets(sizes: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def clean_labels(values: Any, unlabelled: Any = -1, names: Sequence[Any] | None = None) -> Labels:
    """Read a column of classes or a 0/1 matrix. `names` names a matrix's columns, or the class numbers."""
    if not sp.issparse(values):
        try:
            # NumPy would turn the NaN in a list of strings into the text "nan".
            mixed = isinstance(values, list | tuple) and any(isinstance(value, str) for value in values)
            values = np.asarray(values, dtype=object if mixed else None)
        except ValueError as error:
            raise InputError("Labels must be one class per node, or a 0/1 matrix with a row per node.") from error
    if values.ndim == 2 and 1 in values.shape:
        values = (values.toarray() if sp.issparse(values) else values).ravel()
    if values.ndim == 1:
        return _from_column(values, unlabelled, names)
    if values.ndim == 2:
        return _from_matrix(values, names)
    raise InputError(f"Labels must have shape (nodes) or (nodes, labels), not {values.shape}.")


def _from_column(values: np.ndarray, unlabelled: Any, names: Sequence[Any] | None) -> Labels:
    if values.dtype.kind not in "biuf":
        values = _plain_values(values)
    missing = (values == "") if values.dtype.kind == "U" else (values != values)
    classes, codes = np.unique(values[~missing], return_inverse=True)
    marker = np.array([_is_marker(name, unlabelled) for name in classes.tolist()], bool)
    if str(unlabelled) == "-1" and classes.tolist() in ([-1, 1], ["-1", "1"]):
        marker[:] = False
    classes = classes[~marker]
    if classes.dtype.kind == "f":
        fractional = classes[~np.isfinite(classes) | (classes != np.rint(classes))]
        if len(fractional):
            raise InputError(
                f"The labels look continuous (for example {fractional[0]:g}), but classes are needed. "
                "Cut them into ranges, or give them as text if each value is a class."
            )
        classes = classes.astype(np.int64)
    place = np.where(marker, -1, np.cumsum(~marker) - 1)
    all_codes = np.full(len(values), -1, np.int32)
    all_codes[~missing] = place[codes]
    if names is not None and classes.dtype.kind in "iu" and ((classes >= 0) & (classes < len(names))).all():
        return _from_column(np.array([*np.asarray(names)[classes].tolist(), None], object)[all_codes], None, None)
    return Labels.from_codes(all_codes, classes)


def _plain_values(values: np.ndarray) -> np.ndarray:
    """Numbers with NaN for the gaps if every value is a number, else text with "" for the gaps."""
    import pandas as pd

    if values.dtype.kind == "S":
        return np.char.decode(values)
    gaps = pd.isna(values)
    kind = pd.api.types.infer_dtype(values[~gaps])
    if kind == "integer" and not gaps.any():
        return values.astype(np.int64)
    if kind in ("integer", "floating", "mixed-integer-float", "empty"):
        return np.where(gaps, np.nan, values).astype(np.float64)
    return np.where(gaps, "", values).astype(str)


def _is_marker(name: Any, unlabelled: Any) -> bool:
    """The marker may come from a command line, as text, while the classes are numbers, or the other way round."""
    if unlabelled is None or unlabelled == "none":
        return False
    try:
        return float(name) == float(unlabelled)
    except ValueError:
        return str(name) == str(unlabelled)


def _from_matrix(values: Any, names: Sequence[Any] | None) -> Labels:
    try:
        matrix = sp.csr_array(values if values.dtype.kind in "biu" else values.astype(np.float32), copy=True)
    except (TypeError, ValueError) as error:
        raise InputError(f"A label matrix must hold 0 and 1: {error}.") from error
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    nodes, width = matrix.shape
    rows = np.repeat(np.arange(nodes, dtype=np.int32), np.diff(matrix.indptr))
    is_set = matrix.data == 1
    other = matrix.data[~is_set].astype(np.float64)
    if (wrong := other[(other != -1) & ~np.isnan(other)]).size:
        raise InputError(f"A label matrix must hold 0 and 1, or -1 or NaN in unlabelled rows, not {wrong[0]:g}.")
    gaps = np.bincount(rows[~is_set], minlength=nodes)
    if (partial := np.flatnonzero((gaps > 0) & (gaps < width))).size:
        raise InputError(
            f"Row {partial[0]} of the label matrix mixes -1 or NaN with known values. "
            "Write 0 for a label that a node lacks, or mark the whole row as unlabelled."
        )
    classes = np.arange(width) if names is None else np.asarray(names)
    if len(classes) != width:
        raise InputError(f"There are {len(classes)} class names for {width} label columns.")
    order = np.argsort(classes, kind="stable")
    columns = np.argsort(order).astype(np.int32)[matrix.indices[is_set]]
    sizes = np.bincount(rows[is_set], minlength=nodes)
    if sizes.max(initial=0) <= 1:
        known = sizes > 0
        return Labels(classes[order], _offsets(sizes), columns, known, multilabel=False).restrict(known)
    if names is not None:
        columns = columns[np.lexsort((columns, rows[is_set]))]
    return Labels(classes[order], _offsets(sizes), columns, gaps == 0, multilabel=True)
