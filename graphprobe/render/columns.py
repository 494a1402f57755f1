"""Files with a row for each node or pair. Arrow writes them a piece at a time, since they may have millions."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from graphprobe import progress
from graphprobe.data.blocks import in_threads
from graphprobe.data.large_tables import release
from graphprobe.data.summary import counted
from graphprobe.files import PathLike, writing, writing_folder
from graphprobe.render.markup import inert

COLUMN_SUFFIXES = ("", ".csv", ".tsv", ".parquet")
PIECE_VALUES, _MOST_ROWS = 2**25, 2**20  # of a row group, or a part

Columns = Mapping[str, np.ndarray]


def write_columns(columns: Columns, path: PathLike, inputs: Iterable[PathLike]) -> None:
    """NaN becomes an empty cell."""
    from pyarrow import csv

    suffix = Path(path).suffix.lower()
    with writing(path, inputs) as draft:
        if suffix == ".parquet":
            _write_parquet(columns, _pieces(columns), draft)
        else:
            style = csv.WriteOptions(delimiter="\t" if suffix == ".tsv" else ",")
            with csv.CSVWriter(draft, _table(columns, slice(0)).schema, write_options=style) as writer:
                for rows in _pieces(columns):
                    writer.write_table(_table(columns, rows, for_spreadsheets=True))
                    release(*columns.values())
    progress.note(f"Wrote {path}.")


def write_parts(columns: Columns, folder: PathLike) -> None:
    """A folder of Parquet files, whose names sort as their rows do."""
    with writing_folder(folder, "folder") as draft:
        parts = [([rows], draft / f"part-{number:05}.parquet") for number, rows in enumerate(_pieces(columns))]
        in_threads(lambda part: _write_parquet(columns, *part), parts)
    progress.note(f"Wrote {counted(len(parts), 'part')} in {folder}.")


def _pieces(columns: Columns) -> list[slice]:
    rows, size = len(next(iter(columns.values()))), min(_MOST_ROWS, max(1, PIECE_VALUES // len(columns)))
    return [slice(start, start + size) for start in range(0, max(rows, 1), size)]


def _write_parquet(columns: Columns, pieces: list[slice], path: Path) -> None:
    from pyarrow import parquet

    repeating = [name for name, values in columns.items() if values.dtype.kind != "f"]  # trying fractions is slow
    with parquet.ParquetWriter(path, _table(columns, slice(0)).schema, use_dictionary=repeating) as writer:
        for rows in pieces:
            writer.write_table(_table(columns, rows))
            release(*columns.values())


def _table(columns: Columns, rows: slice, for_spreadsheets: bool = False) -> Any:
    import pyarrow as pa

    def cells(values: np.ndarray) -> pa.Array:
        if values.dtype.kind in "biuf":
            return pa.array(values, from_pandas=values.dtype.kind == "f" and bool(np.isnan(values).any()))
        text = map(str, values.tolist())
        return pa.array(list(map(inert, text) if for_spreadsheets else text), pa.string())

    return pa.table({name: cells(values[rows]) for name, values in columns.items()})
