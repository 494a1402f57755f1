"""Which columns become features, and how each is encoded."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from graphprobe.data.features import TOO_SMALL, too_small
from graphprobe.data.memory import require_memory
from graphprobe.data.schema import ASKED, UNUSED
from graphprobe.errors import InputError, option
from graphprobe.io.names import TEXT_NAMES, is_id_name, key
from graphprobe.io.raw import SAVED
from graphprobe.io.tables import cells, lists, quantities
from graphprobe.io.tables.ids import counts_rows, number_ids
from graphprobe.io.tables.roles import Roles
from graphprobe.io.tables.table import Column, Table
from graphprobe.io.tables.times import holds_dates, read_times

MOST_CATEGORIES = 10_000
_MOST_WORD_NUMBER = 2**20  # larger numbers are names of words, and get no empty columns between them
_FREE_TEXT_WORDS = 6
_EARLIEST_DATE = 10_000  # as a number
_UNNAMED = ("", "unnamed_0", "level_0", "index_level_0")  # as pandas saves a table's index
_REASONS = {
    "number": "numbers",
    "date": "dates, as seconds",
    "category": "words that repeat, one-hot",
    "vector": "a vector in each cell",
    "items": "lists, with a column for each item",
}
_LIST_NAME = re.compile(r"features?(_feature_amount_\d+)?|words")  # in these, `4,17` is two numbers


@dataclass(frozen=True, eq=False)
class Block:
    """Feature columns, with a row for each row of their table."""

    values: Any
    names: list[str]
    encoding: str = "number"


def encode_columns(roles: Roles) -> list[Block]:
    """Exactly the columns that the user or the saved schema names, or else all whose values make features."""
    table, saved, blocks = roles.table, roles.saved("feature"), []
    is_asked = roles.raw.options["feature_columns"] is not None
    if taken := [place for place in roles.asked["feature"] if place not in roles.free]:
        raise InputError(f"{option('feature_columns')} names {table.title(taken)}, which has another role.")
    chosen = None if saved is None else {place: column.encoding for place, column in saved.items()}
    chosen = dict.fromkeys(roles.asked["feature"], "") if is_asked else chosen
    outcomes: dict[tuple[str, str, str], list[int]] = {}
    for place in roles.free:
        if chosen is None:
            block = _encode(table, place)
        elif place not in chosen:
            block = "not among the features named"
        elif isinstance(block := _encode(table, place, chosen[place] or "any"), str):
            raise InputError(f"In {table.name}, {table.names[place]!r} cannot be a feature: it is {block}.")
        if isinstance(block, str):
            outcomes.setdefault((UNUSED, block, ""), []).append(place)
        else:
            blocks.append(block)
            reason = _REASONS[block.encoding] if chosen is None else ASKED if is_asked else SAVED
            outcomes.setdefault(("feature", reason, block.encoding), []).append(place)
    for outcome, places in outcomes.items():
        roles.give(places, *outcome)
    return blocks


def _encode(table: Table, place: int, wanted: str = "") -> Block | str:
    """The column's features, or why it gives none. `wanted` is an encoding or "any", where it must give some."""
    name, column = table.names[place], table.columns[place]
    is_declared = pa.types.is_dictionary(column.type)
    if wanted == "category":
        return _from_categories(cells.decoded(column), name, is_wanted=True)
    if not wanted and (key(name) in _UNNAMED or name.upper().endswith(":IGNORE")):
        return "empty" if cells.is_blank(column).all() else "the table's index, or marked to be ignored"
    values = None if is_declared else cells.plain_numbers(column)
    if (values is None or np.nanmax(values, initial=0) >= _EARLIEST_DATE) and holds_dates(table, place):
        return Block(read_times(table, place).astype(np.float32)[:, None], [name], "date") if wanted else "dates"
    is_prose = values is None and key(name) in TEXT_NAMES and not cells.is_list(column)
    if not is_declared and not is_prose:
        is_one_number = values is not None or (not _LIST_NAME.fullmatch(key(name)) and _are_local_numbers(column))
        if wanted in ("items", "vector") or not is_one_number:
            sets = lists.as_lists(column)
            if sets is not None or wanted == "items":
                return _from_lists(lists.singletons(column) if sets is None else sets, name, wanted)
        values = None if values is None and is_id_name(name) else quantities.read_numbers(table, place, values)
    if values is None:
        if wanted not in ("", "any"):
            return f"no {wanted}, which the schema given expects"
        return _from_categories(cells.decoded(column), name, is_declared, bool(wanted))
    if not wanted and np.isnan(values).all():
        return "empty"
    if not wanted and counts_rows(name, values):
        return "an id or a row counter, which can give away how the table was sorted"
    if (too_large := np.abs(values) > np.finfo(np.float32).max).any():
        problem = "features cannot be infinite, or beyond 3e38. Write a finite number, or leave the cell empty."
        raise table.fault(place, int(too_large.argmax()), problem)
    if not wanted and len(too_small(values[:, None])):
        raise table.fault(place, int(np.nanargmax(np.abs(values))), TOO_SMALL)
    return Block(values.astype(np.float32)[:, None], [name])


def encode_entries(roles: Roles, nodes: np.ndarray, count: int) -> Block | None:
    """Features as one row for each node, feature and value. The block has a row for each of `count` nodes."""
    table, names = roles.table, {key(roles.table.names[place]): place for place in roles.free}
    which = names.pop("feature_id", names.pop("feature", None))
    if which is None or set(names) - {"value"} or lists.as_lists(table.columns[which]) is not None:
        return None
    kinds, (codes,) = number_ids([table.columns[which]], table.name)
    weights = cells.plain_numbers(table.columns[names["value"]]) if names else None
    given = codes >= 0
    if roles.raw.options["feature_columns"] is not None and which not in roles.asked["feature"]:
        return None
    roles.give(roles.free, "feature", "a row for each entry", "entries")
    items = kinds.take(codes[given])
    return _indicators(nodes[given], items, count, "feature", "entries", None if weights is None else weights[given])


def _are_local_numbers(column: Column) -> bool:
    """`0,5` and `1,371` are numbers; `4,17,9` is a list."""
    if not cells.is_text(column):
        return False
    sample = cells.tidy(column[: 10 * cells.SAMPLE]).drop_null().to_pylist()
    is_list = [not quantities.looks_numeric(cell) and any(mark in cell for mark in ",;| [") for cell in sample]
    return not any(is_list)


def _from_categories(column: Column, name: str, is_declared: bool = False, is_wanted: bool = False) -> Block | str:
    if pa.types.is_nested(column.type) or "binary" in str(column.type):
        return "not numbers or categories"
    text = cells.tidy(column)
    given, count = len(text) - text.null_count, pc.count_distinct(text).as_py()
    if count < 2 and (not given or not text.null_count) and not is_wanted:
        return "one value only" if given else "empty"
    is_prose = pc.mean(pc.count_substring(text, " ")).as_py() + 1 >= _FREE_TEXT_WORDS and count > given / 10
    is_varied = count > max(given / 2, min(20, 0.8 * given)) or is_prose
    if count > MOST_CATEGORIES or (is_varied and not is_declared and not is_wanted):
        return "an id" if is_id_name(name) else "free text"
    words, codes = cells.distinct(text)
    usual = words.take(cells.usual_spellings(words.to_pylist(), np.bincount(codes[codes >= 0])))
    return _indicators(np.arange(len(text)), usual.take(pa.array(codes, mask=codes < 0)), len(text), name, "category")


def _from_lists(sets: Column, name: str, wanted: str) -> Block | str:
    if wanted != "items" and (matrix := lists.vectors(sets)) is not None:
        return Block(matrix, [f"{name}[{place}]" for place in range(matrix.shape[1])], "vector")
    rows, values = lists.items(sets)
    if pa.types.is_nested(values.type) or not len(values):
        return "not numbers or categories"
    numbers = cells.plain_numbers(values)
    if wanted == "vector" or (numbers is not None and (numbers % 1 != 0).any()):
        return "lists of numbers that differ in length"
    if numbers is not None and not (np.abs(numbers) > 2**53).any():
        return _indicators(rows, pa.array(numbers.astype(np.int64)), len(sets), name, "items")
    text = cells.tidy(values)
    count = pc.count_distinct(text).as_py()
    is_varied = count > len(text) / 2 or pc.mean(pc.count_substring(text, " ")).as_py() > 2
    if count > MOST_CATEGORIES or (is_varied and not wanted):
        return "free text"
    return _indicators(rows, text, len(sets), name, "items")


def _indicators(rows: np.ndarray, items: Column, count: int, name: str, encoding: str, weights: Any = None) -> Block:
    """A column for each distinct item, in sorted order. Small whole numbers are their own column numbers."""
    kinds = pc.unique(items).drop_null().sort()
    if (
        len(kinds)
        and pa.types.is_integer(kinds.type)
        and kinds[0].as_py() >= 0
        and kinds[-1].as_py() < _MOST_WORD_NUMBER
    ):
        kinds = pa.array(np.arange(kinds[-1].as_py() + 1))
    codes = pc.index_in(items, kinds).fill_null(-1).to_numpy()
    given = codes >= 0
    entries = np.ones(np.count_nonzero(given), bool) if weights is None else weights[given]
    matrix = sp.csr_array((entries, (rows[given], codes[given])), shape=(count, len(kinds))).astype(np.float32)
    return Block(matrix, [f"{name}={kind}" for kind in kinds.to_pylist()], encoding)


def side_by_side(blocks: list[Any]) -> Any:
    if len(blocks) == 1:
        return blocks[0]
    if any(map(sp.issparse, blocks)):
        return sp.hstack([sp.csr_array(block) for block in blocks], format="csr")
    rows, width = len(blocks[0]), sum(block.shape[1] for block in blocks)
    require_memory(8 * rows * width, f"{rows:,} rows of {width:,} features")
    return np.vstack([block.T for block in blocks]).T
