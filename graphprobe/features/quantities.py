"""Each node's own numbers: columns of the node table, and counts and statistics of its edges."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from graphprobe.compute.backend import block_ranges
from graphprobe.data.blocks import in_blocks, in_threads
from graphprobe.features import summary_kernels
from graphprobe.features.graph_columns import Quantity
from graphprobe.features.paths import Step, Walker

_ROWS_AT_ONCE = 2**13
_EDGES_AT_ONCE = 2**23


class Quantities:
    """The statistics of one amount share a pass over the edges."""

    def __init__(self, walker: Walker, table: np.ndarray, needed: Sequence[Quantity]) -> None:
        self._walker, self._table = walker, table
        self._found: dict[Quantity, np.ndarray] = {}
        summarised = defaultdict[tuple[str, Step], list[Quantity]](list)
        for each in dict.fromkeys(needed):
            if each.statistic:
                summarised[each.kind, each.step].append(each)
            elif each.kind != "table":
                self._found[each] = self._count(each).astype(np.float32)
        for found in in_threads(self._summarise, list(summarised.values())):
            self._found |= found

    def keep(self, quantities: Sequence[Quantity]) -> None:
        """Forget the others."""
        self._found = {each: self._found[each] for each in quantities if each in self._found}

    def matrix(self, quantities: Sequence[Quantity], rows: np.ndarray | slice) -> np.ndarray:
        table = self._table[rows]
        out = np.empty((len(table), len(quantities)), np.float32)
        if copied := [place for place, each in enumerate(quantities) if each.kind == "table"]:
            is_first = copied[-1] == len(copied) - 1  # a slice is several times as fast to write to
            places = [quantities[place].place for place in copied]
            out[:, slice(len(copied)) if is_first else copied] = table.take(places, axis=1)
        for place, each in enumerate(quantities):
            if each.kind != "table":
                out[:, place] = self._found[each][rows]
        return out

    def without_gaps(self, quantities: Sequence[Quantity]) -> np.ndarray:
        """For every node, with 0 for a gap."""
        out = np.empty((len(self._table), len(quantities)), np.float32)

        def fill(block: slice) -> None:
            out[block] = np.nan_to_num(self.matrix(quantities, block), copy=False)

        in_blocks(fill, len(out), _ROWS_AT_ONCE)
        return out

    def _count(self, quantity: Quantity) -> np.ndarray:
        walker, step = self._walker, quantity.step
        degrees = walker.view(step).degrees
        if quantity.kind == "mutual":
            return sum(walker.view(step._replace(direction=way)).degrees for way in ("out", "in")) - degrees
        if quantity.kind == "repeats":
            repeats = -degrees
            for start, end, _ in walker.ends(step):
                for rows in _chunks(len(start), _EDGES_AT_ONCE):
                    repeats += np.bincount(start[rows][start[rows] != end[rows]], minlength=len(degrees))
            return repeats
        return np.log1p(degrees) if quantity.kind == "log_degree" else degrees

    def _summarise(self, quantities: list[Quantity]) -> dict[Quantity, np.ndarray]:
        """All are of one kind and step."""
        kind, step, count = quantities[0].kind, quantities[0].step, len(self._table)
        relation = self._walker.relation(step.relation)
        given = relation.times if kind == "time" else relation.amounts.get(step.amount or "")
        totals = np.tile([0, 0, 0, 0, np.inf, -np.inf], (count, 1))
        if given is not None:
            origin = np.fmin.reduce(given, initial=np.inf) if kind == "time" else 0  # squares would lose dates' spread
            for start, _, seen in self._walker.ends(step):
                own = given[seen]
                for rows in _chunks(len(start), _EDGES_AT_ONCE):
                    summary_kernels.add_totals(start[rows], np.subtract(own[rows], origin, dtype=np.float64), totals)
        found = {each: np.empty(count, np.float32) for each in quantities}
        for block in _chunks(count, _ROWS_AT_ONCE):
            statistics = _statistics(totals[block])
            for each, values in found.items():
                values[block] = statistics[each.statistic].clip(-1e30, 1e30)
        return found


def _chunks(rows: int, size: int) -> list[slice]:
    return [slice(*span) for span in block_ranges(rows, size)]


def _statistics(totals: np.ndarray) -> dict[str, np.ndarray]:
    count, total, squares, logs, least, greatest = totals.T
    count, least, greatest = (np.where(count > 0, each, np.nan) for each in (count, least, greatest))
    mean = total / count
    found = {"sum": total, "mean": mean, "log_mean": logs / count, "min": least, "max": greatest}
    return found | {"std": np.sqrt((squares / count - mean**2).clip(min=0)), "span": greatest - least}
