"""Predictions under the user's ids, as columns and as a file."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from graphprobe.errors import InputError
from graphprobe.files import PathLike, check_output, writing
from graphprobe.graph import Graph
from graphprobe.links import is_edge
from graphprobe.models.tasks import LinkAnswers, LinkTask, NodeAnswers, NodeTask
from graphprobe.render.markup import inert

_SUFFIXES = (".csv", ".tsv", ".parquet")


def prediction_columns(
    graph: Graph, task: Any, answers: Any, predictions: np.ndarray, asked: np.ndarray | None
) -> dict[str, np.ndarray]:
    if isinstance(task, NodeTask):
        return _node_columns(task, answers, predictions)
    return _link_columns(graph, task, answers, predictions, asked)


def _node_columns(task: NodeTask, answers: NodeAnswers, probabilities: np.ndarray) -> dict[str, np.ndarray]:
    """A row for every node: its part of the split, the most likely class, and each class's probability."""
    parts = np.full(task.graph.num_nodes, "none", object)
    parts[task.train], parts[task.val], parts[answers.nodes] = "train", "validation", "test"
    columns = {"id": task.graph.node_ids, "part": parts}
    if not task.multilabel:
        columns["predicted"] = task.classes[probabilities.argmax(axis=1)]
    return columns | {f"p_{name}": probabilities[:, place] for place, name in enumerate(task.classes.tolist())}


def _link_columns(
    graph: Graph, task: LinkTask, answers: LinkAnswers, scores: np.ndarray, asked: np.ndarray | None
) -> dict[str, np.ndarray]:
    """The user's pairs as they were given or, without any, the test edges and their negatives."""
    places = np.concatenate([answers.edges, answers.negatives]) if asked is None else answers.asked
    pairs = task.pairs[places] if asked is None else asked
    source, target = graph.node_ids[pairs.T]
    return {"source": source, "target": target, "score": scores[places], "is_edge": is_edge(graph, pairs)}


def check_predictions(path: PathLike, inputs: Iterable[PathLike]) -> None:
    if check_output(path, inputs).suffix.lower() not in _SUFFIXES:
        raise InputError(f"The suffix of {path} implies no format for predictions. Use one of {', '.join(_SUFFIXES)}.")


def write_predictions(columns: Mapping[str, np.ndarray], path: PathLike, inputs: Iterable[PathLike]) -> None:
    import pyarrow as pa
    from pyarrow import csv, parquet

    suffix = Path(path).suffix.lower()

    def cells(values: np.ndarray) -> np.ndarray | list[str]:
        if values.dtype.kind in "biuf":
            return values
        text = map(str, values.tolist())
        return list(text if suffix == ".parquet" else map(inert, text))

    table = pa.table({name: cells(values) for name, values in columns.items()})
    with writing(path, inputs) as draft:
        if suffix == ".parquet":
            parquet.write_table(table, draft)
        else:
            csv.write_csv(table, draft, csv.WriteOptions(delimiter="\t" if suffix == ".tsv" else ","))
