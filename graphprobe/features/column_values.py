"""Computing graph features for chosen nodes."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from graphprobe.data import Adjacency
from graphprobe.data.blocks import in_blocks
from graphprobe.data.large_tables import empty_table, release
from graphprobe.features import summary_kernels
from graphprobe.features.graph_columns import Column, Quantity
from graphprobe.features.known import Known
from graphprobe.features.paths import Path, Walker
from graphprobe.features.quantities import Quantities

_ROWS_AT_ONCE = 2**13
_VOTES_AT_ONCE = 24
SPREAD_VALUES, LEAST_SPREAD = 2**27, 16  # at once; a product with fewer columns than a cache line holds is no quicker


def column_values(
    walker: Walker,
    columns: Sequence[Column],
    table: np.ndarray,
    known: Known | None,
    rows: np.ndarray,
    out: np.ndarray | None = None,
) -> np.ndarray:
    """A float32 row for each of `rows`, with NaN where there is nothing to summarise. `table` has one for each node.

    They are written to `out`, or to a new `empty_table`.
    """
    rows = np.ascontiguousarray(rows, np.int64)
    out = empty_table(len(rows), len(columns)) if out is None else out
    labelled = {place: column for place, column in enumerate(columns) if column.quantity.kind == "label"}
    others = {place: column for place, column in enumerate(columns) if place not in labelled}
    for place in [place for place, each in others.items() if walker.hides_later and each.quantity.kind == "log_degree"]:
        column = others.pop(place)
        out[:, place] = walker.earlier_degrees(column.path, column.quantity.step, rows)
    at_once = max(LEAST_SPREAD, SPREAD_VALUES // len(table))
    _fill_quantities(out, walker, others, table, rows, at_once)
    if labelled:
        assert known is not None
        _fill_labels(out, walker, labelled, known, rows, len(table), min(at_once, _VOTES_AT_ONCE))
    return out


def _fill(out: np.ndarray, places: list[int], values: Callable[[slice], np.ndarray], within: Any = None) -> None:
    """Some columns of `out`, in all its rows or `within` some, from a function of a block of those rows."""

    def fill(block: slice) -> None:
        out[(block, _run(places)) if within is None else np.ix_(within[block], places)] = values(block)

    if places:
        in_blocks(fill, len(out if within is None else within), _ROWS_AT_ONCE)
        release(out)


def _run(places: list[int]) -> Any:
    """A slice where it can be, which is several times as fast to write to."""
    is_run = places == list(range(places[0], places[-1] + 1))
    return slice(places[0], places[-1] + 1) if is_run else places


def _by_path(columns: Mapping[int, Column]) -> dict[Path, list[int]]:
    places = defaultdict[Path, list[int]](list)
    for place, column in columns.items():
        places[column.path].append(place)
    return places


def _fill_quantities(
    out: np.ndarray, walker: Walker, columns: Mapping[int, Column], table: np.ndarray, rows: np.ndarray, at_once: int
) -> None:
    quantities = Quantities(walker, table, [column.quantity for column in columns.values()])
    own = [place for place, column in columns.items() if not column.path]
    _fill(out, own, lambda block: quantities.matrix([columns[place].quantity for place in own], rows[block]))
    spread = list(dict.fromkeys(column.quantity for column in columns.values() if column.path))
    quantities.keep(spread)
    for start in range(0, len(spread), at_once):
        where = {quantity: place for place, quantity in enumerate(spread[start : start + at_once])}
        chosen = {place: column for place, column in columns.items() if column.path and column.quantity in where}
        _fill_spread(out, walker, chosen, quantities.without_gaps(list(where)), where, rows)


def _fill_spread(
    out: np.ndarray,
    walker: Walker,
    columns: Mapping[int, Column],
    values: np.ndarray,
    where: Mapping[Quantity, int],
    rows: np.ndarray,
) -> None:
    """`where` has each quantity's place in `values`."""
    for path, places in _by_path({k: each for k, each in columns.items() if each.summary != "mean"}).items():
        taken = sorted({where[columns[place].quantity] for place in places})
        order = [taken.index(where[columns[k].quantity]) + len(taken) * (columns[k].summary == "max") for k in places]
        _fill(out, places, partial(_extremes, walker.view(path[0]), values.take(taken, axis=1), rows, order))
    means = _by_path({place: column for place, column in columns.items() if column.summary == "mean"})
    wanted = {path: [where[columns[place].quantity] for place in places] for path, places in means.items()}
    for path, found, reached in walker.means(values, wanted, rows):
        _fill(out, means[path], partial(_where_reached, found, reached))
        del found  # before the next is made


def _where_reached(means: np.ndarray, reached: np.ndarray, block: slice) -> np.ndarray:
    return np.where(reached[block, None], means[block], np.float32(np.nan))


def _extremes(view: Adjacency, values: np.ndarray, rows: np.ndarray, order: list[int], block: slice) -> np.ndarray:
    found = np.empty((len(rows[block]), 2 * values.shape[1]), np.float32)
    summary_kernels.extremes(view.indptr, view.indices, values, rows[block], found)
    return found.take(order, axis=1)


def _fill_labels(
    out: np.ndarray,
    walker: Walker,
    columns: Mapping[int, Column],
    known: Known,
    rows: np.ndarray,
    count: int,
    at_once: int,
) -> None:
    """Several folds' votes go along the edges side by side, since a narrow product costs as much as a wide one."""
    width, passes, places = known.values.shape[1] + 1, known.passes(rows, count), _by_path(columns)
    own = {path: [*(columns[place].quantity.place for place in each), width - 1] for path, each in places.items()}
    while batch := list(islice(passes, max(1, at_once // width))):
        folds, starts = np.full(len(rows), -1, np.int8), range(0, width * len(batch), width)
        for fold, (chosen, _) in enumerate(batch):
            folds[chosen] = fold
        within, votes = np.flatnonzero(folds >= 0), np.hstack([seen for _, seen in batch])
        del batch
        wanted = {path: [start + place for start in starts for place in each] for path, each in own.items()}
        for path, arrived, _ in walker.means(votes, wanted, rows[within]):
            shares = partial(_shares, arrived.reshape(len(within), len(starts), -1), folds[within])
            _fill(out, places[path], shares, None if len(within) == len(rows) else within)
            del arrived, shares  # before the next are made


def _shares(arrived: np.ndarray, folds: np.ndarray, block: slice) -> np.ndarray:
    """Of the votes of each row's own fold. The last column counts them."""
    votes = arrived[np.arange(block.start, block.stop), folds[block]]
    with np.errstate(invalid="ignore", divide="ignore"):
        return votes[:, :-1] / votes[:, -1:]
