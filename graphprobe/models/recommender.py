"""What `auto` has learnt about links. It holds no node, so it serves any graph of the same shape."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from itertools import islice
from typing import Any

import numpy as np

from graphprobe import progress
from graphprobe.compute.machines import open_backend
from graphprobe.data import Graph
from graphprobe.data.chosen import Chosen, choose_relation
from graphprobe.data.memory import memory_limit
from graphprobe.errors import InputError, listing, option, require_count, require_room
from graphprobe.features.components import EmbeddingSettings
from graphprobe.features.links.evidence import Evidence, Recipe
from graphprobe.learners.links.lists import Examples, ListScorer, candidates_of, fit_list_scorer
from graphprobe.learners.links.pairs import PairScorer
from graphprobe.learners.links.scales import Scales
from graphprobe.learners.links.trees import Mending
from graphprobe.models.context import Kept
from graphprobe.tasks.edge_splits import rehearsals
from graphprobe.tasks.link_answers import pair_columns
from graphprobe.tasks.link_holdout import LONGEST_LIST, queries_of
from graphprobe.tasks.link_sets import Links
from graphprobe.tasks.negatives import is_edge
from graphprobe.tasks.ranking import USUAL_LENGTH, Queries

_MOST_REHEARSALS, _ENOUGH_LINKS, _MANY_ROWS = 3, 4_000, 500_000
_BYTES_PER_LINK = 100  # on its way to a file


@dataclass(frozen=True, eq=False)
class Recommender:
    recipe: Recipe
    embedding: EmbeddingSettings
    pairs: PairScorer
    lists: ListScorer

    @classmethod
    def fit(
        cls,
        links: Links,
        pairs: PairScorer,
        top: int | None,
        settings: EmbeddingSettings,
        by_time: bool,
        threads: int | None,
    ) -> "Recommender":
        """Learn the order of lists anew, on graphs that lack few of the links. The evidence shifts as a graph fills."""
        recipe, length, parts, scales = Recipe.of(links, settings.dim), max(top or 0, USUAL_LENGTH), [], None
        with open_backend(threads) as backend:
            for held in islice(rehearsals(backend, links, by_time, settings.seed), _MOST_REHEARSALS):
                edges = held.edges(backend)
                queries, wanted = queries_of(held, edges, held.history.simple, settings.seed)
                if links.directed:
                    both_ways = np.vstack([edges, edges[:, ::-1]])
                    queries = queries_of(held, both_ways, held.history.simple, settings.seed)[0]
                evidence = Evidence(backend, held.history, recipe, settings)
                found = candidates_of(evidence, queries, length)
                scales = scales or Scales.of(evidence, found.values)
                parts.append(Examples(scales(evidence, found.values), found.owners, found.worth(wanted)))
                del evidence
                learnt = sum(np.count_nonzero(each.worth) for each in parts)
                if learnt >= _ENOUGH_LINKS or len(links.relation) > _MANY_ROWS:
                    break
            assert scales is not None
            return cls(recipe, settings, pairs, fit_list_scorer(scales, Examples.joined(parts), length)[0])

    def top(self, links: Links, count: int, threads: int | None) -> dict[str, np.ndarray]:
        """Each source's best new links, as columns. A pair that is linked either way is not new."""
        with open_backend(threads) as backend:
            evidence = Evidence(backend, links, self.recipe.within(links), self.embedding)
            queries = Queries(links.space.sources, links.space.targets, links.simple)
            sources, targets, scores = self.lists.lists(evidence, queries, count)
        rows, ranks = np.nonzero(targets >= 0)
        pairs = np.column_stack([sources[rows], targets[rows, ranks]])
        return pair_columns(links.graph, pairs, kinds=False, score=scores[rows, ranks], rank=ranks + 1)

    def scored(self, links: Links, pairs: np.ndarray, threads: int | None) -> dict[str, np.ndarray]:
        with open_backend(threads) as backend:
            evidence = Evidence(backend, links, self.recipe.within(links), self.embedding)
            scores = self.pairs.scores(evidence, links.in_order(pairs))
        return pair_columns(links.graph, pairs, score=scores, is_edge=is_edge(links.forward, pairs))

    def kept(self) -> Kept:
        arrays: dict[str, np.ndarray] = {}
        for name, scorer in (("pairs", self.pairs), ("lists", self.lists)):
            own = {"names": scorer.scales.names, "units": scorer.scales.units, "weights": scorer.weights}
            own |= {f"trees.{number}": booster for number, booster in enumerate(scorer.trees.boosters)}
            arrays |= {f"{name}.{part}": array for part, array in own.items()}
        return Kept({"recipe": asdict(self.recipe), "embedding": asdict(self.embedding)}, arrays)

    @classmethod
    def of(cls, kept: Kept) -> "Recommender":
        def parts(name: str) -> tuple[Any, ...]:
            trees = [array for key, array in sorted(kept.arrays.items()) if key.startswith(f"{name}.trees.")]
            names, units, weights = (kept.arrays[f"{name}.{part}"] for part in ("names", "units", "weights"))
            return Scales(names, units), weights, Mending(trees)

        recipe, embedding = Recipe(**kept.settings["recipe"]), EmbeddingSettings(**kept.settings["embedding"])
        return cls(recipe, embedding, PairScorer(*parts("pairs")), ListScorer(*parts("lists")))


def require_link_options(task: str, pairs: Any, top: int | None) -> None:
    require_count("top", top, most=LONGEST_LIST)
    for name, value in {"pairs": pairs, "top": top}.items():
        if value is not None and task != "link":
            raise InputError(f"{option(name)} concerns candidate links, so it needs {option('task', 'link')}.")
    if pairs is not None and top is not None:
        raise InputError(f"{option('pairs')} and {option('top')} each say which links to give. Use one of them.")


def require_room_for_lists(links: Links, count: int) -> None:
    size = _BYTES_PER_LINK * len(links.space.sources) * count
    require_room(f"A list of {count:,} links for each source", size, memory_limit(), f"Lower {option('top')}.")


def _shape_of(links: Links) -> dict[str, Any]:
    """What a graph must have for a model's weights to mean the same."""
    features = links.graph.features
    return {
        "two sides": links.two_sided,
        "a direction": links.directed,
        "times": links.relation.times is not None,
        "amounts": list(links.relation.amounts),
        "features": 0 if features is None else features.shape[1],
    }


def link_record(graph: Graph, links: Links, top: int | None) -> dict[str, Any]:
    """What `predict` must know of the links."""
    chosen = links.relation.name if isinstance(graph.relations, Chosen) else None
    evidence = [each.name for each in links.evidence]
    return {"links": _shape_of(links), "relation": chosen, "evidence": evidence, "top": top or USUAL_LENGTH}


def links_like(graph: Graph, record: Mapping[str, Any]) -> Links:
    """The links of new data that a saved model predicts."""
    if record["relation"] is not None and len(graph.relations) > 1:
        graph = choose_relation(graph, record["relation"])
    links = Links.of(graph)
    if differing := [name for name, value in _shape_of(links).items() if value != record["links"][name]]:
        raise InputError(f"The data differs from that at fitting in: {listing(differing)}. Fit the model again.")
    if absent := set(record["evidence"]) - {each.name for each in links.evidence}:
        progress.note(f"The data has no edge of {listing(sorted(absent))}, which was there at fitting.")
    return links
