"""Random walks. Each draw is a hash of the seed, the walk and the step, so any worker can make any walk."""

from typing import Annotated, Any, TypeAlias

import numpy as np
from numba import types

from graphprobe.compute.jit import Int32s, Int64s, OutFloats, OutInt32s, OutInt64s, array, inline, kernel

Counters: TypeAlias = Annotated[np.ndarray, array(types.uint16, writable=True)]


def pick(key: Any, choices: Any) -> Any:
    """A number below `choices`, fixed by `key`. Signed 64-bit arithmetic gives the same in Numba and in torch."""
    key = key * -7046029254386353131
    key = (key ^ ((key >> 32) & 0xFFFFFFFF)) * -4658895280553007687
    return (((key >> 33) & 0x7FFFFFFF) * choices) >> 31


def first_key(seed: Any, node: Any, step: Any, walks: int, steps: int) -> Any:
    """The key of a node's first walk at this step. Its other walks count up from there."""
    return seed * 6364136223846793005 + (node * steps + step) * walks


_pick, _first_key = inline(pick), inline(first_key)


@inline
def _walk(indptr: Any, indices: Any, node: int, seed: int, walks: int, steps: int, visits: Any) -> None:
    """Fill `visits` with a step of every walk, then the next. They advance together, so their cache misses overlap."""
    for step in range(steps):
        key, done = _first_key(seed, node, step, walks, steps), step * walks
        for walk in range(walks):
            at = np.uint64(visits[np.uint64(done + walk - walks)] if step else node)
            first = indptr[at]
            chosen = first + _pick(key + walk, indptr[at + np.uint64(1)] - first)
            visits[np.uint64(done + walk)] = indices[np.uint64(chosen)]


def count_visits(
    indptr: np.ndarray, indices: np.ndarray, start: int, stop: int, walks: int, steps: int, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For these nodes: how many other nodes each saw more than once, which they are, and how often."""
    nodes = len(indptr) - 1
    room = (stop - start) * min(walks * steps // 2, nodes) + 1
    sizes, columns, counts = np.zeros(stop - start, np.int64), np.empty(room, np.int32), np.empty(room, np.float32)
    scratch = np.zeros(nodes, np.uint16), np.empty(steps * walks, np.int32)
    used = tally_visits(indptr, indices, start, walks, steps, seed, *scratch, sizes, columns, counts)
    return sizes, columns[:used].copy(), counts[:used].copy()


@kernel
def tally_visits(
    indptr: Int64s,
    indices: Int32s,
    start: int,
    walks: int,
    steps: int,
    seed: int,
    seen: Counters,
    visits: OutInt32s,
    sizes: OutInt64s,
    columns: OutInt32s,
    counts: OutFloats,
) -> int:
    used = 0
    for node in range(start, start + len(sizes)):
        if indptr[node] == indptr[node + 1]:
            continue
        _walk(indptr, indices, node, seed, walks, steps, visits)
        for other in visits:
            seen[np.uint64(other)] += 1
        seen[node] = 0
        before = used
        for other in visits:  # write always and advance if kept, which spares a branch that cannot be predicted
            count = seen[np.uint64(other)]
            columns[np.uint64(used)], counts[np.uint64(used)] = other, count
            used += count > 1
            seen[np.uint64(other)] = 0
        sizes[node - start] = used - before
    return used


@kernel
def paths(indptr: Int64s, indices: Int32s, starts: Int32s, walks: int, steps: int, seed: int) -> np.ndarray:
    """The walks themselves, of shape (starts, walks, steps + 1). A node without edges stays where it is."""
    out = np.empty((len(starts), walks, steps + 1), np.int32)
    visits = np.empty(steps * walks, np.int32)
    for place, node in enumerate(starts):
        if indptr[node] < indptr[node + 1]:
            _walk(indptr, indices, node, seed, walks, steps, visits)
        else:
            visits[:] = node
        for walk in range(walks):
            out[place, walk, 0] = node
            for step in range(steps):
                out[place, walk, step + 1] = visits[step * walks + walk]
    return out
