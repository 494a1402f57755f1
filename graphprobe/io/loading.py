"""Choosing the reader for whatever the user has."""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict, Unpack, cast

import numpy as np
import scipy.sparse as sp

from graphprobe.data import Graph
from graphprobe.data.arrays import comes_from, is_table
from graphprobe.data.blocks import limited_to
from graphprobe.data.labels import without_class
from graphprobe.data.store import MANIFEST, read_store
from graphprobe.errors import InputError
from graphprobe.io.building import build_fields, found_in_memory
from graphprobe.io.contents import COLUMNAR
from graphprobe.io.edges import Ends
from graphprobe.io.folders import read_folder
from graphprobe.io.named_arrays import read_named_arrays
from graphprobe.io.opening import kind_of
from graphprobe.io.parts import Choices, NodeData, Parts, Role, flag
from graphprobe.io.single_files import add_node_file, read_file, read_object
from graphprobe.io.source import source_words

EXAMPLE_PREFIX = "example:"


class ReadOptions(TypedDict, total=False):
    """The keywords, common to every command, that say how to read the data."""

    nodes: Any
    labels: Any
    features: Any
    label_column: Any
    id_column: Any
    edge_columns: Any
    ignore_columns: Any
    header: bool | str | None
    multilabel: bool | str | None
    unlabelled: Any


def load(data: Any, *, threads: int | None = None, **options: Unpack[ReadOptions]) -> Graph:
    """Read a graph from a file, a folder, an object in memory, or `example:SCENARIO`.

    `nodes`, `labels` and `features` are files, tables or arrays that go with it. The other options settle what the
    data leaves open; docs/input.md describes them. `threads` limits the cores that reading uses.
    """
    if unknown := sorted(set(options) - set(ReadOptions.__annotations__)):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
    with limited_to(threads):
        graph = _load(data, dict(options))
    return graph if graph is data else replace(graph, source=source_words(data, options))


def from_edges(
    edges: Any,
    features: Any = None,
    labels: Any = None,
    *,
    num_nodes: int | None = None,
    train: Any = None,
    val: Any = None,
    test: Any = None,
    ids: Any = None,
    class_names: Any = None,
    feature_names: Any = None,
    unlabelled: Any = -1,
) -> Graph:
    """Clean and check a graph held in memory."""
    parts = Parts(edges, num_nodes=num_nodes, ids=ids, class_names=class_names, feature_names=feature_names)
    found_in_memory(parts, features=features, labels=labels, train=train, val=val, test=test)
    return Graph(**build_fields(parts, Choices(), unlabelled))


Graph.from_edges = staticmethod(from_edges)


def _load(data: Any, options: dict[str, Any]) -> Graph:
    unlabelled = options.pop("unlabelled", -1)
    given = [name for name, value in options.items() if value is not None]
    given += [] if str(unlabelled) == "-1" else ["unlabelled"]
    if isinstance(data, str) and data.startswith(EXAMPLE_PREFIX):
        from graphprobe.synthetic import generate

        data = generate(data.removeprefix(EXAMPLE_PREFIX))
    if isinstance(data, Graph) and not given:
        return data
    choices, parts = Choices(**options), Parts(None)
    if isinstance(data, str | os.PathLike):
        path = _existing(data)
        if os.path.isfile(path / MANIFEST):
            return _load_store(path, given)
        (read_folder if path.is_dir() and kind_of(path) not in COLUMNAR else read_file)(path, choices, parts)
    elif isinstance(data, Graph):
        parts = _taken_apart(data, choices, unlabelled)
    else:
        _read_in_memory(data, choices, parts)
    for role in ("nodes", "labels", "features"):
        if isinstance(value := choices.take(role), str | os.PathLike):
            add_node_file(_existing(value), role, parts)
        elif value is not None:
            parts.to_join.append(NodeData(cast(Role, role), value, f"the {role} given"))
    if choices.waiting("label_column") and str(choices.peek("label_column")).lower() == "none" and not parts.to_join:
        choices.take("label_column")
        parts.labels = None
    return Graph(**build_fields(parts, choices, unlabelled))


def _existing(name: Any) -> Path:
    path = Path(os.path.expanduser(name))
    if not str(name) or not os.path.exists(path):
        is_address = "://" in str(name)
        raise InputError(f"There is no file or folder {name}." + " Download it first." * is_address)
    return path


def _load_store(path: Path, given: list[str]) -> Graph:
    if given:
        raise InputError(f"{path} is a store, which is read as it is. Give {flag(given[0])} to `graphprobe convert`.")
    return read_store(path)


def _read_in_memory(data: Any, choices: Choices, parts: Parts) -> None:
    if comes_from(data, "networkx") and hasattr(data, "adj"):
        from graphprobe.io.graph_files import read_networkx

        read_networkx(data, "the NetworkX graph", parts)
    elif comes_from(data, "torch_geometric") and not hasattr(data, "shape"):
        read_named_arrays(_attributes(data), "the Data object", choices, parts)
    elif is_table(data) or sp.issparse(data) or comes_from(data, "torch_sparse") or hasattr(data, "__iter__"):
        read_object(data, f"the {type(data).__name__}", choices, parts)
    else:
        raise InputError(
            f"A {type(data).__name__} cannot be read as a graph. Give a path, a table or an array of edges, "
            "an adjacency matrix, a PyTorch Geometric Data or a NetworkX graph."
        )


def _attributes(data: Any) -> dict[str, Any]:
    if not hasattr(data, "to_dict"):  # a data set
        if len(data) != 1:
            raise InputError(f"The data set holds {len(data):,} graphs. Give one of them, such as dataset[0].")
        data = data[0]
    if hasattr(data, "to_homogeneous"):
        raise InputError("The graph is heterogeneous. Give `data.to_homogeneous()` instead.")
    return data.to_dict()


def _taken_apart(graph: Graph, choices: Choices, unlabelled: Any) -> Parts:
    """A built graph as parts again, so that options can apply to it."""
    labels = graph.labels
    if labels is not None and str(unlabelled) != "-1" and choices.peek("labels") is choices.peek("nodes") is None:
        if unlabelled is None or unlabelled == "none":
            raise InputError("This graph's labels have been read already. Give `unlabelled` when it is first loaded.")
        labels = without_class(labels, unlabelled)
    edges = graph.edges()
    return Parts(
        Ends(edges[:, 0], edges[:, 1], graph.num_nodes),
        graph.features,
        labels,
        splits={}
        if graph.splits is None
        else {part: list(np.asarray(masks)) for part, masks in vars(graph.splits).items()},
        edge_split=graph.edge_split,
        ids=graph.ids,
        feature_names=graph.feature_names,
        counts=Counter(graph.dropped),
        files=list(graph.files),
        label_candidates=list(graph.schema.label_candidates),
    )
