"""The figures of the report and of notebooks, from plain values. Matplotlib is imported only when one is drawn."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from html import escape
from typing import Any, NamedTuple

import numpy as np

from graphprobe.render.table import printable, shortened

BLUE, ORANGE, GREY, INK = "#1f5fa8", "#c2570c", "#9aa3ad", "#222a33"
MOST_BARS, MOST_CLASSES, MOST_SOURCES = 20, 60, 12
H_COLUMNS = 32  # the leading columns of each component, on which H* is drawn

_WIDTH = 4.6  # inches, which is still legible on a phone
_NAME_LENGTH = 24
_NAMED_CLASSES, _NUMBERED_CLASSES = 30, 8
_STYLE = {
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
# Matplotlib's own font has no Chinese, Japanese or Korean.
_CJK_FONTS = ("Noto Sans CJK JP", "WenQuanYi Micro Hei", "Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic")
_FOR_BROWSERS = {"svg.fonttype": "none"}  # the browser sets the text, so any script shows
_FOR_PRINT = {"pdf.fonttype": 42, "savefig.dpi": 300}  # journals refuse the default Type 3 fonts
_STAMPS = {"svg": ["Date", "Creator", "Format", "Type"], "pdf": ["CreationDate"], "png": []}


class Span(NamedTuple):
    """A value in its interval. `mark` is a second value to compare it with."""

    name: str
    value: float
    low: float
    high: float
    strong: bool = True
    mark: float | None = None


class Axis(NamedTuple):
    """Values are multiplied by `factor` and written in `form`. Gains within `band` are too small to call."""

    title: str
    factor: float
    form: str
    band: tuple[float, float] = (0, 0)


@dataclass
class Picture:
    """What a figure shows in words, and how to draw it. It is drawn when it is first asked for."""

    description: str
    height: float
    draw: Callable[[Any], None]

    @cached_property
    def figure(self) -> Any:
        from matplotlib.figure import Figure

        with _styled({}):
            self.draw(figure := Figure((_WIDTH, self.height), layout="constrained"))
        return figure

    def content(self, format: str, style: Mapping[str, Any] = _FOR_PRINT) -> bytes:
        """As pdf, png or svg. It holds no date, so the same figure gives the same file."""
        with _styled(style), io.BytesIO() as file:
            self.figure.savefig(file, format=format, metadata=dict.fromkeys(_STAMPS[format]))
            return file.getvalue()

    def html(self) -> str:
        """An image cannot run script or load anything, whatever text it holds."""
        source = f"data:image/svg+xml;base64,{base64.b64encode(self.content('svg', _FOR_BROWSERS)).decode()}"
        return f'<img src="{source}" alt="{escape(printable(self.description))}" style="max-width:100%">'


@contextmanager
def _styled(more: Mapping[str, Any]) -> Iterator[None]:
    from matplotlib import font_manager, style

    installed = font_manager.get_font_names()
    fonts = {"font.family": ["sans-serif", *(name for name in _CJK_FONTS if name in installed)]}
    with style.context(["default", _STYLE, fonts, more]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        yield


def _names(names: Sequence[Any]) -> list[str]:
    texts = (printable(str(name)).replace("\ufffe", "?").replace("\uffff", "?") for name in names)  # XML bars both
    return [shortened(text, _NAME_LENGTH) for text in texts]


def _rows(axes: Any, names: Sequence[Any], label: str) -> None:
    axes.set_yticks(range(len(names)), _names(names))
    axes.set(ylim=(len(names) - 0.4, -0.7), xlabel=label)
    axes.grid(axis="x")


def _span(axes: Any, row: float, span: Span, colour: str, axis: Axis, label: str | None = None) -> None:
    axes.plot([axis.factor * span.low, axis.factor * span.high], [row, row], color=colour, lw=5, alpha=0.35)
    axes.plot(axis.factor * span.value, row, "o", color=colour, label=label, ms=5)
    text, end = format(axis.factor * span.value, axis.form), (axis.factor * span.high, row)
    axes.annotate(text, end, (5, 0), textcoords="offset points", va="center", size=8)
    if span.mark is not None:
        axes.plot(axis.factor * span.mark, row, "|", color=ORANGE, ms=11, mew=2)
    axes.margins(x=0.14)


def _spans(axes: Any, spans: Sequence[Span], axis: Axis) -> None:
    for row, span in enumerate(spans):
        _span(axes, row, span, BLUE if span.strong else GREY, axis)
    _rows(axes, [span.name for span in spans], axis.title)


def _pairs(axes: Any, pairs: Sequence[Sequence[Span]], labels: tuple[str, str], axis: Axis) -> None:
    """Two spans on each row, the first grey and the second blue."""
    for row, pair in enumerate(pairs):
        for offset, span, colour, label in zip((-0.2, 0.2), pair, (GREY, BLUE), labels, strict=True):
            _span(axes, row + offset, span, colour, axis, None if row else label)
    _rows(axes, [first.name for first, _ in pairs], axis.title)
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False, borderaxespad=0)


def _for_gains(axes: Any, axis: Axis) -> Axis:
    low, high = (axis.factor * end for end in axis.band)
    axes.axvspan(low, high, color=GREY, alpha=0.25, lw=0)
    axes.axvline(0, color=INK, lw=0.8)
    axes.use_sticky_edges = False
    title = f"{'points gained' if axis.factor == 100 else 'gain'} (shaded: {low:{axis.form}} to {high:{axis.form}})"
    return axis._replace(title=title, form="+" + axis.form)


def _described(title: str, spans: Sequence[Span], axis: Axis) -> str:
    figures = (f"{shortened(span.name, 60)} {axis.factor * span.value:{axis.form}}" for span in spans)
    return f"{title}: {', '.join(figures)}"


def forecast(models: Sequence[Sequence[Span]], gain: Span, chance: float, axis: Axis) -> Picture:
    """Each model has a span without the graph and one with it."""

    def draw(figure: Any) -> None:
        above, below = figure.subplots(2, height_ratios=[len(models) + 0.3, 0.7])
        above.axvline(axis.factor * chance, color=ORANGE, lw=1, ls="--")
        _pairs(above, models, ("without the graph", "with it"), axis._replace(title=f"{axis.title} (dashed: chance)"))
        _spans(below, [gain], _for_gains(below, axis))

    description = _described("Forecast with the graph", [*(second for _, second in models), gain], axis)
    return Picture(description, 1.7 + 0.45 * len(models), draw)


def sources(pairs: Sequence[Sequence[Span]], axis: Axis) -> Picture:
    """Each source has a span for its gain alone, and one for what is lost without it."""
    pairs = pairs[:MOST_SOURCES]

    def draw(figure: Any) -> None:
        axes = figure.subplots()
        _pairs(axes, pairs, ("alone", "lost without"), _for_gains(axes, axis))

    description = _described("Lost without each source", [lost for _, lost in pairs], axis)
    return Picture(description, 1.1 + 0.4 * len(pairs), draw)


def ranking(gains: Sequence[Span], axis: Axis) -> Picture:
    gains = gains[:MOST_BARS]

    def draw(figure: Any) -> None:
        axes = figure.subplots()
        _spans(axes, gains, _for_gains(axes, axis))

    return Picture(_described("Gains", gains, axis), 0.7 + 0.3 * len(gains), draw)


def scores(spans: Sequence[Span], axis: Axis) -> Picture:
    """A span is strong if its component is usable, and its mark is chance."""

    def draw(figure: Any) -> None:
        _spans(figure.subplots(), spans, axis._replace(title=f"{axis.title} (orange: chance; grey: not usable)"))

    return Picture(_described("Scores", spans, axis), 0.7 + 0.4 * len(spans), draw)


def bars(names: Sequence[Any], values: Sequence[Any], label: str, marks: Sequence[Any] = ()) -> Picture:
    """The first `MOST_BARS` values. None leaves a gap."""
    left_out, names = max(0, len(names) - MOST_BARS), names[:MOST_BARS]

    def draw(figure: Any) -> None:
        axes = figure.subplots()
        axes.barh(range(len(names)), np.array(values[:MOST_BARS], float), 0.62, color=BLUE)
        axes.plot(np.array(marks[:MOST_BARS], float), range(len(marks[:MOST_BARS])), "|", color=ORANGE, ms=12, mew=2)
        _rows(axes, names, label + (f"\n{left_out:,} more are not shown" if left_out else ""))

    return Picture(label, 0.8 + 0.22 * len(names), draw)


def _heat(axes: Any, matrix: np.ndarray, signed: bool) -> Any:
    from matplotlib.colors import LinearSegmentedColormap

    colours = LinearSegmentedColormap.from_list("heat", [ORANGE, "#ffffff", BLUE][not signed :])
    peak = float(np.abs(np.nan_to_num(matrix)).max()) or 1
    axes.spines[:].set_visible(True)
    axes.tick_params(length=0)
    return axes.imshow(matrix, colours.with_extremes(bad=GREY), vmin=-peak * signed, vmax=peak, interpolation="none")


def class_matrix(names: Sequence[Any], matrix: np.ndarray, label: str, sizes: Sequence[int]) -> Picture:
    """Of the `MOST_CLASSES` largest classes."""
    if len(names) > MOST_CLASSES:
        kept = np.sort(np.argsort(-np.array(sizes), kind="stable")[:MOST_CLASSES])
        names, matrix = [names[place] for place in kept], matrix[np.ix_(kept, kept)]
        label += f" of the {MOST_CLASSES} largest"
    signed = bool((matrix < 0).any())

    def draw(figure: Any) -> None:
        axes, shown = figure.subplots(), _names(names) if len(names) <= _NAMED_CLASSES else []
        image, size = _heat(axes, matrix, signed), 8 if len(names) <= 15 else 5.5
        figure.colorbar(image, shrink=0.7, label=label)
        crowded = any(len(name) > max(2, 36 // len(shown)) for name in shown)
        axes.set_yticks(range(len(shown)), shown, size=size)
        axes.set_xticks(range(len(shown)), shown, size=size, rotation=90 * crowded)
        for (row, column), value in np.ndenumerate(matrix if len(names) <= _NUMBERED_CLASSES else np.empty((0, 0))):
            colour = "white" if abs(value) > 0.6 * image.norm.vmax else INK
            text = "" if np.isnan(value) else f"{value:z.2f}".replace("0.", ".")
            axes.text(column, row, text, ha="center", va="center", size=7, color=colour)

    return Picture(label, 3.7, draw)


def compatibility(matrices: Mapping[str, np.ndarray]) -> Picture:
    """The leading corner of each H*, each on a scale of its own."""
    corners = {name: matrix[:H_COLUMNS, :H_COLUMNS] for name, matrix in matrices.items() if matrix.size}
    across = max(1, min(3, len(corners)))
    down = max(1, -(-len(corners) // across))

    def draw(figure: Any) -> None:
        for place, (name, corner) in enumerate(corners.items(), 1):
            axes = figure.add_subplot(down, across, place, xticks=[], yticks=[])
            axes.set_title(name, size=9)
            _heat(axes, corner, signed=True)

    return Picture("H* of each component", down * (0.25 + _WIDTH / max(2, across)), draw)
