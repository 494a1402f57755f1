"""From rows of edges to a graph's relations, the kinds of its nodes, and its stored link split."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from graphprobe.data import Adjacency, NodeKinds, Relation, Relations, StoredEdgeSplit
from graphprobe.data.adjacency import pair_keys
from graphprobe.data.relations import NODE, joined, weighted_rows
from graphprobe.io import spilling
from graphprobe.io.direction import infer_direction, is_mirrored
from graphprobe.io.edge_rows import LINK_PARTS, EdgeRows
from graphprobe.io.raw import EdgeData, RawGraph
from graphprobe.io.sides import APART, node_kinds, share_nodes

_LINKED = LINK_PARTS[:3]


def settle_kinds(raw: RawGraph, nodes: int, tables: Iterable[np.ndarray] = ()) -> NodeKinds | None:
    """Split `raw.edges` into one entry for each relation, with the kinds at its ends."""
    pieces: dict[str, EdgeRows] = {}
    for rows, table_name in raw.edges:
        rows = rows if rows.kinds else replace(rows, kinds=_array_kinds(rows, table_name, raw))
        names_targets = rows.kinds[1] in ("target", table_name) and _have_own_targets(rows, nodes)
        for name, own in rows.by_relation(table_name):
            while name in pieces:
                name = f"{table_name}.{name}"
            pieces[name] = replace(own, kinds=(rows.kinds[0], name)) if names_targets else own
    groups: list[tuple[str, np.ndarray]] = []
    for rows in pieces.values():
        linked = rows.in_parts(*_LINKED)
        groups += zip(rows.kinds or (), (linked.source, linked.target), strict=True)
    kinds, kind_of = node_kinds([*groups, *raw.kinds.items()], tables, nodes)
    raw.edges = [
        EdgeData(replace(rows, kinds=tuple(kind_of[end] if kinds else NODE for end in rows.kinds or ())), name)  # type: ignore[arg-type]
        for name, rows in pieces.items()
    ]
    return kinds


def _array_kinds(rows: EdgeRows, name: str, raw: RawGraph) -> tuple[str, str]:
    def infer() -> tuple[bool, str]:
        linked = rows.in_parts(*_LINKED)
        if rows.nodes is None and not share_nodes(linked.source, linked.target):
            return True, APART
        return False, "both ends number the same nodes"

    return ("source", "target") if raw.decide("bipartite", name, infer) else (NODE, NODE)


def _have_own_targets(rows: EdgeRows, nodes: int) -> bool:
    """As where papers point to authors by one relation, and to subjects by another."""
    if rows.relations is None or len(rows.relation_names) < 2 or len(set(rows.kinds or ())) < 2:
        return False
    relation_of = np.zeros(nodes, rows.relations.dtype)
    relation_of[rows.target] = rows.relations
    return all((relation_of[rows.target[at]] == rows.relations[at]).all() for at in spilling.chunks(len(rows)))


def build_relations(raw: RawGraph, nodes: int) -> Relations:
    """From the settled `raw.edges`. Direction is judged by the training rows, as held-out ones are listed once."""
    relations = []
    for given, name in raw.edges:
        rows, training = given.in_parts(*_LINKED), given.in_parts("train")
        is_whole = len(raw.edges) == 1 and training is rows
        simple = cache(partial(_simple, training, nodes, is_whole))
        directed = raw.decide("directed", name, partial(infer_direction, training, simple))
        raw.counts["weights"] += weighted_rows(rows.amounts)
        is_bare = not directed and not rows.amounts and rows.times is None and rows.kinds == (NODE, NODE)
        if is_whole and is_bare and not simple()[1]["repeated_edges"]:
            return Relations(nodes, [Relation(simple()[0], name)], simple())
        if not directed and is_mirrored(training):
            is_twin = (rows.source > rows.target) & (True if rows.parts is None else rows.parts == 0)
            rows = rows.take(~is_twin)
            raw.counts["merged_directions"] += 0 if is_whole else int(np.count_nonzero(is_twin))
            if is_whole:
                simple()  # its counts are of the rows as given
        pairs = spilling.as_int32(rows.source), spilling.as_int32(rows.target)
        relations.append(Relation(pairs, name, directed, rows.kinds, rows.amounts, rows.times))
        if is_whole and simple.cache_info().currsize:
            return Relations(nodes, relations, simple())
    if spilling.is_active():
        source, target = map(spilling.concatenate, zip(*(relation.ends() for relation in relations), strict=True))
        return Relations(nodes, relations, spilling.simple_adjacency(source, target, nodes))
    return Relations(nodes, relations)


def _simple(rows: EdgeRows, nodes: int, is_whole: bool) -> tuple[Adjacency, dict[str, int]]:
    source, target = rows.source, rows.target
    if not is_whole and nodes > 4 * len(rows):  # a small relation is not worth an offset for every node
        present, places = np.unique(np.concatenate([source, target]), return_inverse=True)
        (source, target), nodes = places.reshape(2, -1), max(1, len(present))
    return spilling.simple_adjacency(source, target, nodes)


def stored_link_split(raw: RawGraph) -> StoredEdgeSplit | None:
    """Each held-out edge once, and the negatives as they were given."""
    tables: list[EdgeRows] = [data.content for data in raw.edges]
    if all(rows.parts is None for rows in tables):
        return raw.edge_split
    pairs = {}
    for part in LINK_PARTS[1:]:
        own = [rows.in_parts(part) for rows in tables if rows.parts is not None]
        pairs[part] = np.column_stack(joined([(rows.source, rows.target) for rows in own])).astype(np.int32)
    for part in ("val", "test"):
        proper = pairs[part][pairs[part][:, 0] != pairs[part][:, 1]]
        pairs[part] = proper[np.sort(np.unique(pair_keys(*proper.T), return_index=True)[1])]
    held = np.unique(pair_keys(*np.concatenate([pairs["val"], pairs["test"]]).T))
    is_trained = np.zeros(len(held), bool)
    for rows in tables if len(held) else ():
        for piece in map(rows.take, spilling.chunks(len(rows))):
            keys = pair_keys(piece.source, piece.target)
            keys = np.sort(keys if piece.parts is None else keys[piece.parts == 0])
            places = np.searchsorted(held, keys).clip(max=len(held) - 1)
            is_trained[places[held[places] == keys]] = True
    raw.counts["held_out_in_training"] += int(is_trained.sum())
    return StoredEdgeSplit(**{part: own for part, own in pairs.items() if len(own) or part in _LINKED})
