"""Where the edges of a table start, and which two columns hold their ends."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow.compute as pc

from graphprobe.data.arrays import is_binary
from graphprobe.data.schema import ASKED
from graphprobe.errors import InputError, option
from graphprobe.io import names
from graphprobe.io.names import EDGE_DETAILS, ID_NAMES, LABEL_NAMES, ROW_NUMBER_NAMES, key
from graphprobe.io.raw import SAVED
from graphprobe.io.tables import cells
from graphprobe.io.tables.cells import SAMPLE, plain_numbers, tidy
from graphprobe.io.tables.ids import number_ids, overlap
from graphprobe.io.tables.roles import Roles
from graphprobe.io.tables.table import Column, Table
from graphprobe.io.tables.times import holds_dates

MOST_PLAIN_COLUMNS = 5  # a wider table of numbers without names is a matrix
ADJACENCY_LISTS = "An adjacency list is not read directly: load it with NetworkX's read_adjlist, and pass that."
_MOST_NAMED_COLUMNS = 50
_ROWS_COMPARED = 10**6
_LEAST_ROWS = 20  # in fewer, it means nothing that a column's values all differ, or are few


def number_ends(table: Table, ends: tuple[int, int]) -> tuple[Table, Column, list[np.ndarray]]:
    """The rows that are not empty, the sorted ids, and the places of both ends among them."""
    ids, codes = number_ids([table.columns[place] for place in ends], table.name)
    if min(side.min(initial=0) for side in codes) < 0:
        if (half := np.flatnonzero((codes[0] < 0) != (codes[1] < 0))).size:
            way_out = f"Remove the row; list lone nodes in {option('nodes')}."
            problem = f"that stands for a gap, and an edge needs both ends. {way_out}"
            raise table.fault(ends[int(codes[0][half[0]] >= 0)], int(half[0]), problem)
        table, codes = table.rows(codes[0] >= 0), [side[codes[0] >= 0] for side in codes]
    return table, ids, codes


def refuse_placeholders(
    table: Table, ends: tuple[int, int], ids: Column, codes: list[np.ndarray], is_node: Callable[[str], bool | None]
) -> None:
    """An export's `NULL` or -1 for a missing end would be a hub that joins unrelated nodes."""
    for code in np.flatnonzero(cells.is_placeholder(ids) if cells.is_text(ids) else ids[:1].to_numpy() == -1):
        for place, side in zip(ends, codes, strict=True):
            rows = np.flatnonzero(side == code)
            if len(rows) > max(_LEAST_ROWS / 2, 5 * len(side) / len(ids)) and not is_node(str(ids[code].as_py())):
                way_out = f"Remove such rows. If it is a node, list it in {option('nodes')}."
                raise table.fault(place, int(rows[0]), f"so do {len(rows) - 1:,} more, as if for a gap. {way_out}")


def find_ends(roles: Roles) -> tuple[int, int]:
    """Those that the user names, or whose names differ as source and target do, or else the first two with ids."""
    table, wanted = roles.table, roles.raw.options["edge_columns"]
    everything = table.title(range(len(table.names)), most=12)
    way_out = f"Give a row for each edge, and name its ends with {option('edge_columns', 'A,B')}. It has: {everything}."
    if len(table.names) < 2:
        raise InputError(
            f"{table.name} has one column, but an edge list needs two on every row, "
            f"separated by a comma, a tab, a semicolon or spaces. {ADJACENCY_LISTS}"
        )
    ends, reason = roles.asked["source"], ASKED
    if wanted is not None and len(ends) != 2 and (ends or roles.about == "edges"):
        raise InputError(f"{option('edge_columns', wanted)} does not name two columns of {table.name}. {way_out}")
    if not ends:
        ends, reason = [*(roles.saved("source") or ()), *(roles.saved("target") or ())], SAVED
    if len(ends) != 2:
        named = _named_ends(roles)
        ends, reason = list(named or _first_with_ids(roles, way_out)), "its name" if named else "its place"
        _require_one_node_in_each(table, *ends)
    roles.give(ends[:1], "source", reason)
    roles.give(ends[1:], "target", reason)
    roles.leave_out()
    return ends[0], ends[1]


def _named_ends(roles: Roles) -> tuple[int, int] | None:
    """The plainest pair of names, unless it is like `from_bank` and `to_bank`, beside a pair for the accounts."""
    table, free = roles.table, set(roles.open)
    titles = [name if place in free else "" for place, name in enumerate(table.names)]
    pairs = list(names.end_pairs(titles))
    if not pairs or not names.kind_name(first := titles[pairs[0][0]]) or names.is_node_name(first):
        return next(iter(pairs), None)
    keys = list(map(names.original, titles))
    pairs += [(keys.index(own), place) for place, own in enumerate(keys) if own and keys.index(own) < place]

    def spread(pair: tuple[int, int]) -> int:
        return min(len(_values(table.columns[place], 50 * SAMPLE)) for place in pair)

    finer = [pair for pair in pairs[1:] if names.is_node_name(titles[pair[0]]) and spread(pair) > 2 * spread(pairs[0])]
    return [*finer, *pairs][0]


def _first_with_ids(roles: Roles, way_out: str) -> list[int]:
    table = roles.table
    keys = [key(name) for name in table.names]
    ignored = {key(str(name)) for name in roles.raw.options.names("ignore_columns") if not str(name).isdecimal()}
    usable = [
        place for place in roles.open if keys[place] not in EDGE_DETAILS | ignored and _may_hold_ids(table, place)
    ]
    if set(keys[:2]) & ID_NAMES and set(keys[:2]) & (LABEL_NAMES - {"target"}):
        raise InputError(
            f"{table.name} looks like a table of labels. Give the edge list as DATA and this as {option('labels')}, "
            f"or relate its rows with {option('link_by')}."
        )
    usable = _without_details(table, usable)
    if len(usable) > 2 and _may_number_rows(table, usable):
        raise InputError(
            f"In {table.name}, {table.names[usable[0]]!r} may number the edges or the nodes. {way_out} "
            f"If each row is a node, relate the rows with {option('link_by')}."
        )
    columns = [table.columns[place] for place in usable]
    lists_neighbours = all(map(str.isdecimal, table.names)) and _lists_neighbours(columns)
    if len(usable) < 2 or lists_neighbours or _is_matrix(table, usable) or _third_is_an_end(columns[:3]):
        unclear = f"It is not clear which columns of {table.name} hold the ends of the edges."
        raise InputError(" ".join([unclear, way_out, *[ADJACENCY_LISTS] * lists_neighbours]))
    return usable[:2]


def _without_details(table: Table, places: list[int]) -> list[int]:
    """Less the edges' own ids, and columns of a few values, as far as names such as `customer` offer two others."""
    if len(table) < _LEAST_ROWS or not table.headed or not 2 < len(places) <= _MOST_NAMED_COLUMNS:
        return places

    def is_detail(place: int) -> bool:
        name, head = table.names[place], table.columns[place][: 50 * SAMPLE]
        if names.is_event_name(name) and len(_values(head)) == len(head):
            return True
        return not _is_named_for_ids(name) and len(_values(head)) <= min(cells.FEW_VALUES, len(head) // 5)

    details = [place for place in places if is_detail(place)]
    kept = [place for place in places if place not in details]
    is_clear = len(kept) > 1 and all(
        place in places[:2] or _is_named_for_ids(table.names[place]) or names.is_event_name(table.names[places[0]])
        for place in kept[:2]
    )
    first, second = (_values(table.columns[place], 50 * SAMPLE) for place in places[:2])
    return kept if is_clear and overlap(first, second) < 0.5 else places


def _is_named_for_ids(name: str) -> bool:
    return names.is_node_name(name) or names.is_id_name(name)


def _may_number_rows(table: Table, places: list[int]) -> bool:
    """Whether the first column is an `id`, or has a new value in each row while the next two are named for ids."""
    first, *others = (table.names[place] for place in places[:3])
    if key(first) in ("id", "edge_id"):
        return key(others[0]) not in ID_NAMES
    if len(table) < _LEAST_ROWS or names.is_node_name(first) or not all(map(_is_named_for_ids, others)):
        return False
    head = table.columns[places[0]][: 50 * SAMPLE]
    return len(_values(head)) == len(head)


def _lists_neighbours(columns: list[Column]) -> bool:
    """A row for each node, and other nodes in all of its columns."""
    if len(columns) < 3 or len(_values(columns[0], SAMPLE)) < len(columns[0][:SAMPLE]):
        return False
    nodes, others = _values(columns[0]), [_values(column) for column in columns[1:MOST_PLAIN_COLUMNS]]
    is_listed = all(pc.sum(pc.is_in(own, nodes)).as_py() >= len(own) - 1 > len(nodes) / 4 for own in others if len(own))
    return is_listed and len(nodes) == len(columns[0]) > 4


def _may_hold_ids(table: Table, place: int) -> bool:
    if len(table.names) == 2:
        return True
    values = plain_numbers(table.columns[place][:SAMPLE])
    has_fractions = values is not None and (np.nan_to_num(values, posinf=0, neginf=0) % 1).any()
    name = table.names[place]
    is_time = holds_dates(table, place) or (values is not None and names.is_time_name(name) and key(name) != "t")
    return key(name) not in ROW_NUMBER_NAMES and not has_fractions and not is_time


def _is_matrix(table: Table, usable: list[int]) -> bool:
    """Such as users by items, or edges written as two long rows."""
    if len(usable) <= MOST_PLAIN_COLUMNS:
        return False
    second = table.columns[usable[1]]
    if table.headed and not table.names[usable[1]].isdecimal():
        return len(usable) > _MOST_NAMED_COLUMNS or is_binary(plain_numbers(second[:_ROWS_COMPARED]))
    return len(table) < len(usable) or len(_values(second)) <= cells.FEW_VALUES


def _values(column: Column, rows: int = _ROWS_COMPARED) -> Column:
    return pc.unique(tidy(column[:rows])).drop_null()


def _third_is_an_end(columns: list[Column]) -> bool:
    """As in (head, relation, tail), or (number of the edge, payer, payee)."""
    if len(columns) < 3:
        return False
    are_words = [plain_numbers(column[:SAMPLE]) is None for column in columns[:2]]
    rows = min(len(columns[0]), 50 * SAMPLE)
    if are_words[0]:
        first, second, third = (_values(column, rows) for column in columns)
        return bool(overlap(first, third) or overlap(second, third)) and not overlap(first, second)
    # Numbers meet by chance, as ids and weights do, so these must be mostly the same.
    if not are_words[1] and len(_values(columns[0], rows)) < rows:
        return False
    first, second, third = map(_values, columns)
    return len(third) > 2 and overlap(first if are_words[1] else second, third) > max(0.5, 2 * overlap(first, second))


def _require_one_node_in_each(table: Table, source: int, target: int) -> None:
    columns = [table.columns[source], table.columns[target]]
    first, second = (_values(column, 5 * SAMPLE) for column in columns)
    sources, listed = set(first.to_pylist()), second.filter(pc.invert(cells.matches(second, cells.GROUPED))).to_pylist()
    pieces = [re.split(r"[\s,;|]+", cell.strip("[]{}")) for cell in listed if cell not in sources]
    lists = sum(len(piece) > 1 and sources.issuperset(piece) for piece in pieces)
    if 4 * lists > len(second) or (cells.is_list(columns[1]) and not cells.is_list(columns[0])):
        raise InputError(f"{table.name} has lists of neighbours in {table.title([target])}. Give a row for each edge.")
    if cells.all_match(first, r"[(\[][^)\]]*"):
        raise InputError(f"The rows of {table.name} are in brackets. Remove those, and leave two ids on each row.")
