"""What the edges hold and how the columns were read, as plain values and as tables."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from graphprobe.data import Graph, Relation, SplitChoice
from graphprobe.data.schema import UNUSED
from graphprobe.errors import listing
from graphprobe.render.table import Table

_USES = {"source": "edges", "target": "edges", "id": "node ids", "label": "labels", "feature": "features"}


def describe(graph: Graph, split: SplitChoice) -> dict[str, Any]:
    groups: dict[tuple[str, str, str], list[str]] = {}
    for column in graph.schema.columns:
        use = _USES.get(column.role, column.role)
        use += f": {column.reason}" if column.role == UNUSED and column.reason else ""
        groups.setdefault((column.source, use, column.reason), []).append(column.name or "(unnamed)")
    kinds = graph.kinds
    sizes = [graph.num_nodes] if kinds is None else np.bincount(kinds.codes, minlength=len(kinds.names)).tolist()
    return {
        "sources": [
            {"source": source, "part": listing(names, 6), "use": use, "reason": reason}
            for (source, use, reason), names in groups.items()
        ],
        "schema": graph.schema.to_dict(),
        "relations": [_relation(relation) for relation in graph.relations],
        "kinds": dict(zip(("node",) if kinds is None else kinds.names, sizes, strict=True)),
        "target": _numbers(graph, split),
    }


def _relation(relation: Relation) -> dict[str, Any]:
    return {
        "name": relation.name,
        "source": relation.kinds[0],
        "target": relation.kinds[1],
        "rows": len(relation),
        "directed": relation.directed,
        "amounts": list(relation.amounts),
        "timed": relation.times is not None,
    }


def _numbers(graph: Graph, split: SplitChoice) -> dict[str, float] | None:
    if graph.numbers is None or not graph.numbers.known.any():
        return None
    values = graph.numbers.values[graph.visible_target(split).known]
    return dict(zip(("min", "median", "max"), np.quantile(values, [0, 0.5, 1]).tolist(), strict=True))


def tables(
    relations: Sequence[Mapping[str, Any]],
    kinds: Mapping[str, int],
    sources: Sequence[Mapping[str, str]],
    decisions: Sequence[Mapping[str, Any]],
) -> list[Table]:
    rows = [
        (
            each["name"],
            each["source"],
            each["target"],
            each["rows"],
            each["directed"],
            listing(each["amounts"], 4),
            each["timed"],
        )
        for each in relations
    ]
    note = "Nodes: " + listing(f"{count:,} {name}" for name, count in kinds.items()) if len(kinds) > 1 else ""
    found = [
        Table(
            "Relations", ("relation", "from", "to", "rows", "directed", "amounts", "timed"), rows, note, screen_rows=20
        )
    ]
    if sources:
        ordered = sorted(sources, key=lambda each: each["source"])
        uses = [
            (_short(each["source"]), each["part"], each["use"].partition(": ")[0], each["reason"]) for each in ordered
        ]
        found.append(Table("What was read", ("file", "columns or keys", "use", "why"), uses, screen_rows=60))
    if decisions:
        choices = [
            (each["option"].replace("_", " "), each["subject"], each["value"], each["reason"]) for each in decisions
        ]
        found.append(Table("What was decided", ("question", "of", "answer", "why"), choices, screen_rows=20))
    return found


def _short(source: str) -> str:
    return " + ".join(Path(file).name or file for file in source.split(" + "))
