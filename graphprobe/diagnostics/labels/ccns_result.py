"""What `ccns` returns, and how it reads."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from graphprobe.diagnostics.labels.tables import (
    matrix_table,
    noun,
    quoted,
    reasons_note,
    shown,
)
from graphprobe.render import figures
from graphprobe.render.table import Table, cell_text
from graphprobe.results import Result

_WELL_APART, _PARTLY_APART = 0.3, 0.05


@dataclass(frozen=True)
class SimilarPair:
    a: Any
    b: Any
    overlap: float
    between: float
    within_a: float
    within_b: float


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class CcnsResult(Result):
    """What `ccns` returns.

    Attributes
    ----------
    matrix, classes, counts
        The similarities, and the name and size of each row's class.
    within, between
        The means of the diagonal, without classes of one node, and of the rest.
    separation
        (w - b) / (1 - b), for the mean cosines w within and b between classes. It is 0 where classes have the same
        neighbourhoods, and 1 where each has its own.
    hardest_pairs
        The ten with the highest `overlap`, the cosine between two classes' mean neighbourhoods.
    """

    classes: list[Any]
    counts: np.ndarray
    matrix: np.ndarray
    within: float | None
    between: float | None
    separation: float | None
    hardest_pairs: list[SimilarPair]
    undefined: dict[str, str]

    def headline(self) -> str:
        many = noun(self.graph.multilabel, plural=True)
        if self.separation is None:
            return f"Neighbourhoods cannot be compared: {self.undefined['separation']}."
        reading = (
            f"tell the {many} apart well"
            if self.separation >= _WELL_APART
            else f"tell the {many} apart in part"
            if self.separation >= _PARTLY_APART
            else f"hardly tell the {many} apart"
        )
        pair = self.hardest_pairs[0]
        return (
            f"Neighbourhoods {reading} (separation {self.separation:z.2f}): their similarity is "
            f"{cell_text(self.within)} within {many} and {cell_text(self.between)} between them; "
            f"the closest are {quoted(pair.a)} and {quoted(pair.b)}."
        )

    def pictures(self) -> dict[str, figures.Picture]:
        return {"ccns": figures.class_matrix(self.classes, self.matrix, "CCNS", self.counts.tolist())}

    def tables(self) -> list[Table]:
        one, many = noun(self.graph.multilabel), noun(self.graph.multilabel, plural=True)
        reading = f"The mean cosine between the neighbouring labels of a node of the row's {one} and of the column's."
        pairs = [[shown(p.a), shown(p.b), p.overlap, p.between, p.within_a, p.within_b] for p in self.hardest_pairs]
        return [
            matrix_table("Neighbourhood similarity", one, self.classes, self.matrix, reading),
            Table(
                "Means",
                ["within", "between", "separation"],
                [[self.within, self.between, self.separation]],
                f"Separation is 0 where all {many} have the same neighbourhoods, and 1 where each has one of its own. "
                f"{reasons_note(self.undefined)}".strip(),
            ),
            Table(
                "Hardest to tell apart",
                ["a", "b", "overlap", "between", "within a", "within b"],
                pairs,
                "Overlap is the cosine between the two mean neighbourhoods: at 1 they are the same.",
            ),
        ]
