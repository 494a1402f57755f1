"""A shaded matrix in HTML: a table of numbers while it is small, and a compact SVG heat map beyond that."""

from collections import defaultdict
from html import escape
from itertools import groupby

from graphprobe.render.shading import Entry, Shading, map_note
from graphprobe.render.table import Table, printable, shortened

_NUMBERED_COLUMNS = 20
_MAP_CELLS = 128
_NAME_LENGTH = 24


def html_matrix(table: Table) -> str:
    shading = Shading.of(table)
    small = len(shading.columns) <= _NUMBERED_COLUMNS and len(shading.rows) <= table.screen_rows
    return (_numbers if small else _heat_map)(printable(table.title), shading)


def _shaded(tag: str, shading: Shading, value: Entry) -> str:
    style = f"background:{shading.colour(value)};color:{shading.ink(value)};text-align:right;white-space:nowrap"
    return f'<{tag} style="{style};padding:.2em .4em">{shading.text(value)}</{tag}>'


def _numbers(title: str, shading: Shading) -> str:
    head = "".join(f'<th scope="col">{escape(name)}</th>' for name in shading.columns)
    body = "".join(
        f'<tr><th scope="row">{escape(name)}</th>{"".join(_shaded("td", shading, value) for value in row)}</tr>'
        for name, row in zip(shading.rows, shading.pooled(), strict=True)
    )
    caption = f"<caption>{escape(title)}</caption>"
    return f"<table>{caption}<thead><tr><td></td>{head}</tr></thead><tbody>{body}</tbody></table>"


def _heat_map(title: str, shading: Shading) -> str:
    """One unit is one cell. Each colour is a single path of horizontal runs, which keeps the markup small."""
    block = shading.block(_MAP_CELLS)
    cells = shading.pooled(block)
    runs = defaultdict(list)
    for y, row in enumerate(cells):
        x = 0
        for colour, run in groupby(map(shading.colour, row)):
            length = len(list(run))
            runs[colour].append(f"M{x} {y}h{length}")
            x += length
    paths = "".join(f'<path stroke="{colour}" d="{"".join(parts)}"/>' for colour, parts in runs.items())
    rows, columns = ([shortened(n, _NAME_LENGTH) for n in names[::block]] for names in (shading.rows, shading.columns))
    left, top = (1 + 0.6 * max(map(len, names)) for names in (rows, columns))
    row_names = "".join(f'<text x="-.3" y="{y}.8">{escape(name)}</text>' for y, name in enumerate(rows))
    column_names = "".join(f'<text x=".3" y="{x}.8">{escape(name)}</text>' for x, name in enumerate(columns))
    width, height = left + len(columns), top + len(rows)
    pixels = min(max(800 // max(width, height), 9), 18)
    key = "".join(_shaded("span", shading, value) for value in shading.legend(4))
    return (
        f"<p>{escape(title)}</p>"
        f'<svg role="img" aria-label="{escape(title)}" width="{width * pixels:.0f}" height="{height * pixels:.0f}" '
        f'viewBox="{-left:g} {-top:g} {width:g} {height:g}" font-size=".9" fill="currentColor" style="max-width:none">'
        f'<g transform="translate(0 .5)" shape-rendering="crispEdges">{paths}</g>'
        f'<g text-anchor="end">{row_names}</g><g transform="rotate(-90)">{column_names}</g></svg>'
        f"<p><small>{key} {map_note(block)}</small></p>"
    )
