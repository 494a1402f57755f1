"""The graph that every command works on."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from numbers import Integral
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp

from graphprobe.data.adjacency import Adjacency, pair_keys
from graphprobe.data.features import Features
from graphprobe.data.labels import Labels, Numbers
from graphprobe.data.relations import Relations, weighted_rows
from graphprobe.data.schema import ASKED, Schema
from graphprobe.data.splits import NodeSplit, NodeSplits, SplitChoice, SplitName, StoredEdgeSplit, split_by_time
from graphprobe.data.summary import ALWAYS_COUNTED, GraphSummary
from graphprobe.errors import InputError, listing, option


@dataclass(frozen=True, eq=False)
class NodeKinds:
    names: tuple[str, ...]
    codes: np.ndarray  # int16: each node's place in `names`


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """Nodes with optional features, a target and splits, and the relations between them.

    Build one with `Graph.from_edges` or `graphprobe.load`; the constructor itself checks nothing.
    """

    relations: Relations
    features: Features | None = None
    labels: Labels | None = None  # classes or label sets
    numbers: Numbers | None = None  # a numeric target, in place of labels
    splits: NodeSplits | None = None
    edge_split: StoredEdgeSplit | None = None
    ids: np.ndarray | None = None  # the user's node ids, where they are not the row numbers; two kinds may share one
    kinds: NodeKinds | None = None  # where there are several
    times: np.ndarray | None = None  # when each node appeared, like a relation's times
    schema: Schema = field(default_factory=Schema)
    cleaning: Mapping[str, int] = field(default_factory=dict)  # counts of what reading dropped, merged or filled
    files: tuple[Path, ...] = ()  # every file that was read; none of them may be overwritten
    source: str = "DATA"  # the data and its reading options, as words of a command line
    # True for each feature cell that holds its column's mean in place of a value, as do the cells of another kind.
    gaps: sp.csr_array | None = None

    from_edges: ClassVar[Callable[..., "Graph"]]  # reading is a higher layer's job, so `io.loading` supplies it

    @classmethod
    def plain(cls, simple: Adjacency, **fields: Any) -> "Graph":
        """A graph whose edges hold nothing but their ends."""
        return cls(Relations.plain(simple), **fields)

    @property
    def simple(self) -> Adjacency:
        """The simple undirected graph, on which the published measures are defined."""
        return self.relations.simple()[0]

    @property
    def num_nodes(self) -> int:
        return self.relations.num_nodes

    @property
    def num_edges(self) -> int:
        return self.simple.num_edges

    @property
    def degrees(self) -> np.ndarray:
        return self.simple.degrees

    def edges(self) -> np.ndarray:
        """Each edge of the simple graph once, lower end first, in an array of shape (edges, 2)."""
        return self.simple.edges()

    @property
    def node_ids(self) -> np.ndarray:
        return np.arange(self.num_nodes) if self.ids is None else self.ids

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        return self.schema.features

    @property
    def dropped(self) -> dict[str, int]:
        """Counts of what reading cleaned, and of what the simple graph leaves out."""
        counts = Counter(self.cleaning) + Counter(self.relations.simple()[1])
        return {key: int(counts[key]) for key in [*ALWAYS_COUNTED, *counts]}

    def only(self, name: str) -> "Graph":
        """The same nodes with one relation."""
        relation, held = self.relations[name], self.edge_split
        if len(self.relations) == 1:
            return self
        if held is not None:
            own = pair_keys(*relation.ends())
            val, test = (pairs[np.isin(pair_keys(*pairs.T), own)] for pairs in (held.val, held.test))
            held = replace(held, val=val, test=test) if len(val) or len(test) else None
        cleaning = {**self.cleaning, "merged_directions": 0, "weights": weighted_rows(relation.amounts)}
        return replace(self, relations=Relations(self.num_nodes, [relation]), edge_split=held, cleaning=cleaning)

    def node_times(self) -> np.ndarray:
        """Each node's own time, or else that of its first timed edge, or else NaN."""
        if self.times is not None and not np.isnan(self.times).any():
            return self.times
        first = self.first_seen()
        return first if self.times is None else np.where(np.isnan(self.times), first, self.times)

    def first_seen(self) -> np.ndarray:
        """The earlier of each node's own time and its first timed edge's. Its own may be that of a later snapshot."""
        first = np.full(self.num_nodes, np.nan) if self.times is None else self.times.astype(np.float64)
        for relation in self.relations:
            if relation.times is not None:
                for end in relation.ends():
                    np.fmin.at(first, end, relation.times)
        return first

    def split_name(self, split: SplitChoice) -> SplitName:
        return "time" if split == "time" else self.split_number(split)

    def node_split(self, split: SplitChoice) -> NodeSplit | None:
        """The split that an option names, stored or by time, or None for all labels."""
        if split == "time":
            return split_by_time(self.node_times(), self.visible_target(None).known)
        number = self.split_number(split)
        return None if number is None or self.splits is None else self.splits[number]

    def split_number(self, split: SplitChoice) -> int | None:
        """The stored split that an option names, or None for all labels."""
        stored = 0 if self.splits is None else len(self.splits)
        if split is None or split == "none" or (split == "auto" and not stored):
            return None
        if split == "auto":
            return 0
        if not isinstance(split, Integral) or not 0 <= int(split) < stored:
            offer = f"splits 0 to {stored - 1}" if stored else "no stored splits"
            way_out = f"Use {option('split', 'none')} for all labels."
            raise InputError(f"There is no split {split!r}: the data has {offer}. {way_out}")
        return int(split)

    def visible_target(self, split: SplitChoice) -> Labels | Numbers:
        """What a diagnostic may read of the target: all of it, or a split's training and validation part."""
        target = self.numbers or self.labels
        if target is None or not target.known.any():
            offer = self.schema.label_candidates
            candidates = f" Candidate columns: {listing(offer)}." if offer else ""
            way_out = f"Give them with {option('nodes')} or {option('labels')}"
            way_out = f"Name them with {option('label_column')}" if offer else way_out
            raise InputError(f"The graph has no labels. {way_out}, or use {option('task', 'link')}.{candidates}")
        if (parts := self.node_split(split)) is None:
            return target
        if self._has_sets_in_test_alone(parts):
            raise InputError(
                f"Only test nodes of split {self.split_name(split)} have several labels, so they would decide the "
                f"task. Give each one label, or use {option('multilabel', 'yes')}."
            )
        target = target.restrict(parts.visible)
        if not target.known.any():
            way_out = f"Use {option('split', 'none')}."
            raise InputError(f"Split {self.split_name(split)} has no labelled node outside its test part. {way_out}")
        return target

    def _has_sets_in_test_alone(self, parts: NodeSplit) -> bool:
        labels, decision = self.labels, self.schema.decided("multilabel")
        if labels is None or not labels.multilabel or (decision is not None and decision.reason == ASKED):
            return False
        return bool(labels.has_several.any()) and not labels.has_several[~parts.test].any()

    def visible_labels(self, split: SplitChoice) -> Labels:
        """The same, for what needs classes."""
        target = self.visible_target(split)
        if isinstance(target, Numbers):
            raise InputError(
                "The target is a number, and this needs classes. Cut it into ranges, read each value as a class "
                f"with {option('target', 'classes')}, or use {option('task', 'link')}."
            )
        return target

    def summary(self) -> GraphSummary:
        labels, target, marker = self.labels, self.labels or self.numbers, self.schema.decided("unlabelled")
        return GraphSummary(
            nodes=self.num_nodes,
            edges=self.num_edges,
            features=0 if self.features is None else self.features.shape[1],
            classes=0 if labels is None else len(labels.classes),
            labelled=0 if target is None else int(np.count_nonzero(target.known)),
            multilabel=labels is not None and labels.multilabel,
            dropped=self.dropped,
            numeric=self.numbers is not None,
            unlabelled=None if marker is None or marker.value == "none" else str(marker.value),
            directed=any(relation.directed for relation in self.relations),
            bipartite=self.relations.bipartite,
            relations=len(self.relations),
            timed=self.times is not None or any(relation.times is not None for relation in self.relations),
        )

    def __repr__(self) -> str:
        return f"Graph({self.summary()})"
