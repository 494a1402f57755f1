"""Which labelled nodes are held out, and the graph features that they and the training nodes then have."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from graphprobe.compute.backend import Backend
from graphprobe.data import Graph
from graphprobe.data.blocks import in_threads
from graphprobe.diagnostics.forecast.likeness import Likeness, liken
from graphprobe.features.column_values import column_values
from graphprobe.features.graph_columns import Column
from graphprobe.features.known import Known, label_values
from graphprobe.features.label_reach import Agreement
from graphprobe.features.paths import Walker
from graphprobe.learners.quick import binned, normal_scores
from graphprobe.learners.sampling import drifts
from graphprobe.tasks import LabelTask, NodeTask
from graphprobe.tasks.folds import Fold, cross_folds, held_wanted, interleaved
from graphprobe.tasks.node_splits import periods

_MOST_FITTED, _MOST_HELD = 16_384, (6000, 65_536)  # the last is for a rare class
_MOST_TARGETS = 320_000  # rows times outputs
_LEAST_ROWS = 3000
_COARSE_BINS, _OWN_BINS = 40, 2048  # for one column, and for all of a node's own together
_LEAST_VALIDATION = 20


@dataclass(frozen=True, eq=False)
class Trial:
    """One fold. Its rows are `nodes`: first those with `targets`, then the held ones, whose targets are `truth`.

    `bins` and `scores` are transposed: they have a row for each feature.
    """

    nodes: np.ndarray
    targets: np.ndarray
    truth: np.ndarray
    bins: np.ndarray  # 0 for the components of wide features, but for the strongest
    scores: np.ndarray  # normal scores; components keep their proportions
    likeness: Likeness

    @property
    def fit(self) -> int:
        return len(self.targets)

    def halved(self) -> "Trial":
        """With half the rows to learn from."""
        rows = np.r_[: self.fit // 2, self.fit : len(self.nodes)]
        targets, bins, scores = self.targets[: self.fit // 2], self.bins.take(rows, 1), self.scores.take(rows, 1)
        return Trial(self.nodes[rows], targets, self.truth, bins, scores, self.likeness)


def for_trees(column: Column) -> bool:
    return column.component < (8 if column.path else 24)


class Trials:
    """The folds of a task. `test` has the nodes that held ones are to resemble, where a split names them."""

    def __init__(
        self, backend: Backend, task: NodeTask, test: np.ndarray, columns: Sequence[Column], table: np.ndarray
    ) -> None:
        self._backend, self._task, self._test, self._columns, self._table = backend, task, test, columns, table
        self._labels = np.array([column.quantity.kind == "label" for column in columns], bool)
        self._own_bins = int(np.clip(_OWN_BINS // max(1, sum(not each.sources for each in columns)), _COARSE_BINS, 200))
        self._walker = Walker(backend, task.graph)
        self._random = np.random.default_rng([task.seed, 10])
        self._times = periods(task.graph, task.train, task.val, task.split)
        self.by_time = self._times is not None
        self.why_validation = ""  # why the split's own validation part is held out, and no other

    def draw(self) -> list[Trial]:
        task, random = self._task, self._random
        nodes = np.concatenate([task.train, task.val])
        folds = cross_folds(nodes, self._strata(nodes), len(task.train), random)
        if self._times is not None or (task.split is not None and len(task.val) >= _LEAST_VALIDATION):
            own = Fold(*(part[interleaved(self._strata(part), random)] for part in (task.train, task.val)))
            self.why_validation = self._unlike_training(own)
            if self.why_validation or len(task.val) >= held_wanted(self._strata(nodes)):
                folds = [own if self._times is None else self._a_period_back(own)]
        samples = [self._sample(fold) for fold in folds]
        rows = np.unique(np.concatenate([part for sample in samples for part in sample]))
        shared = np.ascontiguousarray(self._values(task.graph, ~self._labels, None, rows).T)
        return in_threads(lambda at: self._trial(folds[at], samples[at], rows, shared), range(len(folds)))

    def _a_period_back(self, fold: Fold) -> Fold:
        """Validation lies between training and the test. As long a gap is left before the held nodes."""
        assert self._times is not None
        times = self._times[np.searchsorted(self._task.train, fold.train)]
        early = times <= np.quantile(times, 1 - min(len(fold.held) / len(times), 1 / 3), method="lower")
        return Fold(fold.train[early], fold.held)

    def _strata(self, nodes: np.ndarray) -> np.ndarray:
        task = self._task
        return task.labels.codes[nodes] if isinstance(task, LabelTask) and not task.multilabel else np.zeros_like(nodes)

    def _sample(self, fold: Fold) -> Fold:
        """Of a large fold. For a ranking, a rare class keeps its training nodes."""
        task, train = self._task, fold.train
        most = max(_LEAST_ROWS, _MOST_TARGETS // task.matrix_of(train[:1]).shape[1])
        if len(train) > (size := min(most, _MOST_FITTED)):
            if isinstance(task, LabelTask) and task.metric != "accuracy" and len(task.classes) == 2:
                rare = np.flatnonzero(self._strata(train) == task.rarest)[: size // 16]
                train = train[np.union1d(rare, np.arange(size))]
                train = self._random.permutation(train)
            else:
                train = train[:size]
        return Fold(train, fold.held[: min(most, int(np.clip(held_wanted(self._strata(fold.held)), *_MOST_HELD)))])

    def _spread(self, nodes: np.ndarray) -> np.ndarray:
        """The labels of these nodes, as they spread."""
        task = self._task
        if isinstance(task, LabelTask):
            return label_values(task.labels.matrix[nodes], task.classes.tolist(), task.multilabel)[0]
        return task.matrix_of(nodes)

    def _known(self, nodes: np.ndarray) -> Known:
        times = None if self._times is None else self._times[np.searchsorted(self._task.train, nodes)]
        return Known.draw(nodes, self._spread(nodes), self._task.seed, times)

    def _values(self, graph: Graph, chosen: np.ndarray, known: Known | None, rows: np.ndarray) -> np.ndarray:
        walker = self._walker if graph is self._task.graph else Walker(self._backend, graph)
        return column_values(walker, list(compress(self._columns, chosen)), self._table, known, rows)

    def _unlike_training(self, fold: Fold) -> str:
        """Shuffled folds would then promise too much."""
        task = self._task
        if self._times is not None or task.split == "time":
            return "they are later than the training nodes"
        train, val = (part[:_MOST_FITTED] for part in fold)
        own = [column.quantity.place for column in self._columns if not column.sources]
        degrees = np.log1p(task.graph.degrees)
        if drifts(*(np.column_stack([self._table[part][:, own], degrees[part]]) for part in (train, val))):
            return "their features or degrees differ from those of the training nodes"
        near = self._labels & [len(column.path) <= 2 for column in self._columns]
        if near.any() and len(task.val) < held_wanted(self._strata(task.val)):
            columns, known = list(compress(self._columns, near)), self._known(fold.train)
            x, centre = self._values(task.graph, near, known, np.concatenate([train, val])), known.values.mean(axis=0)
            inside = Agreement.of(columns, x[: len(train)], self._spread(train), centre)
            if inside.falls_to(Agreement.of(columns, x[len(train) :], self._spread(val), centre), 0.6, 3):
                return "neighbours' labels tell less about them than about the training nodes"
        return ""

    def _trial(self, fold: Fold, sample: Fold, rows: np.ndarray, shared: np.ndarray) -> Trial:
        """`shared` has a row for each column without labels, and in it a value for each of `rows`."""
        task, labels, nodes, fit = self._task, self._labels, np.concatenate(sample), len(sample.train)
        known, x = self._known(fold.train), np.empty((len(labels), len(nodes)), np.float32)
        like = liken(self._backend, task.graph, sample, fold.train, task.train, self._test, task.seed)
        x[~labels] = shared.take(np.searchsorted(rows, nodes), axis=1)
        x[labels] = self._values(task.graph, labels, known, nodes).T
        # A mean over several steps tells where a node lies, which like a label is of use only near training nodes.
        placing = labels | np.array([len(column.path) > 1 for column in self._columns], bool)
        for graph, chosen in ((like.graph, ~placing), (like.label_graph, placing)):
            if graph is not None:
                x[chosen, fit:] = self._values(graph, chosen, known, sample.held).T
        bins = np.zeros(x.shape, np.uint8)
        for place, column in enumerate(self._columns):
            if for_trees(column):
                bins[place] = binned(x[place], _COARSE_BINS if column.sources else self._own_bins)
            if column.component < 0:
                x[place] = normal_scores(bins[place])
        x[np.isnan(x)] = 0
        return Trial(nodes, task.matrix_of(sample.train), task.matrix_of(sample.held), bins, x, like)
