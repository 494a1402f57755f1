"""Pairs of nodes to score, given under the user's ids."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from graphprobe.data import Graph
from graphprobe.data.arrays import is_table
from graphprobe.errors import InputError, option
from graphprobe.io.contents import read_table
from graphprobe.io.edge_rows import edge_array
from graphprobe.io.raw import RawGraph


def read_pairs(pairs: Any, graph: Graph) -> np.ndarray:
    """A file, a table or an array of pairs of the user's ids, as node numbers of shape (pairs, 2), in their order."""
    import pyarrow as pa

    from graphprobe.io.tables.edge_ends import find_ends, number_ends
    from graphprobe.io.tables.ids import known_places, own_ids, places_in
    from graphprobe.io.tables.roles import Roles
    from graphprobe.io.tables.table import as_table

    name = "the pairs"
    if isinstance(pairs, str | os.PathLike):
        name, pairs = str(pairs), read_table(Path(pairs), "edges")
    if not is_table(pairs) and (pairs := edge_array(pairs)).ndim != 2:
        raise InputError("There are no pairs. Give one row for each, with the ids of both nodes.")
    ids, table = own_ids(graph.node_ids, "the graph"), as_table(pairs, name)
    if table.headed is None:
        table = table.settled(bool((places_in(pa.array([cell.strip() for cell in table.row(0)]), ids) < 0).all()))
    _, spelled, codes = number_ends(table, find_ends(Roles(table, "edges", RawGraph())))
    if not len(spelled):
        raise InputError(f"{name} has no rows of pairs.")
    if graph.kinds is None or len(ids.unique()) == len(ids):
        return known_places(spelled, ids, name)[np.column_stack(codes)].astype(np.int64)
    if len(ends := {relation.kinds for relation in graph.relations}) > 1:
        raise InputError(
            f"Several kinds of node share ids. Say which edges the pairs are like with {option('relation')}."
        )
    sides = [np.flatnonzero(graph.kinds.codes == graph.kinds.names.index(kind)) for kind in ends.pop()]
    return np.column_stack(
        [nodes[known_places(spelled.take(own), ids.take(nodes), name)] for nodes, own in zip(sides, codes, strict=True)]
    )
