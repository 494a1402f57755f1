"""Making a later graph fit what was fitted on an earlier one."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from graphprobe import progress
from graphprobe.data import Adjacency, Graph, Relations, Schema
from graphprobe.data.store import MANIFEST
from graphprobe.errors import InputError, listing
from graphprobe.io import load


def without_edges(graph: Graph) -> Graph:
    nothing = Adjacency(np.zeros(graph.num_nodes + 1, np.int64), np.empty(0, np.int32))
    return replace(graph, relations=Relations.plain(nothing))


def load_like(data: Any, schema: Schema, threads: int | None, reading: Mapping[str, Any]) -> Graph:
    """New data, read by an earlier graph's schema. A graph or a store with the same features is left as it is."""
    if not reading and (
        isinstance(data, Graph) or (isinstance(data, str | os.PathLike) and Path(data, MANIFEST).is_file())
    ):
        data = load(data)
        if data.feature_names == schema.features:
            return data
    return load(data, threads=threads, **{"schema": schema, **reading})


def shape_of(graph: Graph) -> dict[str, Any]:
    width = 0 if graph.features is None else graph.features.shape[1]
    return {"features": width, "relations": [relation.name for relation in graph.relations]}


def like_fitted(graph: Graph, shape: Mapping[str, Any]) -> Graph:
    """The graph without relations that were not there at fitting. Features of another width are refused."""
    found, fitted = shape_of(graph), shape["relations"]
    if found["features"] != shape["features"]:
        raise InputError(
            f"There were {shape['features']:,} features at fitting, and the data has {found['features']:,}."
        )
    if len(fitted) == len(graph.relations) == 1:  # its name may be that of a file, or none
        relations = [replace(relation, name=fitted[0]) for relation in graph.relations]
    else:
        relations = [relation for relation in graph.relations if relation.name in fitted]
    names = [relation.name for relation in relations]
    if not names:
        raise InputError(
            f"The relations at fitting were {listing(fitted)}, and the data has {listing(found['relations'])}."
        )
    if absent := set(fitted) - set(names):
        progress.note(f"The data has no edge of {listing(sorted(absent))}, which was there at fitting.")
    return graph if names == found["relations"] else replace(graph, relations=Relations(graph.num_nodes, relations))
