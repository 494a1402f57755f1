"""Label Influence Propagation (ICLR 2025): each label's loss is weighted by how much it helps the others."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from graphprobe.compute.backend import Backend
from graphprobe.diagnostics.labels.influence import label_pagerank, propagation_influence
from graphprobe.errors import InputError
from graphprobe.models.neural.batches import Batch
from graphprobe.models.neural.objectives import NodeNetwork
from graphprobe.tasks import LabelTask
from graphprobe.tasks.node_splits import mask_of

MOST_LABELS = 1000
_FIRST_MEASUREMENT = 4  # earlier gradients tell of heads that have learnt nothing yet


@dataclass(frozen=True, eq=False)
class LabelInfluence:
    """Row a, column b. A label without a training node has NaN in the columns of `propagation` and `combined`."""

    classes: list
    weights: np.ndarray
    propagation: np.ndarray
    gradient: np.ndarray
    combined: np.ndarray

    @classmethod
    def of(cls, task: LabelTask, propagation: np.ndarray, gradient: np.ndarray, temperature: float) -> "LabelInfluence":
        absent = np.isnan(propagation.diagonal())
        defined = propagation[:, ~absent] if not absent.all() else np.zeros(1)
        combined = (propagation - defined.min()) / (np.ptp(defined) or 1) * gradient
        # A label with nothing to rank keeps its even share, so that its head still learns that it is rare.
        weights = np.where(absent, 1 / len(absent), label_pagerank(combined / temperature) * (1 - absent.mean()))
        return cls(task.classes.tolist(), weights, propagation, gradient, combined)


def training_influence(backend: Backend, task: LabelTask) -> np.ndarray:
    """The propagation influence of the training labels."""
    if len(task.classes) > MOST_LABELS:
        raise InputError(f"Label influence is limited to {MOST_LABELS:,} labels, and there are {len(task.classes):,}.")
    labels = task.labels.restrict(mask_of(task.graph.num_nodes, task.train))
    return propagation_influence(backend, task.graph.simple, labels).matrix


def gradient_cosines(network: NodeNetwork, batch: Batch, labels: Tensor) -> np.ndarray:
    """For two labels' losses, the cosines of their gradients, summed over the encoder's parameters. No dropout."""
    network.eval()
    shared, rows = list(network.encoder.parameters()), network.encoder(batch)
    logits = network.head(rows).detach().requires_grad_()
    [errors] = torch.autograd.grad(network.label_losses(logits, labels).sum(), logits)
    directions = []
    for error, head in zip(errors.T, network.head.weight.detach().T, strict=True):
        network.kit.machine.check_stopped()
        # A label's loss has the gradient error ⊗ head at the encoder's output.
        parts = torch.autograd.grad(rows, shared, error[:, None] * head, retain_graph=True, materialize_grads=True)
        directions.append(torch.cat([normalize(part.flatten(), dim=0, eps=1e-15) for part in parts]))
    stacked = torch.stack(directions)
    return (stacked @ stacked.T).fill_diagonal_(0).double().cpu().numpy()  # no label votes for itself


class InfluenceTracker:
    """Called before each step. It measures the influences now and then, and may weight the losses by them.

    Near a minimum the labels' gradients must cancel, however alike the labels are. So the cosines are averaged over
    the measurements, each weighted by 1 / step. One costs half a step per label, so many labels make them rarer.
    """

    latest: LabelInfluence

    def __init__(self, network: NodeNetwork, propagation: np.ndarray, steps: int, reweight: bool) -> None:
        self._network, self._propagation, self._reweight = network, propagation, reweight
        if reweight:
            network.balanced = True
            network.head.weight.data.zero_()  # or the angles between random heads would pass for those between labels
        self._due = min(_FIRST_MEASUREMENT, steps - 1)
        self._cosines: list[np.ndarray] = []
        self._shares: list[float] = []

    def __call__(self, step: int) -> None:
        if step != self._due:
            return
        network, labels = self._network, len(self._propagation)
        self._due += max(step, 2 * labels)
        self._cosines.append(gradient_cosines(network, *next(network.examples)))
        self._shares.append(1 / max(step, 1))
        assert isinstance(network.task, LabelTask)
        gradient = np.average(self._cosines, 0, self._shares)
        self.latest = LabelInfluence.of(network.task, self._propagation, gradient, network.kit.architecture.temperature)
        if self._reweight:
            network.label_weights = network.kit.machine.tensor(self.latest.weights * labels)
