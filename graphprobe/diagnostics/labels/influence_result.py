"""What `influence` returns, and how it reads."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from graphprobe.diagnostics.labels.tables import (
    matrix_table,
    noun,
    optional,
    quoted,
    reasons_note,
    shown,
)
from graphprobe.render import figures
from graphprobe.render.table import Table, cell_text
from graphprobe.results import Result


@dataclass(frozen=True)
class InfluencePair:
    a: Any
    b: Any
    influence: float
    positive: float
    negative: float


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class InfluenceResult(Result):
    """What `influence` returns. Matrices have a row a and a column b for each of the `classes`.

    Attributes
    ----------
    positive, negative
        The mass of b that ends on nodes with b and not a, and with a and not b, over b's size.
    matrix
        Their difference: how well b stays apart from a.
    drowned_by, lowest_pairs
        For each label, how many others drown it; and the ten lowest entries.
    importance
        The PageRank, with damping 0.85, where b points to each a by the softmax of column b. It sums to 1.
    """

    classes: list[Any]
    counts: np.ndarray
    matrix: np.ndarray
    positive: np.ndarray
    negative: np.ndarray
    importance: np.ndarray
    drowned_by: np.ndarray
    lowest_pairs: list[InfluencePair]
    undefined: dict[str, str]

    def headline(self) -> str:
        one, many = noun(self.graph.multilabel), noun(self.graph.multilabel, plural=True)
        if not self.lowest_pairs:
            return f"Fewer than two {many} occur, so none can drown another."
        worst = self.lowest_pairs[0]
        a, b, value = quoted(worst.a), quoted(worst.b), cell_text(worst.influence)
        if drowned := np.count_nonzero(self.drowned_by):
            return (
                f"Propagation drowns {drowned:,} of {len(self.classes):,} {many} in another's nodes; "
                f"the worst case is {b}, drowned by {a} ({value})."
            )
        return f"No {one} drowns another under propagation; {b} stays least apart from {a} ({value})."

    def pictures(self) -> dict[str, figures.Picture]:
        return {"influence": figures.class_matrix(self.classes, self.matrix, "influence", self.counts.tolist())}

    def tables(self) -> list[Table]:
        one = noun(self.graph.multilabel)
        reading = "How well the column b stays apart from the row a. Below zero, a's nodes drown b."
        note = f"{reading} {reasons_note(self.undefined)}".strip()
        pairs = [[shown(p.a), shown(p.b), p.influence, p.positive, p.negative] for p in self.lowest_pairs]
        columns = (map(shown, self.classes), self.counts.tolist(), optional(self.importance), self.drowned_by.tolist())
        by_label = list(zip(*columns, strict=True))
        return [
            matrix_table("Propagation influence", "a", self.classes, self.matrix, note),
            Table(
                "Pairs that stay least apart",
                ["a", "b", "influence", "positive", "negative"],
                pairs,
                "Positive: b's mass that ends on nodes with b and not a. Negative: on nodes with a and not b.",
            ),
            Table(
                "Importance",
                [one, "nodes", "importance", "drowned by"],
                sorted(by_label, key=lambda row: -(row[2] or 0)),
                f"The PageRank of the matrix, summing to 1. It is high for a {one} that the others stay apart from.",
            ),
        ]
