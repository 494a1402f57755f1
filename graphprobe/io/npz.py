"""Graphs in NumPy's .npz files."""

from pathlib import Path
from typing import Any

import numpy as np

from graphprobe.errors import InputError
from graphprobe.graph import Graph


def read_npz(path: Path, unlabelled: Any) -> Graph:
    with np.load(path) as arrays:
        if "edge_index" not in arrays:
            raise InputError(f"{path} has no key 'edge_index'. Its keys are: {', '.join(arrays)}.")
        return Graph.from_edges(
            arrays["edge_index"].T,
            arrays.get("x"),
            arrays.get("y"),
            train=arrays.get("train_mask"),
            val=arrays.get("val_mask"),
            test=arrays.get("test_mask"),
            unlabelled=unlabelled,
        )
