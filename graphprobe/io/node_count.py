"""How many nodes there are, going by everything that has a row for each."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from graphprobe.data.arrays import as_array
from graphprobe.errors import InputError
from graphprobe.io.edge_rows import EdgeRows, require_in_range
from graphprobe.io.raw import RawGraph


def number_of_rows(values: Any) -> int | None:
    """The nodes that an array is about."""
    if values is None:
        return None
    values = as_array(getattr(values, "known", values))
    shape: Any = getattr(values, "shape", None) or (len(values) if hasattr(values, "__len__") else 0,)
    return shape[1] if len(shape) == 2 and shape[0] == 1 < shape[1] else shape[0]  # MATLAB saves a vector as one row


def count_nodes(raw: RawGraph, others: Mapping[str, Any] | None = None) -> int:
    """The number that the stated lengths agree on, or else that of `others`, or the least that edges and masks need."""
    tables = [data.content for data in raw.edges if isinstance(data.content, EdgeRows)]
    lengths = {"the adjacency matrix": tables[0].nodes, "num_nodes": raw.num_nodes}
    lengths |= {name: number_of_rows(getattr(raw, name)) for name in ("features", "labels", "ids")}
    stated = {name: int(length) for name, length in lengths.items() if length is not None}
    stated = stated or {name: number_of_rows(values) or 0 for name, values in (others or {}).items()}
    if len(set(stated.values())) > 1:
        counts = ", ".join(f"{length:,} in {name}" for name, length in stated.items())
        raise InputError(f"The lengths disagree on the number of nodes: {counts}. Give one row per node.")
    needed = list(stated.values())
    if not needed:
        needed += [int(end.max()) + 1 for rows in tables if len(rows) for end in (rows.source, rows.target)]
        masks = map(as_array, raw.splits.values())
        needed += [max(mask.shape) for mask in masks if getattr(mask, "dtype", None) == np.bool_]
    if (nodes := max(needed, default=0)) <= 0:
        raise InputError("The graph is empty: it has no nodes.")
    for rows in tables:
        require_in_range(rows.source, rows.target, nodes)
    return nodes
