"""What `validate` returns, and how it reads."""

from collections.abc import Mapping
from dataclasses import dataclass

from graphprobe.diagnostics.forecast.result import ForecastResult
from graphprobe.diagnostics.units import PER_CENT
from graphprobe.render.figures import Picture
from graphprobe.render.table import Table
from graphprobe.results import Result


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
    """What `validate` returns. A check has the forecast's `estimate` and `interval`, and what was `reached`.

    Attributes
    ----------
    confirmed
        Whether training bears the `verdict` out. None if that was unclear.
    features_only, structure_only, with_graph, gain, families
        Checks. `families` has those of the forecast's `models`.
    models
        The test figure of every model trained.
    components, correlation
        Each component's `score` and what it `reached` alone, and the correlation of the two.
    """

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
    families: Mapping[str, Mapping[str, Check]]
    models: Mapping[str, float]
    forecast: ForecastResult

    @property
    def checks(self) -> dict[str, Check]:
        """Under names such as `gain` and `auto.with_graph`."""
        families = {f"{name}.{side}": each for name, own in self.families.items() for side, each in own.items()}
        return {name: getattr(self, name) for name in self.forecast.estimates} | families

    def headline(self) -> str:
        outcome = {True: "is confirmed", False: "is not confirmed", None: "is now settled by training"}[self.confirmed]
        scale = self.forecast.scale
        return (
            f"The verdict {self.verdict} {outcome}: {self.with_graph.model} gains "
            f"{scale.gain_in_metric(self.gain.reached)} over {self.features_only.model}, "
            f"and the forecast was {scale.number(self.gain.estimate, '+')}."
        )

    def tables(self) -> list[Table]:
        runs, scale = self.settings["runs"], self.forecast.scale
        checks = []
        for name, each in self.checks.items():
            cells = scale.gain_cells if name == "gain" else scale.cells
            checks.append((name, *cells((each.estimate, *each.interval, each.reached)), each.covered, each.model))
        scores = [
            (name, *PER_CENT.cells((each.score, each.chance)), each.usable, scale.cell(each.reached))
            for name, each in self.components.items()
        ]
        tracking = "" if self.correlation is None else f" Score and figure correlate at r = {self.correlation:.2f}."
        return [
            Table(
                f"Forecast and test {scale.name}",
                ("quantity", "forecast", "low", "high", "reached", "covered", "model"),
                checks,
                f"Reached is {'from one run' if runs == 1 else f'the mean of {runs} runs'}; the best models were "
                f"chosen on validation. Chance is {scale.level(self.chance)}. "
                f"{scale.gain_note} The forecast took {self.forecast.seconds:.2f} s.",
            ),
            Table(
                "Scores, and what each component reaches alone",
                ("component", "score", "chance", "usable", "reached"),
                scores,
                f"Reached is the test {scale.name} of NetInfoF_Act on that component.{tracking}",
            ),
        ]

    def picture(self) -> Picture:
        return self.forecast.picture({name: each.reached for name, each in self.checks.items()})
