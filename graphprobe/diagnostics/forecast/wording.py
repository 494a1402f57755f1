"""How a forecast reads. People see points, which are hundredths; files keep fractions."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from graphprobe.data.summary import counted
from graphprobe.diagnostics.forecast.estimates import NEGLIGIBLE, WORTHWHILE, Estimate, Source
from graphprobe.errors import listing
from graphprobe.tasks.metrics import metric_name

_SOURCE_WORDS = {
    "degree": "degree",
    "direction": "direction",
    "time": "the edges' times",
    "neighbor_features": "neighbours' features",
    "neighbor_labels": "neighbours' labels",
    "amount:repeats": "repeated rows",
}
_NAMED_SOURCES = 6


class Cell(float):
    """A table's cell that holds one value and shows as another text."""

    text: str

    def __format__(self, _: str) -> str:
        return self.text


@dataclass(frozen=True)
class Scale:
    """Writes figures of one metric: in per cent, or for `mae` in the target's own unit."""

    metric: str
    unit: float

    @property
    def factor(self) -> float:
        return 1 if self.metric == "mae" else 100

    @property
    def form(self) -> str:
        """Of a number that has been multiplied by `factor`. It shows a thousandth of the unit."""
        digits = 2 - int(f"{self.unit:e}".partition("e")[2]) if self.metric == "mae" else 1
        return f"z,.{max(0, digits)}f"

    @property
    def title(self) -> str:
        return metric_name(self.metric) + ("" if self.metric == "mae" else ", %")

    def number(self, value: float, sign: str = "") -> str:
        return format(self.factor * value, sign + self.form)

    def level(self, value: float) -> str:
        return self.number(value) + ("" if self.metric == "mae" else "%")

    def gain(self, value: float, sign: str = "+") -> str:
        return self.number(value, sign) + ("" if self.metric == "mae" else " points")

    def gain_in_metric(self, value: float) -> str:
        return f"{self.gain(value)} {'in' if self.metric == 'mae' else 'of'} {metric_name(self.metric)}"

    def threshold(self, share: float) -> str:
        return f"{share:.0%} of the error of guessing" if self.metric == "mae" else counted(round(100 * share), "point")

    def interval(self, estimate: Estimate, sign: str = "") -> str:
        return " to ".join(self.number(end, sign) for end in estimate.interval)

    def cell(self, value: float) -> Cell:
        cell = Cell(value)
        cell.text = self.number(value)
        return cell

    def cells(self, estimate: Estimate) -> list[Cell]:
        return [self.cell(value) for value in (estimate.estimate, *estimate.interval)]


def source_words(name: str) -> str:
    kind, _, own = name.partition(":")
    return _SOURCE_WORDS.get(
        name, f"the {kind.replace('amount', 'edge column')} {own}" if own else name.replace("_", " ")
    )


def source_reasons(sources: Mapping[str, Source], scale: Scale) -> Iterator[str]:
    """Which sources are needed, which others would stand in for, and which hold nothing."""

    def counts(gain: Estimate) -> bool:
        return gain.interval[0] > 0 and gain.estimate >= WORTHWHILE * scale.unit

    def worth(gains: Mapping[str, Estimate]) -> str:
        ranked = sorted(gains, key=lambda name: -gains[name].estimate)
        words = [f"{source_words(name)} ({scale.gain(gains[name].estimate, '')})" for name in ranked]
        return listing(words, most=_NAMED_SOURCES)

    needed = {name: each.lost_without for name, each in sources.items() if counts(each.lost_without)}
    shared = {name: each.alone for name, each in sources.items() if name not in needed and counts(each.alone)}
    if needed:
        yield f"Nothing else makes up for the loss of: {worth(needed)}."
    if shared:
        yield f"Useful alone, but adding little once you have the rest: {worth(shared)}."
    if idle := [source_words(name) for name in sources if name not in needed and name not in shared]:
        yield f"No clear gain from: {listing(idle, most=_NAMED_SOURCES)}."


def conclusion(verdict: str, scale: Scale, items: str, used: int, growth: float | None) -> str:
    """`growth` is how many times as many items would settle an unclear verdict."""
    small, large = scale.threshold(WORTHWHILE), scale.threshold(NEGLIGIBLE)
    if verdict == "graph_helps":
        return f"The whole interval of the gain is above {small}."
    if verdict == "features_suffice":
        return f"The whole interval of the gain is below {large}."
    if verdict == "no_signal":
        return f"A signal may be too faint for {used:,} {items}. Check that ids join as intended."
    more = "" if growth is None else f", or about {float(f'{max(growth, 1.1):.2g}'):,g} times as many {items}"
    return (
        f"The interval holds both a gain under {small} and one over {large}. "
        f"To settle it takes training (graphprobe validate){more}."
    )
