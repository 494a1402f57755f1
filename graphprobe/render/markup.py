"""Pages as CSV, Markdown and HTML. Users' text stays text in each."""

import csv
import re
from collections.abc import Sequence
from html import escape
from types import SimpleNamespace
from typing import Any

from graphprobe.render.html_matrix import html_matrix
from graphprobe.render.table import Page, Table, cell_text, is_numeric, overflow_note

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_MARK = re.compile(r"^\s*(\d*)((?<=\d)[.)](?=\s)|(?<!\d)[#+-])?")


def inert(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula. NaN becomes an empty cell."""
    if not isinstance(value, str):
        return value if value == value else None
    return f"'{value}" if _FORMULA.match(value) and not _NUMBER.fullmatch(value) else value


def csv_text(table: Table) -> str:
    lines: list[str] = []
    # The writer quotes a carriage return only if its own line ending has one, so the ending is changed afterwards.
    writer = csv.writer(SimpleNamespace(write=lines.append), lineterminator="\r\n")
    writer.writerows(map(inert, row) for row in (table.columns, *table.rows))
    return "".join(f"{line[:-2]}\n" for line in lines)


def _markdown_text(value: Any) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", cell_text(value))


def _paragraph(text: str) -> str:
    """Text whose first characters start no heading, list or code block."""
    return _BLOCK_MARK.sub(lambda match: match[1] + (f"\\{match[2]}" if match[2] else ""), _markdown_text(text))


def markdown(page: Page) -> str:
    blocks = [_paragraph(page.headline)]
    for table in page.tables:
        rule = ["---:" if is_numeric(table, place) else "---" for place in range(len(table.columns))]
        lines = [map(_markdown_text, table.columns), rule, *(map(_markdown_text, row) for row in table.rows)]
        grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        blocks += [f"## {_markdown_text(table.title)}", grid, _paragraph(table.note)]
    return "\n\n".join(filter(None, [*blocks, _paragraph(page.footer)])) + "\n"


def _small_print(text: str) -> str:
    return f"<p><small>{escape(cell_text(text))}</small></p>" if text else ""


def _html_grid(table: Table) -> str:
    styles = [
        "text-align:right;white-space:nowrap" if is_numeric(table, place) else "text-align:left"
        for place in range(len(table.columns))
    ]

    def line(tag: str, values: Sequence[Any]) -> str:
        cells = zip(styles, values, strict=True)
        return "".join(f'<{tag} style="{style}">{escape(cell_text(value))}</{tag}>' for style, value in cells)

    body = "".join(f"<tr>{line('td', row)}</tr>" for row in table.rows[: table.screen_rows])
    head = f"<caption>{escape(cell_text(table.title))}</caption><thead><tr>{line('th', table.columns)}</tr></thead>"
    return f"<table>{head}<tbody>{body}</tbody></table>"


def html_table(table: Table) -> str:
    """A table that is wider than the page scrolls by itself."""
    grid = html_matrix(table) if table.is_matrix else _html_grid(table)
    return f'<div style="overflow-x:auto">{grid}</div>{_small_print(overflow_note(table))}{_small_print(table.note)}'


def html(page: Page) -> str:
    tables = "".join(map(html_table, page.tables))
    return f"<p><strong>{escape(cell_text(page.headline))}</strong></p>{tables}{_small_print(page.footer)}"
