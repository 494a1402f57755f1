"""A graph that has gained or lost nodes has other degrees throughout, which says nothing about any one node."""

from collections.abc import Sequence

import numpy as np

from graphprobe.features.graph_columns import Column

_NOTICED, _MOST = 0.05, 0.7  # changes of a level, as logarithms


def _counts(columns: Sequence[Column]) -> list[int]:
    kinds = ("degree", "log_degree", "mutual", "repeats")
    return [k for k, each in enumerate(columns) if each.quantity.kind in kinds or each.quantity.statistic == "sum"]


def levels(columns: Sequence[Column], x: np.ndarray) -> np.ndarray:
    """The mean logarithm of the positive values of each column that grows with the graph."""
    found = []
    for place in _counts(columns):
        values = x[:, place][x[:, place] > 0].astype(np.float64)
        logs = values if columns[place].quantity.kind == "log_degree" else np.log(values)
        found.append(logs.mean() if len(logs) else np.nan)
    return np.array(found)


def undo_growth(columns: Sequence[Column], x: np.ndarray, fitted: np.ndarray) -> None:
    """Bring those columns back to their `fitted` levels, in place."""
    for place, change in zip(_counts(columns), (fitted - levels(columns, x)).clip(-_MOST, _MOST), strict=True):
        if abs(change) > _NOTICED:
            quantity, values = columns[place].quantity, x[:, place]
            scaled = values + change if quantity.kind == "log_degree" else values * np.exp(change)
            x[:, place] = scaled.round() if quantity.kind not in ("log_degree", "amount") else scaled
