"""Which ids stand for the same node. User 7 and item 7 do not, so they are in different spaces of ids."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from graphprobe.data.relations import NODE
from graphprobe.errors import InputError, option
from graphprobe.io import names, sides
from graphprobe.io.edge_rows import EdgeRows
from graphprobe.io.node_count import number_of_rows
from graphprobe.io.raw import STATED, RawGraph
from graphprobe.io.tables import cells
from graphprobe.io.tables.edge_tables import EdgeTable
from graphprobe.io.tables.ids import find_twins, known_places, number_ids, overlap, places_in, renumber, union
from graphprobe.io.tables.table import Column, Table

_CLEAR_SELF_PAIRS = _CLEAR_TWINS = 5


@dataclass(eq=False)
class IdSpace:
    ids: Column  # in the order of its nodes
    kinds: list[str] = field(default_factory=list)
    is_fixed: bool = False  # a matrix or an array has settled its nodes, so no table adds any
    start: int = 0  # the number of its first node

    def add(self, ids: Column) -> None:
        if not self.is_fixed and not ids.equals(self.ids):
            self.ids = union([self.ids, ids])

    def nodes(self, ids: Column, codes: np.ndarray, source: str) -> np.ndarray:
        """The node for each of `codes`, which are places in `ids`."""
        if not self.start and (ids is self.ids or ids.equals(self.ids)):
            return codes
        return renumber(codes, (known_places(ids, self.ids, source) + self.start).astype(np.int32))


@dataclass(frozen=True, eq=False)
class End:
    """One column of an edge table, as places in its own ids."""

    kind: str
    ids: Column
    codes: np.ndarray


def two_sided(edges: EdgeTable, node_tables: Sequence[Any], raw: RawGraph) -> tuple[bool, str]:
    rows, table = edges.rows.in_parts("train", "val", "test"), edges.table
    if table.bipartite is not None:
        return table.bipartite, STATED
    by_name = names.are_two_kinds(*edges.ends)
    if by_name is False and cells.is_text(edges.ids):
        _require_one_spelling(edges)
    if not sides.share_nodes(rows.source, rows.target):
        return True, sides.APART
    is_named = raw.options["edge_columns"] is not None
    if by_name is False or (by_name and not is_named):
        return by_name, "their names"
    if cells.is_text(edges.ids):
        return False, "the two ends share ids"
    verdict, reason = sides.numbered_alike(
        rows, edges.ids.to_numpy(), all(map(names.kind_name, edges.ends)) and not is_named
    )
    if verdict is False:
        return False, reason
    # The table of the larger side lists the numbers of the smaller too, so it cannot overrule clear self-pairs.
    is_listed = any(_lists_both(nodes, edges) for nodes in node_tables)
    if is_listed and (verdict is None or np.count_nonzero(rows.source == rows.target) < _CLEAR_SELF_PAIRS):
        return False, "a node table lists both"
    if verdict and not is_listed:
        return True, reason
    if is_named:
        return False, "the two ends share ids"
    raise sides.unclear_sides(table.name, ", ".join(edges.ends))


def _require_one_spelling(edges: EdgeTable) -> None:
    """Where one end has lost its leading zeros or its capitals, the two would silently be apart."""
    first, second = (np.unique(sides.spread(end)) for end in (edges.rows.source, edges.rows.target))
    own = [np.setdiff1d(one, other, assume_unique=True) for one, other in ((first, second), (second, first))]
    sources, targets = find_twins(*map(edges.ids.take, own))
    shared = len(first) - len(own[0])
    if len(sources) > max(_CLEAR_TWINS, shared / 4):
        raise InputError(
            f"The two ends in {edges.table.name} are written differently, such as {sources[0].as_py()!r} and "
            f"{targets[0].as_py()!r}. Write them alike, or for two kinds of node give {option('bipartite', 'yes')}."
        )


def _lists_both(nodes: Any, edges: EdgeTable) -> bool:
    """Whether a table or an array has most of the ids of each end, in a column or as the numbers of its rows."""
    if isinstance(nodes, Table):
        columns = [cells.plain_numbers(column[int(nodes.headed is None) :]) for column in nodes.columns[:20]]
    else:
        columns = [np.arange(number_of_rows(nodes) or 0)]
    ids = edges.ids.to_numpy()
    ends = [ids[sides.occurring(end, len(ids))] for end in (edges.rows.source, edges.rows.target)]
    return any(own is not None and min(np.isin(end, own).mean() for end in ends) >= 0.8 for own in columns)


def place_ends(
    edges: EdgeTable, name: str, is_two_sided: bool, spaces: list[IdSpace], node_tables: Sequence[Table], raw: RawGraph
) -> list[tuple[End, IdSpace]]:
    """Find each end its space, among `spaces` or as a new one there."""
    rows, is_first = edges.rows, not spaces
    if not is_two_sided:
        space = _best_space(edges.ids, names.kind_name(edges.ends[0]), spaces, edges.table.name) if spaces else None
        kind = NODE if space is None else NODE if NODE in space.kinds else f"{name} node"
        ends = [End(kind, edges.ids, codes) for codes in (rows.source, rows.target)]
        homes = [space or _new_space(edges.ids, spaces)] * 2
    else:
        kinds = [names.kind_name(end) for end in edges.ends]
        defaults = ("source", "target") if is_first else (f"{name} source", name)
        kinds = [kind if kind and kinds[0] != kinds[1] else other for kind, other in zip(kinds, defaults, strict=True)]
        ends = [_own_ids(kind, edges.ids, codes) for kind, codes in zip(kinds, (rows.source, rows.target), strict=True)]
        if (
            is_first
            and not sides.share_nodes(rows.source, rows.target)
            and not _may_collide(edges, kinds, node_tables, raw)
        ):
            homes = [_new_space(edges.ids, spaces)] * 2
        else:
            homes = _spaces_of_sides(ends, spaces, edges.table.name)
    for end, space in zip(ends, homes, strict=True):
        space.add(end.ids)
        space.kinds.append(end.kind)
    return list(zip(ends, homes, strict=True))


def _may_collide(edges: EdgeTable, kinds: list[str], node_tables: Sequence[Table], raw: RawGraph) -> bool:
    """Sides that share no id in the edges may do so in a table of one side, as where user 7 has no edge."""
    if raw.options["schema"]:
        return raw.options["schema"].decided("kind") is not None
    named = (names.kind_name(name) for table in node_tables for name in (table.names[0], Path(table.name).stem))
    return not cells.is_text(edges.ids) and any(name in kinds or name.removesuffix("s") in kinds for name in named)


def _new_space(ids: Column, spaces: list[IdSpace]) -> IdSpace:
    spaces.append(IdSpace(ids))
    return spaces[-1]


def _own_ids(kind: str, ids: Column, codes: np.ndarray) -> End:
    present = sides.occurring(codes, len(ids))
    own, places = ids.filter(pa.array(present)), np.cumsum(present, dtype=np.int32) - 1
    if cells.is_text(own):  # the other side may have made text of these numbers
        own, (order,) = number_ids([own], kind)
        places = order.astype(np.int32)[places]
    return End(kind, own, renumber(codes, places))


def _spaces_of_sides(ends: list[End], spaces: list[IdSpace], source: str) -> list[IdSpace]:
    """A side joins the nodes of its name, or those it shares ids with. Of two numberings, one side at most does."""
    homes = [next((space for space in spaces if end.kind in space.kinds), None) for end in ends]
    fits = [{space: overlap(end.ids, space.ids) for space in spaces} for end in ends]
    for side, end in enumerate(ends):
        is_numbering = not cells.is_text(end.ids) and sides.is_numbering(end.ids.to_numpy())
        if homes[side] is None and not is_numbering and any(fits[side].values()):
            homes[side] = max(spaces, key=fits[side].__getitem__)
    best = [max(own.values(), default=0) for own in fits]
    if homes == [None, None] and max(best):
        if not _is_clearly_best(max(best), min(best)):
            raise InputError(
                f"Either end of {source} may be the nodes of the other edges, since their ids are numbered alike. "
                "Give the columns that hold the same kind of node the same name in both tables."
            )
        side = int(best[1] > best[0])
        homes[side] = max(spaces, key=fits[side].__getitem__)
    if homes[0] is homes[1] is not None and (places_in(ends[0].ids, ends[1].ids) >= 0).any():
        homes[1] = None
    return [home or _new_space(end.ids, spaces) for home, end in zip(homes, ends, strict=True)]


def _is_clearly_best(best: float, second: float) -> bool:
    return best > 2 * second or 1 - second > 2 * (1 - best)


def _best_space(ids: Column, kind: str, spaces: list[IdSpace], source: str) -> IdSpace:
    if named := [space for space in spaces if kind in space.kinds or len(spaces) == 1]:
        return named[0]
    hits = {space: int(np.count_nonzero(places_in(ids, space.ids) >= 0)) for space in spaces}
    fits = {space: overlap(ids, space.ids) for space in spaces if 2 * hits[space] >= max(hits.values())}
    best, *others = sorted(fits, key=fits.__getitem__, reverse=True)
    if others and fits[best] and not _is_clearly_best(fits[best], fits[others[0]]):
        kinds = best.kinds[0], others[0].kinds[0]
        raise InputError(
            f"The ids in {source} fit two kinds of node, {kinds[0]} and {kinds[1]}. Name the column of ids, or the "
            f"file, after the kind that it lists. If they are one kind, give {option('bipartite', 'no')}."
        )
    return best


def space_of_table(table: Table, place: int, ids: Column, spaces: list[IdSpace], raw: RawGraph, about: str) -> IdSpace:
    """The space that a node table lists: by the name of its id column or its file, or by the fit of its ids."""
    if len(spaces) == 1:
        return spaces[0]
    known = [kind for space in spaces for kind in space.kinds]
    file = names.kind_name(Path(table.name).name.partition(".")[0])
    said = [names.kind_name(table.names[place]), file, file.removesuffix("s"), table.names[place].strip()]
    kind = next((kind for kind in said if kind in known), "")

    def infer() -> tuple[str, str]:
        return _best_space(ids, kind, spaces, table.name).kinds[0], "its name" if kind else "its ids fit that kind best"

    return _best_space(ids, raw.decide("kind", about, infer), spaces, table.name)


def numbered_rows(rows: EdgeRows, placed: list[tuple[End, IdSpace]], source: str) -> EdgeRows:
    first, second = (space.nodes(end.ids, end.codes, source) for end, space in placed)
    return replace(rows, source=first, target=second, kinds=(placed[0][0].kind, placed[1][0].kind))
