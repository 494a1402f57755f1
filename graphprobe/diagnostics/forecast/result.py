"""What `forecast` returns, and how it reads."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from graphprobe.diagnostics.forecast.estimates import (
    NEGLIGIBLE,
    WORTHWHILE,
    Estimate,
    Findings,
    growth_needed,
    verdict_of,
)
from graphprobe.errors import flag, option
from graphprobe.render import figures
from graphprobe.render.table import Table
from graphprobe.results import Result
from graphprobe.tasks.metrics import metric_name

QUANTITIES = {
    "features_only": "an MLP",
    "structure_only": "a linear model on the edges alone",
    "with_graph": "the better of GCN and GraphSAGE",
    "gain": "with_graph less features_only",
}
TITLES = {
    "graph_helps": "The graph helps",
    "features_suffice": "The features suffice",
    "no_signal": "No signal",
    "unclear": "Unclear",
}


def points(value: float) -> str:
    return f"{100 * value:+z.1f}"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ForecastResult(Result):
    """`forms` has each surrogate's plain figure. `source` is the data and its reading options, as a command's words."""

    task: str
    metric: str
    chance: float
    features_only: Estimate
    structure_only: Estimate
    with_graph: Estimate
    gain: Estimate
    beats_chance: Mapping[str, bool]
    forms: Mapping[str, float]
    verdict: str
    source: str

    @classmethod
    def of(cls, findings: Findings, source: str, **record: Any) -> "ForecastResult":
        verdict = verdict_of(findings.gain, any(findings.beats_chance.values()))
        found = {"forms" if name == "surrogates" else name: value for name, value in vars(findings).items()}
        return cls(**found, verdict=verdict, source=source, **record)

    @property
    def estimates(self) -> dict[str, Estimate]:
        return {name: getattr(self, name) for name in QUANTITIES}

    @property
    def passed(self) -> bool:
        """Whether the gain reaches `min_gain`, if one was given."""
        least = self.settings.get("min_gain")
        return least is None or (0 if self.verdict == "no_signal" else self.gain.estimate) >= least

    def failure(self) -> str | None:
        gain = "There is no signal, so the gain of 0" if self.verdict == "no_signal" else "The forecast gain"
        return None if self.passed else f"{gain} is below {option('min_gain', self.settings['min_gain'])}."

    @property
    def model(self) -> str:
        """The model, or models, to try first."""
        if self.verdict == "no_signal" or self.task == "link" or self._structure_leads():
            return "netinfof"
        if self.verdict == "features_suffice":
            return "mlp" if self.graph.features else "netinfof"
        plain = self.forms
        # GraphSAGE gives a node's own features weights of their own, which pays where averaging spoils them.
        leads = "sage" in plain and plain["sage"] > max(plain["gcn"], plain["residual"]) + WORTHWHILE
        best = "sage" if leads or ("sage" in plain and plain["mlp"] > plain["gcn"]) else "gcn"
        return f"mlp,{best}" if self.verdict == "unclear" and self.graph.features else best

    @property
    def recommended(self) -> str:
        """The `fit` command to try first."""
        split, words = self.settings["split"], ["graphprobe fit", self.source, flag("model"), self.model]
        words += [flag("task"), "link"] if self.task == "link" else []
        words += [flag("split"), str(split)] if split not in (None, 0, "stored") else []
        words += [flag("runs"), "5"] if "," in self.model else []
        return " ".join(words)

    @property
    def _with_structure(self) -> float:
        """What a linear model that reads the structure directly should reach, with or without the features."""
        return max(self.structure_only.estimate, self.forms.get("features_and_structure", 0))

    def _structure_leads(self) -> bool:
        lead = self._with_structure - max(self.with_graph.estimate, self.features_only.estimate)
        return self.task == "node" and self.beats_chance["structure_only"] and lead > self.with_graph.error

    def headline(self) -> str:
        metric, (low, high) = metric_name(self.metric), self.gain.interval
        if self.verdict == "no_signal":
            inputs = (
                "neither the features nor the graph predicts" if self.graph.features else "the graph does not predict"
            )
            return f"No signal: {inputs} the {'labels' if self.task == 'node' else 'links'} better than chance."
        gain = f"{points(self.gain.estimate)} points of {metric} (90% interval {points(low)} to {points(high)})"
        over = "a model without the graph" if self.graph.features else "chance"
        apart = self._structure_leads()
        lacking = self.verdict == "features_suffice" and (apart or not self.graph.features)
        title = "Little for a GNN to gain" if lacking else TITLES[self.verdict]
        return f"{title}: expect a GNN to score {gain} against {over}{'; a linear model should do better' * apart}."

    @property
    def reasons(self) -> list[str]:
        return list(self._reasons())

    def _reasons(self) -> Iterator[str]:
        def reach(name: str) -> str:
            if self.beats_chance[name]:
                return f"should reach {self.estimates[name].estimate:.1%}"
            return f"cannot be told from chance, at {self.estimates[name].estimate:.1%}"

        if self.graph.features:
            yield f"The features alone {reach('features_only')}; chance is {self.chance:.1%}."
        else:
            yield f"There are no features, so the gain is over chance, which is {self.chance:.1%}."
        yield f"The edges alone {reach('structure_only')}, and a GNN {reach('with_graph')}."
        if self.task == "link":
            if self.graph.features and self.features_only.estimate > self.forms["features"] + NEGLIGIBLE:
                yield (
                    "Part of the first figure is an MLP learning the training edges by heart: "
                    f"the likeness of features alone gives {self.forms['features']:.1%}."
                )
            if self.verdict != "no_signal":
                yield f"Stacking all the evidence, as in NetInfoF_Act, gives {self.forms['blend']:.1%}."
        elif self._structure_leads():
            inputs = "edges alone" if self._with_structure == self.structure_only.estimate else "features and the edges"
            yield (
                f"A linear model on the {inputs} should reach {self._with_structure:.1%}, more than the GNN: "
                "where a node lies in the graph tells more than its neighbours' features do."
            )
        elif self.verdict == "graph_helps" and self.graph.features:
            apart = max(self.forms["residual"], self.forms.get("sage", 0)) > self.forms["gcn"] + WORTHWHILE
            yield (
                "A node's own features must be kept apart from its neighbours': plain averaging loses signal."
                if apart
                else "Averaging features over neighbours, as a plain GCN does, is enough to get the gain."
            )
        yield self._conclusion()

    def _conclusion(self) -> str:
        items = "labelled nodes" if self.task == "node" else "validation edges"
        if self.verdict == "graph_helps":
            return f"The whole interval of the gain is above {100 * WORTHWHILE:.0f} point."
        if self.verdict == "features_suffice":
            return f"The whole interval of the gain is below {100 * NEGLIGIBLE:.0f} points."
        if self.verdict == "no_signal":
            return f"A signal may be too faint for {self.settings['used']:,} {items}. Check that ids join as intended."
        growth = None if self.settings["used"] < self.settings["available"] else growth_needed(self.gain)
        more = "" if growth is None else f", or about {max(growth, 1.1):.2g} times as many {items}"
        return (
            f"The interval holds both a gain under {100 * WORTHWHILE:.0f} point and one over {100 * NEGLIGIBLE:.0f}. "
            f"To settle it takes training (graphprobe validate --runs 5){more}."
        )

    def basis(self) -> str:
        """What was read, and what was sampled."""
        settings = self.settings
        if self.task == "link":
            text = f"For {settings['training']:,} training edges; scored on {settings['used']:,} validation edges"
            return text + (f", with a sample of {settings['fitted']:,} to fit on." if settings["sampled"] else ".")
        sample = f"a sample of {settings['used']:,} of the " * settings["sampled"]
        where = "" if settings["split"] is None else f" outside the test part of split {settings['split']}"
        return (
            f"For {settings['training']:,} training nodes; "
            f"cross-validated on {sample}{settings['available']:,} labelled nodes{where}."
        )

    def tables(self) -> list[Table]:
        meanings = QUANTITIES | ({} if self.graph.features else {"features_only": "chance: there are no features"})
        rows = [(name, each.estimate, *each.interval, meanings[name]) for name, each in self.estimates.items()]
        columns = ("quantity", "estimate", "low", "high", "stands for")
        return [
            Table(
                f"Forecast of {metric_name(self.metric)}",
                columns,
                rows,
                f"Low to high is a 90% interval. {self.basis()}",
            ),
            Table("Why", ("reason",), [(reason,) for reason in self.reasons], f"Try first: {self.recommended}"),
        ]

    def picture(self, reached: Mapping[str, float] | None = None) -> figures.Picture:
        """The estimates in their intervals, with a mark for each figure that was `reached`."""
        *levels, gain = (
            figures.Span(
                name, each.estimate, *each.interval, self.beats_chance.get(name, True), (reached or {}).get(name)
            )
            for name, each in self.estimates.items()
        )
        return figures.forecast(levels, gain, self.chance, metric_name(self.metric), (WORTHWHILE, NEGLIGIBLE))

    def to_dict(self) -> dict[str, Any]:
        derived = {name: getattr(self, name) for name in ("reasons", "model", "recommended", "passed")}
        return super().to_dict() | derived
