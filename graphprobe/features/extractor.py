"""Graph features that are fitted on one graph, and mean the same on a later one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphprobe.compute import kernels
from graphprobe.compute.backend import Backend
from graphprobe.compute.jit import load_kernels
from graphprobe.data import Graph
from graphprobe.features import summary_kernels
from graphprobe.features.column_values import column_values
from graphprobe.features.graph_columns import Column, graph_columns, kinds_of, own_columns
from graphprobe.features.known import Known
from graphprobe.features.node_table import NodeTable, TableEncoder
from graphprobe.features.paths import Walker

_FULL_WIDTH_UP_TO = 200_000  # nodes; a larger graph gives a model fewer columns, so that they fit in memory


@dataclass(frozen=True, eq=False)
class Extractor:
    encoder: TableEncoder
    columns: Sequence[Column]

    @classmethod
    def fit(
        cls, graph: Graph, nodes: np.ndarray, labels: Sequence[str], *, readable: bool = False, edges: bool = True
    ) -> tuple["Extractor", NodeTable]:
        """The columns for the kinds of `nodes`, whose `labels` have these names, and the graph's table."""
        share = 1 if readable else max(0.15, min(1, _FULL_WIDTH_UP_TO / graph.num_nodes))
        encoder = TableEncoder.fit(graph, readable=readable, share=share)
        table = encoder.transform(graph)
        further = graph_columns(graph, table, kinds_of(graph, nodes), labels, share) if edges else []
        return cls(encoder, own_columns(table) + further), table

    def values(
        self, backend: Backend, graph: Graph, known: Known | None, rows: np.ndarray, table: NodeTable | None = None
    ) -> np.ndarray:
        """A row for each of `rows`. `table` spares encoding the graph's features again."""
        table = table or self.encoder.transform(graph)
        return column_values(Walker(backend, graph), self.columns, table.values, known, rows)

    @classmethod
    def from_saved(cls, columns: Sequence[Any], state: Mapping[str, np.ndarray]) -> "Extractor":
        return cls(TableEncoder(state), [Column.from_json(column) for column in columns])


def rows_of_kinds(graph: Graph, kinds: frozenset[str]) -> np.ndarray:
    if graph.kinds is None:
        return np.arange(graph.num_nodes)
    codes = [code for code, name in enumerate(graph.kinds.names) if name in kinds]
    return np.flatnonzero(np.isin(graph.kinds.codes, codes))


def load_feature_kernels() -> None:
    load_kernels(kernels.product, summary_kernels)
