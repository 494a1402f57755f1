"""The sentences that explain a forecast."""

from collections.abc import Iterator, Mapping

from graphprobe.data.summary import counted
from graphprobe.diagnostics.forecast.estimates import NEGLIGIBLE, WORTHWHILE, Estimate, Source
from graphprobe.diagnostics.units import Scale
from graphprobe.errors import listing

_SOURCE_WORDS = {
    "degree": "degree",
    "direction": "direction",
    "time": "the edges' times",
    "neighbor_features": "neighbours' features",
    "neighbor_labels": "neighbours' labels",
    "amount:repeats": "repeated rows",
}
_NAMED_SOURCES = 6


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
    small, large = (
        counted(round(100 * share), "point") if scale.in_per_cent else f"{share:.0%} of the error of guessing"
        for share in (WORTHWHILE, NEGLIGIBLE)
    )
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
