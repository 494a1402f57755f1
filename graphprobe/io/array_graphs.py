"""Finding a graph among named arrays: an .npz, .mat or .pt file, a dict, or a PyTorch Geometric `Data`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from graphprobe.data.adjacency import pair_keys
from graphprobe.data.arrays import as_array, is_table
from graphprobe.data.relations import EDGES
from graphprobe.data.schema import ASKED
from graphprobe.errors import InputError, listing, option
from graphprobe.io.building import found_in_memory
from graphprobe.io.edge_rows import MOST_RELATIONS, EdgeRows, as_amounts, edge_array, is_adjacency, read_rows
from graphprobe.io.named_arrays import NamedArrays
from graphprobe.io.names import key
from graphprobe.io.node_count import number_of_rows
from graphprobe.io.raw import EdgeData, NodeData, RawGraph

# For each use, the keys in order of preference.
KEYS = {
    "edges": "edge_index train_pos_edge_index edges edge_list edgelist edge links",
    "adjacency": "adj adjacency adj_matrix adjacency_matrix adj_t adj_full a network net homo w graph",
    "features": "x features node_features node_feat node_feats feat feats feature attr attr_matrix attributes attrb",
    "labels": "y labels label node_labels node_label group gnd class classes target targets",
    "ids": "node_ids ids node_id node_names",
    "class names": "class_names label_names",
    "feature names": "feature_names attr_names",
    "number of nodes": "num_nodes n_nodes num_nodes_list",
    "weights": "edge_weight edge_weights weights weight",
    "edge features": "edge_attr edge_feat edge_features msg",
    "relations": "edge_type edge_types edge_reltype relation",
    "edge times": "edge_time edge_times edge_year time timestamp t",
    "node times": "node_time node_year time",
}
END_KEYS = (("src", "dst"), ("source", "target"), ("sources", "targets"), ("senders", "receivers"), ("row", "col"))
_LINK_SPLIT_KEYS = {
    "val": "val_pos_edge_index",
    "test": "test_pos_edge_index",
    "val_negatives": "val_neg_edge_index",
    "test_negatives": "test_neg_edge_index",
}
# Facebook100 has no label of its own: each of these is a category, in which 0 means unknown.
_FACEBOOK_COLUMNS = ("status", "gender", "major", "second_major", "dorm", "year", "high_school")


def read_named_arrays(
    arrays: Mapping[Any, Any], source: str, raw: RawGraph, test: Mapping[Any, Any] | None = None
) -> None:
    """With `test`, the two are the validation and the test part that `RandomLinkSplit` made."""
    named = NamedArrays(arrays, source, raw)
    edges = _edges(named)
    found_in_memory(raw, labels=_labels(named), features=named.take(KEYS["features"], "feature"), **named.splits())
    if (ids := named.take(KEYS["ids"], "id")) is not None:
        raw.ids = np.ravel(as_array(ids))
    raw.num_nodes = stated_nodes(named)
    if (names := named.take(KEYS["class names"], "class names")) is not None and raw.options["labels"] is None:
        raw.class_names = np.ravel(names).tolist()
    if (names := named.take(KEYS["feature names"], "feature names")) is not None and raw.features is not None:
        raw.feature_names = np.ravel(names).tolist()
    if "local_info" in named.free and raw.labels is None:
        raw.to_join += _facebook_tables(named)
    if not is_table(edges) and not isinstance(edges, EdgeRows) and not is_adjacency(edges := edge_array(edges)):
        edges = _with_details_if_any(edges, named, test)
    raw.edges.append(EdgeData(edges, EDGES))
    if (nodes := raw.num_nodes or number_of_rows(raw.features) or number_of_rows(raw.labels)) is not None:
        raw.times = as_times(named.take_column("time_column", KEYS["node times"], "time", nodes))
    raw.label_candidates += [name for name in named.note_unused() if raw.labels is None and "edge" not in name]


def _with_details_if_any(pairs: np.ndarray, named: NamedArrays, test: Mapping[Any, Any] | None) -> Any:
    """Bare pairs stay an array, whose ends may yet turn out to be ids."""
    before = len(named.free)
    rows = with_details(EdgeRows(*pairs.T[:2]) if pairs.dtype.kind in "OSUT" else read_rows(pairs), named, test)
    return pairs if len(named.free) == before else rows


def with_details(rows: EdgeRows, named: NamedArrays, test: Mapping[Any, Any] | None) -> EdgeRows:
    """Add what the other keys say of these edges."""
    times = as_times(named.take_column("time_column", KEYS["edge times"], "time", len(rows)))
    rows = replace(rows, times=times)
    if (relations := named.take_column("relation_column", KEYS["relations"], "relation", len(rows))) is not None:
        names, codes = np.unique(relations.ravel(), return_inverse=True)
        if len(names) > MOST_RELATIONS or len(codes) != len(rows):
            raise InputError(f"{named.source} must give one relation for each edge, of at most {MOST_RELATIONS:,}.")
        rows = replace(rows, relations=codes.astype(np.int16), relation_names=list(map(str, names.tolist())))
    for name, keys in (("weight", KEYS["weights"]), ("edge_attr", KEYS["edge features"])):
        if (values := named.take_column("", keys, "amount", len(rows))) is not None and values.dtype.kind in "biuf":
            rows = replace(rows, amounts={**rows.amounts, **as_amounts(values, name)})
    stored = {part: named.take(name, "link split") for part, name in _LINK_SPLIT_KEYS.items()}
    held_out = {part: read_rows(edge_index(pairs)) for part, pairs in stored.items() if pairs is not None}
    if test is not None:
        held_out |= _supervised(named, "val") | _supervised(NamedArrays(test, named.source, named.raw), "test")
    elif "test" in (own := _supervised(named, "test")):  # one part alone: held out, unless it is the training part
        is_new = ~np.isin(pair_keys(own["test"].source, own["test"].target), pair_keys(rows.source, rows.target))
        held_out |= own if 2 * np.count_nonzero(is_new) > len(is_new) else {}
    return rows.with_held_out(held_out)


def _supervised(named: NamedArrays, part: str) -> dict[str, EdgeRows]:
    """The pairs that `RandomLinkSplit` gives one part to predict, and its negatives."""
    found = {
        part: named.take("edge_label_index pos_edge_label_index", "link split"),
        f"{part}_negatives": named.take("neg_edge_label_index", "link split"),
    }
    rows = {name: read_rows(edge_index(pairs)) for name, pairs in found.items() if pairs is not None}
    if part in rows and (labels := named.take_column("", "edge_label", "link split", len(rows[part]))) is not None:
        is_negative = labels.reshape(len(labels), -1).sum(axis=1) == 0
        if is_negative.any():
            whole = rows[part]
            rows = {part: whole.take(~is_negative), f"{part}_negatives": whole.take(is_negative)}
    return rows


def is_link_split(parts: Sequence[Any]) -> bool:
    """Whether these are the three `Data` or `HeteroData` that `RandomLinkSplit` returns, as dicts."""

    def is_supervised(arrays: Any) -> bool:
        return isinstance(arrays, Mapping) and any(
            "edge_label_index" in str(name) or (isinstance(name, tuple) and is_supervised(arrays[name]))
            for name in arrays
        )

    return len(parts) == 3 and all(map(is_supervised, parts))


def as_times(values: np.ndarray | None) -> np.ndarray | None:
    if values is None or values.size != len(values) or values.dtype.kind not in "iufM":
        return None
    is_dates = values.dtype.kind == "M"
    return ((values - np.datetime64(0, "s")) / np.timedelta64(1, "s") if is_dates else values).astype(float).ravel()


def edge_index(pairs: Any) -> Any:
    """An `edge_index` has a column for each edge, even if there are two edges."""
    values = as_array(pairs)
    return values.T if getattr(values, "shape", None) == (2, 2) else values


def _edges(named: NamedArrays) -> Any:
    if named.is_one_matrix():
        return named.sparse("", "edges")
    is_index = "edge_index" in named.free or "train_pos_edge_index" in named.free
    if (edges := named.take(KEYS["edges"], "edges")) is not None:
        return edge_index(edges) if is_index else edges
    is_transposed = "adj_t" in named.free
    if (matrix := named.take(KEYS["adjacency"], "edges")) is not None:
        matrix = matrix if is_table(matrix) else as_array(matrix)
        is_dense = isinstance(matrix, np.ndarray) and matrix.ndim == 2 and matrix.dtype.kind in "biuf"
        matrix = sp.coo_array(matrix) if is_dense and matrix.shape in ((2, 2), (3, 3)) else matrix
        return matrix.T if is_transposed and "adj_t" not in named.free and hasattr(matrix, "T") else matrix
    for pair in END_KEYS:
        if set(pair) <= set(named.free):
            source, target = (np.ravel(as_array(named.take(name, "edges"))) for name in pair)
            if len(source) != len(target):
                raise InputError(f"In {named.source}, {pair[0]} has {len(source)} values and {pair[1]} {len(target)}.")
            return np.column_stack([source, target])
    raise InputError(
        f"{named.source} has no edges: no key is named edge_index, edges, adj or A. "
        f"Its keys are: {listing(named.arrays, most=20) or 'none'}."
    )


def _labels(named: NamedArrays) -> Any:
    options = named.raw.options
    wanted = options["label_column"]
    if options["labels"] is not None:
        return None
    if wanted is not None and key(str(wanted)) in named.free:
        return named.take(key(str(wanted)), "label", ASKED)
    labels = named.take(KEYS["labels"], "label")
    if wanted is None or options["nodes"] is not None or options.is_none("label_column"):
        return labels
    if getattr(labels, "ndim", 0) == 2 and str(wanted).replace(",", "").isdecimal():
        labels = as_array(labels)
        named.raw.to_join.append(NodeData("labels", labels.toarray() if sp.issparse(labels) else labels, named.source))
    elif "local_info" not in named.free:
        raise InputError(f"{named.source} has no key {wanted!r}. Its keys are: {listing(named.arrays, most=20)}.")
    return None


def stated_nodes(named: NamedArrays) -> int | None:
    if (value := named.take(KEYS["number of nodes"], "number of nodes")) is None:
        return None
    numbers = np.ravel(as_array(value))
    if len(numbers) != 1 or numbers.dtype.kind not in "iuf" or numbers[0] % 1 != 0:
        raise InputError(f"The number of nodes in {named.source} must be one whole number, for one graph.")
    return int(numbers[0])


def _facebook_tables(named: NamedArrays) -> list[NodeData]:
    import pyarrow as pa

    from graphprobe.io.tables.table import Table

    name, options = f"local_info in {named.source}", named.raw.options
    info = np.atleast_2d(as_array(named.arrays[named.free.pop("local_info")]))
    names = list(_FACEBOOK_COLUMNS) if info.shape[1] == len(_FACEBOOK_COLUMNS) else list(map(str, range(info.shape[1])))
    if options["label_column"] is None and options["labels"] is None:
        columns = (f"{place} or {names[place]} ({len(set(column))} values)" for place, column in enumerate(info.T))
        raise InputError(
            f"It is not clear which column of {name} is the label. Candidates: {listing(columns, most=20)}. Choose "
            f"with {option('label_column')} (none reads no labels), and add {option('unlabelled', 0)} if 0 marks a gap."
        )
    categories = [pa.array(column).dictionary_encode() for column in info.T]
    return [NodeData("nodes", Table(name, names, categories, by_position=True), name)]
