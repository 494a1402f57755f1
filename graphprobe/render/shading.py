"""A shaded table as a matrix: its colours, its numbers, and how it shrinks to fit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphprobe.render.table import Table, cell_text

Entry = float | None

LEVELS = 16
MISSING_COLOUR = "#999999"
_PALE, _BLUE, _ORANGE = (247, 247, 247), (8, 69, 148), (166, 54, 3)  # told apart by colour-blind readers too


@dataclass(frozen=True, eq=False)
class Shading:
    """Colour starts at zero, so that a matrix whose values hardly differ looks flat."""

    rows: list[str]
    columns: list[str]
    values: np.ndarray  # NaN where there is none

    @classmethod
    def of(cls, table: Table) -> "Shading":
        values = np.array([row[1:] for row in table.rows], float)
        values[np.isinf(values)] = np.nan
        return cls([cell_text(row[0]) for row in table.rows], list(map(cell_text, table.columns[1:])), values)

    @cached_property
    def span(self) -> tuple[float, float]:
        """The lowest and the highest value, zero included."""
        return float(np.nanmin(self.values, initial=0)), float(np.nanmax(self.values, initial=0))

    @cached_property
    def peak(self) -> float:
        return max(map(abs, self.span)) or 1.0

    def level(self, value: float, levels: int = LEVELS) -> int:
        """From -levels to levels."""
        return round(value / self.peak * levels)

    def colour(self, value: Entry) -> str:
        if value is None:
            return MISSING_COLOUR
        depth, deep = abs(self.level(value)) / LEVELS, _BLUE if value > 0 else _ORANGE
        return "#" + "".join(f"{round(a + (b - a) * depth):02x}" for a, b in zip(_PALE, deep, strict=True))

    def ink(self, value: Entry) -> str:
        """The colour of text on this value's colour."""
        return "#ffffff" if value is not None and abs(self.level(value)) > 0.65 * LEVELS else "#000000"

    def text(self, value: Entry) -> str:
        """All cells take the same form, which suits the largest."""
        if value is None:
            return cell_text(None)
        if not 1e-6 <= self.peak < 1e9:
            return f"{value:z.1e}"
        return f"{value:z.{max(0, 2 - math.floor(math.log10(self.peak)))}f}" if self.peak != 1 else f"{value:z.3f}"

    def brief(self, value: Entry) -> str:
        """Two decimals without the leading zero, where that still says something."""
        return f"{value:z.2f}".replace("0.", ".") if value is not None and 0.1 <= self.peak < 10 else self.text(value)

    def block(self, room: int) -> int:
        """How many rows and columns must share a cell for the longer side to fit in `room` cells."""
        return max(1, -(-max(len(self.rows), len(self.columns)) // room))

    def pooled(self, block: int = 1) -> list[list[Entry]]:
        """The value furthest from zero in each square: a mean would wash out a diagonal or a single pair."""
        down, across = (np.arange(0, size, block) for size in self.values.shape)
        low, high = (end.reduceat(end.reduceat(self.values, across, 1), down) for end in (np.fmin, np.fmax))
        return [
            [None if math.isnan(value) else value for value in row] for row in np.where(high < -low, low, high).tolist()
        ]

    def legend(self, steps: int) -> list[float]:
        """Evenly spaced values from zero outwards, as far as the matrix reaches on each side."""
        low, high = (self.level(end, steps) for end in self.span)
        return [self.peak * level / steps for level in range(low, high + 1)]


def map_note(block: int) -> str:
    pooling = f"Each cell shows the value furthest from zero among {block} x {block}. " if block > 1 else ""
    return f"{pooling}The numbers are in the JSON and Markdown output."


def numbered(names: Sequence[str]) -> list[str]:
    """Names after their places, by which columns too narrow for a name refer to them."""
    if all(name == str(place) for place, name in enumerate(names)):
        return list(names)
    return [f"{place:>{len(str(len(names) - 1))}} {name}" for place, name in enumerate(names)]
