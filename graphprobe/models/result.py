"""What `fit` returns: each model's runs, their mean and spread, and the tables."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from graphprobe.diagnostics.labels.tables import quoted
from graphprobe.diagnostics.units import PER_CENT, Scale
from graphprobe.models.catalog import BLENDS
from graphprobe.render.table import Cell, Table
from graphprobe.results import NOT_IN_JSON, Result, plain
from graphprobe.tasks.link_answers import RANKED, link_metrics_note
from graphprobe.tasks.metrics import defined_mean, merit, metric_name
from graphprobe.tasks.node_answers import TOP_PRECISION

_SHOWN_LINKS = 10
_LEAST_WEIGHT = 0.05


@dataclass(frozen=True, eq=False)
class ModelRun:
    """One model on one split. NaN stands for undefined."""

    seed: int
    split: int | str | None  # None if it was drawn
    validation: float
    test: float
    chance: float
    metrics: Mapping[str, float]
    settings: Mapping[str, Any]
    seconds: float
    popularity: Mapping[str, float]  # links: the same metrics, from degrees alone
    per_label: Mapping[Any, Mapping[str, float]] = field(metadata=NOT_IN_JSON)
    details: Mapping[str, Any] = field(metadata=NOT_IN_JSON)
    tables: Sequence[Table] = field(metadata=NOT_IN_JSON)


@dataclass(frozen=True, eq=False)
class ModelResult:
    """Means over the runs, with their standard deviations. `details` are those of the first run."""

    model: str
    validation: float
    validation_std: float
    test: float
    test_std: float
    metrics: Mapping[str, float]
    seconds: float
    details: Mapping[str, Any]
    runs: Sequence[ModelRun]

    @classmethod
    def of(cls, model: str, runs: Sequence[ModelRun]) -> "ModelResult":
        validation, test = (_mean_and_std([getattr(run, part) for run in runs]) for part in ("validation", "test"))
        seconds = float(np.mean([run.seconds for run in runs]))
        return cls(model, *validation, *test, _means(run.metrics for run in runs), seconds, runs[0].details, runs)

    def per_label(self) -> list[dict[str, Any]]:
        labels = sorted({label for run in self.runs for label in run.per_label})
        return [{"label": label, **_means(run.per_label.get(label, {}) for run in self.runs)} for label in labels]


def best_on_validation(results: Iterable[ModelResult], metric: str) -> ModelResult:
    return max(results, key=lambda each: merit(metric, each.validation))


def _mean_and_std(values: Sequence[float]) -> tuple[float, float]:
    defined = np.array([value for value in values if not np.isnan(value)])
    return defined_mean(defined), float(defined.std(ddof=1)) if len(defined) > 1 else np.nan


def _seconds(value: float) -> Cell:
    return Cell.of(value, f"{value:.2f}")


def _means(records: Iterable[Mapping[str, float]]) -> dict[str, float]:
    values = defaultdict(list)
    for record in records:
        for name, value in record.items():
            values[name].append(value)
    return {name: defined_mean(np.array(each)) for name, each in values.items()}


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class FitResult(Result):
    """What `fit` returns: the figures of the `model` that is best on validation.

    Attributes
    ----------
    validation, test, validation_std, test_std
        The mean and the spread over the runs, in the `metric`. `validation` flatters a little, since settings were
        chosen on it. Run r has the seed `seed + r`.
    chance, popularity
        The figures to beat. The second is for links.
    metrics, per_label
        Other test metrics, and those of each label. Macro means leave out the labels for which they are undefined. With
        label sets, F1 uses one threshold, the best for micro F1 on validation.
    models
        Every model, with its `runs` and the `settings` that each chose.
    scale, rare_class
        Whether a number was fitted on a "log" scale, and the class that counts as rare.
    details
        Keys of their own in JSON: a blend's `parts`, `importance` and `sources`; the `weights` of NetInfoF_Act's
        groups; `lip` and `label_pairs`.
    predictions
        Those of the first run, as columns for `pandas.DataFrame`. JSON has them only for given `pairs`.
    """

    task: str
    model: str
    metric: str
    validation: float
    validation_std: float
    test: float
    test_std: float
    chance: float
    popularity: float | None  # links: what the two ends' degrees reach
    metrics: Mapping[str, float]
    per_label: Sequence[Mapping[str, Any]]
    models: Sequence[ModelResult]
    details: Mapping[str, Any] = field(metadata=NOT_IN_JSON)
    predictions: Mapping[str, np.ndarray] = field(metadata=NOT_IN_JSON)

    @classmethod
    def of(cls, best: ModelResult, **given: Any) -> "FitResult":
        shared = ("model", "validation", "validation_std", "test", "test_std", "metrics", "details")
        chance = defined_mean(np.array([run.chance for run in best.runs]))
        given["popularity"] = _means(run.popularity for run in best.runs).get(given["metric"])
        return cls(**{name: getattr(best, name) for name in shared}, chance=chance, per_label=best.per_label(), **given)

    @property
    def lip(self) -> Mapping[str, Any] | None:
        """With LIP: the influence matrices and the final weights."""
        return self.details.get("lip")

    @property
    def weights(self) -> Mapping[str, float] | None:
        """NetInfoF_Act: each group's share of the weight."""
        return self.details.get("weights")

    def _of_runs(self, setting: str) -> list[Any]:
        """The values that a setting of the evaluation took."""
        return list(dict.fromkeys(run.settings[setting] for run in self.models[0].runs if setting in run.settings))

    @property
    def scale(self) -> str | None:
        """For a numeric target, the scale of R²: "original", "log", or "mixed" where the runs differ."""
        scales = self._of_runs("scale")
        return "mixed" if len(scales) > 1 else next(iter(scales), None)

    @property
    def rare_class(self) -> Any:
        """The class, if any, whose `average_precision` and precision in the top 1% are among the metrics."""
        return next(iter(self._of_runs("rare_class")), None)

    def to_dict(self) -> dict[str, Any]:
        pairs = {"pairs": plain(self.predictions)} if self.settings["pairs"] else {}
        basis = {"scale": self.scale, "rare_class": self.rare_class}
        return {**super().to_dict(), **basis, "lip": None, **plain(self.details), **pairs}

    def _on_simple_graph(self) -> bool:
        return any(each.model not in BLENDS for each in self.models)

    def _units(self, metric: str) -> Scale:
        """For `mae`, the size of the error decides how many decimals it has."""
        return Scale(metric, abs(np.nan_to_num(self.metrics.get(metric, self.validation))) or 1)

    def headline(self) -> str:
        metric, units = metric_name(self.metric), self._units(self.metric)
        level = units.level
        count = len(self.models)
        who = self.model if count == 1 else f"Of {count} models, {self.model} is best on validation, and"
        if np.isnan(self.test):
            validation = "" if np.isnan(self.validation) else f"; on validation it has {level(self.validation)}"
            return f"{who} has no test {metric}, as the test part is empty or has one class{validation}."
        runs = self.settings["runs"]
        spread = "" if np.isnan(self.test_std) else f" ± {units.gain(self.test_std, '')} over {runs} runs"
        scales = {"log": " on a log scale", "mixed": " (on a log scale in some runs)"}
        scale = scales.get(self.scale or "", "") if self.metric == "r2" else ""
        reached = f"{who} reaches a test {metric} of {level(self.test)}{spread}{scale}"
        if self.popularity is None:
            return f"{reached}; chance is {level(self.chance)}.{self._rare_finding()}"
        among = " against all candidates" * (self.metric == "mrr" and bool(self._of_runs(RANKED)))
        return f"{reached}{among}; popularity reaches {level(self.popularity)}, and chance is {level(self.chance)}."

    def _rare_finding(self) -> str:
        if len(self._of_runs("rare_class")) != 1 or np.isnan(self.metrics.get(TOP_PRECISION, np.nan)):
            return ""
        chance = next(each["chance"] for each in self.per_label if each["label"] == self.rare_class)
        name, level = quoted(self.rare_class), PER_CENT.level
        top = f"Its precision in the top 1% is {level(self.metrics[TOP_PRECISION])}."
        if self.metric == "average_precision":
            return f" That is for the class {name}. {top}"
        precision = level(self.metrics["average_precision"])
        return f" The class {name} has an average precision of {precision}, where chance is {level(chance)}. {top}"

    def _metrics_note(self) -> str:
        if self.task == "link":
            return link_metrics_note({key: v for each in self.models for key, v in each.runs[0].settings.items()})
        if self.rare_class is not None:
            rarest = " or ".join(map(quoted, self._of_runs("rare_class")))
            return f"average_precision and {TOP_PRECISION} are those of the rarest class, {rarest}."
        if self.scale == "original":
            return "mae is in the target's own unit." if self.metric != "mae" else ""
        if self.scale is not None:
            return (
                f"The target y has a long tail, so models fit {' or '.join(self._of_runs('scale_formula'))}, and r2 is "
                "on that scale. mae, r2_original and the predictions are in the target's own unit."
            )
        return "F1 uses one threshold, chosen on validation." if self.graph.multilabel and self.per_label else ""

    def tables(self) -> list[Table]:
        tables = [self._models_table()]
        # Micro averages are near 1 whatever becomes of a rare class.
        hidden = (self.metric, *["micro_ap", "micro_f1"] * (self.rare_class is not None))
        figures = {each.model: each.metrics for each in self.models}
        if self.popularity is not None:
            figures["popularity"] = _means(run.popularity for each in self.models for run in each.runs)
        if others := list(dict.fromkeys(name for own in figures.values() for name in own if name not in hidden)):
            rows = [
                (model, *(self._units(name).cell(own.get(name)) for name in others)) for model, own in figures.items()
            ]
            tables.append(Table("Other test metrics", ("model", *others), rows, self._metrics_note()))
        if self.graph.multilabel and self.per_label:
            tables.append(self._label_table())
        for each in self.models:
            remark = [each.model] * (len(self.models) > 1) + ["first run"] * (len(each.runs) > 1)
            suffix = f" ({', '.join(remark)})" if remark else ""
            tables += [replace(table, title=table.title + suffix) for table in self._explanations(each)]
        if self.settings["pairs"]:
            order = np.argsort(-self.predictions["score"], kind="stable")
            pairs = list(zip(*(column[order].tolist() for column in self.predictions.values()), strict=True))
            tables.append(Table(f"Your pairs, as {self.model} ranks them", tuple(self.predictions), pairs))
        if self.settings["top"]:
            first = zip(*(plain(column[:_SHOWN_LINKS]) for column in self.predictions.values()), strict=True)
            note = f"Of {len(self.predictions['rank']):,}, by auto after a refit on all the edges."
            tables.append(Table("The first new links", tuple(self.predictions), list(first), note))
        return tables

    def _explanations(self, model: ModelResult) -> Iterator[Table]:
        """The tables that a model adds. The trees' gains say nothing of a blend that gives the trees no weight."""
        parts = model.details.get("parts", {})
        has_trees = any(each["weight"] >= _LEAST_WEIGHT for name, each in parts.items() if name.startswith("trees"))
        for table in model.runs[0].tables:
            if "validation" in table.columns:
                place = table.columns.index("validation")
                rows = [(*row[:place], PER_CENT.cell(row[place]), *row[place + 1 :]) for row in table.rows]
                share = " Its error is given as a share of the error of guessing." * (self.metric == "mae")
                yield replace(table, rows=rows, note=table.note + share)
            elif has_trees or "gain" not in table.columns:
                yield table

    def _models_table(self) -> Table:
        several = self.settings["runs"] > 1
        floors = ["popularity"] * (self.popularity is not None)
        levels = ("validation", "test", *["test_std"] * several, "chance", *floors)
        common, units = {"chance": self.chance, "popularity": self.popularity}, self._units(self.metric)
        rows = [
            (each.model, self.metric, *units.cells(map((vars(each) | common).get, levels)), _seconds(each.seconds))
            for each in self.models
        ]
        splits = list(dict.fromkeys(run.split for run in self.models[0].runs))
        if splits == [None]:
            shares = "60/20/20 of the labelled nodes" if self.task == "node" else "70/10/20 of the edges"
            note = f"Split {shares}, at random{' for each run' * several}."
        elif splits == ["time"]:
            items = "labelled nodes" if self.task == "node" else "links"
            note = f"Split by time: the earliest {items} train, and the latest test."
        elif self.task == "link":
            note = "The stored split of the edges."
        else:
            note = f"Stored split{'s' * (len(splits) > 1)} {', '.join(map(str, splits))}."
        if self.task == "link" and self.graph.relations > 1:
            note += f" The links predicted are those of {quoted(self._of_runs('relation')[0])}."
        columns = ("model", "metric", *levels, "seconds")
        return Table(f"Models, {self.task} task", columns, rows, f"{note} Settings were chosen on validation.")

    def _label_table(self) -> Table:
        columns = tuple(self.per_label[0])  # the label and its test nodes, then its metrics
        rows = [
            (each["label"], round(each["test_nodes"]), *PER_CENT.cells(map(each.get, columns[2:])))
            for each in self.per_label
        ]
        note = "Chance is the label's share of the test nodes."
        if undefined := sum(np.isnan(each["roc_auc"]) for each in self.per_label):
            note += (
                f" Labels that all test nodes have, or none ({undefined}), have no ROC-AUC and are left out of its "
                "mean; those that none has are left out of every mean."
            )
        return Table(f"Test figures of {self.model}, by label", columns, rows, note)
