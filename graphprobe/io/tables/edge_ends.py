"""Which two columns of an edge table hold the ends."""

import re

import numpy as np
import pyarrow.compute as pc

from graphprobe.data.arrays import is_binary
from graphprobe.errors import InputError
from graphprobe.io.names import (
    EDGE_DETAILS,
    ID_NAMES,
    LABEL_NAMES,
    ROW_NUMBER_NAMES,
    end_columns,
    key,
    vocabulary,
    words,
)
from graphprobe.io.parts import Choices
from graphprobe.io.tables.cells import FEW_VALUES, GROUPED, SAMPLE, all_match, is_list, matches, plain_numbers, tidy
from graphprobe.io.tables.sheet import Column, Sheet

MOST_PLAIN_COLUMNS = 5  # a wider table of numbers without names is a matrix
_MOST_NAMED_COLUMNS = 50
_ROWS_COMPARED = 10**6
_USERS = vocabulary("user customer buyer member reviewer author")
_ITEMS = vocabulary("item movie product book song track game business paper")


def find_ends(sheet: Sheet, choices: Choices) -> tuple[int, int]:
    """Those that the user names, or whose names differ as source and target do, or else the first two with ids."""
    everything = sheet.title(range(len(sheet.names)), most=12)
    way_out = f"Give a row for each edge, and name its two columns with --edge-columns A,B. It has: {everything}."
    if (wanted := choices.take("edge_columns")) is not None:
        if len(places := sheet.find(wanted)) != 2:
            raise InputError(f"--edge-columns {wanted} does not name two columns of {sheet.name}. {way_out}")
        return places[0], places[1]
    if len(sheet.names) < 2:
        raise InputError(
            f"{sheet.name} has one column, but an edge list needs two on every row, "
            "separated by a comma, a tab, a semicolon or spaces."
        )
    ends = end_columns(sheet.names) if sheet.headed else None
    if ends is None:
        keys = [key(name) for name in sheet.names]
        skipped = EDGE_DETAILS | {
            key(str(name)) for name in choices.names("ignore_columns") if not str(name).isdecimal()
        }
        usable = [place for place, name in enumerate(keys) if name not in skipped and _may_hold_ids(sheet, place)]
        if set(keys[:2]) & ID_NAMES and set(keys[:2]) & (LABEL_NAMES - {"target"}):
            raise InputError(
                f"{sheet.name} looks like a table of labels. Give the edge list as DATA, and this as --labels."
            )
        if len(usable) > 2 and keys[usable[0]] in ("id", "edge_id") and keys[usable[1]] not in ID_NAMES:
            raise InputError(
                f"In {sheet.name}, {sheet.names[usable[0]]!r} may number the edges or the nodes. {way_out}"
            )
        if len(usable) < 2 or _is_matrix(sheet, usable) or _third_is_an_end([sheet.columns[p] for p in usable[:3]]):
            raise InputError(f"It is not clear which columns of {sheet.name} hold the ends of the edges. {way_out}")
        ends = usable[0], usable[1]
    _require_one_node_in_each(sheet, *ends)
    return ends


def _may_hold_ids(sheet: Sheet, place: int) -> bool:
    if len(sheet.names) == 2:
        return True
    values = plain_numbers(sheet.columns[place][:SAMPLE])
    has_fractions = values is not None and (np.nan_to_num(values, posinf=0, neginf=0) % 1).any()
    return key(sheet.names[place]) not in ROW_NUMBER_NAMES and not has_fractions


def _is_matrix(sheet: Sheet, usable: list[int]) -> bool:
    """Such as users by items, or edges written as two long rows."""
    if len(usable) <= MOST_PLAIN_COLUMNS:
        return False
    second = sheet.columns[usable[1]]
    if sheet.headed and not sheet.names[usable[1]].isdecimal():
        return len(usable) > _MOST_NAMED_COLUMNS or is_binary(plain_numbers(second[:_ROWS_COMPARED]))
    return len(sheet) < len(usable) or len(_values(second)) <= FEW_VALUES


def _values(column: Column, rows: int = _ROWS_COMPARED) -> Column:
    return pc.unique(tidy(column[:rows])).drop_null()


def _overlap(first: Column, second: Column) -> float:
    """The share of the distinct values in either that are in both."""
    shared = pc.sum(pc.is_in(first, second), min_count=0).as_py()
    return shared / max(1, len(first) + len(second) - shared)


def _third_is_an_end(columns: list[Column]) -> bool:
    """As in (head, relation, tail), or (number of the edge, payer, payee)."""
    if len(columns) < 3:
        return False
    are_words = [plain_numbers(column[:SAMPLE]) is None for column in columns[:2]]
    rows = min(len(columns[0]), 50 * SAMPLE)
    if are_words[0]:
        first, second, third = (_values(column, rows) for column in columns)
        return bool(_overlap(first, third) or _overlap(second, third)) and not _overlap(first, second)
    # Numbers meet by chance, as ids and weights do, so these must be mostly the same.
    if not are_words[1] and len(_values(columns[0], rows)) < rows:
        return False
    first, second, third = map(_values, columns)
    return len(third) > 2 and _overlap(first if are_words[1] else second, third) > max(0.5, 2 * _overlap(first, second))


def _require_one_node_in_each(sheet: Sheet, source: int, target: int) -> None:
    columns = [sheet.columns[source], sheet.columns[target]]
    first, second = (_values(column, 5 * SAMPLE) for column in columns)
    sources, cells = set(first.to_pylist()), second.filter(pc.invert(matches(second, GROUPED))).to_pylist()
    pieces = [re.split(r"[\s,;|]+", cell.strip("[]{}")) for cell in cells if cell not in sources]
    lists = sum(len(piece) > 1 and sources.issuperset(piece) for piece in pieces)
    if 4 * lists > len(second) or (is_list(columns[1]) and not is_list(columns[0])):
        raise InputError(f"{sheet.name} has lists of neighbours in {sheet.title([target])}. Give a row for each edge.")
    if all_match(first, r"[(\[][^)\]]*"):
        raise InputError(f"The rows of {sheet.name} are in brackets. Remove those, and leave two ids on each row.")
    sides = [set(words(sheet.names[end])) for end in (source, target)]
    kinds = {(bool(side & _USERS), bool(side & _ITEMS)) for side in sides}
    if kinds == {(True, False), (False, True)} and _overlap(*map(_values, columns)):
        names = f"{sheet.names[source]},{sheet.names[target]}"
        raise InputError(
            f"The ends in {sheet.name} are two kinds of node, but they share some ids. Give one side a prefix, such "
            f"as item_7. If equal ids are the same node, say so with --edge-columns {names}."
        )
