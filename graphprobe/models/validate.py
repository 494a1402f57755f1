"""`validate`: the scores and the forecast, beside what trained models reach."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, Unpack

import numpy as np

from graphprobe import progress
from graphprobe.data import SplitChoice
from graphprobe.diagnostics.forecast.estimates import Estimate, borne_out
from graphprobe.diagnostics.forecast.result import NETWORKS, SIDES, ForecastResult
from graphprobe.diagnostics.forecast.run import forecast
from graphprobe.diagnostics.score.run import score
from graphprobe.errors import InputError, option, require_choice, require_count, require_extra
from graphprobe.features.components import STRUCTURAL
from graphprobe.io import ReadOptions, load
from graphprobe.models.fit import fit
from graphprobe.models.result import FitResult
from graphprobe.models.validate_result import Check, ComponentCheck, Validation
from graphprobe.results import Run
from graphprobe.tasks import TASKS, as_models_see
from graphprobe.tasks.metrics import merit


class _Reached(NamedTuple):
    name: str
    test: float
    merit: float = 0  # on validation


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
    """Forecast and score, then train the models, and set their test figures alongside.

    The diagnostics see the first run's training and validation data. For nodes it needs torch.

    Parameters
    ----------
    data
        A `Graph`, or anything that `load` reads.
    task
        "node" to predict the nodes' target, or "link" to predict edges.
    split
        A stored split's number, "time" for earliest against latest, or "none" to draw one. By default the runs take the
        stored splits in turn, or draw their own if there are none.
    metric
        What to measure by, such as "average_precision", "mae" or "ndcg@10". Each kind of target has a default.
    runs
        Runs to average, each with its own seed and split.
    epochs
        The most epochs for each network.
    seed
        The same seed gives the same result, whatever `threads` is.
    threads
        How many cores to use; all by default.
    device
        "cpu", or "cuda" for a GPU.
    **reading
        The options of `load`.

    Returns
    -------
    Validation
        Each forecast beside the mean that the runs reached, and whether the verdict is `confirmed`.
    """
    require_choice("task", task, TASKS)
    require_count("runs", runs, most=1000)
    require_count("epochs", epochs)
    require_count("seed", seed, least=0)
    if task == "node":
        require_extra("torch", "fit", "validate")
    elif epochs is not None:
        progress.note(f"{option('epochs')} changes nothing here: no neural network is trained for links.")
    graph = load(data, threads=threads, **reading)
    run, common = Run(graph), dict[str, Any](task=task, seed=seed, threads=threads, device=device)
    visible, first = as_models_see(graph, task, split, seed)
    expected = forecast(visible, split=first, metric=metric, **common)
    scores = score(visible, split=first, **common).components

    train = partial(fit, graph, split=split, metric=metric, runs=runs, **common)
    structure = train(components=[*STRUCTURAL, *["pairs"] * (task == "link")])
    if np.isnan(structure.test):
        way_out = f"Use {option('split', 'none')}."
        raise InputError(f"The test part is empty or has one class, so nothing can be confirmed. {way_out}")
    if task == "link":
        fitted = {"auto": _train_links(train, structure)}
    else:
        fitted = {
            name: {side: _train(train, expected, name, side, epochs) for side in SIDES} for name in expected.models
        }
    reached = {
        name: {side: _best(each, structure.chance) for side, each in own.items()} for name, own in fitted.items()
    }
    bare, whole = (_best([each for own in fitted.values() for each in own[side]], structure.chance) for side in SIDES)
    gain = expected.sign * (whole.test - bare.test)
    summary = bare, _Reached("netinfof", structure.test), whole, _Reached(f"{whole.name} less {bare.name}", gain)
    checks: dict[str, Any] = {
        name: _check(estimate, each) for (name, estimate), each in zip(expected.estimates.items(), summary, strict=True)
    }
    components = {
        name: ComponentCheck(each.score, each.chance, each.usable, train(components=[name], paper=True).test)
        for name, each in scores.items()
    }
    pairs = np.array([(each.score, each.reached) for each in components.values()])
    return Validation(
        task=task,
        metric=expected.metric,
        chance=structure.chance,
        verdict=expected.verdict,
        confirmed=borne_out(expected.verdict, gain / expected.unit),
        **checks,
        components=components,
        correlation=float(np.corrcoef(pairs.T)[0, 1]) if len(pairs) > 2 and np.ptp(pairs, axis=0).all() else None,
        families={
            name: {side: _check(getattr(each, side), reached[name][side]) for side in SIDES}
            for name, each in expected.models.items()
        },
        models={each.name: each.test for own in fitted.values() for side in own.values() for each in side},
        forecast=expected,
        **run.record(task=task, split=structure.settings["split"], runs=runs, epochs=epochs, seed=seed, device=device),
    )


def _train(
    train: Callable[..., FitResult], forecast: ForecastResult, family: str, side: str, epochs: int | None
) -> list[_Reached]:
    """The family's models on this side. There is none where it would have nothing to learn from."""
    bare, options = side == SIDES[0], dict[str, Any](model=family)
    if bare and not forecast.graph.features:
        return []
    if family == "network":
        options = {"model": NETWORKS[side], "epochs": epochs}
    elif bare:
        options["no_graph"] = True
    ending = "_without_graph" * ("no_graph" in options)
    return [
        _Reached(each.model + ending, each.test, merit(forecast.metric, each.validation))
        for each in train(**options).models
    ]


def _train_links(train: Callable[..., FitResult], structure: FitResult) -> dict[str, list[_Reached]]:
    """Without the graph stands the better, in the test, of popularity and a linear model on the features."""
    auto = train(model="auto")
    floors = {"popularity": auto.popularity or 0.0}
    if structure.graph.features:
        floors["features"] = train(components="features").test
    bare = [_Reached(name, test, test) for name, test in floors.items()]
    return dict(zip(SIDES, (bare, [_Reached("auto", auto.test)]), strict=True))


def _best(models: Sequence[_Reached], chance: float) -> _Reached:
    return max(models, key=lambda each: each.merit, default=_Reached("chance", chance))


def _check(expected: Estimate, reached: _Reached) -> Check:
    low, high = expected.interval
    return Check(expected.estimate, expected.interval, reached.test, bool(low <= reached.test <= high), reached.name)
