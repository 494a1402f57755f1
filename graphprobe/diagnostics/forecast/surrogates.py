"""Quick models that stand in for those of `fit`. Each predicts the held nodes of all trials."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from graphprobe.compute import linalg, operators
from graphprobe.compute.backend import Backend, Rows
from graphprobe.data.blocks import in_threads
from graphprobe.diagnostics.forecast.trials import Trial, for_trees
from graphprobe.features.components import STRUCTURAL
from graphprobe.features.encoding import ColumnEncoder
from graphprobe.features.extractor import Extractor
from graphprobe.features.graph_columns import Column
from graphprobe.features.scaling import Scaler
from graphprobe.learners import quick
from graphprobe.learners.parts import group_of
from graphprobe.learners.quick_kernel import kernel_steps
from graphprobe.learners.trees import MOST_OUTPUTS
from graphprobe.tasks import LabelTask, NodeTask
from graphprobe.tasks.horizons import horizons_of

Learner = Callable[[Trial], quick.Path]

_WORDS_FROM = 320  # columns; a network finds more in so many than their components hold
_MOST_WORK = 3e7  # entries of the graph and its features, times outputs, for passing all of them along the edges


class Surrogates:
    """Give `use` the structural components, then call `predict`.

    Each learner that sees the graph has a twin that does not, so that a gain cannot come from the kind of learner.
    """

    def __init__(
        self, backend: Backend, task: NodeTask, extractor: Extractor, trials: Sequence[Trial], later: bool
    ) -> None:
        """`later` says that the held nodes are unlike the training nodes, so that labels may not reach them."""
        self._backend, self._task, self._extractor = backend, task, extractor
        self._rows = np.unique(np.concatenate([trial.nodes for trial in trials]))
        self._components: dict[str, np.ndarray] = {}
        graph, thinned = task.graph, any(trial.likeness.graph is not None for trial in trials)
        self._words = graph.features is not None and graph.features.shape[1] > _WORDS_FROM
        work = (4 * graph.num_edges + (0 if graph.features is None else graph.features.size)) * trials[0].truth.shape[1]
        self._whole_hops = self._words and graph.num_edges > 0 and not thinned and work < _MOST_WORK
        self._whole_hops &= horizons_of(graph) is None
        self._labels_fade = later or any(trial.likeness.label_graph is not None for trial in trials)

    def use(self, name: str, component: Rows) -> None:
        rows = linalg.unit_rows(self._backend.local.collect(self._backend.take(component, self._rows)))
        self._components[name] = Scaler.fit(rows, evenness=0.5, size=(2 * rows.shape[1] + 1) ** -0.5).transform(rows)

    def predict(self, trials: Sequence[Trial]) -> dict[str, np.ndarray]:
        learners, truth = dict(self._learners()), np.concatenate([trial.truth for trial in trials])

        def run(name: str) -> np.ndarray:
            predicted = quick.stopped_early([learners[name](trial) for trial in trials], truth)
            return predicted if name.startswith("trees") else quick.sharpened(predicted, truth, self._task.outputs)

        return dict(zip(learners, in_threads(run, list(learners)), strict=True))

    def _learners(self) -> Iterator[tuple[str, Learner]]:
        """The costliest first."""
        columns, graph = self._extractor.columns, self._task.graph
        wide, edges = any(each.component >= 0 for each in columns), graph.num_edges > 0

        def where(*tests: Callable[[Column], bool]) -> list[int]:
            return [place for place, column in enumerate(columns) if all(test(column) for test in tests)]

        def own(column: Column) -> bool:
            return not column.sources

        def dense(column: Column) -> bool:  # a kernel reads wide features through their components
            return not wide or column.component >= 0 or column.quantity.kind != "table"

        def unlabelled(column: Column) -> bool:
            return column.quantity.kind != "label"

        def passed_on(column: Column) -> bool:  # a network sees no labels, amounts or times
            return not any(each.startswith(("neighbor_labels", "amount:", "time")) for each in column.sources)

        views = {
            "kernel": edges and where(dense),
            "trees": edges and where(for_trees),
            "kernel_of_hops": edges and not self._whole_hops and where(dense, passed_on),
            "trees_without_labels": edges and self._labels_fade and where(for_trees, unlabelled),
            "kernel_without_graph": where(dense, own),
            "trees_without_graph": where(for_trees, own),
        }
        grows_trees = not isinstance(self._task, LabelTask) or len(self._task.classes) <= MOST_OUTPUTS
        for name, view in views.items():
            if view and (grows_trees or not name.startswith("trees")):
                yield name, partial(self._trees if name.startswith("trees") else self._kernel, view)
        if self._words:
            rows = np.arange(graph.num_nodes) if self._whole_hops else self._rows
            features = _WideFeatures(self._backend, self._task, self._extractor, rows)
            if self._whole_hops:
                yield "linear_of_hops", partial(features.steps, hops=2)
            yield "linear_without_graph", partial(features.steps, hops=0)
        if self._components:
            yield "structure", partial(self._structure, np.hstack([self._components[name] for name in STRUCTURAL]))

    def _trees(self, view: list[int], trial: Trial) -> quick.Path:
        bins, random = np.ascontiguousarray(trial.bins[view].T), np.random.default_rng([self._task.seed, 11])
        return quick.boosting(bins, trial.targets, self._task.outputs, random)

    def _kernel(self, view: list[int], trial: Trial) -> quick.Path:
        groups = np.array([group_of(self._extractor.columns[place]) for place in view])
        return kernel_steps(trial.scores[view], groups, trial.targets, self._task.outputs)

    def _structure(self, components: np.ndarray, trial: Trial) -> quick.Path:
        inputs = components[np.searchsorted(self._rows, trial.nodes)]
        inputs[trial.fit :][~trial.likeness.reached] = 0
        return quick.ridge_steps(
            lambda weights: inputs @ (weights.T @ inputs[: trial.fit]).T, trial.targets, self._task.outputs
        )


class _WideFeatures:
    """Linear models on every column of X, or of Â²X, which is never formed."""

    def __init__(self, backend: Backend, task: NodeTask, extractor: Extractor, rows: np.ndarray) -> None:
        """`rows` are the nodes that will be needed: all of them, for any hops."""
        graph, encoder = task.graph, ColumnEncoder.from_state(extractor.encoder.state)
        assert graph.features is not None
        self._features = encoder.transform(graph.features[rows], None if graph.gaps is None else graph.gaps[rows])
        lengths = np.sqrt((self._features * self._features).sum(axis=1)).clip(min=1e-6)
        self._scales = ((lengths * lengths.mean()) ** -0.5).astype(np.float32)[:, None]
        self._backend, self._outputs, self._rows = backend, task.outputs, rows
        self._smoother = backend.matrix(operators.smoother(graph.simple))

    def steps(self, trial: Trial, hops: int) -> quick.Path:
        features, scales, fit = self._features, self._scales, trial.fit
        places = np.searchsorted(self._rows, trial.nodes)

        def times(weights: np.ndarray) -> np.ndarray:
            rows = np.zeros((len(scales), weights.shape[1]), np.float32)
            rows[places[:fit]] = weights
            rows = scales * (features @ (features.T @ (scales * self._smoothed(rows, hops))))
            return self._smoothed(rows, hops)[places]

        return quick.ridge_steps(times, trial.targets, self._outputs)

    def _smoothed(self, rows: np.ndarray, hops: int) -> np.ndarray:
        for _ in range(hops):
            rows = self._backend.collect(self._backend.product(self._smoother, self._backend.rows(rows)))
        return rows
