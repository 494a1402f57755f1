"""What a learner is asked: targets for the training and the validation rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, Protocol, TypeAlias

import numpy as np

Objective: TypeAlias = Literal["classes", "labels", "number"]
State: TypeAlias = Mapping[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Problem:
    """Targets are float32 rows: 0/1 for classes and label sets, or one standardised number. So are predictions."""

    objective: Objective
    train: np.ndarray
    val: np.ndarray
    score: Callable[[np.ndarray], float]  # of predictions for the validation rows; higher is better
    seed: int = 0

    @property
    def outputs(self) -> int:
        """How many functions must be learned. Of two classes, one tells the other."""
        return 1 if self.objective == "classes" and self.train.shape[1] == 2 else self.train.shape[1]


class Learner(Protocol):
    """A fitted learner. Its class makes it again from its `state`, whose arrays need no pickle."""

    @property
    def state(self) -> State: ...

    def predict(self, x: np.ndarray) -> np.ndarray: ...
