"""`fit`: what trained models reach, on the same splits."""

import os
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from graphprobe import io, progress
from graphprobe.compute.jit import loading_together
from graphprobe.compute.machines import open_backend
from graphprobe.data import Graph, SplitChoice
from graphprobe.data.blocks import limited_to
from graphprobe.errors import InputError, listing, option, require_choice, require_count
from graphprobe.features.components import EmbeddingSettings, load_embedding_kernels
from graphprobe.features.later import without_edges
from graphprobe.files import PathLike, check_output
from graphprobe.io import ReadOptions, load
from graphprobe.models.auto_links import FittedLinks
from graphprobe.models.catalog import BLENDS, Model, load_model, model_names, require_savable
from graphprobe.models.context import Context, Fitted
from graphprobe.models.options import FitOptions
from graphprobe.models.predict import target_record
from graphprobe.models.recommender import Recommender, link_record, require_link_options, require_room_for_lists
from graphprobe.models.result import FitResult, ModelResult, ModelRun, best_on_validation
from graphprobe.models.saving import SavedModel, write_model
from graphprobe.render.columns import COLUMN_SUFFIXES, write_columns
from graphprobe.results import Run
from graphprobe.tasks import TASKS, Answers, NodeTask, Task, model_task, prepare_task
from graphprobe.tasks.horizons import horizons_of, remark_on_times, without_future
from graphprobe.tasks.link_answers import LinkAnswers
from graphprobe.tasks.link_sets import Links
from graphprobe.tasks.node_splits import split_nodes


def fit(
    data: Any,
    model: str | Sequence[str] | None = None,
    task: str = "node",
    *,
    split: SplitChoice = "auto",
    metric: str | None = None,
    no_graph: bool = False,
    runs: int = 1,
    predictions: PathLike | None = None,
    save: PathLike | None = None,
    pairs: Any = None,
    top: int | None = None,
    components: Sequence[str] | str | None = None,
    matrix: str = "hstar",
    paper: bool = False,
    dim: int = 128,
    steps: int = 2,
    walks: int = 200,
    lip: bool = False,
    label_pairs: bool = False,
    hidden: int | None = None,
    layers: int | None = None,
    dropout: float | None = None,
    learning_rate: float | None = None,
    search: str = "quick",
    epochs: int | None = None,
    batch_size: int | None = None,
    sparse_tensor: bool = False,
    seed: int = 0,
    threads: int | None = None,
    device: str = "cpu",
    **reading: Unpack[ReadOptions],
) -> FitResult:
    """Train one model or several on the same splits, choose their settings on validation, and test them.

    Parameters
    ----------
    data
        A `Graph`, or anything that `load` reads.
    model
        One name or several, such as "auto", "trees" or "gcn,sage"; docs/models.md lists them. The default is
        "netinfof". It is "auto" for links with `top` or `save`, and for nodes that must not see later edges.
    task
        "node" to predict the nodes' target, or "link" to predict edges.
    split
        A stored split's number, "time" for earliest against latest, or "none" to draw one. By default the runs take the
        stored splits in turn, or draw their own if there are none.
    metric
        What to measure by, such as "average_precision", "mae" or "ndcg@10". Each kind of target has a default.
    no_graph
        Fit on the node table alone, to see what the graph adds.
    runs
        Runs to average. Run r has the seed `seed + r`.
    predictions
        A .csv, .tsv or .parquet file for the best model's predictions in the first run.
    save
        A file for that model itself, which `predict` applies to new data.
    pairs
        For links, candidates to score: a file, table or array with two columns of ids.
    top
        For links, predict this many new links for each source, from a refit on all the edges.
    components
        For NetInfoF_Act, only these components or added groups.
    matrix
        For NetInfoF_Act on links: "hstar" for H*, "h" for H, or "none".
    paper
        NetInfoF_Act with the paper's five components and nothing else.
    dim
        Columns in each component.
    steps
        Steps of each random walk, and of propagation.
    walks
        Random walks from each node.
    lip
        On multi-label data, weigh each label's loss in a network by Label Influence Propagation.
    label_pairs
        Check whether LIP's influences predict which labels help each other.
    hidden
        A network's width. Validation chooses it, and the next three, unless they are given.
    layers
        A network's depth.
    dropout
        The share of a network's units that each step leaves out.
    learning_rate
        A network's step size.
    search
        "quick" tries a few architectures of a network, and "wide" many.
    epochs
        The most epochs for each network.
    batch_size
        Train networks on batches of this many nodes or edges, with sampled neighbours.
    sparse_tensor
        Pass messages with torch-sparse.
    seed
        On a processor the same seed gives the same predictions, whatever `threads` is.
    threads
        How many cores to use; all by default.
    device
        "cpu", or "cuda" for a GPU.
    **reading
        The options of `load`.

    Returns
    -------
    FitResult
        The `test` figure, `chance` level, `metrics` and `predictions` of the model that is best on validation. `models`
        lists all.

    Examples
    --------
    >>> fit("example:class-diag", model="netinfof,lpa").test > 0.9
    True
    """
    given = locals()
    require_choice("task", task, TASKS)
    require_count("runs", runs, most=1000)
    options = FitOptions(**{name: given[name] for name in FitOptions.__dataclass_fields__})
    embedding = EmbeddingSettings(dim, steps, walks, seed)
    refits = task == "link" and (top is not None or save is not None)
    names = model_names(("auto" if refits else "netinfof") if model is None else model, task, options)
    require_link_options(task, pairs, top)
    if top is not None and "auto" not in names:
        raise InputError(f"{option('top')} lists links with the model auto. Use {option('model', 'auto')}.")
    if save is not None:
        require_savable(names, task)
    graph = load(data, threads=threads, **reading)
    if model is None and task == "node" and components is None and not paper and _hides_edges(graph, split, seed):
        names = ["auto"]  # NetInfoF_Act would see them through a neighbour
    inputs = (*graph.files, pairs) if isinstance(pairs, str | os.PathLike) else graph.files
    if predictions is not None:
        check_output(predictions, inputs, COLUMN_SUFFIXES)
    if save is not None:
        check_output(save, inputs)
        if predictions is not None and Path(save).resolve() == Path(predictions).resolve():
            raise InputError(f"{option('save')} and {option('predictions')} both name {save}. Give each its own file.")
    if top is not None:
        require_room_for_lists(Links.of(graph), top)
    asked = None if pairs is None else io.read_pairs(pairs, graph)
    with limited_to(threads), loading_together():
        models = {name: load_model(name, task) for name in names}
        prepare_task(graph, task)
        load_embedding_kernels()

    done: dict[str, list[ModelRun]] = {name: [] for name in names}
    columns, saved, of_pairs = {}, {}, None
    with open_backend(threads, device) as backend, progress.stage("Models", runs * len(names)) as advance:
        clock = Run(graph)
        for run in range(runs):
            first, chosen = run == 0, _split_of_run(graph, split, run)
            posed, answers = model_task(backend, graph, task, chosen, seed + run, asked if first else None, metric)
            if isinstance(answers, LinkAnswers) and answers.task.length is not None and names != ["auto"]:
                posed = answers.task.with_candidates()
                answers = replace(answers, task=posed)
            if no_graph:
                posed = replace(posed, graph=without_edges(posed.graph))
            context = Context(backend, posed.graph, replace(embedding, seed=posed.seed), options, save is not None)
            if first:
                scored_by = posed.metric
                if task == "node" and not no_graph:
                    _note_times(posed, names)
            elif posed.metric != scored_by:
                raise InputError(
                    f"The first run is scored by {scored_by} and run {run + 1} would be by {posed.metric}, since a "
                    f"rare class is missing outside one's test part. Use {option('runs', 1)}, or merge the rare class."
                )
            for name, train in models.items():
                record, fitted = run_model(train, posed, context, answers)
                done[name].append(record)
                if first:
                    columns[name] = answers.columns(fitted.predictions)
                if first and fitted.kept is not None and isinstance(posed, NodeTask):
                    saved[name] = SavedModel(name, graph.schema, target_record(posed, no_graph), fitted.kept)
                if first and refits and isinstance(fitted, FittedLinks):
                    of_pairs = fitted.pair_scorer
                advance()
        del posed, answers, context, fitted  # the lists need their room
        if of_pairs is not None:
            links = Links.of(graph)
            recommender = Recommender.fit(links, of_pairs, top, embedding, split not in (None, "none"), threads)
            saved["auto"] = SavedModel("auto", graph.schema, link_record(graph, links, top), recommender.kept())
            if top is not None:
                columns = dict.fromkeys(names, recommender.top(links, top, threads))

    results = [ModelResult.of(name, records) for name, records in done.items()]
    best = best_on_validation(results, scored_by)
    settings = {"task": task, "models": names, "runs": runs, "split": best.runs[0].split}
    settings |= {"pairs": 0 if asked is None else len(asked), "top": top, **asdict(embedding), **asdict(options)}
    del settings["threads"]  # it changes no result
    result = FitResult.of(
        best, task=task, metric=scored_by, models=results, predictions=columns[best.model], **clock.record(**settings)
    )
    if predictions is not None:
        write_columns(result.predictions, predictions, inputs)
    if save is not None:
        write_model(saved[best.model], save, inputs)
        progress.note(f"Wrote {save}.")
    return result


def run_model(model: Model, task: Task, context: Context, answers: Answers) -> tuple[ModelRun, Fitted]:
    """Train a model and evaluate it. What it returned comes back beside the figures."""
    started = time.perf_counter()
    fitted = model(task, context)
    seconds = time.perf_counter() - started
    if not np.isfinite(fitted.predictions).all():
        raise InputError("Training diverged: the predictions are not finite. Check the features for extreme values.")
    if isinstance(fitted, FittedLinks) and isinstance(answers, LinkAnswers):
        scored = answers.evaluate(fitted.predictions, fitted.lists)
    else:
        scored = answers.evaluate(fitted.predictions)
    record = ModelRun(
        seed=task.seed,
        split=task.split,
        validation=scored.validation,
        test=scored.test,
        chance=scored.chance,
        metrics=scored.metrics,
        settings={**fitted.settings, **scored.settings},
        seconds=seconds,
        popularity=scored.popularity,
        per_label=scored.per_label,
        details=fitted.details,
        tables=fitted.tables,
    )
    return record, fitted


def _note_times(task: Task, names: Sequence[str]) -> None:
    remark, others = remark_on_times(task.graph, task.split), [name for name in names if name not in (*BLENDS, "mlp")]
    if others and horizons_of(task.graph):
        remark += (
            f" Through a neighbour, later ones still reach {listing(others)}; {option('model', 'auto')} avoids that."
        )
    if remark:
        progress.note(remark)


def _hides_edges(graph: Graph, split: SplitChoice, seed: int) -> bool:
    if graph.times is None:
        return False
    return horizons_of(without_future(graph, split_nodes(graph, _split_of_run(graph, split, 0), seed))) is not None


def _split_of_run(graph: Graph, split: SplitChoice, run: int) -> SplitChoice:
    return run % len(graph.splits) if split == "auto" and graph.splits is not None else split
