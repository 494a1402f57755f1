"""What every task has, and the answers that are kept from it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from graphprobe.data import Graph


@dataclass(frozen=True, eq=False)
class Task(ABC):
    """A target, its metric and its split. It holds nothing of the test part but its size, so nothing can peek."""

    kind: ClassVar[str]  # as the option `task` names it

    graph: Graph  # as `without_answers` leaves it, and without held-out edges
    metric: str
    split: int | str | None  # a stored split's number, "time", or "stored" for edges; None if it was drawn
    seed: int
    test_size: int

    @abstractmethod
    def score(self, predictions: np.ndarray) -> float:
        """How good predictions for the validation part are, by the metric. Higher is better, and it is never NaN."""


@dataclass(frozen=True, eq=False)
class Evaluation:
    """NaN stands for undefined. `metrics` are those of the test part, the headline first."""

    validation: float
    chance: float
    metrics: Mapping[str, float]
    per_label: Mapping[Any, Mapping[str, float]] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)  # what the figures rest on, such as a threshold
    popularity: Mapping[str, float] = field(default_factory=dict)  # links: the same metrics, from degrees alone

    @property
    def test(self) -> float:
        return next(iter(self.metrics.values()))


class Answers(ABC):
    """The test part of a task. Predictions have a row for every node, or a score for each of the task's `pairs`."""

    @abstractmethod
    def evaluate(self, predictions: np.ndarray) -> Evaluation: ...

    @abstractmethod
    def columns(self, predictions: np.ndarray) -> dict[str, np.ndarray]:
        """The predictions under the user's ids."""


def without_answers(graph: Graph) -> Graph:
    """The graph without its targets, its splits, and the files that hold them."""
    return replace(graph, labels=None, numbers=None, splits=None, edge_split=None, files=())
