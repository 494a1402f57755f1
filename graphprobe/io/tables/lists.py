"""Cells that hold several values."""

import ast
import re
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphprobe.io.tables.cells import (
    NUMBER,
    SAMPLE,
    all_match,
    any_match,
    decoded,
    distinct,
    is_blank,
    is_list,
    is_text,
    plain_numbers,
    tidy,
    whole,
)
from graphprobe.io.tables.table import Column, as_column

_NUMBERS = rf"\s*(?:{NUMBER}(?:[\s,;|]+{NUMBER})*,?)?\s*"
_ONE_VALUE = r"^\([^,]*,[^,]*\]$|^\[[^,]*,[^,]*\)$|\d,\d{3}\b"  # a range such as (0, 5], or a comma between thousands


def as_lists(column: Column) -> Column | None:
    """The cells as lists, if they are: `a|b`, `a;b`, `a,b`, `1 5 7` or `['a', 'b']`."""
    column = decoded(column)
    if is_list(column):
        return whole(column)
    if not is_text(column) or not any_match(column, r"[|;,\[]|\d \d"):
        return None
    text = pc.replace_substring_regex(tidy(column), r"np\.\w+\(([^()]*)\)", r"\1")  # as NumPy prints its scalars
    if all_match(text, rf"{_NUMBERS}|\[{_NUMBERS}\]|\({_NUMBERS}\)"):
        inner = pc.replace_substring_regex(pc.utf8_trim(text, "[](), \n"), r"[\s,;|]+", " ")
        return pc.if_else(pc.equal(inner, ""), pa.scalar([], pa.list_(pa.string())), pc.split_pattern(inner, " "))
    cells, codes = distinct(text)
    if all_match(cells, r"\[.*\]|\{.*\}|\(.*\)") and (literals := _literals(cells.to_pylist())) is not None:
        return as_column(literals).take(pa.array(codes, mask=codes < 0))
    for mark in "|;" if any_match(cells, _ONE_VALUE) else "|;,":
        pieces = [{piece.strip() for piece in cell.split(mark)} for cell in cells[: 10 * SAMPLE].to_pylist()]
        # "Smith, John" is one name, unless its pieces also come in other company.
        is_shared = max(Counter(piece for cell in pieces for piece in cell).values()) > 1
        if any_match(cells, f"[{mark}]") and (mark == "|" or is_shared):
            return pc.split_pattern(text, mark)
    return None


def singletons(column: Column) -> Column:
    """Each cell as a list of one item."""
    return pc.split_pattern(tidy(column), "|")


def _literals(cells: list[str]) -> list[Any] | None:
    try:
        values = [ast.literal_eval(re.sub(r"'\s+'", "', '", cell)) for cell in cells]  # NumPy prints no commas
    except (MemoryError, RecursionError, SyntaxError, TypeError, ValueError):
        if not any("," in cell for cell in cells):
            return None
        values = [cell[1:-1].split(",") for cell in cells]
    return values if all(isinstance(value, list | tuple | set) for value in values) else None


def items(cells: Column) -> tuple[np.ndarray, Column]:
    """The row and the value of each item in a column of lists."""
    lengths = pc.list_value_length(cells).fill_null(0).to_numpy()
    return np.repeat(np.arange(len(cells)), lengths), cells.flatten()


def vectors(cells: Column) -> np.ndarray | None:
    """Lists of numbers, all of one length, as a matrix. A missing list is a row of NaN."""
    lengths = pc.unique(pc.list_value_length(cells).drop_null())
    values = plain_numbers(cells.flatten())
    if len(lengths) != 1 or values is None or not len(values):
        return None
    matrix = np.full((len(cells), lengths[0].as_py()), np.nan, np.float32)
    with np.errstate(over="ignore"):
        matrix[~is_blank(cells)] = values.reshape(-1, matrix.shape[1])
    return matrix
