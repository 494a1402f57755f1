"""The splits that come with a graph."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from graphprobe.data.arrays import as_array, is_binary
from graphprobe.errors import InputError, option

# A stored split's number; "time"; "none" or None for every label; "auto" for split 0 where there is one.
SplitChoice: TypeAlias = int | Literal["auto", "none", "time"] | None
SplitName: TypeAlias = int | Literal["time"] | None  # the split that such a choice comes to

SHARES = (0.6, 0.2)  # of the labelled nodes, for training and for validation


class NodeSplit(NamedTuple):
    """One split, as masks over the nodes."""

    train: np.ndarray
    val: np.ndarray
    test: np.ndarray

    @property
    def visible(self) -> np.ndarray:
        """The nodes whose labels may be read before model selection."""
        return (self.train | self.val) & ~self.test


@dataclass(frozen=True, eq=False)
class NodeSplits:
    """Masks of shape (splits, nodes), as they were given: the parts may overlap."""

    train: np.ndarray
    val: np.ndarray
    test: np.ndarray

    def __len__(self) -> int:
        return len(self.train)

    def __getitem__(self, number: int) -> NodeSplit:
        return NodeSplit(self.train[number], self.val[number], self.test[number])


@dataclass(frozen=True, eq=False)
class StoredEdgeSplit:
    """Held-out pairs of node numbers, each of shape (pairs, 2). The graph holds the edges of all three parts."""

    val: np.ndarray
    test: np.ndarray
    val_negatives: np.ndarray | None = None
    test_negatives: np.ndarray | None = None


def split_by_time(times: np.ndarray, known: np.ndarray) -> NodeSplit:
    """The earliest labelled nodes train and the latest test, as near to `SHARES` as equal times allow.

    A node without a time is in no part, since it may be later than any other.
    """
    timed = known & ~np.isnan(times)
    moments, counts = np.unique(times[timed], return_counts=True)
    if len(moments) < 3:
        raise InputError(
            f"{option('split', 'time')} needs labelled nodes at 3 or more different times, and they have "
            f"{len(moments)}. Name the times with {option('time_column')}, or use {option('split', 'none')}."
        )
    reached, cuts = np.cumsum(counts) / counts.sum(), np.cumsum(SHARES)
    first = int(np.abs(reached[:-2] - cuts[0]).argmin())
    second = first + 1 + int(np.abs(reached[first + 1 : -1] - cuts[1]).argmin())
    train, test = timed & (times <= moments[first]), timed & (times > moments[second])
    return NodeSplit(train, timed & ~train & ~test, test)


def clean_splits(given: Mapping[str, Any], nodes: int) -> NodeSplits | None:
    """Read masks or lists of node numbers. Without a training part, it is whatever the others leave."""
    parts = {"train": given.get("train"), "validation": given.get("val"), "test": given.get("test")}
    masks = {
        name: np.array([_mask(name, one, nodes) for one in each_split(part, nodes)])
        for name, part in parts.items()
        if part is not None
    }
    if not masks:
        return None
    count = max(len(mask) for mask in masks.values())
    if any(len(mask) not in (1, count) for mask in masks.values()):
        sizes = ", ".join(f"{len(mask)} for {name}" for name, mask in masks.items())
        raise InputError(f"The parts hold different numbers of splits: {sizes}.")
    train, val, test = (np.broadcast_to(masks.get(name, False), (count, nodes)) for name in parts)
    return NodeSplits(train if "train" in masks else ~(val | test), val, test)


def _holds_several(part: Any, nodes: int) -> bool:
    """Whether it is a list with an entry for each split, and not one with a row for each node."""
    if not isinstance(part, list | tuple) or not part or not hasattr(part[0], "__iter__") or isinstance(part[0], str):
        return False
    return len(part) != nodes or len(part[0]) == nodes or isinstance(part[0], np.ndarray)


def each_split(part: Any, rows: int) -> list[np.ndarray]:
    """For each split that a part holds, a mask of true and false or a list of nodes."""
    if _holds_several(part, rows):
        return [one for several in part for one in each_split(several, rows)]
    try:
        values = np.atleast_2d(sorted(part) if isinstance(part, set | frozenset) else as_array(part))
    except ValueError as error:
        raise InputError("A split must be a mask, a list of nodes, or a list of those.") from error
    if rows in values.shape and is_binary(values):
        values = values == 1
    is_upright = len(values) == rows if values.dtype == bool else values.shape[1] == 1
    return list(values.T if is_upright else values) or [np.empty(0)]


def _mask(name: str, values: np.ndarray, nodes: int) -> np.ndarray:
    if values.dtype == bool and values.shape == (nodes,):
        return values
    is_list = values.ndim == 1 and values.dtype.kind in "iuf" and np.isfinite(values).all() and not (values % 1).any()
    if not is_list or (len(values) > 2 and is_binary(values)):  # a 0/1 mask of the wrong length
        raise InputError(
            f"The {name} split has shape {values.shape}. "
            f"It must be a mask over the {nodes} nodes, or a list of node numbers."
        )
    if (wrong := values[(values < 0) | (values >= nodes)]).size:
        raise InputError(f"The {name} split names node {wrong[0]:.0f}, but nodes run from 0 to {nodes - 1}.")
    mask = np.zeros(nodes, bool)
    mask[values.astype(np.int64)] = True
    return mask
