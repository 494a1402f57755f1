"""Excel workbooks. Each cell becomes the text that a CSV export would hold, so the same rules apply."""

import warnings
import zipfile
from itertools import zip_longest
from pathlib import Path
from typing import Any

import pyarrow as pa

from graphprobe.data.memory import require_memory
from graphprobe.errors import InputError, listing
from graphprobe.io.file_roles import role_of
from graphprobe.io.headers import find_heading, without_totals
from graphprobe.io.names import end_columns, is_id_name, is_known_name
from graphprobe.io.opening import reading, require_room_to_unzip
from graphprobe.io.tables.table import Table

_EXACT_UP_TO = 10**15  # Excel keeps 15 digits


def read_workbook(path: Path, role: str, header: bool | None) -> tuple[Table, dict[str, Table]]:
    """The sheet that has this role, and by name the others that are visible and hold anything."""
    import openpyxl

    with reading(path, "an Excel workbook"), warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        require_room_to_unzip(zipfile.ZipFile(file), path, growth=4)
        grids = {}
        for page in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
            if page.sheet_state == "visible":
                page.reset_dimensions()  # some programs state them wrongly
                grids[page.title] = [[_text(cell) for cell in row] for row in page.iter_rows(values_only=True)]
    grids = {title: rows for title, rows in grids.items() if any(map(any, rows))}
    if not grids:
        raise InputError(f"{path} has no rows of data.")
    names = {title: f"{path}, sheet {title}" if len(grids) > 1 else str(path) for title in grids}
    sheets = {title: _sheet(names[title], rows, None) for title, rows in grids.items()}
    title = _title_for(role, sheets, path)
    chosen = sheets.pop(title)
    return chosen if header is None else _sheet(names[title], grids[title], header), sheets


def _title_for(role: str, sheets: dict[str, Table], path: Path) -> str:
    """The sheet with that role in its name, or else the only one that looks the part."""

    def has_names(sheet: Table) -> bool:
        is_edges = end_columns(sheet.names) is not None
        return is_edges if role == "edges" else not is_edges and any(map(is_known_name, sheet.names))

    for found in (
        [title for title in sheets if role_of(title) == role],
        [title for title, sheet in sheets.items() if has_names(sheet)],
        [title for title, sheet in sheets.items() if has_names(sheet) and any(map(is_id_name, sheet.names))],
        [title for title, sheet in sheets.items() if len(sheet.names) > 1 and len(sheet) > 1],
        list(sheets),
    ):
        if len(found) == 1:
            return found[0]
    raise InputError(f"It is not clear which sheet of {path} holds the {role}: {listing(sheets)}. Name one '{role}'.")


def _text(cell: Any) -> str:
    if isinstance(cell, int | float) and abs(cell) >= _EXACT_UP_TO and float(cell) == cell:
        return f"{cell:.14E}"  # marks an id whose last digits are gone
    return "" if cell is None else str(cell).strip()


def _sheet(name: str, rows: list[list[str]], header: bool | None) -> Table:
    rows = [row for row in rows if not (row and row[0].startswith("# "))]
    require_memory(16 * len(rows) * max(map(len, rows), default=0), f"The cells of {name}")
    columns = [column for column in zip_longest(*rows, fillvalue="") if any(column)] or [("",)]
    first = [list(row) for row in zip(*(column[:200] for column in columns), strict=True)]
    heading = find_heading(first, header)
    cells = [pa.array(column[heading.rows :], pa.string()) for column in columns]
    return without_totals(Table(name, heading.names, cells, heading.headed, typed=False))
