"""A result describes its tables once; every output format is drawn from that."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Table:
    """Rows of plain Python values. None stands for undefined."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    note: str = ""
    shaded: bool = False  # a matrix: the first column names the rows, and the other cells are coloured by value
    screen_rows: int = 30  # a terminal or a notebook shows this many; files hold all


@dataclass(frozen=True)
class Page:
    """One sentence of what was found, the tables behind it, and a line about the run."""

    headline: str
    tables: Sequence[Table]
    footer: str = ""


_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spell out control characters, which would otherwise act on the terminal."""
    return _CONTROL.sub(lambda match: match.group().encode("unicode_escape").decode(), text)


def cell_text(value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.1e}" if 0 < abs(value) < 5e-4 else f"{value:.3f}"
    return printable(str(value))


def is_numeric(table: Table, column: int) -> bool:
    return any(type(row[column]) in (int, float) for row in table.rows[: table.screen_rows])


def overflow_note(table: Table) -> str:
    hidden = len(table.rows) - table.screen_rows
    return f"{hidden:,} more rows are in the JSON and Markdown output." if hidden > 0 else ""
