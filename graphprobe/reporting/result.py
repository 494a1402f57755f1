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
from graphprobe.errors import flag, listing
from graphprobe.files import FORMATS
from graphprobe.render.figures import Picture, compatibility
from graphprobe.render.table import Table
from graphprobe.reporting.page import ranking_picture, render
from graphprobe.results import NOT_IN_JSON, Result

FIGURES = ("forecast", "sources", "score", "ccns", "homophily", "labels", "compatibility")


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class _Paged(Result):
    """Adds the format `html`."""

    source: str = field(metadata=NOT_IN_JSON)  # the data and its reading options, as a command's words
    formats = FORMATS | {".html": "html", ".htm": "html"}

    def to_text(self, format: str = "table") -> str:
        return render(self, whole=True) if format == "html" else super().to_text(format)

    def _repr_html_(self) -> str:
        return render(self, whole=False)

    def settings_table(self) -> Table:
        settings = {name: value for name, value in self.settings.items() if value is not None or name == "split"}
        chosen = {name: settings[name] for name in ("task", "split", "metric", "seed") if name in settings}
        options = " ".join(f"{flag(name)} {'none' if value is None else value}" for name, value in chosen.items())
        rows = [("command", f"graphprobe report {self.source} {options}"), ("version", self.version)]
        return Table("Settings", ("setting", "value"), rows + [(name, str(value)) for name, value in settings.items()])


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Report(_Paged):
    """The sections on labels are None where there are no labels. None of them has read a test label."""

    name: str
    forecast: ForecastResult
    score: ScoreResult
    compatibility: Mapping[str, np.ndarray] = field(metadata=NOT_IN_JSON)
    homophily: HomophilyResult | None
    ccns: CcnsResult | None
    labels: LabelsResult | NumbersResult | None
    problems: Sequence[Problem]

    @property
    def verdict(self) -> str:
        return self.forecast.verdict

    def headline(self) -> str:
        return self.forecast.headline()

    def pictures(self) -> dict[str, Picture]:
        parts = {"score": self.score, "ccns": self.ccns, "homophily": self.homophily, "labels": self.labels}
        found = {name: next(iter(part.pictures().values())) for name, part in parts.items() if part is not None}
        matrices = {"compatibility": compatibility(self.compatibility)} if self.compatibility else {}
        return self.forecast.pictures() | found | matrices

    def tables(self) -> list[Table]:
        tables = self.forecast.tables()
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
        return super().to_dict() | {"verdict": self.verdict, "forecast": self.forecast.to_dict()}


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Comparison(_Paged):
    """`reports` are in order of their forecast gain, the largest first, and `graph` is the first one's.

    Unless they are `comparable`, in having the same nodes, labels and features, that order names no winner.
    """

    reports: Sequence[Report]
    comparable: bool
    source: str = field()  # in the JSON too

    @property
    def ranking(self) -> list[str]:
        return [each.name for each in self.reports]

    @property
    def forecasts(self) -> list[ForecastResult]:
        return [each.forecast for each in self.reports]

    def headline(self) -> str:
        (best, second), names, count = self.forecasts[:2], self.ranking, len(self.reports)
        if all(each.verdict == "no_signal" for each in self.reports):
            return f"None of the {count} graphs has a signal."
        if not self.comparable:
            helped = [each.name for each in self.reports if each.verdict == "graph_helps"]
            return (
                f"The {count} data sets differ in their nodes, labels or features, so their gains do not compare. "
                + (f"The graph helps in: {listing(helped)}." if helped else "In none does the graph surely help.")
            )
        lead = best.gain.estimate - second.gain.estimate
        clear = best.gain.interval[0] > second.gain.estimate
        return (
            f"Of {count} graphs, {names[0]} promises most: {best.scale.gain_in_metric(best.gain.estimate)} "
            f"({best.verdict}), {best.scale.number(lead)} ahead of {names[1]}"
            f"{'' if clear else ', which is too close to call'}."
        )

    def pictures(self) -> dict[str, Picture]:
        return {"ranking": ranking_picture(self.reports)}

    def footer(self) -> str:
        return f"{self.seconds:.2f} s"

    def ranking_table(self) -> Table:
        rows = [
            (
                each.name,
                f.verdict,
                *f.cells(f.gain, is_gain=True),
                f.scale.cell(f.with_graph.estimate),
                each.graph.edges,
            )
            for each, f in zip(self.reports, self.forecasts, strict=True)
        ]
        columns = ("graph", "verdict", "gain", "low", "high", "with_graph", "edges")
        note = f"{self.forecasts[0].scale.gain_note} Low to high is a 90% interval."
        if self.comparable:
            ranked = [(rank, *row) for rank, row in enumerate(rows, 1)]
            return Table("Ranking", ("rank", *columns), ranked, note, screen_rows=len(rows))
        apart = [(*row, each.metric) for row, each in zip(rows, self.forecasts, strict=True)]
        return Table("Side by side", (*columns, "metric"), apart, note, screen_rows=len(rows))

    def tables(self) -> list[Table]:
        named = [replace(t, title=f"{each.name}: {t.title}") for each in self.reports for t in each.tables()[:-1]]
        return [self.ranking_table(), *named, self.settings_table()]

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"ranking": self.ranking, "reports": [each.to_dict() for each in self.reports]}
