"""A Parquet or Arrow file, or a folder of Parquet parts as Spark writes it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.dataset

from graphprobe.data.blocks import arrow_within_limit
from graphprobe.data.memory import require_memory
from graphprobe.io import spilling
from graphprobe.io.opening import reading
from graphprobe.io.tables import cells
from graphprobe.io.tables.table import Column, Table, as_column, as_table

_BYTES_PER_CELL = 16


def read_columnar(path: Path, format: str, role: str) -> Table:
    with reading(path, "a Parquet or Arrow file"), arrow_within_limit():
        layout = {"format": format}
        layout |= {"partitioning": "hive"} if path.is_dir() else {}  # folders named `month=3` hold a column
        dataset = pyarrow.dataset.dataset(path, **layout)
        if len(dataset.files) > 1:  # a column that is empty in the first part has no type there
            schemas = [dataset.schema, *(part.physical_schema for part in dataset.get_fragments())]
            dataset = pyarrow.dataset.dataset(path, pa.unify_schemas(schemas, promote_options="permissive"), **layout)
        rows = dataset.count_rows()
        size = _BYTES_PER_CELL * rows * len(dataset.schema)
        if spilling.takes(size / 2, path):
            return as_table(pa.concat_tables(spilling.mapped_tables(_pieces(dataset, role))), str(path))
        require_memory(size, f"The {rows:,} rows of {path}")
        return as_table(dataset.to_table(), str(path))


def _pieces(dataset: Any, role: str) -> Iterator[pa.Table]:
    """Without threads or reading ahead, either of which lets decoded rows pile up."""

    def plain(column: Column) -> Column:
        """Edges' ids may be stored as categories, which would later be spelled out in memory."""
        column = as_column(column)
        is_words = pa.types.is_dictionary(column.type) and cells.is_text(column.dictionary)
        return cells.decoded(column) if is_words and role == "edges" else column

    schema, options = dataset.schema, {"batch_readahead": 0, "use_threads": False}
    if isinstance(dataset.format, pyarrow.dataset.ParquetFileFormat):
        buffering = {"pre_buffer": False, "use_buffered_stream": True, "buffer_size": 2**20}
        options["fragment_scan_options"] = pyarrow.dataset.ParquetFragmentScanOptions(**buffering)
    for part in dataset.get_fragments():
        for batch in part.to_batches(schema, batch_size=max(1, spilling.CHUNK // len(schema)), **options):
            yield pa.table(list(map(plain, batch.columns)), schema.names, metadata=schema.metadata)
