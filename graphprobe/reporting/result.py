"""What `report` returns: one graph's diagnostics, or a ranking of several."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from graphprobe.diagnostics.forecast.result import ForecastResult
from graphprobe.diagnostics.inspect.problems import Problem
from graphprobe.diagnostics.labels.ccns_result import CcnsResult
from graphprobe.diagnostics.labels.homophily_result import HomophilyResult
from graphprobe.diagnostics.labels.number_statistics import NumbersResult
from graphprobe.diagnostics.labels.statistics_result import LabelsResult
from graphprobe.diagnostics.score.result import ScoreResult
from graphprobe.errors import flag
from graphprobe.render.table import Table
from graphprobe.reporting.page import render
from graphprobe.results import NOT_IN_JSON, Result


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class _Paged(Result):
    """Adds the format `html`."""

    def to_text(self, format: str = "table") -> str:
        return render(self, whole=True) if format == "html" else super().to_text(format)

    def _repr_html_(self) -> str:
        return render(self, whole=False)

    def _settings_table(self, sources: str) -> Table:
        chosen = {name: self.settings[name] for name in ("task", "split", "seed")}
        options = " ".join(f"{flag(name)} {'none' if value is None else value}" for name, value in chosen.items())
        rows = [("command", f"graphprobe report {sources} {options}"), ("version", self.version)]
        return Table("Settings", ("setting", "value"), rows + [(k, str(v)) for k, v in self.settings.items()])


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Report(_Paged):
    """The sections on labels are None where there are no labels. None of them has read a test label.

    A numeric target has no forecast, and so no verdict.
    """

    name: str
    source: str = field(metadata=NOT_IN_JSON)
    forecast: ForecastResult | None
    score: ScoreResult
    compatibility: Mapping[str, np.ndarray] = field(metadata=NOT_IN_JSON)
    homophily: HomophilyResult | None
    ccns: CcnsResult | None
    labels: LabelsResult | NumbersResult | None
    problems: Sequence[Problem]

    @property
    def verdict(self) -> str | None:
        return None if self.forecast is None else self.forecast.verdict

    def headline(self) -> str:
        return (self.forecast or self.score).headline()

    def settings_table(self) -> Table:
        return self._settings_table(self.source)

    def tables(self) -> list[Table]:
        tables = [] if self.forecast is None else self.forecast.tables()
        for section, count in (
            (self.score, 2 + bool(self.score.by_relation)),
            (self.ccns, 1),
            (self.homophily, 3),
            (self.labels, 1),
        ):
            if section is not None:
                main, *others = section.tables()[:count]
                tables += [replace(main, note=f"{section.headline()} {main.note}"), *others]
        problems = [(each.kind, each.message) for each in self.problems] or [("none", "No problem was found.")]
        return [*tables, Table("Problems", ("problem", "what it means"), problems), self.settings_table()]

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"verdict": self.verdict, "forecast": self.forecast and self.forecast.to_dict()}


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Comparison(_Paged):
    """`reports` are ranked by the forecast gain, best first, and `graph` is the best one's."""

    reports: Sequence[Report]
    source: str

    @property
    def ranking(self) -> list[str]:
        return [each.name for each in self.reports]

    @property
    def forecasts(self) -> list[ForecastResult]:
        return [each.forecast for each in self.reports if each.forecast is not None]

    def headline(self) -> str:
        (best, second), names, count = self.forecasts[:2], self.ranking, len(self.reports)
        if all(each.verdict == "no_signal" for each in self.reports):
            return f"None of the {count} graphs has a signal."
        lead = best.gain.estimate - second.gain.estimate
        clear = best.gain.interval[0] > second.gain.estimate
        return (
            f"Of {count} graphs, {names[0]} promises most: {best.scale.gain_in_metric(best.gain.estimate)} "
            f"({best.verdict}), {100 * lead:.1f} ahead of {names[1]}"
            f"{'' if clear else ', which is too close to call'}."
        )

    def settings_table(self) -> Table:
        return self._settings_table(self.source)

    def ranking_table(self) -> Table:
        rows = [
            (rank, each.name, f.verdict, f.gain.estimate, *f.gain.interval, f.with_graph.estimate, each.graph.edges)
            for rank, (each, f) in enumerate(zip(self.reports, self.forecasts, strict=True), 1)
        ]
        alike = len({(each.graph.nodes, each.graph.features, each.metric) for each in self.forecasts}) == 1
        caveat = (
            "" if alike else " The graphs differ in nodes, features or metric, so their gains have different bases."
        )
        columns = ("rank", "graph", "verdict", "gain", "low", "high", "with_graph", "edges")
        return Table("Ranking", columns, rows, f"Low to high is a 90% interval.{caveat}", screen_rows=len(rows))

    def tables(self) -> list[Table]:
        named = [replace(t, title=f"{each.name}: {t.title}") for each in self.reports for t in each.tables()[:-1]]
        return [self.ranking_table(), *named, self.settings_table()]

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"ranking": self.ranking, "reports": [each.to_dict() for each in self.reports]}
