"""From what the readers found to a `Graph`."""

from dataclasses import replace
from typing import Any, cast

import numpy as np
import scipy.sparse as sp

from graphprobe.data import Graph, Labels, Numbers, Schema
from graphprobe.data.arrays import as_array, comes_from, is_table
from graphprobe.data.schema import ASKED
from graphprobe.data.splits import clean_splits
from graphprobe.errors import InputError, require_count
from graphprobe.io import spilling
from graphprobe.io.edge_rows import EdgeRows, edge_array, is_adjacency, matrix_rows, read_rows
from graphprobe.io.node_count import count_nodes, number_of_rows
from graphprobe.io.raw import SPLIT_PARTS, EdgeData, NodeData, RawGraph, Role
from graphprobe.io.relations import build_relations, settle_kinds, stored_link_split
from graphprobe.io.sides import share_nodes, spread
from graphprobe.io.targets import read_target, without_sets_of_test_nodes

# Without a row for each node, numbers beyond this and far beyond the number of edges are ids, not row numbers.
_SPARSE_IDS = 100_000
_YEAR = 365.2425 * 86_400


def found_in_memory(raw: RawGraph, **given: Any) -> None:
    """Add features, labels and splits: tables to be joined, and arrays as they are."""
    for role, value in given.items():
        if value is None:
            continue
        if role in SPLIT_PARTS and comes_from(value, "pandas") and value.ndim == 1 and _lists_nodes(value):
            value = np.asarray(value)
        if is_table(value) or (role == "labels" and _holds_label_sets(value)):
            raw.to_join.append(NodeData(cast(Role, role), value, f"the {role} table"))
        elif role in SPLIT_PARTS:
            raw.splits[role] = value
        else:
            setattr(raw, role, value)


def _lists_nodes(column: Any) -> bool:
    """A Series or an Index of ids, such as `frame.index[:100]`, is no mask to be joined."""
    return column.is_unique and not isinstance(next(iter(column), 0), bool | np.bool_)


def _holds_label_sets(labels: Any) -> bool:
    if not isinstance(labels, list | tuple) or not all(isinstance(row, list | tuple | set) for row in labels):
        return False
    is_matrix = len(set(map(len, labels))) == 1 and all(
        value in (0, 1, -1) or value != value for row in labels for value in row
    )
    return not is_matrix or any(isinstance(row, set) for row in labels)


def build_graph(raw: RawGraph) -> Graph:
    require_count("num_nodes", raw.num_nodes, least=0)
    if raw.edges and not is_table(raw.edges[0].content):
        raw.edges[0] = raw.edges[0]._replace(content=_numbered(raw.edges[0], raw))
    if raw.options.is_none("label_column"):
        raw.labels = None
    if raw.to_join or raw.options["link_by"] or not all(isinstance(data.content, EdgeRows) for data in raw.edges):
        from graphprobe.io.tables import join_tables

        kinds = join_tables(raw)
    else:
        raw.labels = None if raw.labels is None else read_target(raw.labels, raw)
        raw.num_nodes = count_nodes(raw)
        kinds = settle_kinds(raw, raw.num_nodes)
    nodes = cast(int, raw.num_nodes)
    features, gaps, names = _features(raw)
    _years_as_dates(raw)
    edge_split, relations = stored_link_split(raw), build_relations(raw, nodes)
    splits = clean_splits(raw.splits, nodes)
    if isinstance(raw.labels, Labels) and raw.labels.multilabel:
        raw.labels = without_sets_of_test_nodes(raw.labels, splits, raw)
    candidates = tuple(raw.label_candidates if raw.labels is None else ())
    schema = Schema(tuple(dict.fromkeys(raw.columns)), tuple(raw.decisions), names, candidates, raw.numbered_kinds)
    raw.options.require_applied(schema, raw.found)
    return Graph(
        relations,
        features,
        gaps=gaps,
        labels=raw.labels if isinstance(raw.labels, Labels) else None,
        numbers=raw.labels if isinstance(raw.labels, Numbers) else None,
        splits=splits,
        edge_split=edge_split,
        ids=None if raw.ids is None else _plain_ids(raw.ids, must_differ=kinds is None),
        kinds=kinds,
        times=raw.times,
        schema=schema,
        cleaning=dict(+raw.counts),
        files=tuple(dict.fromkeys(raw.files)),
    )


def _years_as_dates(raw: RawGraph) -> None:
    """The times of nodes and of relations are compared, so years become seconds where others are."""

    def dated(times: np.ndarray) -> np.ndarray:
        return (times - 1970) * _YEAR if np.fmin.reduce(times) >= 1000 and np.fmax.reduce(times) <= 2200 else times

    timed = [times for times in (raw.times, *(rows.times for rows, _ in raw.edges)) if times is not None and len(times)]
    if len(timed) > 1 and any((spread(times) > 3e8).any() for times in timed):
        raw.times = None if raw.times is None else dated(raw.times)
        for number, (rows, name) in enumerate(raw.edges):
            if rows.times is not None and len(rows):
                raw.edges[number] = EdgeData(replace(rows, times=dated(rows.times)), name)


def _numbered(data: EdgeData, raw: RawGraph) -> Any:
    """Rows of node numbers, or an array of ids that are yet to be numbered."""
    edges = data.content if isinstance(data.content, EdgeRows) else edge_array(data.content)
    if not isinstance(edges, EdgeRows) and not is_adjacency(edges):
        is_ids = edges.size and (raw.options["bipartite"] or _holds_ids(EdgeRows(*edges.T[:2]), raw))
        return edges if is_ids else read_rows(edges)
    if isinstance(edges, EdgeRows) and edges.nodes is edges.parts is None and _holds_ids(edges, raw):
        return _as_columns(edges)
    if not raw.options["bipartite"] or getattr(edges, "kinds", None):
        return read_rows(edges)
    rows = edges if isinstance(edges, EdgeRows) else matrix_rows(edges)
    if rows is edges and not share_nodes(rows.source, rows.target):
        return rows
    # Each side has its own numbers, and arrays of features or labels are about the first.
    raw.decide("bipartite", data.name, lambda: (True, ASKED))
    stated = number_of_rows(raw.features) or number_of_rows(raw.labels) or 0
    sources, targets = getattr(edges, "shape", None) or (max(rows.source.max() + 1, stated), rows.target.max() + 1)
    raw.kinds = {"source": np.arange(sources), "target": sources + np.arange(targets)}
    raw.ids, raw.num_nodes = np.append(np.arange(sources), np.arange(targets)), None
    arrays = {"features": raw.features, "labels": raw.labels}
    raw.to_join += [NodeData(cast(Role, role), own, role, "source") for role, own in arrays.items() if own is not None]
    raw.features = raw.labels = None
    if splits := clean_splits(raw.splits, sources):
        raw.splits = {part: list(map(np.flatnonzero, masks)) for part, masks in vars(splits).items()}
    return replace(rows, target=rows.target + sources, nodes=sources + targets, kinds=("source", "target"))


def _as_columns(rows: EdgeRows) -> dict[str, np.ndarray]:
    columns = {"source": rows.source, "target": rows.target, **rows.amounts}
    columns |= {} if rows.times is None else {"time": rows.times}
    return columns | ({} if rows.relations is None else {"relation": np.array(rows.relation_names)[rows.relations]})


def _holds_ids(rows: EdgeRows, raw: RawGraph) -> bool:
    """Whether the ends are ids to be numbered, and not row numbers."""
    if not len(rows) or rows.source.dtype.kind in "OSUT":
        return bool(len(rows))
    if any(stated is not None for stated in (raw.num_nodes, raw.features, raw.labels, raw.ids)):
        return False
    if len(raw.edges) > 1 or any(is_table(data.content) for data in raw.to_join):
        return True
    if raw.splits or rows.source.dtype.kind not in "iuf":
        return False
    return max(rows.source.max(), rows.target.max()) > max(_SPARSE_IDS, 20 * len(rows))


def _features(raw: RawGraph) -> tuple[Any, sp.csr_array | None, tuple[str, ...] | None]:
    """The clean matrix, its gaps and its names: those of the saved schema, if there is one."""
    features, filled, gaps = (None, 0, None) if raw.features is None else spilling.clean_features(raw.features)
    raw.counts["filled_values"] += filled
    names = None if raw.feature_names is None else tuple(map(str, raw.feature_names))
    width = 0 if features is None else features.shape[1]
    if names is not None and len(names) != width:
        raise InputError(f"There are {len(names)} feature names for {width} feature columns.")
    saved = (raw.options["schema"] or Schema()).features
    if saved is None or names is None or saved == names:
        return features, gaps, names
    # A category that is new has no column, and one that is absent has a column of zeros.
    place_of = {form(name): place for form in (str.casefold, str) for place, name in enumerate(saved)}
    places = np.array([place_of.get(name, place_of.get(name.casefold(), -1)) for name in names])
    own = np.flatnonzero(places >= 0)
    chooser = sp.csr_array((np.ones(len(own), np.float32), (own, places[own])), (width, len(saved)))
    gaps = None if gaps is None else (gaps @ chooser).astype(bool).sorted_indices()
    return spilling.clean_features(features @ chooser).features, gaps, saved


def _plain_ids(ids: Any, must_differ: bool) -> np.ndarray:
    """Numbers or text, which can be saved without pickling."""
    values = np.asarray(as_array(ids))
    if values.dtype.kind == "O":
        values = np.array(values.tolist()) if all(type(value) is int for value in values) else values
    values = values.astype(str) if values.dtype.kind in "OS" else values
    if values.ndim != 1:
        raise InputError(f"Node ids must be one value for each node, not of shape {values.shape}.")
    if must_differ and not (values[1:] > values[:-1]).all():
        ordered = np.sort(values)
        if (repeats := ordered[1:][ordered[1:] == ordered[:-1]]).size:
            raise InputError(f"The node id {repeats[0].item()!r} is given twice. Each node needs its own.")
    return values
