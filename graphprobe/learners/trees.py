"""Gradient-boosted trees, by XGBoost, stopped early on validation."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import entr, logit

from graphprobe.data.blocks import workers
from graphprobe.learners.problem import Problem, State, shares_of
from graphprobe.learners.sampling import sample_of

_SLOW_RATE, _FAST_RATE = 0.05, 0.3
_SLOW_UP_TO = 4000  # rows times outputs; with more, fewer and larger steps lose little
_EVEN_ROUNDS = 50  # trees that need more have a strong signal, and the steps then grow
_FINE = {"grow_policy": "lossguide", "max_depth": 0, "max_leaves": 15, "subsample": 0.8}
_COARSE = {"max_depth": 6, "max_bin": 64}  # for many rows, where whole levels are quicker to grow
_ALL_BINS = 2**15  # over the columns and outputs; with few rows, the time goes on searching bins
_MANY_COLUMNS = 1000  # over the outputs
MOST_OUTPUTS = 128  # each has trees of its own; more would take hours, and do worse than the kernel
_THREADED_FROM = 2e6  # below this, OpenMP's threads wait more than they work
_MOST_GRADIENTS = 2**24  # rows times outputs
_MOST_VALIDATION = 50_000
_LEAST_GAIN = 2e-3  # of the loss of guessing; on classes that separate, the loss would go on falling for ever
_BINNED_ROWS = 16_384  # finding the bins on all rows would take as long as growing the trees


@dataclass(frozen=True, eq=False)
class Trees:
    state: State  # XGBoost's own UBJSON, each column's share of the gain, and the margins to start from

    @cached_property
    def _booster(self) -> Any:
        import xgboost

        return xgboost.Booster(model_file=bytearray(self.state["booster"]))

    @property
    def rounds(self) -> int:
        return self._booster.num_boosted_rounds()

    def predict(self, x: np.ndarray) -> np.ndarray:
        self._booster.set_param("nthread", _threads(x.size))
        start = np.tile(self.state["start"], (len(x), 1)) if "start" in self.state else None
        given = self._booster.inplace_predict(x, base_margin=start).reshape(len(x), -1)
        return np.hstack([1 - given, given]) if self.state["two_classes"] else given


def _threads(work: float) -> int:
    return workers() if work > _THREADED_FROM else 1


def fit_trees(problem: Problem, x: np.ndarray, val_x: np.ndarray) -> Trees:
    """`x` may hold NaN, which each split sends the way that suits it."""
    import xgboost

    random, outputs = np.random.default_rng([problem.seed, 21]), problem.outputs
    rows = sample_of(problem.train, problem.objective, _MOST_GRADIENTS // outputs, random).rows
    val_rows, val_weights = sample_of(problem.val, problem.objective, _MOST_VALIDATION, random, problem.val_weights)
    x, targets, val_x, val_targets = x[rows], problem.train[rows], val_x[val_rows], problem.val[val_rows]
    rate = float(np.clip(_SLOW_RATE * (max(len(x), 800) * outputs / _SLOW_UP_TO) ** 0.5, _SLOW_RATE, _FAST_RATE))
    settings = {
        **_loss(problem),
        "learning_rate": rate,
        "max_bin": int(np.clip(_ALL_BINS // (x.shape[1] * outputs), 32, 256)),
        **(_FINE if len(x) <= _BINNED_ROWS else _COARSE),
        "colsample_bytree": 1 if x.shape[1] <= 20 else 0.5 if x.shape[1] * outputs <= _MANY_COLUMNS else 0.25,
        "seed": int(random.integers(2**31)),
        "nthread": _threads(x.size),
        "verbosity": 0,
    }
    shared = {"max_bin": settings["max_bin"], "nthread": settings["nthread"]}
    bins = xgboost.QuantileDMatrix(_spanning(x), **shared) if len(x) > _BINNED_ROWS else None
    # Training starts from the sample's shares and predictions from the true ones, which makes up for an uneven sample.
    start, sample_start = (_margins(problem, shares) for shares in (problem.shares, shares_of(targets)))
    train = xgboost.QuantileDMatrix(
        x, _label(problem, targets), base_margin=np.tile(sample_start, (len(x), 1)), ref=bins, **shared
    )
    val = xgboost.DMatrix(val_x, _label(problem, val_targets), weight=val_weights, nthread=settings["nthread"])
    val.set_base_margin(np.tile(start, (len(val_x), 1)))
    history: dict[str, Any] = {}
    callbacks = [
        xgboost.callback.LearningRateScheduler(lambda done: min(_FAST_RATE, rate * max(1, done / _EVEN_ROUNDS))),
        xgboost.callback.EarlyStopping(rounds=max(8, round(2 / rate)), min_delta=_least_gain(problem)),
    ]
    watched: dict[str, Any] = {"evals": [(val, "val")], "evals_result": history, "verbose_eval": False}
    booster = xgboost.train(settings, train, round(60 / rate), callbacks=callbacks, **watched)
    (losses,) = history["val"].values()
    booster = booster[: int(np.argmin(losses)) + 1]
    gains = np.zeros(x.shape[1])
    for name, gain in booster.get_score(importance_type="total_gain").items():
        gains[int(name[1:])] = np.sum(gain)
    state = {"booster": np.frombuffer(booster.save_raw("ubj"), np.uint8), "gains": gains / (gains.sum() or 1)}
    return Trees(state | {"start": start, "two_classes": np.array(outputs < targets.shape[1])})


def _spanning(x: np.ndarray) -> np.ndarray:
    """A few rows, and each column's extremes, so that a rare value still gets a bin."""
    return np.vstack([x[:: 1 + 2 * len(x) // _BINNED_ROWS], np.fmin.reduce(x), np.fmax.reduce(x)])


def _margins(problem: Problem, shares: np.ndarray) -> np.ndarray:
    if problem.objective == "number":
        return np.zeros(1, np.float32)
    is_softmax = problem.objective == "classes" and problem.outputs > 1
    return np.log(shares) if is_softmax else logit(shares[-problem.outputs :])


def _least_gain(problem: Problem) -> float:
    if problem.objective == "number":
        return 0
    shares = problem.shares
    guessing = entr(shares).sum() if problem.objective == "classes" else np.mean(entr(shares) + entr(1 - shares))
    return _LEAST_GAIN * float(guessing)


def _loss(problem: Problem) -> dict[str, Any]:
    if problem.objective == "number":
        return {"objective": "reg:squarederror", "min_child_weight": 8, "reg_lambda": 3}
    # A leaf's least weight is a sum of p(1 - p), which a few nodes of a rare class must be able to reach.
    leaves = {"min_child_weight": 0.05, "reg_lambda": 1, "max_delta_step": 3}
    if problem.objective == "classes" and problem.outputs > 1:
        return {"objective": "multi:softprob", "num_class": problem.outputs, **leaves}
    return {"objective": "binary:logistic", **leaves}


def _label(problem: Problem, targets: np.ndarray) -> np.ndarray:
    return targets.argmax(axis=1) if problem.objective == "classes" else targets
