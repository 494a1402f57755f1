"""The one pass over the edges from which every homophily measure follows."""

from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from graphprobe.compute.backend import Backend
from graphprobe.data import Adjacency, Labels
from graphprobe.diagnostics.labels import kernels
from graphprobe.diagnostics.labels.homophily_measures import EdgeCounts
from graphprobe.diagnostics.labels.sets import LabelSets


class NodeCounts(NamedTuple):
    """One value per node, all 0 for an unlabelled node."""

    labelled: np.ndarray  # labelled neighbours
    compared: np.ndarray  # those for which the Jaccard index is defined
    overlap: np.ndarray  # the sum of these indices; with one label a node, the neighbours of its own class


def count_classes(
    backend: Backend, adjacency: Adjacency, labels: Labels
) -> tuple[EdgeCounts, NodeCounts, sp.csr_array]:
    """For single labels. The last part is the class-pair matrix."""
    count = len(labels.classes)
    *by_node, partial = zip(*backend.scan(adjacency, _range_classes, labels.codes, count), strict=True)
    labelled, alike = map(np.concatenate, by_node)
    pairs = reduce(add, partial)
    pairs.sort_indices()
    linked = labelled > 0
    edges = EdgeCounts(
        nodes=labels.counts[None],
        linked=labels.counts[None] - np.bincount(labels.codes[labels.known & ~linked], minlength=count),
        ends=pairs.sum(axis=1)[None],
        alike=pairs.diagonal()[None],
        pairs=pairs.data[None],
        agreement=(alike / np.maximum(labelled, 1)).sum(keepdims=True),
    )
    return edges, NodeCounts(labelled, labelled, alike), pairs


def _range_classes(
    adjacency: Adjacency, start: int, stop: int, codes: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, sp.csr_array]:
    room = min(int(adjacency.indptr[stop] - adjacency.indptr[start]), count * count) + 1
    scratch = np.full(count, -1, np.int64), np.empty(stop - start, np.int64), np.zeros(count + 1, np.int64)
    labelled, alike = np.zeros((2, stop - start), np.int32)
    parts = counts, columns, offsets = np.empty(room, np.int64), np.empty(room, np.int32), np.zeros(count + 1, np.int64)
    kernels.class_pairs(adjacency.indptr, adjacency.indices, codes, start, *scratch, labelled, alike, *parts)
    used = offsets[-1]
    return labelled, alike, sp.csr_array((counts[:used].copy(), columns[:used].copy(), offsets), shape=(count, count))


def count_labels(
    backend: Backend, adjacency: Adjacency, labels: Labels, sets: LabelSets
) -> tuple[EdgeCounts, NodeCounts]:
    """For label sets, each label taken as two classes: with it, and without."""
    *by_node, partial = zip(*backend.scan(adjacency, _range_labels, sets), strict=True)
    nodes = NodeCounts(*map(np.concatenate, by_node))
    carrying, both, differing = reduce(add, partial)
    ends, linked = nodes.labelled.sum(dtype=np.int64), np.count_nonzero(nodes.labelled)
    alone = labels.indices[np.repeat(nodes.labelled == 0, np.diff(labels.indptr))]
    linked_carriers = labels.counts - np.bincount(alone, minlength=len(labels.classes))
    one, neither = carrying - both, ends - 2 * carrying + both
    edges = EdgeCounts(
        nodes=np.column_stack([labels.counts, np.count_nonzero(labels.known) - labels.counts]),
        linked=np.column_stack([linked_carriers, linked - linked_carriers]),
        ends=np.column_stack([carrying, ends - carrying]),
        alike=np.column_stack([both, neither]),
        pairs=np.column_stack([both, one, one, neither]),
        agreement=(linked - differing).clip(0),
    )
    return edges, nodes


def _range_labels(adjacency: Adjacency, start: int, stop: int, sets: LabelSets) -> tuple[np.ndarray, ...]:
    found = *np.zeros((2, stop - start), np.int32), np.zeros(stop - start), np.zeros((3, sets.classes))
    kernels.label_agreement(*sets.around(adjacency), start, *found)
    return found
