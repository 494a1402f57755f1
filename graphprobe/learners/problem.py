"""What a learner is asked: targets for the training and the validation rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np

State: TypeAlias = Mapping[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Problem:
    """Targets are float32 rows: 0/1 for classes and label sets, or one standardised number. So are predictions."""

    objective: str  # exclusive "classes", independent "labels", or a "number"
    train: np.ndarray
    val: np.ndarray
    score: Callable[[np.ndarray], float]  # of predictions for the validation rows; higher is better
    seed: int = 0
    weights: np.ndarray | None = None  # of the training rows, where they are an uneven sample
    val_weights: np.ndarray | None = None

    @property
    def outputs(self) -> int:
        """How many functions must be learned. Of two classes, one tells the other."""
        return 1 if self.objective == "classes" and self.train.shape[1] == 2 else self.train.shape[1]

    @property
    def shares(self) -> np.ndarray:
        return shares_of(self.train, self.weights)


def shares_of(targets: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Each target's mean, which is never quite 0 or 1."""
    weights = np.ones(len(targets)) if weights is None else weights.astype(np.float64)
    return ((np.einsum("i,ij->j", weights, targets) + 0.5) / (weights.sum() + 1)).astype(np.float32)


class Learner(Protocol):
    """A fitted learner. Its class makes it again from its `state`, whose arrays need no pickle."""

    @property
    def state(self) -> State: ...

    def predict(self, x: np.ndarray) -> np.ndarray: ...
