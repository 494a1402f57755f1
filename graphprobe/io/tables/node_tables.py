"""Taking labels, splits and features from tables whose rows have been matched to nodes."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import scipy.sparse as sp

from graphprobe.data.arrays import is_binary
from graphprobe.data.features import float_matrix
from graphprobe.data.labels import Labels, clean_labels
from graphprobe.errors import InputError
from graphprobe.io.names import key
from graphprobe.io.parts import SPLIT_PARTS, Choices, Parts, Role, listing
from graphprobe.io.tables import cells, lists
from graphprobe.io.tables.feature_columns import Block, encode, indicators, side_by_side
from graphprobe.io.tables.ids import number_ids
from graphprobe.io.tables.label_columns import candidates, find_labels, read_labels
from graphprobe.io.tables.sheet import Column, Sheet
from graphprobe.io.tables.split_columns import find_splits

# Where fewer nodes than this have a second row, a mistake is as likely as multi-label data.
_RARELY_REPEATED = 0.05


@dataclass(eq=False)
class NodeTable:
    """A sheet, or an array, and the node that each of its rows is about."""

    role: Role
    name: str
    content: Any
    nodes: np.ndarray
    ids: Column  # of the whole graph
    free: list[int] = field(default_factory=list)  # the columns that have no use yet
    is_long: bool = False  # it has several rows for a node by design

    @cached_property
    def row_of(self) -> np.ndarray:
        """Each node's row, or -1."""
        rows = np.full(len(self.ids), -1)
        rows[self.nodes] = np.arange(len(self.nodes))
        return rows

    @cached_property
    def repeats(self) -> np.ndarray:
        return np.flatnonzero(self.row_of[self.nodes] != np.arange(len(self.nodes)))

    def use(self, places: list[int], use: str, parts: Parts) -> None:
        taken = set(places)
        self.free = [place for place in self.free if place not in taken]
        parts.note(self.name, self.content.title(places), use)

    def by_node(self, matrix: Any, what: str, gap: Any) -> Any:
        """Rows in the order of the nodes. A node's repeated rows must agree."""
        if len(self.repeats):
            first, again = matrix[self.row_of[self.nodes[self.repeats]]], matrix[self.repeats]
            first, again = (rows.toarray() if sp.issparse(rows) else rows for rows in (first, again))
            differs = ((first != again) & ((first == first) | (again == again))).any(axis=1)
            if differs.any():
                raise self.conflict(self.nodes[self.repeats[differs.argmax()]], what, "Keep one row for each node.")
        if np.array_equal(self.row_of, np.arange(matrix.shape[0])):
            return matrix
        absent = self.row_of < 0
        if sp.issparse(matrix):
            return sp.vstack([matrix, sp.csr_array((1, matrix.shape[1]), dtype=matrix.dtype)], "csr")[self.row_of]
        ordered = matrix[self.row_of]
        ordered[absent] = gap
        return ordered

    def conflict(self, node: int, what: str, way_out: str) -> InputError:
        rows = listing(np.flatnonzero(self.nodes == node) + 1, most=4)
        name = self.ids[int(node)].as_py()
        return InputError(
            f"{self.name} lists node {name!r} more than once (data rows {rows}) with different {what}. {way_out}"
        )


def take_splits(tables: list[NodeTable], parts: Parts, choices: Choices) -> None:
    """Each file of splits adds its own. Tables of different roles repeat one another, and the last counts."""
    wanted = choices.peek("label_column")
    found: dict[tuple[str, str], list[np.ndarray]] = {}
    for table in tables:
        if not isinstance(table.content, Sheet):
            continue
        sheet: Sheet = table.content
        labels = [] if wanted is None else sheet.find(wanted)
        is_lone_label = table.role == "labels" and len(table.free) == 1
        places, masks = find_splits(sheet, [] if is_lone_label else [p for p in table.free if p not in labels])
        if table.role in SPLIT_PARTS:
            columns: list[Any] = [cells.plain_numbers(sheet.columns[place]) for place in table.free]
            if not columns or not all(map(is_binary, columns)):
                raise InputError(f"{table.name} must be a mask of true and false, or a list of node ids.")
            places, masks = table.free, {table.role: [column == 1 for column in columns]}
        elif table.role == "split" and not places:
            raise InputError(f"{table.name} has no column of train, val and test. Add one, or rename the file.")
        table.use(places, "split", parts)
        for part, rows in masks.items():
            found.setdefault((table.role, part), []).extend(table.by_node(np.array(rows).T, "splits", False).T)
    parts.splits |= {part: masks for (_, part), masks in found.items()}


def take_labels(tables: list[NodeTable], parts: Parts, choices: Choices, unlabelled: Any) -> None:
    wanted = choices.peek("label_column") if choices.waiting("label_column") else None
    is_labelled = choices.peek("label_column") is not None and wanted is None  # the reader has found that key
    order = ("labels", "nodes", "features")
    tables = sorted((table for table in tables if table.role in order), key=lambda table: order.index(table.role))
    sheets = [table for table in tables if isinstance(table.content, Sheet)]
    if wanted is not None and not any(table.content.find(wanted) for table in sheets):
        if str(wanted).lower() != "none":
            offer = "; ".join(f"{table.name} has {table.content.title(table.free, most=20)}" for table in sheets)
            raise InputError(f"There is no label column {wanted!r}. {offer}".strip() + ".")
        choices.take("label_column")
        parts.labels, is_labelled = None, True
    for table in [] if is_labelled else tables:
        if table not in sheets:
            if table.role == "labels" and wanted is None:
                parts.labels = _place(table, clean_labels(table.content, unlabelled, parts.class_names), choices)
                parts.note(table.name, "all", "labels")
                return
            continue
        sheet = table.content
        places = find_labels(sheet, table.free, table.role == "labels") if wanted is None else sheet.find(wanted)
        if places:
            choices.take("label_column")
            may_list = choices.switch("multilabel") is not False
            parts.labels = _place(table, read_labels(sheet, places, unlabelled, parts.class_names, may_list), choices)
            table.use(places, "labels", parts)
            names = {key(sheet.names[place]) for place in places if not sheet.names[place].isdecimal()} - {"value"}
            for other in sheets:
                copies = [p for p in other.free if key(other.content.names[p]) in names]
                other.use(copies, "not used: the label again", parts)
            return
    if parts.labels is None and not is_labelled:
        parts.label_candidates += [name for t in sheets if t.role == "nodes" for name in candidates(t.content, t.free)]


def _place(table: NodeTable, by_row: Labels, choices: Choices) -> Labels:
    rows, codes = by_row.pairs()
    known = np.zeros(len(table.ids), bool)
    known[table.nodes[by_row.known]] = True
    labels = Labels.from_pairs(table.nodes[rows], codes, by_row.classes, known)
    sizes = np.diff(labels.indptr)
    grown = np.unique(table.nodes[by_row.known & (np.diff(by_row.indptr) != sizes[table.nodes])])
    merges = choices.switch("multilabel")
    if merges is None:
        merges = table.role == "labels" and len(grown) >= max(2, _RARELY_REPEATED * int(known.sum()))
    if len(grown) and not merges:
        own = listing(labels.classes[labels.indices[labels.indptr[grown[0]] : labels.indptr[grown[0] + 1]]])
        way_out = "Keep one row for each node, or use --multilabel yes if a node can have several labels."
        raise table.conflict(grown[0], f"labels: {own}", way_out)
    table.is_long = bool(len(grown))
    return labels


def take_features(tables: list[NodeTable], parts: Parts) -> None:
    blocks: list[Block] = []
    if parts.features is not None and not any(table.role == "features" for table in tables):
        blocks.append(_array_block(parts.features, "x", parts.feature_names))
    kept = len(blocks)
    for table in tables:
        if table.role not in ("nodes", "features"):
            continue
        if not isinstance(table.content, Sheet):
            found = [_array_block(table.content, "x", parts.feature_names)]
            parts.note(table.name, "all", "features")
        elif (entries := _entries(table, parts)) is not None:
            blocks.append(entries)
            continue
        else:
            found = _sheet_blocks(table, parts)
        for is_sparse, run in groupby(found, lambda block: sp.issparse(block.values)):
            group = list(run)
            values = table.by_node(side_by_side([block.values for block in group]), "features", np.nan)
            parts.counts["filled_values"] += is_sparse * values.shape[1] * int(np.count_nonzero(table.row_of < 0))
            blocks.append(Block(values, [name for block in group for name in block.names]))
    if len(blocks) > kept or not kept:
        parts.features = side_by_side([block.values for block in blocks]) if blocks else None
        parts.feature_names = [name for block in blocks for name in block.names] or None


def _array_block(values: Any, prefix: str, names: Any) -> Block:
    matrix = float_matrix(values)
    is_named = names is not None and len(names) == matrix.shape[1]
    return Block(matrix, list(names) if is_named else [f"{prefix}[{place}]" for place in range(matrix.shape[1])])


def _sheet_blocks(table: NodeTable, parts: Parts) -> list[Block]:
    encoded = {place: encode(table.content, place) for place in table.free}
    uses: dict[str, list[int]] = {}
    for place, block in encoded.items():
        uses.setdefault(f"not used: {block}" if isinstance(block, str) else block.use, []).append(place)
    for use, places in uses.items():
        table.use(places, use, parts)
    return [block for block in encoded.values() if isinstance(block, Block)]


def _entries(table: NodeTable, parts: Parts) -> Block | None:
    """Features as one row for each node, feature and value."""
    sheet, names = table.content, {key(table.content.names[place]): place for place in table.free}
    which = names.pop("feature_id", names.pop("feature", None))
    if (
        which is None
        or not len(table.repeats)
        or set(names) - {"value"}
        or lists.as_lists(sheet.columns[which]) is not None
    ):
        return None
    kinds, (codes,) = number_ids([sheet.columns[which]], sheet.name)
    weights = cells.plain_numbers(sheet.columns[names["value"]]) if names else None
    given = codes >= 0
    table.use(table.free, "features, a row for each entry", parts)
    table.is_long = True
    items = kinds.take(codes[given])
    return indicators(
        table.nodes[given], items, len(table.ids), "feature", "", None if weights is None else weights[given]
    )
