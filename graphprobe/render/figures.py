"""The figures of the report and of notebooks, from plain values. Matplotlib is imported only when one is drawn."""

import base64
import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from html import escape
from typing import Any, NamedTuple

import numpy as np

from graphprobe.render.table import cell_text, printable, shortened

BLUE, ORANGE, GREY, INK = "#1f5fa8", "#c2570c", "#9aa3ad", "#222a33"
MOST_BARS, MOST_CLASSES = 20, 60
H_COLUMNS = 32  # the leading columns of each component, on which H* is drawn

_WIDTH = 4.6  # inches, which is still legible on a phone
_NAME_LENGTH = 20
_NAMED_CLASSES, _NUMBERED_CLASSES = 30, 8
_STYLE = {
    "svg.fonttype": "none",  # the browser sets the text, so any script shows
    "svg.hashsalt": "graphprobe",
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    **dict.fromkeys(["axes.spines.top", "axes.spines.right", "axes.spines.left", "ytick.left"], False),
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], INK),
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "grid.color": "#e6e9ed",
}


class Span(NamedTuple):
    """A value in its interval. `mark` is a second value to compare it with."""

    name: str
    value: float
    low: float
    high: float
    strong: bool = True
    mark: float | None = None


@dataclass
class Picture:
    """An image cannot run script or load anything, whatever text it holds."""

    description: str
    svg: bytes = b""

    def html(self) -> str:
        source = f"data:image/svg+xml;base64,{base64.b64encode(self.svg).decode()}"
        return f'<img src="{source}" alt="{escape(printable(self.description))}" style="max-width:100%">'


@contextmanager
def _drawing(picture: Picture, height: float, width: float = _WIDTH) -> Iterator[Any]:
    from matplotlib import style
    from matplotlib.figure import Figure

    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure, file = Figure((width, height), layout="constrained"), io.BytesIO()
        yield figure
        figure.savefig(file, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    picture.svg = file.getvalue()


def _names(names: Sequence[Any]) -> list[str]:
    texts = (printable(str(name)).replace("\ufffe", "?").replace("\uffff", "?") for name in names)  # XML bars both
    return [shortened(text, _NAME_LENGTH) for text in texts]


def _rows(axes: Any, names: Sequence[Any], label: str) -> None:
    axes.set_yticks(range(len(names)), _names(names))
    axes.set(ylim=(len(names) - 0.4, -0.7), xlabel=label)
    axes.grid(axis="x")


def _spans(axes: Any, spans: Sequence[Span], label: str, form: str = "{:.1f}", scale: float = 100) -> None:
    for row, span in enumerate(spans):
        colour = BLUE if span.strong else GREY
        axes.plot([scale * span.low, scale * span.high], [row, row], color=colour, lw=5, alpha=0.35)
        axes.plot(scale * span.value, row, "o", color=colour)
        text = form.format(scale * span.value)
        axes.annotate(text, (scale * span.value, row), (0, 5), textcoords="offset points", ha="center", size=8)
        if span.mark is not None:
            axes.plot(scale * span.mark, row, "|", color=ORANGE, ms=11, mew=2)
    axes.margins(x=0.08)
    _rows(axes, [span.name for span in spans], label)


def _gains(axes: Any, spans: Sequence[Span], band: tuple[float, float]) -> None:
    axes.axvspan(100 * band[0], 100 * band[1], color=GREY, alpha=0.25, lw=0)
    axes.axvline(0, color=INK, lw=0.8)
    axes.use_sticky_edges = False
    _spans(axes, spans, f"points gained (shaded: {100 * band[0]:.0f} to {100 * band[1]:.0f})", "{:+z.1f}")


def _described(title: str, spans: Sequence[Span]) -> Picture:
    return Picture(f"{title}: {', '.join(f'{shortened(span.name, 60)} {cell_text(span.value)}' for span in spans)}")


def forecast(levels: Sequence[Span], gain: Span, chance: float, metric: str, band: tuple[float, float]) -> Picture:
    with _drawing(picture := _described("Forecast", [*levels, gain]), 2.7) as figure:
        above, below = figure.subplots(2, height_ratios=[len(levels), 1.2])
        above.axvline(100 * chance, color=ORANGE, lw=1, ls="--")
        _spans(above, levels, f"{metric}, % (dashed: chance)")
        _gains(below, [gain], band)
    return picture


def ranking(gains: Sequence[Span], band: tuple[float, float]) -> Picture:
    gains = gains[:MOST_BARS]
    with _drawing(picture := _described("Gains", gains), 0.7 + 0.4 * len(gains)) as figure:
        _gains(figure.subplots(), gains, band)
    return picture


def scores(components: Mapping[str, Any]) -> Picture:
    """Each value has a `score`, an `interval`, a `chance` and a `usable`."""
    spans = [Span(name, c.score, c.interval[0], c.interval[1], c.usable, c.chance) for name, c in components.items()]
    with _drawing(picture := _described("Scores", spans), 0.7 + 0.4 * len(spans)) as figure:
        _spans(figure.subplots(), spans, "score (orange: chance; grey: not usable)", "{:.2f}", 1)
    return picture


def bars(names: Sequence[Any], values: Sequence[Any], label: str, marks: Sequence[Any] = ()) -> Picture:
    """The first `MOST_BARS` values. None leaves a gap."""
    left_out, names = max(0, len(names) - MOST_BARS), names[:MOST_BARS]
    with _drawing(picture := Picture(label), 0.8 + 0.22 * len(names)) as figure:
        axes = figure.subplots()
        axes.barh(range(len(names)), np.array(values[:MOST_BARS], float), 0.62, color=BLUE)
        axes.plot(np.array(marks[:MOST_BARS], float), range(len(marks[:MOST_BARS])), "|", color=ORANGE, ms=12, mew=2)
        _rows(axes, names, label + (f"\n{left_out:,} smaller ones are not shown" if left_out else ""))
    return picture


def _heat(axes: Any, matrix: np.ndarray, signed: bool) -> Any:
    from matplotlib.colors import LinearSegmentedColormap

    colours = LinearSegmentedColormap.from_list("heat", [ORANGE, "#ffffff", BLUE][not signed :])
    peak = float(np.abs(np.nan_to_num(matrix)).max()) or 1
    axes.spines[:].set_visible(True)
    axes.tick_params(length=0)
    return axes.imshow(matrix, colours.with_extremes(bad=GREY), vmin=-peak * signed, vmax=peak, interpolation="none")


def class_matrix(names: Sequence[Any], matrix: np.ndarray, label: str) -> Picture:
    """Of up to `MOST_CLASSES` classes, with values from zero up."""
    with _drawing(picture := Picture(label), 3.7) as figure:
        axes, shown = figure.subplots(), _names(names) if len(names) <= _NAMED_CLASSES else []
        image, size = _heat(axes, matrix, signed=False), 8 if len(names) <= 15 else 5.5
        figure.colorbar(image, shrink=0.7, label=label)
        axes.set_yticks(range(len(shown)), shown, size=size)
        axes.set_xticks(range(len(shown)), shown, size=size, rotation=90 * any(len(name) > 2 for name in shown))
        for (row, column), value in np.ndenumerate(matrix if len(names) <= _NUMBERED_CLASSES else np.empty((0, 0))):
            colour = "white" if image.norm(value) > 0.6 else INK
            text = "" if np.isnan(value) else f"{value:.2f}".removeprefix("0")
            axes.text(column, row, text, ha="center", va="center", size=7, color=colour)
    return picture


def compatibility(matrices: Mapping[str, np.ndarray]) -> Picture:
    """The leading corner of each H*, each on a scale of its own."""
    corners = {name: matrix[:H_COLUMNS, :H_COLUMNS] for name, matrix in matrices.items() if matrix.size}
    across = max(1, min(3, len(corners)))
    down = max(1, -(-len(corners) // across))
    with _drawing(picture := Picture("H* of each component"), down * (0.25 + _WIDTH / max(2, across))) as figure:
        for place, (name, corner) in enumerate(corners.items(), 1):
            axes = figure.add_subplot(down, across, place, xticks=[], yticks=[])
            axes.set_title(name, size=9)
            _heat(axes, corner, signed=True)
    return picture
