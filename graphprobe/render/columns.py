"""Files with a row for each node or pair. Arrow writes them, since they may have millions."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from graphprobe import progress
from graphprobe.files import PathLike, writing
from graphprobe.render.markup import inert

COLUMN_SUFFIXES = ("", ".csv", ".tsv", ".parquet")


def write_columns(columns: Mapping[str, np.ndarray], path: PathLike, inputs: Iterable[PathLike]) -> None:
    """NaN becomes an empty cell."""
    import pyarrow as pa
    from pyarrow import csv, parquet

    suffix = Path(path).suffix.lower()

    def cells(values: np.ndarray) -> pa.Array:
        if values.dtype.kind in "biuf":
            return pa.array(values, from_pandas=True)
        text = map(str, values.tolist())
        return pa.array(list(text if suffix == ".parquet" else map(inert, text)))

    table = pa.table({name: cells(values) for name, values in columns.items()})
    with writing(path, inputs) as draft:
        if suffix == ".parquet":
            parquet.write_table(table, draft)
        else:
            csv.write_csv(table, draft, csv.WriteOptions(delimiter="\t" if suffix == ".tsv" else ","))
    progress.note(f"Wrote {path}.")
