"""Which columns become features, and how each is encoded."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from graphprobe.data.memory import require_memory
from graphprobe.io.names import (
    LABEL_NAMES,
    ROW_NUMBER_NAMES,
    SPLIT_NAMES,
    TEXT_NAMES,
    is_date_name,
    is_id_name,
    key,
    words,
)
from graphprobe.io.tables import cells, lists
from graphprobe.io.tables.sheet import Column, Sheet

MOST_CATEGORIES = 10_000
_MOST_WORD_NUMBER = 2**20  # larger numbers are names of words, and get no empty columns between them
_FREE_TEXT_WORDS = 6
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = rf"\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|(?:[a-z]+,? )?(?:\d\d?\.?[- /]{_MONTH}|{_MONTH} \d\d?),?[- /]\d{{2,4}}"
_DATE = rf"(?i)(?:{_DAY}|\d\d?:\d\d:\d\d\S*)(?:,?[ T].*)?"
_EARLIEST_SERIAL = 10_000  # 1927 as a spreadsheet counts days; 20200105 and Unix times are larger
_LIST_NAME = re.compile(r"features?(_feature_amount_\d+)?|words")  # in these, `4,17` is two numbers


@dataclass(frozen=True, eq=False)
class Block:
    """Feature columns, with a row for each row of their table."""

    values: Any
    names: list[str]
    use: str = "features"


def encode(sheet: Sheet, place: int) -> Block | str:
    """The column's features, or why it gives none."""
    name, column = sheet.names[place], sheet.columns[place]
    if is_id_name(name) or key(name) in ROW_NUMBER_NAMES:
        return "an id" if name or not cells.is_blank(column).all() else "empty"
    if key(name) in (LABEL_NAMES - {"y"}) | SPLIT_NAMES | {"ignore"}:
        return "named like a label, a caption or a split"
    values = None if pa.types.is_dictionary(column.type) else cells.plain_numbers(column)
    if values is None and key(name) in TEXT_NAMES and not cells.is_list(column):
        return "free text"
    if _are_dates(name, cells.decoded(column), values):
        return "dates"
    if not pa.types.is_dictionary(column.type):
        is_one_number = values is not None or (not _LIST_NAME.fullmatch(key(name)) and _are_local_numbers(column))
        sets = None if is_one_number else lists.as_lists(column)
        if sets is not None:
            return _from_lists(sets, name)
        values = cells.numbers(sheet, place, values)
    if values is None:
        return _from_categories(cells.decoded(column), name, is_declared=pa.types.is_dictionary(column.type))
    if np.isnan(values).all():
        return "empty"
    if (too_large := np.abs(values) > np.finfo(np.float32).max).any():
        problem = "features cannot be infinite, or beyond 3e38. Write a finite number, or leave the cell empty."
        raise sheet.fault(place, int(too_large.argmax()), problem)
    return Block(values.astype(np.float32)[:, None], [name])


def _are_dates(name: str, column: Column, values: np.ndarray | None) -> bool:
    """In any style. Saved as numbers, they show only by the column's name."""
    if values is not None:
        return is_date_name(name) and not (values < _EARLIEST_SERIAL).any()
    if not cells.is_text(column):
        return pa.types.is_temporal(column.type)
    return cells.all_match(cells.without_gaps(cells.tidy(column[: 50 * cells.SAMPLE])), _DATE)


def _are_local_numbers(column: Column) -> bool:
    """`0,5` and `1,371` are numbers; `4,17,9` is a list."""
    if not cells.is_text(column):
        return False
    sample = cells.tidy(column[: 10 * cells.SAMPLE]).drop_null().to_pylist()
    is_list = [not cells.looks_numeric(cell) and any(mark in cell for mark in ",;| [") for cell in sample]
    return not any(is_list)


def _from_categories(column: Column, name: str, is_declared: bool) -> Block | str:
    if pa.types.is_nested(column.type) or "binary" in str(column.type):
        return "not numbers or categories"
    text = cells.tidy(column)
    given, count = len(text) - text.null_count, pc.count_distinct(text).as_py()
    if count < 2 and (not given or not text.null_count):
        return "one value only" if given else "empty"
    is_prose = pc.mean(pc.count_substring(text, " ")).as_py() + 1 >= _FREE_TEXT_WORDS and count > given / 10
    is_varied = count > max(given / 2, min(20, 0.8 * given)) or is_prose or words(name)[-1:] == ("text",)
    if count > MOST_CATEGORIES or (is_varied and not is_declared):
        return "free text"
    return indicators(np.arange(len(text)), _without_stray_spellings(text), len(text), name, "features, one-hot")


def _without_stray_spellings(text: Column) -> Column:
    """A stray `OSLO` among many `Oslo` is no category of its own."""
    kinds, codes = cells.distinct(text)
    usual = cells.usual_spellings(kinds.to_pylist(), np.bincount(codes[codes >= 0]))
    return kinds.take(pa.array(usual[codes], mask=codes < 0))


def _from_lists(sets: Column, name: str) -> Block | str:
    if (matrix := lists.vectors(sets)) is not None:
        return Block(
            matrix, [f"{name}[{place}]" for place in range(matrix.shape[1])], "features, a vector in each cell"
        )
    rows, values = lists.items(sets)
    if pa.types.is_nested(values.type) or not len(values):
        return "not numbers or categories"
    numbers = cells.plain_numbers(values)
    if numbers is not None and (numbers % 1 != 0).any():
        return "lists of numbers that differ in length"
    if numbers is None or (np.abs(numbers) > 2**53).any():
        text = cells.tidy(values)
        count = pc.count_distinct(text).as_py()
        if count > min(MOST_CATEGORIES, len(text) / 2) or pc.mean(pc.count_substring(text, " ")).as_py() > 2:
            return "free text"
        return indicators(rows, text, len(sets), name, "features, a column for each item")
    return indicators(rows, pa.array(numbers.astype(np.int64)), len(sets), name, "features, from word numbers")


def indicators(rows: np.ndarray, items: Column, count: int, name: str, use: str, weights: Any = None) -> Block:
    """A column for each distinct item, in sorted order. Small whole numbers are their own column numbers."""
    kinds = pc.unique(items).drop_null().sort()
    if pa.types.is_integer(kinds.type) and kinds[0].as_py() >= 0 and kinds[-1].as_py() < _MOST_WORD_NUMBER:
        kinds = pa.array(np.arange(kinds[-1].as_py() + 1))
    codes = pc.index_in(items, kinds).fill_null(-1).to_numpy()
    given = codes >= 0
    entries = np.ones(np.count_nonzero(given), bool) if weights is None else weights[given]
    matrix = sp.csr_array((entries, (rows[given], codes[given])), shape=(count, len(kinds))).astype(np.float32)
    return Block(matrix, [f"{name}={kind}" for kind in kinds.to_pylist()], use)


def side_by_side(blocks: list[Any]) -> Any:
    if len(blocks) == 1:
        return blocks[0]
    if any(map(sp.issparse, blocks)):
        return sp.hstack([sp.csr_array(block) for block in blocks], format="csr")
    rows, width = len(blocks[0]), sum(block.shape[1] for block in blocks)
    require_memory(8 * rows * width, f"{rows:,} rows of {width:,} features")
    return np.vstack([block.T for block in blocks]).T
