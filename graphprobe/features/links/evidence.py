"""All the evidence that one graph gives on pairs, and each source's shortlist of candidates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from graphprobe.compute.backend import Backend, Rows
from graphprobe.data import Adjacency
from graphprobe.features.compatibility import FitEdges
from graphprobe.features.components import Embedder, EmbeddingSettings, available_components
from graphprobe.features.links.clues import Clue, Column, Ends, columns_of
from graphprobe.features.links.ease import ease_clues
from graphprobe.features.links.likeness import component_clues, low_rank_clue, word_clues
from graphprobe.features.links.paths import MOST_RELATIONS, other_paths, own_paths
from graphprobe.features.links.rows import PairRows
from graphprobe.tasks.link_sets import Links
from graphprobe.tasks.negatives import is_edge
from graphprobe.tasks.popularity import popularities

# Each budget of work, then the least and the most of what it pays for.
_PATH_STEPS, _NEIGHBOURS = 2**28, (64, 512)
_SHORTLISTED, _SUGGESTED = 2**23, (16, 100)
_EASE_STEPS, _EASE_SIDE = 2**33, (512, 4096)
_COMPARED_PAIRS = 2**28
_WIDE_UP_TO, _NARROW = 100_000, 32  # nodes, and the columns of a component past them


@dataclass(frozen=True)
class Recipe:
    """How much work goes into each kind of evidence. It follows from a graph's size, and stays with a model."""

    components: Sequence[str]
    dim: int
    neighbours: int  # kept for each node in item-to-item matrices
    ease_side: int
    suggested: int  # candidates that each clue names for a source
    compares_all: bool  # whether the smoothed features name candidates too

    @classmethod
    def of(cls, links: Links, dim: int) -> "Recipe":
        graph, sources, targets = links.graph, len(links.space.sources), len(links.space.targets)
        is_large, entries = graph.num_nodes > _WIDE_UP_TO, 1 + len(links.simple.indices)
        left_out = ("neighborhood", "propagation") if is_large else ()
        return cls(
            components=[name for name in available_components(graph) if name not in left_out],
            dim=min(dim, _NARROW) if is_large else dim,
            neighbours=int(np.clip(_PATH_STEPS // entries, *_NEIGHBOURS)),
            ease_side=int(np.clip(_EASE_STEPS // entries, *_EASE_SIDE)),
            suggested=int(np.clip(_SHORTLISTED // sources, *_SUGGESTED)),
            compares_all=sources * targets <= _COMPARED_PAIRS,
        )

    def within(self, links: Links) -> "Recipe":
        """The same columns, for no more work than this graph's size allows."""
        own, limits = Recipe.of(links, self.dim), ("neighbours", "ease_side", "suggested", "compares_all")
        return replace(self, **{name: min(getattr(self, name), getattr(own, name)) for name in limits})


class Likeness:
    """The clues of the components. A caller that computes those anyway can hand each to `use`."""

    def __init__(self, backend: Backend, links: Links, recipe: Recipe, seed: int) -> None:
        self._backend, self._links, self._recipe = backend, links, recipe
        self._edges = FitEdges.of(links.simple, seed, links.space)
        self._clues: dict[str, list[Clue]] = {}

    def use(self, name: str, component: Rows) -> None:
        suggests = self._recipe.compares_all and name == "smoothing"
        self._clues[name] = component_clues(self._backend, self._links, self._edges, name, component, suggests)

    def clues(self, settings: EmbeddingSettings) -> list[Clue]:
        names = self._recipe.components
        if missing := [name for name in names if name not in self._clues]:
            Embedder(self._backend, self._links.graph, replace(settings, dim=self._recipe.dim)).each(self.use, missing)
        return [clue for name in names for clue in self._clues[name]]


class Evidence:
    def __init__(
        self,
        backend: Backend,
        links: Links,
        recipe: Recipe,
        settings: EmbeddingSettings,
        likeness: Likeness | None = None,
    ) -> None:
        self.links, self.recipe, rows = links, recipe, PairRows(links)
        self._counts = popularities(links, settings.seed, rows.ages)
        self.clues: list[Clue] = [
            _ends(rows, self._counts),
            *own_paths(rows, recipe.neighbours),
            *ease_clues(rows.choices, rows.chosen_by, recipe.ease_side),
            *other_paths(rows, recipe.neighbours),
            *(likeness or Likeness(backend, links, recipe, settings.seed)).clues(settings),
            *low_rank_clue(backend, rows.choices, rows.chosen_by, min(recipe.dim, 48), settings.seed),
            *word_clues(links.graph),
        ]
        self.columns: list[Column] = [column for clue in self.clues for column in clue.columns]
        self.is_sum = np.array([clue.is_sum for clue in self.clues for _ in clue.columns])

    def at(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """A row for each of `columns`, and a column for each pair. A source's pairs stand together."""
        return np.vstack([np.ascontiguousarray(clue.at(sources, targets).T) for clue in self.clues])

    def shortlist(self, sources: np.ndarray, least: int, closed: Adjacency, allowed: np.ndarray) -> np.ndarray:
        """Each source's candidates in a row, sorted, among -1s. There are at least `least`, if there are so many."""
        count = max(self.recipe.suggested, least)
        named = [each for clue in self.clues for each in clue.best(sources, count, closed)]
        found = np.sort(np.hstack([*named, self._popular(sources, max(count // 2, least), closed, allowed)]), axis=1)
        found[:, 1:][found[:, 1:] == found[:, :-1]] = -1
        found[~allowed[found] | (found == sources[:, None])] = -1
        rows, places = np.nonzero(found >= 0)
        taken = is_edge(closed, np.column_stack([sources[rows], found[rows, places]]))
        found[rows[taken], places[taken]] = -1
        return found

    @cached_property
    def _by_popularity(self) -> np.ndarray:
        targets = self.links.space.targets
        return targets[np.argsort(-self._counts.get("recent", self._counts["degree"])[1, targets])]

    def _popular(self, sources: np.ndarray, count: int, closed: Adjacency, allowed: np.ndarray) -> np.ndarray:
        """The most popular targets that each source does not have yet."""
        order, depth = self._by_popularity[allowed[self._by_popularity]], 2 * count
        found, waiting = np.full((len(sources), count), -1, np.int32), np.arange(len(sources))
        while len(waiting):
            tried = order[:depth]
            pairs = np.column_stack([sources[waiting].repeat(len(tried)), np.tile(tried, len(waiting))])
            free = (~is_edge(closed, pairs) & (pairs[:, 0] != pairs[:, 1])).reshape(len(waiting), -1)
            turn = np.cumsum(free, axis=1)
            rows, places = np.nonzero(free & (turn <= count))
            found[waiting[rows], turn[rows, places] - 1] = tried[places]
            waiting, depth = waiting[(found[waiting, -1] < 0) & (depth < len(order))], 4 * depth
        return found


def _ends(rows: PairRows, counts: dict[str, np.ndarray]) -> Ends:
    """Degrees of every kind, when each end was first and last linked, and how popular its partners are."""
    links, simple = rows.links, rows.links.simple
    needs = {"degree": "degree", "direction": "degree\ndirection", "recent": "degree\ntime", "latest": "degree\ntime"}
    sides = {(name, needs[name]): tuple(each) for name, each in counts.items()}
    both = {("partners' degree", "paths"): simple.matrix @ counts["degree"][0] / simple.degrees.clip(1)}
    if rows.ages is not None:
        oldest, newest = np.zeros(rows.nodes, np.float32), np.ones(rows.nodes, np.float32)
        for end in links.relation.ends():
            np.maximum.at(oldest, end, rows.ages)
            np.minimum.at(newest, end, rows.ages)
        both |= {
            ("first link", "degree\ntime"): np.log(oldest + 1e-3),
            ("last link", "degree\ntime"): np.log(newest + 1e-3),
        }
    for name, mean in rows.mean_amounts().items():
        both[f"mean {name}", f"amount:{name}"] = mean
    for each in sorted(links.evidence, key=len, reverse=True)[:MOST_RELATIONS]:
        degrees = sum(np.bincount(end, minlength=rows.nodes) for end in each.ends())
        both[f"{each.name}: degree", f"relation:{each.name}"] = np.log1p(degrees)
    sides |= {key: (values, values) for key, values in both.items()}
    columns = [column for end in ("source", "target") for column in columns_of(dict(sides.keys()), f"{end}: ")]
    of_source, of_target = (
        np.column_stack([each[end] for each in sides.values()]).astype(np.float32) for end in (0, 1)
    )
    return Ends(columns, of_source, of_target)
