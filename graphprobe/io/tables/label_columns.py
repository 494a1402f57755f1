"""Which columns hold the labels, and how they are written."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphprobe.data.arrays import is_binary
from graphprobe.data.labels import Labels, clean_labels
from graphprobe.errors import InputError
from graphprobe.io.names import LABEL_NAMES, ROW_NUMBER_NAMES, is_id_name, key, words
from graphprobe.io.parts import listing
from graphprobe.io.tables import cells, lists
from graphprobe.io.tables.sheet import Column, Sheet

_MOST_CANDIDATE_CLASSES = 200
_FEW_ROWS = 6


def named_labels(sheet: Sheet, free: list[int]) -> list[int]:
    """The columns whose names say that they are labels: `class`, or a group such as `label_a`, `label_b`."""
    named = [place for place in free if key(sheet.names[place]) in LABEL_NAMES]
    if any(key(sheet.names[place]) == "x" and not cells.is_list(sheet.columns[place]) for place in free):
        named = [place for place in named if not _is_coordinate(sheet, place, len(named))]
    named = [place for place in named if not _is_display_name(sheet, place, len(named))]
    if len(named) > 1:  # such as Neo4j's :LABEL, where every node is a Person
        named = [place for place in named if _count_values(sheet.columns[place]) != 1] or named
    group = [p for p in free if words(sheet.names[p])[:1] in (("label",), ("class",), ("y",), ("target",))]
    return named or (group if len(group) > 1 and _are_binary(sheet, group) else [])


def _is_coordinate(sheet: Sheet, place: int, rivals: int) -> bool:
    values = cells.plain_numbers(sheet.columns[place])
    return key(sheet.names[place]) == "y" and values is not None and (rivals > 1 or bool((values % 1 > 0).any()))


def _count_values(column: Column) -> int:
    column = cells.decoded(column)
    if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
        return 0
    return pc.count_distinct(cells.tidy(column) if cells.is_text(column) else column).as_py()


def _is_display_name(sheet: Sheet, place: int, rivals: int) -> bool:
    """Gephi and yEd call a node's caption its label."""
    column = sheet.columns[place]
    given = int(np.count_nonzero(~cells.is_blank(column)))
    if not given:
        return True
    if (
        key(sheet.names[place]) != "label"
        or ":" in sheet.names[place]
        or given < 3
        or _count_values(column) < 0.8 * given
    ):
        return False
    is_own_id = place > 0 and cells.tidy(column) == cells.tidy(sheet.columns[0])
    if given < _FEW_ROWS and sheet.names[place] == "label" and rivals == 1 and not is_own_id:
        return False  # in a handful of rows, classes too may all differ
    values, sets = cells.plain_numbers(column), lists.as_lists(column)
    if sets is not None:
        return _count_values(sets.flatten()) >= 0.8 * given
    return values is None or not (values % 1 > 0).any()


def _are_binary(sheet: Sheet, places: list[int]) -> bool:
    return all(is_binary(cells.plain_numbers(sheet.columns[place])) for place in places)


def candidates(sheet: Sheet, free: list[int]) -> list[str]:
    """The columns that could hold classes, with their numbers of values."""
    counts = {place: _count_values(sheet.columns[place]) for place in free[:25] + free[25:][-25:]}
    most = min(_MOST_CANDIDATE_CLASSES, max(2, len(sheet) - 1))
    return [f"{sheet.names[place]} ({count} values)" for place, count in counts.items() if 2 <= count <= most]


def find_labels(sheet: Sheet, free: list[int], is_label_table: bool) -> list[int]:
    """The label columns, if they are plain. A label table must have some."""
    if is_label_table:
        free = [place for place in free if not cells.is_blank(sheet.columns[place]).all()] or free
        if len(free) > 1 and not _are_binary(sheet, free):
            free = [place for place in free if _count_values(sheet.columns[place]) != 1] or free
        if len(free) > 1:
            free = [
                p for p in free if key(sheet.names[p]) not in ROW_NUMBER_NAMES and not is_id_name(sheet.names[p])
            ] or free
        if len(free) == 1 or (free and _are_binary(sheet, free) and len(named_labels(sheet, free)) != 1):
            return free
    found = named_labels(sheet, free)
    is_group = len(found) > 1 and not any(key(sheet.names[place]) in LABEL_NAMES for place in found)
    if len(found) == 1 or is_group or not (found or is_label_table):
        return found
    if not free:
        raise InputError(f"{sheet.name} has no column of labels beside its ids.")
    offer = listing(candidates(sheet, found or free), most=20) or sheet.title(free, most=20)
    raise InputError(
        f"It is not clear which column of {sheet.name} is the label. Candidates: {offer}. Choose with "
        "--label-column NAME (a number counts from 0; none reads no labels), and name a value that stands for "
        "a missing label with --unlabelled."
    )


def read_labels(sheet: Sheet, places: list[int], unlabelled: Any, class_names: Any, may_list: bool) -> Labels:
    """The labels of each row. Unless it `may_list` several, the text of a cell is one class."""
    try:
        return _read_labels(sheet, places, unlabelled, class_names, may_list)
    except InputError as error:
        if sheet.name in str(error):
            raise
        raise InputError(f"{error} The labels were taken from {sheet.title(places)} of {sheet.name}.") from error


def _read_labels(sheet: Sheet, places: list[int], unlabelled: Any, class_names: Any, may_list: bool) -> Labels:
    if len(places) > 1:
        columns = [cells.plain_numbers(sheet.columns[place]) for place in places]
        if any(column is None for column in columns):
            raise InputError("Several label columns must each hold 0 and 1.")
        names = [sheet.names[place] for place in places]
        is_numbered = all(name.isdecimal() for name in names)
        numbers = [int(name) for name in names] if sheet.headed and is_numbered else None
        return clean_labels(np.array(columns).T, unlabelled, class_names or (numbers if is_numbered else names))
    column = cells.decoded(sheet.columns[places[0]])
    sets = lists.as_lists(column) if may_list or cells.is_list(column) else None
    if sets is None:
        labels = clean_labels(_class_values(column), unlabelled, class_names)
        _refuse_misspelling(sheet, places[0], labels)
        return labels
    matrix = lists.vectors(sets)
    if matrix is not None and matrix.shape[1] > 1 and is_binary(matrix):
        return clean_labels(matrix, unlabelled, class_names)
    if cells.is_text(column) and _are_numbers(cells.tidy(column)):
        return clean_labels(cells.numbers(sheet, places[0], None), unlabelled, class_names)
    rows, values = lists.items(sets)
    each = clean_labels(_class_values(values), unlabelled, class_names)
    known = ~cells.is_blank(sets)
    known[rows] = False
    known[rows[each.known]] = True
    return Labels.from_pairs(rows[each.known], each.indices, each.classes, known)


def _are_numbers(text: Column) -> bool:
    """`2,0`, `3,05`, `4,4` and `1,000` are numbers with a comma; nobody writes a set of labels like that."""
    if not cells.all_match(text, r"-?\d+(?:,\d+)?"):
        return False
    pairs = [cell.split(",") for cell in pc.unique(text).drop_null().to_pylist() if "," in cell]
    return all(last == "0" for _, last in pairs) or any(
        first == last or last[0] == "0" != last for first, last in pairs
    )


def _class_values(column: Column) -> np.ndarray:
    """Numbers where every class is one, else text."""
    if pa.types.is_nested(column.type):
        raise InputError(f"Labels must be numbers, text or lists of those, not {column.type}.")
    text = cells.tidy(column)
    given = cells.without_gaps(text)
    if cells.all_match(given, "(?i)true|false"):
        truth = pc.equal(pc.utf8_lower(given), "true")
        return (pc.if_else(truth, "True", "False") if truth.null_count else truth).to_numpy(zero_copy_only=False)
    values = cells.plain_numbers(text)
    keeps_spelling = cells.any_match(given, r"^(?:0\d|\d{16}|[yYnN])") or given.null_count == len(given)
    return values if values is not None and not keeps_spelling else text.fill_null("").to_numpy(False).astype(str)


def _refuse_misspelling(sheet: Sheet, place: int, labels: Labels) -> None:
    """A stray `Sports` among many `sports` would silently become a class of its own."""
    names = list(map(str, labels.classes))
    usual = cells.usual_spellings(names, labels.counts)
    for stray in np.flatnonzero(usual != np.arange(len(usual))):
        problem = f"other rows spell it {names[usual[stray]]!r}. Use one spelling, or clearly different names."
        raise sheet.fault(place, int(np.argmax(labels.codes == stray)), problem)
