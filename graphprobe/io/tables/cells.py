"""What the cells of a column hold: text, numbers, or yes and no."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphprobe.data.blocks import in_blocks
from graphprobe.errors import option
from graphprobe.io import spilling
from graphprobe.io.names import vocabulary
from graphprobe.io.tables.table import Column, Table

# What stands for a gap among numbers. Among words, `NA` may be Namibia.
GAPS = vocabulary(r"na n/a #n/a <na> nan -nan null none \n - ? .") | {""}
NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
GROUPED = r"[1-9]\d{0,2}(?:[,\x{a0}\x{202f}]\d{3})+"  # a whole number with marks between thousands
SPREADSHEET_ERROR = r"#(?:N/A|[A-Z/0]+[!?])"
_TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_TRUTH_SPELLINGS = _TRUTH | {word[0]: value for word, value in _TRUTH.items()} | {"1": 1.0, "0": 0.0}
CURRENCY = r"[$€£¥]|USD|EUR|GBP|CHF"
_POINT_STYLE = re.compile(r"[-+]?[1-9]\d{0,2}(?:[,' ]\d{3})+(?:\.\d+)?")
_COMMA_STYLE = re.compile(r"[-+]?(?:\d+|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,\d+)?(?:[eE][-+]?\d+)?")
_DRESSED = re.compile(rf"[(<>~]?[-+]?(?:(?:{CURRENCY}) ?-?)?\d[\d,' ]*\.?\d*(?:[-)%]| ?[%$€£]| [^\W\d]{{1,4}})?")
_STRAY_SHARE = 0.25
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
    is_truth = all(word.lower() in _TRUTH_SPELLINGS for word in kinds)
    groups: dict[object, list[int]] = {}
    for place, word in enumerate(kinds):
        loose = re.sub(r"(?<=[a-z])[-_ ]+(?=[a-z])", " ", unicodedata.normalize("NFKC", word).casefold().rstrip("."))
        groups.setdefault(_TRUTH_SPELLINGS[loose] if is_truth else loose if len(word) > 1 else word, []).append(place)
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


def looks_numeric(cell: str) -> bool:
    """A number in any local style."""
    cell = _undressed(cell)
    return is_number(cell) or bool(_POINT_STYLE.fullmatch(cell) or _COMMA_STYLE.fullmatch(cell))


def _undressed(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).replace("−", "-").replace("’", "'")


def _decimal_mark(samples: list[list[str]], separator: str) -> str | None:
    """The table's decimal mark, where some column leaves no doubt."""
    found = set()
    for cells in samples:
        if all(cell.lower() in GAPS or looks_numeric(cell) for cell in cells):
            for cell in map(_undressed, cells):
                as_comma, as_point = _COMMA_STYLE.fullmatch(cell), is_number(cell) or _POINT_STYLE.fullmatch(cell)
                found |= {","} if as_comma and not as_point else {"."} if as_point and not as_comma else set()
    return "," if "," in found else "." if found or separator == "," else None


def numbers(table: Table, place: int, plain: np.ndarray | None, is_lenient: bool = False) -> np.ndarray | None:
    """A column of numbers in any local style, or None for words. `plain` is its `plain_numbers`.

    A stray word among numbers is an error, unless it `is_lenient`. Then that is a gap, and any one unit may dress them.
    """
    column = decoded(table.columns[place])
    if not is_text(column):
        return plain
    if plain is not None:  # but 1.371 is a thousand and more where other columns have decimal commas
        has_points = table.separator != "," and not are_whole(plain)
        if not has_points or not all_match(column[:SAMPLE], r"(?:-?[1-9]\d{0,2}(?:\.\d{3})*|0)?"):
            return plain
    unit = _unit(tidy(column[:SAMPLE]), ".{1,4}" if is_lenient else f"{CURRENCY}|%")

    def clean(cells: Column) -> Column:
        text = pc.replace_substring_regex(tidy(cells), unit, "") if unit else tidy(cells)
        return pc.replace_substring_regex(text, r"^(?:\((\d[^()]*)\)|(\d[^-]*)-)$", r"-\1\2")  # (5) and 5- are -5

    sample = without_gaps(clean(_first_filled(column, 50 * SAMPLE))).drop_null()[:SAMPLE].to_pylist()
    word_cells = [cell for cell in sample if not is_quantity(cell)]
    is_one_word = len(set(word_cells)) == 1 and len(set(sample)) > FEW_VALUES  # such as `unknown`, however often
    if len(word_cells) > _STRAY_SHARE * len(sample) and not is_one_word:
        return None
    heads = (tidy(other[:SAMPLE]).drop_null().to_pylist() for other in table.columns[:30] if is_text(other))
    mark = _decimal_mark([list(filter(looks_numeric, sample)), *heads], table.separator)
    if plain is not None and mark != ",":
        return plain
    cells, codes = distinct_words(column, clean)
    values = np.full(len(cells) + 1, np.nan)
    for code, cell in enumerate(map(_undressed, cells.to_pylist())):
        if mark == "," and _COMMA_STYLE.fullmatch(cell):
            values[code] = float(re.sub(r"[.' ]", "", cell).replace(",", "."))
        elif is_number(cell) or (_POINT_STYLE.fullmatch(cell) and (mark or "," not in cell)):
            values[code] = float(re.sub(r"[,' ]", "", cell))
        elif cell.lower() not in GAPS and (looks_numeric(cell) or not is_lenient):
            doubt = "the comma may mark decimals or thousands" if looks_numeric(cell) else "that is not a plain number"
            way_out = f"Write it like 1234.5, leave it empty, or leave the column out with {option('ignore_columns')}."
            raise table.fault(place, int(np.argmax(codes == code)), f"{doubt}. {way_out}")
    return spilling.in_pieces(lambda rows: values[codes[rows]], len(codes))


def _first_filled(column: Column, count: int) -> Column:
    """So many cells that are not empty, or all that there are."""
    found, step = tidy(column[:count]).drop_null(), 100 * count
    for start in range(count, len(column), step):
        if len(found) >= count:
            break
        found = pa.concat_arrays([found, tidy(column[start : start + step]).drop_null()])
    return found[:count]


def _unit(head: Column, allowed: str) -> str | None:
    """A pattern for the `$` of `$5` or the `kg` of `5 kg`, if most cells have that unit."""
    units = Counter(re.sub(r"[-+\d.,' ()]", "", cell) for cell in without_gaps(head).drop_null().to_pylist())
    unit, count = units.most_common(1)[0] if units else ("", 0)
    if 2 * count < units.total() or not re.fullmatch(allowed, unit) or not any_match(head, r"\d"):
        return None
    return rf"\s*{re.escape(unit)}" + (r"\s*" if re.fullmatch(CURRENCY, unit) else "$")


def is_quantity(cell: str) -> bool:
    """A number in any local style, perhaps with a unit."""
    return looks_numeric(cell) or bool(_DRESSED.fullmatch(cell))


def shape_of(cell: str) -> str:
    """`user_17` and `item_3` have one shape."""
    return re.sub(r"\d+", "9", re.sub(r"[a-z]+", "a", re.sub(r"[A-Z]+", "A", cell)))
