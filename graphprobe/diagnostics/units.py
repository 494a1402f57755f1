"""The unit in which people read a metric or a score: per cent, and points for a difference. Files keep fractions."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from graphprobe.diagnostics.forecast.estimates import Estimate
from graphprobe.render.figures import Axis
from graphprobe.render.table import Cell, cell_text, small_text
from graphprobe.tasks.metrics import metric_name


@dataclass(frozen=True)
class Scale:
    """Writes the figures of one metric. Only `mae` is in the target's own unit, of which `unit` is a typical size."""

    metric: str = ""
    unit: float = 1

    @property
    def in_per_cent(self) -> bool:
        return self.metric != "mae"

    @property
    def factor(self) -> float:
        return 100 if self.in_per_cent else 1

    @property
    def form(self) -> str:
        """Of a number that has been multiplied by `factor`. It shows a thousandth of the unit."""
        digits = 1 if self.in_per_cent else 2 - int(f"{self.unit:e}".partition("e")[2])
        return f"z,.{max(0, digits)}f"

    @property
    def name(self) -> str:
        return metric_name(self.metric)

    def number(self, value: float, sign: str = "") -> str:
        return format(self.factor * value, sign + self.form)

    def level(self, value: float | None) -> str:
        """A tiny one keeps its first digit: among a million candidates, 0.02% is far above chance."""
        if value is None or math.isnan(value):
            return cell_text(None)
        if not self.in_per_cent:
            return self.number(value)
        return f"{small_text(100 * value) if 1e-9 <= value < 5e-4 else self.number(value)}%"

    def interval(self, estimate: Estimate, sign: str = "") -> str:
        return " to ".join(self.number(end, sign) for end in estimate.interval)

    def gain(self, value: float, sign: str = "+") -> str:
        return self.number(value, sign) + " points" * self.in_per_cent

    def gain_in_metric(self, value: float) -> str:
        return f"{self.gain(value)} of {self.name}" if self.in_per_cent else f"{self.gain(value)} in {self.name} saved"

    @property
    def gain_note(self) -> str:
        return "Gains are in points." if self.in_per_cent else "A gain is the error that is saved."

    def cell(self, value: float | None) -> Cell | None:
        return None if value is None or math.isnan(value) else Cell.of(value, self.level(value))

    def cells(self, values: Iterable[float | None]) -> list[Cell | None]:
        return list(map(self.cell, values))

    def gain_cells(self, values: Iterable[float]) -> list[Cell]:
        return [Cell.of(value, self.number(value)) for value in values]

    def rounded(self, value: float | None) -> Cell | None:
        """For a figure whose tiny values are noise."""
        return None if value is None else Cell.of(value, self.level(round(value, 3)))

    def axis(self, title: str, band: tuple[float, float] = (0, 0)) -> Axis:
        return Axis(title + ", %" * self.in_per_cent, self.factor, self.form, band)


PER_CENT = Scale()
