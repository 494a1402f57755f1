"""Numbers as people write them: with decimal commas, marks between thousands, a currency or a unit."""

import re
import unicodedata
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphprobe.errors import option
from graphprobe.io import spilling
from graphprobe.io.tables.cells import (
    FEW_VALUES,
    GAPS,
    SAMPLE,
    all_match,
    any_match,
    are_whole,
    decoded,
    distinct_words,
    is_number,
    is_text,
    tidy,
    without_gaps,
)
from graphprobe.io.tables.table import Column, Table

CURRENCY = r"[$€£¥]|USD|EUR|GBP|CHF"
_POINT_STYLE = re.compile(r"[-+]?[1-9]\d{0,2}(?:[,' ]\d{3})+(?:\.\d+)?")
_COMMA_STYLE = re.compile(r"[-+]?(?:\d+|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,\d+)?(?:[eE][-+]?\d+)?")
_DRESSED = re.compile(rf"[(<>~]?[-+]?(?:(?:{CURRENCY}) ?-?)?\d[\d,' ]*\.?\d*(?:[-)%]| ?[%$€£]| [^\W\d]{{1,4}})?")
_STRAY_SHARE = 0.25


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


def read_numbers(table: Table, place: int, plain: np.ndarray | None, is_lenient: bool = False) -> np.ndarray | None:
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
