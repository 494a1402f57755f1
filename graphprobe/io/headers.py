"""Where a table starts and ends among the rows that people put around it, and whether it has a header."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from graphprobe.io.names import end_columns, is_known_name
from graphprobe.io.tables import cells, quantities
from graphprobe.io.tables.cells import shape_of
from graphprobe.io.tables.table import Table, numbered_names

MOST_TITLE_ROWS = 10
_COLUMNS_LOOKED_AT = 40
_TOTAL_WORDS = {"total", "totals", "sum", "grand total", "subtotal"}


@dataclass(frozen=True)
class Heading:
    rows: int  # above the data
    names: list[str]
    headed: bool | None


def find_heading(rows: list[list[str]], header: bool | None) -> Heading:
    """From the first rows of a table, all of one length, with their cells stripped. `header` is the user's word."""
    heading = _likely_heading(rows)
    if header in (None, heading.headed):
        return heading
    return Heading(1, rows[0], True) if header else Heading(0, numbered_names(len(rows[0])), False)


def _likely_heading(rows: list[list[str]]) -> Heading:
    width = len(rows[0])
    narrow = [row[:_COLUMNS_LOOKED_AT] for row in rows]
    start = next((number for number, row in enumerate(rows) if any(row)), 0)
    first = _is_header(narrow[start], narrow[start + 1 :])
    for number in range(start + 1, min(start + MOST_TITLE_ROWS, len(rows) - 1)):
        above, row = narrow[number - 1], narrow[number]
        is_title = not all(above) and not any(map(quantities.looks_numeric, above))
        if width < 2 or (not is_title and (number > start + 1 or first is False)) or _names_columns(above):
            break
        is_fuller = is_title and sum(map(bool, row)) > max(sum(map(bool, other)) for other in narrow[:number])
        verdict = _is_header(row, narrow[number + 1 :])
        is_likely = verdict or (verdict is None and any(map(is_known_name, row)))
        if is_likely and (_names_columns(row) or is_fuller):
            return Heading(number + 1, rows[number], True)
    if first:
        return Heading(start + 1, rows[start], True)
    return Heading(start if first is None else 0, numbered_names(width), first)


def _names_columns(row: list[str]) -> bool:
    return end_columns(row) is not None or sum(map(is_known_name, row)) > 1


def _is_header(row: list[str], below: list[list[str]]) -> bool | None:
    """None where a row of words could be either."""
    below = [other for other in below if other != row or all(map(quantities.looks_numeric, row))]
    columns = [[cell for cell in column if cell.lower() not in cells.GAPS] for column in zip(*below, strict=True)]
    columns = columns or [[] for _ in row]
    numbers = [cell for cell in row if quantities.looks_numeric(cell)]
    words = [cell for cell in row if cell.lower() not in cells.GAPS and cell not in numbers]
    # Words above numbers.
    contrasts = [
        cell
        for cell, column in zip(row, columns, strict=True)
        if cell in words and column and sum(map(_is_value, column)) >= 0.9 * len(column) and not _is_value(cell)
    ]
    repeats = {cell for column in columns for cell in column}
    known = [cell for cell in words if is_known_name(cell) and (cell not in repeats or cell in contrasts)]
    if numbers:  # pandas calls its columns 0, 1, 2 and so on
        from_zero = numbers == numbered_names(len(numbers))
        counts_up = from_zero or (bool(words) and numbers == numbered_names(len(numbers) + 1)[1:])
        goes_on = bool(below) and below[0][0] == str(len(numbers))
        is_square = len(row) > 3 and row[1:4] == [other[0] for other in below[:3]]  # the rows have the same names
        has_corner = not row[0] and len(numbers) == len(row) - 1 and (from_zero or is_square)
        is_named = has_corner or bool(set(known) & {*contrasts, row[0]})
        return is_named or (counts_up and len(numbers) > 3 and not goes_on)
    if not words:
        return False
    is_only_name = len(contrasts) == 1 and not known and bool(set(words) & repeats)
    if (contrasts and not is_only_name) or len(known) >= min(2, len(words)) or (not row[0] and known):
        return True
    if end_columns(row) and sum(cell in repeats for cell in words) < 2 and (len(row[0]) > 1 or row[0] not in repeats):
        return True
    shapes = Counter(map(shape_of, columns[0]))
    is_like_the_rest = "9" in shape_of(row[0]) and shapes[shape_of(row[0])] > 0 and not known
    return False if is_like_the_rest or all(map(_is_value, words)) else None


def _is_value(cell: str) -> bool:
    return quantities.looks_numeric(cell.replace("|", ",").partition(",")[0]) or cell.lower() in ("true", "false")


def without_totals(table: Table) -> Table:
    """Drop a last row that a spreadsheet added: the word Total, with sums or nothing beside it."""
    if not cells.is_text(table.columns[0]):
        return table
    tail = [table.row(number) for number in range(max(len(table) - 4, 0), len(table))]
    filled = [number for number, row in enumerate(tail) if any(cell and cell.strip() for cell in row)]
    if len(table) < 3 or not filled:
        return table
    row = [(cell or "").strip() for cell in tail[filled[-1]]]
    named = [place for place, cell in enumerate(row) if cell.lower().rstrip(":") in _TOTAL_WORDS]
    if not named or any(row[: named[0]]) or len(row) < 2:
        return table
    above = table.rows(slice(0, len(table) - len(tail) + filled[-1]))
    columns = {place: cells.plain_numbers(above.columns[place]) for place, cell in enumerate(row) if cell}
    is_among_numbers = columns.pop(named[0]) is not None
    adds_up = any(
        values is not None and cells.is_number(row[place]) and np.isclose(np.nansum(values), float(row[place]), 1e-3)
        for place, values in columns.items()
    )
    return replace(above, total_rows=1) if is_among_numbers or adds_up or not columns else table
