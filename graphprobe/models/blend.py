"""`trees`, `kernel` and `auto`: learners on the node table and the graph features, blended on validation."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module

import numpy as np

from graphprobe.compute import solvers
from graphprobe.compute.machines import open_backend
from graphprobe.data.large_tables import VALUES_AT_ONCE, take_rows
from graphprobe.errors import InputError, option
from graphprobe.features.extractor import Extractor, load_feature_kernels, rows_of_kinds
from graphprobe.features.graph_columns import kinds_of
from graphprobe.features.known import Known, label_values, node_keys
from graphprobe.features.label_reach import Agreement
from graphprobe.learners.parts import Parts
from graphprobe.learners.problem import Problem
from graphprobe.learners.sampling import drifts, evened, sample_of
from graphprobe.learners.trees import MOST_OUTPUTS
from graphprobe.models.context import Context, Fitted
from graphprobe.models.kept_blend import Blend, Fallback, lacking_share
from graphprobe.models.netinfof import fit_netinfof
from graphprobe.render.table import Table
from graphprobe.tasks import LabelTask, NumberTask
from graphprobe.tasks.horizons import horizons_of
from graphprobe.tasks.node_splits import periods
from graphprobe.tasks.nodes import standardised

_LEARNERS = {"trees": ("trees",), "kernel": ("kernel",), "auto": ("trees", "kernel")}
_SMALL = 30_000  # nodes; on more, a part that seldom matters is fitted only when there is a sign that it will
_MOST_LINEAR_OUTPUTS = 2**26  # nodes times classes, up to which the linear model makes up for trees that are left out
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
    learners, remark = _learners(model, task)
    moments = task.moments if isinstance(task, NumberTask) else None
    classes = task.classes.tolist() if isinstance(task, LabelTask) else None
    values, labels = label_values(task.train_matrix, classes, multilabel)
    known = Known.draw(task.train, values, task.seed, periods(graph, task.train, task.val, task.split))
    kinds = kinds_of(graph, np.concatenate([task.train, task.val]))
    rows = rows_of_kinds(graph, kinds)
    with open_backend(context.options.threads) as backend:
        extractor, table = Extractor.fit(graph, rows, labels, edges=edges)
        columns, x = extractor.columns, extractor.values(backend, graph, known, rows, table)
    problem, train_nodes, val_nodes = _problem(task, len(columns))
    train, sampled, val = (np.searchsorted(rows, nodes) for nodes in (task.train, train_nodes, val_nodes))
    train_x, val_x = take_rows(x, sampled), take_rows(x, val)
    parts = Parts(problem, columns, train_x, val_x)

    small, views, agreement = graph.num_nodes <= _SMALL, [""], None
    compared = VALUES_AT_ONCE // max(1, len(columns))
    early = evened(len(sampled), problem.weights, min(compared, len(sampled)))
    late = evened(len(val), problem.val_weights, min(compared, len(val)))
    if any(column.quantity.kind == "label" for column in columns):
        train_values, val_values = (label_values(each, classes, multilabel)[0] for each in (problem.train, problem.val))
        agreement = Agreement.of(columns, train_x[early], train_values[early], centre := values.mean(axis=0))
        if agreement.falls_to(Agreement.of(columns, val_x[late], val_values[late], centre), 0.7, 1.5):
            views.append("_without_labels")
    names = [learner + view for learner in learners for view in views]
    if edges and table.own and "trees" in names and (small or drifts(train_x[early], val_x[late])):
        names.append("trees_without_graph")
    parts.fit(names)
    alone = [parts.weights([name for name in names if name.startswith(learner)]) for learner in learners]
    given = {}
    if model == "auto" and edges:
        for_trees = "trees" not in learners and graph.num_nodes * problem.outputs <= _MOST_LINEAR_OUTPUTS
        reasons = {
            "it would see later edges through a neighbour": horizons_of(graph),
            "its singular vectors turn when the graph changes": context.saving,
            "the graph is large": not (small or for_trees),
        }
        if why := next((reason for reason, holds in reasons.items() if holds), None):
            remark += f" NetInfoF_Act is left out, since {why}."
        else:
            linear = fit_netinfof(task, context).predictions[rows]
            given["netinfof"] = linear if moments is None else standardised(linear, *moments)
            parts.validation["netinfof"] = given["netinfof"][val]
    weights = parts.weights([*names, *given], alone) if model == "auto" else alone[0]

    fallbacks, validated = [], np.zeros(len(val), bool)
    for lacks in ["labels"] * (agreement is not None) + ["graph"] * edges:
        without, share = lacking_share(lacks, columns, x, train)
        usual = float(np.average(without[val], weights=problem.val_weights))
        most = min(2 * usual, (1 + usual) / 2) + max(2 / len(val), 0.005)
        if context.saving or share > most:
            fallbacks.append(Fallback(lacks, most, parts.weights([f"{each}_without_{lacks}" for each in learners])))
            validated |= without[val]
    blend = Blend(columns, parts.fitted, weights, fallbacks, node_keys(graph, val_nodes[validated]), moments)
    if len(train_nodes) < len(task.train):
        remark += f" They learned from a sample of {len(train_nodes):,} training nodes."
    fitted = _explained(blend.predict(graph, rows, x, train, given), parts, weights, task.metric, remark)
    return replace(fitted, kept=blend.kept(graph, kinds, x, extractor, known, agreement)) if context.saving else fitted


def _learners(model: str, task: LabelTask | NumberTask) -> tuple[tuple[str, ...], str]:
    """With a remark on any that is left out."""
    if model == "kernel" or isinstance(task, NumberTask) or len(task.classes) <= MOST_OUTPUTS:
        return _LEARNERS[model], ""
    if model == "auto":
        return _LEARNERS["kernel"], f" Trees are left out, since there are over {MOST_OUTPUTS} classes."
    raise InputError(
        f"The model trees is limited to {MOST_OUTPUTS} classes, since each needs its own trees, and the data has "
        f"{len(task.classes):,}. Use {option('model', 'auto')}, or merge the rare classes."
    )


def _problem(task: LabelTask | NumberTask, columns: int) -> tuple[Problem, np.ndarray, np.ndarray]:
    """With its training and validation nodes: of a very large task, those that fit in memory."""
    random, most = np.random.default_rng([task.seed, 23]), MOST_VALUES // max(1, columns)
    train, weights = sample_of(task.train_matrix, task.outputs, most, random)
    val, val_weights = sample_of(task.val_matrix, task.outputs, most // 4, random)
    places = np.arange(len(task.val))[val]
    repeated = evened(len(places), val_weights, len(task.val))  # so that a rare class has its true share in the metric
    scored = task.part(slice(None), places[repeated])

    def score(predicted: np.ndarray) -> float:
        return scored.score(task.from_matrix(predicted[repeated]))

    targets = task.train_matrix[train], task.val_matrix[val]
    return Problem(task.outputs, *targets, score, task.seed, weights, val_weights), task.train[train], task.val[val]


def _explained(predictions: np.ndarray, parts: Parts, weights: Mapping[str, float], metric: str, remark: str) -> Fitted:
    """With the tables that say which parts and features carried the model."""
    sign = -1 if metric == "mae" else 1
    rows = [(name, weight, sign * parts.problem.score(parts.validation[name])) for name, weight in weights.items()]
    gains = np.sum([(weight + 1e-6) * parts.gains(name) for name, weight in weights.items()], 0)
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
