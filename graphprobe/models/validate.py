"""`validate`: the scores and the forecast, beside what trained models reach."""

from functools import partial
from typing import Any, Unpack

import numpy as np

from graphprobe.data import SplitChoice
from graphprobe.diagnostics.forecast.estimates import borne_out
from graphprobe.diagnostics.forecast.run import forecast
from graphprobe.diagnostics.score.run import score
from graphprobe.errors import InputError, option, require_choice, require_count, require_extra
from graphprobe.features.components import STRUCTURAL
from graphprobe.io import ReadOptions, load
from graphprobe.models.fit import fit
from graphprobe.models.validate_result import Check, ComponentCheck, Validation
from graphprobe.results import Run
from graphprobe.tasks import TASKS, as_models_see


def validate(
    data: Any,
    task: str = "node",
    *,
    split: SplitChoice = "auto",
    metric: str | None = None,
    runs: int = 3,
    epochs: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    device: str = "cpu",
    **reading: Unpack[ReadOptions],
) -> Validation:
    """Forecast and score, then train an MLP, a GCN, GraphSAGE and NetInfoF_Act, and set their test figures alongside.

    The diagnostics see the first run's training and validation data. What is reached is the mean over the runs.
    """
    require_choice("task", task, TASKS)
    require_count("runs", runs, most=1000)
    require_count("epochs", epochs)
    require_count("seed", seed, least=0)
    require_extra("torch", "fit", "validate")
    graph = load(data, threads=threads, **reading)
    run, common = Run(graph), dict[str, Any](task=task, seed=seed, threads=threads, device=device)
    visible, first = as_models_see(graph, task, split, seed)
    expected = forecast(visible, split=first, metric=metric, **common)
    scores = score(visible, split=first, **common).components

    train = partial(fit, graph, split=split, metric=metric, runs=runs, **common)
    structure = train(components=STRUCTURAL)
    if np.isnan(structure.test):
        way_out = f"Use {option('split', 'none')}."
        raise InputError(f"The test part is empty or has one class, so nothing can be confirmed. {way_out}")
    trained = train(model=["gcn", "sage", *["mlp"] * (graph.features is not None)], epochs=epochs)
    gnn = max(trained.models[:2], key=lambda each: np.nan_to_num(each.validation))
    baseline = ("chance", trained.chance) if graph.features is None else ("mlp", trained.models[2].test)
    reached = {
        "features_only": baseline,
        "structure_only": ("netinfof", structure.test),
        "with_graph": (gnn.model, gnn.test),
        "gain": (f"{gnn.model} less {baseline[0]}", gnn.test - baseline[1]),
    }
    checks: dict[str, Any] = {}
    for name, each in expected.estimates.items():
        (model, value), (low, high) = reached[name], each.interval
        checks[name] = Check(each.estimate, each.interval, value, bool(low <= value <= high), model)
    components = {
        name: ComponentCheck(each.score, each.chance, each.usable, train(components=[name], paper=True).test)
        for name, each in scores.items()
    }
    pairs = np.array([(each.score, each.reached) for each in components.values()])
    return Validation(
        task=task,
        metric=trained.metric,
        chance=trained.chance,
        verdict=expected.verdict,
        confirmed=borne_out(expected.verdict, checks["gain"].reached),
        **checks,
        components=components,
        correlation=float(np.corrcoef(pairs.T)[0, 1]) if len(pairs) > 2 and np.ptp(pairs, axis=0).all() else None,
        models={each.model: each.test for each in trained.models},
        forecast=expected,
        **run.record(task=task, split=trained.settings["split"], runs=runs, epochs=epochs, seed=seed, device=device),
    )
