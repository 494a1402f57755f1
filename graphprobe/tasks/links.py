"""The link task: held-out links, to be told from pairs that could have been links."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from graphprobe.data import Adjacency
from graphprobe.tasks import metrics
from graphprobe.tasks.edge_parts import EdgePart
from graphprobe.tasks.link_sets import Links
from graphprobe.tasks.popularity import pair_popularity, popularities
from graphprobe.tasks.ranking import Lists, Queries, list_length, list_values, listed_reciprocal_ranks
from graphprobe.tasks.task import Task

_MOST_CANDIDATES = (2**20, 2**22)  # pairs of validation and of test, for a model that must score each one
_LEAST_SOURCES = 8


@dataclass(frozen=True, eq=False)
class LinkTask(Task):
    """Pairs are int32 arrays of shape (pairs, 2): the source first or, without a direction, the lower end.

    `graph` has the training links and the relations that are evidence.
    """

    kind = "link"

    links: Links  # of `graph`
    before_test: Links  # the same; by time, also the validation period, which has passed when the test begins
    train: EdgePart
    val_size: int  # of which `val_edges` may be a sample
    val_edges: np.ndarray
    val_negatives: np.ndarray
    pairs: np.ndarray  # to be scored: `val_pairs`, then the others in sorted order, which tells nothing about them
    k: int  # of Hits@K on the test part
    val_k: int  # the same share of the validation negatives
    val_queries: Queries
    val_wanted: Adjacency  # the new links of the validation part, from their sources
    test_queries: Queries
    own_negatives: bool = False  # each source is ranked against the negatives that were stored for it
    has_candidates: bool = False  # `pairs` ends with those of `test_queries`, then those of `val_queries`

    @cached_property
    def train_edges(self) -> np.ndarray:
        return self.links.as_given(self.links.simple.edges())

    def random_pairs(self, count: int, random: np.random.Generator) -> np.ndarray:
        """Negatives to train on: of the right kinds of node, and not training links."""
        return self.links.space.draw(self.links.simple, count, random)

    @property
    def val_pairs(self) -> np.ndarray:
        """The validation edges, then their negatives."""
        return self.pairs[: len(self.val_edges) + len(self.val_negatives)]

    @property
    def val_linked(self) -> np.ndarray:
        return np.arange(len(self.val_pairs)) < len(self.val_edges)

    @property
    def chance(self) -> float:
        """Of Hits@K, whatever the metric."""
        return metrics.hits_chance(self.k, self.test_size)

    @property
    def length(self) -> int | None:
        """How far down each source's list the metric reads; None if it is a metric of pairs."""
        return None if self.own_negatives and self.metric == "mrr" else list_length(self.metric)

    def score(self, predictions: np.ndarray) -> float:
        """Where the metric is one of lists, Hits@K stands in, since lists cost too much to make at every step."""
        metric = self.metric if self.length is None else "hits"
        return self.pair_score(metric, self.val_pairs, predictions[: len(self.val_pairs)], self.val_linked, self.val_k)

    def pair_score(self, metric: str, pairs: np.ndarray, scores: np.ndarray, linked: np.ndarray, k: int) -> float:
        if metric == "mrr" and self.own_negatives:
            return metrics.defined_mean(listed_reciprocal_ranks(pairs[:, 0], scores, linked))
        return metrics.link_score(metric, scores[linked], scores[~linked], k)

    def stages(self) -> list[tuple[Links, slice]]:
        """Runs of `pairs`, each with all that was known when its pairs were to be predicted."""
        start, stop = len(self.val_pairs), len(self.pairs) - self.has_candidates * self.val_queries.size
        if self.before_test is self.links:
            return [(self.links, slice(None))]
        return [(self.links, slice(start)), (self.before_test, slice(start, stop)), (self.links, slice(stop, None))]

    def with_candidates(self) -> "LinkTask":
        """For models that score pairs and make no lists: as many sources as there is time for, with every target."""
        val, test = (
            each.first(max(_LEAST_SOURCES, most // len(each.targets)))
            for each, most in zip((self.val_queries, self.test_queries), _MOST_CANDIDATES, strict=True)
        )
        pairs = np.concatenate([self.pairs, test.pairs(), val.pairs()])
        return replace(self, pairs=pairs, val_queries=val, test_queries=test, has_candidates=True)

    def lists(self, predictions: np.ndarray) -> tuple[Lists, Lists]:
        """Those of validation and of test, from the scores of a task that `has_candidates`."""
        val, test = self.val_queries, self.test_queries
        scores = np.split(predictions[len(predictions) - val.size - test.size :], [test.size])
        return val.best(scores[1], self.length or 0), test.best(scores[0], self.length or 0)

    @cached_property
    def popularity(self) -> tuple[str, np.ndarray]:
        """The way of counting links that does best on validation, and its counts."""

        def merit(counts: np.ndarray) -> float:
            if self.length is None or not len(self.val_queries.sources):
                return self.score(pair_popularity(counts, self.val_pairs))
            return float(list_values(self.metric, popular_lists(counts, self.val_queries, self.length), wanted).mean())

        ways, wanted = list(popularities(self.links, self.seed).items()), self.val_wanted
        return ways[0] if len(ways) == 1 else max(ways, key=lambda way: merit(way[1]))


def popular_lists(counts: np.ndarray, queries: Queries, length: int) -> Lists:
    return queries.best(counts[1, queries.targets], length)
