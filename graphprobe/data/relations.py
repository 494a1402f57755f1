"""What the edges hold: their relations, each with its direction, amounts, repeats and times."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from graphprobe.data.adjacency import Adjacency, simple_adjacency
from graphprobe.errors import InputError, listing, require_choice

NODE, EDGES = "node", "edges"  # the names of a graph's only kind and only relation
DIRECTIONS = ("both", "out", "in")


@dataclass(frozen=True, eq=False)
class Relation:
    """One kind of edge, with a row for each time that a pair was given.

    `pairs` holds the int32 sources and targets. A relation with nothing but distinct undirected pairs may hold its
    adjacency there instead, which then takes no second copy. Gaps in amounts and times are NaN.
    """

    pairs: tuple[np.ndarray, np.ndarray] | Adjacency
    name: str = EDGES
    directed: bool = False
    kinds: tuple[str, str] = (NODE, NODE)  # of its sources and its targets
    amounts: Mapping[str, np.ndarray] = field(default_factory=dict)  # float32
    times: np.ndarray | None = None  # float64; dates are seconds since 1970

    def __len__(self) -> int:
        return self.pairs.num_edges if isinstance(self.pairs, Adjacency) else len(self.pairs[0])

    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        source, target = self.pairs.edges().T if isinstance(self.pairs, Adjacency) else self.pairs
        return source, target


class Relations:
    """A graph's relations, and the views of them, each built when it is asked for."""

    def __init__(
        self, num_nodes: int, relations: Sequence[Relation], simple: tuple[Adjacency, Mapping[str, int]] | None = None
    ) -> None:
        """`simple` is the result of `simple_adjacency`, from a caller that has it already."""
        self.num_nodes, self._simple = num_nodes, simple
        self._by_name = {relation.name: relation for relation in relations}

    @classmethod
    def plain(cls, simple: Adjacency, left_out: Mapping[str, int] | None = None) -> "Relations":
        """One undirected relation with no amounts, repeats or times."""
        return cls(simple.num_nodes, [Relation(simple)], (simple, left_out or {}))

    def __iter__(self) -> Iterator[Relation]:
        return iter(self._by_name.values())

    def __len__(self) -> int:
        return len(self._by_name)

    def __getitem__(self, name: str) -> Relation:
        if name not in self._by_name:
            raise InputError(f"There is no relation {name!r}. The graph has: {listing(self._by_name)}.")
        return self._by_name[name]

    def simple(self) -> tuple[Adjacency, Mapping[str, int]]:
        """The simple undirected graph of all relations, and the counts of the rows that it leaves out."""
        if self._simple is None:
            self._simple = simple_adjacency(*joined([relation.ends() for relation in self]), self.num_nodes)
        return self._simple

    def view(self, relation: str | None = None, direction: str = "both", until: float | None = None) -> Adjacency:
        """Each node's neighbours by one relation or all: those it points to ("out"), is pointed at by, or both.

        An undirected relation points both ways. With `until`, only the rows known to be earlier count, and the
        relations that have no times.
        """
        require_choice("direction", direction, DIRECTIONS)
        chosen = list(self) if relation is None else [self[relation]]
        one_way = direction != "both" and any(each.directed for each in chosen)
        if not one_way and until is None and len(chosen) == len(self):
            return self.simple()[0]
        rows = []
        for each in chosen:
            kept = slice(None) if until is None or each.times is None else each.times < until
            source, target = (end[kept] for end in each.ends())
            rows += [(source, target)] + [(target, source)] * (one_way and not each.directed)
        source, target = joined(rows)
        if direction == "in":
            source, target = target, source
        return Adjacency.from_ends(source, target, self.num_nodes, one_way)

    def directions(self, most: int) -> list[tuple[str, str]]:
        """The relation and direction of each distinct view, for the `most` largest relations."""
        largest = sorted(self, key=len, reverse=True)[:most]
        return [(each.name, way) for each in largest for way in (("out", "in") if each.directed else ("both",))]

    @property
    def bipartite(self) -> bool:
        """Whether the kinds of node fall on two sides, with every edge between them."""
        side: dict[str, bool] = {}
        waiting = {relation.kinds for relation in self}
        while waiting:
            first, second = pair = max(waiting, key=lambda kinds: kinds[0] in side or kinds[1] in side)
            waiting.remove(pair)
            own = side.setdefault(first, not side.get(second, False))
            if side.setdefault(second, not own) == own:
                return False
        return bool(side)


def joined(ends: Sequence[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    if len(ends) == 1:
        return ends[0]
    return np.concatenate([pair[0] for pair in ends]), np.concatenate([pair[1] for pair in ends])


def weighted_rows(amounts: Mapping[str, np.ndarray]) -> int:
    """How many rows have a first amount, and one other than 1."""
    first = next(iter(amounts.values()), np.empty(0))
    return int(np.count_nonzero((first != 1) & (first == first)))
