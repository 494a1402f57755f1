"""The rows of the links, gathered by pair: how often, how lately and for how much each pair was linked."""

from functools import cached_property

import numpy as np

from graphprobe.compute.backend import Sparse
from graphprobe.data import Adjacency
from graphprobe.features.links.clues import summed
from graphprobe.tasks.link_sets import Links
from graphprobe.tasks.popularity import HALF_LIVES, ages

_MOST_AMOUNTS = 3
_FAINTEST = 1e-4  # products of smaller weights would be denormal, and slow
_OWN_HALF_LIFE = 3  # of a source's own links
_FOLLOWED_ROWS, _FOLLOWED_STEPS = 2**21, 4


class PairRows:
    """`choices` has each source's targets. With one kind of node, a link counts for both its ends."""

    def __init__(self, links: Links) -> None:
        self.links, self.nodes = links, links.graph.num_nodes
        self.choices = self.chosen_by = links.simple
        if links.two_sided:
            is_source = np.zeros(self.nodes, bool)
            is_source[links.space.sources] = True
            self.choices, self.chosen_by = _only(links.simple, is_source), _only(links.simple, ~is_source)

    @cached_property
    def ages(self) -> np.ndarray | None:
        return None if self.links.relation.times is None else ages(self.links.relation.times)

    @cached_property
    def _rows(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows' sources, targets and numbers, without self-loops. With one kind of node, both ways."""
        source, target = self.links.relation.ends()
        kept = np.flatnonzero(source != target)
        source, target = source[kept], target[kept]
        if self.links.two_sided:
            return source, target, kept
        return np.append(source, target), np.append(target, source), np.tile(kept, 2)

    def total(self, values: np.ndarray) -> np.ndarray:
        """From a value for each row, the sum for each entry of `choices`."""
        source, target, rows = self._rows
        return summed(source, target, values[rows].astype(np.float32), self.nodes).values  # type: ignore[return-value]

    @cached_property
    def counts(self) -> np.ndarray | None:
        """The rows of each entry of `choices`, or None if no pair has several."""
        relation = self.links.relation
        return None if len(relation) <= self.links.forward.num_edges else self.total(np.ones(len(relation)))

    def ways(self) -> dict[tuple[str, str], np.ndarray]:
        """Positive weights for the entries of `choices`, each under its name and its source of information."""
        found = {} if self.counts is None else {("repeats", "amount:repeats"): np.log1p(self.counts)}
        if self.ages is not None:
            for name, half_life in HALF_LIVES.items():
                found[name, "time"] = np.log1p(self.total(np.exp2(-self.ages / half_life).clip(_FAINTEST)))
            found["last few", "time"] = self._own_recency()
        for name, ranks in self._amounts.items():
            mean = self.total(ranks) / self.total(np.ones(len(ranks)))
            found[f"by {name}", f"amount:{name}"] = (mean**2).clip(_FAINTEST)
        return found

    @cached_property
    def _amounts(self) -> dict[str, np.ndarray]:
        """As ranks, which make a long tail, a negative rating and a unit harmless. A gap counts as the least."""
        return {name: 1 - ages(values) for name, values in list(self.links.relation.amounts.items())[:_MOST_AMOUNTS]}

    def mean_amounts(self) -> dict[str, np.ndarray]:
        """Each node's, above that of all rows, and drawn toward it."""
        if not self._amounts:
            return {}
        ends = np.concatenate(self.links.relation.ends())
        counts = np.bincount(ends, minlength=self.nodes) + 2
        return {
            name: np.bincount(ends, np.tile(own - 0.5, 2), self.nodes) / counts for name, own in self._amounts.items()
        }

    @cached_property
    def _in_turn(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Sources, targets and ages of the rows, with each source's together and its latest first."""
        (source, target, rows), age = self._rows, self.ages
        assert age is not None
        order = np.argsort(source.astype(np.int64) << 32 | age[rows].view(np.int32))
        return source[order], target[order], age[rows[order]]

    def _own_recency(self) -> np.ndarray:
        source, target, _ = self._in_turn
        sizes = np.bincount(source)
        since = (np.arange(len(source)) - (np.cumsum(sizes) - sizes)[source]).astype(np.float32)
        weights = np.exp2(-since.clip(max=64) / _OWN_HALF_LIFE).clip(_FAINTEST)
        return summed(source, target, weights, self.nodes).values  # type: ignore[return-value]

    def followers(self) -> Sparse:
        """How often each target was soon followed by each other one, among the latest rows of one source."""
        source, target, age = self._in_turn
        kept = age <= _FOLLOWED_ROWS / max(len(age), 1)
        source, target, parts = source[kept], target[kept], []
        for steps in range(1, _FOLLOWED_STEPS + 1):
            later = np.flatnonzero(source[steps:] == source[:-steps])
            parts.append((target[later + steps], target[later], np.full(len(later), 1 / steps, np.float32)))
        first, second, weights = map(np.concatenate, zip(*parts, strict=True))
        return summed(first, second, weights, self.nodes)


def _only(adjacency: Adjacency, rows: np.ndarray) -> Adjacency:
    offsets = np.append(0, np.cumsum(adjacency.degrees * rows))
    return Adjacency(offsets, adjacency.indices[rows.repeat(adjacency.degrees)], directed=True)
