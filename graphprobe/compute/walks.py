"""Random walks. Each draw is a hash of the seed, the walk and the step, so any worker can make any walk."""

from typing import Any

import numpy as np

from graphprobe.compute.jit import Int32s, Int64s, inline, kernel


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
def _walk(indptr: Any, indices: Any, node: int, seed: int, visits: Any) -> None:
    """Fill `visits`, of shape (steps, walks). The walks advance together, so their cache misses overlap."""
    steps, walks = visits.shape
    key, first, degree = _first_key(seed, node, 0, walks, steps), indptr[node], indptr[node + 1] - indptr[node]
    for walk in range(walks):
        visits[0, walk] = indices[np.uint64(first + _pick(key + walk, degree))]
    for step in range(1, steps):
        key = _first_key(seed, node, step, walks, steps)
        for walk in range(walks):
            at = np.uint64(visits[step - 1, walk])
            degree = indptr[at + np.uint64(1)] - indptr[at]
            visits[step, walk] = indices[np.uint64(indptr[at] + _pick(key + walk, degree))]


@kernel
def count_visits(
    indptr: Int64s, indices: Int32s, start: int, stop: int, walks: int, steps: int, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For these nodes: how many other nodes each saw more than once, which they are, and how often."""
    nodes = len(indptr) - 1
    room = (stop - start) * min(walks * steps // 2, nodes) + 1
    sizes, columns, counts = np.zeros(stop - start, np.int64), np.empty(room, np.int32), np.empty(room, np.float32)
    seen = np.zeros(nodes, np.uint16)
    visits = np.empty((steps, walks), np.int32)
    flat = visits.reshape(-1)
    used = 0
    for node in range(start, stop):
        if indptr[node] == indptr[node + 1]:
            continue
        _walk(indptr, indices, node, seed, visits)
        for other in flat:
            seen[np.uint64(other)] += 1
        seen[node] = 0
        before = used
        for other in flat:  # write always and advance if kept, which spares a branch that cannot be predicted
            count = seen[np.uint64(other)]
            columns[np.uint64(used)], counts[np.uint64(used)] = other, count
            used += count > 1
            seen[np.uint64(other)] = 0
        sizes[node - start] = used - before
    return sizes, columns[:used].copy(), counts[:used].copy()


@kernel
def paths(indptr: Int64s, indices: Int32s, starts: Int32s, walks: int, steps: int, seed: int) -> np.ndarray:
    """The walks themselves, of shape (starts, walks, steps + 1). A node without edges stays where it is."""
    out = np.empty((len(starts), walks, steps + 1), np.int32)
    visits = np.empty((steps, walks), np.int32)
    for place, node in enumerate(starts):
        if indptr[node] < indptr[node + 1]:
            _walk(indptr, indices, node, seed, visits)
        else:
            visits[:] = node
        for walk in range(walks):
            out[place, walk, 0] = node
            for step in range(steps):
                out[place, walk, step + 1] = visits[step, walk]
    return out
