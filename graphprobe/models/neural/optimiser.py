"""One step of training."""

import torch
from torch import Tensor
from torch.optim.adam import adam

from graphprobe.models.neural.objectives import Network

_BOLDER = 3  # the length of an orthogonal step, in Adam's
_LOOK_AHEAD = 0.2  # the latest gradient's share of its direction, beside the momentum
_FAINT = 1e-6  # a direction with less than this share of the strongest one's energy is not raised to its size


class Optimiser:
    """torch's fused Adam, without the second that its optimiser class takes to import. Only matrices decay.

    While `orthogonal`, a matrix moves as in Muon: along the momentum with its singular values made equal, so that
    faint patterns are learnt as fast as strong ones.
    """

    def __init__(self, network: Network, orthogonal: bool = False) -> None:
        self._network, self.orthogonal = network, orthogonal
        self._groups: list[tuple[bool, list[Tensor], tuple[list, ...]]] = []
        for matrices in (True, False):
            weights = [weight for weight in network.parameters() if (weight.ndim > 1) == matrices]
            means, squares = ([torch.zeros_like(weight) for weight in weights] for _ in range(2))
            self._groups.append((matrices, weights, (means, squares, [], [each.new_zeros(()) for each in weights])))

    def step(self) -> None:
        network, rate = self._network, self._network.kit.architecture.learning_rate
        network.kit.machine.check_stopped()
        (network if network.training else network.train()).loss().backward()
        with torch.no_grad():
            for matrices, weights, state in self._groups:
                gradients = [torch.zeros_like(weight) if weight.grad is None else weight.grad for weight in weights]
                decay = network.kit.architecture.decay * matrices
                fixed = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False, "maximize": False}
                starts = [weight.clone() for weight in weights if matrices and self.orthogonal]
                adam(weights, gradients, *state, fused=True, lr=rate, weight_decay=decay, **fixed)
                for weight, start, mean, gradient in zip(weights, starts, state[0], gradients, strict=False):
                    length = _BOLDER * (weight - start).norm() / min(weight.shape) ** 0.5
                    direction = orthogonalised(mean.lerp(gradient + decay * start, _LOOK_AHEAD))
                    weight.copy_(start - length * direction)
                for weight in weights:
                    weight.grad = None


def orthogonalised(matrix: Tensor) -> Tensor:
    """U Vᵀ of the singular value decomposition, by way of the smaller Gram matrix."""
    if len(matrix) < matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / matrix.abs().max().clamp(min=1e-30)
    energies, vectors = torch.linalg.eigh((matrix.T @ matrix).nan_to_num_().double())
    scales = (energies.clamp(min=0) + _FAINT * energies[-1].clamp(min=1)).rsqrt()
    return matrix @ ((vectors * scales) @ vectors.T).float()
