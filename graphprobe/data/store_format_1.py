"""Stores of format 1. They have no checksums, so their arrays are checked for all that the kernels rely on.

A fault is a ValueError.
"""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp

from graphprobe.data.blocks import BLOCK
from graphprobe.data.relations import EDGES, NODE
from graphprobe.data.schema import ColumnRole, Schema
from graphprobe.data.store_layout import group_of

_LEFT_OUT = ("self_loops", "repeated_edges", "merged_directions")


def upgraded(manifest: Mapping[str, Any]) -> dict[str, Any]:
    """The description that format 2 has for the same graph."""
    columns = []
    for source, name, use in manifest["origins"]:
        role, _, reason = use.partition(": ")
        columns.append(ColumnRole(source, name, role, reason))
    schema = Schema(tuple(columns), (), manifest["feature_names"], manifest["label_candidates"])
    dropped = {name: int(count) for name, count in manifest["dropped"].items()}
    return {
        "relations": [{"name": EDGES, "directed": False, "kinds": (NODE, NODE), "pairs": "simple", "amounts": []}],
        "left_out": {name: count for name, count in dropped.items() if name in _LEFT_OUT},
        "cleaning": {name: count for name, count in dropped.items() if name not in _LEFT_OUT},
        "features": manifest["features"],
        "multilabel": manifest["multilabel"],
        "schema": schema.to_dict(),
    }


def check_arrays(manifest: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    def array(name: str, shape: tuple[int | None, ...], *dtypes: type) -> np.ndarray:
        return _checked(name, arrays[name], shape, dtypes)

    indptr, indices = array("indptr", (None,), np.int64), array("indices", (None,), np.int32)
    nodes, width, names = len(indptr) - 1, manifest["features"], manifest["feature_names"]
    adjacency = _pattern("the adjacency", indptr, indices, nodes)
    unmatched = np.diff(indptr)  # any one wrong neighbour or offset upsets the counts
    for start in range(0, len(indices), BLOCK):
        np.subtract.at(unmatched, indices[start : start + BLOCK], 1)
    _require(not unmatched.any(), "the adjacency is not symmetric")
    if "ids" in arrays:
        array("ids", (nodes,))

    _require(names is None or len(names) == width, "the features and their names differ in number")
    if "features" in arrays:
        array("features", (nodes, width), np.float32)
    elif group_of(arrays, "features"):
        columns = array("features.indices", (None,), np.int32, np.int64)
        _pattern("the features", array("features.indptr", (nodes + 1,), np.int32, np.int64), columns, width)
        array("features.data", columns.shape, np.float32)

    if group_of(arrays, "labels"):
        offsets, known = array("labels.indptr", (nodes + 1,), np.int64), array("labels.known", (nodes,), bool)
        classes = array("labels.classes", (None,))
        _pattern("the labels", offsets, array("labels.indices", (None,), np.int32), len(classes))
        sizes = np.diff(offsets)
        agree = not sizes[~known].any() if manifest["multilabel"] else np.array_equal(sizes, known)
        _require(agree, "the labels disagree on which nodes are labelled")

    for part in group_of(arrays, "splits"):
        array(f"splits.{part}", (len(arrays["splits.train"]), nodes), bool)
    for part in group_of(arrays, "edge_split"):
        pairs = array(f"edge_split.{part}", (None, 2), np.int32, np.int64)
        _require(_in_range(pairs, nodes), f"edge_split.{part} names a node that does not exist")
        if part in ("val", "test"):
            proper = pairs[pairs[:, 0] != pairs[:, 1]]
            _require(
                not len(proper) or adjacency[tuple(proper.T)].all(),
                f"edge_split.{part} holds a pair that is not an edge",
            )


def _require(holds: Any, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def _in_range(values: np.ndarray, stop: int) -> bool:
    return not values.size or bool(values.min() >= 0 and values.max() < stop)


def _checked(name: str, array: np.ndarray, shape: tuple[int | None, ...], dtypes: tuple[type, ...]) -> np.ndarray:
    """None in `shape` is any length, and no `dtypes` is any type."""
    fits = array.ndim == len(shape) and all(want in (None, has) for want, has in zip(shape, array.shape, strict=True))
    _require(fits and array.flags.c_contiguous, f"{name} has shape {array.shape}")
    _require(not dtypes or array.dtype in dtypes, f"{name} has type {array.dtype}")
    if array.dtype == bool:
        _require(_in_range(array.view(np.uint8), 2), f"{name} holds more than true and false")
    elif array.dtype.kind == "U":
        code_points = array.view(f"{array.dtype.byteorder}u4")
        _require(_in_range(code_points, sys.maxunicode + 1), f"{name} holds something that is not text")
    elif np.float32 in dtypes:
        _require(np.isfinite(array.sum(dtype=np.float64)), f"{name} holds NaN or infinity")
    return array


def _pattern(name: str, indptr: np.ndarray, indices: np.ndarray, width: int) -> sp.csr_array:
    """A CSR matrix of ones, which must have sorted rows."""
    spans_all = len(indptr) and indptr[0] == 0 and indptr[-1] == len(indices)
    _require(spans_all and (indptr[1:] >= indptr[:-1]).all(), f"the offsets of {name} are out of order")
    _require(_in_range(indices, width), f"an index of {name} is out of range")
    offsets = indptr.astype(indices.dtype) if len(indices) < 2**31 else indptr  # or SciPy would copy the indices
    matrix = sp.csr_array((np.ones(len(indices), bool), indices, offsets), (len(indptr) - 1, width))
    _require(matrix.has_canonical_format, f"a row of {name} is out of order")
    return matrix
