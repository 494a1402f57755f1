"""The neighbours that labelled nodes have by each relation and direction, one step away or else two."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from graphprobe.data import Adjacency, Graph

MOST_RELATIONS = 20
TWO_STEP_NOTE = "Two steps: no edge joins labelled nodes, so those that share a neighbour count as linked."
_MOST_PAIRS = 2**23
_FIRST_LOOK = 256  # labelled nodes, whose neighbours settle it on most graphs


class View(NamedTuple):
    relation: str
    direction: str
    steps: int
    direct: Adjacency
    labelled: Adjacency  # `direct`, or the two-step neighbours


def has_views(graph: Graph, known: np.ndarray) -> bool:
    """False for one undirected relation whose edges join labelled nodes: the simple graph says it all."""
    return len(graph.relations.directions(2)) > 1 or not joins_labelled(graph.simple, known)


def relation_views(graph: Graph, known: np.ndarray, seed: int) -> Iterator[View]:
    """Those in which a labelled node has a neighbour."""
    for name, direction in graph.relations.directions(MOST_RELATIONS) if has_views(graph, known) else ():
        direct = graph.relations.view(name, direction)
        if joins_labelled(direct, known):
            yield View(name, direction, 1, direct, direct)
        elif direct.degrees[known].any():
            yield View(name, direction, 2, direct, two_steps(direct, known, seed))


def views_note(relations: int, steps: set[int]) -> str:
    left_out = f" Only the {MOST_RELATIONS} largest relations are shown." * (relations > MOST_RELATIONS)
    return f" {TWO_STEP_NOTE}" * (2 in steps) + left_out


def joins_labelled(adjacency: Adjacency, known: np.ndarray) -> bool:
    indptr, indices = adjacency.indptr, adjacency.indices
    if any(known[indices[indptr[node] : indptr[node + 1]]].any() for node in np.flatnonzero(known)[:_FIRST_LOOK]):
        return True
    return bool(known[indices[np.repeat(known, adjacency.degrees)]].any())


def two_steps(adjacency: Adjacency, known: np.ndarray, seed: int) -> Adjacency:
    """Links the labelled nodes that share a neighbour.

    Where the pairs are too many, each node is linked to a random few of those around the same hub.
    """
    members = np.repeat(np.flatnonzero(known).astype(np.int32), adjacency.degrees[known])
    middles = adjacency.indices[np.repeat(known, adjacency.degrees)].astype(np.int64)
    order = np.argsort(middles << 31 | np.random.default_rng([seed, 13]).integers(2**31, size=len(middles)))
    members, middles = members[order], middles[order]
    later = np.searchsorted(middles, middles, "right") - np.arange(len(middles)) - 1  # members of the same group
    pairs_up_to = np.cumsum(len(later) - np.cumsum(np.bincount(later)))
    partners = np.minimum(later, max(1, int(np.searchsorted(pairs_up_to, _MOST_PAIRS, "right"))))
    first = np.repeat(np.arange(len(members)), partners)
    second = first + 1 + np.arange(len(first)) - np.repeat(np.cumsum(partners) - partners, partners)
    return Adjacency.from_ends(members[first], members[second], adjacency.num_nodes)
