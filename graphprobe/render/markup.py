"""Pages as CSV, Markdown and HTML. Users' text stays text in each."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any, TextIO

from graphprobe.render.table import Page, Table, cell_text, is_numeric, overflow_note

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")


def inert(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    risky = isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value)
    return f"'{value}" if risky else value


def write_csv(file: TextIO, columns: Sequence[Any], rows: Iterable[Sequence[Any]]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(inert, columns))
    writer.writerows(map(inert, row) for row in rows)


def csv_text(table: Table) -> str:
    file = io.StringIO()
    write_csv(file, table.columns, table.rows)
    return file.getvalue()


def _markdown_text(value: Any) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", cell_text(value))


def markdown(page: Page) -> str:
    blocks = [_markdown_text(page.headline)]
    for table in page.tables:
        rule = ["---:" if is_numeric(table, place) else "---" for place in range(len(table.columns))]
        lines = [map(_markdown_text, table.columns), rule, *(map(_markdown_text, row) for row in table.rows)]
        grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        blocks += [f"## {_markdown_text(table.title)}", grid, _markdown_text(table.note)]
    return "\n\n".join(filter(None, [*blocks, _markdown_text(page.footer)])) + "\n"


def html_table(table: Table) -> str:
    align = ["right" if is_numeric(table, place) else "left" for place in range(len(table.columns))]

    def line(tag: str, values: Sequence[Any]) -> str:
        cells = zip(align, values, strict=True)
        return "".join(f'<{tag} style="text-align:{side}">{escape(cell_text(value))}</{tag}>' for side, value in cells)

    body = "".join(f"<tr>{line('td', row)}</tr>" for row in table.rows[: table.screen_rows])
    notes = "".join(f"<p><small>{escape(note)}</small></p>" for note in (overflow_note(table), table.note) if note)
    head = f"<caption>{escape(table.title)}</caption><thead><tr>{line('th', table.columns)}</tr></thead>"
    return f"<table>{head}<tbody>{body}</tbody></table>{notes}"


def html(page: Page) -> str:
    tables = "".join(map(html_table, page.tables))
    return f"<p><strong>{escape(page.headline)}</strong></p>{tables}<p><small>{escape(page.footer)}</small></p>"
