"""Computing graph features for chosen nodes."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np

from graphprobe.data.blocks import in_blocks, in_threads
from graphprobe.features import summary_kernels
from graphprobe.features.graph_columns import Column, Quantity
from graphprobe.features.known import Known
from graphprobe.features.paths import Path, Step, Walker

_ROWS_AT_ONCE = 2**15
_VOTES_AT_ONCE = 24


def column_values(
    walker: Walker, columns: Sequence[Column], table: np.ndarray, known: Known | None, rows: np.ndarray
) -> np.ndarray:
    """A float32 row for each of `rows`, with NaN where there is nothing to summarise. `table` has one for each node."""
    rows = np.ascontiguousarray(rows, np.int64)
    out = np.empty((len(rows), len(columns)), np.float32)
    quantities = _Quantities(walker, table, [column.quantity for column in columns])
    own = []
    labels, means, extremes = (defaultdict[Path, list[int]](list) for _ in range(3))
    for place, column in enumerate(columns):
        if not column.path:
            own.append(place)
        elif column.quantity.kind == "label":
            labels[column.path].append(place)
        else:
            (means if column.summary == "mean" else extremes)[column.path].append(place)

    if own:
        out[:, _run(own)] = quantities.matrix([columns[place].quantity for place in own], rows)
    spread = list(dict.fromkeys(columns[k].quantity for each in (*means.values(), *extremes.values()) for k in each))
    where = {quantity: place for place, quantity in enumerate(spread)}
    values = np.nan_to_num(quantities.matrix(spread, slice(None)), copy=False)
    wanted = {path: [where[columns[place].quantity] for place in places] for path, places in means.items()}
    for path, block in walker.means(values, wanted, rows):
        block[~walker.has_neighbours(path[0])[rows]] = np.nan
        out[:, _run(means[path])] = block
    for path, places in extremes.items():
        taken = sorted({where[columns[place].quantity] for place in places})
        order = [taken.index(where[columns[k].quantity]) + len(taken) * (columns[k].summary == "max") for k in places]
        out[:, _run(places)] = _extremes(walker, path[0], values.take(taken, axis=1), rows).take(order, axis=1)
    if labels:
        assert known is not None
        _fill_labels(out, walker, columns, labels, known, rows, len(table))
    return out


def _run(places: list[int]) -> Any:
    """A slice where it can be, which is several times as fast to write to."""
    return slice(places[0], places[-1] + 1) if places[-1] - places[0] == len(places) - 1 else places


def _extremes(walker: Walker, step: Step, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    view = walker.view(step)
    blocks = in_blocks(
        lambda block: summary_kernels.extremes(view.indptr, view.indices, values, rows[block]), len(rows), _ROWS_AT_ONCE
    )
    return np.vstack(blocks or [np.empty((0, 2 * values.shape[1]), np.float32)])


def _fill_labels(
    out: np.ndarray,
    walker: Walker,
    columns: Sequence[Column],
    places: dict[Path, list[int]],
    known: Known,
    rows: np.ndarray,
    count: int,
) -> None:
    """Several folds' votes go along the edges side by side, since a narrow product costs as much as a wide one."""
    width, passes = known.values.shape[1] + 1, known.passes(rows, count)
    while batch := list(islice(passes, max(1, _VOTES_AT_ONCE // width))):
        starts, within = range(0, width * len(batch), width), np.concatenate([chosen for chosen, _ in batch])
        own = {path: [*(columns[place].quantity.place for place in each), width - 1] for path, each in places.items()}
        wanted = {path: [start + place for start in starts for place in each] for path, each in own.items()}
        fold = np.repeat(np.arange(len(batch)), [len(chosen) for chosen, _ in batch])
        for path, arrived in walker.means(np.hstack([seen for _, seen in batch]), wanted, rows[within]):
            arrived = arrived.reshape(len(within), len(batch), -1)[np.arange(len(within)), fold]
            with np.errstate(invalid="ignore", divide="ignore"):
                out[within[:, None], places[path]] = arrived[:, :-1] / arrived[:, -1:]


class _Quantities:
    """Each node's own numbers. The statistics of one amount share a pass over the edges."""

    def __init__(self, walker: Walker, table: np.ndarray, needed: Sequence[Quantity]) -> None:
        self._walker, self._table = walker, table
        keys = list(dict.fromkeys((each.kind, each.step) for each in needed if each.kind in ("amount", "time")))
        self._statistics = dict(zip(keys, in_threads(lambda key: self._summarise(*key), keys), strict=True))

    def matrix(self, quantities: Sequence[Quantity], rows: np.ndarray | slice) -> np.ndarray:
        table = self._table[rows]
        out = np.empty((len(table), len(quantities)), np.float32)
        if copied := [place for place, each in enumerate(quantities) if each.kind == "table"]:
            out[:, _run(copied)] = table.take([quantities[place].place for place in copied], axis=1)
        if counted := [place for place, each in enumerate(quantities) if each.kind != "table"]:
            out[:, _run(counted)] = np.array([self._of_edges(quantities[k])[rows] for k in counted], np.float32).T
        return out

    def _of_edges(self, quantity: Quantity) -> np.ndarray:
        walker, step = self._walker, quantity.step
        if quantity.statistic:
            return self._statistics[quantity.kind, step][quantity.statistic]
        degrees = walker.view(step).degrees
        if quantity.kind == "mutual":
            return sum(walker.view(step._replace(direction=way)).degrees for way in ("out", "in")) - degrees
        if quantity.kind == "repeats":
            return sum(np.bincount(a[a != b], minlength=len(degrees)) for a, b in walker.ends(step)) - degrees
        return np.log1p(degrees) if quantity.kind == "log_degree" else degrees

    def _summarise(self, kind: str, step: Step) -> dict[str, np.ndarray]:
        relation = self._walker.relation(step.relation)
        given = relation.times if kind == "time" else relation.amounts.get(step.amount or "")
        values = np.full(len(relation), np.nan) if given is None else given.astype(np.float64)
        if kind == "time":  # squares of dates would lose their spread
            values -= np.fmin.reduce(values, initial=np.inf)
        nodes = [start for start, _ in self._walker.ends(step)]
        totals = summary_kernels.totals(np.concatenate(nodes), np.tile(values, len(nodes)), len(self._table))
        count, total, squares, logs, least, greatest = totals.T
        count, least, greatest = (np.where(count > 0, each, np.nan) for each in (count, least, greatest))
        mean = total / count
        found = {"sum": total, "mean": mean, "log_mean": logs / count, "min": least, "max": greatest}
        found |= {"std": np.sqrt((squares / count - mean**2).clip(min=0)), "span": greatest - least}
        return {name: each.clip(-1e30, 1e30).astype(np.float32) for name, each in found.items()}
