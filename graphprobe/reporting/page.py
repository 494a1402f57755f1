"""The report as one offline HTML page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import jinja2
from markupsafe import Markup

from graphprobe.diagnostics.labels.tables import noun
from graphprobe.render import figures, markup
from graphprobe.render.table import Table, printable, shortened

# These keep the page under 1 MB.
_ILLUSTRATED_GRAPHS = 3
_LONGEST_TEXT = 2000


@dataclass(frozen=True)
class Section:
    title: str
    finding: str
    picture: figures.Picture
    tables: Sequence[Table] = ()


def _sections(report: Any) -> Iterator[Section]:
    score = report.score
    yield Section(
        "Where the information is", score.headline(), score.picture(), score.tables()[: 1 + bool(score.by_relation)]
    )
    if report.compatibility:
        reading = (
            f"H* on each component's first {figures.H_COLUMNS} columns. A blue diagonal means that like connects "
            "to like; orange on it, or colour beside it, that unlike nodes connect."
        )
        yield Section("What connects to what", reading, figures.compatibility(report.compatibility))
    if report.labels is None or report.homophily is None:
        return
    homophily, labels = report.homophily, report.labels
    if report.ccns is not None:
        yield Section("Neighbourhoods", report.ccns.headline(), report.ccns.pictures()["ccns"])
    title = f"Homophily by {noun(report.graph.multilabel)}"
    yield Section(title, homophily.headline(), homophily.picture(), homophily.tables()[::2])
    yield Section("Target" if report.graph.numeric else "Labels", labels.headline(), labels.picture())


def ranking_picture(reports: Sequence[Any]) -> figures.Picture:
    gains = [(each.name, each.forecast.gain, each.verdict != "no_signal") for each in reports]
    spans = [figures.Span(name, gain.estimate, gain.interval[0], gain.interval[1], real) for name, gain, real in gains]
    return figures.ranking(spans, reports[0].forecast.axis)


def _shown(value: Any) -> Any:
    """What the template prints. Only our own pictures and tables are markup, and they escape their text."""
    if isinstance(value, Markup):
        return value
    if isinstance(value, figures.Picture | Table):
        return Markup(markup.html_table(value) if isinstance(value, Table) else value.html())
    return shortened(printable(str(value)), _LONGEST_TEXT)


def render(result: Any, whole: bool) -> str:
    """A `Report` or a `Comparison`, as a whole document or as a fragment for a notebook."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("graphprobe.reporting", "."),
        autoescape=True,
        finalize=_shown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    ranking = ranking_picture(result.reports) if hasattr(result, "reports") else None
    return environment.get_template("report.html.jinja").render(
        result=result, whole=whole, ranking=ranking, sections=_sections, illustrated=_ILLUSTRATED_GRAPHS
    )
