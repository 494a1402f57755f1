"""PyTorch Geometric's `HeteroData`, as its `to_dict` gives it. The kinds of node are numbered one after another."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from graphprobe.data.arrays import as_array
from graphprobe.data.features import clean_features, with_gaps
from graphprobe.data.schema import ASKED, UNUSED
from graphprobe.data.splits import clean_splits
from graphprobe.errors import InputError, listing, option
from graphprobe.io.array_graphs import KEYS, as_times, edge_index, stated_nodes, with_details
from graphprobe.io.edge_rows import EdgeRows, matrix_rows, read_rows, require_in_range
from graphprobe.io.named_arrays import NamedArrays
from graphprobe.io.names import key
from graphprobe.io.node_count import number_of_rows
from graphprobe.io.raw import EdgeData, NodeData, RawGraph


def is_hetero(arrays: Mapping[Any, Any]) -> bool:
    return any(isinstance(name, tuple) and len(name) == 3 for name in arrays)


def read_hetero(stores: Mapping[Any, Any], source: str, raw: RawGraph, test: Mapping[Any, Any] | None = None) -> None:
    relations = _relations(stores, source, raw, test or {})
    listed = [name for name in stores if isinstance(name, str) and name != "_global_store"]
    kinds = list(dict.fromkeys([*listed, *(kind for triple in relations for kind in triple[::2])]))
    nodes = {kind: NamedArrays(stores.get(kind, {}), f"{source}, {kind}", raw) for kind in kinds}
    labelled, label_key = _labelled_kind(nodes, source, raw)
    start, times = 0, {}
    for kind, named in nodes.items():
        features = named.take(KEYS["features"], "feature")
        labels = named.take(*label_key) if kind == labelled else None
        ends = [
            end
            for t, rows in relations.items()
            for k, end in zip(t[::2], (rows.source, rows.target), strict=True)
            if k == kind
        ]
        count = stated_nodes(named) or number_of_rows(features) or number_of_rows(labels)
        count = count or max((int(end.max(initial=-1)) + 1 for end in ends), default=0)
        for end in ends:
            require_in_range(end, end, count)
        raw.kinds[kind], start = start + np.arange(count), start + count
        # Cleaned once here, so that a matrix of mostly zeros is sparse before it gets the rows of the other kinds.
        if features is not None and (cleaned := clean_features(features)).features is not None:
            raw.to_join.append(NodeData("features", with_gaps(cleaned.features, cleaned.gaps), f"{kind}.x", kind))
        if labels is not None:
            raw.to_join.append(NodeData("labels", labels, f"{kind}.y", kind))
            raw.splits = _splits(named, raw.kinds[kind])
        if (own := as_times(named.take_column("time_column", KEYS["node times"], "time", count))) is not None:
            times[kind] = own
        named.note_unused()
    raw.ids = np.concatenate([np.arange(len(members)) for members in raw.kinds.values()])
    if times:
        raw.times = np.concatenate([times.get(kind, np.full(len(own), np.nan)) for kind, own in raw.kinds.items()])
    for triple, rows in relations.items():
        first, name, second = triple
        is_shared = sum(other[1] == name for other in relations) > 1
        sources, targets = raw.kinds[first][rows.source], raw.kinds[second][rows.target]
        rows = replace(rows, source=sources, target=targets, nodes=start, kinds=(first, second))
        raw.edges.append(EdgeData(rows, "__".join(triple) if is_shared else name))


def _relations(stores: Mapping[Any, Any], source: str, raw: RawGraph, test: Mapping[Any, Any]) -> dict[Any, EdgeRows]:
    """Without those that only repeat another back to front, as `ToUndirected` adds them."""
    found: dict[Any, EdgeRows] = {}
    for triple in (name for name in stores if isinstance(name, tuple)):
        named = NamedArrays(stores[triple], f"{source}, {'__'.join(triple)}", raw)
        if (pairs := named.take("edge_index", "edges")) is not None:
            rows = read_rows(edge_index(pairs))
        elif (matrix := named.take("adj_t", "edges")) is not None:
            rows = matrix_rows(as_array(matrix).T)
        else:
            raise InputError(f"{named.source} has no edge_index.")
        twins = (own for other, own in found.items() if other[::2] == triple[2::-2] and other[0] != other[2])
        if (triple[1].startswith("rev_") and (triple[2], triple[1][4:], triple[0]) in stores) or any(
            np.array_equal(_keys(own.in_parts("train")), _keys(replace(rows, source=rows.target, target=rows.source)))
            for own in twins
        ):
            raw.columns[-1] = replace(raw.columns[-1], role=UNUSED, reason="another relation, back to front")
            continue
        found[triple] = with_details(rows, named, test.get(triple))
        named.note_unused()
    return found


def _keys(rows: EdgeRows) -> np.ndarray:
    return np.sort(rows.source.astype(np.int64) << 32 | rows.target)


def _labelled_kind(nodes: Mapping[str, NamedArrays], source: str, raw: RawGraph) -> tuple[str | None, tuple[str, ...]]:
    """The kind that has the labels, and the arguments that take them. The option is KIND, KEY or KIND.KEY."""
    if raw.options.is_none("label_column") or raw.options["labels"] is not None:
        return None, ()
    wanted = raw.options["label_column"]
    kind, _, name = (wanted, "", "") if wanted in nodes else str(wanted or "").rpartition(".")
    keys = key(name) or KEYS["labels"]
    found = [own for own, named in nodes.items() if kind in ("", own) and set(keys.split()) & set(named.free)]
    if len(found) > 1:
        way_out = f"Choose one, as in {option('label_column', found[0])}."
        raise InputError(f"In {source}, several kinds of node have labels: {listing(found)}. {way_out}")
    return found[0] if found else None, (keys, "label", "its name" if wanted is None else ASKED)


def _splits(named: NamedArrays, members: np.ndarray) -> dict[str, Any]:
    """The kind's own splits, as lists of the whole graph's nodes."""
    given = named.splits()
    splits = clean_splits(given, len(members))
    return {} if splits is None else {part: [members[mask] for mask in masks] for part, masks in vars(splits).items()}
