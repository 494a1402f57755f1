"""What `homophily` returns, and how it reads."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from graphprobe.diagnostics.labels.agreement import RelationHomophily
from graphprobe.diagnostics.labels.tables import largest_first, quoted, reasons_note, shown
from graphprobe.diagnostics.neighbours import TWO_STEP_NOTE, views_note
from graphprobe.render import figures
from graphprobe.render.table import Table, cell_text, three_decimals
from graphprobe.results import NOT_IN_JSON, Result

if TYPE_CHECKING:
    import pandas as pd

PER_LABEL_ONLY = "with several labels a node it is given per label"
_FEW_EDGES = 100
_STRONG = 0.3  # of adjusted homophily

MEANINGS = {
    "assortativity": "correlation of linked nodes' values",
    "rank_assortativity": "that of their ranks",
    "edge": "share of edges inside a class",
    "node": "a node's mean share of like neighbours",
    "class_insensitive": "excess over class size, per class",
    "adjusted": "edge, corrected for chance",
    "unbiased": "comparable across class counts",
    "label_informativeness": "what a neighbour's class reveals",
    "jaccard": "overlap of linked label sets",
}
_READINGS = {
    "homophilous": ("Homophilous", "averaging over neighbours should help"),
    "weakly_homophilous": ("Weakly homophilous", "averaging over neighbours blurs much of a node's own signal"),
    "heterophilous_informative": (
        "Heterophilous but informative",
        "a model that keeps a node apart from its neighbours can use the edges",
    ),
    "weakly_heterophilous": ("Weakly heterophilous", "a neighbour's label says little about a node's own"),
    "no_relation": ("No relation to speak of", "the edges may still help through degrees or neighbours' features"),
}


@dataclass(frozen=True)
class ClassHomophily:
    nodes: int
    edge_ends: int
    same_class: float | None  # the share of its edge ends that meet the same class
    chance: float | None
    adjusted: float | None
    top_neighbour: Any  # the class that its edges meet most often


@dataclass(frozen=True)
class LabelHomophily:
    """One label of multi-label data, taken as two classes."""

    nodes: int
    measures: dict[str, float | None]
    chance: dict[str, float | None]
    undefined: dict[str, str]
    verdict: str


@dataclass(frozen=True, eq=False)
class NodeHomophily:
    """One value per node. `homophily` is the mean Jaccard index with its labelled neighbours, or NaN."""

    id: np.ndarray
    degree: np.ndarray
    labelled_neighbours: np.ndarray  # 0 for an unlabelled node, which is compared with none
    homophily: np.ndarray
    kind: np.ndarray | None = None  # where there are several

    def columns(self) -> dict[str, np.ndarray]:
        named = {"id": self.id, "kind": self.kind, **vars(self)}
        return {name: column for name, column in named.items() if column is not None}

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.columns())


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class HomophilyResult(Result):
    """What `homophily` returns.

    Attributes
    ----------
    measures, chance, undefined
        By the measure's name: its value or None, its chance level, and the reason for None.
    verdict
        Such as "homophilous" or "no_relation".
    edges_used, edges_unlabelled, edges_between_empty_sets
        The edges that count, those with an unlabelled end, and those that `jaccard` leaves out.
    steps
        2 where no edge joins labelled nodes, and the edges are the pairs that share a neighbour.
    per_class, by_relation
        The figures of each class, and of each relation and direction.
    per_label, label_means
        For label sets: each label's measures and verdict, and their means. `measures` then has `jaccard` alone.
    per_node
        The columns `id`, `degree`, `labelled_neighbours` and `homophily`. It is not in JSON.
    """

    measures: dict[str, float | None]
    chance: dict[str, float | None]
    undefined: dict[str, str]
    verdict: str
    edges_used: int
    edges_unlabelled: int
    edges_between_empty_sets: int
    steps: int
    by_relation: list[RelationHomophily]
    per_class: dict[Any, ClassHomophily]
    per_label: dict[Any, LabelHomophily]
    label_means: dict[str, float | None]
    per_node: NodeHomophily = field(metadata=NOT_IN_JSON)

    def headline(self) -> str:
        """One relation that joins like to like can be lost among many edges of another."""
        strong = [
            (adjusted, one.relation)
            for one in self.by_relation
            if one.edges >= _FEW_EDGES and (adjusted := one.measures.get("adjusted") or 0) >= _STRONG
        ]
        if not strong or self.graph.relations == 1 or self.verdict == "homophilous":
            return self._finding()
        adjusted, relation = max(strong)
        return f"{self._finding()} The relation {quoted(relation)} alone has an adjusted homophily of {adjusted:.3f}."

    def _finding(self) -> str:
        if self.verdict == "undefined":
            reason = self.undefined.get("assortativity" if self.graph.numeric else "adjusted")
            reason = "all linked nodes have the same labels" if reason == PER_LABEL_ONLY else reason
            further = any(one.steps == 2 and one.edges for one in self.by_relation)
            return f"Homophily cannot be judged: {reason}.{' The table by relation looks two steps away.' * further}"
        name, advice = _READINGS[self.verdict]
        name += " at two steps" * (self.steps == 2)
        if self.edges_used < _FEW_EDGES:
            doubt = "only a strong relation would show" if self.verdict == "no_relation" else "this may be chance"
            advice = f"with so few labelled edges ({self.edges_used}), {doubt}"
        if self.graph.numeric:
            values, ranks = (
                cell_text(three_decimals(self.measures[key])) for key in ("assortativity", "rank_assortativity")
            )
            return f"{name}: linked nodes' values correlate at {values}, and their ranks at {ranks}; {advice}."
        if self.graph.multilabel:
            verdicts = Counter(label.verdict.replace("weakly_", "").split("_")[0] for label in self.per_label.values())
            return (
                f"{name}: linked nodes' label sets overlap by {cell_text(self.measures['jaccard'])} "
                f"(chance {cell_text(self.chance['jaccard'])}), and of {len(self.per_label):,} labels "
                f"{verdicts['homophilous']:,} attract their like and {verdicts['heterophilous']:,} avoid it; {advice}."
            )
        return (
            f"{name}: {self.measures['edge']:.1%} of edges stay inside a class (chance {self.chance['edge']:.1%}), "
            f"and a neighbour's class removes {self.measures['label_informativeness']:.1%} of the uncertainty about "
            f"a node's own (chance {self.chance['label_informativeness']:.1%}); {advice}."
        )

    def tables(self) -> list[Table]:
        columns: dict[str, dict[str, Any]]
        meanings = {key: meaning for key, meaning in MEANINGS.items() if key in self.measures}
        columns = {"measure": {key: key for key in meanings}, "value": self.measures, "chance": self.chance}
        if self.graph.multilabel:
            columns["mean over labels"] = self.label_means
        rows = [[*(column.get(key) for column in columns.values()), meaning] for key, meaning in meanings.items()]
        notes = [
            f"From {self.edges_used:,} edges. Chance is the same graph, rewired at random.",
            self.steps == 2 and TWO_STEP_NOTE,
            self.graph.numeric and "From edge on, the classes are the target's quartiles.",
            self.edges_unlabelled and f"Left out: {self.edges_unlabelled:,} edges with an unlabelled end.",
            self.edges_between_empty_sets
            and f"Left out of jaccard: {self.edges_between_empty_sets:,} edges between two empty label sets.",
            reasons_note(self.undefined),
        ]
        main = Table("Homophily", [*columns, "meaning"], rows, " ".join(note for note in notes if note))
        by_relation = [self._relation_table()] if self.by_relation else []
        tables = [main, self._label_table() if self.graph.multilabel else self._class_table(), *by_relation]
        return [replace(each, rows=[[row[0], *map(three_decimals, row[1:])] for row in each.rows]) for each in tables]

    def _relation_table(self) -> Table:
        rows = [[one.relation, one.direction, one.steps, one.edges, *one.measures.values()] for one in self.by_relation]
        names = [name.replace("label_informativeness", "label inf.") for name in self.by_relation[0].measures]
        note = views_note(self.graph.relations, {one.steps for one in self.by_relation}).strip()
        return Table("By relation and direction", ["relation", "direction", "steps", "edges", *names], rows, note)

    def picture(self) -> figures.Picture:
        if self.graph.multilabel:
            labels = largest_first(self.per_label)
            values = [each.measures["adjusted"] for each in labels.values()]
            return figures.bars(list(labels), values, "adjusted homophily (0 is chance)")
        classes = largest_first(self.per_class)
        values, chances = [each.same_class for each in classes.values()], [each.chance for each in classes.values()]
        return figures.bars(list(classes), values, "like neighbours (orange: chance)", chances)

    def _class_table(self) -> Table:
        rows = [[shown(name), *map(shown, vars(row).values())] for name, row in largest_first(self.per_class).items()]
        columns = ["class", "nodes", "edge ends", "same class", "chance", "adjusted", "top neighbour"]
        note = "Same class: the share of a class's edge ends that meet that class."
        return Table("By class, largest first", columns, rows, note)

    def _label_table(self) -> Table:
        rows = [
            [shown(name), label.nodes, *label.measures.values(), label.verdict.replace("_", " ")]
            for name, label in largest_first(self.per_label).items()
        ]
        columns = ["label", "nodes", "edge", "node", "class ins.", "adjusted", "unbiased", "label inf.", "reading"]
        note = "Each label is taken as two classes. Edge and node are near 1 for any rare label, so read adjusted."
        return Table("By label, largest first", columns, rows, note)
