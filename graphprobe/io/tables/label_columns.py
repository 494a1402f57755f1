"""Which columns hold the labels, and how they are written."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphprobe.data import Labels, Numbers
from graphprobe.data.arrays import is_binary
from graphprobe.errors import InputError, listing, option
from graphprobe.io.names import LABEL_NAMES, ROW_NUMBER_NAMES, is_id_name, key, words
from graphprobe.io.raw import RawGraph
from graphprobe.io.tables import cells, lists, quantities
from graphprobe.io.tables.ids import counts_rows
from graphprobe.io.tables.roles import Roles
from graphprobe.io.tables.table import Column, Table
from graphprobe.io.targets import read_target

_MOST_CANDIDATE_CLASSES = 200
_MOST_WORD_CLASSES = 50
_FEW_ROWS = 6
_SURELY_ONE_NUMBER = rf"^[-+]?\d+(?:[,' ]\d{{3}})+(?:\.\d+)?$|\d[-)%]$|{quantities.CURRENCY}"
_FEW_TARGETS = 50  # fewer distinct whole numbers are more likely names than a numeric target


def named_labels(table: Table, free: list[int]) -> list[int]:
    """The columns whose names say that they are labels: `class`, or a group such as `label_a`, `label_b`."""
    named = [place for place in free if key(table.names[place]) in LABEL_NAMES]
    if any(key(table.names[place]) == "x" and not cells.is_list(table.columns[place]) for place in free):
        named = [place for place in named if not _is_coordinate(table, place, len(named))]
    named = [place for place in named if not _is_display_name(table, place, len(named))]
    if len(named) > 1:  # such as Neo4j's :LABEL, where every node is a Person
        named = [place for place in named if cells.count_values(table.columns[place]) != 1] or named
    group = [p for p in free if words(table.names[p])[:1] in (("label",), ("class",), ("y",), ("target",))]
    return named or (group if len(group) > 1 and _are_binary(table, group) else [])


def _is_coordinate(table: Table, place: int, rivals: int) -> bool:
    values = cells.plain_numbers(table.columns[place])
    return key(table.names[place]) == "y" and values is not None and (rivals > 1 or bool((values % 1 > 0).any()))


def _is_display_name(table: Table, place: int, rivals: int) -> bool:
    """Gephi and yEd call a node's caption its label."""
    column = table.columns[place]
    given = int(np.count_nonzero(~cells.is_blank(column)))
    if not given:
        return True
    if (
        key(table.names[place]) != "label"
        or ":" in table.names[place]
        or given < 3
        or cells.count_values(column) < 0.8 * given
    ):
        return False
    is_own_id = place > 0 and cells.tidy(column) == cells.tidy(table.columns[0])
    if given < _FEW_ROWS and table.names[place] == "label" and rivals == 1 and not is_own_id:
        return False  # in a handful of rows, classes too may all differ
    if (values := cells.plain_numbers(column)) is not None:
        return is_own_id or counts_rows("", values) or (given < _FEW_TARGETS and not (values % 1 > 0).any())
    head = cells.tidy(column[: cells.SAMPLE]).drop_null().to_pylist()
    if given >= _FEW_TARGETS and sum(map(quantities.is_quantity, head)) >= 0.9 * len(head):
        return False  # a numeric target in a local style
    sets = lists.as_lists(column)
    return sets is None or cells.count_values(sets.flatten()) >= 0.8 * given


def captions(table: Table, free: list[int]) -> list[int]:
    return [place for place in free if key(table.names[place]) == "label" and _is_display_name(table, place, 2)]


def _are_binary(table: Table, places: list[int]) -> bool:
    return all(is_binary(cells.plain_numbers(table.columns[place])) for place in places)


def candidates(table: Table, free: list[int]) -> list[str]:
    """The columns that could hold classes, with their numbers of values."""
    counts = {place: cells.count_values(table.columns[place]) for place in free[:25] + free[25:][-25:]}
    most = min(_MOST_CANDIDATE_CLASSES, max(2, len(table) - 1))
    return [f"{table.names[place]} ({count} values)" for place, count in counts.items() if 2 <= count <= most]


def find_labels(roles: Roles, is_label_table: bool) -> tuple[list[int], str]:
    """The label columns, if they are plain. A label table with any free column must have some."""
    table, free = roles.table, roles.open
    if is_label_table:
        free = [place for place in free if not cells.is_blank(table.columns[place]).all()] or free
        if len(free) > 1 and not _are_binary(table, free):
            free = [place for place in free if cells.count_values(table.columns[place]) != 1] or free
        if len(free) > 1:
            free = [
                p for p in free if key(table.names[p]) not in ROW_NUMBER_NAMES and not is_id_name(table.names[p])
            ] or free
        if len(free) == 1 or (free and _are_binary(table, free) and len(named_labels(table, free)) != 1):
            return free, "it is all that the table of labels holds"
    found = named_labels(table, free)
    is_group = len(found) > 1 and not any(key(table.names[place]) in LABEL_NAMES for place in found)
    if len(found) == 1 or is_group or not (found or (is_label_table and free)):
        return found, "its name"
    offer = listing(candidates(table, found or free), most=20) or table.title(free, most=20)
    raise InputError(
        f"It is not clear which column of {table.name} is the label. Candidates: {offer}. Choose with "
        f"{option('label_column')} (a number counts from 0; none reads no labels), and name a value that stands for "
        f"a missing label with {option('unlabelled')}."
    )


def repeats_label(table: Table, place: int, label: int) -> bool:
    """Whether a column is the label under other names: each value of one goes with one value of the other."""
    if cells.is_list(table.columns[place]) or cells.is_list(table.columns[label]):
        return False
    own, labels = (cells.distinct(cells.tidy(table.columns[each]))[1].astype(np.int64) for each in (place, label))
    own, labels = own[labels >= 0], labels[labels >= 0]
    return len(np.unique(own)) == len(np.unique(labels)) == len(np.unique(own << 32 | labels)) < len(labels) / 2


def read_labels(table: Table, places: list[int], raw: RawGraph, trained: np.ndarray) -> Labels | Numbers:
    """The labels of each row. `trained` marks the rows that may be trained on."""
    try:
        return _read_labels(table, places, raw, trained)
    except InputError as error:
        if table.name in str(error):
            raise
        raise InputError(f"{error} The labels were taken from {table.title(places)} of {table.name}.") from error


def _read_labels(table: Table, places: list[int], raw: RawGraph, trained: np.ndarray) -> Labels | Numbers:
    if len(places) > 1:
        columns = [cells.plain_numbers(table.columns[place]) for place in places]
        if any(column is None for column in columns):
            raise InputError("Several label columns must each hold 0 and 1.")
        names = [table.names[place] for place in places]
        is_numbered = all(name.isdecimal() for name in names)
        numbers = [int(name) for name in names] if table.headed and is_numbered else None
        raw.class_names = raw.class_names or (numbers if is_numbered else names)
        return read_target(np.array(columns).T, raw)
    place, column = places[0], cells.decoded(table.columns[places[0]])
    name = "class" if pa.types.is_dictionary(table.columns[place].type) else table.names[place]
    if _holds_quantities(table, place, raw):
        return read_target(quantities.read_numbers(table, place, cells.plain_numbers(column)), raw, name, trained)
    sets = lists.as_lists(column) if raw.options["multilabel"] is not False or cells.is_list(column) else None
    if sets is None:
        target = read_target(_class_values(column), raw, name, trained)
        if isinstance(target, Labels):
            _refuse_misspelling(table, place, target)
        return target
    matrix = lists.vectors(sets)
    if matrix is not None and matrix.shape[1] > 1 and is_binary(matrix):
        return read_target(matrix, raw)
    if cells.is_text(column) and _are_numbers(cells.tidy(column)):
        return read_target(quantities.read_numbers(table, place, None), raw, name, trained)
    rows, values = lists.items(sets)
    each = read_target(_class_values(values), raw, "class")
    if isinstance(each, Numbers):
        raise InputError("A cell holds several numbers, but a numeric target is one number for each node.")
    known = ~cells.is_blank(sets)
    known[rows] = False
    known[rows[each.known]] = True
    return Labels.from_pairs(rows[each.known], each.indices, each.classes, known)


def _holds_quantities(table: Table, place: int, raw: RawGraph) -> bool:
    """Many numbers in text, in which a thousands mark, or a stray word, must not make a class of each."""
    column = cells.decoded(table.columns[place])
    if not cells.is_text(column) or raw.options["target"] == "classes" or raw.options["multilabel"]:
        return False
    text = cells.without_gaps(cells.tidy(column[: 50 * cells.SAMPLE]))
    values = pc.unique(text).drop_null().to_pylist()
    is_asked = raw.options["target"] == "number"
    is_plain = sum(map(cells.is_number, values)) >= 0.9 * len(values) and not cells.any_match(text, r"^(?:0\d|\d{16})")
    is_local = all(map(quantities.is_quantity, values)) and cells.any_match(text, _SURELY_ONE_NUMBER)
    has_stray = is_plain and str(raw.options["unlabelled"]) not in values
    return (is_asked or (len(values) > _MOST_WORD_CLASSES and (has_stray or is_local))) and bool(values)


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


def _refuse_misspelling(table: Table, place: int, labels: Labels) -> None:
    """A stray `Sports` among many `sports` would silently become a class of its own."""
    names = list(map(str, labels.classes))
    usual = cells.usual_spellings(names, labels.counts)
    for stray in np.flatnonzero(usual != np.arange(len(usual))):
        problem = f"other rows spell it {names[usual[stray]]!r}. Use one spelling, or clearly different names."
        raise table.fault(place, int(np.argmax(labels.codes == stray)), problem)
