"""Fitting to some of the evidence on links, and measuring the fit on held-out links that it has not seen."""

from typing import NamedTuple

import numpy as np

from graphprobe.errors import InputError, option
from graphprobe.features.links.evidence import Evidence
from graphprobe.features.stacking import stack
from graphprobe.learners.links.lists import Examples, as_lists, candidates_of, fit_softmaxes, leading
from graphprobe.learners.links.pairs import by_source, pair_groups
from graphprobe.learners.links.scales import Scales
from graphprobe.tasks import LinkTask, metrics, standard_errors
from graphprobe.tasks.links import popular_lists
from graphprobe.tasks.popularity import pair_popularity
from graphprobe.tasks.ranking import Lists, list_chance, list_values, listed_reciprocal_ranks
from graphprobe.tasks.standard_errors import Measured

# The most links and negatives that a fit learns from. It is measured on all of them.
_OF_WHOLE, _OF_PART = (20_000, 40_000), (4_000, 6_000)
_LISTED_SOURCES, _ROWS_OF_PART = 1_500, 10_000


class Outcome(NamedTuple):
    figure: Measured
    significance: float  # above chance, in standard errors


class PairTrials:
    """`origins` has each column's place in the evidence."""

    def __init__(self, task: LinkTask, evidence: Evidence) -> None:
        self._task, self._linked, values = task, task.val_linked, by_source(evidence, task.val_pairs, evidence.at)
        scales = Scales.of(evidence, values[:, self._linked])
        self._columns, self.origins = scales(evidence, values), scales.origins
        random, self._groups = np.random.default_rng([task.seed, 18]), pair_groups(task)
        self._shuffled = [random.permutation(np.flatnonzero(rows)) for rows in (self._linked, ~self._linked)]
        negatives = task.test_size
        if task.own_negatives and task.metric == "mrr":
            negatives = len(task.val_negatives) // len(np.unique(task.val_negatives[:, 0]))
        self.chance = metrics.link_chance(task.metric, negatives, negatives, task.k)

    def _some(self, most: tuple[int, int]) -> np.ndarray:
        return np.concatenate([rows[:count] for rows, count in zip(self._shuffled, most, strict=True)])

    def whole(self) -> Outcome:
        return self.linear((True,) * len(self.origins), _OF_WHOLE)

    def linear(self, chosen: tuple[bool, ...], most: tuple[int, int] = _OF_PART) -> Outcome:
        rows, columns = self._some(most), self._columns[np.array(chosen)]
        if not len(columns):
            return self._outcome(np.random.default_rng(0).random(len(self._linked)))
        fitted = stack(columns[:, rows].T, self._linked[rows], self._groups[rows])
        scores = fitted.weights @ columns + fitted.bias
        scores[rows] = fitted.held_out
        return self._outcome(scores)

    def popularity(self) -> Outcome:
        return self._outcome(pair_popularity(self._task.popularity[1], self._task.val_pairs))

    def _by_group(self, figure: Measured, rows: np.ndarray | slice = slice(None)) -> Measured:
        """The pairs of a group err together."""
        return Measured(figure.value, np.bincount(self._groups[rows], figure.influence))

    def _outcome(self, scores: np.ndarray) -> Outcome:
        task, linked = self._task, self._linked
        figure = area = self._by_group(standard_errors.roc_auc(linked, scores))
        if task.metric.startswith("hits"):
            figure = self._by_group(standard_errors.hits(linked, scores, task.chance))
        elif task.metric == "mrr":
            figure = Measured.mean_of(listed_reciprocal_ranks(task.val_pairs[:, 0], scores, linked))
        elif task.metric == "average_precision":  # with a negative for each link, as in the test
            rows = self._some((min(map(len, self._shuffled)),) * 2)
            figure = standard_errors.node_measure(task.metric, linked[rows, None], scores[rows, None], 0)
            figure = self._by_group(figure, rows)
        return Outcome(figure, (area.value - 0.5) / max(area.error, 1e-9))


class ListTrials:
    """Each half of the sources is ranked by a fit to the other. Every fit chooses from the shortlists of `auto`."""

    def __init__(self, task: LinkTask, evidence: Evidence) -> None:
        self._task, self._queries, self._length = task, task.val_queries.first(_LISTED_SOURCES), task.length or 0
        if len(self._queries.sources) < 2:
            raise InputError(f"Too few held-out links are new to rank. Use {option('metric', 'roc_auc')}.")
        self._found = found = candidates_of(evidence, self._queries, self._length)
        scales = Scales.of(evidence, found.values)
        self._examples = Examples(scales(evidence, found.values), found.owners, found.worth(task.val_wanted))
        self.origins, self.chance = scales.origins, list_chance(task.metric, self._queries, task.val_wanted)

    def whole(self) -> Outcome:
        return self.linear((True,) * len(self.origins), 6 * _ROWS_OF_PART)

    def linear(self, chosen: tuple[bool, ...], most: int = _ROWS_OF_PART) -> Outcome:
        found, examples = self._found, self._examples._replace(columns=self._examples.columns[np.array(chosen)])
        logits = np.zeros((2, len(found.owners)), np.float32)
        for half in (found.owners % 2 == 0, found.owners % 2 == 1):
            prior = np.zeros(len(examples.columns), np.float32)
            weights = fit_softmaxes(examples.take(np.flatnonzero(~half)), self._length, prior, most)[0]
            logits[:, half] = (weights @ examples.columns)[:, half]
        kept = leading(logits[0], found.owners, self._length)
        return self._outcome(
            as_lists(found.sources, found.owners[kept], found.targets[kept], logits[1, kept], self._length)
        )

    def popularity(self) -> Outcome:
        return self._outcome(popular_lists(self._task.popularity[1], self._queries, self._length))

    def _outcome(self, lists: Lists) -> Outcome:
        figure = Measured.mean_of(list_values(self._task.metric, lists, self._task.val_wanted))
        return Outcome(figure, (figure.value - self.chance) / max(figure.error, 1e-9))
