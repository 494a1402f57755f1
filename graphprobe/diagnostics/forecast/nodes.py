"""The forecast for node labels: cross-validated ridge regression, read off its learning curve."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphprobe.compute import linalg
from graphprobe.compute.backend import Backend, Rows
from graphprobe.diagnostics.forecast import ridge, views
from graphprobe.diagnostics.forecast.estimates import SIGNIFICANT, Estimate, Findings, Sides
from graphprobe.diagnostics.forecast.evaluator import Evaluator
from graphprobe.errors import InputError
from graphprobe.features.aggregates import NARROW_COLUMNS, sample_hops
from graphprobe.features.components import STRUCTURAL
from graphprobe.features.encoding import encoded_features
from graphprobe.features.scaling import Scaler, evened, rescale, standardised
from graphprobe.tasks import LabelTask
from graphprobe.tasks.folds import Sample
from graphprobe.tasks.node_splits import require_parts
from graphprobe.tasks.standard_errors import Measured

LEAST_LABELS, MOST_CLASSES = 20, 2000
_EXACT_UP_TO = 2000  # labelled nodes; with more, only wide features need the exact kernel
_COMPRESSED_FROM = 20_000  # training nodes; with so many, the leading components of wide features may do better

# One network gets less than the best ensemble of the surrogates, and with few labels no more than the best one.
_ENSEMBLE_SHARE, _ENSEMBLE_LABELS = 2 / 3, 1000

# Cross-validation has up to twice its nominal variance, since nodes predict each other; a test part adds its own.
_VARIANCES = 3
# Standard errors of a surrogate against a trained network, and of the luck of training, times the root of the labels.
_MODEL_ERROR, _GAIN_ERROR, _LUCK = 0.012, 0.009, 0.25


@dataclass(frozen=True, eq=False)
class _Level:
    """A surrogate's figure, of which `growth` was extrapolated."""

    measured: Measured
    growth: float = 0
    significance: float = 0

    def beats(self, chance: Measured) -> bool:
        return self.significance > SIGNIFICANT and self.measured.value > chance.value


@dataclass(frozen=True, eq=False)
class _Trial:
    """The surrogates for an MLP and for a GNN, on one sample."""

    sample: Sample
    mlp: _Level
    gnn: _Level
    chance: Measured
    surrogates: Mapping[str, float]


class NodeForecaster:
    """Give `use` each of `components`, then call `findings`."""

    def __init__(self, backend: Backend, task: LabelTask) -> None:
        graph, labelled, classes = task.graph, len(task.train) + len(task.val), len(task.classes)
        if labelled < LEAST_LABELS:
            raise InputError(f"A forecast needs {LEAST_LABELS} labelled nodes outside the test part, not {labelled}.")
        if classes > MOST_CLASSES:
            raise InputError(
                f"A forecast is limited to {MOST_CLASSES:,} classes, and the data has {classes:,}. "
                "Check that the label column holds classes and not ids, or merge the rare classes."
            )
        require_parts(task.train, task.val, task.split)
        self._task, self._graph, self._backend, self._training = task, graph, backend, len(task.train)
        self._few = labelled <= _EXACT_UP_TO
        self._wide = graph.features is not None and graph.features.shape[1] > NARROW_COLUMNS
        self._recipe, self._exact = views.WIDE if self._wide else views.NARROW, self._wide or self._few
        self._sample = self._feature_sample = self._draw(self._training, exact=False)
        if graph.features is not None and self._exact:
            self._feature_sample = self._draw(self._recipe.mlp_sample_factor * self._training, exact=True)

        # The components that go through the hops in place of the features.
        compressed = ("features",) if self._wide and self._training >= _COMPRESSED_FROM else ()
        self._inputs = STRUCTURAL if graph.features is None else compressed
        self.components = (*STRUCTURAL, *compressed)
        self._directions: dict[Sample, dict[str, np.ndarray]] = {self._sample: {}, self._feature_sample: {}}
        self._from_structure: dict[Sample, ridge.Predicted | None] = {}
        self._hops: dict[str, dict[str, np.ndarray]] = {}
        self.settings: dict[str, Any] = {"split": task.split, "training": self._training, "available": labelled}

    def _draw(self, fit: float, exact: bool) -> Sample:
        most = views.most_nodes(exact, len(self._task.classes))
        return Sample.draw(self._task.labels, max(1, round(fit)), most, self._task.seed)

    def _evaluator(self, sample: Sample) -> Evaluator:
        task = self._task
        positive = task.rarest if len(task.classes) == 2 and not task.multilabel else None
        return Evaluator(sample, task.metric, task.test_size, positive)

    def _through_hops(self, rows: Any, sample: Sample, recipe: views.Recipe) -> dict[str, np.ndarray]:
        return sample_hops(self._backend, self._graph, rows, sample.nodes, recipe.hops, self._task.seed)

    def use(self, name: str, component: Rows) -> None:
        backend = self._backend
        for sample, kept in self._directions.items() if name in STRUCTURAL else ():
            kept[name] = linalg.unit_rows(backend.local.collect(backend.take(component, sample.nodes)))
        if name in self._inputs and component.shape[1]:
            if name in STRUCTURAL:  # as `fit` gives them to a network
                scaler = Scaler.fit(self._directions[self._sample][name], least_spread=1e-3)
                component = backend.map(_standard_directions, component, *scaler)
            self._hops[name] = self._through_hops(component, self._sample, views.SPECTRAL)

    def findings(self) -> Findings:
        self._from_structure = {sample: self._predict_from_structure(sample) for sample in self._directions}
        trials = [self._on_components()] if self._inputs else []
        trials += [] if self._graph.features is None else [self._on_features()]
        trial = max(trials, key=lambda each: each.mlp.measured.value + each.gnn.measured.value)
        mlp, gnn = _Level(trial.chance) if self._graph.features is None else trial.mlp, trial.gnn
        structure, structure_chance = self._on_structure()

        def estimate(
            measured: Measured, growth: float, model_error: float = _MODEL_ERROR, least: float = 0
        ) -> Estimate:
            noise = (_VARIANCES * measured.error**2 + _LUCK**2 / self._training) ** 0.5
            return Estimate.of(measured, noise, model_error, growth / 2, least=least)

        sample = trial.sample
        self.settings |= {"used": len(sample.nodes), "fitted": sample.fit_size, "folds": len(sample.folds)}
        self.settings["sampled"] = len(sample.nodes) < self.settings["available"]
        sides = Sides(
            estimate(mlp.measured, mlp.growth, 0 if self._graph.features is None else _MODEL_ERROR),
            estimate(gnn.measured, gnn.growth),
        )
        used = f"a sample of {len(sample.nodes):,} of the " * self.settings["sampled"]
        return Findings(
            task=self._task.kind,
            metric=self._task.metric,
            chance=trial.chance.value,
            features_only=sides.without_graph,
            structure_only=estimate(structure.measured, structure.growth),
            with_graph=sides.with_graph,
            gain=estimate(gnn.measured.plus(mlp.measured, -1), gnn.growth - mlp.growth, _GAIN_ERROR, least=-1),
            beats_chance={
                "features_only": mlp.beats(trial.chance),
                "structure_only": structure.beats(structure_chance),
                "with_graph": gnn.beats(trial.chance),
            },
            models={"network": sides},
            forms=trial.surrogates,
            baseline="chance" if self._graph.features is None else "the best model without the graph",
            basis=f"Cross-validated on {used}{self.settings['available']:,} labelled nodes.",
        )

    def _on_features(self) -> _Trial:
        features = encoded_features(self._backend, self._graph)
        if not isinstance(features, Rows) and not self._wide and features.shape[1] > NARROW_COLUMNS:  # by their flags
            features = self._backend.rows(features.toarray())
        hops = self._through_hops(features, self._feature_sample, self._recipe)
        return self._trial(self._feature_sample, hops, self._recipe, self._exact)

    def _on_components(self) -> _Trial:
        sample, degrees = self._sample, np.log1p(self._graph.degrees, dtype=np.float32)[:, None]
        parts = [self._hops.pop(name) for name in self._inputs if name in self._hops]
        if self._graph.features is None or not parts:
            standard = standardised(degrees, least_spread=1e-3)
            parts.append(self._through_hops(self._backend.rows(standard), sample, views.SPECTRAL))
        hops = {hop: np.hstack([part.pop(hop) for part in parts]) for hop in views.SPECTRAL.hops}
        return self._trial(sample, hops, views.SPECTRAL, self._few)

    def _trial(self, sample: Sample, hops: dict[str, np.ndarray], recipe: views.Recipe, exact: bool) -> _Trial:
        evaluator = self._evaluator(sample)
        steps = _steps_ahead(sample, recipe.gnn_sample_factor * self._training)
        predicted = views.predict_views(self._backend, sample, hops, recipe, exact, steps > 0, self._task.seed)
        if self._graph.features is None:
            vectors = ridge.OwnVectors(self._backend, self._graph.simple, sample.nodes)
            predicted["own_vectors"] = ridge.cross_predict(vectors, sample, recipe.least_penalty, steps > 0)
        each, mlp_steps = self._backend.each, _steps_ahead(sample, recipe.mlp_sample_factor * self._training)
        values = each(lambda one: evaluator.measure(evaluator.combine([one.full])).value, list(predicted.values()), 0)
        surrogates = dict(zip(predicted, values, strict=True))
        best = max((name for name in surrogates if name != "mlp"), key=surrogates.__getitem__)
        jobs = [(list(predicted.values()), steps), ([predicted[best]], steps), ([predicted["mlp"]], mlp_steps)]
        ensemble, single, mlp = each(lambda job: _level(evaluator, *job), jobs, 0)
        if self._graph.features is not None and (structure := self._from_structure[sample]) is not None:
            surrogates["features_and_structure"] = evaluator.measure(
                evaluator.combine([predicted["mlp"].full, structure.full])
            ).value
        share = min(_ENSEMBLE_SHARE, self._training / _ENSEMBLE_LABELS)
        measured = single.measured.plus(ensemble.measured.plus(single.measured, -1), share)
        gnn = _Level(measured, ensemble.growth, ensemble.significance)
        return _Trial(sample, mlp, gnn, evaluator.chance(), surrogates)

    def _predict_from_structure(self, sample: Sample) -> ridge.Predicted | None:
        inputs = np.hstack([evened(self._directions[sample].pop(name), averaged=True)[0] for name in STRUCTURAL])
        if not inputs.any():
            return None
        model = ridge.FeatureRidge(self._backend.local, inputs * 0.5**0.5, 0, self._task.seed)
        halves = sample is self._sample and _steps_ahead(sample, self._training) > 0
        return ridge.cross_predict(model, sample, views.SPECTRAL.least_penalty, halves)

    def _on_structure(self) -> tuple[_Level, Measured]:
        evaluator, predicted = self._evaluator(self._sample), self._from_structure[self._sample]
        if predicted is None:
            return _Level(evaluator.chance()), evaluator.chance()
        return _level(evaluator, [predicted], _steps_ahead(self._sample, self._training)), evaluator.chance()


def _standard_directions(block: Any, shift: Any, scale: Any) -> Any:
    return rescale(linalg.unit_rows(block), shift, scale)


def _steps_ahead(sample: Sample, labels: float) -> float:
    """What going on to this many labels adds, in units of what the last doubling added: errors fall as 1 / √labels."""
    ratio = labels / sample.fit_size
    return (1 - ratio**-0.5) / (2**0.5 - 1) if ratio > 1.1 else 0


def _level(evaluator: Evaluator, predicted: Sequence[ridge.Predicted], steps: float) -> _Level:
    full = evaluator.measure(evaluator.combine([each.full for each in predicted]))
    significance = max(evaluator.significance(each.full) for each in predicted)
    halves = [each.half for each in predicted if each.half is not None]
    if not steps or significance < SIGNIFICANT:
        return _Level(full, 0, significance)
    doubling = full.plus(evaluator.measure(evaluator.combine(halves)), -1)
    if doubling.value <= 0:  # more labels do no harm
        return _Level(full, 0, significance)
    steps *= (1 - full.value) / (1 - full.value + steps * doubling.value)  # and never make a model perfect
    return _Level(full.plus(doubling, steps), steps * doubling.value, significance)
