"""Whether the labels are classes or a number, and which value marks a missing one."""

from functools import partial
from typing import Any

import numpy as np

from graphprobe.data import Labels, Numbers
from graphprobe.data.labels import clean_labels, is_marker, label_array
from graphprobe.data.splits import NodeSplits
from graphprobe.errors import InputError, option
from graphprobe.io.names import CLASS_WORDS, QUANTITY_WORDS, words
from graphprobe.io.raw import RawGraph

_SUBJECT = "labels"
_SURE_GAPS = ("NULL", "N/A", "n/a", "#N/A", "<NA>", r"\N", "?")
_GAP_WORDS = (*_SURE_GAPS, "NA", "None", "null", "unknown", "Unknown", "UNKNOWN")
_MOST_CLASSES = 50  # more whole numbers than this are classes only if they look like codes
_LEAST_CLASS = 5
_MOST_GRADES = 20  # the same, under a name such as `views`


def read_target(values: Any, raw: RawGraph, name: str = "", trained: np.ndarray | None = None) -> Labels | Numbers:
    """From a column or a matrix. For a table's column, `trained` marks the rows that may be trained on."""
    if isinstance(values, Labels | Numbers):
        return values
    values = label_array(values)
    is_numeric = values.ndim == 1 and values.dtype.kind in "biuf"
    if not is_numeric and raw.options["target"] == "number":
        raise InputError(f"{option('target', 'number')} needs one number for each node, and the labels are not that.")
    column = values[values == values] if values.ndim == 1 else np.empty(0)
    distinct, counts = np.unique(column, return_counts=True)
    named = name if raw.class_names is None else "class"
    infer = partial(_kind_of_target, distinct, counts, named) if is_numeric else lambda: ("classes", "not numbers")
    if trained is not None and raw.options["target"] is None and values.dtype.kind == "f" and values.ndim == 1:
        _refuse_fractions_of_test_rows(values, trained, name)
    is_number = raw.decide("target", _SUBJECT, infer) == "number" and is_numeric
    values, marker = _with_marker(values, distinct, raw, name, trained)
    if not is_number:
        return clean_labels(values, marker, raw.class_names)
    numbers = np.where(is_marker(values, marker), np.nan, values).astype(np.float64)
    if np.isinf(numbers).any():
        raise InputError("The target holds infinity. Write a finite number, or leave it empty.")
    return Numbers(numbers)


def without_sets_of_test_nodes(labels: Labels, splits: NodeSplits | None, raw: RawGraph) -> Labels:
    """Test nodes must not decide the task. If only they have several labels, those that do count as unlabelled."""
    is_plain = splits is None or labels.has_several[~splits[0].test].any() or not labels.has_several.any()
    if is_plain and not raw.options["multilabel"]:
        return labels
    if raw.decide("multilabel", "label sets", lambda: (False, "only test nodes have several labels")):
        return labels
    raw.counts["test_label_sets"] += int(np.count_nonzero(labels.has_several))
    single = labels.restrict(~labels.has_several)
    return Labels.from_pairs(*single.pairs(), single.classes, single.known)


def _with_marker(
    values: np.ndarray, distinct: np.ndarray, raw: RawGraph, name: str, trained: np.ndarray | None
) -> tuple[np.ndarray, Any]:
    """The values, and the one that marks a missing label. Only a marker that occurs is noted in the schema."""
    asked, saved = raw.options["unlabelled"], raw.options["schema"] and raw.options["schema"].decided("unlabelled")
    marker = asked if asked is not None else saved.value if saved else -1
    if asked is None and marker != "none" and values.dtype.kind == "U" and (gaps := _gap_words(distinct.tolist())):
        marker = raw.decide("unlabelled", _SUBJECT, lambda: (gaps[0], "the usual mark of a missing value"))
        return np.where(np.isin(values, gaps), "", values), marker
    if is_marker(distinct, marker).any():
        marker = raw.decide("unlabelled", _SUBJECT, partial(_missing_marker, values, distinct, name, trained))
    return values, marker


def _gap_words(classes: list[str]) -> list[str]:
    """`NULL` is no class. `NA`, `None` and `unknown` may be, but not beside numbers, or yes and no."""
    others = [name.lower() for name in classes if name not in _GAP_WORDS and name]
    is_plain = bool(others) and all(name.isdecimal() or name in ("-1", "yes", "no", "y", "n") for name in others)
    return [name for name in classes if name in (_GAP_WORDS if is_plain else _SURE_GAPS)]


def _refuse_fractions_of_test_rows(values: np.ndarray, trained: np.ndarray, name: str) -> None:
    own = values[trained & ~np.isnan(values)]
    stray = values[np.isfinite(values) & (values != np.rint(values))]
    is_whole = len(stray) and len(own) and (own == np.rint(own)).all()
    if is_whole and _kind_of_target(*np.unique(own, return_counts=True), name)[0] == "classes":
        raise InputError(
            f"The labels in {name!r} look like classes, but a test row holds {stray[0]:g}. "
            f"Mend that row, or give {option('target', 'number')}."
        )


def _kind_of_target(distinct: np.ndarray, counts: np.ndarray, name: str) -> tuple[str, str]:
    if distinct.dtype.kind == "f" and ((distinct != np.rint(distinct)) | (np.abs(distinct) >= 2.0**63)).any():
        return "number", "its values are not whole"
    own, count = set(words(name)), len(distinct)
    if own & CLASS_WORDS:
        return "classes", "its name says so"
    if own & QUANTITY_WORDS and count > _MOST_GRADES:
        return "number", f"it has {count:,} values, under the name of a quantity"
    if count <= _MOST_CLASSES:
        return "classes", "it has few values"
    span, singles = float(distinct[-1]) - float(distinct[0]) + 1, np.count_nonzero(counts == 1)
    size = counts.sum() / span  # of a class, if every number in the span is one
    is_numbered = -1 <= distinct[0] <= 1 and count >= 0.9 * span * (1 - np.exp(-size))
    # An array of whole numbers is classes by convention; a table's column needs classes of some size.
    if (is_numbered and size >= (_LEAST_CLASS if name else 1)) or (span > 4 * count and not singles):
        return "classes", f"its {count:,} values look like codes"
    return "number", f"its {count:,} values are too many for classes, and do not look like codes"


def _missing_marker(values: np.ndarray, distinct: np.ndarray, name: str, trained: np.ndarray | None) -> tuple[str, str]:
    """What a -1 among the labels is."""
    if distinct.tolist() in ([-1, 1], ["-1", "1"]):
        return "none", "-1 and 1 are two classes"
    if distinct.dtype.kind in "if" and np.count_nonzero(distinct < 0) > 1:
        return "none", "-1 is one of several negative values"
    if trained is not None and distinct.tolist() == [-1, 0, 1] and (trained & (values == -1)).any():
        raise InputError(
            f"The labels in {name!r} are -1, 0 and 1, so -1 may be a class or a missing label. "
            f"Give {option('unlabelled', 'none')} for three classes, or {option('unlabelled', -1)} for two."
        )
    return "-1", "the usual mark of a missing label"
