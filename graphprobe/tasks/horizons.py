"""Hiding from each node the edges that come after it is scored, such as those that its own label brings about."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from graphprobe.data import Adjacency, Graph, Relation, Relations
from graphprobe.tasks.link_sets import some_rows
from graphprobe.tasks.node_splits import NodeParts, periods

_TRAINING_PERIODS = 3  # each is then about as long as validation and the test
_WITH_HISTORY = 0.25  # of a part's nodes; if fewer have two edges by their horizon, it is too early to score them


class Horizons(NamedTuple):
    """A node of these `kinds` is scored at the first of `ends` from its time on or, without any, at its own time."""

    kinds: Sequence[str] | None
    ends: Sequence[float]
    trained: float  # the last training node's time

    @property
    def remark(self) -> str:
        return f"Each node sees only the edges up to {'the end of its period' if self.ends else 'its own time'}."

    def scored(self, graph: Graph) -> np.ndarray:
        if self.kinds is None or graph.kinds is None:
            return np.ones(graph.num_nodes, bool)
        return np.isin(graph.kinds.names, self.kinds)[graph.kinds.codes]

    def of_nodes(self, graph: Graph) -> np.ndarray:
        """The last time that each node sees. A node of another kind sees as far as any that is scored."""
        times, scored = np.nan_to_num(graph.node_times(), nan=np.inf), self.scored(graph)
        if self.ends:
            times = np.append(self.ends, np.inf)[np.searchsorted(self.ends, times)]
        return np.where(scored, times, times[scored].max(initial=-np.inf))

    def applied(self, graph: Graph) -> Graph:
        if graph.times is None:
            return graph
        times, horizons, scored = graph.node_times(), self.of_nodes(graph), self.scored(graph)
        relations = UpToHorizons(graph.relations, self, horizons, scored, times)
        return replace(graph, relations=relations, times=times)


class UpToHorizons(Relations):
    """An edge may be in the past of one end and the future of the other.

    Graph features follow it from the first alone, by `seen`. The other models need edges that run both ways. As
    relations, it keeps such an edge only where a training node is shown its future, and a later node is not.
    """

    def __init__(
        self, whole: Relations, rule: Horizons, horizons: np.ndarray, scored: np.ndarray, appeared: np.ndarray
    ) -> None:
        self.whole, self.rule, self.horizons, self._marks = whole, rule, horizons, (scored, appeared)
        early = appeared <= rule.trained

        def shared(relation: Relation) -> Relation:
            if (times := relation.times) is None:
                return relation
            source, target = relation.ends()
            after_source, after_target = times > horizons[source], times > horizons[target]
            excused = scored[source] & scored[target] & early[np.where(after_source, source, target)]
            return some_rows(relation, np.where(after_source == after_target, ~after_source, excused))

        super().__init__(whole.num_nodes, [shared(each) for each in whole])

    def seen(self, relation: Relation, starts: np.ndarray) -> np.ndarray | slice:
        """The rows of a relation of `whole` that these ends of it see."""
        return slice(None) if relation.times is None else np.flatnonzero(~(relation.times > self.horizons[starts]))

    def timed_rows(self, relation: str | None, direction: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """From where, to where and when, for each way that a step takes a row.

        A row without a time has always been there, but a node joins its card or its director only when it appears.
        """
        rows, (scored, appeared) = [(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))], self._marks
        for each in (each for each in self.whole if relation in (None, each.name)):
            for way, (starts, ends) in (("out", each.ends()), ("in", each.ends()[::-1])):
                if direction in (way, "both") or not each.directed:
                    times = each.times
                    if times is None:
                        times = np.where(scored[ends] & ~scored[starts], appeared[ends], np.nan)
                    rows.append((starts, ends, np.fmax(times, -np.inf)))
        starts, ends, times = map(np.concatenate, zip(*rows, strict=True))
        return starts, ends, times

    def seen_view(self, relation: str | None, direction: str) -> Adjacency:
        """Like `view`, with the neighbours that each node itself sees."""
        starts, ends, times = self.timed_rows(relation, direction)
        kept = times <= self.horizons[starts]
        return Adjacency.from_ends(starts[kept], ends[kept], self.num_nodes, directed=True)

    def changed(self, change: Callable[[Relation], Relation]) -> "UpToHorizons":
        whole = Relations(self.num_nodes, [change(each) for each in self.whole])
        return UpToHorizons(whole, self.rule, self.horizons, *self._marks)


def horizons_of(graph: Graph) -> Horizons | None:
    """The rule that hides some of this graph's edges, if one does."""
    return graph.relations.rule if isinstance(graph.relations, UpToHorizons) else None


def remark_on_times(graph: Graph, split: object) -> str:
    """What nodes see of later edges, in a graph that `without_future` gave. Empty where there is nothing to say."""
    if rule := horizons_of(graph):
        return rule.remark
    last = -np.inf if graph.times is None else np.fmax.reduce(graph.times)
    if split == "time" and any(each.times is not None and (each.times > last).any() for each in graph.relations):
        return "Edges of all times are used. To hide later ones, give each node the time at which it is scored."
    return ""


def without_future(graph: Graph, parts: NodeParts) -> Graph:
    """Where nodes have times and the split is by time, the graph as each node's scorer would find it.

    Nodes that have edges by their own time are scored then. If that is when they appear, it is at their period's end.
    """
    timed = [(each.ends(), each.times) for each in graph.relations if each.times is not None]
    nodes, held = np.concatenate(parts[:3]), [part for part in (parts.val, parts.test) if len(part)]
    if graph.times is None or not len(nodes) or np.isnan(graph.times[nodes]).mean() > 0.5:
        return graph
    if (early := periods(graph, parts.train, parts.val, parts.name)) is None:
        return graph
    kinds = None if graph.kinds is None else [graph.kinds.names[code] for code in np.unique(graph.kinds.codes[nodes])]
    own = Horizons(kinds, [], float(early.max()))
    if not timed:
        return graph if own.scored(graph).all() else own.applied(graph)

    def rows_until(horizons: np.ndarray) -> np.ndarray:
        """Each node's, with a row for each relation."""
        size = graph.num_nodes
        return np.array(
            [sum(np.bincount(end[at <= horizons[end]], minlength=size) for end in ends) for ends, at in timed]
        )

    times, ever = graph.node_times(), rows_until(np.full(graph.num_nodes, np.inf))
    main = ever[:, nodes].sum(axis=1).argmax()  # a device or an address is there from an account's first day

    def has_history(rule: Horizons) -> bool:
        seen, linked = rows_until(rule.of_nodes(graph))[main] > 1, ever[main] > 1
        return all(seen[part].sum() >= _WITH_HISTORY * linked[part].sum() for part in (parts.train, *held))

    ends = np.quantile(early, np.arange(1, _TRAINING_PERIODS + 1) / _TRAINING_PERIODS, method="lower").tolist()
    ends += [float(np.fmax.reduce(times[part], initial=ends[-1])) for part in held]
    by_period = own._replace(ends=sorted(set(ends)))
    has_past = rows_until(np.nextafter(times, -np.inf))[:, nodes].any(axis=0).mean() >= _WITH_HISTORY
    rule = own if has_past or has_history(own) else by_period if has_history(by_period) else None
    if rule is None or not any((at > early.min()).any() for _, at in timed):
        return graph
    return rule.applied(graph)
