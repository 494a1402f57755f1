"""The one training loop."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from graphprobe import progress
from graphprobe.models.neural.objectives import Network, NodeNetwork
from graphprobe.models.neural.optimiser import Optimiser

_LEAST_GAIN = 1e-3  # a smaller gain on validation is kept, but buys no more steps
_NEGLIGIBLE_ERROR = 1e-5
_LARGE = 15_000  # nodes, from which a full batch is costly enough, and its gradient exact enough, for orthogonal steps
_PLATEAU = 8  # orthogonal steps without a gain


@dataclass(frozen=True)
class Schedule:
    """In optimiser steps, of which a full-batch epoch is one."""

    steps: int
    patience: int
    between_checks: int
    orthogonal: bool = False

    @classmethod
    def of(cls, network: Network, epochs: int | None) -> "Schedule":
        steps = None if epochs is None else epochs * network.steps_per_epoch
        slow = 2 if network.kit.architecture.batch_norm else 1  # these gain for long, and unevenly
        if network.steps_per_epoch > 1:
            between = min(max(network.steps_per_epoch, 4), 25)
            return cls(steps or 2000, slow * max(48, 6 * between), between)
        if slow == 1 and isinstance(network, NodeNetwork) and network.feeder.adjacency.num_nodes >= _LARGE:
            return cls(steps or 500, 24, 4, orthogonal=True)
        return cls(steps or slow * 500, slow * 48, 4)

    def checks_at(self, step: int) -> bool:
        """Twice as often at first, since with many features the best step may come and go within ten."""
        early = step < 4 * self.between_checks
        return step == self.steps or step % max(1, self.between_checks // (1 + early)) == 0


class Training:
    """Goes on until neither the metric nor the error improves on validation, and remembers the metric's best step."""

    def __init__(
        self, network: Network, schedule: Schedule, description: str, before_step: Callable[[int], None] | None = None
    ) -> None:
        self.network, self._schedule, self._description, self._before_step = network, schedule, description, before_step
        self.validation, self.best_step, self.steps = -np.inf, 0, 0
        self._optimiser, self._state = Optimiser(network, schedule.orthogonal), _copied_state(network)
        self._value_to_beat, self._error_to_beat, self._last_gain = -np.inf, np.inf, 0.0

    def audition(self) -> Self:
        """Far enough to compare architectures: orthogonal steps to their first plateau, and Adam's to the end."""
        self._run(_PLATEAU if self._schedule.orthogonal else self._schedule.patience)
        return self

    def finish(self) -> Self:
        """From a plateau on, Adam's own steps end higher. The network is left with the weights of its best step."""
        self._optimiser.orthogonal = False
        self._run(self._schedule.patience)
        self.network.eval().load_state_dict(self._state)
        return self

    def _run(self, patience: int) -> None:
        def goes_on() -> bool:
            return self.steps < min(self._schedule.steps, self._last_gain + patience)

        if not goes_on():
            return
        with progress.stage(self._description, self._schedule.steps - self.steps) as advance:
            while goes_on():
                if self._before_step is not None:
                    self._before_step(self.steps)
                self._optimiser.step()
                self.steps += 1
                advance()
                if self._schedule.checks_at(self.steps):
                    self._check()

    @torch.no_grad()
    def _check(self) -> None:
        value, error = self.network.eval().validate()
        if not np.isfinite(error):
            self._last_gain = -np.inf  # no patience would help
            return
        if value >= self.validation:
            self.validation, self.best_step, self._state = value, self.steps, _copied_state(self.network)
        if value > self._value_to_beat:
            self._value_to_beat, self._last_gain = value + _LEAST_GAIN, self.steps
        if error < self._error_to_beat:
            self._error_to_beat, self._last_gain = error * (1 - _LEAST_GAIN) - _NEGLIGIBLE_ERROR, self.steps


def _copied_state(network: Network) -> dict[str, Tensor]:
    return {name: value.clone() for name, value in network.state_dict().items()}
