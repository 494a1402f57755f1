"""Finding a graph among named arrays: an .npz, .mat or .pt file, a dict, or a PyTorch Geometric `Data`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp

from graphprobe.data.arrays import as_array, is_table, sparse_matrix
from graphprobe.errors import InputError
from graphprobe.io.building import found_in_memory
from graphprobe.io.edges import read_ends
from graphprobe.io.names import key, split_part, words
from graphprobe.io.parts import Choices, NodeData, Parts, listing

# For each use, the keys in order of preference.
_KEYS = {
    "edges": "edge_index edges edge_list edgelist edge links",
    "adjacency": "adj adjacency adj_matrix adjacency_matrix adj_t adj_full a network net homo w graph",
    "features": "x features node_features node_feat node_feats feat feats feature attr attr_matrix attributes attrb",
    "labels": "y labels label node_labels node_label group gnd class classes target targets",
    "ids": "node_ids ids node_id node_names",
    "class names": "class_names label_names",
    "feature names": "feature_names attr_names",
    "number of nodes": "num_nodes n_nodes num_nodes_list",
    "weights": "edge_weight edge_weights weights weight",
}
_SPLIT_KEYS = {"split", "splits", "split_idx"}
_END_KEYS = (("src", "dst"), ("source", "target"), ("sources", "targets"), ("senders", "receivers"), ("row", "col"))
_LINK_SPLIT_KEYS = {
    "val": "val_pos_edge_index",
    "test": "test_pos_edge_index",
    "val_negatives": "val_neg_edge_index",
    "test_negatives": "test_neg_edge_index",
}
# Facebook100 has no label of its own: each of these is a category, in which 0 means unknown.
_FACEBOOK_COLUMNS = ("status", "gender", "major", "second_major", "dorm", "year", "high_school")


class NamedArrays:
    """Hands out each array once, under any spelling of its key, and notes what it was used for."""

    def __init__(self, arrays: Mapping[Any, Any], source: str, parts: Parts) -> None:
        self.arrays, self.source, self.parts = arrays, source, parts
        self.free = {key(str(name)): name for name in arrays}

    def take(self, names: str, use: str) -> Any:
        """The first of these keys that is there, whole or as the parts of a sparse matrix."""
        for name in names.split():
            if name in self.free:
                stored = self.free.pop(name)
                if (value := self.arrays[stored]) is not None:
                    self.parts.note(self.source, str(stored), use)
                    return value
            if f"{name}_indptr" in self.free:
                return self.sparse(f"{name}_", use)
        return None

    def find(self, use: str) -> Any:
        return self.take(_KEYS[use], use)

    def sparse(self, prefix: str, use: str) -> Any:
        """A matrix from keys such as `adj_data`, `adj_indices` and so on. SciPy's `save_npz` uses no prefix."""
        fields = ("data", "indices", "indptr", "row", "col", "coords", "shape", "format", "is_array")
        stored = {field: self.free.pop(prefix + field) for field in fields if prefix + field in self.free}
        self.parts.note(self.source, listing(stored.values()), use)
        found = {field: as_array(self.arrays[name]) for field, name in stored.items()}
        found = {field: value if field == "coords" else np.ravel(value) for field, value in found.items()}
        layout = np.asarray(found.get("format", "csr")).astype(str).item()
        try:
            where = tuple(found["coords"]) if "coords" in found else None
            where = where or tuple(found[field] for field in (("row", "col") if "row" in found else fields[1:3]))
            shape = found["shape"] if "shape" in found or use != "adjacency" else (len(found["indptr"]) - 1,) * 2
        except KeyError as error:
            raise InputError(f"The sparse matrix in {self.source} lacks its key {prefix}{error.args[0]}.") from error
        return sparse_matrix(found.get("data"), where, shape, layout)

    def is_one_matrix(self) -> bool:
        return "format" in self.free or "indptr" in self.free

    def splits(self) -> dict[str, Any]:
        for name in sorted(_SPLIT_KEYS & set(self.free)):
            value = self.arrays[self.free[name]]
            if isinstance(value, Mapping):
                return NamedArrays(self.take(name, "split"), self.source, self.parts).splits()
            if np.ndim(value) == 1 and len(value) and isinstance(value[0], str):
                from graphprobe.io.tables.sheet import Sheet, as_column

                column = as_column(self.arrays[self.free.pop(name)])
                self.parts.to_join.append(
                    NodeData("split", Sheet(self.source, ["split"], [column], by_position=True), self.source)
                )
        found: dict[str, list[Any]] = {}
        for name in sorted(self.free, key=lambda name: [word.zfill(9) for word in words(name) if word.isdecimal()]):
            part = split_part(name)
            is_another_split = words(name)[-1:] != () and words(name)[-1].isdecimal()
            if part and (part not in found or is_another_split):
                value = self.take(name, f"split: {part}")
                if value is not None and not isinstance(value, Mapping):
                    found.setdefault(part, []).append(value)
        return {part: values[0] if len(values) == 1 else values for part, values in found.items()}


def read_named_arrays(arrays: Mapping[Any, Any], source: str, choices: Choices, parts: Parts) -> None:
    named = NamedArrays(arrays, source, parts)
    parts.edges = _edges(named)
    if (weights := named.take(_KEYS["weights"], "not used: edge weights")) is not None:
        parts.counts["weights"] += int(np.count_nonzero(np.asarray(as_array(weights)) != 1))
    for part, name in _LINK_SPLIT_KEYS.items():
        if (pairs := named.take(name, "link split")) is not None:
            parts.held_out[part] = _pairs(pairs)
    found_in_memory(parts, labels=_labels(named, choices), features=named.find("features"), **named.splits())
    if (ids := named.find("ids")) is not None:
        parts.ids = np.ravel(as_array(ids))
    if (nodes := named.find("number of nodes")) is not None:
        parts.num_nodes = _one_number(nodes, source)
    if (names := named.find("class names")) is not None and choices.peek("labels") is None:
        parts.class_names = np.ravel(names).tolist()
    if (names := named.find("feature names")) is not None and parts.features is not None:
        parts.feature_names = np.ravel(names).tolist()
    if "local_info" in named.free and parts.labels is None:
        parts.to_join += _facebook_tables(named, choices)
    unused = [str(name) for name in named.free.values()]
    parts.note(source, listing(unused), "not used")
    parts.label_candidates += [name for name in unused if parts.labels is None and "edge" not in name]


def _pairs(edge_index: Any) -> Any:
    """An `edge_index` has a column for each edge, even if there are two edges."""
    values = as_array(edge_index)
    return values.T if getattr(values, "shape", None) == (2, 2) else values


def _edges(named: NamedArrays) -> Any:
    if named.is_one_matrix():
        return named.sparse("", "adjacency")
    if (edges := named.take("edge_index train_pos_edge_index", "edges")) is not None:
        return _pairs(edges)
    if (edges := named.find("edges")) is not None:
        return edges
    if (matrix := named.find("adjacency")) is not None:
        matrix = matrix if is_table(matrix) else as_array(matrix)
        return read_ends(sp.coo_array(matrix)) if getattr(matrix, "shape", None) in ((2, 2), (3, 3)) else matrix
    for pair in _END_KEYS:
        if set(pair) <= set(named.free):
            source, target = (np.ravel(as_array(named.take(name, "edges"))) for name in pair)
            if len(source) != len(target):
                raise InputError(f"In {named.source}, {pair[0]} has {len(source)} values and {pair[1]} {len(target)}.")
            return np.column_stack([source, target])
    raise InputError(
        f"{named.source} has no edges: no key is named edge_index, edges, adj or A. "
        f"Its keys are: {listing(named.arrays, most=20) or 'none'}."
    )


def _labels(named: NamedArrays, choices: Choices) -> Any:
    wanted = choices.peek("label_column")
    if wanted is not None and choices.peek("labels") is None and key(str(wanted)) in named.free:
        return named.take(key(str(choices.take("label_column"))), "labels")
    labels = None if choices.peek("labels") is not None else named.find("labels")
    if wanted is None or choices.peek("labels") is not None or choices.peek("nodes") is not None:
        return labels
    if str(wanted).lower() == "none" and "local_info" not in named.free:
        choices.take("label_column")
    elif getattr(labels, "ndim", 0) == 2 and str(wanted).replace(",", "").isdecimal():
        labels = as_array(labels)
        named.parts.to_join.append(
            NodeData("labels", labels.toarray() if sp.issparse(labels) else labels, named.source)
        )
    elif "local_info" not in named.free:
        raise InputError(f"{named.source} has no key {wanted!r}. Its keys are: {listing(named.arrays, most=20)}.")
    return None


def _one_number(value: Any, source: str) -> int:
    numbers = np.ravel(as_array(value))
    if len(numbers) != 1 or numbers.dtype.kind not in "iuf" or numbers[0] % 1 != 0:
        raise InputError(f"The number of nodes in {source} must be one whole number. Several graphs cannot be read.")
    return int(numbers[0])


def _facebook_tables(named: NamedArrays, choices: Choices) -> list[NodeData]:
    import pyarrow as pa

    from graphprobe.io.tables import Sheet

    name = f"local_info in {named.source}"
    info = np.atleast_2d(as_array(named.arrays[named.free.pop("local_info")]))
    names = list(_FACEBOOK_COLUMNS) if info.shape[1] == len(_FACEBOOK_COLUMNS) else list(map(str, range(info.shape[1])))
    if choices.peek("label_column") is None and choices.peek("labels") is None:
        columns = (f"{place} or {names[place]} ({len(set(column))} values)" for place, column in enumerate(info.T))
        raise InputError(
            f"It is not clear which column of {name} is the label. Candidates: {listing(columns, most=20)}. "
            "Choose with --label-column (none reads no labels), and add --unlabelled 0 if 0 marks a missing value."
        )
    categories = [pa.array(column).dictionary_encode() for column in info.T]
    return [NodeData("nodes", Sheet(name, names, categories, by_position=True), name)]
