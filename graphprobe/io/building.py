"""From the parts that were found to the fields of a `Graph`."""

from typing import Any, cast

import numpy as np

from graphprobe.data import Relations, Schema
from graphprobe.data.adjacency import pair_keys, simple_adjacency
from graphprobe.data.arrays import as_array, comes_from, is_table
from graphprobe.data.features import clean_features
from graphprobe.data.labels import clean_labels
from graphprobe.data.schema import ColumnRole
from graphprobe.data.splits import StoredEdgeSplit, clean_splits
from graphprobe.errors import InputError, require_count
from graphprobe.io.edges import (
    Ends,
    edge_array,
    is_adjacency,
    read_ends,
    require_in_range,
)
from graphprobe.io.node_count import count_nodes
from graphprobe.io.parts import SPLIT_PARTS, Choices, NodeData, Parts, Role

# Without a row for each node, numbers beyond this and far beyond the number of edges are ids, not row numbers.
_SPARSE_IDS = 100_000


def found_in_memory(parts: Parts, **given: Any) -> None:
    """Add features, labels and splits: tables to be joined, and arrays as they are."""
    for role, value in given.items():
        if value is None:
            continue
        if role in SPLIT_PARTS and comes_from(value, "pandas") and value.ndim == 1 and _lists_nodes(value):
            value = np.asarray(value)
        if is_table(value) or (role == "labels" and _holds_label_sets(value)):
            parts.to_join.append(NodeData(cast(Role, role), value, f"the {role} table"))
        elif role in SPLIT_PARTS:
            parts.splits[role] = value
        else:
            setattr(parts, role, value)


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


def build_fields(parts: Parts, choices: Choices, unlabelled: Any) -> dict[str, Any]:
    require_count("num_nodes", parts.num_nodes, least=0)
    if not is_table(parts.edges) and not isinstance(parts.edges, Ends):
        pairs = edge_array(parts.edges)
        parts.edges = pairs if _holds_ids(pairs, parts) else read_ends(pairs)
    if parts.to_join or not isinstance(parts.edges, Ends):
        from graphprobe.io.tables import join_tables

        join_tables(parts, choices, unlabelled)
    choices.refuse_waiting()

    ends = parts.edges
    features, filled = (None, 0) if parts.features is None else clean_features(parts.features)
    labels = None if parts.labels is None else clean_labels(parts.labels, unlabelled, parts.class_names)
    ids = None if parts.ids is None else _plain_ids(parts.ids)
    nodes = count_nodes(
        ends,
        {
            "num_nodes": parts.num_nodes,
            "features": None if features is None else features.shape[0],
            "labels": None if labels is None else len(labels.known),
            "ids": None if ids is None else len(ids),
        },
        [as_array(mask) for mask in parts.splits.values()],
    )
    width = 0 if features is None else features.shape[1]
    if parts.feature_names is not None and len(parts.feature_names) != width:
        raise InputError(f"There are {len(parts.feature_names)} feature names for {width} feature columns.")
    source, target, edge_split = _with_held_out(parts, nodes)
    require_in_range(source, target, nodes)
    simple = simple_adjacency(source, target, nodes)
    counts = parts.counts
    counts.update(weights=ends.weights, filled_values=filled)
    return {
        "relations": Relations.plain(*simple),
        "features": features,
        "labels": labels,
        "splits": clean_splits(parts.splits.get("train"), parts.splits.get("val"), parts.splits.get("test"), nodes),
        "edge_split": edge_split,
        "ids": ids,
        "schema": Schema(
            tuple(ColumnRole(o.source, o.part, o.use) for o in parts.origins),
            features=None if parts.feature_names is None else tuple(map(str, parts.feature_names)),
            label_candidates=tuple(parts.label_candidates if labels is None else ()),
        ),
        "cleaning": dict(+counts),
        "files": tuple(dict.fromkeys(parts.files)),
    }


def _holds_ids(pairs: Any, parts: Parts) -> bool:
    """Whether the ends are ids to be numbered, and not row numbers."""
    if is_adjacency(pairs) or pairs.size == 0:
        return False
    if pairs.dtype.kind in "OSUT":
        return True
    if any(stated is not None for stated in (parts.num_nodes, parts.features, parts.labels, parts.ids)):
        return False
    if any(is_table(data.content) for data in parts.to_join):
        return True
    return pairs.dtype.kind in "iuf" and pairs[:, :2].max() > max(_SPARSE_IDS, 10 * pairs.size) and not parts.splits


def _plain_ids(ids: Any) -> np.ndarray:
    """Numbers or text, which can be saved without pickling."""
    values = np.asarray(as_array(ids))
    if values.dtype.kind == "O":
        values = np.array(values.tolist()) if all(type(value) is int for value in values) else values
    values = values.astype(str) if values.dtype.kind in "OS" else values
    if values.ndim != 1:
        raise InputError(f"Node ids must be one value for each node, not of shape {values.shape}.")
    if not (values[1:] > values[:-1]).all():
        ordered = np.sort(values)
        if (repeats := ordered[1:][ordered[1:] == ordered[:-1]]).size:
            raise InputError(f"The node id {repeats[0].item()!r} is given twice. Each node needs its own.")
    return values


def _with_held_out(parts: Parts, nodes: int) -> tuple[np.ndarray, np.ndarray, StoredEdgeSplit | None]:
    """The edges of all three parts, and the stored link split."""
    source, target = parts.edges[:2]
    if not parts.held_out:
        return source, target, parts.edge_split
    require_in_range(source, target, nodes)
    pairs = {"val": np.empty((0, 2), np.int32), "test": np.empty((0, 2), np.int32)}
    for name, given in parts.held_out.items():
        first, second = read_ends(given)[:2]
        require_in_range(first, second, nodes)
        pairs[name] = np.column_stack([first, second]).astype(np.int32)
    held = np.concatenate([pairs["val"], pairs["test"]])
    for name in ("val", "test"):
        proper = pairs[name][pairs[name][:, 0] != pairs[name][:, 1]]
        pairs[name] = proper[np.sort(np.unique(pair_keys(*proper.T), return_index=True)[1])]
    keys = np.unique(pair_keys(*np.concatenate([pairs["val"], pairs["test"]]).T))
    parts.counts["held_out_in_training"] += int(np.isin(keys, pair_keys(source, target), kind="sort").sum())
    return np.concatenate([source, held[:, 0]]), np.concatenate([target, held[:, 1]]), StoredEdgeSplit(**pairs)
