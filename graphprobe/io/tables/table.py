"""One form for every table, whether it came from text, a workbook, Parquet or memory."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphprobe.data.arrays import as_array, comes_from
from graphprobe.errors import InputError, listing
from graphprobe.io.names import ID_NAMES, LABEL_NAMES, key

Column = Any  # an Arrow array, chunked or not
_COLUMN_NAMES = ID_NAMES | LABEL_NAMES - {"y"} | {"src", "from"}  # a node is unlikely to have one of these
_FEW_COLUMNS = 30


@dataclass(frozen=True, eq=False)
class Table:
    """Columns and their names. Without a header, the names are the columns' numbers from 0."""

    name: str
    names: list[str]
    columns: list[Column]
    headed: bool | None = True  # None: the first row may be a header, and only the other tables can tell
    typed: bool = True  # False where every cell was text, so that "7" may have been a number
    separator: str = ""
    id_column: int | None = None  # where the format itself says so
    by_position: bool = False  # where the format says that it has no ids
    total_rows: int = 0  # how many were dropped
    directed: bool | None = None  # where the format says so of its edges
    bipartite: bool | None = None

    def __post_init__(self) -> None:
        """A name that comes again is marked, so that options and schemas can tell the columns apart."""
        seen, names = Counter[str](), []
        for name in self.names:
            names.append(f"{name} (copy {seen[name]})" if name and seen[name] else name)
            seen[name] += 1
        object.__setattr__(self, "names", names)

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def row(self, number: int) -> list[Any]:
        return [column[number].as_py() for column in self.columns]

    def rows(self, chosen: slice | np.ndarray) -> "Table":
        columns = [c[chosen] if isinstance(chosen, slice) else c.filter(pa.array(chosen)) for c in self.columns]
        return replace(self, columns=columns)

    def settled(self, headed: bool) -> "Table":
        """Say whether the first row is a header."""
        if not headed:
            return replace(self, headed=False)
        return replace(self.rows(slice(1, None)), names=[str(cell).strip() for cell in self.row(0)], headed=True)

    def find(self, wanted: Any) -> list[int]:
        """The columns that an option names: by name, by number from 0, by a pattern with *, or a list of those."""
        if isinstance(wanted, list | tuple):
            found = [self.find(one) for one in wanted]
            return list(dict.fromkeys(place for places in found for place in places)) if all(found) else []
        text = str(wanted).strip()
        for matches in (
            lambda name: name == text,
            lambda name: text.casefold() in (name.casefold(), name.casefold().rpartition(":")[0]),
            lambda name: "*" in text and fnmatchcase(name, text),
            lambda name: key(name) == text,
        ):
            if text and (places := [place for place, name in enumerate(self.names) if matches(name)]):
                return places
        if text.isdecimal():
            return [int(text)] if int(text) < len(self.names) else []
        return self.find(text.split(",")) if "," in text else []

    def title(self, places: Iterable[int], most: int = 6) -> str:
        """Columns, for a message."""
        names = [self.names[place] or "(unnamed)" for place in places]
        return ("" if self.headed or not names else "column " if len(names) == 1 else "columns ") + listing(names, most)

    def fault(self, place: int, row: int, problem: str) -> InputError:
        value = listing([repr(self.columns[place][row].as_py())])
        return InputError(
            f"In {self.name}, column {self.names[place]!r} holds {value} in data row {row + 1}: {problem}"
        )


def numbered_names(count: int) -> list[str]:
    return [str(place) for place in range(count)]


def as_table(value: Any, name: str) -> Table:
    """From a DataFrame, a Series, an Arrow table, a dict from id to value, or an array."""
    if isinstance(value, Table):
        return value
    if comes_from(value, "polars"):
        value = (value.collect() if hasattr(value, "collect") else value).to_arrow()
    if isinstance(value, pa.Table | pa.RecordBatch):
        return _from_arrow(pa.table(value), name)
    if isinstance(value, Mapping) and holds_columns(value):
        import pandas as pd

        value = pd.DataFrame(value)
    if isinstance(value, Mapping):
        if value and all(isinstance(row, Mapping) for row in value.values()):
            return records_table(name, list(value.values()), list(value))
        return Table(name, ["id", "value"], [as_column(value), as_column(value.values())], id_column=0)
    if hasattr(value, "index") and comes_from(value, "pandas"):
        return _from_frame(value if value.ndim == 2 else value.to_frame(value.name or "value"), name)
    is_matrix = getattr(value, "ndim", 1) == 2
    columns = [as_column(column) for column in np.asarray(value).T] if is_matrix else [as_column(value)]
    return Table(name, numbered_names(len(columns)), columns, headed=False)


def holds_columns(table: Mapping[Any, Any]) -> bool:
    """Whether its keys name columns, as `DataFrame.to_dict` and `to_json` write them, and not nodes."""
    lengths = {len(column) if isinstance(column, list | Mapping | np.ndarray) else 0 for column in table.values()}
    is_table_shaped = len(lengths) == 1 and min(lengths) > 0 and len(table) < max(*lengths, _FEW_COLUMNS)
    return is_table_shaped and any(key(str(name)) in _COLUMN_NAMES for name in table)


def _from_arrow(table: pa.Table, name: str) -> Table:
    while any(map(pa.types.is_struct, table.schema.types)):  # each field becomes a column, such as `payer.id`
        table = table.flatten()
    indexes = (table.schema.pandas_metadata or {}).get("index_columns", [])
    if len(indexes) > 1 and set(indexes) <= set(table.column_names):  # as in `_from_frame`
        table = table.select([*indexes, *(column for column in table.column_names if column not in indexes)])
    names, columns = [column.strip() for column in table.column_names], list(map(as_column, table.columns))
    # pandas saves an index of evenly spaced numbers, such as ids from 1, in a note and not as a column.
    for index in indexes:
        if isinstance(index, dict) and (index["name"] or (index["start"], index["step"]) != (0, 1)):
            numbers = np.arange(index["start"], index["stop"], index["step"])
            if len(numbers) == len(table):
                return Table(name, [*names, str(index["name"] or "")], [*columns, pa.array(numbers)])
    return Table(name, names, columns)


def records_table(name: str, records: list[Mapping[Any, Any]], ids: list[Any] | None = None) -> Table:
    """From a dict for each row."""
    names = list(dict.fromkeys(field for record in records for field in record))
    columns = [as_column([record.get(field) for record in records]) for field in names]
    if ids is None:
        return Table(name, list(map(str, names)), columns)
    return Table(name, ["node", *map(str, names)], [as_column(ids), *columns], id_column=0)


def stack_parts(pieces: Mapping[str, Table]) -> Table:
    """Tables for train, val and test as one, with a split column. A column that a piece lacks is empty there."""
    name = " + ".join(piece.name for piece in pieces.values())
    tables = [
        pa.table([*piece.columns, pa.repeat(part, len(piece))], names=[*piece.names, "split"])
        for part, piece in pieces.items()
    ]
    first = next(iter(pieces.values()))
    if any(piece.headed is None or piece.headed != first.headed for piece in pieces.values()):
        raise InputError(f"It is not clear which of {name} have a header. Give each a header such as source,target.")
    try:
        whole = pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowException as error:
        raise InputError(f"The columns of {name} do not fit together: {error}. Join them in one table.") from error
    return replace(first, name=name, names=whole.column_names, columns=whole.columns)


def _from_frame(frame: Any, name: str) -> Table:
    """An index comes last, but the keys of a `groupby`, which may be the ends of edges, come first."""
    if frame.index.nlevels > 1:
        frame = frame.reset_index(allow_duplicates=True)
    names = [str(column).strip() for column in frame.columns]
    columns = [as_column(column) for _, column in frame.items()]
    headed = names != numbered_names(len(names))
    index = frame.index
    if index.name or not np.array_equal(index, np.arange(len(frame))):
        names, columns = [*names, "" if index.name is None else str(index.name)], [*columns, as_column(index)]
    return Table(name, names, columns, headed)


def as_column(values: Any) -> Column:
    """Values of one type keep it; mixed ones become text."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        if pa.types.is_duration(values.type):  # as seconds
            return pc.divide(values.cast(pa.duration("ms"), safe=False).cast(pa.int64()), 1e3)
        if values.type in (pa.string_view(), pa.binary(), pa.large_binary()):
            with suppress(pa.ArrowInvalid):  # some writers store text as bytes
                return values.cast(pa.string() if values.type == pa.binary() else pa.large_string())
        if "extension<pandas" not in str(values.type):
            return values
        if pa.types.is_dictionary(values.type):
            whole = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
            return pa.DictionaryArray.from_arrays(whole.indices, as_column(whole.dictionary))
        cells = values.to_pandas()
        return pa.array(cells.astype(str).mask(cells.isna()), pa.string(), from_pandas=True)  # ranges and periods
    if hasattr(values, "sparse"):
        values = values.sparse.to_dense()
    if not hasattr(values, "dtype") or values.dtype == object:
        values = [_plain(value) for value in values]
    try:
        return as_column(pa.array(values, from_pandas=True))
    except (pa.ArrowException, OverflowError, TypeError):
        import pandas as pd

        if any(isinstance(value, list) for value in values):
            rows = [value if isinstance(value, list) or pd.isna(value) else [value] for value in values]
            return pa.array([list(map(str, row)) if isinstance(row, list) else None for row in rows])
        return pa.array([None if pd.isna(value) is True else str(value) for value in values], pa.string())


def _plain(value: Any) -> Any:
    if type(value) in (str, int, float):
        return value
    if isinstance(value, set | frozenset | tuple):
        return list(value)
    return as_array(value).tolist() if hasattr(value, "tolist") else value
