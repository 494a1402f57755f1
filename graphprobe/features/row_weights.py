"""What a relation's rows weigh in a mean over neighbours: an amount, or what the rows themselves imply."""

import numpy as np

from graphprobe.data import Adjacency, Relation

REPEATS = "repeats"  # each row weighs 1, so a pair weighs as many rows as it has
RECENCY = "recency"
_LEAST_REPEATS = 0.05
_SAMPLED_ROWS = 2**18
_MOST_ROWS = 2**25  # a mean that is weighted both ways takes 16 bytes a row
_FADES_PER_SPREAD = 5  # over the middle half of the rows' times, a weight falls by this power of e


def implied_weights(relation: Relation) -> list[str]:
    """Those of `REPEATS` and `RECENCY` that would set some neighbours apart."""
    if isinstance(relation.pairs, Adjacency) or len(relation) > _MOST_ROWS:
        return []
    return [REPEATS] * _has_repeats(relation) + [RECENCY] * (_middle_and_spread(relation.times)[1] > 0)


def row_weights(relation: Relation, name: str) -> np.ndarray:
    """In float32. What a later graph lacks weighs nothing."""
    if name in relation.amounts:
        return relation.amounts[name]
    if name == RECENCY and relation.times is not None:
        middle, spread = _middle_and_spread(relation.times)
        ages = (middle - relation.times) * (_FADES_PER_SPREAD / spread if spread else 0)
        return np.exp(-ages.clip(-40, 40), dtype=np.float32)
    return np.full(len(relation), name == REPEATS, np.float32)


def _has_repeats(relation: Relation) -> bool:
    source, target = relation.ends()
    kept = (source + target) % (1 + len(source) // _SAMPLED_ROWS) == 0  # all the rows of a sample of the pairs
    ends = source[kept].astype(np.int64), target[kept].astype(np.int64)
    first, second = ends if relation.directed else np.sort(ends, axis=0)
    keys = np.sort(first << 32 | second)
    return bool(np.count_nonzero(keys[1:] == keys[:-1]) > _LEAST_REPEATS * len(keys))


def _middle_and_spread(times: np.ndarray | None) -> tuple[float, float]:
    sample = np.empty(0) if times is None else times[:: 1 + len(times) // _SAMPLED_ROWS]
    if not len(sample := sample[np.isfinite(sample)]):
        return 0, 0
    low, middle, high = np.quantile(sample, [0.25, 0.5, 0.75]).tolist()
    return middle, high - low
