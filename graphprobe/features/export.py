"""`features`: a row of named graph features for each node."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from graphprobe import progress
from graphprobe.compute.machines import open_backend
from graphprobe.data import Graph, Labels, SplitChoice
from graphprobe.data.blocks import limited_to
from graphprobe.data.large_tables import empty_table
from graphprobe.errors import require_count
from graphprobe.features.column_values import column_values
from graphprobe.features.extractor import Extractor, load_feature_kernels, rows_of_kinds
from graphprobe.features.graph_columns import kinds_of, unique_names
from graphprobe.features.known import Known, label_values
from graphprobe.features.paths import Walker
from graphprobe.files import PathLike, check_folder, check_output, names_folder
from graphprobe.io import ReadOptions, load
from graphprobe.render.columns import COLUMN_SUFFIXES, write_columns, write_parts
from graphprobe.render.table import Table
from graphprobe.results import NOT_IN_JSON, Result, Run, id_columns
from graphprobe.tasks.horizons import remark_on_times, without_future
from graphprobe.tasks.node_splits import periods, split_nodes

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class FeatureTable(Result):
    """`columns` holds `id`, `kind` where the rows are of several kinds, and the features."""

    columns: Mapping[str, np.ndarray] = field(metadata=NOT_IN_JSON)
    sources: Mapping[str, tuple[str, ...]]  # of each feature
    labels_used: int

    def _on_simple_graph(self) -> bool:
        return False

    def headline(self) -> str:
        labels = f"the labels of {self.labels_used:,} nodes, cross-fitted" if self.labels_used else "no labels"
        return f"{len(self.sources):,} features for {len(self.columns['id']):,} nodes, with {labels}."

    def tables(self) -> list[Table]:
        counts = Counter(source for each in self.sources.values() for source in each or ("own",))
        return [Table("Columns by source", ("source", "columns"), list(counts.items()), "A column may have several.")]

    def to_frame(self, table: int = 0) -> "pd.DataFrame":
        """The features themselves."""
        import pandas as pd

        return pd.DataFrame(self.columns)


def graph_features(
    data: Any,
    *,
    output: PathLike | None = None,
    split: SplitChoice = "auto",
    seed: int = 0,
    threads: int | None = None,
    scheduler: Any = None,
    **reading: Unpack[ReadOptions],
) -> FeatureTable:
    """Features for each node of the kinds that have labels, or for every node where there are none.

    Neighbours' labels are those of the split's training part, or all where there is no split. No node's row holds its
    own label.

    Parameters
    ----------
    data
        A `Graph`, or anything that `load` reads.
    output
        A .parquet, .csv or .tsv file, or a new or empty folder for Parquet parts. A name without a suffix is a folder.
    split
        A stored split's number, or "time": only its training labels are used. By default the first stored split; "none"
        uses every label.
    seed
        The same seed gives the same result, whatever `threads` is.
    threads
        How many cores to use; all by default.
    scheduler
        A Dask scheduler's address, or a client. Its workers then take the means along the edges.
    **reading
        The options of `load`.

    Returns
    -------
    FeatureTable
        `to_frame` gives the features. Above 2 GiB, its `columns` are mapped from a temporary file.

    Examples
    --------
    >>> "neighbors.mean.log_degree" in graph_features("example:multilabel").sources
    True
    """
    require_count("seed", seed, least=0, most=2**63 - 1)
    graph = load(data, threads=threads, **reading)
    in_parts = output is not None and names_folder(output)
    if output is not None:
        check_folder(output) if in_parts else check_output(output, graph.files, COLUMN_SUFFIXES)
    with open_backend(threads, scheduler=scheduler) as backend:
        load_feature_kernels()
        run = Run(graph)
        known, labels = _known(graph, split, seed)
        if known is not None:
            graph = without_future(graph, split_nodes(graph, split, seed))
            if remark := remark_on_times(graph, split):
                progress.note(remark)
        rows = np.arange(graph.num_nodes) if known is None else rows_of_kinds(graph, kinds_of(graph, known.nodes))
        extractor, table = Extractor.fit(graph, rows, labels, readable=True)
        values = empty_table(len(rows), len(extractor.columns), "F", None if output is None else Path(output).parent)
        column_values(Walker(backend, graph), extractor.columns, table.values, known, rows, values)
    ids = id_columns(graph, rows, kind=len(kinds_of(graph, rows)) > 1)
    names = unique_names(extractor.columns)
    result = FeatureTable(
        columns=ids | dict(zip(names, values.T, strict=True)),
        sources={name: column.sources for name, column in zip(names, extractor.columns, strict=True)},
        labels_used=0 if known is None else len(known.nodes),
        **run.record(split=split, seed=seed),
    )
    if output is not None:
        with limited_to(threads):
            write_parts(result.columns, output) if in_parts else write_columns(result.columns, output, graph.files)
    return result


def _known(graph: Graph, split: SplitChoice, seed: int) -> tuple[Known | None, list[str]]:
    target = graph.numbers or graph.labels
    if target is None or not target.known.any():
        return None, []
    nodes, times = np.flatnonzero(target.known), None
    if graph.node_split(split) is not None:
        parts = split_nodes(graph, split, seed)
        nodes, times = parts.train, periods(graph, parts.train, parts.val, parts.name)
    if not len(nodes):
        return None, []
    if isinstance(target, Labels):
        target = target.restrict(np.bincount(nodes, minlength=graph.num_nodes) > 0)
        values, names = label_values(target.matrix[nodes], target.classes.tolist(), target.multilabel)
    else:
        values, names = label_values(target.values[nodes], None, False)
    return Known.draw(nodes, values, seed, times), names
