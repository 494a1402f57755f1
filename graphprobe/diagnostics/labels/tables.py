"""What the label diagnostics share when they present numbers by class."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from graphprobe.data import Labels
from graphprobe.errors import InputError, listing, option
from graphprobe.render.table import Table, shortened

MAX_MATRIX_CLASSES = 4000
LISTED_PAIRS = 10


def require_matrix_size(labels: Labels, command: str) -> None:
    if len(labels.classes) > MAX_MATRIX_CLASSES:
        raise InputError(
            f"{command} compares every pair of classes, and is limited to {MAX_MATRIX_CLASSES:,}; the data has "
            f"{len(labels.classes):,}. Check that {option('label_column')} does not name an id, or merge the rare "
            "classes."
        )


def ratio(above: Any, below: Any) -> np.ndarray:
    """NaN, and no warning, where the divisor is zero."""
    return np.true_divide(above, np.where(below == 0, np.nan, below))


def optional(values: Any) -> Any:
    """A number or an array as Python values, with None for NaN."""
    gaps = np.isnan(values)
    return (np.where(gaps, np.array(None), values) if gaps.any() else np.asarray(values)).tolist()


def largest(values: np.ndarray, count: int = LISTED_PAIRS) -> np.ndarray:
    """The places of the largest values, largest first. NaN is left out, and ties go to the earlier place."""
    places = np.flatnonzero(~np.isnan(values))
    if len(places) > count:
        places = places[values[places] >= np.partition(values[places], -count)[-count]]
    return places[np.argsort(-values[places], kind="stable")[:count]]


def largest_cells(matrix: np.ndarray) -> list[tuple[int, int]]:
    return [divmod(place, len(matrix)) for place in largest(matrix.ravel()).tolist()]


def largest_first(classes: Mapping[Any, Any]) -> dict[Any, Any]:
    """Each value has a count of `nodes`."""
    return dict(sorted(classes.items(), key=lambda item: -item[1].nodes))


def shown(name: Any) -> Any:
    """A class as a table's cell, where True would read as "yes"."""
    return str(name) if isinstance(name, bool) else name


def quoted(name: Any) -> str:
    """A class inside a sentence."""
    return f"'{shortened(str(name), 40)}'"


def noun(multilabel: bool, plural: bool = False) -> str:
    return (("class", "classes"), ("label", "labels"))[multilabel][plural]


def matrix_table(title: str, corner: str, classes: Sequence[Any], matrix: np.ndarray, note: str) -> Table:
    rows = [[shown(name), *row] for name, row in zip(classes, optional(matrix), strict=True)]
    return Table(title, [corner, *map(str, classes)], rows, note, shaded=True)


def absent_labels(labels: Labels) -> dict[str, str]:
    """The reason for each label that has no figures because no node carries it."""
    return {f"label {name}": "no node carries it" for name in labels.classes[labels.counts == 0].tolist()}


def reasons_note(undefined: dict[str, str]) -> str:
    """Each reason once, after the first few things that it applies to."""
    subjects: dict[str, list[str]] = {}
    for subject, reason in undefined.items():
        subjects.setdefault(reason, []).append(subject)
    return " ".join(f"Undefined for {listing(names, 7)}: {reason}." for reason, names in subjects.items())
