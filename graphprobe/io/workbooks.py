"""Excel workbooks. Each cell becomes the text that a CSV export would hold, so the same rules apply."""

import warnings
import zipfile
from itertools import zip_longest
from pathlib import Path
from typing import Any

import pyarrow as pa

from graphprobe.errors import InputError
from graphprobe.graph.memory import require_memory
from graphprobe.graph.tables.sheet import Sheet, numbered_names
from graphprobe.io.headers import Heading, find_heading, without_totals
from graphprobe.io.opening import reading, require_room_to_unzip

_EXACT_UP_TO = 10**15  # Excel keeps 15 digits


def read_workbook(path: Path, header: bool | None = None) -> dict[str, Sheet]:
    """The visible sheets that hold anything, by name."""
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
    return {t: _sheet(f"{path}, sheet {t}" if len(grids) > 1 else str(path), rows, header) for t, rows in grids.items()}


def _text(cell: Any) -> str:
    if isinstance(cell, int | float) and abs(cell) >= _EXACT_UP_TO and float(cell) == cell:
        return f"{cell:.14E}"  # marks an id whose last digits are gone
    return "" if cell is None else str(cell).strip()


def _sheet(name: str, rows: list[list[str]], header: bool | None) -> Sheet:
    rows = [row for row in rows if not (row and row[0].startswith("# "))]
    require_memory(16 * len(rows) * max(map(len, rows), default=0), f"The cells of {name}")
    columns = [column for column in zip_longest(*rows, fillvalue="") if any(column)] or [("",)]
    first = [list(row) for row in zip(*(column[:200] for column in columns), strict=True)]
    heading = find_heading(first)
    if header is not None and header != heading.headed:
        heading = Heading(1, first[0], True) if header else Heading(0, numbered_names(len(columns)), False)
    cells = [pa.array(column[heading.rows :], pa.string()) for column in columns]
    return without_totals(Sheet(name, heading.names, cells, heading.headed, typed=False))
