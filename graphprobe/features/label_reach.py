"""Whether neighbours' labels tell as much about one set of nodes as about another."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphprobe.features.graph_columns import Column, Quantity


class Agreement(NamedTuple):
    """For each path, the covariance of a node's label with those at the far end, and its standard error."""

    mean: np.ndarray
    error: np.ndarray

    @classmethod
    def of(cls, columns: Sequence[Column], x: np.ndarray, values: np.ndarray, centre: np.ndarray) -> "Agreement":
        """`values` are the labels of the rows of `x`, as they spread. `centre` is their mean in training."""
        products = np.array([np.nansum((x[:, each] - centre) * (values - centre), axis=1) for each in _paths(columns)])
        count = max(1, len(x))
        mean = products.sum(axis=1, dtype=np.float64) / count
        return cls(mean, np.sqrt(((products - mean[:, None]) ** 2).sum(axis=1)) / count)

    def falls_to(self, other: "Agreement", share: float, errors: float) -> bool:
        """Whether, along some path that informs here, it is there below this share, by so many standard errors."""
        size, kept = np.abs(self.mean), np.sign(self.mean) * other.mean
        fallen = (kept < share * size) & (size - kept > errors * np.hypot(self.error, other.error))
        return bool((fallen & (size > 3 * self.error)).any())


def _paths(columns: Sequence[Column]) -> list[list[int]]:
    places: dict[object, list[int]] = {}
    for place, column in enumerate(columns):
        if column.quantity.kind == "label":
            places.setdefault(column.path, []).append(place)
    return list(places.values())


def lacking(what: str, columns: Sequence[Column], x: np.ndarray) -> np.ndarray:
    """The rows that lack `labels` along the shortest path, or the `graph`: they have no edge."""
    if what == "labels":
        return np.isnan(x[:, _paths(columns)[0][0]])
    return x[:, [column.quantity for column in columns].index(Quantity("degree"))] == 0
