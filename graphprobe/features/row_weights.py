"""What a relation's rows weigh in a mean over neighbours: an amount, or what the rows themselves imply."""

from collections.abc import Callable

import numpy as np

from graphprobe.data import Adjacency, Relation

REPEATS = "repeats"  # each row weighs 1, so a pair weighs as many rows as it has
LATEST = "latest"  # the later among a node's rows weigh more
_LEAST_REPEATS = 0.05
_SAMPLED_ROWS = 2**18
_MOST_ROWS = 2**25  # a mean that is weighted both ways takes 16 bytes a row
_FADING = 8  # from a node's last row to its first, the weight falls by this power of e


def implied_weights(relation: Relation) -> list[str]:
    """Those of `REPEATS` and `LATEST` that would set some neighbours apart."""
    if isinstance(relation.pairs, Adjacency) or not 0 < len(relation) <= _MOST_ROWS:
        return []
    has_times = relation.times is not None and bool(np.fmin.reduce(relation.times) < np.fmax.reduce(relation.times))
    return [name for name in [REPEATS] * _has_repeats(relation) + [LATEST] * has_times if name not in relation.amounts]


def row_weights(
    relation: Relation, name: str, take: Callable[[np.ndarray], np.ndarray], start: np.ndarray, end: np.ndarray
) -> np.ndarray:
    """For the rows that `take` picks from a column, which have these ends. What a later graph lacks weighs 0."""
    if name in relation.amounts:
        return take(relation.amounts[name])
    if name != LATEST or relation.times is None:
        return np.full(len(start), name == REPEATS, np.float32)
    times = np.where(start == end, np.nan, take(relation.times))
    first, last = np.full((2, start.max(initial=0) + 1), np.nan)
    np.fmin.at(first, start, times)
    np.fmax.at(last, start, times)
    rates = _FADING / np.where(last > first, last - first, np.inf)
    return np.exp((times - last[start]) * rates[start], dtype=np.float32)


def _has_repeats(relation: Relation) -> bool:
    source, target = relation.ends()
    kept = (source + target) % (1 + len(source) // _SAMPLED_ROWS) == 0  # all the rows of a sample of the pairs
    ends = source[kept].astype(np.int64), target[kept].astype(np.int64)
    first, second = ends if relation.directed else np.sort(ends, axis=0)
    keys = np.sort(first << 32 | second)
    return bool(np.count_nonzero(keys[1:] == keys[:-1]) > _LEAST_REPEATS * len(keys))
