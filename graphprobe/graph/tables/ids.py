"""Node ids: one spelling for each, exact to the last digit, numbered in sorted order."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphprobe.errors import InputError
from graphprobe.graph.blocks import in_blocks, in_threads
from graphprobe.graph.memory import require_memory
from graphprobe.graph.parts import listing
from graphprobe.graph.tables.cells import SPREADSHEET_ERROR, all_match, decoded, is_text, tidy, whole
from graphprobe.graph.tables.hashing import hashed_codes
from graphprobe.graph.tables.sheet import Column, as_column

_INTEGER = r"0|-?[1-9]\d*"
_GROUPED = r"[1-9]\d{0,2}(?:[,\x{a0}\x{202f}]\d{3})+"
_EXPONENT = r"-?\d(?:\.\d+[eE][-+]?|[eE]\+)\d\d?"
_WHOLE = rf"(?:{_INTEGER})(?:\.0*)?|{_GROUPED}|{_EXPONENT}"
_NO_ID = rf"(?i:nan|n/a|null|none|<na>|\\N|-?inf|-|\?)|{SPREADSHEET_ERROR}"
_ROUNDED_FROM = 10**11  # spreadsheets write longer numbers with an exponent, and drop digits


def number_ids(columns: list[Column], source: str) -> tuple[Column, list[np.ndarray]]:
    """The sorted distinct ids of some columns, as int64 or text, and each cell's place among them (-1 if empty)."""
    columns = [decoded(column) for column in columns]
    integers = [_plain_integers(column) for column in columns]
    if all(values is not None for values in integers):
        arrays = [values for values in integers if values is not None]
        top = max(int(values.max(initial=0)) for values in arrays)
        if top < 4 * sum(map(len, arrays)):
            return _number_by_table(arrays, top)
        columns = [pa.array(values, pa.int64()) for values in arrays]
    spellings, codes = hashed_codes(columns) or _arrow_codes(columns, source)
    values = _canonical(spellings, source)
    order = pc.sort_indices(values)[: len(values) - values.null_count]
    ordered = values.take(order)
    is_new = np.ones(len(ordered), bool)
    is_new[1:] = pc.not_equal(ordered[1:], ordered[:-1]).to_numpy(zero_copy_only=False)
    rank = np.full(len(values) + 1, -1, np.int32)
    rank[order.to_numpy()] = np.cumsum(is_new) - 1
    return ordered.filter(pa.array(is_new)), [renumber(cells, rank) for cells in codes]


def _arrow_codes(columns: list[Column], source: str) -> tuple[Column, list[np.ndarray]]:
    encoded = in_threads(lambda column: _encode(column, source), columns)
    spellings = _same_type([values for values, _ in encoded])
    merged = pa.concat_arrays(spellings).dictionary_encode()
    places = np.split(merged.indices.fill_null(-1).to_numpy(), np.cumsum([len(one) for one in spellings])[:-1])
    tables = [np.append(place, np.int32(-1)) for place in places]
    return merged.dictionary, [renumber(cells, table) for (_, cells), table in zip(encoded, tables, strict=True)]


def renumber(codes: np.ndarray, table: np.ndarray) -> np.ndarray:
    """`table[codes]`, on all cores."""
    result = np.empty(len(codes), table.dtype)
    in_blocks(lambda block: np.take(table, codes[block], out=result[block], mode="wrap"), len(codes))
    return result


def _plain_integers(column: Column) -> np.ndarray | None:
    """The common case, at speed: numbers from 0 up with no sign, point, leading zero or gap."""
    if column.null_count or not (is_text(column) or pa.types.is_integer(column.type)):
        return None
    if is_text(column) and not all_match(column[:100], r"\d+"):
        return None
    values = np.empty(len(column), np.int32 if column.type == pa.int32() else np.int64)

    def convert(block: slice) -> bool:
        cells = column[block]
        if is_text(cells) and not pc.all(pc.equal(cells.filter(pc.less(cells, "1")), "0"), min_count=0).as_py():
            return False
        values[block] = cells.cast(pa.from_numpy_dtype(values.dtype)).to_numpy()
        return bool(values[block].min() >= 0)

    try:
        return values if all(in_blocks(convert, len(column))) else None
    except pa.ArrowInvalid:
        return None


def _number_by_table(arrays: list[np.ndarray], top: int) -> tuple[Column, list[np.ndarray]]:
    present = np.zeros(top + 1, bool)

    def mark(block: slice) -> None:
        for values in () if present.all() else arrays:
            present[values[block].astype(np.intp, copy=False)] = True

    in_blocks(mark, max(map(len, arrays)))
    if not present.all():
        rank = np.cumsum(present, dtype=np.int32) - 1
        arrays = [renumber(values, rank) for values in arrays]
    return pa.array(np.flatnonzero(present)), arrays


def _encode(column: Column, source: str) -> tuple[Column, np.ndarray]:
    if pa.types.is_nested(column.type):
        column = as_column([None if cell is None else str(cell) for cell in column.to_pylist()])
    encoded = whole(column.dictionary_encode())
    values = encoded.dictionary
    if pa.types.is_floating(values.type):
        floats = values.to_numpy(zero_copy_only=False)
        if (inexact := floats[np.abs(floats) > 2 / np.finfo(floats.dtype).eps]).size:
            raise _rounded(source, inexact[0])
        values = pa.array(floats.astype(np.float64), from_pandas=True)
        values = values.cast(pa.int64()) if (np.nan_to_num(floats) % 1 == 0).all() else values
    try:
        values = values.cast(pa.int64() if pa.types.is_signed_integer(values.type) else pa.string())
    except pa.ArrowException as error:
        raise InputError(f"The ids in {source} must be numbers or text, not {values.type}.") from error
    return values, encoded.indices.fill_null(-1).to_numpy()


def _rounded(source: str, value: object) -> InputError:
    return InputError(
        f"The id {value} in {source} was stored as a floating-point number, so its last digits may be lost. "
        "Export the ids again, as text or as integers."
    )


def _same_type(arrays: list[Column]) -> list[Column]:
    return [ids.cast(pa.string()) for ids in arrays] if any(map(is_text, arrays)) else arrays


def _canonical(values: Column, source: str) -> Column:
    """If every id is a whole number, however it is written, they are numbers. Otherwise they stay as written."""
    if not is_text(values):
        return values
    text = tidy(values)
    head = text.drop_null()[:100]
    if 2 * pc.sum(pc.match_substring_regex(head, r"^-?\pN"), min_count=0).as_py() < len(head):
        return text
    others = text.filter(pc.invert(pc.match_substring_regex(text, f"^(?:{_WHOLE})$")))
    if len(others) and all_match(others, r"[\d０-９]*[０-９][\d０-９]*"):
        return _canonical(pc.utf8_normalize(text, "NFKC"), source)
    if all_match(others, _NO_ID) and len(others) < len(text):
        raise InputError(
            f"The ids in {source} are numbers, but one of them is {others[0].as_py()!r}, which stands for a gap. "
            "Fill in the id, or remove its rows."
        )
    if len(others) or not len(head):
        return text
    if pc.any(pc.match_substring(text, "e", ignore_case=True)).as_py():
        exact = [cell and Decimal(cell) for cell in pc.replace_substring_regex(text, r"[^-+.\deE]", "").to_pylist()]
        if any(value and value != value.to_integral_value() for value in exact):
            return text
        for value in exact:
            if value and abs(value) >= _ROUNDED_FROM and (int(value.as_tuple().exponent) > 0 or abs(value) > 2**53):
                raise _rounded(source, value)
        text = pa.array([None if value is None else str(int(value)) for value in exact], pa.string())
    text = pc.replace_substring_regex(text, r"\.0*$|[^-\d]", "")
    try:
        return text.cast(pa.int64())
    except pa.ArrowInvalid:  # beyond 64 bits
        return text


def places_in(ids: Column, known: Column) -> np.ndarray:
    """The place of each id among `known`, or -1."""
    ids, known = _same_type([ids, known])
    return pc.index_in(ids, known).fill_null(-1).to_numpy()


def known_places(ids: Column, known: Column, source: str) -> np.ndarray:
    """The place of each id among `known`, where all of them must be."""
    places = places_in(ids, known)
    if (unknown := np.flatnonzero(places < 0)).size:
        raise InputError(
            f"{source} names nodes that the graph lacks: {listing(ids.take(unknown).to_pylist(), most=3)}. "
            f"The graph's ids run from {known[0].as_py()!r} to {known[-1].as_py()!r}. Use those, or remove the rows."
        )
    return places


def union(groups: list[Column]) -> Column:
    return pc.unique(pa.concat_arrays(_same_type(groups))).sort()


def own_ids(ids: np.ndarray, source: str) -> Column:
    """A built graph's ids, in its order, spelled as a table's would be."""
    spelled, (places,) = number_ids([as_column(ids)], source)
    return spelled.take(pa.array(places, mask=places < 0))


def are_row_numbers(ids: Column, rows: int) -> bool:
    """Whether sorted ids all lie from 0 to rows - 1."""
    return not len(ids) or (not is_text(ids) and ids[0].as_py() >= 0 and ids[-1].as_py() < rows)


def as_numpy(ids: Column) -> np.ndarray:
    if not is_text(ids):
        return ids.to_numpy()
    width = pc.max(pc.utf8_length(ids)).as_py() or 1
    require_memory(4 * width * len(ids), f"{len(ids):,} node ids of up to {width:,} characters")
    padded = pc.utf8_rpad(ids.cast(pa.large_string()), width, "\0")
    letters = memoryview(padded.buffers()[2])[: pc.sum(pc.binary_length(padded)).as_py()]
    return np.frombuffer(str(letters, "utf-8").encode("utf-32-le"), f"<U{width}")
