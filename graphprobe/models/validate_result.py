"""What `validate` returns, and how it reads."""

from collections.abc import Mapping
from dataclasses import dataclass

from graphprobe.diagnostics.forecast.result import ForecastResult, points
from graphprobe.render.figures import Picture
from graphprobe.render.table import Table
from graphprobe.results import Result
from graphprobe.tasks.metrics import metric_name


@dataclass(frozen=True)
class Check:
    estimate: float
    interval: tuple[float, float]
    reached: float
    covered: bool
    model: str


@dataclass(frozen=True)
class ComponentCheck:
    """`reached` is the test figure of NetInfoF_Act on this component alone."""

    score: float
    chance: float
    usable: bool
    reached: float


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Validation(Result):
    """`confirmed` is None for an unclear verdict. `correlation` is of `score` with `reached`, over the components."""

    task: str
    metric: str
    chance: float
    verdict: str
    confirmed: bool | None
    features_only: Check
    structure_only: Check
    with_graph: Check
    gain: Check
    components: Mapping[str, ComponentCheck]
    correlation: float | None
    models: Mapping[str, float]
    forecast: ForecastResult

    @property
    def checks(self) -> dict[str, Check]:
        return {name: getattr(self, name) for name in self.forecast.estimates}

    def headline(self) -> str:
        outcome = {True: "is confirmed", False: "is not confirmed", None: "is now settled by training"}[self.confirmed]
        return (
            f"The verdict {self.verdict} {outcome}: {self.with_graph.model} scores {points(self.gain.reached)} points "
            f"of {metric_name(self.metric)} against {self.features_only.model}, "
            f"and the forecast was {points(self.gain.estimate)}."
        )

    def tables(self) -> list[Table]:
        runs = self.settings["runs"]
        checks = [(name, c.estimate, *c.interval, c.reached, c.covered, c.model) for name, c in self.checks.items()]
        tracking = "" if self.correlation is None else f" Score and figure correlate at r = {self.correlation:.2f}."
        return [
            Table(
                f"Forecast and test {metric_name(self.metric)}",
                ("quantity", "forecast", "low", "high", "reached", "covered", "model"),
                checks,
                f"Reached is {'from one run' if runs == 1 else f'the mean of {runs} runs'}; the GNN was chosen on "
                f"validation. Chance is {self.chance:.3f}. The forecast took {self.forecast.seconds:.2f} s.",
            ),
            Table(
                "Scores, and what each component reaches alone",
                ("component", "score", "chance", "usable", "reached"),
                [(name, *vars(each).values()) for name, each in self.components.items()],
                f"Reached is the test figure of NetInfoF_Act on that component.{tracking}",
            ),
        ]

    def picture(self) -> Picture:
        return self.forecast.picture({name: each.reached for name, each in self.checks.items()})
