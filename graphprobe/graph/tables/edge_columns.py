"""Which columns of an edge table hold the ends, and what the others say."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphprobe.errors import InputError
from graphprobe.graph.edges import Ends, read_ends
from graphprobe.graph.names import (
    EDGE_DETAILS,
    ID_NAMES,
    LABEL_NAMES,
    ROW_NUMBER_NAMES,
    SPLIT_NAMES,
    WEIGHT_NAMES,
    end_columns,
    is_known_name,
    key,
    words,
)
from graphprobe.graph.parts import Choices, Parts
from graphprobe.graph.tables.cells import SAMPLE, is_binary, is_blank, is_text, looks_numeric, plain_numbers, tidy
from graphprobe.graph.tables.ids import number_ids
from graphprobe.graph.tables.sheet import Column, Sheet
from graphprobe.graph.tables.split_columns import split_masks


def shape_of(cell: str) -> str:
    """`user_17` and `item_3` have one shape."""
    return re.sub(r"\d+", "9", re.sub(r"[a-z]+", "a", re.sub(r"[A-Z]+", "A", cell)))


def settle_header(sheet: Sheet, choices: Choices, is_node: Callable[[str], bool | None] = lambda _: None) -> Sheet:
    """Decide whether a first row of words is a header. `is_node` answers where the nodes are listed elsewhere."""
    if sheet.headed is not None:
        return sheet
    first = [str(cell).strip() for cell in sheet.row(0)]
    wanted = choices.peek("edge_columns")
    if wanted is not None and not sheet.find(wanted):
        return sheet.settled(True)
    below = sheet.rows(slice(1, None)).columns[:3]
    if len(sheet) == 1 or any(pc.any(pc.is_in(tidy(cells), pa.array(first[:2]))).as_py() for cells in below):
        return sheet.settled(False)
    if (listed := is_node(first[0])) is not None:
        return sheet.settled(not listed and not is_node(first[-1] if len(first) < 2 else first[1]))
    shapes = {shape_of(cell or "") for cells in below for cell in tidy(cells[:SAMPLE]).to_pylist()}
    if any(map(is_known_name, first)) or not shapes & set(map(shape_of, first[:2])):
        return sheet.settled(True)
    raise InputError(
        f"The first row of {sheet.name} ({', '.join(first[:2])}) may be a header or an edge: "
        "neither name comes again. Say which with --header yes or --header no."
    )


def find_ends(sheet: Sheet, choices: Choices) -> tuple[int, int]:
    everything = sheet.title(range(len(sheet.names)), most=12)
    way_out = f"Name the two columns of node ids with --edge-columns A,B. It has: {everything}."
    if (wanted := choices.take("edge_columns")) is not None:
        if len(places := sheet.find(wanted)) != 2:
            raise InputError(f"--edge-columns {wanted} does not name two columns of {sheet.name}. {way_out}")
        return places[0], places[1]
    if len(sheet.names) < 2:
        raise InputError(
            f"{sheet.name} has one column, but an edge list needs two on every row, "
            "separated by a comma, a tab, a semicolon or spaces."
        )
    if sheet.headed and (named := end_columns(sheet.names)):
        return named
    keys = [key(name) for name in sheet.names]
    if set(keys) & ID_NAMES and set(keys) & (LABEL_NAMES - {"target"}) and len(keys) == 2:
        raise InputError(
            f"{sheet.name} looks like a table of labels. Give the edge list as DATA, and this as --labels."
        )
    usable = [place for place in range(len(keys)) if _may_hold_ids(sheet, place)]
    if len(usable) > 2 and keys[usable[0]] in ("id", "edge_id") and keys[usable[1]] not in ID_NAMES:
        raise InputError(f"In {sheet.name}, {sheet.names[usable[0]]!r} may number the edges or the nodes. {way_out}")
    if len(usable) < 2 or _third_is_an_end([sheet.columns[place] for place in usable[:3]]):
        raise InputError(f"It is not clear which columns of {sheet.name} hold the ends of the edges. {way_out}")
    return usable[0], usable[1]


def _may_hold_ids(sheet: Sheet, place: int) -> bool:
    name = key(sheet.names[place])
    if name in EDGE_DETAILS or (name in ROW_NUMBER_NAMES and len(sheet.names) > 2):
        return False
    values = plain_numbers(sheet.columns[place][:SAMPLE]) if len(sheet.names) > 2 else None
    return values is None or not (np.nan_to_num(values, posinf=0, neginf=0) % 1).any()


def _third_is_an_end(columns: list[Column]) -> bool:
    """As in (head, relation, tail): the first column shares its words with the third, and not with the second."""
    if len(columns) < 3 or not is_text(columns[0]) or plain_numbers(columns[0][:SAMPLE]) is not None:
        return False
    first, second, third = (set(map(str, column[: 50 * SAMPLE].to_pylist())) for column in columns)
    return bool(first & third or second & third) and not first & second


def number_ends(sheet: Sheet, ends: tuple[int, int]) -> tuple[Sheet, Column, list[np.ndarray]]:
    """The rows that are not empty, the sorted ids, and the places of both ends among them."""
    ids, codes = number_ids([sheet.columns[place] for place in ends], sheet.name)
    if min(side.min(initial=0) for side in codes) < 0:
        if (half := np.flatnonzero((codes[0] < 0) != (codes[1] < 0))).size:
            way_out = "an edge needs both ends. Remove the row; a node without edges belongs in the --nodes table."
            raise sheet.fault(ends[int(codes[0][half[0]] >= 0)], int(half[0]), way_out)
        sheet, codes = sheet.rows(codes[0] >= 0), [side[codes[0] >= 0] for side in codes]
    return sheet, ids, codes


def read_edge_sheet(sheet: Sheet, parts: Parts, choices: Choices) -> tuple[Column, bool]:
    """Put numbered edges in `parts`. Gives the ids that the numbers stand for, and whether they were given as text."""
    if (matrix := _adjacency(sheet)) is not None:
        ids, (places,) = number_ids([matrix[0]], sheet.name)
        found = read_ends(matrix[1])
        parts.edges = Ends(places[found.source], places[found.target], weights=found.weights)
        parts.note(sheet.name, "all columns", "adjacency matrix")
        return ids, False
    ends = find_ends(sheet, choices)
    return read_edge_rows(sheet, ends, parts, choices), sheet.typed and all(is_text(sheet.columns[end]) for end in ends)


def read_edge_rows(sheet: Sheet, ends: tuple[int, int], parts: Parts, choices: Choices) -> Column:
    sheet, ids, (source, target) = number_ends(sheet, ends)
    parts.note(sheet.name, sheet.title(ends), "edges")
    skipped = {*ends, *ignored_columns(sheet, choices)}
    others = [place for place in range(len(sheet.names)) if place not in skipped]
    _refuse_non_edges(sheet, others)
    splits = [place for place in others if key(sheet.names[place]) in SPLIT_NAMES - {"fold"}][:1]
    weights = [place for place in others if _is_weight(sheet, place)]
    weighted = int(np.count_nonzero(~is_blank(sheet.columns[weights[0]]))) if weights else 0
    for place in splits:
        masks = split_masks(sheet, place)
        parts.held_out = {part: Ends(source[masks[part]], target[masks[part]]) for part in ("val", "test")}
        training = ~(masks["val"] | masks["test"])
        source, target = source[training], target[training]
    parts.edges = Ends(source, target, weights=weighted)
    parts.counts["total_rows"] += sheet.total_rows
    parts.note(sheet.name, sheet.title(splits), "link split")
    parts.note(sheet.name, sheet.title(weights), "not used: edge weights")
    parts.note(
        sheet.name, sheet.title(p for p in range(len(sheet.names)) if p not in {*ends, *splits, *weights}), "not used"
    )
    return ids


def ignored_columns(sheet: Sheet, choices: Choices) -> list[int]:
    return [place for name in _ignored_names(choices) for place in sheet.find(name)]


def require_ignored_columns(sheets: list[Sheet], choices: Choices) -> None:
    for name in _ignored_names(choices):
        if not any(sheet.find(name) for sheet in sheets):
            raise InputError(f"--ignore-columns names {name!r}, but no table has such a column.")


def _ignored_names(choices: Choices) -> list[Any]:
    wanted = choices.take("ignore_columns")
    return [] if wanted is None else list(wanted) if isinstance(wanted, list | tuple) else str(wanted).split(",")


def _is_weight(sheet: Sheet, place: int) -> bool:
    name = sheet.names[place]
    if key(name) in ROW_NUMBER_NAMES | ID_NAMES or set(words(name)) & (EDGE_DETAILS - WEIGHT_NAMES):
        return False
    head = sheet.columns[place][:SAMPLE]
    if (values := plain_numbers(head)) is None:
        return is_text(head) and all(map(looks_numeric, tidy(head).drop_null().to_pylist()))
    return not np.isnan(values).all()


def _refuse_non_edges(sheet: Sheet, others: list[int]) -> None:
    for place in others:
        if key(sheet.names[place]) in ("label", "y", "exists", "is_edge"):
            values = plain_numbers(sheet.columns[place])
            if values is not None and is_binary(values) and (values == 0).any() and (values == 1).any():
                way_out = (
                    "such rows may be pairs that are not linked. "
                    f"Remove them, or keep them as edges with --ignore-columns {sheet.names[place]}."
                )
                raise sheet.fault(place, int(np.argmax(values == 0)), way_out)


def _adjacency(sheet: Sheet) -> tuple[Column, np.ndarray] | None:
    """The ids and entries of a table that has a column for each of its rows."""
    rows, names = len(sheet), sheet.names
    if rows < 3 or len(names) not in (rows, rows + 1):
        return None
    ids, places = pa.array(np.arange(rows)), list(range(len(names)))
    for side in (0, rows) if len(names) > rows else ():  # a DataFrame's index comes last
        cells = [str(cell).strip() for cell in sheet.columns[side].to_pylist()]
        if sheet.headed and cells == names[:side] + names[side + 1 :]:
            ids, places = sheet.columns[side], places[:side] + places[side + 1 :]
    columns = [plain_numbers(sheet.columns[place]) for place in places]
    if len(places) > rows or any(column is None for column in columns):
        return None
    matrix = np.nan_to_num(np.array(columns)).T
    is_plain = (sheet.headed is False or names[0] == "0") and (is_binary(matrix) or (matrix == matrix.T).all())
    return (ids, matrix) if len(names) > rows or is_plain else None
