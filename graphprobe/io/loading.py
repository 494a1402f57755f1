"""Choosing the reader for whatever the user has."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import scipy.sparse as sp

from graphprobe.data import Adjacency, Graph, Labels
from graphprobe.data.arrays import comes_from, is_table
from graphprobe.data.blocks import limited_to
from graphprobe.data.chosen import choose_relation
from graphprobe.data.features import with_gaps
from graphprobe.data.labels import without_class
from graphprobe.data.relations import EDGES
from graphprobe.data.store import MANIFEST, read_store
from graphprobe.errors import InputError, option
from graphprobe.io.building import build_graph, found_in_memory
from graphprobe.io.contents import COLUMNAR, read_table
from graphprobe.io.edge_rows import EdgeRows
from graphprobe.io.folders import read_folder
from graphprobe.io.opening import kind_of
from graphprobe.io.options import Options, ReadOptions
from graphprobe.io.raw import EdgeData, NodeData, RawGraph, Role
from graphprobe.io.single_files import add_node_file, files_of, read_file, read_object

EXAMPLE_PREFIX = "example:"
_NODE_OPTIONS: tuple[Role, ...] = ("nodes", "labels", "features")


def load(data: Any, *, threads: int | None = None, **options: Unpack[ReadOptions]) -> Graph:
    """Read a graph from a file, a folder, an object in memory, or `example:SCENARIO`.

    Parameters
    ----------
    data
        A path, a table or array of edges, an adjacency matrix, a dict of arrays, or a PyTorch Geometric or NetworkX
        graph.
    threads
        How many cores to use; all by default.
    **options
        `nodes`, `edges`, `labels` and `features` are files, tables or arrays that go with the data, or lists of those.
        The others, such as `label_column`, `link_by` and `directed`, settle what the data leaves open. docs/input.md
        lists them all.

    Returns
    -------
    Graph
        Its `schema` gives the role of each column, and the reason.

    Examples
    --------
    >>> load([("ann", "bob"), ("bob", "cy")]).num_nodes
    3
    """
    given = Options.of(options)
    with limited_to(threads):
        graph = _load(data, given)
    if given["relation"] is not None:
        graph = choose_relation(graph, str(given["relation"]))
    return graph if graph is data else replace(graph, source=given.command_line(data))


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
    class_names: Sequence[Any] | None = None,
    feature_names: Sequence[str] | None = None,
    **options: Any,
) -> Graph:
    """Clean and check a graph held in memory. It is also `Graph.from_edges`.

    Arrays have a row for each node number, or for each of `ids`. Tables, Series and dicts are joined by id.

    Parameters
    ----------
    edges
        An (E, 2) or (2, E) array, a table with two columns of ids, or an adjacency matrix, from NumPy, SciPy, pandas or
        torch.
    features
        The nodes' own columns, dense or sparse.
    labels
        A class or a number for each node, or a 0/1 matrix for label sets.
    num_nodes
        How many nodes there are, if the last ones have no edge.
    train
        The training nodes, as a mask or a list.
    val
        The validation nodes, in the same form.
    test
        The test nodes, in the same form.
    ids
        The nodes' ids, in the order of the arrays' rows.
    class_names
        Names for the classes' numbers, or for the columns of a label matrix.
    feature_names
        Names for the columns of `features`.
    **options
        The options of `load`, such as `unlabelled` and `directed`.

    Returns
    -------
    Graph
        As from `load`.

    Examples
    --------
    >>> Graph.from_edges([(0, 1), (1, 2)], labels=["a", "b", "a"]).num_nodes
    3
    """
    raw = RawGraph(Options.of(options), [EdgeData(edges, EDGES)], num_nodes=num_nodes, ids=ids)
    raw.class_names, raw.feature_names = class_names, feature_names
    found_in_memory(raw, features=features, labels=labels, train=train, val=val, test=test)
    return load(_with_further_inputs(raw, EDGES), relation=raw.options["relation"])


Graph.from_edges = staticmethod(from_edges)


def _load(data: Any, options: Options) -> Graph:
    given = [
        name
        for name, value in options.given.items()
        if name != "relation" and (name, str(value)) != ("unlabelled", "-1")
    ]
    if isinstance(data, str) and data.startswith(EXAMPLE_PREFIX):
        from graphprobe.synthetic import generate

        data = generate(data.removeprefix(EXAMPLE_PREFIX))
    raw, name = RawGraph(options), EDGES
    if isinstance(data, Graph):
        if not given:
            return data
        raw = _taken_apart(data, options)
    elif isinstance(data, str | os.PathLike):
        path = _existing(data)
        if os.path.isfile(path / MANIFEST):
            if given:
                way_out = f"Give {option(given[0])} to `convert`, when the store is made."
                raise InputError(f"{path} is a store, which is read as it is. {way_out}")
            return read_store(path)
        is_folder = path.is_dir() and kind_of(path) not in COLUMNAR
        (read_folder if is_folder else read_file)(path, raw)
        name = EDGES if is_folder else _stem(path)
    else:
        _read_in_memory(data, raw)
    return _with_further_inputs(raw, name)


def _with_further_inputs(raw: RawGraph, name: str) -> Graph:
    """A relation is named after its file, unless it is the only one, or was when the schema was made.

    `name` is what DATA's would be called.
    """
    options = raw.options
    for role in _NODE_OPTIONS:
        for number, value in enumerate(values := options.inputs(role)):
            if isinstance(value, str | os.PathLike):
                add_node_file(_existing(value), role, raw)
            else:
                raw.to_join.append(NodeData(role, value, f"the {role} given" + f" ({number + 1})" * (len(values) > 1)))
    further = options.further_edges()
    is_alone = not (options["schema"].decided("name", EDGES) if options["schema"] else further or options["link_by"])
    if raw.edges and raw.edges[0].name == EDGES and not is_alone:
        raw.edges[0] = raw.edges[0]._replace(name=_after_file(name, EDGES, raw))
    for given_name, value in further:
        name = f"edges {len(raw.edges) + 1}"
        if isinstance(value, str | os.PathLike):
            raw.files += files_of(path := _existing(value))
            value, name = read_table(path, "edges"), given_name or _after_file(_stem(path), name, raw)
        raw.edges.append(EdgeData(value, given_name or name))
    return build_graph(raw)


def _after_file(stem: str, about: str, raw: RawGraph) -> str:
    return str(raw.decide("name", about, lambda: (stem, "after its file")))


def _stem(path: Path) -> str:
    return path.name.partition(".")[0] or path.name


def _existing(name: Any) -> Path:
    path = Path(os.path.expanduser(name))
    if not str(name) or not os.path.exists(path):
        is_address = "://" in str(name)
        raise InputError(f"There is no file or folder {name}." + " Download it first." * is_address)
    return path


def _read_in_memory(data: Any, raw: RawGraph) -> None:
    if comes_from(data, "networkx") and hasattr(data, "adj"):
        from graphprobe.io.graph_files import read_networkx

        read_networkx(data, "the NetworkX graph", raw)
    elif _is_geometric(data):
        read_object(_attributes(data), "the Data object", raw)
    elif isinstance(data, list | tuple) and data and all(map(_is_geometric, data)):
        read_object(list(map(_attributes, data)), "the Data objects", raw)
    elif is_table(data) or sp.issparse(data) or comes_from(data, "torch_sparse") or hasattr(data, "__iter__"):
        read_object(data, f"the {type(data).__name__}", raw)
    else:
        raise InputError(
            f"A {type(data).__name__} cannot be read as a graph. Give a path, a table or an array of edges, "
            "an adjacency matrix, a PyTorch Geometric Data or a NetworkX graph."
        )


def _is_geometric(data: Any) -> bool:
    return comes_from(data, "torch_geometric") and not hasattr(data, "shape")


def _attributes(data: Any) -> dict[Any, Any]:
    if not hasattr(data, "to_dict"):  # a data set
        if len(data) != 1:
            raise InputError(f"The data set holds {len(data):,} graphs. Give one of them, such as dataset[0].")
        data = data[0]
    return data.to_dict()


def _taken_apart(graph: Graph, options: Options) -> RawGraph:
    """A built graph as raw data again, so that options can apply to it."""
    is_plain = any(isinstance(relation.pairs, Adjacency) for relation in graph.relations)
    for name in ("bipartite", *["directed"] * is_plain, *["unlabelled"] * options.is_none("unlabelled")):
        if options[name] and (name != "unlabelled" or options["labels"] is options["nodes"] is None):
            raise InputError(f"This graph has been read already. Give {option(name)} when it is first loaded.")
    raw = RawGraph(options, ids=graph.ids, times=graph.times, files=list(graph.files))
    raw.features = None if graph.features is None else with_gaps(graph.features, graph.gaps)
    raw.labels, raw.feature_names = _target_again(graph, options), graph.feature_names
    raw.counts = Counter(graph.dropped if is_plain else graph.cleaning)
    raw.counts["weights"] = graph.dropped["weights"] * is_plain
    raw.counts["filled_values"] -= 0 if graph.gaps is None else graph.gaps.nnz  # they are counted again
    raw.columns, raw.label_candidates = list(graph.schema.columns), list(graph.schema.label_candidates)
    raw.numbered_kinds = graph.schema.numbered_kinds
    raw.decisions = [decision for decision in graph.schema.decisions if options[decision.option] is None]
    if graph.splits is not None:
        raw.splits = {part: list(np.asarray(masks)) for part, masks in vars(graph.splits).items()}
    if graph.kinds is not None:
        raw.kinds = {name: np.flatnonzero(graph.kinds.codes == code) for code, name in enumerate(graph.kinds.names)}
    for each in graph.relations:
        rows = EdgeRows(*each.ends(), each.amounts, each.times, directed=each.directed, kinds=each.kinds)
        raw.edges.append(EdgeData(replace(rows, nodes=graph.num_nodes), each.name))
    raw.edge_split = graph.edge_split
    return raw


def _target_again(graph: Graph, options: Options) -> Any:
    """The target as it is, or as values where an option has them read anew."""
    labels, marker = graph.labels, options["unlabelled"]
    if graph.numbers is not None:
        return graph.numbers if options["target"] is marker is None else graph.numbers.values
    if (
        isinstance(labels, Labels)
        and options["target"]
        and not labels.multilabel
        and labels.classes.dtype.kind in "iuf"
    ):
        return np.append(labels.classes, np.nan)[labels.codes]
    return labels if labels is None or str(marker) in ("None", "-1", "none") else without_class(labels, marker)
