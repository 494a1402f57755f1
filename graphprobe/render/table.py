"""A result describes its tables once; every output format is drawn from that."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any


@dataclass(frozen=True)
class Table:
    """Rows of plain Python values. None stands for undefined."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    note: str = ""
    shaded: bool = False  # a matrix: the first column names the rows, and the other cells are coloured by value
    screen_rows: int = 30  # a terminal or a notebook shows this many; Markdown, LaTeX and CSV hold all

    @property
    def is_matrix(self) -> bool:
        """Shaded, with a cell to shade. A matrix is always shown whole, as a heat map if need be."""
        return self.shaded and len(self.rows) > 0 and len(self.columns) > 1


@dataclass(frozen=True)
class Page:
    """One sentence of what was found, the tables behind it, and a line about the run."""

    headline: str
    tables: Sequence[Table]
    footer: str = ""


class Cell(float):
    """A number that people see as `text`, while CSV and DataFrames get its value."""

    text: str

    @classmethod
    def of(cls, value: float, text: str) -> "Cell":
        cell = cls(value)
        cell.text = text
        return cell


_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out control characters, which would otherwise act on the terminal."""
    return _CONTROL.sub(lambda match: match.group().encode("unicode_escape").decode(), text)


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def cell_text(value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "–"
    if isinstance(value, Cell):
        return value.text
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return number_text(value)
    return printable(str(value))


def number_text(value: float) -> str:
    """Three decimals. A small number keeps its first digit, unless it may be a rounding error."""
    size = abs(value)
    if size >= 1e4:
        return f"{value:,.0f}" if size < 1e15 else f"{value:.2e}"
    return small_text(value) if 1e-7 <= size < 5e-4 else f"{value:z.3f}"


def small_text(value: float) -> str:
    """Up to the first digit that is not zero."""
    return f"{value:.{-math.floor(math.log10(abs(value)))}f}"


def three_decimals(value: Any) -> Any:
    """For a measure from -1 to 1, whose further digits are noise."""
    return Cell.of(value, f"{value:z.3f}") if isinstance(value, float) else value


def is_numeric(table: Table, column: int) -> bool:
    values = (row[column] for row in table.rows[: table.screen_rows])
    return any(isinstance(value, Real) and not isinstance(value, bool) for value in values)


def panels(widths: Sequence[int], room: int) -> Iterator[list[int]]:
    """The places of columns, in groups that fit. Each group starts with the first column again."""
    panel = [0]
    for place in range(1, len(widths)):
        if len(panel) > 1 and sum(widths[each] for each in (*panel, place)) > room:
            yield panel
            panel = [0]
        panel.append(place)
    yield panel


def overflow_note(table: Table) -> str:
    hidden = len(table.rows) - table.screen_rows
    return f"{hidden:,} more rows are in the JSON and Markdown output." if hidden > 0 and not table.is_matrix else ""
