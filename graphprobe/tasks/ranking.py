"""Ranking against all candidates: each source's best targets, judged by the new links that it gains."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from graphprobe.data import Adjacency
from graphprobe.tasks.negatives import is_edge

LIST_METRICS = ("ndcg@K", "recall@K", "mrr@K")
USUAL_LENGTH = 10
_MRR_LENGTH = 100  # a first hit further down would add less than 0.01


class Lists(NamedTuple):
    """A row for each source, best first. Where candidates run out, the target is -1."""

    sources: np.ndarray
    targets: np.ndarray
    scores: np.ndarray


def list_length(metric: str) -> int | None:
    """How far down a metric reads each source's list; None if it is a metric of pairs."""
    name, _, k = metric.partition("@")
    return None if f"{name}@K" not in LIST_METRICS else int(k) if k.isdecimal() else _MRR_LENGTH


@dataclass(frozen=True, eq=False)
class Queries:
    """A source's candidates are the `targets`, less itself and the nodes that it is linked with in `closed`."""

    sources: np.ndarray  # in random order, so that the first few are a sample
    targets: np.ndarray  # likewise, so that their order breaks ties at random
    closed: Adjacency

    def first(self, count: int) -> "Queries":
        return replace(self, sources=self.sources[:count])

    @property
    def size(self) -> int:
        return len(self.sources) * len(self.targets)

    def pairs(self) -> np.ndarray:
        return np.column_stack([self.sources.repeat(len(self.targets)), np.tile(self.targets, len(self.sources))])

    def best(self, scores: np.ndarray, length: int) -> Lists:
        """From a score for each of `pairs`, or for each of `targets` if all sources agree."""
        shape = (len(self.sources), length)
        lists = Lists(self.sources, np.full(shape, -1, np.int32), np.zeros(shape, np.float32))
        scores = scores.reshape(-1, len(self.targets)) if scores.size else scores
        for row, source in enumerate(self.sources):
            if row < len(scores):
                own = scores[row]
                order = np.argsort(-own, kind="stable")
            ahead = order[: length + 1 + self.closed.degrees[source]]
            pairs = np.column_stack([np.full(len(ahead), source), self.targets[ahead]])
            kept = ahead[~is_edge(self.closed, pairs) & (pairs[:, 1] != source)][:length]
            lists.targets[row, : len(kept)], lists.scores[row, : len(kept)] = self.targets[kept], own[kept]
        return lists


def list_values(metric: str, lists: Lists, wanted: Adjacency) -> np.ndarray:
    """Each source's figure. `wanted` holds the links to be found, and every source has one."""
    length = list_length(metric)
    targets = lists.targets[:, :length]
    pairs = np.column_stack([lists.sources.repeat(targets.shape[1]), targets.ravel()])
    return _values(metric, is_edge(wanted, pairs).reshape(targets.shape), wanted.degrees[lists.sources])


def list_chance(metric: str, queries: Queries, wanted: Adjacency) -> float:
    """What lists in random order reach."""
    is_target = np.zeros(wanted.num_nodes, np.float32)
    is_target[queries.targets] = 1
    taken = queries.closed.matrix[queries.sources] @ is_target + is_target[queries.sources]
    candidates, counts = (len(queries.targets) - taken)[:, None], wanted.degrees[queries.sources]
    ranks = np.arange(min(list_length(metric) or 0, len(queries.targets)))
    if not metric.startswith("mrr"):
        return float(_values(metric, (ranks < candidates) * counts[:, None] / candidates, counts).mean())
    hit = (counts[:, None] / (candidates - ranks).clip(1)).clip(max=1)  # if none came before
    none_before = np.cumprod(np.column_stack([np.ones(len(hit)), 1 - hit[:, :-1]]), axis=1)
    return float(((hit * none_before) @ (1 / (ranks + 1))).mean())


def _values(metric: str, found: np.ndarray, counts: np.ndarray) -> np.ndarray:
    ranks = np.arange(1, found.shape[1] + 1)
    if metric.startswith("recall"):
        return found.sum(axis=1) / counts
    if metric.startswith("mrr"):
        return (found / ranks).max(axis=1)
    discounts = 1 / np.log2(ranks + 1)
    return found @ discounts / np.cumsum(discounts)[np.minimum(counts, len(ranks)) - 1]


def listed_reciprocal_ranks(sources: np.ndarray, scores: np.ndarray, linked: np.ndarray) -> np.ndarray:
    """1 / rank of each edge whose source has negatives, among those and with ties as halves, as in OGB."""
    levels = np.unique(scores, return_inverse=True)[1]
    keys = sources.astype(np.int64) * (len(scores) + 1) + levels
    negatives, edges, starts = np.sort(keys[~linked]), keys[linked], (keys - levels)[linked]
    first, end = np.searchsorted(negatives, starts), np.searchsorted(negatives, starts + len(scores) + 1)
    ahead = end - (np.searchsorted(negatives, edges, "left") + np.searchsorted(negatives, edges, "right")) / 2
    return 1 / (1 + ahead[end > first])
