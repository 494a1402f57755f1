"""The order of each source's candidates, learnt from where its held-out links stand among them.

A softmax over the shortlist picks the finalists. A second softmax, and then trees, learn the order of those alone.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from graphprobe import progress
from graphprobe.compute.solvers import ridge
from graphprobe.data import Adjacency
from graphprobe.data.blocks import in_blocks
from graphprobe.features.links.evidence import Evidence
from graphprobe.learners.links.scales import Scales
from graphprobe.learners.links.trees import Loss, Mending, mend
from graphprobe.tasks.negatives import is_edge
from graphprobe.tasks.ranking import Lists, Queries

T = TypeVar("T")

_FINALISTS = 30
_PENALTY = 10
_MOST_ROWS = 60_000  # of a softmax, besides the links
_MOST_SOURCES = 4_000
_CANDIDATES_AT_ONCE = 2**14
_REVERSE = 0.5  # the worth of a link that comes the other way, which shows that the two were about to meet


class Candidates(NamedTuple):
    """The shortlists of some sources, one after another."""

    sources: np.ndarray
    owners: np.ndarray  # each candidate's source, as a place in `sources`
    targets: np.ndarray
    values: np.ndarray  # a column for each candidate

    def worth(self, wanted: Adjacency) -> np.ndarray:
        """If these are the links to be found. A source with many counts for more, but not in proportion."""
        pairs = np.column_stack([self.sources[self.owners], self.targets])
        worth = np.maximum(is_edge(wanted, pairs), _REVERSE * is_edge(wanted, pairs[:, ::-1]))
        return (worth / np.sqrt(np.bincount(self.owners, worth > 0)[self.owners].clip(1))).astype(np.float32)


def candidates_of(evidence: Evidence, queries: Queries, length: int) -> Candidates:
    pieces = _each_block(evidence, queries, length, lambda found: found)
    starts = np.cumsum([0, *(len(each.sources) for each in pieces)])
    owners = np.concatenate([each.owners + start for each, start in zip(pieces, starts, strict=False)])
    targets, values = np.concatenate([each.targets for each in pieces]), np.hstack([each.values for each in pieces])
    return Candidates(queries.sources, owners, targets, values)


def _each_block(evidence: Evidence, queries: Queries, length: int, use: Callable[[Candidates], T]) -> list[T]:
    allowed = np.zeros(evidence.links.graph.num_nodes, bool)
    allowed[queries.targets] = True

    def block(own: slice) -> T:
        sources = queries.sources[own]
        shortlist = evidence.shortlist(sources, length, queries.closed, allowed)
        owners, places = np.nonzero(shortlist >= 0)
        targets = shortlist[owners, places]
        used = use(Candidates(sources, owners, targets, evidence.at(sources[owners], targets)))
        advance()
        return used

    count, size = max(1, len(queries.sources)), max(16, _CANDIDATES_AT_ONCE // max(length, evidence.recipe.suggested))
    with progress.stage("Lists", -(-count // size)) as advance:
        return in_blocks(block, count, size)


@dataclass(frozen=True, eq=False)
class ListScorer:
    scales: Scales
    weights: np.ndarray  # a row for each softmax
    trees: Mending

    def lists(self, evidence: Evidence, queries: Queries, length: int) -> Lists:
        """No more than a block of sources has its candidates in memory."""
        pieces = _each_block(evidence, queries, length, lambda found: self.order(evidence, found, length))
        return Lists(*map(np.concatenate, zip(*pieces, strict=True)))

    def order(self, evidence: Evidence, found: Candidates, length: int) -> Lists:
        columns = self.scales(evidence, found.values)
        kept = leading(self.weights[0] @ columns, found.owners, length)
        columns, owners = columns[:, kept], found.owners[kept]
        logits = self.trees(columns, Groups(owners).log_shares(self.weights[1] @ columns))
        return as_lists(found.sources, owners, found.targets[kept], logits, length)


def as_lists(sources: np.ndarray, owners: np.ndarray, targets: np.ndarray, logits: np.ndarray, length: int) -> Lists:
    """A score is the candidate's share of the softmax."""
    shape, shares = (len(sources), length), np.exp(Groups(owners).log_shares(logits))
    lists = Lists(sources, np.full(shape, -1, np.int32), np.zeros(shape, np.float32))
    places = _in_order(logits, owners, length)
    rows, ranks = np.nonzero(places >= 0)
    chosen = places[rows, ranks]
    lists.targets[rows, ranks], lists.scores[rows, ranks] = targets[chosen], shares[chosen]
    return lists


def _in_order(scores: np.ndarray, owners: np.ndarray, count: int) -> np.ndarray:
    """A row for each owner with the places of its best scores, then -1s."""
    sizes = np.bincount(owners)
    starts = np.cumsum(sizes) - sizes
    padded = np.full((len(sizes), sizes.max(initial=0)), np.inf, np.float32)
    padded[owners, np.arange(len(owners)) - starts[owners]] = -scores
    order = np.argsort(padded, axis=1)[:, :count]
    return np.where(order < sizes[:, None], order + starts[:, None], -1)


def leading(scores: np.ndarray, owners: np.ndarray, length: int) -> np.ndarray:
    """The places of the finalists for lists of this length."""
    places = _in_order(scores, owners, max(length, _FINALISTS))
    return places[places >= 0]


class Groups:
    """Runs of rows with the same owner."""

    def __init__(self, owners: np.ndarray) -> None:
        self.starts = np.flatnonzero(np.diff(owners, prepend=-1))
        self._sizes = np.diff(self.starts, append=len(owners))

    def total(self, values: np.ndarray, function: np.ufunc = np.add) -> np.ndarray:
        """Each row gets its group's."""
        return function.reduceat(values, self.starts).repeat(self._sizes)

    def log_shares(self, logits: np.ndarray) -> np.ndarray:
        logits = logits - self.total(logits, np.maximum)
        return logits - np.log(self.total(np.exp(logits)))


def _softmax_loss(groups: Groups, worth: np.ndarray) -> Loss:
    totals = groups.total(worth)

    def loss(logits: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        shares = np.exp(logs := groups.log_shares(logits))
        return -float(worth @ logs), totals * shares - worth, totals * shares * (1 - shares)

    return loss


def _fit_softmax(columns: np.ndarray, owners: np.ndarray, worth: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """By Newton's method, with a penalty on the standardised weights' distance from `prior`."""
    if not worth.any():
        return prior
    groups, spread = Groups(owners), columns.std(axis=1) + np.float32(1e-6)
    start, loss = prior @ columns, _softmax_loss(groups, worth)
    columns, totals = (columns - columns.mean(axis=1, keepdims=True)) / spread[:, None], groups.total(worth)
    weights, (current, slope, _) = np.zeros(len(columns), np.float32), loss(start)
    for _ in range(20):
        expected, gradient = (slope + worth).clip(0), -columns @ slope - _PENALTY * weights
        means = np.add.reduceat(columns * expected, groups.starts, axis=1) / np.sqrt(totals[groups.starts].clip(1e-9))
        weighted = columns * np.sqrt(expected)
        step = ridge(weighted @ weighted.T - means @ means.T, gradient, _PENALTY)
        if gradient @ step < 0.5:
            break
        for _ in range(20):
            reached, slope, _ = loss(start + (weights + step) @ columns)
            if (reached := reached + _PENALTY * (weights + step) @ (weights + step) / 2) <= current:
                break
            step /= 2
        weights, current = weights + step, reached
    return prior + weights / spread


class Examples(NamedTuple):
    """Candidates with their scaled columns. Each that is a held-out link is worth something."""

    columns: np.ndarray
    owners: np.ndarray
    worth: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        owners = np.concatenate([each.owners + number * _MOST_SOURCES for number, each in enumerate(parts)])
        return cls(np.hstack([each.columns for each in parts]), owners, np.concatenate([each.worth for each in parts]))

    def take(self, rows: np.ndarray) -> "Examples":
        return Examples(self.columns[:, rows], self.owners[rows], self.worth[rows])

    def telling(self) -> np.ndarray:
        """The rows of the sources that have a link among their candidates."""
        return np.bincount(self.owners, self.worth)[self.owners] > 0


def fit_softmaxes(
    examples: Examples, length: int, prior: np.ndarray, most: int = _MOST_ROWS
) -> tuple[np.ndarray, np.ndarray]:
    """The weights of both, and the rows of the finalists."""
    if len(links := examples.worth[examples.worth > 0]):
        examples = examples._replace(worth=examples.worth / links.mean())
    telling = examples.telling()
    drawn = np.random.default_rng(0).random(len(telling)) * telling.sum() < most
    first = _fit_softmax(*examples.take(np.flatnonzero(telling & (drawn | (examples.worth > 0)))), prior)
    kept = leading(first @ examples.columns, examples.owners, length)
    finalists = examples.take(kept)
    return np.stack([first, _fit_softmax(*finalists.take(np.flatnonzero(finalists.telling())), first)]), kept


def fit_list_scorer(scales: Scales, examples: Examples, length: int) -> tuple[ListScorer, np.ndarray, np.ndarray]:
    """The scorer, the rows of the finalists, and their logits by trees that did not see their source."""
    weights, kept = fit_softmaxes(examples, length, _popularity_prior(scales))
    columns, owners, worth = examples.take(kept)
    logits = Groups(owners).log_shares(weights[1] @ columns)
    worth = worth * np.count_nonzero(worth) / max(worth.sum(), 1e-9)
    trees, logits = mend(
        columns, logits, owners % 2 == 0, lambda rows: _softmax_loss(Groups(owners[rows]), worth[rows])
    )
    return ListScorer(scales, weights, trees), kept, logits


def _popularity_prior(scales: Scales) -> np.ndarray:
    """With nothing to learn from, popular targets come first."""
    return np.float32(0.1) * (scales.names[scales.origins] == "target: degree")
