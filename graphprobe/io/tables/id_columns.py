"""Which column of a node table holds the ids that the edges use."""

from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphprobe.data.schema import ASKED
from graphprobe.errors import InputError, listing, option
from graphprobe.io.names import ID_NAMES, LABEL_NAMES, ROW_NUMBER_NAMES, is_id_name, is_serial_name, key, kind_name
from graphprobe.io.raw import SAVED, STATED, RawGraph, Role
from graphprobe.io.tables.cells import SAMPLE, decoded, is_text, plain_numbers
from graphprobe.io.tables.ids import are_row_numbers, find_twins, number_ids, places_in
from graphprobe.io.tables.table import Column, Table
from graphprobe.io.tables.times import holds_dates

_NEARLY_ALL = 0.9


@dataclass(frozen=True, eq=False)
class IdColumn:
    place: int
    ids: Column  # sorted and distinct
    codes: np.ndarray  # each row's place in `ids`, or -1
    hits: int  # how many of them the graph has
    reason: str = "it fits the ids in the edges best"


def find_id_column(table: Table, role: Role, known: Column, kinds: list[str], raw: RawGraph) -> IdColumn | None:
    """The column to join on, or None to join by position. `kinds` are the names of the kinds of node."""
    if table.by_position:
        return None
    wanted, schema = raw.options["id_column"], raw.options["schema"]
    stated = [] if table.id_column is None else [(table.id_column, STATED)]
    if wanted is not None and (table.headed or len(table.names) > 1):
        stated += [(place, ASKED) for one in [wanted, *raw.options.names("id_column")] for place in table.find(one)]
    stated += [
        (table.names.index(name), SAVED) for name in (schema.named("id") if schema else ()) if name in table.names
    ]
    if stated:
        column = replace(_read(table, stated[0][0], known), reason=stated[0][1])
        if not column.hits and len(known):
            raise _no_match(table, column, known)
        return column
    if raw.options.is_none("id_column") or (len(table.names) == 1 and role != "nodes"):
        return None
    others = (name for other in ("label", "link by", "feature", "time") for name in raw.options.columns(other))
    named = set(map(str, others))
    taken = {place for place, name in enumerate(table.names) if name in named}
    taken |= {place for name in named - set(table.names) for place in table.find(name)}
    columns = []
    for place in range(len(table.names)):
        if place not in taken and _may_be_ids(table, place):
            # Numbers too large to be exact are a fault among ids, and else they are data.
            with nullcontext() if is_id_name(table.names[place]) else suppress(InputError):
                columns.append(_read(table, place, known))
    if not len(known):
        return _own_id_column(table, columns)
    if fitting := [column for column in columns if _fits(table, column, known, kinds)]:
        return _best_fitting(table, role, fitting, kinds)
    for column in columns:
        # Ids of another kind beside edges between row numbers are no conflict; other numbers are.
        is_plain = is_text(column.ids) and not column.hits and are_row_numbers(known.sort(), len(table))
        if is_id_name(table.names[column.place]) and _is_distinct(column) and not is_plain:
            raise _no_match(table, column, known)
    return None


def _own_id_column(table: Table, columns: list[IdColumn]) -> IdColumn | None:
    """With no edges to go by: a column named like ids, or else a first one that tells the rows apart."""
    named = [column for column in columns if key(table.names[column.place]) in ID_NAMES]
    distinct = [column for column in columns if _is_distinct(column)]
    named += [
        column for column in distinct if is_serial_name(table.names[column.place]) and not _is_index(table, column)
    ]
    first = [column for column in distinct if not column.place and (is_text(column.ids) or _is_index(table, column))]
    return replace([*named, *first][0], reason="it tells the rows apart") if named or first else None


def _is_index(table: Table, column: IdColumn) -> bool:
    return key(table.names[column.place]) in ROW_NUMBER_NAMES


def _best_fitting(table: Table, role: Role, fitting: list[IdColumn], kinds: list[str]) -> IdColumn:
    def rank(column: IdColumn) -> tuple[bool, bool, int, bool, bool]:
        name = table.names[column.place]
        is_first = not table.headed and column.place == 0
        is_named = is_id_name(name) and (key(name) in ID_NAMES or _is_distinct(column) or column.place == 0)
        is_named = is_named or (kind_name(name) in kinds and _is_distinct(column))
        return is_named or is_first, not _is_index(table, column), column.hits, key(name) in ID_NAMES, is_first

    def is_rival(column: IdColumn) -> bool:
        """Some publishers number the nodes in a column `index`, and keep their own ids beside it."""
        is_numbering = key(table.names[column.place]) in ("index", "idx") and column.hits >= best.hits
        return (is_numbering or rank(column) == rank(best)) and not np.array_equal(column.codes, best.codes)

    best = max(fitting, key=rank)
    if rivals := [column.place for column in fitting if is_rival(column)]:
        raise InputError(
            f"In {table.name}, more than one column fits the ids in the edges: "
            f"{table.title([best.place, *rivals])}. Choose one with {option('id_column')}."
        )
    name, is_in_order = table.names[best.place], np.array_equal(best.codes, np.arange(len(table)))
    is_plain = not table.headed or not best.place or rank(best)[0] or _is_index(table, best) or is_in_order
    if not is_plain and len(table.names) > 1 + (role == "labels") and are_row_numbers(best.ids, len(table)):
        raise InputError(
            f"In {table.name}, {name!r} fits the ids in the edges, but so do the row numbers. "
            f"Choose with {option('id_column', name)} or {option('id_column', 'none')}."
        )
    return best


def _read(table: Table, place: int, known: Column) -> IdColumn:
    ids, (codes,) = number_ids([table.columns[place]], table.name)
    return IdColumn(place, ids, codes, int(np.count_nonzero(places_in(ids, known) >= 0)))


def _may_be_ids(table: Table, place: int) -> bool:
    """A quick look at the first rows, since a table may have thousands of columns."""
    name, head = table.names[place], decoded(table.columns[place][:SAMPLE])
    if is_id_name(name):
        return True
    if key(name) in LABEL_NAMES - {"label"} or pa.types.is_nested(head.type) or pa.types.is_null(head.type):
        return False
    if place and pc.count_distinct(head).as_py() < _NEARLY_ALL * len(head) and len(table.names) > 2:
        return False
    values = plain_numbers(head)
    if values is None:
        return is_text(head) and not (place and holds_dates(table, place))
    return not (np.nan_to_num(values, posinf=0.5, neginf=0.5) % 1).any()


def _is_distinct(column: IdColumn) -> bool:
    return len(column.ids) >= _NEARLY_ALL * int(np.count_nonzero(column.codes >= 0))


def _fits(table: Table, column: IdColumn, known: Column, kinds: list[str]) -> bool:
    name = table.names[column.place]
    if key(name) in ID_NAMES or (kind_name(name) in kinds and _is_distinct(column)):
        return column.hits > 0
    if 2 * column.hits < max(1, min(len(column.ids), len(known))):
        return False
    if _is_distinct(column):
        # Beside edges between row numbers, a column of small numbers is data unless it lists every node.
        is_likely = is_id_name(name) or key(name) in ROW_NUMBER_NAMES or not are_row_numbers(known.sort(), len(table))
        least = 2 if len(table.names) == 2 else 3  # fewer match by chance
        return is_likely or (column.hits >= 0.98 * len(known) and len(column.ids) >= least)
    # Repeated ids make a row for each node and label; repeated small numbers in a row for each node are data.
    has_row_each = are_row_numbers(known.sort(), len(table)) and 2 * len(column.ids) < len(known) + 2
    return (column.place == 0 or len(table.names) == 2) and not has_row_each


def _no_match(table: Table, column: IdColumn, known: Column) -> InputError:
    return InputError(
        f"The ids in column {table.names[column.place]!r} of {table.name} ({listing(column.ids[:3].to_pylist())}) "
        f"do not match those in the edges ({listing(known[:3].to_pylist())}). "
        f"Name the right column with {option('id_column')}, or join by row number with {option('id_column', 'none')}."
    )


def require_one_spelling(table: Table, column: IdColumn, known: Column) -> None:
    """`7` in a table and `007` in the edges would silently be two nodes: one without edges, and one without a row."""
    if column.hits == len(known) or not (is_text(column.ids) or is_text(known)):
        return
    unlisted = known.filter(pa.array(places_in(known, column.ids) < 0))
    twins = find_twins(column.ids, unlisted)
    without_edges = np.count_nonzero(places_in(twins[0], known) < 0) if len(twins[0]) else 0
    if 2 * len(twins[0]) > len(unlisted) or 2 * without_edges > len(column.ids) - column.hits:
        raise InputError(
            f"The ids in {table.name} and in the edges are written differently, such as {twins[0][0].as_py()!r} and "
            f"{twins[1][0].as_py()!r}. Write them alike; if they are different nodes, give each its own row."
        )
