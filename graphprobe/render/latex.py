"""Tables as LaTeX, for the package booktabs. Users' text stays text."""

from numbers import Real
from typing import Any

from graphprobe.render.table import Page, Table, cell_text, is_numeric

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
        "–": "--",
        "−": "$-$",
        "±": r"$\pm$",
        "×": r"$\times$",
        "²": "$^2$",
        "…": r"\dots{}",
        "α": r"$\alpha$",
        "β": r"$\beta$",
    }
)


def _text(value: Any) -> str:
    text = cell_text(value).translate(_SPELLED)
    return text.replace("-", "$-$") if isinstance(value, Real) and value < 0 else text


def latex_table(table: Table) -> str:
    sides = "".join("r" if is_numeric(table, place) else "l" for place in range(len(table.columns)))
    head, *rows = (" & ".join(map(_text, row)) + r" \\" for row in (table.columns, *table.rows))
    caption = ". ".join(filter(None, [table.title, table.note]))
    lines = [r"\begin{table}", r"\centering", rf"\caption{{{_text(caption)}}}", rf"\begin{{tabular}}{{{sides}}}"]
    lines += [r"\toprule", head, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}", r"\end{table}"]
    return "\n".join(lines) + "\n"


def latex(page: Page) -> str:
    return "\n".join([r"% Needs \usepackage{booktabs}.", *map(latex_table, page.tables)])
