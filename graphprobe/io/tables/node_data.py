"""Taking the splits, the target, the times and the features from tables whose rows have been matched to nodes."""

from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import scipy.sparse as sp

from graphprobe.data import Labels, NodeKinds, Numbers
from graphprobe.data.arrays import is_binary
from graphprobe.data.features import float_matrix
from graphprobe.data.schema import ASKED, UNUSED
from graphprobe.data.splits import clean_splits
from graphprobe.errors import InputError, listing, option
from graphprobe.io.names import LABEL_NAMES, key, original, words
from graphprobe.io.raw import SPLIT_PARTS, RawGraph
from graphprobe.io.tables import cells
from graphprobe.io.tables.feature_columns import Block, encode_columns, encode_entries, side_by_side
from graphprobe.io.tables.label_columns import (
    candidates,
    captions,
    find_labels,
    named_labels,
    read_labels,
    repeats_label,
)
from graphprobe.io.tables.node_rows import NodeRows
from graphprobe.io.tables.roles import Roles
from graphprobe.io.tables.split_columns import find_splits
from graphprobe.io.tables.table import Column
from graphprobe.io.tables.times import take_time
from graphprobe.io.targets import read_target

_ABOUT_NODES = ("labels", "nodes", "features")  # in the order in which they are searched for labels
# Where fewer nodes than this have a second row, a mistake is as likely as multi-label data.
_RARELY_REPEATED = 0.05


def take_node_data(
    tables: list[NodeRows], raw: RawGraph, ids: Column, kinds: NodeKinds | None, first: int, is_open: bool
) -> None:
    """The arrays that `raw` has already are about its `first` nodes. Edges that are `is_open` named their own nodes."""
    own = NodeRows("nodes", "the graph", None, np.arange(first), ids=ids)
    if raw.splits and first < len(ids):
        splits = clean_splits(raw.splits, first)
        raw.splits = {part: list(own.by_node(masks.T, "splits", False).T) for part, masks in vars(splits).items()}
    if raw.times is not None:
        raw.times = own.by_node(raw.times[:, None], "times", np.nan)[:, 0]
    _take_splits(tables, raw)
    about_nodes = [table for table in tables if table.role in _ABOUT_NODES]
    raw.labels = _take_target(sorted(about_nodes, key=lambda table: _ABOUT_NODES.index(table.role)), own, raw)
    for table in about_nodes:
        if table.roles and table.role == "nodes" and (times := take_time(table.roles)) is not None:
            by_node = np.full(len(ids), np.nan) if raw.times is None else raw.times
            np.fmin.at(by_node, table.nodes, times)
            raw.times = by_node
    _take_features(about_nodes, own, raw, kinds)
    for table in tables:
        if table.roles:
            table.roles.give(table.roles.free, UNUSED, f"a table of {table.role} gives nothing else")
            raw.counts["repeated_rows"] += 0 if table.is_long or " + " in table.name else len(table.repeats)
    if about_nodes and is_open:
        listed = np.any([table.row_of >= 0 for table in about_nodes], axis=0)
        raw.counts["absent_nodes"] += int(np.count_nonzero(_of_same_kinds(listed, kinds) & ~listed))


def _of_same_kinds(nodes: np.ndarray, kinds: NodeKinds | None) -> np.ndarray:
    """A mask of the nodes whose kind some node of this mask has."""
    return np.ones(len(nodes), bool) if kinds is None else np.isin(kinds.codes, np.unique(kinds.codes[nodes]))


def _take_splits(tables: list[NodeRows], raw: RawGraph) -> None:
    """Each file of splits adds its own. Tables of different roles repeat one another, and the last counts."""
    found: dict[tuple[str, str], list[np.ndarray]] = {}
    for table in tables:
        if (roles := table.roles) is None:
            continue
        is_lone_label = table.role == "labels" and [key(table.content.names[p]) for p in roles.open] in (
            ["label"],
            ["y"],
        )
        places, masks = find_splits(roles.table, [] if is_lone_label else roles.open)
        if table.role in SPLIT_PARTS:
            columns: list[Any] = [cells.plain_numbers(roles.table.columns[place]) for place in roles.free]
            if not columns or not all(map(is_binary, columns)):
                raise InputError(f"{table.name} must be a mask of true and false, or a list of node ids.")
            places, masks = roles.free, {table.role: [column == 1 for column in columns]}
        elif table.role == "split" and not places:
            raise InputError(f"{table.name} has no column of train, val and test. Add one, or rename the file.")
        roles.give(places, "split", "it says train, val or test")
        for part, rows in masks.items():
            found.setdefault((table.role, part), []).extend(table.by_node(np.array(rows).T, "splits", False).T)
    raw.splits |= {part: masks for (_, part), masks in found.items()}


def _take_target(tables: list[NodeRows], own: NodeRows, raw: RawGraph) -> Labels | Numbers | None:
    options, with_columns = raw.options, [table.roles for table in tables if table.roles]
    is_found = any(column.role == "label" and column.reason == ASKED for column in raw.columns)  # as a key of a file
    is_asked = any(roles.asked["label"] for roles in with_columns) and not is_found
    if options.is_none("label_column") and not is_asked:
        for roles in with_columns:
            roles.give(named_labels(roles.table, roles.open), UNUSED, "labels, and none were asked for")
        return None
    if options["label_column"] is not None and not is_asked and not is_found:
        offer = "; ".join(f"{roles.table.name} has {roles.table.title(roles.free, most=20)}" for roles in with_columns)
        way_out = (
            f"The data was read as edges. Give the table of nodes with {option('nodes')} or, if it is the only table, "
            f"relate its rows with {option('link_by')}"
        )
        raise InputError(f"There is no label column {options['label_column']!r}. {offer or way_out}.")
    for table in tables:
        if table.roles is None:
            if table.role == "labels" and not is_asked:
                raw.note(table.name, "all", "label", "given as labels")
                return _by_node(table, read_target(table.content, raw), raw)
        elif not is_found and (table.roles.asked["label"] or not is_asked):
            places = table.roles.choose("label", partial(find_labels, table.roles, table.role == "labels"))
            if places:
                return _target_in_columns(table, table.roles, places, with_columns)
    if raw.labels is not None:
        return _by_node(own, read_target(raw.labels, raw), raw)
    for table in tables:
        if table.role == "labels" and options["labels"] is not None and options["schema"] is None:
            raise InputError(f"{table.name} has no column of labels beside its ids and its split.")
        if table.role == "nodes" and table.roles:
            raw.label_candidates += candidates(table.content, table.roles.free)
    return None


def _target_in_columns(table: NodeRows, roles: Roles, places: list[int], everywhere: list[Roles]) -> Labels | Numbers:
    raw = roles.raw
    splits = clean_splits(raw.splits, len(table.ids))
    trained = np.ones(len(table.nodes), bool) if splits is None else splits[0].visible[table.nodes]
    target = _by_node(table, read_labels(roles.table, places, raw, trained), raw)
    names = [roles.table.names[place] for place in places]
    keys = {key(name) for name in names if not name.isdecimal()} - {"value"}
    for other in everywhere:
        other.give([p for p in other.open if original(other.table.names[p]) in keys], UNUSED, "the label again")
    telling = LABEL_NAMES | set(words(names[0]))  # as in `label_name` beside `label`, or `class` beside `churn`
    alike = [place for place in roles.open if len(places) == 1 and set(words(roles.table.names[place])) & telling]
    roles.give([p for p in alike if repeats_label(roles.table, p, places[0])], UNUSED, "the label again")
    return target


def _by_node(table: NodeRows, by_row: Labels | Numbers, raw: RawGraph) -> Labels | Numbers:
    if isinstance(by_row, Numbers):
        given = NodeRows(table.role, table.name, None, table.nodes[by_row.known], ids=table.ids)
        return Numbers(given.by_node(by_row.values[by_row.known, None], "targets", np.nan)[:, 0])
    rows, codes = by_row.pairs()
    known = np.zeros(len(table.ids), bool)
    known[table.nodes[by_row.known]] = True
    labels = Labels.from_pairs(table.nodes[rows], codes, by_row.classes, known)
    sizes = np.diff(labels.indptr)
    grown = np.unique(table.nodes[by_row.known & (np.diff(by_row.indptr) != sizes[table.nodes])])
    is_common = table.role == "labels" and len(grown) >= max(2, _RARELY_REPEATED * int(known.sum()))
    merges = raw.decide("multilabel", "labels", lambda: (is_common or None, "many nodes have several rows"))
    if len(grown) and not merges:
        own = listing(labels.classes[labels.indices[labels.indptr[grown[0]] : labels.indptr[grown[0] + 1]]])
        way_out = f"Keep one row for each node, or use {option('multilabel', 'yes')} if a node can have several labels."
        raise table.conflict(grown[0], f"labels: {own}", way_out)
    table.is_long = bool(len(grown))
    return labels


def _take_features(tables: list[NodeRows], own: NodeRows, raw: RawGraph, kinds: NodeKinds | None) -> None:
    tables = [table for table in tables if table.role != "labels"]
    is_kept = raw.features is not None and not any(table.role == "features" for table in tables)
    if is_kept and len(own.nodes) == len(own.ids) and not any(table.roles and table.roles.free for table in tables):
        return
    own.content, blocks = raw.features, []
    for table in [own] * is_kept + tables:
        if table.roles is None:
            found = [] if raw.options["feature_columns"] is not None else [_array_block(table, raw.feature_names)]
            raw.note(table.name, "all" * (table is not own and bool(found)), "feature", "given as features")
        elif len(table.repeats) and (entries := encode_entries(table.roles, table.nodes, len(table.ids))):
            table.is_long = True
            blocks.append(entries)
            continue
        else:
            table.roles.give(captions(table.content, table.roles.open), UNUSED, "a caption")
            found = encode_columns(table.roles)
        is_expected = _of_same_kinds(table.row_of >= 0, kinds)
        for is_sparse, run in groupby(found, lambda block: sp.issparse(block.values)):
            group = list(run)
            values = table.by_node(side_by_side([block.values for block in group]), "features", np.nan)
            # Cleaning counts the gaps of dense columns. A node of another kind is not missing any value.
            absent = (is_expected & (table.row_of < 0)).sum() if is_sparse else -(~is_expected).sum()
            raw.counts["filled_values"] += values.shape[1] * int(absent)
            blocks.append(Block(values, [name for block in group for name in block.names]))
    raw.features = side_by_side([block.values for block in blocks]) if blocks else None
    raw.feature_names = [name for block in blocks for name in block.names] or None


def _array_block(table: NodeRows, names: Any) -> Block:
    matrix, prefix = float_matrix(table.content), table.name if table.name.endswith(".x") else "x"
    is_named = names is not None and len(names) == matrix.shape[1]
    return Block(matrix, list(names) if is_named else [f"{prefix}[{place}]" for place in range(matrix.shape[1])])
