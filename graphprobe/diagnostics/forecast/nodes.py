"""The forecast for node labels: cross-validated ridge regression, read off its learning curve."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphprobe import metrics
from graphprobe.compute import linalg
from graphprobe.compute.backend import Backend, Rows
from graphprobe.data import Graph, SplitChoice
from graphprobe.diagnostics.forecast import ridge, views
from graphprobe.diagnostics.forecast.estimates import SIGNIFICANT, Estimate, Findings
from graphprobe.diagnostics.forecast.folds import Sample
from graphprobe.diagnostics.forecast.hops import NARROW_COLUMNS, OwnVectors, evened, sample_hops
from graphprobe.diagnostics.forecast.judge import Judge
from graphprobe.diagnostics.forecast.measured import Measured
from graphprobe.diagnostics.tasks import require_varied
from graphprobe.embeddings import scaled_features
from graphprobe.embeddings.components import STRUCTURAL
from graphprobe.errors import InputError
from graphprobe.holdout import node_holdout

LEAST_LABELS, MOST_CLASSES = 20, 2000
_EXACT_UP_TO = 2000  # labelled nodes; with more, only wide features need the exact kernel
_COMPRESSED_FROM = 20_000  # training nodes; with so many, the leading components of wide features may do better

# One network gets less than the best blend of all forms. With few labels it gets no more than the best single form.
_BLEND_SHARE, _BLEND_LABELS = 2 / 3, 1000

# Cross-validation has up to twice its nominal variance, since nodes predict each other; a test part adds its own.
_VARIANCES = 3
# Standard errors of standing in for a trained network, and of the luck of training, times the root of the labels.
_DOUBT, _DOUBT_OF_GAIN, _LUCK = 0.012, 0.009, 0.25


@dataclass(frozen=True, eq=False)
class _Level:
    """A stand-in's figure, of which `growth` was extrapolated."""

    measured: Measured
    growth: float = 0
    significance: float = 0

    def beats(self, chance: Measured) -> bool:
        return self.significance > SIGNIFICANT and self.measured.value > chance.value


@dataclass(frozen=True, eq=False)
class _Trial:
    """The stand-ins for an MLP and for a GNN, on one sample."""

    sample: Sample
    mlp: _Level
    gnn: _Level
    chance: Measured
    forms: Mapping[str, float]


class NodeForecaster:
    """Give `use` each of `components`, then call `findings`."""

    def __init__(self, backend: Backend, graph: Graph, split: SplitChoice, seed: int) -> None:
        labels, holdout = graph.visible_labels(split), node_holdout(graph, split, seed)
        require_varied(labels)
        labelled, classes = int(np.count_nonzero(labels.known)), len(labels.classes)
        if labelled < LEAST_LABELS:
            raise InputError(f"A forecast needs {LEAST_LABELS} labelled nodes outside the test part, not {labelled}.")
        if classes > MOST_CLASSES:
            raise InputError(
                f"A forecast is limited to {MOST_CLASSES:,} classes, and the data has {classes:,}. "
                "Check that the label column holds classes and not ids, or merge the rare classes."
            )
        self.graph, self._backend, self._labels, self._seed = graph, backend, labels, seed
        self._metric, self._training = metrics.node_metric(classes, labels.multilabel), len(holdout.train)
        stored = None if holdout.number is None or graph.splits is None else graph.splits[holdout.number]
        self._testing = len(holdout.test) if stored is None else int(np.count_nonzero(~stored.visible))
        self._few = labelled <= _EXACT_UP_TO
        self._wide = graph.features is not None and graph.features.shape[1] > NARROW_COLUMNS
        self._recipe, self._exact = views.WIDE if self._wide else views.NARROW, self._wide or self._few
        self._sample = self._feature_sample = self._draw(self._training, exact=False)
        if graph.features is not None and self._exact:
            self._feature_sample = self._draw(self._recipe.mlp_worth * self._training, exact=True)

        # The components that go through the hops in place of the features.
        compressed = ("features",) if self._wide and self._training >= _COMPRESSED_FROM else ()
        self._inputs = STRUCTURAL if graph.features is None else compressed
        self.components = (*STRUCTURAL, *compressed)
        self._directions: dict[Sample, dict[str, np.ndarray]] = {self._sample: {}, self._feature_sample: {}}
        self._from_structure: dict[Sample, ridge.Predicted | None] = {}
        self._hops: dict[str, dict[str, np.ndarray]] = {}
        self.settings: dict[str, Any] = {"split": holdout.number, "training": self._training, "available": labelled}

    def _draw(self, fit: float, exact: bool) -> Sample:
        most = views.most_nodes(exact, len(self._labels.classes))
        return Sample.draw(self._labels, max(1, round(fit)), most, self._seed)

    def _through_hops(self, rows: Any, sample: Sample, recipe: views.Recipe) -> dict[str, np.ndarray]:
        return sample_hops(self._backend, self.graph, rows, sample.nodes, recipe.hops, self._seed)

    def use(self, name: str, component: Rows) -> None:
        backend = self._backend
        for sample, kept in self._directions.items() if name in STRUCTURAL else ():
            kept[name] = linalg.unit_rows(backend.local.collect(backend.take(component, sample.nodes)))
        if name in self._inputs and component.shape[1]:
            if name in STRUCTURAL:  # as `fit` gives them to a network
                seen = self._directions[self._sample][name]
                component = backend.map(
                    _standard_directions, component, seen.mean(axis=0), seen.std(axis=0).clip(min=1e-3)
                )
            self._hops[name] = self._through_hops(component, self._sample, views.SPECTRAL)

    def findings(self) -> Findings:
        self._from_structure = {sample: self._predict_from_structure(sample) for sample in self._directions}
        trials = [self._on_components()] if self._inputs else []
        trials += [] if self.graph.features is None else [self._on_features()]
        trial = max(trials, key=lambda each: each.mlp.measured.value + each.gnn.measured.value)
        mlp, gnn = _Level(trial.chance) if self.graph.features is None else trial.mlp, trial.gnn
        structure, structure_chance = self._on_structure()

        def estimate(measured: Measured, growth: float, doubt: float = _DOUBT, least: float = 0) -> Estimate:
            noise = (_VARIANCES * measured.error**2 + _LUCK**2 / self._training) ** 0.5
            return Estimate.of(measured, noise, doubt, growth / 2, least=least)

        sample = trial.sample
        self.settings |= {"used": len(sample.nodes), "fitted": sample.fit_size, "folds": len(sample.folds)}
        self.settings["sampled"] = len(sample.nodes) < self.settings["available"]
        return Findings(
            "node",
            self._metric,
            trial.chance.value,
            estimate(mlp.measured, mlp.growth, 0 if self.graph.features is None else _DOUBT),
            estimate(structure.measured, structure.growth),
            estimate(gnn.measured, gnn.growth),
            estimate(gnn.measured.plus(mlp.measured, -1), gnn.growth - mlp.growth, _DOUBT_OF_GAIN, least=-1),
            {
                "features_only": mlp.beats(trial.chance),
                "structure_only": structure.beats(structure_chance),
                "with_graph": gnn.beats(trial.chance),
            },
            trial.forms,
        )

    def _on_features(self) -> _Trial:
        features: Any = self.graph.features
        hops = self._through_hops(scaled_features(self._backend, features), self._feature_sample, self._recipe)
        return self._trial(self._feature_sample, hops, self._recipe, self._exact)

    def _on_components(self) -> _Trial:
        sample, degrees = self._sample, np.log1p(self.graph.degrees, dtype=np.float32)[:, None]
        parts = [self._hops.pop(name) for name in self._inputs if name in self._hops]
        if self.graph.features is None or not parts:
            standard = (degrees - degrees.mean()) / max(degrees.std(), 1e-3)
            parts.append(self._through_hops(self._backend.rows(standard), sample, views.SPECTRAL))
        hops = {hop: np.hstack([part.pop(hop) for part in parts]) for hop in views.SPECTRAL.hops}
        return self._trial(sample, hops, views.SPECTRAL, self._few)

    def _trial(self, sample: Sample, hops: dict[str, np.ndarray], recipe: views.Recipe, exact: bool) -> _Trial:
        judge = Judge(sample, self._metric, self._testing)
        steps = _steps_ahead(sample, recipe.gnn_worth * self._training)
        predicted = views.predict_views(self._backend, sample, hops, recipe, exact, steps > 0, self._seed)
        if self.graph.features is None:
            vectors = OwnVectors(self._backend, self.graph, sample.nodes)
            predicted["own_vectors"] = ridge.cross_predict(vectors, sample, recipe.least_penalty, steps > 0)
        each, mlp_steps = self._backend.each, _steps_ahead(sample, recipe.mlp_worth * self._training)
        values = each(lambda form: judge.measure(judge.blend([form.full])).value, list(predicted.values()), 0)
        forms = dict(zip(predicted, values, strict=True))
        best = max((name for name in forms if name != "mlp"), key=forms.__getitem__)
        jobs = [(list(predicted.values()), steps), ([predicted[best]], steps), ([predicted["mlp"]], mlp_steps)]
        blended, single, mlp = each(lambda job: _level(judge, *job), jobs, 0)
        if self.graph.features is not None and (structure := self._from_structure[sample]) is not None:
            forms["features_and_structure"] = judge.measure(judge.blend([predicted["mlp"].full, structure.full])).value
        share = min(_BLEND_SHARE, self._training / _BLEND_LABELS)
        measured = single.measured.plus(blended.measured.plus(single.measured, -1), share)
        gnn = _Level(measured, blended.growth, blended.significance)
        return _Trial(sample, mlp, gnn, judge.chance(), forms)

    def _predict_from_structure(self, sample: Sample) -> ridge.Predicted | None:
        inputs = np.hstack([evened(self._directions[sample].pop(name), averaged=True)[0] for name in STRUCTURAL])
        if not inputs.any():
            return None
        model = ridge.FeatureRidge(self._backend.local, inputs * 0.5**0.5, 0, self._seed)
        halves = sample is self._sample and _steps_ahead(sample, self._training) > 0
        return ridge.cross_predict(model, sample, views.SPECTRAL.least_penalty, halves)

    def _on_structure(self) -> tuple[_Level, Measured]:
        judge, predicted = Judge(self._sample, self._metric, self._testing), self._from_structure[self._sample]
        if predicted is None:
            return _Level(judge.chance()), judge.chance()
        return _level(judge, [predicted], _steps_ahead(self._sample, self._training)), judge.chance()


def _standard_directions(block: Any, mean: Any, spread: Any) -> Any:
    return (linalg.unit_rows(block) - mean) / spread


def _steps_ahead(sample: Sample, labels: float) -> float:
    """What going on to this many labels adds, in units of what the last doubling added: errors fall as 1 / √labels."""
    ratio = labels / sample.fit_size
    return (1 - ratio**-0.5) / (2**0.5 - 1) if ratio > 1.1 else 0


def _level(judge: Judge, predicted: Sequence[ridge.Predicted], steps: float) -> _Level:
    full = judge.measure(judge.blend([each.full for each in predicted]))
    significance = max(judge.significance(each.full) for each in predicted)
    halves = [each.half for each in predicted if each.half is not None]
    if not steps or significance < SIGNIFICANT:
        return _Level(full, 0, significance)
    doubling = full.plus(judge.measure(judge.blend(halves)), -1)
    if doubling.value <= 0:  # more labels do no harm
        return _Level(full, 0, significance)
    steps *= (1 - full.value) / (1 - full.value + steps * doubling.value)  # and never make a model perfect
    return _Level(full.plus(doubling, steps), steps * doubling.value, significance)
