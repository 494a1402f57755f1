"""How many nodes there are, going by everything that has a row for each."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from graphprobe.data.arrays import as_array
from graphprobe.errors import InputError
from graphprobe.io.edges import Ends


def number_of_rows(values: Any) -> int | None:
    """The nodes that an array is about. MATLAB saves a vector as one row."""
    if values is None:
        return None
    shape: Any = getattr(as_array(values), "shape", None) or (len(getattr(values, "known", values)),)
    return shape[1] if len(shape) == 2 and shape[0] == 1 else shape[0]


def count_nodes(ends: Ends, lengths: Mapping[str, int | None], masks: Any = ()) -> int:
    """The number that the stated lengths agree on, or else the least that the edges and masks need."""
    stated = {name: int(n) for name, n in {"the adjacency matrix": ends.nodes, **lengths}.items() if n is not None}
    if len(set(stated.values())) > 1:
        counts = ", ".join(f"{length:,} in {name}" for name, length in stated.items())
        raise InputError(f"The lengths disagree on the number of nodes: {counts}. Give one row per node.")
    if not stated:
        stated["edges"] = int(max(ends.source.max(), ends.target.max(), 0)) + 1 if len(ends.source) else 0
        stated["masks"] = max((max(m.shape) for m in masks if getattr(m, "dtype", None) == np.bool_), default=0)
    if max(stated.values()) == 0:
        raise InputError("The graph is empty: it has no nodes.")
    return max(stated.values())
