"""Reading an edge table: its ends as numbers, and what its other columns hold."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from graphprobe.data.arrays import is_binary
from graphprobe.data.schema import UNUSED
from graphprobe.errors import InputError, option
from graphprobe.io import names, spilling
from graphprobe.io.edge_rows import MOST_RELATIONS, EdgeRows, as_amounts, read_rows
from graphprobe.io.raw import RawGraph
from graphprobe.io.sides import occurring
from graphprobe.io.tables import cells, quantities
from graphprobe.io.tables.edge_ends import (
    MOST_PLAIN_COLUMNS,
    find_ends,
    number_ends,
    refuse_placeholders,
)
from graphprobe.io.tables.first_rows import refuse_counts, settle_edge_header
from graphprobe.io.tables.ids import counts_rows, number_ids, renumber
from graphprobe.io.tables.lists import vectors
from graphprobe.io.tables.roles import Roles
from graphprobe.io.tables.split_columns import holds_split_words, split_masks
from graphprobe.io.tables.table import Column, Table, numbered_names
from graphprobe.io.tables.times import holds_dates, take_time

_FEW_WORDS = 100
_MOST_NAMED_WORDS = 2000  # under a name such as `relation`
_LEAST_PAIRS = 20  # fewer rows show no pattern in a 0/1 column


@dataclass(frozen=True, eq=False)
class EdgeTable:
    """The ends of `rows` are places in `ids`."""

    table: Table
    rows: EdgeRows
    ids: Column
    ends: tuple[str, str] = ("source", "target")  # the names of the two columns
    is_text: bool = False  # the ids were given as text, even if they look like numbers


def read_edge_table(table: Table, about: str, raw: RawGraph, is_node: Callable[[str], bool | None]) -> EdgeTable:
    """`is_node` answers where the nodes are listed elsewhere."""
    table = settle_edge_header(table, raw.options["edge_columns"] if about == "edges" else None, is_node)
    if raw.options["edge_columns"] is None and (matrix := _adjacency(table)) is not None:
        ids, (places,) = number_ids([matrix[0]], table.name)
        found = read_rows(matrix[1])
        raw.note(table.name, "all columns", "edges", "an adjacency matrix")
        rows = EdgeRows(places[found.source], places[found.target], found.amounts)
        return EdgeTable(replace(table, bipartite=False), rows, ids)
    roles = Roles(table, about, raw)
    ends = find_ends(roles)
    roles.table, ids, (source, target) = table, ids, _ = number_ends(table, ends)
    refuse_placeholders(table, ends, ids, [source, target], is_node)
    if table.headed is False and raw.options["header"] is None:
        refuse_counts(table, ids)
    raw.counts["total_rows"] += table.total_rows
    rows = EdgeRows(source, target, parts=_take_link_split(roles), directed=_take_direction(roles))
    is_linked = _take_link_flag(roles, rows, len(ids))
    _leave_out_labels(roles, ends)
    rows = _take_relation(roles, replace(rows, times=take_time(roles)))
    rows = replace(rows, amounts=_take_amounts(roles))
    if is_linked is not None:
        rows = _without_non_edges(rows, is_linked, raw)
    is_text = table.typed and all(cells.is_text(table.columns[end]) for end in ends)
    return EdgeTable(table, rows, ids, (table.names[ends[0]], table.names[ends[1]]), is_text)


def _take_link_split(roles: Roles) -> np.ndarray | None:
    places = [place for place in roles.open if holds_split_words(roles.table, place)][:1]
    roles.give(places, "link split", "it holds train, val and test")
    if not places:
        return None
    masks = split_masks(roles.table, places[0])
    return masks["val"] + np.int8(2) * masks["test"]


def _take_direction(roles: Roles) -> bool | None:
    """Gephi says Directed or Undirected in each row."""
    table = roles.table
    for place in (place for place in roles.open if names.key(table.names[place]) == "type"):
        said = {word.lower() for word in cells.distinct_words(table.columns[place])[0].to_pylist()}
        if said in ({"directed"}, {"undirected"}):
            roles.give([place], "direction", f"every row says {min(said)}")
            return said == {"directed"}
    return table.directed


def _take_link_flag(roles: Roles, rows: EdgeRows, nodes: int) -> np.ndarray | None:
    """Which rows are edges, where a 0/1 column says so. Only the user can confirm that one does."""
    table = roles.table

    def refuse_likely() -> tuple[list[int], str]:
        for place in roles.open if table.directed is None else ():
            if not is_binary(cells.plain_numbers(table.columns[place][: cells.SAMPLE])):
                continue
            values, name = cells.plain_numbers(table.columns[place]), table.names[place]
            if values is not None and is_binary(values) and _may_mark_non_edges(name, values, rows, nodes):
                way_out = (
                    f"such rows may be pairs that are not linked. If so, give {option('link_column', name)}. "
                    f"If every row is an edge, give {option('link_column', 'none')}."
                )
                raise table.fault(place, int(np.argmax(values == 0)), way_out)
        return [], ""

    if not (places := roles.choose("link flag", refuse_likely)):
        return None
    values = cells.plain_numbers(table.columns[places[0]])
    if values is None or np.isnan(values).any():
        raise InputError(f"In {table.name}, {table.title(places)} must say 0 or 1 in every row, to mark the edges.")
    return np.asarray(values > 0)


def _may_mark_non_edges(name: str, values: np.ndarray, rows: EdgeRows, nodes: int) -> bool:
    """By its name, by a whole number of zeros for each one, as negatives are drawn, or by a row for most pairs."""
    zeros, ones = int(np.count_nonzero(values == 0)), int(np.count_nonzero(values == 1))
    if not zeros or not ones or set(names.words(name)) - names.FLAG_WORDS <= names.LINK_WORDS:
        return bool(zeros and ones and name)
    if len(rows) < _LEAST_PAIRS:
        return False
    sources, targets = (np.count_nonzero(occurring(end, nodes)) for end in (rows.source, rows.target))
    is_grid = 0.45 * sources * targets <= len(rows) <= sources * targets
    return bool(is_grid) or (zeros % ones == 0 and zeros <= 10 * ones)


def _without_non_edges(rows: EdgeRows, is_linked: np.ndarray, raw: RawGraph) -> EdgeRows:
    """In the held-out parts of a link split, they are its negatives."""
    is_kept = is_linked if rows.parts is None else is_linked | (rows.parts > 0)
    raw.counts["unlinked_rows"] += int(np.count_nonzero(~is_kept))
    parts = None if rows.parts is None else np.where(is_linked, rows.parts, rows.parts + 2)
    return replace(rows, parts=parts).take(is_kept)


def _leave_out_labels(roles: Roles, ends: tuple[int, int]) -> None:
    """An account's `fraud` is likely to have been made from its payments' `is_fraud`, or joined on as `payer_fraud`."""
    titles = roles.table.names
    of_ends = {word for end in ends for word in names.words(titles[end])}
    labels = [set(names.words(str(name))) - names.FLAG_WORDS for name in roles.raw.options.names("label_column")]
    labels = [own for own in labels if not own <= names.EDGE_DETAILS]
    again = [place for place in roles.open if set(names.words(titles[place])) - names.FLAG_WORDS - of_ends in labels]
    roles.give(again, UNUSED, "it is named like the label, which it may give away")


def _take_relation(roles: Roles, rows: EdgeRows) -> EdgeRows:
    table = roles.table

    def infer() -> tuple[list[int], str]:
        named = [place for place in roles.open if names.is_relation_name(table.names[place])]
        if found := [place for place in named if _count_words(table, place, _MOST_NAMED_WORDS, may_number=True)]:
            return found[:1], "its name"
        counts = {place: count for place in roles.open if (count := _count_words(table, place, _FEW_WORDS)) > 1}
        found = [place for place, count in counts.items() if 2 * count <= np.sum(~cells.is_blank(table.columns[place]))]
        return found[:1], "the first column of a few repeating words"

    if not (places := roles.choose("relation", infer)):
        return rows
    spellings, codes = cells.distinct_words(table.columns[places[0]])
    if len(spellings) > MOST_RELATIONS:
        raise InputError(
            f"{table.title(places)} of {table.name} has over {MOST_RELATIONS:,} values: too many relations."
        )
    words = spellings.to_pylist()
    usual = cells.usual_spellings(words, spilling.count_codes(codes, len(words)))
    relations, order = np.unique([*(words[place] for place in usual), "(none)"], return_inverse=True)
    return replace(rows, relations=renumber(codes, order.astype(np.int16)), relation_names=relations.tolist())


def _count_words(table: Table, place: int, most: int, may_number: bool = False) -> int:
    """How many distinct words a column has, or 0 if it has more than `most` or holds something else."""
    column = table.columns[place]
    head = cells.decoded(column[: 50 * cells.SAMPLE])
    values = cells.plain_numbers(head)
    if values is not None:
        is_words = may_number and not (np.nan_to_num(values) % 1).any()
    else:
        is_words = cells.is_text(head) and not holds_dates(table, place)
        is_words = is_words and _numbers(table.rows(slice(0, 50 * cells.SAMPLE)), place) is None
    if not is_words or cells.count_values(head) > most:
        return 0
    return count if (count := cells.count_values(column)) <= most else 0


def _numbers(table: Table, place: int) -> np.ndarray | None:
    return quantities.read_numbers(table, place, cells.plain_numbers(table.columns[place]), is_lenient=True)


def _take_amounts(roles: Roles) -> dict[str, np.ndarray]:
    table, saved = roles.table, roles.saved("amount")
    amounts: dict[str, np.ndarray] = {}
    for place in roles.free:
        name = table.names[place] if table.headed else f"column {place}"
        is_left_out = saved is not None and place not in saved
        values = "not in the schema given" if is_left_out else _amount(table, place, is_wanted=saved is not None)
        if isinstance(values, str):
            if saved and place in saved:
                raise InputError(f"{name!r} of {table.name} is an amount in the schema given, but here: {values}")
            roles.give([place], UNUSED, values)
        elif own := as_amounts(values, name if name not in amounts else f"{name} {place}", keep_ones=bool(saved)):
            amounts |= own
            if cells.is_text(column := table.columns[place]) and (is_gap := np.isnan(values)).any():
                words = cells.without_gaps(cells.tidy(column.filter(pa.array(is_gap))))
                roles.raw.counts["unread_amounts"] += len(words) - words.null_count
            roles.give([place], "amount", "numbers")
        else:
            roles.give([place], UNUSED, "always 1")
    return amounts


def _amount(table: Table, place: int, is_wanted: bool) -> np.ndarray | str:
    name, column = table.names[place], table.columns[place]
    if holds_dates(table, place):
        return "dates, but not the time"
    values = vectors(cells.whole(column)) if cells.is_list(column) else _numbers(table, place)
    if values is None:
        return "not numbers"
    if is_wanted:
        return values
    if np.isnan(values).all():
        return "empty"
    is_named = names.is_id_name(name) or names.key(name) in names.ROW_NUMBER_NAMES
    return "an id" if values.ndim == 1 and (is_named or counts_rows(name, values)) else values


def _adjacency(table: Table) -> tuple[Column, np.ndarray] | None:
    """The ids and entries of a table that has a column for each of its rows."""
    rows, titles = len(table), table.names
    if rows < 3 or len(titles) not in (rows, rows + 1):
        return None
    is_named = bool(table.headed) and titles != numbered_names(rows)
    ids, places = pa.array(titles if is_named else range(rows)), list(range(len(titles)))
    for side in (0, rows) if len(titles) > rows else ():  # a DataFrame's index comes last
        first = [str(cell).strip() for cell in table.columns[side].to_pylist()]
        if table.headed and first == titles[:side] + titles[side + 1 :]:
            ids, places = table.columns[side], places[:side] + places[side + 1 :]
    columns = [cells.plain_numbers(table.columns[place]) for place in places]
    if len(places) > rows or any(c is None for c in columns) or (len(titles) == rows and names.end_columns(titles)):
        return None
    matrix = np.nan_to_num(np.array(columns)).T
    is_plain = is_binary(matrix) or (matrix == matrix.T).all() or (rows > MOST_PLAIN_COLUMNS and not is_named)
    return (ids, matrix) if len(titles) > rows or is_plain else None
