"""Kernels that count the labels around each node.

Label sets are sparse bit rows: a node keeps only its non-zero 64-bit words, each beside its place in the row. That
is never more than the labels it carries, and never more than a plain bit row.
"""

import math
from typing import Annotated, Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from graphprobe.compute.jit import Int32s, Int64s, OutDoubleRows, OutInt32s, OutInt64s, array, inline, kernel
from graphprobe.compute.kernels import prefetch

Bools: TypeAlias = Annotated[np.ndarray, array(types.boolean)]
Words: TypeAlias = Annotated[np.ndarray, array(types.uint64, 2)]
OutWords: TypeAlias = Annotated[np.ndarray, array(types.uint64, 2, writable=True)]
OutDoubles: TypeAlias = Annotated[np.ndarray, array(types.float64, writable=True)]
_SCRATCH = [array(kind, writable=True) for kind in (types.uint8, *[types.uint64] * 4, types.float64)]
Scratch: TypeAlias = Annotated[tuple[np.ndarray, ...], types.Tuple(_SCRATCH)]

_BYTE_LIMIT = 255
_LOOKAHEAD = 8  # neighbours between asking for a label set and using it
_ONE = np.uint64(1)


@intrinsic
def _popcount(context: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@intrinsic
def _count_bits(context: Any, address: Any, word: Any) -> Any:
    """Add each bit of the word to one of the 64 bytes at the address. Numba does not vectorise this by itself."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        bits, counters = (ir.VectorType(ir.IntType(width), 64) for width in (1, 8))
        pointer = builder.inttoptr(arguments[0], counters.as_pointer())
        added = builder.zext(builder.bitcast(arguments[1], bits), counters)
        builder.store(builder.add(builder.load(pointer, align=1), added), pointer, align=1)

    return types.void(types.uint64, types.uint64), generate


@kernel
def class_pairs(
    indptr: Int64s,
    indices: Int32s,
    codes: Int32s,
    start: int,
    first: OutInt64s,
    following: OutInt64s,
    tally: OutInt64s,
    labelled: OutInt32s,
    alike: OutInt32s,
    counts: OutInt64s,
    columns: OutInt32s,
    offsets: OutInt64s,
) -> None:
    """For single labels. Per node from `start`: its `labelled` neighbours, and those `alike`. Then the counts of
    (own class, neighbour's class) as CSR parts, made one class at a time so that no classes x classes array exists.

    `first`, which starts at -1, and `following` chain the nodes of each class. `tally` starts at zero.
    """
    for node in range(start + len(following) - 1, start - 1, -1):
        if codes[node] >= 0:
            following[node - start], first[codes[node]] = first[codes[node]], node
    tally[0], used = 1, 0  # place 0 takes the unlabelled, which spares a branch
    for own in range(len(first)):
        node = first[own]
        while node >= 0:
            unlabelled_before, alike_before = tally[0], tally[own + 1]
            for entry in range(indptr[node], indptr[node + 1]):
                other = codes[np.uint64(indices[np.uint64(entry)])]
                columns[np.uint64(used)] = other
                used += tally[np.uint64(other + 1)] == 0
                tally[np.uint64(other + 1)] += 1
            labelled[node - start] = indptr[node + 1] - indptr[node] - (tally[0] - unlabelled_before)
            alike[node - start] = tally[own + 1] - alike_before
            node = following[node - start]
        for entry in range(offsets[own], used):
            counts[entry], tally[columns[entry] + 1] = tally[columns[entry] + 1], 0
        offsets[own + 1] = used


@kernel
def bit_rows(indptr: Int64s, indices: Int32s, offsets: OutInt64s, words: OutWords) -> None:
    """Fill in each node's offset into the words, and the words as (place, bits). Both start at zero."""
    used = 0
    for node in range(len(indptr) - 1):
        place = -1
        for entry in range(indptr[node], indptr[node + 1]):
            label = indices[entry]
            if label >> 6 != place:
                words[used, 0] = place = label >> 6
                used += 1
            words[used - 1, 1] |= _ONE << np.uint64(label & 63)
        offsets[node + 1] = used


@inline
def _toggle(row: Any, offsets: Any, words: Any, node: int) -> int:
    """Flip a node's labels in a plain bit row, and count them."""
    size = 0
    for entry in range(offsets[node], offsets[node + 1]):
        row[words[entry, 0]] ^= words[entry, 1]
        size += _popcount(words[entry, 1])
    return size


@kernel
def pair_jaccards(offsets: Int64s, words: Words, classes: int, left: Int64s, right: Int64s) -> np.ndarray:
    """The Jaccard index of each pair of nodes; NaN for two empty sets."""
    row, out = np.zeros(classes // 64 + 1, np.uint64), np.empty(len(left))
    for pair in range(len(left)):
        sizes, shared = _toggle(row, offsets, words, left[pair]), 0
        for entry in range(offsets[right[pair]], offsets[right[pair] + 1]):
            sizes += _popcount(words[entry, 1])
            shared += _popcount(words[entry, 1] & row[words[entry, 0]])
        out[pair] = shared / (sizes - shared)
        _toggle(row, offsets, words, left[pair])
    return out


def scratch_for(classes: int) -> tuple[np.ndarray, ...]:
    """The room in which `_survey` counts."""
    places = classes // 64 + 1
    bit_sets = (np.zeros(size, np.uint64) for size in (places, places + 1, places, classes + 1))
    return np.zeros(64 * places, np.uint8), *bit_sets, np.zeros(classes)


@inline
def _survey(rows: Any, node: int, scratch: Any) -> Any:
    """Count the labels of a node's neighbours into `tally`, which starts at zero, and list them in `found`.

    Returns how many were found, the labelled neighbours, and the number and sum of their defined Jaccard indices.
    A word's 64 labels are counted at once, in bytes, which are emptied into the tally before they can overflow.
    """
    indptr, indices, known, offsets, words = rows
    counters, seen, places, row, found, tally = scratch
    size = _toggle(row, offsets, words, node)
    distinct, labelled, compared, overlap = 0, 0, 0, 0.0
    for first in range(indptr[node], indptr[node + 1], _BYTE_LIMIT):
        touched, end = 0, indptr[node + 1]
        for at in range(first, first + _BYTE_LIMIT if first + _BYTE_LIMIT < end else end):
            if at + _LOOKAHEAD < len(indices):
                prefetch(np.int64(words.ctypes.data) + 16 * offsets[np.uint64(indices[np.uint64(at + _LOOKAHEAD)])])
            other, union, shared = np.uint64(indices[np.uint64(at)]), size, 0
            for entry in range(offsets[other], offsets[other + _ONE]):
                place, bits = words[np.uint64(entry), 0], words[np.uint64(entry), 1]
                shared += _popcount(bits & row[place])
                union += _popcount(bits & ~row[place])
                places[np.uint64(touched)] = place
                touched += seen[place] == 0
                seen[place] |= bits
                _count_bits(counters.ctypes.data + np.uint64(64) * place, bits)
            labelled += known[other]
            compared += known[other] & (union > 0)
            overlap += shared / (union + (union == 0))
        for at in range(touched):
            place = places[at]
            bits, seen[place] = seen[place], 0
            for _ in range(_popcount(bits)):
                label = np.uint64(64 * np.int64(place) + _popcount(~bits & (bits - _ONE)))
                found[np.uint64(distinct)] = label
                distinct += tally[label] == 0
                tally[label] += counters[label]
                counters[label] = 0
                bits &= bits - _ONE
    _toggle(row, offsets, words, node)
    return distinct, labelled, compared, overlap


@kernel
def label_agreement(
    indptr: Int64s,
    indices: Int32s,
    label_indptr: Int64s,
    label_indices: Int32s,
    known: Bools,
    offsets: Int64s,
    words: Words,
    scratch: Scratch,
    start: int,
    labelled: OutInt32s,
    compared: OutInt32s,
    overlap: OutDoubles,
    sums: OutDoubleRows,
) -> None:
    """For label sets. Per node: its labelled neighbours, and the number and sum of its defined Jaccard indices.

    Then, in `sums`, per label: edge ends that carry it, edge ends where both nodes carry it, and the sum over nodes of
    the share of neighbours that differ from the node in it.
    """
    rows = indptr, indices, known, offsets, words
    _, _, _, _, found, tally = scratch
    for node in range(start, start + len(labelled)):
        if not known[node]:
            continue
        distinct, degree, defined, total = _survey(rows, node, scratch)
        labelled[node - start], compared[node - start], overlap[node - start] = degree, defined, total
        if degree == 0:
            continue
        for entry in range(label_indptr[node], label_indptr[node + 1]):
            label = label_indices[entry]
            sums[0, label] += degree
            sums[1, label] += tally[label]
            sums[2, label] += (degree - tally[label]) / degree
            tally[label] = 0
        for at in range(distinct):
            sums[2, found[at]] += tally[found[at]] / degree
            tally[found[at]] = 0


@kernel
def neighbourhood_sums(
    indptr: Int64s,
    indices: Int32s,
    label_indptr: Int64s,
    label_indices: Int32s,
    known: Bools,
    offsets: Int64s,
    words: Words,
    scratch: Scratch,
    start: int,
    sums: OutDoubleRows,
    weights: OutDoubles,
) -> None:
    """Per class, the weighted sum of its nodes' unit histograms of neighbouring labels; and each node's weight,
    which is one over its number of labels, or 0 where the histogram is empty.
    """
    rows = indptr, indices, known, offsets, words
    _, _, _, _, found, tally = scratch
    for node in range(start, start + len(weights)):
        own = label_indptr[node + 1] - label_indptr[node]
        distinct = _survey(rows, node, scratch)[0] if own else 0
        if distinct == 0:
            continue
        squares = 0.0
        for at in range(distinct):
            squares += tally[found[at]] * tally[found[at]]
        weights[node - start] = 1 / own
        scale = 1 / (own * math.sqrt(squares))
        for entry in range(label_indptr[node], label_indptr[node + 1]):
            row = np.uint32(label_indices[entry])
            if 6 * distinct > len(tally):  # the whole row, in vector instructions, is then cheaper
                for column in range(len(tally)):
                    sums[row, column] += scale * tally[column]
            else:
                for at in range(distinct):
                    sums[row, found[at]] += scale * tally[found[at]]
        for at in range(distinct):
            tally[found[at]] = 0
