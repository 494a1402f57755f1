"""Reading an edge table: its header, its ends as numbers, and what its other columns say."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphprobe.data.arrays import is_binary
from graphprobe.errors import InputError
from graphprobe.io.edges import Ends, read_ends
from graphprobe.io.names import (
    EDGE_DETAILS,
    ID_NAMES,
    ROW_NUMBER_NAMES,
    WEIGHT_NAMES,
    end_columns,
    is_date_name,
    is_known_name,
    key,
    words,
)
from graphprobe.io.parts import Choices, Parts
from graphprobe.io.tables.cells import SAMPLE, is_blank, is_text, looks_numeric, plain_numbers, shape_of, tidy
from graphprobe.io.tables.edge_ends import MOST_PLAIN_COLUMNS, find_ends
from graphprobe.io.tables.ids import number_ids
from graphprobe.io.tables.sheet import Column, Sheet, numbered_names
from graphprobe.io.tables.split_columns import holds_split_words, split_masks


def settle_header(sheet: Sheet, choices: Choices, is_node: Callable[[str], bool | None] = lambda _: None) -> Sheet:
    """Decide whether a first row of words is a header. `is_node` answers where the nodes are listed elsewhere."""
    if sheet.headed is not None:
        return sheet
    first = [str(cell).strip() for cell in sheet.row(0)]
    wanted = choices.peek("edge_columns")
    if wanted is not None and not sheet.find(wanted):
        return sheet.settled(True)
    below = sheet.rows(slice(1, None)).columns[:3]
    if len(sheet) == 1:
        if is_node(first[0]) is False or any(is_known_name(cell) or key(cell) in EDGE_DETAILS for cell in first):
            raise InputError(f"{sheet.name} has no rows of edges. If its one row is an edge, give --header no.")
        return sheet.settled(False)
    if any(pc.any(pc.is_in(tidy(cells), pa.array(first[:2]))).as_py() for cells in below):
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


def number_ends(sheet: Sheet, ends: tuple[int, int]) -> tuple[Sheet, Column, list[np.ndarray]]:
    """The rows that are not empty, the sorted ids, and the places of both ends among them."""
    ids, codes = number_ids([sheet.columns[place] for place in ends], sheet.name)
    if min(side.min(initial=0) for side in codes) < 0:
        if (half := np.flatnonzero((codes[0] < 0) != (codes[1] < 0))).size:
            way_out = "that stands for a gap, and an edge needs both ends. Remove the row; list lone nodes in --nodes."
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
    splits = [place for place in others if holds_split_words(sheet, place)][:1]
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
    return [place for name in choices.names("ignore_columns") for place in sheet.find(name)]


def require_ignored_columns(sheets: list[Sheet], choices: Choices) -> None:
    for name in choices.names("ignore_columns"):
        if not any(sheet.find(name) for sheet in sheets):
            raise InputError(f"--ignore-columns names {name!r}, but no table has such a column.")


def _is_weight(sheet: Sheet, place: int) -> bool:
    name = sheet.names[place]
    if (
        key(name) in ROW_NUMBER_NAMES | ID_NAMES
        or set(words(name)) & (EDGE_DETAILS - WEIGHT_NAMES)
        or is_date_name(name)
    ):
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
    is_named = bool(sheet.headed) and names != numbered_names(rows)
    ids, places = pa.array(names if is_named else range(rows)), list(range(len(names)))
    for side in (0, rows) if len(names) > rows else ():  # a DataFrame's index comes last
        cells = [str(cell).strip() for cell in sheet.columns[side].to_pylist()]
        if sheet.headed and cells == names[:side] + names[side + 1 :]:
            ids, places = sheet.columns[side], places[:side] + places[side + 1 :]
    columns = [plain_numbers(sheet.columns[place]) for place in places]
    if len(places) > rows or any(column is None for column in columns) or (len(names) == rows and end_columns(names)):
        return None
    matrix = np.nan_to_num(np.array(columns)).T
    is_plain = is_binary(matrix) or (matrix == matrix.T).all() or (rows > MOST_PLAIN_COLUMNS and not is_named)
    return (ids, matrix) if len(names) > rows or is_plain else None
