"""The one training loop."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from graphprobe import progress
from graphprobe.models.neural.objectives import Network, NodeNetwork
from graphprobe.models.neural.optimiser import Optimiser

_LEAST_GAIN = 1e-3  # a smaller gain on validation is kept, but buys no more steps
_NEGLIGIBLE_ERROR = 1e-5
_LARGE = 15_000  # nodes, from which a full batch is costly enough, and its gradient exact enough, for orthogonal steps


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
            return cls(steps or 500, 28, 4, orthogonal=True)
        return cls(steps or slow * 500, slow * 48, 4)

    def checks_at(self, step: int) -> bool:
        """Twice as often at first, since with many features the best step may come and go within ten."""
        early = step < 4 * self.between_checks
        return step == self.steps or step % max(1, self.between_checks // (1 + early)) == 0


@dataclass(frozen=True)
class Trained:
    network: Network  # with the weights of its best step
    validation: float
    best_step: int
    steps: int


def train(
    network: Network, schedule: Schedule, description: str, before_step: Callable[[int], None] | None = None
) -> Trained:
    """Train until neither the metric nor the error improves on validation, and go back to the metric's best step."""
    optimiser, state = Optimiser(network, schedule.orthogonal), _copied_state(network)
    best, best_step, step = -np.inf, 0, 0
    value_to_beat, error_to_beat, last_gain = -np.inf, np.inf, 0
    with progress.stage(description, schedule.steps) as advance:
        while step < min(schedule.steps, last_gain + schedule.patience):
            if before_step is not None:
                before_step(step)
            optimiser.step()
            step += 1
            advance()
            if not schedule.checks_at(step):
                continue
            with torch.no_grad():
                value, error = network.eval().validate()
            if not np.isfinite(error):
                break
            if value >= best:
                best, best_step, state = value, step, _copied_state(network)
            if value > value_to_beat:
                value_to_beat, last_gain = value + _LEAST_GAIN, step
            if error < error_to_beat:
                error_to_beat, last_gain = error * (1 - _LEAST_GAIN) - _NEGLIGIBLE_ERROR, step
            optimiser.orthogonal &= last_gain == step  # from the first plateau on, Adam's own steps end higher
    network.eval().load_state_dict(state)
    return Trained(network, best, best_step, step)


def _copied_state(network: Network) -> dict[str, Tensor]:
    return {name: value.clone() for name, value in network.state_dict().items()}
