"""The one training loop."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from graphprobe import progress
from graphprobe.models.neural.objectives import Network

_LEAST_GAIN = 1e-3  # a smaller gain on validation is kept, but buys no more steps
_NEGLIGIBLE_ERROR = 1e-5


@dataclass(frozen=True)
class Schedule:
    """In optimiser steps, of which a full-batch epoch is one."""

    steps: int
    patience: int
    between_checks: int

    @classmethod
    def of(cls, network: Network, epochs: int | None) -> "Schedule":
        steps = None if epochs is None else epochs * network.steps_per_epoch
        if network.steps_per_epoch == 1:
            return cls(steps or 500, 48, 4)
        between = min(max(network.steps_per_epoch, 4), 25)
        return cls(steps or 2000, max(48, 6 * between), between)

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


class Adam:
    """torch's fused Adam, without the second that its optimiser class takes to import. Only matrices decay."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._groups: list[tuple[list[Tensor], tuple[list, ...], float]] = []
        for decays in (True, False):
            weights = [weight for weight in network.parameters() if (weight.ndim > 1) == decays]
            means, squares = ([torch.zeros_like(weight) for weight in weights] for _ in range(2))
            steps = [weight.new_zeros(()) for weight in weights]
            self._groups.append((weights, (means, squares, [], steps), network.kit.architecture.decay * decays))

    def step(self) -> None:
        network, rate = self._network, self._network.kit.architecture.learning_rate
        network.kit.machine.check_stopped()
        (network if network.training else network.train()).loss().backward()
        with torch.no_grad():
            for weights, state, decay in self._groups:
                gradients = [torch.zeros_like(weight) if weight.grad is None else weight.grad for weight in weights]
                fixed = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False, "maximize": False}
                adam(weights, gradients, *state, fused=True, lr=rate, weight_decay=decay, **fixed)
                for weight in weights:
                    weight.grad = None


def train(
    network: Network, schedule: Schedule, description: str, before_step: Callable[[int], None] | None = None
) -> Trained:
    """Train until neither the metric nor the error improves on validation, and go back to the metric's best step."""
    optimiser, state = Adam(network), _copied_state(network)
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
    network.eval().load_state_dict(state)
    return Trained(network, best, best_step, step)


def _copied_state(network: Network) -> dict[str, Tensor]:
    return {name: value.clone() for name, value in network.state_dict().items()}
