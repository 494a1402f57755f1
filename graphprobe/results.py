"""What every result has, and the formats that it can take."""

import json
import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from graphprobe.data import Graph, GraphSummary
from graphprobe.errors import InputError, require_choice
from graphprobe.files import FIGURE_FORMATS, FORMATS, PathLike, output_format, writing
from graphprobe.render import latex, markup, terminal
from graphprobe.render.figures import Picture
from graphprobe.render.table import Page, Table
from graphprobe.version import VERSION

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

# Field metadata for what is too bulky for JSON, such as a value per node.
NOT_IN_JSON = {"json": False}


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Result:
    """What every command returns. It shows itself in a terminal and in a notebook."""

    # Subclasses take the same dataclass options, and supply `headline` and `tables`.
    graph: GraphSummary
    settings: Mapping[str, Any]
    seconds: float
    version: str = VERSION
    formats: ClassVar[Mapping[str, str]] = FORMATS  # by suffix

    def headline(self) -> str:
        """One plain sentence of what was found."""
        raise NotImplementedError

    def tables(self) -> list[Table]:
        """The main table first: it is the one in CSV and in `to_frame`."""
        raise NotImplementedError

    def picture(self) -> Picture | None:
        """The figure for a notebook and for the report, if there is one."""
        return None

    def pictures(self) -> dict[str, Picture]:
        """All its figures by name, the main one first."""
        return {} if (picture := self.picture()) is None else {"main": picture}

    def figure(self, name: str | None = None) -> "Figure":
        """The main figure, or the one of this name, as a new matplotlib figure."""
        return self._picture_named(name).figure

    def _picture_named(self, name: str | None) -> Picture:
        if not (pictures := self.pictures()):
            raise InputError("This result has no figure. Write its tables as .tex, .csv, .md or .json.")
        name = next(iter(pictures)) if name is None else name
        require_choice("figure", name, pictures)
        return pictures[name]

    def save(self, path: PathLike, format: str | None = None, figure: str | None = None) -> None:
        """Write the tables, or a figure, in the format that the suffix implies. See `to_text` and `figure`."""
        format = output_format(format, path, self.formats, figure)
        with writing(path) as draft:
            if format in FIGURE_FORMATS:
                draft.write_bytes(self._picture_named(figure).content(format))
            else:
                draft.write_text(self.to_text(format), encoding="utf-8")

    def failure(self) -> str | None:
        """The threshold that was set and not reached, in a sentence. The command then exits with 1."""
        return None

    def _on_simple_graph(self) -> bool:
        """False where the work uses the edges' amounts, repeats and direction."""
        return True

    def footer(self) -> str:
        """What was read, and how long the work took."""
        return f"{self.graph.line(self._on_simple_graph())}; {self.seconds:.2f} s"

    def page(self) -> Page:
        return Page(self.headline(), self.tables(), self.footer())

    def to_dict(self) -> dict[str, Any]:
        """The result in plain Python values, as in the JSON output."""
        return {"headline": self.headline(), **plain(self)}

    def to_frame(self, table: int = 0) -> "pd.DataFrame":
        """The main table, or a later one, as a pandas DataFrame. Metrics are fractions, as in CSV and JSON."""
        import pandas as pd

        chosen = self.tables()[table]
        return pd.DataFrame(list(chosen.rows), columns=list(chosen.columns))

    def to_text(self, format: str = "table") -> str:
        """As "table", "json", "csv", "markdown" or "latex". CSV holds the main table, and the others all."""
        require_choice("format", format, ("table", "json", "csv", "markdown", "latex"))
        if format == "json":
            return json.dumps(self.to_dict(), allow_nan=False, ensure_ascii=False) + "\n"
        if format == "csv":
            return markup.csv_text(self.tables()[0])
        if format == "latex":
            return latex.latex(self.page().tables)
        return (terminal.plain_text if format == "table" else markup.markdown)(self.page())

    def to_latex(self, table: int = 0) -> str:
        """The main table, or a later one, as LaTeX. A comment at its top names the packages that it needs."""
        return latex.latex([self.tables()[table]])

    def __repr__(self) -> str:
        return self.to_text().rstrip()

    def _repr_html_(self) -> str:
        picture = self.picture()
        return markup.html(self.page()) + ("" if picture is None else picture.html())


class Run:
    """Starts the clock. Make one once the graph and the kernels are loaded."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._started = time.perf_counter()

    def record(self, **settings: Any) -> dict[str, Any]:
        """The fields that every result has."""
        return {"graph": self._graph.summary(), "settings": settings, "seconds": time.perf_counter() - self._started}


def id_columns(graph: Graph, nodes: np.ndarray | slice = slice(None), kind: bool = True) -> dict[str, np.ndarray]:
    """What names these nodes in an output: the id, of the user's type, and the kind where two may share an id."""
    ids = graph.node_ids[nodes]
    if graph.kinds is None:
        return {"id": ids}
    names, codes = np.array(graph.kinds.names), graph.kinds.codes[nodes]
    if (is_number := np.isin(names, graph.schema.numbered_kinds)[codes]).any():
        numbers = ids[is_number].astype(np.int64)
        ids = numbers if is_number.all() else ids.astype(object)
        ids[is_number] = numbers
    return {"id": ids, "kind": names[codes]} if kind else {"id": ids}


def plain(value: Any) -> Any:
    """Nested dataclasses and arrays as values that strict JSON can hold."""
    if is_dataclass(value):
        return {f.name: plain(getattr(value, f.name)) for f in fields(value) if f.metadata.get("json", True)}
    if isinstance(value, np.ndarray | np.generic):
        finite = value.dtype.kind in "biu" or (value.dtype.kind == "f" and np.isfinite(value).all())
        return value.tolist() if finite else plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, PurePath) else value
