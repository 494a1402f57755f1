"""Node ids: one spelling for each, exact to the last digit, numbered in sorted order."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphprobe.data.blocks import in_blocks
from graphprobe.data.memory import require_memory
from graphprobe.errors import InputError, listing
from graphprobe.io import spilling
from graphprobe.io.names import is_serial_name
from graphprobe.io.tables.cells import GROUPED, all_match, any_match, are_whole, decoded, is_text, matches, tidy, whole
from graphprobe.io.tables.hashing import hashed_codes
from graphprobe.io.tables.table import Column, as_column

_INTEGER = r"0|-?[1-9]\d*"
_EXPONENT = r"-?\d(?:\.\d+[eE][-+]?|[eE]\+)\d\d?"
_WHOLE = rf"(?:{_INTEGER})(?:\.0*)?|{GROUPED}|{_EXPONENT}"
_NO_ID = r"(?i:nan|n/a|null|none|-?inf|-|\?)"  # among numbers
_NEVER_IDS = (r"\N", "<NA>", "#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!")
_FIRST_LOOK = 2**16
_LEAST_COUNTED = 20  # fewer numbers can run on by chance
_ROUNDED_FROM = 10**11  # spreadsheets write longer numbers with an exponent, and drop digits


def number_ids(columns: list[Column], source: str) -> tuple[Column, list[np.ndarray]]:
    """The sorted distinct ids of some columns, as int64 or text, and each cell's place among them (-1 for a gap)."""
    columns = same_type([_integers_or_text(decoded(column), source) for column in columns])
    if not is_text(columns[0]) and not any(column.null_count for column in columns):
        arrays = [column.to_numpy() for column in columns]
        top = max(int(values.max(initial=0)) for values in arrays)
        if top < 4 * sum(map(len, arrays)) and all(values.min(initial=0) >= 0 for values in arrays):
            return _number_by_table(arrays, top)
    columns = [column if is_text(column) else column.cast(pa.int64()) for column in columns]
    spellings, codes = hashed_codes(columns) or _arrow_codes(columns)
    values = _canonical(spellings, source)
    given = values.is_valid().to_numpy(zero_copy_only=False)
    values, rank = values.drop_null(), np.full(len(values) + 1, -1, np.int32)
    rank[:-1][given] = places = _sorted_places(values)
    examples = np.empty(places.max(initial=-1) + 1, np.int64)
    examples[places] = np.arange(len(places))
    return values.take(examples), [renumber(cells, rank) for cells in codes]


def _arrow_codes(columns: list[Column]) -> tuple[Column, list[np.ndarray]]:
    pieces = [piece for column in columns for piece in getattr(column, "chunks", [column])]
    encoded = pa.chunked_array(pieces, columns[0].type).dictionary_encode().chunks  # they share one dictionary
    if not encoded:
        return whole(columns[0]), [np.empty(0, np.int32) for _ in columns]
    codes = spilling.concatenate([piece.indices.fill_null(-1).to_numpy() for piece in encoded])
    return encoded[0].dictionary, np.split(codes, np.cumsum(list(map(len, columns)))[:-1])


def _sorted_places(ids: Column) -> np.ndarray:
    """Each id's place among the sorted distinct ones."""
    if not is_text(ids) or not len(ids):
        return np.unique(ids.to_numpy(zero_copy_only=False), return_inverse=True)[1]
    # Numbers sort ten times as fast as text, and eight bytes after the shared start often tell all ids apart.
    low, high = (end.encode() for end in pc.min_max(ids).as_py().values())
    shared = next((place for place, (a, b) in enumerate(zip(low, high, strict=False)) if a != b), len(low))
    starts = pc.binary_slice(pc.binary_join_element_wise(ids.cast(pa.binary()), bytes(8), b""), shared, shared + 8)
    places = np.unique(np.frombuffer(starts.buffers()[2], ">u8", len(ids)).astype(np.uint64), return_inverse=True)[1]
    sizes = np.bincount(places)
    if pc.count_distinct(ids.filter(pa.array(sizes[places] > 1))).as_py() == np.count_nonzero(sizes > 1):
        return places
    return pc.rank(ids, tiebreaker="dense").to_numpy().astype(np.int64) - 1


def renumber(codes: np.ndarray, table: np.ndarray) -> np.ndarray:
    """`table[codes]`, in threads."""
    result = spilling.empty(len(codes), table.dtype)
    in_blocks(lambda block: np.take(table, codes[block], out=result[block], mode="wrap"), len(codes))
    return result


def _integers_or_text(column: Column, source: str) -> Column:
    if pa.types.is_floating(column.type):
        floats = column.to_numpy(zero_copy_only=False)
        if (inexact := floats[np.abs(floats) > 2 / np.finfo(floats.dtype).eps]).size:
            raise _rounded(source, inexact[0])
        column = pa.array(floats.astype(np.float64), from_pandas=True)
        return column.cast(pa.string() if (np.nan_to_num(floats) % 1).any() else pa.int64())
    if not is_text(column) and not pa.types.is_integer(column.type):
        column = tidy(column)
    integers = _plain_integers(column)
    if integers is not None:
        return pa.array(integers)
    return column.cast(pa.string()) if column.type == pa.uint64() else column


def _plain_integers(column: Column) -> np.ndarray | None:
    """The common case, at speed: numbers of 64 bits with no gap, and in text with no sign, point or leading zero."""
    if column.null_count or (is_text(column) and not all_match(column[:100], r"\d+")):
        return None
    values = spilling.empty(len(column), np.int32 if column.type == pa.int32() else np.int64)

    def convert(block: slice) -> bool:
        cells = column[block]
        if is_text(cells) and not pc.all(pc.equal(cells.filter(pc.less(cells, "1")), "0"), min_count=0).as_py():
            return False
        values[block] = cells.cast(pa.from_numpy_dtype(values.dtype)).to_numpy()
        return True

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


def _rounded(source: str, value: object) -> InputError:
    return InputError(
        f"The id {value} in {source} was stored as a floating-point number, so its last digits may be lost. "
        "Export the ids again, as text or as integers."
    )


def same_type(arrays: list[Column]) -> list[Column]:
    kind = pa.string() if any(map(is_text, arrays)) else pa.int64()
    return arrays if len({ids.type for ids in arrays}) == 1 else [ids.cast(kind) for ids in arrays]


def _canonical(values: Column, source: str) -> Column:
    """If every id is a whole number, however it is written, they are numbers. Otherwise they stay as written."""
    if not is_text(values):
        return values
    text = tidy(values)
    text = _without(text, pa.array(_NEVER_IDS))
    head = text.drop_null()[:100]
    if 2 * pc.sum(pc.match_substring_regex(head, r"^-?\pN"), min_count=0).as_py() < len(head):
        return text
    others = text.filter(pc.invert(matches(text, _WHOLE)))
    if len(others) and all_match(others, r"[\d０-９]*[０-９][\d０-９]*"):
        return _canonical(pc.utf8_normalize(text, "NFKC"), source)
    if all_match(others, _NO_ID) and len(others) < len(text) - text.null_count:
        text = _without(text, others)
    elif len(others) or not len(head):
        return text
    if any_match(text, "[eE]"):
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


def _without(text: Column, gaps: Column) -> Column:
    is_gap = pc.is_in(text, gaps)
    return pc.if_else(is_gap, None, text) if pc.any(is_gap).as_py() else text


def spell_integers(text: Column) -> np.ndarray:
    """Which ids are whole numbers of 64 bits, written as Python would write them."""
    digits = pc.utf8_lpad(pc.utf8_ltrim(text, "-"), 19, "0")
    fits = pc.and_(pc.equal(pc.utf8_length(digits), 19), pc.less(digits, str(2**63)))
    return pc.and_(matches(text, _INTEGER), fits).to_numpy(zero_copy_only=False)


def places_in(ids: Column, known: Column) -> np.ndarray:
    """The place of each id among `known`, or -1."""
    ids, known = same_type([ids, known])
    return pc.index_in(ids, known).fill_null(-1).to_numpy()


def overlap(ids: Column, others: Column) -> float:
    """The share of the distinct ids in either that are in both."""
    shared = int(np.count_nonzero(places_in(ids, others) >= 0))
    return shared / max(1, len(ids) + len(others) - shared)


def find_twins(ids: Column, others: Column) -> tuple[Column, Column]:
    """The ids that `others` has too but for letter case, leading zeros, a last `.0` or thousands, and those others.

    There are none where `ids` differ so among themselves, as the codes of short links do.
    """

    def loosely(own: Column) -> Column:
        text = pc.utf8_ltrim(pc.utf8_lower(own.cast(pa.string())), "0")
        has_points = pc.any(pc.match_substring(text, ".")).as_py()
        return pc.replace_substring_regex(text, r"\.0$|\.(\d{3})\b", r"\1") if has_points else text

    places = places_in(loose := loosely(ids), loosely(others))
    if (places >= 0).any() and len(loose.unique()) < len(ids):
        places = np.full(len(ids), -1)
    return ids.filter(pa.array(places >= 0)), others.take(places[places >= 0])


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
    return pc.unique(pa.concat_arrays(same_type(groups))).sort()


def own_ids(ids: np.ndarray, source: str) -> Column:
    """A built graph's ids, in its order, spelled as a table's would be."""
    spelled, (places,) = number_ids([as_column(ids)], source)
    if (places < 0).any():
        raise InputError(f"The id {ids[places.argmin()]!r} in {source} stands for a gap. Give that node another.")
    return spelled.take(places)


def are_row_numbers(ids: Column, rows: int, first: int = 0) -> bool:
    """Whether sorted ids all lie among `rows` numbers that count from `first`."""
    return not len(ids) or (not is_text(ids) and ids[0].as_py() >= first and ids[-1].as_py() < first + rows)


def counts_rows(name: str, values: np.ndarray) -> bool:
    """Whether whole numbers tell the rows apart, as ids and counters do, and measure nothing."""
    if len(values) < 3 or not are_whole(values):
        return False
    if is_serial_name(name):
        return len(np.unique(values)) > min(len(values) / 2, max(100, len(values) / 10))
    if (
        len(values) < _LEAST_COUNTED
        or len(np.unique(values[:_LEAST_COUNTED])) < _LEAST_COUNTED
        or "rank" in name.lower()
    ):
        return False
    # The rows may have been shuffled since, or a few of them removed, or two tables joined end to end.
    follow = sum(in_blocks(lambda rows: np.count_nonzero(values[1:][rows] - values[:-1][rows] == 1), len(values) - 1))
    if follow >= 0.99 * (len(values) - 1):
        return True
    if len(np.unique(head := values[:_FIRST_LOOK])) < len(head):  # which spares sorting a column of amounts
        return False
    steps = np.diff(np.sort(values))
    step = np.median(steps)
    return bool(steps.all() and step in (1, 10, 100) and steps.mean() < 1.5 * step)


def as_numpy(ids: Column) -> np.ndarray:
    if not is_text(ids) or not len(ids):
        return ids.to_numpy(zero_copy_only=False)
    width = pc.max(pc.utf8_length(ids)).as_py() or 1
    require_memory(4 * width * len(ids), f"{len(ids):,} node ids of up to {width:,} characters")
    padded = pc.utf8_rpad(ids.cast(pa.large_string()), width, "\0")
    letters = memoryview(padded.buffers()[2])[: pc.sum(pc.binary_length(padded)).as_py()]
    return np.frombuffer(str(letters, "utf-8").encode("utf-32-le"), f"<U{width}")
