"""Which graph features a graph has: each column's name, its recipe, and the sources that it draws on."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from graphprobe.data import Adjacency, Graph
from graphprobe.features.node_table import NodeTable
from graphprobe.features.paths import (
    ANY,
    COUNTED_RELATIONS,
    MOST_AMOUNTS,
    MOST_RELATIONS,
    Path,
    Step,
    choose_paths,
    kinds_reached,
    largest_relations,
    steps_of,
)
from graphprobe.features.row_weights import LATEST
from graphprobe.tasks.horizons import horizons_of

AMOUNT_STATISTICS = ("sum", "mean", "log_mean", "std", "min", "max")
_TIME_STATISTICS = ("span", "std")  # dates themselves would mean something else next month
_MOST_EXTREMES = 16
_SIDE_COMPONENTS = 32  # of wide features, along the paths of single relations
_FEATURE_COLUMNS = 768
_LABEL_COLUMNS = 320


class Quantity(NamedTuple):
    """A number that each node has: a column of the table or the labels, or a statistic of its edges by one step."""

    kind: str  # table, label, degree, log_degree, mutual, repeats, amount or time
    place: int = 0
    step: Step = ANY
    statistic: str = ""


class Column(NamedTuple):
    """A quantity of the node itself, or its mean, min or max at the far end of a path.

    `sources` name what would have to be there for the column to exist: `degree`, `neighbor_features`,
    `neighbor_labels`, `direction`, `time`, `amount:COLUMN` and `relation:NAME`. The node's own features have none.
    """

    name: str
    quantity: Quantity
    path: Path = ()
    summary: str = "mean"
    sources: tuple[str, ...] = ()
    component: int = -1  # its place among the components of wide features, if it is one

    @classmethod
    def from_json(cls, saved: Sequence[Any]) -> "Column":
        name, (kind, place, step, statistic), path, summary, sources, component = saved
        quantity = Quantity(kind, place, Step(*step), statistic)
        return cls(name, quantity, tuple(Step(*each) for each in path), summary, tuple(sources), component)


def kinds_of(graph: Graph, nodes: np.ndarray) -> frozenset[str]:
    if graph.kinds is None:
        return frozenset(kind for relation in graph.relations for kind in relation.kinds)
    return frozenset(graph.kinds.names[code] for code in np.unique(graph.kinds.codes[nodes]))


def own_columns(table: NodeTable) -> list[Column]:
    return [
        Column(f"own.{table.names[place]}", Quantity("table", place), component=table.rank(place))
        for place in table.own
    ]


def unique_names(columns: Sequence[Column]) -> list[str]:
    """Without the characters that XGBoost and LightGBM refuse in a name. A repeated name gets a number."""
    names: dict[str, None] = {}
    for column in columns:
        name = stem = re.sub(r'[][{}<,:"]', "_", column.name)
        for number in count(2):
            if name not in names:
                break
            name = f"{stem}_{number}"
        names[name] = None
    return list(names)


def graph_columns(
    graph: Graph, table: NodeTable, kinds: frozenset[str], labels: Sequence[str], share: float = 1
) -> list[Column]:
    """The columns for nodes of these kinds, whose `labels` have these names. Their number is bounded.

    Paths get neighbours' features and labels in turn while there is room, of which `share` allows a part.
    """
    found: list[tuple[str, Quantity, Path, str]] = []
    found += [(name, quantity, (), "mean") for name, quantity in _edge_quantities(graph, kinds, COUNTED_RELATIONS)]
    feature_room, label_room = share * _FEATURE_COLUMNS, share * _LABEL_COLUMNS
    paths = choose_paths(graph, kinds)
    for path in paths:
        way, ends = ">".join(step.name for step in path), kinds_reached(graph, kinds, path)
        spread: dict[str, Quantity] = {} if path[0].amount or len(path) > 2 else _far_quantities(graph, ends, path)
        places = table.spread_among(ends)
        if table.components and set(path) != {ANY}:
            places = places[:_SIDE_COMPONENTS]
        if len(places) <= feature_room or path == paths[0]:
            spread |= {table.names[place]: Quantity("table", place) for place in places}
            feature_room -= len(places)
        found += [(f"{way}.mean.{name}", quantity, path, "mean") for name, quantity in spread.items()]
        if path == (ANY,) and not table.components:
            extreme = dict(list(spread.items())[:_MOST_EXTREMES])
            found += [
                (f"{way}.{end}.{name}", each, path, end) for end in ("min", "max") for name, each in extreme.items()
            ]
        if ends & kinds and (len(labels) <= label_room or path == paths[0]):
            found += [(f"{way}.{name}", Quantity("label", place), path, "mean") for place, name in enumerate(labels)]
            label_room -= len(labels)
    if horizons_of(graph):
        found = [each for each in found if _keeps_to_the_past(*each[1:])]
    several = len(graph.relations) > 1
    return [
        Column(
            name,
            each,
            path,
            summary,
            sources_of(each, path, several),
            table.rank(each.place) if each.kind == "table" else -1,
        )
        for name, each, path, summary in found
    ]


def _keeps_to_the_past(quantity: Quantity, path: Path, summary: str) -> bool:
    """Whether the column can be taken as of each node's own time, at every step."""
    if quantity.kind in ("table", "label"):
        return len(path) < 2 or (len(path) == 2 and not path[1].amount)
    return not path or (len(path) == 1 and quantity.kind == "log_degree" and summary == "mean")


def _edge_quantities(graph: Graph, kinds: frozenset[str], most: int) -> Iterator[tuple[str, Quantity]]:
    """What nodes of these kinds can count and sum of their own edges."""
    yield "degree", Quantity("degree")
    detailed = largest_relations(graph, MOST_RELATIONS)
    for relation in largest_relations(graph, most):
        if not kinds & set(relation.kinds):
            continue
        steps = steps_of(relation)
        if len(steps) > 1 and relation in detailed:
            yield f"{relation.name}.mutual", Quantity("mutual", step=Step(relation.name))
        for step in steps:
            if len(steps) > 1 or len(graph.relations) > 1:
                yield f"{step.name}.degree", Quantity("degree", step=step)
            if relation not in detailed or isinstance(relation.pairs, Adjacency):
                continue
            yield f"{step.name}.repeats", Quantity("repeats", step=step)
            for amount in list(relation.amounts)[:MOST_AMOUNTS]:
                for each in AMOUNT_STATISTICS:
                    yield f"{step.name}.{amount}.{each}", Quantity("amount", 0, step._replace(amount=amount), each)
            for each in _TIME_STATISTICS if relation.times is not None else ():
                yield f"{step.name}.time.{each}", Quantity("time", 0, step, each)


def _far_quantities(graph: Graph, kinds: frozenset[str], path: Path) -> dict[str, Quantity]:
    """What the nodes at a path's end tell of the edges that it came by: how many they have, and how large."""
    last, alone = path[-1].relation, len(graph.relations) == 1
    found = {"log_degree": Quantity("log_degree")} if last is None else {}
    for name, quantity in _edge_quantities(graph, kinds, MOST_RELATIONS):
        relation = quantity.step.relation
        if relation is not None and (relation == last or alone):
            if quantity.kind == "degree":
                found[name.removesuffix("degree") + "log_degree"] = quantity._replace(kind="log_degree")
            elif quantity.statistic == "log_mean":
                found[name] = quantity
    return found


def sources_of(quantity: Quantity, path: Path, several_relations: bool) -> tuple[str, ...]:
    by_kind: Mapping[str, list[str]] = {
        "table": ["neighbor_features"],
        "label": ["neighbor_labels"],
        "mutual": ["direction"],
        "repeats": ["amount:repeats"],
        "amount": [],
        "time": ["time"],
    }
    sources = list(by_kind.get(quantity.kind, ["degree"]))
    for step in (*path, quantity.step):
        sources += [f"relation:{step.relation}"] * (several_relations and step.relation is not None)
        sources += ["direction"] * (step.direction != "both")
        sources += ["time" if step.amount == LATEST else f"amount:{step.amount}"] * (step.amount is not None)
    return tuple(sorted(set(sources)))
