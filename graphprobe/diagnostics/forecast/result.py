"""What `forecast` returns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from graphprobe.diagnostics.forecast.estimates import (
    NEGLIGIBLE,
    WORTHWHILE,
    Estimate,
    Findings,
    growth_needed,
    verdict_of,
)
from graphprobe.diagnostics.forecast.wording import conclusion, source_reasons
from graphprobe.diagnostics.inspect.problems import Problem
from graphprobe.diagnostics.units import Scale
from graphprobe.errors import flag, option
from graphprobe.render import figures
from graphprobe.render.table import Table
from graphprobe.results import Result

QUANTITIES = ("features_only", "structure_only", "with_graph", "gain")
SIDES = ("without_graph", "with_graph")
FAMILIES = ("trees", "auto", "network")  # the cheapest first
NETWORKS = {"without_graph": "mlp", "with_graph": "gcn,sage"}
TITLES = {"graph_helps": "The graph helps", "features_suffice": "The features suffice", "unclear": "Unclear"}
# The problems that spoil a verdict, and what the headline says of each.
SPOILERS = {
    "feature_copies_label": "a column gives the label away",
    "duplicate_nodes": "many nodes are duplicates",
    "overlapping_splits": "the parts of the split overlap",
    "absent_nodes": "many nodes of the edges are in no table",
}


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ForecastResult(Findings, Result):
    """What `forecast` returns. Each figure has an `estimate` and a 90% `interval`.

    Attributes
    ----------
    verdict, reasons
        "graph_helps", "features_suffice", "unclear" or "no_signal", and why.
    features_only, structure_only, with_graph, gain
        The figures, in the `metric`, beside its `chance` level. Links have `popularity` too.
    models
        By name, the figures `without_graph` and `with_graph`. `forms` has those of the quick learners behind them.
    sources
        By name, the figures `alone` and `lost_without`.
    recommended, model, no_graph
        The `fit` command to try first. In Python it is `fit(graph, result.model, no_graph=result.no_graph)`.
    passed
        Whether the gain reaches `min_gain`.
    problems
        Those of `inspect` that may spoil the verdict.
    source
        The data and its reading options, as a command's words.
    """

    verdict: str
    source: str
    problems: Sequence[Problem]

    @classmethod
    def of(cls, findings: Findings, source: str, problems: Sequence[Problem] = (), **record: Any) -> "ForecastResult":
        verdict = verdict_of(findings.gain.scaled(1 / findings.unit), any(findings.beats_chance.values()))
        spoiling = [each for each in problems if each.kind in SPOILERS]
        return cls(**vars(findings), verdict=verdict, source=source, problems=spoiling, **record)

    @property
    def estimates(self) -> dict[str, Estimate]:
        return {name: getattr(self, name) for name in QUANTITIES}

    @property
    def scale(self) -> Scale:
        return Scale(self.metric, self.unit)

    @property
    def passed(self) -> bool:
        """Whether the gain reaches `min_gain`, if one was given."""
        least = self.settings.get("min_gain")
        return least is None or (0 if self.verdict == "no_signal" else self.gain.estimate / self.unit) >= least

    def failure(self) -> str | None:
        gain = "There is no signal, so the gain of 0" if self.verdict == "no_signal" else "The forecast gain"
        return None if self.passed else f"{gain} is below {option('min_gain', self.settings['min_gain'])}."

    @property
    def no_graph(self) -> bool:
        """Whether `model` is to be fitted on the node table alone."""
        return self.task == "node" and self.verdict == "features_suffice" and self.graph.features > 0

    @property
    def _side(self) -> str:
        return SIDES[not self.no_graph]

    def _family(self, side: str, slack: float = WORTHWHILE, networks: bool = True) -> str:
        """The cheapest that comes within `slack` of the best."""
        names = [name for name in FAMILIES if name in self.models and (networks or name != "network")]
        merits = {name: self.sign * getattr(self.models[name], side).estimate / self.unit for name in names}
        return next(name for name in names if merits[name] >= max(merits.values()) - slack)

    @property
    def model(self) -> str:
        """The model to try first, as `fit` names it. It is a network only where torch is installed."""
        if self.verdict == "no_signal" or "auto" not in self.models:
            return "auto" if "auto" in self.models else "netinfof"
        family = self._family(self._side, networks=find_spec("torch") is not None)
        return NETWORKS[self._side] if family == "network" else family

    @property
    def recommended(self) -> str:
        """The `fit` command to try first."""
        split, words = self.settings["split"], ["graphprobe fit", self.source, flag("model"), self.model]
        words += [flag("no_graph")] * self.no_graph + [flag("task"), "link"] * (self.task == "link")
        words += [flag("metric"), self.metric] if self.settings.get("metric") else []
        split = "none" if self.settings.get("split_option") == "none" else split
        words += [flag("split"), str(split)] if split not in (None, 0, "stored") else []
        return " ".join(words)

    def _on_simple_graph(self) -> bool:
        return False

    def headline(self) -> str:
        doubts = " and ".join(SPOILERS[each.kind] for each in self.problems)
        return self._finding() + (f" Check the data first: {doubts}." if doubts else "")

    def _finding(self) -> str:
        if self.verdict == "no_signal":
            inputs = (
                "neither the features nor the graph predicts" if self.graph.features else "the graph does not predict"
            )
            return f"No signal: {inputs} the {'labels' if self.task == 'node' else 'links'} better than chance."
        lacking = self.verdict == "features_suffice" and (self.task == "link" or not self.graph.features)
        title = "The graph adds little" if lacking else TITLES[self.verdict]
        return (
            f"{title}: expect {'it' if title.startswith('The graph') else 'the graph'} to gain "
            f"{self.scale.gain_in_metric(self.gain.estimate)} (90% interval {self.scale.interval(self.gain, '+')}) "
            f"over {self.baseline}."
        )

    @property
    def reasons(self) -> list[str]:
        return list(self._reasons())

    def _reasons(self) -> Iterator[str]:
        scale, helps = self.scale, self.verdict in ("graph_helps", "unclear")
        yield from (each.message for each in self.problems)
        yield (
            f"Expect {scale.level(self.features_only.estimate)} from {self.baseline}, and "
            f"{scale.level(self.with_graph.estimate)} with the graph."
            + ("" if self.baseline == "chance" else f" Chance is {scale.level(self.chance)}.")
        )
        if helps:
            yield from source_reasons(self.sources, scale)
        if self.verdict != "no_signal" and len(self.models) > 1:
            best, cheapest = self._family(self._side, 0), self._family(self._side)
            where = "without the graph" if self.no_graph else "with the graph"
            near = "" if best == cheapest else f", and {cheapest}, which costs less, comes close"
            yield f"Of the models {where}, {best} should do best{near}."
            if cheapest == "network" and self.model in FAMILIES:
                yield f"A network needs graphprobe's extra fit. Of the models that are installed, try {self.model}."
        yield from self.remarks
        used, whole = self.settings["used"], self.settings["used"] >= self.settings["available"]
        growth = growth_needed(self.gain.scaled(1 / self.unit)) if whole else None
        yield conclusion(
            self.verdict, scale, "labelled nodes" if self.task == "node" else "held-out edges", used, growth
        )

    def cells(self, estimate: Estimate, is_gain: bool = False) -> Sequence[float | None]:
        """An estimate and the ends of its interval, for a table."""
        return (self.scale.gain_cells if is_gain else self.scale.cells)((estimate.estimate, *estimate.interval))

    def summary_table(self) -> Table:
        meanings = [self.baseline, "a linear model on the edges alone", "the best model with the graph"]
        meanings.append(
            "the points that the graph adds" if self.scale.in_per_cent else "the error that the graph saves"
        )
        rows = [
            (name, *self.cells(each, name == "gain"), meaning)
            for (name, each), meaning in zip(self.estimates.items(), meanings, strict=True)
        ]
        columns = ("quantity", "estimate", "low", "high", "stands for")
        return Table(f"Forecast of {self.scale.name}", columns, rows, f"Low to high is a 90% interval. {self.basis}")

    def models_table(self) -> Table:
        cells = self.cells
        rows = [(name, *cells(each.without_graph), *cells(each.with_graph)) for name, each in self.models.items()]
        columns = ("model", "without graph", "low", "high", "with graph", "low", "high")
        return Table("Models side by side", columns, rows)

    def sources_table(self) -> Table:
        rows = [
            (name, *self.cells(each.alone, is_gain=True), *self.cells(each.lost_without, is_gain=True))
            for name, each in self.sources.items()
        ]
        note = "Alone is a source's gain by itself. Lost without is what goes when only that source is left out."
        columns = ("source", "alone", "low", "high", "lost without", "low", "high")
        return Table("Sources of the gain", columns, rows, f"{note} {self.scale.gain_note}")

    def tables(self) -> list[Table]:
        why = Table("Why", ("reason",), [(reason,) for reason in self.reasons], f"Try first: {self.recommended}")
        return [each for each in (self.summary_table(), self.models_table(), self.sources_table(), why) if each.rows]

    def picture(self, reached: Mapping[str, float] | None = None) -> figures.Picture:
        """The models side by side, and the gain. `reached` has marks for `gain` and names like `auto.with_graph`."""

        def span(name: str, key: str, estimate: Estimate) -> figures.Span:
            return figures.Span(name, estimate.estimate, *estimate.interval, mark=(reached or {}).get(key))

        pairs = [
            [span(name, f"{name}.{side}", getattr(each, side)) for side in SIDES] for name, each in self.models.items()
        ]
        return figures.forecast(pairs, span("gain", "gain", self.gain), self.chance, self.axis)

    def sources_picture(self) -> figures.Picture:
        pairs = [
            [figures.Span(name, gain.estimate, *gain.interval) for gain in (each.alone, each.lost_without)]
            for name, each in self.sources.items()
        ]
        return figures.sources(pairs, self.axis)

    def pictures(self) -> dict[str, figures.Picture]:
        return {"forecast": self.picture()} | ({"sources": self.sources_picture()} if self.sources else {})

    @property
    def axis(self) -> figures.Axis:
        band = WORTHWHILE * self.unit, NEGLIGIBLE * self.unit
        return self.scale.axis(self.scale.name, band)

    def _repr_html_(self) -> str:
        return super()._repr_html_() + (self.sources_picture().html() if self.sources else "")

    def to_dict(self) -> dict[str, Any]:
        derived = {name: getattr(self, name) for name in ("reasons", "model", "no_graph", "recommended", "passed")}
        return super().to_dict() | derived
