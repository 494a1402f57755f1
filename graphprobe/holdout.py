"""Which labelled nodes train, which validate and which test."""

from typing import NamedTuple

import numpy as np

from graphprobe.data import Graph, SplitChoice
from graphprobe.errors import InputError

LEAST_LABELLED = 5


class Holdout(NamedTuple):
    """Sorted numbers of labelled nodes. No node is in two parts, and only `test` may be empty."""

    train: np.ndarray
    val: np.ndarray
    test: np.ndarray
    number: int | None  # of the stored split, or None if it was drawn


def draw_parts(nodes: np.ndarray, shares: tuple[float, ...], seed: int) -> list[np.ndarray]:
    """Random parts with these shares of the nodes, and one with the rest. No label is read, so none can leak."""
    shuffled = np.random.default_rng([seed, 5]).permutation(nodes)
    return [np.sort(part) for part in np.split(shuffled, np.rint(np.cumsum(shares) * len(nodes)).astype(int))]


def node_holdout(graph: Graph, split: SplitChoice, seed: int) -> Holdout:
    """The stored split that `split` names, or 60/20/20 at random.

    A node that a stored split lists twice belongs to the later part. Without a validation part, a quarter of the
    training nodes become one; without a test part, it is the labelled nodes that the others leave.
    """
    known, number = graph.visible_labels(None).known, graph.split_number(split)
    if number is None or graph.splits is None:
        if (labelled := np.count_nonzero(known)) < LEAST_LABELLED:
            raise InputError(f"Too few labels to split: {LEAST_LABELLED} labelled nodes are needed, not {labelled}.")
        train, val, test = draw_parts(np.flatnonzero(known), (0.6, 0.2), seed)
        return Holdout(train, val, test, None)
    stored = graph.splits[number]
    held = stored.test if stored.test.any() else ~(stored.train | stored.val)
    train, val, test = (
        np.flatnonzero(mask & known) for mask in (stored.train & ~stored.val & ~held, stored.val & ~held, held)
    )
    if not len(val):
        train, val = draw_parts(train, (0.75,), seed)
    if not len(train) or not len(val):
        raise InputError(
            f"Split {number} has too few labelled nodes outside its test part: {len(train)} for training and "
            f"{len(val)} for validation. Use --split none to draw a new split."
        )
    return Holdout(train, val, test, number)
