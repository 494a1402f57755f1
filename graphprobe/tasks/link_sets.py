"""The edges that a link task predicts, beside the relations that are only evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from graphprobe.data import Adjacency, Graph, NodeKinds, Relation, Relations
from graphprobe.data.chosen import Chosen
from graphprobe.data.relations import joined
from graphprobe.tasks.negatives import PairSpace, is_edge
from graphprobe.tasks.task import without_answers

_COPY = 0.9  # a relation with this share of its rows among the links only says them again


@dataclass(frozen=True, eq=False)
class Links:
    """Each relation of `graph` is either `relation`, whose edges are the links, or evidence."""

    graph: Graph
    relation: Relation

    @classmethod
    def of(cls, graph: Graph) -> "Links":
        """The relation that was chosen, or else all that join the same kinds of node as the largest."""
        relations, bare = graph.relations, without_answers(graph)
        largest = max(relations, key=len)
        others = relations.others if isinstance(relations, Chosen) else []
        if len(relations) == 1 and not others:
            return cls(bare, largest)
        alike = [each for each in relations if each.kinds == largest.kinds]
        others = [*others, *(each for each in relations if each.kinds != largest.kinds)]
        return cls(bare, largest).holding(_merged(alike), others)

    def holding(self, relation: Relation, evidence: Sequence[Relation], simple: Adjacency | None = None) -> "Links":
        """The same nodes with other edges. `simple` is the relation's adjacency, from a caller that has it."""
        known = None if simple is None or evidence else (simple, dict[str, int]())
        relations = Relations(self.graph.num_nodes, [relation, *evidence], known)
        return Links(replace(self.graph, relations=relations), relation)

    @property
    def evidence(self) -> list[Relation]:
        return [each for each in self.graph.relations if each is not self.relation]

    @property
    def two_sided(self) -> bool:
        return self.graph.kinds is not None and self.relation.kinds[0] != self.relation.kinds[1]

    @property
    def directed(self) -> bool:
        """Whether one kind of node stands at both ends, and the order of the ends means something."""
        return self.relation.directed and not self.two_sided

    @property
    def symmetric(self) -> bool:
        return not self.relation.directed and not self.two_sided

    @cached_property
    def simple(self) -> Adjacency:
        """The links, whichever way they point."""
        pairs = self.relation.pairs
        if isinstance(pairs, Adjacency) and not pairs.directed:
            return pairs
        return self.graph.relations.view(self.relation.name)

    @cached_property
    def forward(self) -> Adjacency:
        """Each source's targets. Without a direction, that is `simple`."""
        return self.graph.relations.view(self.relation.name, "out") if self.directed else self.simple

    @cached_property
    def degrees(self) -> tuple[np.ndarray, np.ndarray]:
        """Each node's distinct links as a source, and as a target."""
        out = self.forward.degrees
        return out, np.bincount(self.forward.indices, minlength=len(out)) if self.directed else out

    @cached_property
    def space(self) -> PairSpace:
        """The pairs of the right kinds of node."""
        kinds = self.graph.kinds
        if kinds is None or not set(self.relation.kinds) <= set(kinds.names):
            return replace(PairSpace.among(self.graph.num_nodes), symmetric=self.symmetric)
        ends = (np.flatnonzero(kinds.codes == kinds.names.index(kind)) for kind in self.relation.kinds)
        sources, targets = (end.astype(np.int32) for end in ends)
        return PairSpace(sources, targets, self.symmetric)

    def in_order(self, pairs: np.ndarray) -> np.ndarray:
        """The source's kind first, or the lower end if the order means nothing."""
        if not self.two_sided:
            return pairs if self.directed else np.sort(pairs, axis=1)
        is_source = np.zeros(self.graph.num_nodes, bool)
        is_source[self.space.sources] = True
        return np.where(is_source[pairs[:, :1]], pairs, pairs[:, ::-1])

    def as_given(self, pairs: np.ndarray) -> np.ndarray:
        """Edges of `simple` as the links that they stand for: two, where a pair is linked both ways."""
        if not self.directed:
            return self.in_order(pairs) if self.two_sided else pairs
        both = np.concatenate([pairs, pairs[:, ::-1]])
        return both[is_edge(self.forward, both)]

    def keeping(self, kept: Adjacency, before: float = -np.inf) -> "Links":
        """The links of these pairs, and all rows before a time. The other links go from any copy of them too."""

        def rows(relation: Relation, is_kept: np.ndarray) -> Relation:
            return some_rows(relation, is_kept if relation.times is None else is_kept | (relation.times < before))

        own = self.relation
        if isinstance(own.pairs, Adjacency) and not own.directed:
            own = replace(own, pairs=kept)
        else:
            own = rows(own, is_edge(kept, np.column_stack(own.ends())))
        evidence = []
        for each in self.evidence:
            pairs = np.column_stack(each.ends())
            is_copy = len(each) and (linked := is_edge(self.simple, pairs)).mean() >= _COPY
            evidence.append(rows(each, ~linked | is_edge(kept, pairs)) if is_copy else each)
        return self.holding(own, evidence, kept if before == -np.inf else None)

    def until(self, time: float) -> "Links":
        """What was known before this time. Evidence without times is taken to have been there all along."""
        assert self.relation.times is not None
        earlier = self.holding(some_rows(self.relation, self.relation.times < time), [])
        if not self.evidence:
            return earlier
        evidence = self.keeping(earlier.simple, time).evidence
        timely = [each if each.times is None else some_rows(each, each.times < time) for each in evidence]
        return self.holding(earlier.relation, timely)

    def among(self, nodes: np.ndarray) -> "Links":
        """These nodes, numbered anew in the same order, and the edges between them."""
        graph, number = self.graph, renumbering(nodes, self.graph.num_nodes)
        if len(nodes) == graph.num_nodes:
            return self
        relations = []
        for each in [self.relation, *self.evidence]:
            source, target = (number[end] for end in each.ends())
            relations.append(some_rows(replace(each, pairs=(source, target)), (source >= 0) & (target >= 0)))
        per_node = {name: getattr(graph, name) for name in ("features", "gaps", "times")}
        smaller = replace(
            graph,
            relations=Relations(len(nodes), relations),
            ids=graph.node_ids[nodes],
            kinds=graph.kinds and NodeKinds(graph.kinds.names, graph.kinds.codes[nodes]),
            **{name: values[nodes] for name, values in per_node.items() if values is not None},
        )
        return Links(smaller, relations[0])


def renumbering(nodes: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` nodes, its place among `nodes`, or -1."""
    number = np.full(count, -1, np.int32)
    number[nodes] = np.arange(len(nodes))
    return number


def some_rows(relation: Relation, kept: np.ndarray) -> Relation:
    source, target = relation.ends()
    amounts = {name: values[kept] for name, values in relation.amounts.items()}
    times = None if relation.times is None else relation.times[kept]
    return replace(relation, pairs=(source[kept], target[kept]), amounts=amounts, times=times)


def _merged(relations: Sequence[Relation]) -> Relation:
    """What one of them lacks of the others' amounts and times is a gap."""
    if len(relations) == 1:
        return relations[0]

    def column(pieces: list[np.ndarray | None], dtype: type) -> np.ndarray:
        filled = [np.full(len(r), np.nan) if p is None else p for p, r in zip(pieces, relations, strict=True)]
        return np.concatenate(filled, dtype=dtype)

    names = dict.fromkeys(name for each in relations for name in each.amounts)
    times = [each.times for each in relations]
    return Relation(
        joined([each.ends() for each in relations]),
        " or ".join(each.name for each in relations),
        all(each.directed for each in relations),
        relations[0].kinds,
        {name: column([each.amounts.get(name) for each in relations], np.float32) for name in names},
        None if all(each is None for each in times) else column(times, np.float64),
    )
