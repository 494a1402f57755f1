"""Boosted trees that mend a linear model's logits, as far as that helps on rows that they have not seen."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from graphprobe.data.blocks import in_threads

# From logits to the loss, its gradient and its curvature.
Loss: TypeAlias = Callable[[np.ndarray], tuple[float, np.ndarray, np.ndarray]]

_SETTINGS = {"max_depth": 4, "learning_rate": 0.25, "reg_lambda": 20, "min_child_weight": 5}
_BINS, _MOST_ROUNDS, _PATIENCE = 32, 60, 5
_LEAST_GAIN = 0.002  # of the loss; for less, trees are not worth their time


@dataclass(frozen=True, eq=False)
class Mending:
    """The mean of two sets of trees, each grown on half the rows. With none, it adds nothing."""

    boosters: list[np.ndarray]  # XGBoost's own UBJSON

    @cached_property
    def _loaded(self) -> list[Any]:
        import xgboost

        return [xgboost.Booster({"nthread": 1}, model_file=bytearray(each)) for each in self.boosters]

    def __call__(self, columns: np.ndarray, logits: np.ndarray) -> np.ndarray:
        if not self.boosters or not len(logits):
            return logits
        rows = _rows(columns, logits)
        return logits + np.mean([each.inplace_predict(rows, predict_type="margin") for each in self._loaded], axis=0)


def _rows(columns: np.ndarray, logits: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.vstack([columns, logits], dtype=np.float32).T)


def mend(
    columns: np.ndarray, logits: np.ndarray, first_half: np.ndarray, loss_of: Callable[[np.ndarray], Loss]
) -> tuple[Mending, np.ndarray]:
    """The trees, and each row's logit by those of the other half. `loss_of` gives the loss on a mask of rows."""
    if first_half.all() or not first_half.any():
        return Mending([]), logits
    import xgboost

    rows, halves = _rows(columns, logits), [first_half, ~first_half]
    settings = _SETTINGS | {"max_bin": _BINS, "base_score": 0, "nthread": 1, "verbosity": 0}
    own, start, losses = [rows[half] for half in halves], [logits[half] for half in halves], list(map(loss_of, halves))
    data = in_threads(lambda each: xgboost.QuantileDMatrix(each, max_bin=_BINS, nthread=1), own)
    boosters = [xgboost.Booster(settings, [each]) for each in data]
    seen, unseen = list(start), list(start)
    best = sum(loss(each)[0] for loss, each in zip(losses, start, strict=True)) * (1 - _LEAST_GAIN)
    rounds, kept = 0, start

    def grow(side: int) -> float:
        booster, other, last = boosters[side], 1 - side, (done, done + 1)
        _, gradient, curvature = losses[side](seen[side])
        booster.boost(data[side], done, grad=gradient, hess=curvature)
        seen[side] = start[side] + booster.predict(data[side], output_margin=True)
        unseen[other] = unseen[other] + booster.inplace_predict(own[other], iteration_range=last, predict_type="margin")
        return losses[other](unseen[other])[0]

    for done in range(_MOST_ROUNDS):
        if (loss := sum(in_threads(grow, [0, 1]))) < best:
            best, rounds, kept = loss, done + 1, list(unseen)
        elif done >= rounds + _PATIENCE:
            break
    held_out = logits.copy()
    held_out[halves[0]], held_out[halves[1]] = kept
    return Mending([np.frombuffer(each[:rounds].save_raw("ubj"), np.uint8) for each in boosters if rounds]), held_out
