"""`trees`, `kernel` and `auto`: learners on the node table and the graph features, blended on validation."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module

import numpy as np

from graphprobe.compute import solvers
from graphprobe.compute.machines import open_backend
from graphprobe.data.large_tables import take_rows
from graphprobe.features.extractor import Extractor, load_feature_kernels, rows_of_kinds
from graphprobe.features.graph_columns import kinds_of
from graphprobe.features.known import Known, label_values, node_keys, periods
from graphprobe.features.label_reach import Agreement, lacking
from graphprobe.learners.parts import Parts
from graphprobe.learners.problem import Objective, Problem
from graphprobe.models.context import Context, Fitted
from graphprobe.models.kept_blend import Blend, Fallback, Unit
from graphprobe.models.netinfof import fit_netinfof
from graphprobe.render.table import Table
from graphprobe.tasks import LabelTask, NumberTask

_LEARNERS = {"trees": ("trees",), "kernel": ("kernel",), "auto": ("trees", "kernel")}
_SMALL = 30_000  # nodes; on more, a part that seldom matters is fitted only when there is a sign that it will
_SHOWN_FEATURES = 15
MOST_VALUES = 2**28  # training rows times columns


def load_libraries() -> None:
    """Like any import, these come before a result's clock starts."""
    for name in ("xgboost", "scipy.optimize", "scipy.linalg"):
        import_module(name)
    load_feature_kernels()
    solvers.cholesky.load()


def fit_blend(model: str, task: LabelTask | NumberTask, context: Context) -> Fitted:
    graph, edges, multilabel = task.graph, not context.options.no_graph, task.outputs == "labels"
    unit = Unit(*task.moments) if isinstance(task, NumberTask) else None
    classes = task.classes.tolist() if isinstance(task, LabelTask) else None
    values, labels = label_values(task.train_matrix, classes, multilabel)
    known = Known.draw(task.train, values, task.seed, periods(graph, task.train, task.val, task.split))
    kinds = kinds_of(graph, np.concatenate([task.train, task.val]))
    rows = rows_of_kinds(graph, kinds)
    with open_backend(context.options.threads) as backend:
        extractor, table = Extractor.fit(graph, rows, labels, edges=edges)
        columns, x = extractor.columns, extractor.values(backend, graph, known, rows, table)
    sample = _sample(task, len(columns))
    problem, train, val = _problem(sample, unit), np.searchsorted(rows, sample.train), np.searchsorted(rows, sample.val)
    train_x, val_x = take_rows(x, train), take_rows(x, val)
    parts = Parts(problem, columns, train_x, val_x)

    small, views, agreement, learners = graph.num_nodes <= _SMALL, [""], None, _LEARNERS[model]
    if any(column.quantity.kind == "label" for column in columns):
        train_values, val_values = (label_values(each, classes, multilabel)[0] for each in (problem.train, problem.val))
        agreement = Agreement.of(columns, train_x, train_values, centre := values.mean(axis=0))
        if agreement.falls_to(Agreement.of(columns, val_x, val_values, centre), 0.7, 1.5):
            views.append("_without_labels")
    names = [learner + view for learner in learners for view in views]
    if edges and table.own and "trees" in names and (small or _drifts(train_x, val_x)):
        names.append("trees_without_graph")
    parts.fit(names)
    alone = [parts.weights([name for name in names if name.startswith(learner)]) for learner in learners]
    given, remark = {}, ""
    if model == "auto" and edges:
        if context.saving or not small:
            why = "its singular vectors turn when the graph changes" if context.saving else "the graph is large"
            remark = f" NetInfoF_Act is left out, since {why}."
        else:
            linear = fit_netinfof(task, context).predictions[rows]
            given["netinfof"] = linear if unit is None else unit.forward(linear)
            parts.validation["netinfof"] = given["netinfof"][val]
    weights = parts.weights([*names, *given], alone) if model == "auto" else alone[0]

    fallbacks, validated = [], np.zeros(len(val), bool)
    for lacks in ["labels"] * (agreement is not None) + ["graph"] * edges:
        without = lacking(lacks, columns, x)
        usual = float(without[val].mean())
        most = min(2 * usual, (1 + usual) / 2) + max(2 / len(val), 0.005)
        if context.saving or without.mean() > most:
            fallbacks.append(Fallback(lacks, most, parts.weights([f"{each}_without_{lacks}" for each in learners])))
            validated |= without[val]
    blend = Blend(columns, parts.fitted, weights, fallbacks, node_keys(graph, sample.val[validated]), unit)
    if len(sample.train) < len(task.train):
        remark += f" They learned from a sample of {len(sample.train):,} training nodes."
    fitted = _explained(blend.predict(graph, rows, x, given), parts, weights, task.metric, remark)
    return replace(fitted, kept=blend.kept(graph, kinds, x, extractor, known, agreement)) if context.saving else fitted


def _sample(task: LabelTask | NumberTask, columns: int) -> LabelTask | NumberTask:
    """The learners of a very large task get the rows that fit in memory. Their features still hold every label."""
    random, most = np.random.default_rng([task.seed, 23]), MOST_VALUES // max(1, columns)

    def places(count: int, size: int) -> np.ndarray | slice:
        return slice(None) if count <= size else np.sort(random.choice(count, size, replace=False))

    return task.part(places(len(task.train), most), places(len(task.val), most // 4))


def _problem(task: LabelTask | NumberTask, unit: Unit | None) -> Problem:
    if isinstance(task, LabelTask):
        objective: Objective = "labels" if task.multilabel else "classes"
        return Problem(objective, task.train_matrix, task.val_matrix, task.score, task.seed)
    assert unit is not None
    targets = unit.forward(task.train_values), unit.forward(task.val_values)
    return Problem("number", *targets, lambda rows: task.score(unit.back(rows)), task.seed)


def _drifts(x: np.ndarray, val_x: np.ndarray) -> bool:
    """Whether the validation nodes differ plainly from the training nodes in a column's level, or in its gaps."""
    samples = (each[:: 1 + len(each) // 4096].astype(np.float64) for each in (x, val_x))
    first, second = (np.hstack([np.nan_to_num(each), np.isnan(each)]) for each in samples)
    return bool((np.abs(first.mean(axis=0) - second.mean(axis=0)) > 0.25 * first.std(axis=0) + 0.01).any())


def _explained(predictions: np.ndarray, parts: Parts, weights: Mapping[str, float], metric: str, remark: str) -> Fitted:
    """With the tables that say which parts and features carried the model."""
    sign = -1 if metric == "mae" else 1
    rows = [(name, weight, sign * parts.problem.score(parts.validation[name])) for name, weight in weights.items()]
    gains = np.sum([(weight + 1e-6) * parts.gains(name) for name, weight in weights.items() if name in parts.fitted], 0)
    importance, by_source = {}, defaultdict[str, float](float)
    for place in np.argsort(-gains, kind="stable")[: np.count_nonzero(gains)].tolist():
        importance[parts.columns[place].name] = share = float(gains[place] / gains.sum())
        for source in parts.columns[place].sources or ("own",):
            by_source[source] += share
    sources = dict(sorted(by_source.items(), key=lambda item: -item[1]))
    note = "Shares of the trees' gain in training. Features overlap, so one with a small share may still inform."
    tables = [
        Table("Parts of the blend", ("part", "weight", "validation"), rows, "Weighed on validation." + remark),
        Table("Features that carried it", ("feature", "gain"), list(importance.items())[:_SHOWN_FEATURES], note),
        Table("Their sources", ("source", "gain"), list(sources.items()), "A feature may have several."),
    ]
    figures = {name: {"weight": weight, "validation": figure} for name, weight, figure in rows}
    details = {"parts": figures, "importance": importance, "sources": sources}
    return Fitted(predictions, {"columns": len(parts.columns)}, details, [each for each in tables if each.rows])
