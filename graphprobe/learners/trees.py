"""Gradient-boosted trees, by XGBoost, stopped early on validation."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from graphprobe.data.blocks import workers
from graphprobe.learners.problem import Problem, State

_SLOW_RATE, _FAST_RATE = 0.05, 0.3
_SLOW_UP_TO = 4000  # rows times outputs; with more, fewer and larger steps lose little
_FINE = {"grow_policy": "lossguide", "max_depth": 0, "max_leaves": 15, "subsample": 0.8}
_COARSE = {"max_depth": 6, "max_bin": 64}  # for many rows, where whole levels are quicker to grow
_ALL_BINS = 2**15  # over the columns; with few rows, the time goes on searching bins
_THREADED_FROM = 2e6  # below this, OpenMP's threads wait more than they work
_MOST_GRADIENTS = 2**24  # rows times outputs
_MOST_VALIDATION = 50_000
_BINNED_ROWS = 16_384  # finding the bins on all rows would take as long as growing the trees


@dataclass(frozen=True, eq=False)
class Trees:
    state: State  # XGBoost's own UBJSON, and each column's share of the gain

    @cached_property
    def _booster(self) -> Any:
        import xgboost

        return xgboost.Booster(model_file=bytearray(self.state["booster"]))

    @property
    def rounds(self) -> int:
        return self._booster.num_boosted_rounds()

    def predict(self, x: np.ndarray) -> np.ndarray:
        self._booster.set_param("nthread", _threads(x.size))
        given = self._booster.inplace_predict(x).reshape(len(x), -1)
        return np.hstack([1 - given, given]) if self.state["two_classes"] else given


def _threads(work: float) -> int:
    return workers() if work > _THREADED_FROM else 1


def fit_trees(problem: Problem, x: np.ndarray, val_x: np.ndarray) -> Trees:
    """`x` may hold NaN, which each split sends the way that suits it."""
    import xgboost

    random, outputs = np.random.default_rng([problem.seed, 21]), problem.outputs
    targets, val_targets = problem.train, problem.val
    if len(x) * outputs > _MOST_GRADIENTS:
        x, targets = _sample(random, _MOST_GRADIENTS // outputs, x, targets)
    if len(val_x) > _MOST_VALIDATION:
        val_x, val_targets = _sample(random, _MOST_VALIDATION, val_x, val_targets)
    rate = float(np.clip(_SLOW_RATE * (max(len(x), 800) * outputs / _SLOW_UP_TO) ** 0.5, _SLOW_RATE, _FAST_RATE))
    settings = {
        **_loss(problem),
        "learning_rate": rate,
        "max_bin": int(np.clip(_ALL_BINS // x.shape[1], 64, 256)),
        **(_FINE if len(x) <= _BINNED_ROWS else _COARSE),
        "colsample_bytree": 0.5 if x.shape[1] > 20 else 1,
        "seed": int(random.integers(2**31)),
        "nthread": _threads(x.size),
        "verbosity": 0,
    }
    shared = {"max_bin": settings["max_bin"], "nthread": settings["nthread"]}
    bins = xgboost.QuantileDMatrix(_spanning(x), **shared) if len(x) > _BINNED_ROWS else None
    train = xgboost.QuantileDMatrix(x, _label(problem, targets), ref=bins, **shared)
    val = xgboost.DMatrix(val_x, _label(problem, val_targets), nthread=settings["nthread"])
    booster = xgboost.train(
        settings,
        train,
        round(60 / rate),
        evals=[(val, "validation")],
        early_stopping_rounds=max(8, round(2 / rate)),
        verbose_eval=False,
    )
    booster = booster[: booster.best_iteration + 1]
    gains = np.zeros(x.shape[1])
    for name, gain in booster.get_score(importance_type="total_gain").items():
        gains[int(name[1:])] = np.sum(gain)
    state = {"booster": np.frombuffer(booster.save_raw("ubj"), np.uint8), "gains": gains / (gains.sum() or 1)}
    return Trees(state | {"two_classes": np.array(outputs < targets.shape[1])})


def _spanning(x: np.ndarray) -> np.ndarray:
    """A few rows, and each column's extremes, so that a rare value still gets a bin."""
    return np.vstack([x[:: 1 + 2 * len(x) // _BINNED_ROWS], np.fmin.reduce(x), np.fmax.reduce(x)])


def _sample(random: np.random.Generator, size: int, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows = np.sort(random.choice(len(x), size, replace=False))
    return x[rows], y[rows]


def _loss(problem: Problem) -> dict[str, Any]:
    if problem.objective == "number":
        return {"objective": "reg:squarederror", "min_child_weight": 8, "reg_lambda": 3}
    # A leaf's least weight is a sum of p(1 - p), which a few nodes of a rare class must be able to reach.
    leaves = {"min_child_weight": 0.05, "reg_lambda": 1, "max_delta_step": 3}
    if problem.objective == "classes" and problem.outputs > 1:
        return {"objective": "multi:softprob", "num_class": problem.outputs, **leaves}
    return {"objective": "binary:logistic", "base_score": _share(problem.train[:, -problem.outputs :]), **leaves}


def _share(targets: np.ndarray) -> float:
    return float((targets.sum(dtype=np.float64) + 0.5) / (targets.size + 1))


def _label(problem: Problem, targets: np.ndarray) -> np.ndarray:
    return targets.argmax(axis=1) if problem.objective == "classes" else targets
