"""From measurements to estimates with intervals, and from those to a verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from graphprobe.tasks.metrics import Z90
from graphprobe.tasks.standard_errors import Measured

WORTHWHILE, NEGLIGIBLE = 0.01, 0.03  # a gain surely above the first helps; one surely below the second is not needed
SIGNIFICANT = 2.6  # standard errors, for the best of several related models; pure noise passes about once in 100


@dataclass(frozen=True)
class Estimate:
    """`error` is the standard error behind the 90% interval, and `sampling_error` the part that more data shrinks."""

    estimate: float
    interval: tuple[float, float]
    error: float
    sampling_error: float

    @classmethod
    def of(cls, measured: Measured, noise: float, *model_errors: float, least: float = 0) -> "Estimate":
        """`noise` is the standard error that more data would shrink; `model_errors` are those of the surrogate."""
        value, error = float(np.clip(measured.value, least, 1)), float(np.linalg.norm([noise, *model_errors]))
        return cls(value, (max(float(least), value - Z90 * error), min(1.0, value + Z90 * error)), error, float(noise))

    def as_share(self) -> "Estimate":
        """Widened to Wilson's interval, since the noise of a figure from 0 to 1 grows as it moves away from either."""
        value, error = self.estimate, min(self.error, 0.5)
        inside = float(np.clip(value, error, 1 - error))
        pull = (Z90 * error) ** 2 / (inside * (1 - inside) + 1e-12)
        centre, reach = (value + pull / 2) / (1 + pull), (pull * value * (1 - value) + pull**2 / 4) ** 0.5 / (1 + pull)
        low, high = min(self.interval[0], centre - reach), max(self.interval[1], centre + reach)
        return replace(self, interval=(max(0.0, low), min(1.0, high)))

    def scaled(self, factor: float, offset: float = 0) -> "Estimate":
        low, high = sorted(offset + factor * end for end in self.interval)
        size = abs(factor)
        return Estimate(offset + factor * self.estimate, (low, high), size * self.error, size * self.sampling_error)


@dataclass(frozen=True)
class Sides:
    """What one family of models reaches."""

    without_graph: Estimate
    with_graph: Estimate


@dataclass(frozen=True)
class Source:
    """What one part of the edges gains by itself, and how much of the whole gain goes when it is left out."""

    alone: Estimate
    lost_without: Estimate


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Findings:
    """What a forecaster found. A gain is positive where the graph helps, for an error such as `mae` too.

    `models` has any of `trees`, `auto` and `network`, and `sources` any names. `beats_chance` is keyed by
    `features_only`, `structure_only` and `with_graph`. `forms` has the plain figure of each surrogate.
    """

    task: str
    metric: str
    chance: float
    popularity: Estimate | None = None  # of links: what the two ends' degrees reach
    features_only: Estimate  # the best without the graph
    structure_only: Estimate
    with_graph: Estimate  # the best with it
    gain: Estimate
    beats_chance: Mapping[str, bool]
    models: Mapping[str, Sides]
    sources: Mapping[str, Source] = field(default_factory=dict)
    forms: Mapping[str, float] = field(default_factory=dict)
    baseline: str  # what `features_only` stands for, such as "the best model without the graph"
    basis: str  # sentences on what was read and sampled
    remarks: Sequence[str] = ()  # further reasons

    @property
    def unit(self) -> float:
        """What counts as 100 points. For an error in the target's own unit, it is that of guessing."""
        return (self.chance or 1) if self.metric == "mae" else 1

    @property
    def sign(self) -> int:
        """-1 where lower is better."""
        return -1 if self.metric == "mae" else 1


def verdict_of(gain: Estimate, signal: bool) -> str:
    if not signal:
        return "no_signal"
    helps, suffice = gain.interval[0] > WORTHWHILE, gain.interval[1] < NEGLIGIBLE
    if helps and suffice:
        helps = gain.estimate >= (WORTHWHILE + NEGLIGIBLE) / 2
    return "graph_helps" if helps else "features_suffice" if suffice else "unclear"


def borne_out(verdict: str, gain: float) -> bool | None:
    """Whether a gain that was reached bears a verdict out; None for `unclear`, which claims nothing."""
    if verdict == "unclear" or np.isnan(gain):
        return None
    return bool(gain >= WORTHWHILE if verdict == "graph_helps" else gain <= NEGLIGIBLE)


def growth_needed(gain: Estimate) -> float | None:
    """How many times the held-out data would settle an unclear verdict at the same estimate, if any amount would."""
    room = max(gain.estimate - WORTHWHILE, NEGLIGIBLE - gain.estimate) / Z90
    allowed = room**2 - (gain.error**2 - gain.sampling_error**2)
    return gain.sampling_error**2 / allowed if allowed > gain.sampling_error**2 / 20 else None
