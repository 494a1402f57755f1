"""Tables of node pairs that are not a whole graph: pairs to score, and edge lists too large to hold."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from graphprobe.errors import InputError
from graphprobe.graph import Graph
from graphprobe.graph.arrays import is_table
from graphprobe.graph.edges import edge_array
from graphprobe.graph.parts import Choices, Parts
from graphprobe.io.contents import as_node_data, read_contents


def read_pairs(pairs: Any, graph: Graph) -> np.ndarray:
    """A file, a table or an array of pairs of the user's ids, as node numbers of shape (pairs, 2), in their order."""
    import pyarrow as pa

    from graphprobe.graph.tables import as_sheet
    from graphprobe.graph.tables.edge_columns import find_ends, number_ends
    from graphprobe.graph.tables.ids import known_places, own_ids, places_in

    name = "the pairs"
    if isinstance(pairs, str | os.PathLike):
        name = str(pairs)
        pairs = as_node_data(read_contents(Path(pairs), "edges"), name)
    if not is_table(pairs) and (pairs := edge_array(pairs)).ndim != 2:
        raise InputError("There are no pairs. Give one row for each, with the ids of both nodes.")
    ids, sheet = own_ids(graph.node_ids, "the graph"), as_sheet(pairs, name)
    if sheet.headed is None:
        sheet = sheet.settled(bool((places_in(pa.array([cell.strip() for cell in sheet.row(0)]), ids) < 0).all()))
    _, spelled, codes = number_ends(sheet, find_ends(sheet, Choices()))
    if not len(spelled):
        raise InputError(f"{name} has no rows of pairs.")
    return known_places(spelled, ids, name)[np.column_stack(codes)].astype(np.int64)


def edge_chunks(path: Path, choices: Choices, parts: Parts, chunk_bytes: int = 2**26) -> Iterator[list[np.ndarray]]:
    """The two ends of the rows of a text edge list with integer ids, as int64 ids, a piece of the file at a time.

    What was read and dropped is noted in `parts`.
    """
    from graphprobe.graph.tables.cells import is_text
    from graphprobe.graph.tables.edge_columns import find_ends, read_edge_rows, settle_header
    from graphprobe.io.delimited import delimited_chunks

    ends = None
    for sheet in delimited_chunks(path, choices.switch("header"), chunk_bytes):
        if not len(sheet):
            continue
        sheet, piece = sheet if ends else settle_header(sheet, choices), Parts(None)
        ends = ends or find_ends(sheet, choices)
        ids, _ = read_edge_rows(sheet, ends, piece, choices)
        if piece.held_out or (len(ids) and is_text(ids)):
            raise InputError(f"{path} has a split column, or ids that are not whole numbers, so it must be read whole.")
        parts.counts.update(piece.counts, weights=piece.edges.weights)
        parts.origins = piece.origins
        numbers = ids.cast("int64").to_numpy()
        yield [numbers[end] for end in piece.edges[:2]]
