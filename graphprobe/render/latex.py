"""Tables as LaTeX that fits a page. Users' text stays text."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from numbers import Real
from typing import Any, NamedTuple

from rich.cells import cell_len

from graphprobe.render.table import Table, cell_text, is_numeric, panels

# Widths are in characters. A table wider than the line is scaled down, and past `_WIDEST` it is continued.
_LINE, _WIDEST, _GAP = 62, 100, 2
_WRAPPED, _WRAPPED_ALONE = 44, 60  # the width at which sentences wrap
_MOST_ROWS = 36
_WAITING_FLOATS = 16  # LaTeX fails when too many wait for a page
_SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"

_SPELLED = str.maketrans(
    {
        **{mark: f"\\{mark}" for mark in "&%$#_{}"},
        **{mark: f"{{{mark}}}" for mark in "[]*"},  # after the end of a row, these would be its options
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "'": r"\textquotesingle{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",  # some languages make it a command
        "–": "--",
        "−": "$-$",
        "±": r"$\pm$",
        "×": r"$\times$",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        "²": "$^2$",
        "…": r"\dots{}",
    }
)
_LONE_GREEK = re.compile(r"(?<![Ͱ-Ͽ])[α-ξπρσ-ω](?![Ͱ-Ͽ])")
_NOT_LATIN = re.compile(r"[^\x00-\u017f€‘’“”—→]")


def _greek(match: re.Match[str]) -> str:
    return f"$\\{unicodedata.name(match[0]).split()[-1].lower().replace('lamda', 'lambda')}$"


def _text(value: Any) -> str:
    text = cell_text(value)
    if isinstance(value, Real):
        return re.sub("^-", "$-$", text.translate(_SPELLED))
    apart = re.split("(?<=-)(?=-)", unicodedata.normalize("NFC", text))  # two hyphens would become a dash
    return _LONE_GREEK.sub(_greek, "{}".join(part.translate(_SPELLED) for part in apart))


class _Column(NamedTuple):
    cells: list[str]  # its head first
    width: int
    form: str

    @classmethod
    def of(cls, table: Table, place: int) -> "_Column":
        values = [row[place] for row in (table.columns, *table.rows)]
        texts, most = list(map(cell_text, values)), _WRAPPED if len(table.columns) > 1 else _WRAPPED_ALONE
        cells, width = list(map(_text, values)), max(map(cell_len, texts))
        if width > most and all(len(word) <= most * 2 // 3 for text in texts for word in text.split()):
            return cls(cells, most + _GAP, f"p{{{most // 2}em}}")
        return cls(cells, width + _GAP, "r" if is_numeric(table, place) else "l")


def _grid(panel: Sequence[_Column], rows: range) -> str:
    head, *body = (" & ".join(column.cells[row] for column in panel) + r" \\" for row in (0, *rows))
    opening = rf"\begin{{tabular}}{{{''.join(column.form for column in panel)}}}"
    grid = "\n".join([opening, r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"])
    return grid if sum(column.width for column in panel) <= _LINE else f"{_SHRINK_TO_FIT}{{{grid}}}"


def _floats(table: Table) -> Iterator[str]:
    """One, or more where the table is too wide or too long for a page."""
    stop = "" if table.title.endswith("?") else "."
    caption, rows = f"{table.title}{stop} {table.note}".strip(), range(1, len(table.rows) + 1)
    columns = [_Column.of(table, place) for place in range(len(table.columns))]
    for places in panels([column.width for column in columns], _WIDEST):
        panel = [columns[place] for place in places]
        step = _MOST_ROWS // (2 if any(column.form.startswith("p") for column in panel) else 1)
        for start in range(0, len(rows) or 1, step):
            opening = [r"\begin{table}[htbp]", r"\centering", rf"\caption{{{_text(caption)}}}\smallskip"]
            yield "\n".join([*opening, _grid(panel, rows[start : start + step]), r"\end{table}"])
            caption = f"{table.title}, continued."


def latex(tables: Sequence[Table]) -> str:
    """Its first comments say what the document must load."""
    floats = [each for table in tables for each in _floats(table)]
    groups = ["\n\n".join(floats[start : start + _WAITING_FLOATS]) for start in range(0, len(floats), _WAITING_FLOATS)]
    body = "\n\n\\clearpage\n\n".join(groups)
    needs = [r"% Needs \usepackage{booktabs" + ",graphicx" * (_SHRINK_TO_FIT in body) + "}."]
    if _NOT_LATIN.search(body):
        needs.append("% Some names are in a script that needs XeLaTeX or LuaLaTeX, and a font that has it.")
    elif not body.isascii():
        needs.append(r"% With pdfLaTeX, accents need \usepackage[T1]{fontenc}.")
    return "\n".join([*needs, body]) + "\n"
