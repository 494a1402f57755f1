"""Pairs of nodes to score, given under the user's ids."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from graphprobe.data import Graph
from graphprobe.data.arrays import is_table
from graphprobe.errors import InputError
from graphprobe.io.contents import as_node_data, read_contents
from graphprobe.io.edges import edge_array
from graphprobe.io.parts import Choices


def read_pairs(pairs: Any, graph: Graph) -> np.ndarray:
    """A file, a table or an array of pairs of the user's ids, as node numbers of shape (pairs, 2), in their order."""
    import pyarrow as pa

    from graphprobe.io.tables import as_sheet
    from graphprobe.io.tables.edge_columns import number_ends
    from graphprobe.io.tables.edge_ends import find_ends
    from graphprobe.io.tables.ids import known_places, own_ids, places_in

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
