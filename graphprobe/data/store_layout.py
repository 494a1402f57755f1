"""A graph as named arrays and a description that fits in JSON, and back. docs/scale.md gives the format."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
import scipy.sparse as sp

from graphprobe.data.adjacency import Adjacency
from graphprobe.data.graph import Graph, NodeKinds
from graphprobe.data.labels import Labels, Numbers
from graphprobe.data.relations import Relation, Relations
from graphprobe.data.schema import Schema
from graphprobe.data.splits import NodeSplits, StoredEdgeSplit


def take_apart(graph: Graph) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    simple, left_out = graph.relations.simple()
    arrays = {"indptr": simple.indptr, "indices": simple.indices, "ids": graph.ids, "times": graph.times}
    if isinstance(graph.features, sp.csr_array):
        arrays |= {f"features.{part}": getattr(graph.features, part) for part in ("data", "indices", "indptr")}
    else:
        arrays["features"] = graph.features
    if graph.gaps is not None:
        arrays |= {"gaps.indices": graph.gaps.indices, "gaps.indptr": graph.gaps.indptr}
    for name in ("labels", "numbers", "splits", "edge_split", "kinds"):
        if (group := getattr(graph, name)) is not None:
            arrays |= {f"{name}.{field.name}": getattr(group, field.name) for field in fields(group)}
    relations = []
    for number, relation in enumerate(graph.relations):
        described, own = _take_relation_apart(relation, simple)
        relations.append(described)
        arrays |= {f"relations.{number}.{name}": array for name, array in own.items()}
    description = {
        "relations": relations,
        "left_out": {name: int(count) for name, count in left_out.items()},
        "cleaning": {name: int(count) for name, count in graph.cleaning.items()},
        "features": 0 if graph.features is None else int(graph.features.shape[1]),
        "multilabel": graph.labels is not None and bool(graph.labels.multilabel),
        "kinds": None if graph.kinds is None else graph.kinds.names,
        "schema": graph.schema.to_dict(),
    }
    return description, {name: array for name, array in arrays.items() if isinstance(array, np.ndarray)}


def _take_relation_apart(relation: Relation, simple: Adjacency) -> tuple[dict[str, Any], dict[str, Any]]:
    pairs = relation.pairs
    arrays: dict[str, Any]
    if not isinstance(pairs, Adjacency):
        form, arrays = "rows", {"source": pairs[0], "target": pairs[1]}
    elif not pairs.directed and pairs.num_edges == simple.num_edges:  # a subset that is as large as the whole
        form, arrays = "simple", {}
    else:
        form = "directed adjacency" if pairs.directed else "adjacency"
        arrays = {"indptr": pairs.indptr, "indices": pairs.indices}
    arrays |= {f"amounts.{number}": amount for number, amount in enumerate(relation.amounts.values())}
    described = {
        "name": relation.name,
        "directed": bool(relation.directed),
        "kinds": relation.kinds,
        "pairs": form,
        "amounts": list(relation.amounts),
    }
    return described, arrays | {"times": relation.times}


def put_together(description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Graph:
    simple = Adjacency(arrays["indptr"], arrays["indices"])
    relations = [
        _put_relation_together(described, group_of(arrays, f"relations.{number}"), simple)
        for number, described in enumerate(description["relations"])
    ]
    sparse, labels, numbers, splits, edge_split, kinds = (
        group_of(arrays, name) for name in ("features", "labels", "numbers", "splits", "edge_split", "kinds")
    )
    features, gaps, shape = arrays.get("features"), None, (simple.num_nodes, description["features"])
    if missing := group_of(arrays, "gaps"):
        gaps = sp.csr_array((np.ones(len(missing["indices"]), bool), missing["indices"], missing["indptr"]), shape)
    if sparse:
        features = sp.csr_array((sparse["data"], sparse["indices"], sparse["indptr"]), shape)
    return Graph(
        Relations(simple.num_nodes, relations, (simple, description["left_out"])),
        features=features,
        gaps=gaps,
        labels=Labels(**labels, multilabel=description["multilabel"]) if labels else None,
        numbers=Numbers(**numbers) if numbers else None,
        splits=NodeSplits(**splits) if splits else None,
        edge_split=StoredEdgeSplit(**edge_split) if edge_split else None,
        ids=arrays.get("ids"),
        kinds=NodeKinds(tuple(description["kinds"]), **kinds) if kinds else None,
        times=arrays.get("times"),
        schema=Schema.from_dict(description["schema"]),
        cleaning=description["cleaning"],
    )


def _put_relation_together(described: Mapping[str, Any], own: Mapping[str, np.ndarray], simple: Adjacency) -> Relation:
    pairs: tuple[np.ndarray, np.ndarray] | Adjacency = simple
    if described["pairs"] == "rows":
        pairs = (own["source"], own["target"])
    elif described["pairs"] != "simple":
        pairs = Adjacency(own["indptr"], own["indices"], described["pairs"] == "directed adjacency")
    amounts = {name: own[f"amounts.{number}"] for number, name in enumerate(described["amounts"])}
    kinds = tuple(described["kinds"])
    return Relation(pairs, described["name"], described["directed"], kinds, amounts, own.get("times"))


def group_of(arrays: Mapping[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    """The arrays that are named `prefix.NAME`, by NAME."""
    return {name[len(prefix) + 1 :]: array for name, array in arrays.items() if name.startswith(f"{prefix}.")}
