"""Label Influence Propagation (ICLR 2025): each label's loss is weighted by how much it helps the others."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from graphprobe.compute.backend import Backend
from graphprobe.diagnostics.labels.influence import label_pagerank, propagation_influence
from graphprobe.errors import InputError
from graphprobe.models.neural.batches import Batch
from graphprobe.models.neural.objectives import NodeNetwork
from graphprobe.tasks import LabelTask
from graphprobe.tasks.node_splits import mask_of

MOST_LABELS = 1000
_FIRST_MEASUREMENT = 4  # earlier gradients tell of the random heads, and little else
# Values in one layer's batch of gradients. Past its cache, a CPU loses more by batching than it gains.
_VALUES_AT_ONCE = {"cpu": 2**21, "cuda": 2**26}


@dataclass(frozen=True, eq=False)
class LabelInfluence:
    """Row a, column b. A label without a training node has NaN in the columns of `propagation` and `combined`."""

    classes: list
    weights: np.ndarray
    propagation: np.ndarray
    gradient: np.ndarray
    combined: np.ndarray

    @classmethod
    def of(cls, task: LabelTask, propagation: np.ndarray, gradient: np.ndarray) -> "LabelInfluence":
        absent = np.isnan(propagation.diagonal())
        defined = propagation[:, ~absent] if not absent.all() else np.zeros(1)
        combined = (propagation - defined.min()) / (np.ptp(defined) or 1) * gradient
        # A label with nothing to rank keeps its even share, so that its head still learns that it is rare.
        weights = np.where(absent, 1 / len(absent), label_pagerank(combined) * (1 - absent.mean()))
        return cls(task.classes.tolist(), weights, propagation, gradient, combined)


def training_influence(backend: Backend, task: LabelTask) -> np.ndarray:
    """The propagation influence of the training labels."""
    if len(task.classes) > MOST_LABELS:
        raise InputError(f"Label influence is limited to {MOST_LABELS:,} labels, and there are {len(task.classes):,}.")
    labels = task.labels.restrict(mask_of(task.graph.num_nodes, task.train))
    return propagation_influence(backend, task.graph.simple, labels).matrix


def gradient_cosines(network: NodeNetwork, batch: Batch, labels: Tensor) -> np.ndarray:
    """The cosine between the gradients of each two labels' losses on the shared encoder, without dropout."""
    network.eval()
    shared, rows = list(network.encoder.parameters()), network.encoder(batch)
    errors, heads = (network.head(rows).sigmoid() - labels).detach().T, network.head.weight.detach().T

    def gradient(error: Tensor, head: Tensor) -> Tensor:
        """A label's loss has the gradient error ⊗ head at the encoder's output."""
        parts = torch.autograd.grad(rows, shared, error[:, None] * head, retain_graph=True, allow_unused=True)
        return torch.cat([part.flatten() for part in parts if part is not None])

    machine, gradients = network.kit.machine, []
    sources = batch.layers[0].counts.shape[1] if batch.layers else len(rows)
    at_once = max(1, _VALUES_AT_ONCE[machine.device] // (sources * network.encoder.outputs))
    for chunk in zip(errors.split(at_once), heads.split(at_once), strict=True):
        machine.check_stopped()
        gradients.append(torch.vmap(gradient)(*chunk))
    directions = torch.nn.functional.normalize(torch.cat(gradients), eps=1e-30)
    return (directions @ directions.T).clamp(-1, 1).double().cpu().numpy()


class InfluenceTracker:
    """Called before each step. It measures the influences now and then, and may weight the losses by them.

    Near a minimum the labels' gradients must cancel, however alike the labels are. So the cosines are averaged over
    the measurements, each weighted by 1 / step. One costs half a step per label, so many labels make them rarer.
    """

    latest: LabelInfluence

    def __init__(self, network: NodeNetwork, propagation: np.ndarray, steps: int, reweight: bool) -> None:
        self._network, self._propagation, self._reweight = network, propagation, reweight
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
        self.latest = LabelInfluence.of(network.task, self._propagation, np.average(self._cosines, 0, self._shares))
        if self._reweight:
            network.label_weights = network.kit.machine.tensor(self.latest.weights * labels)
