"""Products of two sparse matrices that are never formed: a row's largest entries, or chosen entries."""

from typing import Any

import numpy as np

from graphprobe.compute.jit import FloatRows, Floats, Int32s, Int64s, OutFloatRows, inline, kernel


@inline
def _replace_least(values: Any, items: Any, value: Any, item: Any) -> None:
    """In a heap with its least value first."""
    place, child = 0, 1
    while child < len(values):
        child += child + 1 < len(values) and values[child + 1] < values[child]
        if values[child] >= value:
            break
        values[place], items[place] = values[child], items[child]
        place, child = child, 2 * child + 1
    values[place], items[place] = value, item


@kernel
def largest_products(
    left_offsets: Int64s,
    middles: Int32s,
    weights: Floats,
    right_offsets: Int64s,
    ends: Int32s,
    values: Floats,
    scale: Floats,
    closed_offsets: Int64s,
    closed: Int32s,
    rows: Int32s,
    count: int,
) -> tuple[np.ndarray, np.ndarray]:
    """For each row of left @ right @ diag(scale), its `count` largest positive entries, in no order; -1 pads them.

    The row's own column is left out, and so are its `closed` ones.
    """
    found, best = np.full((len(rows), count), -1, np.int32), np.zeros((len(rows), count), np.float32)
    sums, touched = np.zeros(len(scale), np.float32), np.empty(len(scale) + 1, np.int32)
    for place, row in enumerate(rows):
        used = 0
        for entry in range(left_offsets[row], left_offsets[row + 1]):
            middle, weight = middles[entry], weights[entry]
            for onward in range(np.uint64(right_offsets[middle]), np.uint64(right_offsets[middle + 1])):
                end = np.uint32(ends[onward])
                touched[np.uint64(used)] = end
                used += (sums[end] == 0) & (used < len(scale))
                sums[end] += weight * values[onward]
        sums[row] = 0
        for entry in range(closed_offsets[row], closed_offsets[row + 1]):
            sums[closed[entry]] = 0
        heap, items = best[place], found[place]
        for step in range(used):
            end = np.uint32(touched[step])
            value, sums[end] = sums[end] * scale[end], 0
            if value > heap[0]:
                _replace_least(heap, items, value, end)
    return found, best


@kernel
def largest_entries(
    scores: OutFloatRows, places: Int32s, closed_offsets: Int64s, closed: Int32s, rows: Int32s, count: int
) -> np.ndarray:
    """The same for dense rows, which are spent. `places` has each node's column, or -1."""
    found, best = np.full((len(rows), count), -1, np.int32), np.zeros((len(rows), count), np.float32)
    for place, row in enumerate(rows):
        own, heap, items = scores[place], best[place], found[place]
        for entry in range(closed_offsets[row], closed_offsets[row + 1]):
            if places[closed[entry]] >= 0:
                own[places[closed[entry]]] = 0
        for column in range(len(own)):
            if own[column] > heap[0] and column != places[row]:
                _replace_least(heap, items, own[column], column)
    return found


@kernel
def pair_products(
    left_offsets: Int64s,
    middles: Int32s,
    weights: FloatRows,
    right_offsets: Int64s,
    ends: Int32s,
    values: Floats,
    nodes: int,
    sources: Int32s,
    targets: Int32s,
) -> np.ndarray:
    """Entries of left @ right: a column for each column of `weights`, then the first one's largest single term.

    A source's pairs should stand together, since its paths are walked once for each run.
    """
    width = weights.shape[1]
    sums, slots = np.zeros((len(sources), width + 1), np.float32), np.zeros(nodes, np.uint32)
    first = 0
    while first < len(sources):
        source, last = sources[first], first
        while last < len(sources) and sources[last] == source:
            slots[targets[last]] = last + 1
            last += 1
        for entry in range(left_offsets[source], left_offsets[source + 1]):
            middle = middles[entry]
            for onward in range(np.uint64(right_offsets[middle]), np.uint64(right_offsets[middle + 1])):
                slot = slots[np.uint32(ends[onward])]
                if slot:
                    own, value = np.uint64(slot - 1), values[onward]
                    for column in range(width):
                        sums[own, column] += weights[entry, column] * value
                    sums[own, width] = max(sums[own, width], weights[entry, 0] * value)
        for pair in range(first, last):  # a pair that was asked for twice has one slot
            filled = slots[targets[pair]] - 1
            for column in range(width + 1 if filled != pair else 0):
                sums[pair, column] = sums[filled, column]
        for pair in range(first, last):
            slots[targets[pair]] = 0
        first = last
    return sums


@kernel
def row_products(
    offsets: Int64s, columns: Int32s, values: Floats, width: int, sources: Int32s, targets: Int32s
) -> np.ndarray:
    """The dot products of pairs of rows of one sparse matrix. A source's pairs should stand together."""
    dots, dense, current = np.empty(len(sources), np.float32), np.zeros(width, np.float32), 0
    for pair, source in enumerate(sources):
        if source != current or not pair:
            for entry in range(offsets[current], offsets[current + 1]):
                dense[columns[entry]] = 0
            for entry in range(offsets[source], offsets[source + 1]):
                dense[columns[entry]] = values[entry]
            current = source
        total = np.float32(0)
        for entry in range(np.uint64(offsets[targets[pair]]), np.uint64(offsets[targets[pair] + 1])):
            total += dense[np.uint32(columns[entry])] * values[entry]
        dots[pair] = total
    return dots
