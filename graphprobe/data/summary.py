"""The one line that says what was read."""

from collections.abc import Mapping
from dataclasses import dataclass

# The keys of `Graph.dropped`: what was done, and to what, in the singular and the plural.
CLEANING = {
    "self_loops": ("the simple graph leaves out", "self-loop", "self-loops"),
    "repeated_edges": ("the simple graph leaves out", "repeated edge", "repeated edges"),
    "weights": ("the simple graph leaves out", "edge weight", "edge weights"),
    "repeated_rows": ("dropped", "repeated node row", "repeated node rows"),
    "total_rows": ("dropped", "row of totals", "rows of totals"),
    "unread_amounts": ("left empty", "amount that is not a number", "amounts that are not numbers"),
    "unlinked_rows": ("dropped", "row that is no edge", "rows that are no edges"),
    "merged_directions": ("the simple graph leaves out", "reverse edge", "reverse edges"),
    "filled_values": ("filled", "missing feature value", "missing feature values"),
    "absent_nodes": ("kept", "node that no table lists", "nodes that no table lists"),
    "test_label_sets": ("left unlabelled", "test node with several labels", "test nodes with several labels"),
    "held_out_in_training": ("held out", "edge that is also in training", "edges that are also in training"),
}
ALWAYS_COUNTED = ("self_loops", "repeated_edges", "merged_directions", "weights", "filled_values")
_KEPT_IN_RELATIONS = ("repeated_edges", "weights", "merged_directions")


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def cleaning_step(key: str, count: int) -> tuple[str, str]:
    """What was done, and to how many of what."""
    verb, one, many = CLEANING.get(key, ("cleaned", key.replace("_", " "), key.replace("_", " ")))
    return verb, counted(count, one, many)


@dataclass(frozen=True)
class GraphSummary:
    """What was read, as every result states it."""

    nodes: int
    edges: int
    features: int
    classes: int
    labelled: int
    multilabel: bool
    dropped: Mapping[str, int]
    numeric: bool = False  # the target is a number
    unlabelled: str | None = None  # the value that was found among the labels, and taken for a missing one
    directed: bool = False
    bipartite: bool = False
    relations: int = 1
    timed: bool = False

    def sizes(self) -> str:
        features = counted(self.features, "feature") if self.features else "no features"
        labels = (
            f"{self.classes:,} labels (multi-label)" if self.multilabel else counted(self.classes, "class", "classes")
        )
        labels = "a numeric target" if self.numeric else labels
        if not self.labelled:
            labels = "no labels"
        elif self.labelled < self.nodes:
            labels += f" on {counted(self.labelled, 'node')}"
        labels += f" ({self.unlabelled} taken as unlabelled)" if self.unlabelled else ""
        holds = {"directed": self.directed, "two-sided": self.bipartite, "timed": self.timed}
        holds[counted(self.relations, "relation")] = self.relations > 1
        edges = counted(self.edges, "edge")
        edges += f" ({', '.join(word for word in holds if holds[word])})" if any(holds.values()) else ""
        return f"{counted(self.nodes, 'node')}, {edges}, {features}, {labels}"

    def changes(self) -> dict[str, int]:
        """What of `dropped` is worth a word. Without a direction, an edge given both ways loses nothing."""
        counts = {key: self.dropped.get(key, 0) for key in CLEANING | dict.fromkeys(self.dropped)}
        return {key: count for key, count in counts.items() if count and (self.directed or key != "merged_directions")}

    def line(self, on_simple_graph: bool = True) -> str:
        """Work on the relations themselves loses no amount, repeat or direction, so its line names none."""
        done: dict[str, list[str]] = {}
        for key, count in self.changes().items():
            if on_simple_graph or key not in _KEPT_IN_RELATIONS:
                verb, what = cleaning_step(key, count)
                done.setdefault(verb, []).append(what)
        return "; ".join([self.sizes(), *(f"{verb} {', '.join(what)}" for verb, what in done.items())])

    def __str__(self) -> str:
        return self.line()
