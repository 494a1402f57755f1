"""What was read, what was dropped, and what looks wrong."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Unpack

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from graphprobe.data import Graph, SplitChoice
from graphprobe.data.blocks import in_threads
from graphprobe.data.summary import CLEANING, counted
from graphprobe.diagnostics.inspect import contents
from graphprobe.diagnostics.inspect.problems import Problem, count_duplicates, find_problems, readable_labels
from graphprobe.errors import listing, option
from graphprobe.io import ReadOptions, load
from graphprobe.render.table import Table, cell_text
from graphprobe.results import Result, Run

_BLOCK_EDGES = 2**23


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Inspection(Result):
    """What `inspect` returns.

    Attributes
    ----------
    isolated_nodes, connected_components, largest_component, duplicate_nodes
        Counts. An isolated node is a component, and the first of a group of duplicates is not counted.
    degree, target
        The `mean`, `median` and `max` degree, and the `min`, `median` and `max` of a numeric target.
    classes, label_candidates
        The classes or, without labels, the columns that could hold them.
    splits, edge_split
        The sizes of `train`, `val` and `test`.
    relations, kinds
        Each relation's `name`, `source`, `target`, `rows`, `directed`, `amounts` and `timed`, and the size of each kind
        of node.
    sources
        The `source`, `part`, `use` and `reason` of each group of columns or keys.
    schema
        The `role` of each of the `columns`, the other `decisions`, and the names of the `features`.
    problems
        Each has a `kind`, a `count` and a `message`.
    graph
        Its `dropped` always counts `self_loops`, `repeated_edges`, `merged_directions` and `weights` other than 1,
        which the simple graph leaves out, and `filled_values`. Other cleaning is counted where it occurs.
    """

    isolated_nodes: int
    connected_components: int
    largest_component: int
    duplicate_nodes: int
    degree: Mapping[str, float]
    classes: Sequence[Any]
    label_candidates: Sequence[str]
    splits: Sequence[Mapping[str, int]]
    edge_split: Mapping[str, int] | None
    sources: Sequence[Mapping[str, str]]
    schema: Mapping[str, Any]
    relations: Sequence[Mapping[str, Any]]
    kinds: Mapping[str, int]
    target: Mapping[str, float] | None
    problems: Sequence[Problem]

    def headline(self) -> str:
        found = counted(len(self.problems), "problem") if self.problems else "no problems"
        return f"Read {self.graph.sizes()}; found {found}."

    def tables(self) -> list[Table]:
        graph = self.graph
        figures: list[tuple[str, Any]] = [
            ("nodes", graph.nodes),
            ("edges", graph.edges),
            ("features", graph.features),
            ("labels" if graph.multilabel else "classes", graph.classes),
            ("labelled nodes", graph.labelled),
            *((f"{name} degree", value) for name, value in self.degree.items()),
            ("isolated nodes", self.isolated_nodes),
            ("connected components", self.connected_components),
            ("nodes in the largest component", self.largest_component),
            ("duplicate nodes", self.duplicate_nodes),
        ]
        for key, count in graph.changes().items():
            verb, _, what = CLEANING.get(key, ("", "", key))
            figures.append((f"{verb}: {what}", count))
        note = self._label_note()
        if graph.line() != graph.line(on_simple_graph=False):
            note += " Amounts, repeats and direction are kept: the forecast, the graph features and auto use them."
        tables = [Table("The graph", ("figure", "value"), figures, note.strip())]
        if self.problems:
            tables.append(Table("Problems", ("problem", "what it means"), [(p.kind, p.message) for p in self.problems]))
        tables += contents.tables(self.relations, self.kinds, self.sources, self.schema["decisions"])
        sizes = [(str(number), *parts.values()) for number, parts in enumerate(self.splits)]
        sizes += [("links", *self.edge_split.values())] if self.edge_split else []
        if sizes:
            tables.append(Table("Stored splits", ("split", "train", "validation", "test"), sizes, screen_rows=10))
        return tables

    def _label_note(self) -> str:
        if self.target:
            return f"The target is a number: {listing(f'{name} {cell_text(v)}' for name, v in self.target.items())}."
        if self.classes:
            return f"{'Labels' if self.graph.multilabel else 'Classes'}: {listing(self.classes)}."
        candidates = listing(self.label_candidates, most=30)
        return f"Candidates for {option('label_column')}: {candidates}." if candidates else ""

    def _on_simple_graph(self) -> bool:
        return False  # the first table has those counts


def inspect(data: Any, *, split: SplitChoice = None, **reading: Unpack[ReadOptions]) -> Inspection:
    """Say what was read from the data, what cleaning it took, and what would spoil a benchmark on it.

    Parameters
    ----------
    data
        A `Graph`, or anything that `load` reads.
    split
        By default all labels are described. A stored split's number, or "time", leaves that split's test labels unread.
    **reading
        The options of `load`.

    Returns
    -------
    Inspection
        `schema` has the role of each column and the reason, and `problems` what looks wrong.

    Examples
    --------
    >>> inspect([("ann", "bob"), ("bob", "eve")]).graph.edges
    2
    """
    graph = load(data, **reading)
    run = Run(graph)
    labels, degrees, held = readable_labels(graph, split), graph.degrees, graph.edge_split

    def problems_and_duplicates() -> tuple[list[Problem], int]:
        duplicates = count_duplicates(graph, labels)
        return find_problems(graph, split, duplicates), duplicates[0]

    jobs: list[Callable[[], Any]] = [problems_and_duplicates, partial(component_sizes, graph)]
    (problems, duplicates), sizes = in_threads(operator.call, jobs)
    splits = [] if graph.splits is None else [graph.splits[number] for number in range(len(graph.splits))]
    edge_split = None
    if held is not None:
        held_out = len(np.unique(np.sort(np.concatenate([held.val, held.test])), axis=0))
        edge_split = {"train": graph.num_edges - held_out, "val": len(held.val), "test": len(held.test)}
    return Inspection(
        isolated_nodes=int(np.count_nonzero(degrees == 0)),
        connected_components=len(sizes),
        largest_component=int(sizes.max()),
        duplicate_nodes=duplicates,
        degree={"mean": float(degrees.mean()), "median": float(np.median(degrees)), "max": int(degrees.max())},
        classes=[] if labels is None else labels.classes.tolist(),
        label_candidates=graph.schema.label_candidates,
        splits=[{part: int(np.count_nonzero(mask)) for part, mask in one._asdict().items()} for one in splits],
        edge_split=edge_split,
        **contents.describe(graph, split),
        problems=problems,
        **run.record(split=graph.split_name(split)),
    )


def component_sizes(graph: Graph) -> np.ndarray:
    """Merges components a block of rows at a time, so that a memory-mapped graph is never copied whole."""
    component, count = np.arange(graph.num_nodes, dtype=np.int32), graph.num_nodes
    cuts = np.searchsorted(graph.simple.indptr, np.arange(0, len(graph.simple.indices), _BLOCK_EDGES), side="right") - 1
    for start, stop in zip(cuts, [*cuts[1:], graph.num_nodes], strict=False):
        rows = np.repeat(np.arange(start, stop, dtype=np.int32), graph.degrees[start:stop])
        columns = graph.simple.indices[graph.simple.indptr[start] : graph.simple.indptr[stop]]
        own, other = component[rows], component[columns]
        joins = (rows < columns) & (own != other)
        links = sp.coo_array((np.ones(np.count_nonzero(joins), bool), (own[joins], other[joins])), (count, count))
        count, merged = connected_components(links, directed=False)
        component = merged[component]
    return np.bincount(component)
