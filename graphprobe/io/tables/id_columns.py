"""Which column of a node table holds the ids that the edges use."""

from contextlib import nullcontext, suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphprobe.errors import InputError
from graphprobe.io.names import ID_NAMES, LABEL_NAMES, ROW_NUMBER_NAMES, is_id_name, key
from graphprobe.io.parts import Choices, Role, listing
from graphprobe.io.tables.cells import SAMPLE, decoded, is_text, plain_numbers, tidy
from graphprobe.io.tables.ids import are_row_numbers, number_ids, places_in
from graphprobe.io.tables.sheet import Column, Sheet

_NEARLY_ALL = 0.9


@dataclass(frozen=True, eq=False)
class IdColumn:
    place: int
    ids: Column  # sorted and distinct
    codes: np.ndarray  # each row's place in `ids`, or -1
    hits: int  # how many of them the graph has


def settle_node_header(sheet: Sheet, known: Column) -> Sheet:
    """A first row of words is a header unless it names a node, or one of its words comes again below."""
    if sheet.headed is not None:
        return sheet
    first = tidy(pa.array(sheet.row(0)))
    again = any(cell in tidy(column[1:]) for cell, column in zip(first, sheet.columns, strict=True) if cell.is_valid)
    is_complete = len(sheet.names) == 1 and len(sheet) == len(known)
    return sheet.settled(not (again or is_complete or (places_in(first, known) >= 0).any()))


def find_id_column(sheet: Sheet, role: Role, known: Column, choices: Choices) -> IdColumn | None:
    """The column to join on, or None to join by position."""
    wanted = choices.peek("id_column")
    if sheet.by_position:
        return None
    place = sheet.id_column
    if place is None and wanted is not None and sheet.find(wanted) and (sheet.headed or len(sheet.names) > 1):
        place = sheet.find(choices.take("id_column"))[0]
    if place is not None:
        column = _read(sheet, place, known)
        if not column.hits and len(known):
            raise _no_match(sheet, column, known)
        return column
    if wanted is not None and str(wanted).lower() == "none":
        choices.take("id_column")
        return None
    if len(sheet.names) == 1 and role != "nodes":
        return None

    taken = [] if choices.peek("label_column") is None else sheet.find(choices.peek("label_column"))
    columns = []
    for place in range(len(sheet.names)):
        if place not in taken and _may_be_ids(sheet, place):
            # Numbers too large to be exact are a fault among ids, and else they are data.
            with nullcontext() if is_id_name(sheet.names[place]) else suppress(InputError):
                columns.append(_read(sheet, place, known))
    fitting = [column for column in columns if _fits(sheet, column, known)]
    if not fitting:
        for column in columns:
            # Ids of another kind beside edges between row numbers are no conflict; other numbers are.
            is_plain = is_text(column.ids) and not column.hits and are_row_numbers(known.sort(), len(sheet))
            if is_id_name(sheet.names[column.place]) and _is_distinct(column) and not is_plain:
                raise _no_match(sheet, column, known)
        return None

    def rank(column: IdColumn) -> tuple[bool, bool, int, bool, bool]:
        name = sheet.names[column.place]
        is_first = not sheet.headed and column.place == 0
        is_named = is_id_name(name) and (key(name) in ID_NAMES or _is_distinct(column) or column.place == 0)
        return is_named or is_first, key(name) not in ROW_NUMBER_NAMES, column.hits, key(name) in ID_NAMES, is_first

    best = max(fitting, key=rank)
    rivals = [c.place for c in fitting if rank(c) == rank(best) and not np.array_equal(c.codes, best.codes)]
    if rivals:
        raise InputError(
            f"In {sheet.name}, more than one column fits the ids in the edges: "
            f"{sheet.title([best.place, *rivals])}. Choose one with --id-column."
        )
    name, is_in_order = sheet.names[best.place], np.array_equal(best.codes, np.arange(len(sheet)))
    is_plain = not sheet.headed or not best.place or is_id_name(name) or key(name) in ROW_NUMBER_NAMES or is_in_order
    if not is_plain and len(sheet.names) > 1 + (role == "labels") and are_row_numbers(best.ids, len(sheet)):
        raise InputError(
            f"In {sheet.name}, {name!r} fits the ids in the edges, but so do the row numbers. "
            f"Choose with --id-column {name} or --id-column none."
        )
    return best


def _read(sheet: Sheet, place: int, known: Column) -> IdColumn:
    ids, (codes,) = number_ids([sheet.columns[place]], sheet.name)
    return IdColumn(place, ids, codes, int(np.count_nonzero(places_in(ids, known) >= 0)))


def _may_be_ids(sheet: Sheet, place: int) -> bool:
    """A quick look at the first rows, since a table may have thousands of columns."""
    name, head = sheet.names[place], decoded(sheet.columns[place][:SAMPLE])
    if is_id_name(name):
        return True
    if key(name) in LABEL_NAMES - {"label"} or pa.types.is_nested(head.type) or pa.types.is_null(head.type):
        return False
    if place and pc.count_distinct(head).as_py() < _NEARLY_ALL * len(head) and len(sheet.names) > 2:
        return False
    values = plain_numbers(head)
    return is_text(head) if values is None else not (np.nan_to_num(values, posinf=0.5, neginf=0.5) % 1).any()


def _is_distinct(column: IdColumn) -> bool:
    return len(column.ids) >= _NEARLY_ALL * int(np.count_nonzero(column.codes >= 0))


def _fits(sheet: Sheet, column: IdColumn, known: Column) -> bool:
    name = sheet.names[column.place]
    if key(name) in ID_NAMES:
        return column.hits > 0 or not len(known)
    if 2 * column.hits < max(1, min(len(column.ids), len(known))):
        return False
    if _is_distinct(column):
        # Beside edges between row numbers, a column of small numbers is data unless it lists every node.
        is_likely = is_id_name(name) or key(name) in ROW_NUMBER_NAMES or not are_row_numbers(known.sort(), len(sheet))
        return is_likely or (column.hits >= 0.98 * len(known) and len(column.ids) > 2 - (len(sheet.names) == 2))
    # Repeated ids make a row for each node and label; repeated small numbers in a row for each node are data.
    has_row_each = are_row_numbers(known.sort(), len(sheet)) and 2 * len(column.ids) < len(known) + 2
    return (column.place == 0 or len(sheet.names) == 2) and not has_row_each


def _no_match(sheet: Sheet, column: IdColumn, known: Column) -> InputError:
    return InputError(
        f"The ids in column {sheet.names[column.place]!r} of {sheet.name} ({listing(column.ids[:3].to_pylist())}) "
        f"do not match those in the edges ({listing(known[:3].to_pylist())}). "
        "Name the right column with --id-column, or join by row number with --id-column none."
    )


def require_one_spelling(sheet: Sheet, column: IdColumn, known: Column) -> None:
    """`7` in a table and `007` in the edges would silently be two nodes: one without edges, and one without a row."""
    if column.hits in (len(column.ids), len(known)) or not (is_text(column.ids) or is_text(known)):
        return
    own, others = (a.filter(pa.array(places_in(a, b) < 0)) for a, b in ((column.ids, known), (known, column.ids)))
    twins = places_in(_loosely(own), _loosely(others))
    if 2 * np.count_nonzero(twins >= 0) > len(own):
        first = int(np.argmax(twins >= 0))
        raise InputError(
            f"The ids in {sheet.name} and in the edges are written differently, such as {own[first].as_py()!r} and "
            f"{others[twins[first]].as_py()!r}. Write them alike; if they are different nodes, give each its own row."
        )


def _loosely(ids: Column) -> Column:
    """Without letter case, leading zeros, a last `.0` or points between thousands."""
    text = pc.replace_substring_regex(pc.utf8_lower(ids.cast(pa.string())), r"^0+\B|\.0$", "")
    return pc.replace_substring_regex(text, r"\.(\d{3})\b", r"\1")
