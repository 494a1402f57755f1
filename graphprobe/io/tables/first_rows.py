"""Whether a first row that could be either is a header or data, going by the rest of the table and the other tables."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphprobe.errors import InputError, option
from graphprobe.io.names import EDGE_DETAILS, is_known_name, key
from graphprobe.io.tables import cells
from graphprobe.io.tables.cells import SAMPLE, plain_numbers, tidy
from graphprobe.io.tables.ids import places_in
from graphprobe.io.tables.table import Column, Table


def settle_edge_header(table: Table, wanted: object, is_node: Callable[[str], bool | None]) -> Table:
    """Decide whether a first row of words is a header. `is_node` answers where the nodes are listed elsewhere."""
    if table.headed is not None:
        return table
    first = [str(cell).strip() for cell in table.row(0)]
    if wanted is not None and not table.find(wanted):
        return table.settled(True)
    below = table.rows(slice(1, None)).columns[:3]
    if len(table) == 1:
        if is_node(first[0]) is False or any(is_known_name(cell) or key(cell) in EDGE_DETAILS for cell in first):
            way_out = f"If its one row is an edge, give {option('header', 'no')}."
            raise InputError(f"{table.name} has no rows of edges. {way_out}")
        return table.settled(False)
    if any(pc.any(pc.is_in(tidy(column), pa.array(first[:2]))).as_py() for column in below):
        return table.settled(False)
    if (listed := is_node(first[0])) is not None:
        return table.settled(not listed and not is_node(first[:2][-1]))
    shapes = {cells.shape_of(cell or "") for column in below for cell in tidy(column[:SAMPLE]).to_pylist()}
    if any(map(is_known_name, first)) or not shapes & set(map(cells.shape_of, first[:2])):
        return table.settled(True)
    raise _unclear_header(table, "neither name comes again")


def refuse_counts(table: Table, ids: Column) -> None:
    """Some files start with their numbers of nodes and of edges."""
    if cells.is_text(ids) or len(table) < 4 or (first := plain_numbers(pa.array(table.row(0)[:2]))) is None:
        return
    nodes, edges = first
    if len(table) - 1 in (edges, 2 * edges) and len(ids) - 2 <= nodes <= 2 * len(ids):
        below = np.concatenate([np.asarray(plain_numbers(column[1:])) for column in table.columns[:2]])
        if nodes in (len(np.unique(below)), below.max(), below.max() + 1):
            raise _unclear_header(table, "they are also the numbers of nodes and of edges below")


def _unclear_header(table: Table, why: str) -> InputError:
    return InputError(
        f"The first row of {table.name} ({', '.join(map(str, table.row(0)[:2]))}) may be a header or an edge: {why}. "
        f"Say which with {option('header', 'yes')} or {option('header', 'no')}."
    )


def settle_node_header(table: Table, known: Column) -> Table:
    """A first row of words is a header unless it names a node, or one of its words comes again below."""
    if table.headed is not None:
        return table
    first = tidy(pa.array(table.row(0)))
    again = any(cell in tidy(column[1:]) for cell, column in zip(first, table.columns, strict=True) if cell.is_valid)
    is_complete = len(table.names) == 1 and len(table) == len(known)
    return table.settled(not (again or is_complete or (places_in(first, known) >= 0).any()))
