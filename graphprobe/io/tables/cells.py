"""What the cells of a column hold: text, numbers, or yes and no."""

import re
import unicodedata
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphprobe.data.blocks import in_blocks
from graphprobe.io import spilling
from graphprobe.io.names import vocabulary
from graphprobe.io.tables.table import Column, Table

# What stands for a gap among numbers. Among words, `NA` may be Namibia.
GAPS = vocabulary(r"na n/a #n/a <na> nan -nan null none \n - ? .") | {""}
NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
GROUPED = r"[1-9]\d{0,2}(?:[,\x{a0}\x{202f}]\d{3})+"  # a whole number with marks between thousands
SPREADSHEET_ERROR = r"#(?:N/A|[A-Z/0]+[!?])"
_TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
FEW_VALUES = 12
SAMPLE = 200


def is_text(column: Column) -> bool:
    return column.type in (pa.string(), pa.large_string())


def is_list(column: Column) -> bool:
    return isinstance(column.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def decoded(column: Column) -> Column:
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def whole(column: Column) -> Column:
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def matches(text: Column, pattern: str) -> Column:
    return pc.match_substring_regex(text, f"^(?:{pattern})$")


def all_match(text: Column, pattern: str) -> bool:
    return bool(pc.all(matches(text, pattern)).as_py())


def mostly_match(text: Column, pattern: str) -> bool:
    return (pc.mean(matches(text, pattern)).as_py() or 0) >= 0.9


def any_match(text: Column, pattern: str) -> bool:
    """Whether the pattern occurs anywhere in some cell."""
    return bool(pc.any(pc.match_substring_regex(text, pattern)).as_py())


def without_gaps(text: Column) -> Column:
    return pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(GAPS)), None, text)


def is_placeholder(text: Column) -> np.ndarray:
    """Which cells stand for no value, among ids or codes. Among codes of two letters, `NA` is Namibia."""
    words = (GAPS | {"unknown", "missing"}) - ({"na"} if mostly_match(text[:SAMPLE], "[A-Z]{2}") else set())
    spellings = {form(word) for word in words for form in (str, str.upper, str.title)} | {"NaN"}
    return pc.is_in(text, pa.array(spellings, text.type)).to_numpy(zero_copy_only=False)


def tidy(column: Column) -> Column:
    """Text without the spaces around it and with accents in one form. An empty cell is null."""
    try:
        text = whole(decoded(column).cast(pa.string()))
    except pa.ArrowException:  # such as tuples and UUIDs
        cells = (cell.hex() if isinstance(cell, bytes) else cell for cell in column.to_pylist())
        text = pa.array([None if cell is None else str(cell) for cell in cells], pa.string())
    text = pc.utf8_trim_whitespace(pc.utf8_rtrim(text, "\0"))
    if not pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        text = pa.array([cell and unicodedata.normalize("NFC", cell) for cell in text.to_pylist()], pa.string())
    empty = pc.equal(text, "")
    return pc.if_else(empty, None, text) if pc.any(empty).as_py() else text


def usual_spellings(kinds: list[str], counts: np.ndarray) -> np.ndarray:
    """Each word's own place, or for `OSLO` or `Oslo.` that of `Oslo`, and for `yes` that of `True`.

    Codes of two letters, such as `Aa` and `aa`, differ unless one is rare, and grades `a` and `A` always do.
    """
    lower, truth = {word.lower() for word in kinds}, dict(_TRUTH)
    for yes, no in ("10", "yn", "tf"):  # only in pairs, since F and N may be fraud and normal
        truth |= {yes: 1.0, no: 0.0} if {yes, no} <= lower else {}
    is_truth = lower <= set(truth)
    groups: dict[object, list[int]] = {}
    for place, word in enumerate(kinds):
        loose = re.sub(r"(?<=[a-z])[-_ ]+(?=[a-z])", " ", unicodedata.normalize("NFKC", word).casefold().rstrip("."))
        groups.setdefault(truth[loose] if is_truth else loose if len(word) > 1 else word, []).append(place)
    usual = np.arange(len(kinds))
    for places in (places for places in groups.values() if len(places) > 1):
        common = [place for place in places if counts[place] > max(1, counts[places].max() // 50)]
        # Not the commonest, which may be another next month.
        best = max(common or places, key=kinds.__getitem__)
        merged = places if is_truth or len(kinds[best]) > 2 else [place for place in places if place not in common]
        usual[merged if common else []] = best
    return usual


def distinct(column: Column) -> tuple[Column, np.ndarray]:
    """The distinct values, and each row's place among them, or -1 for a null."""
    encoded = whole(decoded(column)).dictionary_encode()
    return encoded.dictionary, encoded.indices.fill_null(-1).to_numpy()


def distinct_words(column: Column, clean: Callable[[Column], Column] = tidy) -> tuple[Column, np.ndarray]:
    """`distinct(clean(column))`, with each spelling cleaned once, and no copy of the column."""
    column = decoded(column)
    if not is_text(column) and not pa.types.is_integer(column.type):
        return distinct(clean(column))
    spellings = pc.unique(column)
    words, places = distinct(clean(spellings))
    return words, spilling.in_pieces(lambda rows: places[pc.index_in(column[rows], spellings).to_numpy()], len(column))


def count_values(column: Column) -> int:
    column = decoded(column)
    if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
        return 0
    values = pc.unique(column)
    return pc.count_distinct(tidy(values) if is_text(values) else values).as_py()


def is_blank(column: Column) -> np.ndarray:
    def blank(rows: slice) -> np.ndarray:
        own = tidy(column[rows]) if is_text(column) else column[rows]
        return own.is_null(nan_is_null=True).to_numpy(zero_copy_only=False)

    return spilling.in_pieces(blank, len(column))


def blank_rows(table: Table) -> np.ndarray:
    blank = np.ones(len(table), bool)
    for column in table.columns:
        blank &= is_blank(column)
        if not blank.any():
            break
    return blank


def plain_numbers(column: Column) -> np.ndarray | None:
    """The column with NaN for gaps, if it holds nothing but ordinary numbers, or true and false."""
    column = decoded(column)
    if not is_text(column):
        kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal, pa.types.is_null)
        if not any(is_kind(column.type) for is_kind in kinds):
            return None
    elif not all(_is_plain(cell) for cell in column[:3].to_pylist()):  # a failing cast is slow
        return None
    try:
        return spilling.in_pieces(lambda rows: as_floats(column[rows]), len(column))
    except ValueError:
        return None


def as_floats(column: Column) -> np.ndarray:
    try:
        return column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        text = pc.utf8_lower(without_gaps(tidy(column)))
    truth = pc.index_in(text, pa.array(_TRUTH))
    if truth.null_count == text.null_count:
        return pa.array(_TRUTH.values()).take(truth).to_numpy(zero_copy_only=False)
    if not all_match(text, f"{NUMBER}|[-+]?inf(?:inity)?"):
        raise ValueError("not all cells are numbers")
    return text.cast(pa.float64()).to_numpy(zero_copy_only=False)


def are_whole(values: np.ndarray) -> bool:
    """False if there is a gap."""

    def holds(rows: slice) -> bool:
        return bool((values[rows] == np.rint(values[rows])).all())

    return holds(slice(SAMPLE)) and all(in_blocks(holds, len(values)))


def _is_plain(cell: str | None) -> bool:
    text = (cell or "").strip().lower()
    return text in GAPS or text in _TRUTH or "inf" in text or is_number(text)


def is_number(cell: str) -> bool:
    return re.fullmatch(NUMBER, cell) is not None


def shape_of(cell: str) -> str:
    """`user_17` and `item_3` have one shape."""
    return re.sub(r"\d+", "9", re.sub(r"[a-z]+", "a", re.sub(r"[A-Z]+", "A", cell)))
