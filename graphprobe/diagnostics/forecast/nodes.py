"""The forecast for nodes: quick models with and without the graph, on the same held-out nodes."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphprobe.compute.backend import Backend
from graphprobe.diagnostics.forecast.estimates import SIGNIFICANT, Estimate, Findings, Sides, Source
from graphprobe.diagnostics.forecast.evaluator import Evaluator
from graphprobe.diagnostics.forecast.sources import Additive, source_gains, undirected_twins
from graphprobe.diagnostics.forecast.surrogates import Surrogates
from graphprobe.diagnostics.forecast.trials import Trial, Trials
from graphprobe.errors import InputError
from graphprobe.features.components import STRUCTURAL
from graphprobe.features.extractor import Extractor
from graphprobe.features.known import label_values
from graphprobe.learners.trees import MOST_OUTPUTS
from graphprobe.tasks import LabelTask, NodeTask, NumberTask
from graphprobe.tasks.horizons import horizons_of, remark_on_times
from graphprobe.tasks.node_splits import require_parts
from graphprobe.tasks.standard_errors import Measured

LEAST_LABELS, MOST_CLASSES = 20, 2000


class Family(NamedTuple):
    """The surrogates whose blend stands for some models, and the standard error of doing so."""

    bare: tuple[str, ...]
    further: tuple[str, ...]  # join those where there is the graph
    error: float


_TREES = Family(("trees_without_graph",), ("trees", "trees_without_labels"), 0.01)
_FAMILIES = {
    "trees": _TREES,
    "auto": Family(
        (*_TREES.bare, "kernel_without_graph", "additive_without_graph"),
        (*_TREES.further, "kernel", "kernel_of_hops", "additive", "added", "structure"),
        0.007,
    ),
    "network": Family(
        ("kernel_without_graph", "additive_without_graph", "linear_without_graph"),
        ("kernel_of_hops", "linear_of_hops"),
        0.018,
    ),
}
_TUNING = 0.008  # what the full models' searches add to a figure half way from chance to perfect
_GAIN_ERROR, _GAIN_SHARE = 0.004, 0.03  # the surrogates' standard error in a gain: a least one, and a share of it
_LUCK = 0.2  # how far two fits differ by chance, times the root of the training labels
_LATER_LUCK, _LATER_SHARE = 0.8, 0.15  # the same for a later period, in which a fit's choices may not hold
_CONTINUED_FROM = 1.4  # times the sampled training nodes


class Level(NamedTuple):
    """A blend's predictions and its figure, of which `growth` was extrapolated."""

    predictions: np.ndarray
    measured: Measured
    growth: float = 0


class NodeForecaster:
    """Give `use` each of `components`, then call `findings`. `test` has the nodes that a split holds out."""

    def __init__(self, backend: Backend, task: NodeTask, test: np.ndarray) -> None:
        _require_enough(task)
        graph, labelled = task.graph, np.concatenate([task.train, task.val])
        classes = task.classes.tolist() if isinstance(task, LabelTask) else None
        names = label_values(task.matrix_of(labelled[:1]), classes, task.outputs == "labels")[1]
        extractor, table = Extractor.fit(graph, labelled, names, edges=graph.num_edges > 0)
        self._columns = [*extractor.columns, *undirected_twins(extractor.columns, len(graph.relations) > 1)]
        folds = Trials(backend, task, test, self._columns, table.values)
        self._task, self._trials, self._why_validation = task, folds.draw(), folds.why_validation
        self._by_time = folds.by_time
        self._surrogates = Surrogates(backend, task, extractor, self._trials, bool(self._why_validation))
        self._evaluator = Evaluator(task, self._trials)
        # A very small test part says little about whether the graph helps, so a gain is stated for a larger one.
        self._gain_tested = max(task.test_size, len(self._evaluator.nodes) / 2)
        self._chance = self._evaluator.measure(self._evaluator.guess)
        self.components, self.use = STRUCTURAL if graph.num_edges else (), self._surrogates.use
        used = len(np.unique(np.concatenate([trial.nodes for trial in self._trials])))
        self.settings: dict[str, Any] = {
            "split": task.split,
            "training": len(task.train),
            "available": len(labelled),
            "used": used,
            "held_out": len(self._evaluator.nodes),
            "fitted": self._trials[0].fit,
            "folds": len(self._trials),
            "sampled": used < len(labelled),
        }

    def findings(self) -> Findings:
        task, evaluator, edges = self._task, self._evaluator, self._task.graph.num_edges > 0
        predicted, additive = self._predict(self._trials)
        halves = None
        if len(task.train) > _CONTINUED_FROM * self._trials[0].fit:
            halves = self._predict([trial.halved() for trial in self._trials])[0]
        levels = {name: self._sides(family, predicted, halves) for name, family in self._families().items()}
        models = {
            name: Sides(*(self._estimate(each, _FAMILIES[name].error) for each in sides))
            for name, sides in levels.items()
        }
        first, second = (max(levels, key=lambda name: levels[name][side].measured.value) for side in (0, 1))
        bare, whole, structure = levels[first][0], levels[second][1], self._level(["structure"], predicted, halves)
        gain = whole.measured.plus(bare.measured, -1)
        compared = {"features_only": bare, "structure_only": structure, "with_graph": whole}
        gains = source_gains(evaluator, self._columns, additive, bare.predictions, predicted) if edges else {}
        return Findings(
            task=task.kind,
            metric=task.metric,
            chance=self._plain(self._chance.value),
            features_only=models[first].without_graph,
            structure_only=self._estimate(structure, _FAMILIES["network"].error),
            with_graph=models[second].with_graph,
            gain=self._whole_gain(gain, whole.growth - bare.growth),
            beats_chance={name: self._beats_chance(each) for name, each in compared.items()},
            models=models,
            sources={name: Source(*map(self._gain, each)) for name, each in gains.items()},
            forms={
                name: self._plain(evaluator.measure(each).value) for name, each in predicted.items() if name != "added"
            },
            baseline="chance" if task.graph.features is None else "the best model without the graph",
            basis=self._basis(),
            remarks=self._remarks(),
        )

    def _predict(self, trials: Sequence[Trial]) -> tuple[dict[str, np.ndarray], Additive]:
        predicted, additive = self._surrogates.predict(trials), Additive(trials, self._columns, self._task.outputs)
        if self._task.graph.features is not None:
            predicted["additive_without_graph"] = additive.predict(())
        if self._task.graph.num_edges:
            predicted["additive"] = additive.predict(tuple(range(len(self._columns))))
            predicted["added"] = self._evaluator.centre + predicted["additive"] - additive.predict(())
        return predicted, additive

    def _families(self) -> Mapping[str, Family]:
        families = dict(_FAMILIES)
        if self._trials[0].truth.shape[1] > MOST_OUTPUTS:
            del families["trees"]
        if self._task.graph.features is None:
            # A network is then given the structural components, and learns a vector for each node, as labels spread.
            families["network"] = Family((), ("kernel_of_hops", "structure", "additive"), 0)
        if horizons_of(self._task.graph):  # the components hold later edges, so `auto` does without them
            auto = families["auto"]
            families["auto"] = auto._replace(further=tuple(name for name in auto.further if name != "structure"))
        return families

    def _sides(
        self, family: Family, predicted: Mapping[str, np.ndarray], halves: Mapping[str, np.ndarray] | None
    ) -> tuple[Level, Level]:
        """A node that has lost all its edges is scored without the graph, as `fit` would."""
        bare = self._level(family.bare, predicted, halves)
        if not self._task.graph.num_edges:
            return bare, bare
        if (isolated := np.concatenate([trial.likeness.isolated for trial in self._trials])).any():
            lone = isolated[:, None]
            predicted = {name: np.where(lone, bare.predictions, each) for name, each in predicted.items()}
            halves = halves and {name: np.where(lone, bare.predictions, each) for name, each in halves.items()}
        if isolated.all():
            return bare, bare
        return bare, self._level(family.bare + family.further, predicted, halves)

    def _level(
        self, names: Sequence[str], predicted: Mapping[str, np.ndarray], halves: Mapping[str, np.ndarray] | None
    ) -> Level:
        """The blend of those of `names` that were fitted, carried on to all the training nodes and to tuned models."""
        evaluator, names = self._evaluator, [name for name in names if name in predicted]
        predictions = evaluator.blend([predicted[name] for name in names])
        measured, growth = evaluator.measure(predictions), 0.0
        if halves is not None and names:
            doubling = measured.value - evaluator.measure(evaluator.blend([halves[name] for name in names])).value
            ahead = max(0, doubling) * (1 - (self._trials[0].fit / len(self._task.train)) ** 0.5) / (2**0.5 - 1)
            growth = ahead * (1 - measured.value) / (1 - measured.value + ahead + 1e-12)  # errors fall as 1 / √labels
        skill = np.clip((measured.value - self._chance.value) / (1 - self._chance.value + 1e-12), 0, 1)
        tuning = min(2 * _TUNING * np.sqrt(skill * (1 - skill)), (1 - measured.value) / 4)
        return Level(predictions, Measured(float(measured.value + growth + tuning), measured.influence), growth)

    def _beats_chance(self, level: Level) -> bool:
        return self._evaluator.significance(level.predictions) > SIGNIFICANT

    def _noise(self, measured: Measured, tested: float) -> float:
        """That of the held nodes, and of so many test nodes."""
        return measured.error * (1 + len(self._evaluator.nodes) / tested) ** 0.5

    def _one_rare_node(self, tested: float) -> float:
        """What a ranking loses if one rare node among so many fails. A few held nodes may show no such failure."""
        task = self._task
        if not isinstance(task, LabelTask) or task.multilabel or len(task.classes) > 2 or task.metric == "accuracy":
            return 0.0
        return float(1 - self._chance.value) / max(1, tested * task.labels.counts.min() / task.labels.counts.sum())

    def _estimate(self, level: Level, model_error: float) -> Estimate:
        task, measured = self._task, level.measured
        tested, errors = task.test_size or len(self._evaluator.nodes), [model_error, level.growth / 2]
        noise = float(np.hypot(self._noise(measured, tested), self._one_rare_node(tested)))
        if self._by_time:
            errors += [self._evaluator.unsteadiness(measured), _LATER_LUCK / len(task.train) ** 0.5]
        if not isinstance(task, LabelTask):
            found = Estimate.of(measured, noise, *errors, least=-np.inf)
            return found.scaled(self._plain(1) - self._plain(0), self._plain(0))
        return Estimate.of(measured, noise, *errors).as_share()

    def _whole_gain(self, gain: Measured, growth: float) -> Estimate:
        if not self._task.graph.num_edges:
            return self._gain(gain)
        luck = (_LATER_LUCK if self._by_time else _LUCK) / len(self._task.train) ** 0.5
        later = (self._evaluator.unsteadiness(gain), _LATER_SHARE * gain.value) if self._by_time else ()
        return self._gain(
            gain, float(np.hypot(luck, self._one_rare_node(self._gain_tested))), _GAIN_ERROR, growth / 2, *later
        )

    def _gain(self, measured: Measured, luck: float = 0, *model_errors: float) -> Estimate:
        least = -np.inf if self._task.outputs == "number" else -1
        noise = float(np.hypot(self._noise(measured, self._gain_tested), luck))
        found = Estimate.of(measured, noise, *model_errors, _GAIN_SHARE * measured.value, least=least)
        return found.scaled(abs(self._plain(1) - self._plain(0)))

    def _plain(self, merit: float) -> float:
        """In the metric's own unit."""
        return (1 - merit) * self._evaluator.guessing_error if self._task.metric == "mae" else merit

    def _basis(self) -> str:
        settings = self.settings
        sample = f", from a sample of {settings['fitted']:,}" * (
            settings["fitted"] * _CONTINUED_FROM < settings["training"]
        )
        where = "" if settings["split"] is None else f", none in the test part of split {settings['split']}"
        measured = f"measured on {settings['held_out']:,} held-out nodes{where}"
        return f"For {settings['training']:,} training nodes{sample}; {measured}."

    def _remarks(self) -> list[str]:
        why = self._why_validation and f"Only the validation nodes were held out, since {self._why_validation}."
        none = "" if self._task.graph.num_edges else "The graph has no edges."
        task, log = self._task, ""
        if isinstance(task, NumberTask) and task.scale.unit and task.metric == "r2":
            log = f"The target y has a long tail, so R² is on a log scale, that of {task.scale.formula}."
        times = remark_on_times(task.graph, task.split)
        return [each for each in (none, log, why, times, self._trials[0].likeness.remark) if each]


def _require_enough(task: NodeTask) -> None:
    if (labelled := len(task.train) + len(task.val)) < LEAST_LABELS:
        raise InputError(f"A forecast needs {LEAST_LABELS} labelled nodes outside the test part, not {labelled}.")
    if isinstance(task, LabelTask) and len(task.classes) > MOST_CLASSES:
        raise InputError(
            f"A forecast is limited to {MOST_CLASSES:,} classes, and the data has {len(task.classes):,}. "
            "Check that the label column holds classes and not ids, or merge the rare classes."
        )
    require_parts(task.train, task.val, task.split)
