"""The graph that every command works on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from graphprobe.errors import InputError
from graphprobe.graph.building import build_fields, found_in_memory
from graphprobe.graph.edges import MAX_NODES
from graphprobe.graph.features import Features
from graphprobe.graph.labels import Labels
from graphprobe.graph.parts import Choices, Origin, Parts, listing
from graphprobe.graph.splits import NodeSplits, SplitChoice, StoredEdgeSplit
from graphprobe.graph.summary import GraphSummary


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """A simple, undirected, unweighted graph, with optional features, labels and splits.

    Build one with `Graph.from_edges` or `graphprobe.load`; the constructor itself checks nothing.
    """

    indptr: np.ndarray  # int64 CSR offsets
    indices: np.ndarray  # int32 neighbours, sorted within each row; each edge appears in both directions
    features: Features | None = None
    labels: Labels | None = None
    splits: NodeSplits | None = None
    edge_split: StoredEdgeSplit | None = None
    ids: np.ndarray | None = None  # the user's node ids, where they are not the row numbers
    feature_names: tuple[str, ...] | None = None
    dropped: Mapping[str, int] = field(default_factory=dict)  # counts of what was dropped, merged or filled
    files: tuple[Path, ...] = ()  # every file that was read; none of them may be overwritten
    origins: tuple[Origin, ...] = ()  # which columns and keys were used for what
    label_candidates: tuple[str, ...] = ()  # where there are no labels, the columns that could hold them
    source: str = "DATA"  # the data and its reading options, as words of a command line

    @classmethod
    def from_edges(
        cls,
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
        unlabelled: Any = -1,
    ) -> "Graph":
        """Clean and check a graph held in memory.

        `edges` is an (E, 2) or (2, E) array, a table with two columns of ids, or an adjacency matrix, from NumPy,
        SciPy, pandas or torch. Arrays have a row for each node number, or for each of `ids`. Tables, Series and
        dicts are joined by id.
        """
        parts = Parts(edges, num_nodes=num_nodes, ids=ids, class_names=class_names, feature_names=feature_names)
        found_in_memory(parts, features=features, labels=labels, train=train, val=val, test=test)
        return cls(**build_fields(parts, Choices(), unlabelled))

    @property
    def num_nodes(self) -> int:
        return len(self.indptr) - 1

    @property
    def num_edges(self) -> int:
        return len(self.indices) // 2

    @cached_property
    def degrees(self) -> np.ndarray:
        return np.diff(self.indptr)

    @property
    def node_ids(self) -> np.ndarray:
        return np.arange(self.num_nodes) if self.ids is None else self.ids

    @cached_property
    def adjacency(self) -> sp.csr_array:
        # Offsets of the neighbours' type keep SciPy from copying the neighbours.
        indptr = self.indptr.astype(np.int32) if len(self.indices) <= MAX_NODES else self.indptr
        ones = np.ones(len(self.indices), np.float32)
        return sp.csr_array((ones, self.indices, indptr), shape=(self.num_nodes, self.num_nodes))

    def edges(self) -> np.ndarray:
        """Each edge once, lower end first, in an array of shape (edges, 2)."""
        rows = np.repeat(np.arange(self.num_nodes, dtype=np.int32), self.degrees)
        upper = rows < self.indices
        return np.column_stack([rows[upper], self.indices[upper]])

    def split_number(self, split: SplitChoice) -> int | None:
        """The stored split that an option names, or None for all labels."""
        stored = 0 if self.splits is None else len(self.splits)
        if split is None or split == "none" or (split == "auto" and not stored):
            return None
        if split == "auto":
            return 0
        if not isinstance(split, Integral) or not 0 <= int(split) < stored:
            offer = f"splits 0 to {stored - 1}" if stored else "no stored splits"
            raise InputError(f"There is no split {split!r}: the data has {offer}. Use --split none for all labels.")
        return int(split)

    def visible_labels(self, split: SplitChoice) -> Labels:
        """The labels that a diagnostic may read: all of them, or a split's training and validation labels."""
        if self.labels is None or not self.labels.known.any():
            candidates = f" Candidate columns: {listing(self.label_candidates)}." if self.label_candidates else ""
            way_out = "Name them with --label-column" if candidates else "Give them with --nodes or --labels"
            raise InputError(f"The graph has no labels. {way_out}, or use --task link.{candidates}")
        number = self.split_number(split)
        if number is None or self.splits is None:
            return self.labels
        labels = self.labels.restrict(self.splits[number].visible)
        if not labels.known.any():
            raise InputError(f"Split {number} has no labelled node outside its test part. Use --split none.")
        return labels

    def summary(self) -> GraphSummary:
        labels = self.labels
        return GraphSummary(
            nodes=self.num_nodes,
            edges=self.num_edges,
            features=0 if self.features is None else self.features.shape[1],
            classes=0 if labels is None else len(labels.classes),
            labelled=0 if labels is None else int(np.count_nonzero(labels.known)),
            multilabel=labels is not None and labels.multilabel,
            dropped=dict(self.dropped),
        )

    def __repr__(self) -> str:
        return f"Graph({self.summary()})"
