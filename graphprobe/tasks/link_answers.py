"""The test part of a link task, and the figures of a model and of popularity on it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from graphprobe.data import Adjacency, Graph
from graphprobe.results import id_columns
from graphprobe.tasks import metrics
from graphprobe.tasks.links import LinkTask, popular_lists
from graphprobe.tasks.negatives import is_edge
from graphprobe.tasks.popularity import pair_popularity, popularities
from graphprobe.tasks.ranking import USUAL_LENGTH, Lists, list_chance, list_values
from graphprobe.tasks.task import Answers, Evaluation

RANKED = "ranked_sources"


@dataclass(frozen=True, eq=False)
class LinkAnswers(Answers):
    task: LinkTask
    edges: np.ndarray  # places in `task.pairs`, as are the next two
    negatives: np.ndarray
    shown: np.ndarray
    shown_pairs: np.ndarray  # the user's pairs as they were given or, without any, the test edges and their negatives
    shown_linked: np.ndarray
    wanted: Adjacency  # the new links of the test part, from their sources
    left_out: int  # test rows to a node that had not appeared

    def evaluate(self, predictions: np.ndarray, lists: tuple[Lists, Lists] | None = None) -> Evaluation:
        """`lists` are those of the validation and the test queries, from a model that makes its own."""
        task, validation = self.task, self.task.score(predictions)
        lists = task.lists(predictions) if lists is None and task.has_candidates else lists
        if lists is not None and task.length is not None:
            validation = metrics.defined_mean(list_values(task.metric, lists[0], task.val_wanted))
        if not len(self.edges):
            return Evaluation(validation, np.nan, {task.metric: np.nan})
        tested = np.concatenate([self.edges, self.negatives])
        figures, popular = self._figures(predictions[tested], lists and lists[1]), None
        if lists is not None:
            popular = popular_lists(self._popularity, task.test_queries, lists[1].targets.shape[1])
        floor = self._figures(pair_popularity(self._popularity, task.pairs[tested]), popular)
        settings: dict[str, Any] = {"popularity_by": task.popularity[0], "relation": task.links.relation.name}
        settings |= {} if lists is None else {RANKED: len(task.test_queries.sources)}
        if task.split == "time" or self._repeated[: len(self.edges)].any():
            repeated = int(self._repeated[: len(self.edges)].sum())
            counts = {"new": len(self.edges) - repeated, "repeated": repeated, "left_out": self.left_out}
            settings |= {f"{name}_links": count for name, count in counts.items()}
        return Evaluation(validation, self._chance(), figures, settings=settings, popularity=floor)

    @cached_property
    def _popularity(self) -> np.ndarray:
        task, (name, counts) = self.task, self.task.popularity
        return counts if task.before_test is task.links else popularities(task.before_test, task.seed)[name]

    @cached_property
    def _repeated(self) -> np.ndarray:
        """Of the edges, then of the negatives: whether the pair was linked before, either way."""
        return is_edge(self.task.before_test.simple, self.task.pairs[np.concatenate([self.edges, self.negatives])])

    def _figures(self, scores: np.ndarray, lists: Lists | None) -> dict[str, float]:
        """From the scores of the edges, then of the negatives."""
        task, linked = self.task, np.arange(len(scores)) < len(self.edges)
        pairs, hits = task.pairs[np.concatenate([self.edges, self.negatives])], f"hits@{task.k}"
        figures = {task.metric: np.nan}
        for name in (hits, "mrr", "roc_auc", "average_precision"):
            figures[name] = task.pair_score(name, pairs, scores, linked, task.k)
        if (repeated := self._repeated)[linked].any():
            name = task.metric if task.length is None else hits
            for part, rows in (("new", ~repeated), ("repeated", repeated | ~linked)):
                k = round(task.k * np.count_nonzero(rows & ~linked) / len(self.negatives))
                is_defined = linked[rows].any() and not linked[rows].all()
                found = task.pair_score(name, pairs[rows], scores[rows], linked[rows], k) if is_defined else np.nan
                figures[f"{name}_{part}"] = found
        if lists is not None:
            k = task.length if "@" in task.metric and task.length else USUAL_LENGTH
            for name in (f"ndcg@{k}", f"recall@{k}", f"mrr@{k}", *[task.metric] * (task.length is not None)):
                figures[name] = metrics.defined_mean(list_values(name, lists, self.wanted))
        return figures

    def _chance(self) -> float:
        task, negatives = self.task, len(self.negatives)
        if task.length is not None:
            has_sources = len(task.test_queries.sources)
            return list_chance(task.metric, task.test_queries, self.wanted) if has_sources else np.nan
        if task.own_negatives and task.metric == "mrr":
            negatives //= len(np.unique(task.pairs[self.negatives, 0]))
        return metrics.link_chance(task.metric, len(self.edges), negatives, task.k)

    def columns(self, predictions: np.ndarray) -> dict[str, np.ndarray]:
        return pair_columns(self.task.graph, self.shown_pairs, score=predictions[self.shown], is_edge=self.shown_linked)


def link_metrics_note(settings: Mapping[str, Any]) -> str:
    """What the figures rest on, from an evaluation's settings."""
    notes = []
    if RANKED in settings:
        notes.append(f"NDCG, recall and MRR at K rank all new candidates of {settings[RANKED]:,} sources.")
    if settings.get("repeated_links"):
        notes.append(f"{settings['new_links']:,} test links are new, and {settings['repeated_links']:,} come again.")
    if settings.get("left_out_links"):
        notes.append(f"{settings['left_out_links']:,} rows join a node that came later, and are not tested.")
    return " ".join(notes)


def pair_columns(graph: Graph, pairs: np.ndarray, kinds: bool = True, **columns: np.ndarray) -> dict[str, np.ndarray]:
    """The pairs under the user's ids, then these columns, then the kinds of node if there are several."""
    ends = {name: id_columns(graph, end, kinds) for name, end in zip(("source", "target"), pairs.T, strict=True)}
    ids = {name: end["id"] for name, end in ends.items()}
    named = {f"{name}_kind": end["kind"] for name, end in ends.items() if "kind" in end}
    return ids | columns | named
