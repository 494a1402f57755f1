"""Which labelled nodes train, which validate and which test."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from graphprobe.data import Graph, NodeSplits, SplitChoice, SplitName
from graphprobe.data.splits import SHARES
from graphprobe.errors import InputError, option


class NodeParts(NamedTuple):
    """Sorted numbers of labelled nodes. No node is in two parts."""

    train: np.ndarray
    val: np.ndarray
    test: np.ndarray
    name: SplitName  # None if it was drawn


def mask_of(count: int, *parts: np.ndarray) -> np.ndarray:
    mask = np.zeros(count, bool)
    for nodes in parts:
        mask[nodes] = True
    return mask


def _draw(nodes: np.ndarray, shares: tuple[float, ...], seed: int) -> list[np.ndarray]:
    """Random parts with these shares of the nodes, and one with the rest. No label is read, so none can leak."""
    shuffled = np.random.default_rng([seed, 5]).permutation(nodes)
    return [np.sort(part) for part in np.split(shuffled, np.rint(np.cumsum(shares) * len(nodes)).astype(int))]


def split_nodes(graph: Graph, split: SplitChoice, seed: int) -> NodeParts:
    """The split that `split` names, stored or by time, or 60/20/20 at random.

    A node that a stored split lists twice belongs to the later part. Without a validation part, a quarter of the
    training nodes become one; without a test part, it is the labelled nodes that the others leave.
    """
    known, stored = graph.visible_target(None).known, graph.node_split(split)
    if stored is None:
        train, val, test = _draw(np.flatnonzero(known), SHARES, seed)
        return NodeParts(train, val, test, None)
    held = stored.test if stored.test.any() else ~stored.visible
    train, val, test = (
        np.flatnonzero(mask & known) for mask in (stored.train & ~stored.val & ~held, stored.val & ~held, held)
    )
    if not len(val):
        train, val = _draw(train, (0.75,), seed)
    return NodeParts(train, val, test, graph.split_name(split))


def periods(graph: Graph, train: np.ndarray, val: np.ndarray, split: object) -> np.ndarray | None:
    """The training nodes' times, if the validation nodes come later."""
    times = graph.node_times() if split == "time" else graph.times
    if times is None or not len(train) or not len(val):
        return None
    early, late = times[train], times[val]
    return early if early.min() < np.quantile(early, 0.95) <= np.quantile(late, 0.05) else None


def require_parts(train: np.ndarray, val: np.ndarray, split: object) -> None:
    if not len(train) or not len(val):
        raise InputError(
            f"Split {split} has too few labelled nodes outside its test part: {len(train)} for training and "
            f"{len(val)} for validation. Use {option('split', 'none')} to draw a new split."
        )


def with_split_stored(graph: Graph, split: SplitChoice, seed: int) -> tuple[Graph, SplitChoice]:
    """The graph with a drawn split as its stored one, whose test labels a diagnostic then leaves unread."""
    if graph.split_name(split) is not None:
        return graph, split
    masks = (mask_of(graph.num_nodes, part)[None] for part in split_nodes(graph, split, seed)[:3])
    return replace(graph, splits=NodeSplits(*masks)), 0
