"""Training labels alone and in pairs, to see whether LIP's two influences predict which pairs gain."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
import torch

from graphprobe import progress
from graphprobe.errors import InputError, option
from graphprobe.models.neural.lip import LabelInfluence
from graphprobe.models.neural.machine import Machine
from graphprobe.models.neural.objectives import NodeNetwork
from graphprobe.models.neural.optimiser import Optimiser
from graphprobe.tasks import LabelTask, metrics

MOST_LABELS = 16  # the commonest; they make 120 pairs
REPEATS = 2
_STEPS = 60
_CHECKED_STEPS = (30, 40, 50, 60)
_PERMUTATIONS = 1999


@dataclass(frozen=True)
class Correlation:
    r: float
    p: float  # two-sided, from shuffling the labels, since pairs that share one are not independent


@dataclass(frozen=True, eq=False)
class LabelPairs:
    classes: list
    alone: np.ndarray  # each label's average precision on validation when it is trained alone
    gains: np.ndarray  # row a, column b: what b gains from being trained with a
    correlations: dict[str, Correlation]  # of each influence with the gains
    repeatability: Correlation  # of the gains from one start with those from another


def paired_labels(task: LabelTask) -> np.ndarray:
    counts = task.train_labels.sum(axis=0) * task.val_labels.any(axis=0)
    chosen = np.sort(np.argsort(-counts, kind="stable")[: min(MOST_LABELS, np.count_nonzero(counts))])
    if len(chosen) < 3:
        asked = option("label_pairs", True)
        raise InputError(f"{asked} needs three labels with both training and validation nodes. Leave it out.")
    return chosen


def train_pairs(
    machine: Machine, start: Callable[[int], NodeNetwork], chosen: np.ndarray, influence: LabelInfluence
) -> LabelPairs:
    """`start(repeat)` is the same network at each call, with the same dropout to come: only the losses differ."""
    count = len(chosen)
    jobs = [(repeat, *pair) for repeat in range(REPEATS) for pair in combinations_with_replacement(range(count), 2)]
    precisions = np.empty((REPEATS, count, count))
    with progress.stage("Training labels in pairs", len(jobs)) as advance:

        def run(job: tuple[int, int, int]) -> None:
            repeat, a, b = job
            precisions[repeat, b, a], precisions[repeat, a, b] = _precisions(start(repeat), chosen[[a, b]])
            advance()

        machine.each(run, jobs)
    alone = precisions.diagonal(axis1=1, axis2=2)
    gains, among = precisions - alone[:, None], np.ix_(chosen, chosen)
    predictors = {name: getattr(influence, name)[among] for name in ("propagation", "gradient", "combined")}
    return LabelPairs(
        [influence.classes[label] for label in chosen],
        alone.mean(axis=0),
        gains.mean(axis=0),
        {name: correlation(matrix, gains.mean(axis=0)) for name, matrix in predictors.items()},
        correlation(*gains),
    )


def _precisions(network: NodeNetwork, labels: np.ndarray) -> np.ndarray:
    """Averaged over fixed steps: stopping at the best one would turn the validation noise into gains."""
    machine, optimiser, found = network.kit.machine, Optimiser(network), []
    network.label_weights = machine.tensor(np.isin(np.arange(len(network.label_weights)), labels))
    for step in range(1, _STEPS + 1):
        optimiser.step()
        if step in _CHECKED_STEPS:
            with torch.no_grad():
                probabilities = network.eval().validation_probabilities()
            ranked = metrics.rankings(network.task.val_matrix[:, labels], probabilities[:, labels])
            found.append([each.average_precision for each in ranked])
    return np.mean(found, axis=0)


def correlation(first: np.ndarray, second: np.ndarray) -> Correlation:
    """Pearson's, over the entries off the diagonal, with Mantel's test."""
    apart, random = ~np.eye(len(first), dtype=bool), np.random.default_rng(0)
    scale = first[apart].std() * second[apart].std()
    if not scale > 0:
        return Correlation(np.nan, np.nan)
    orders = np.vstack([np.arange(len(first)), np.argsort(random.random((_PERMUTATIONS, len(first))))])
    shuffled = first[orders[:, :, None], orders[:, None]][:, apart]
    values = shuffled @ (second[apart] - second[apart].mean()) / (apart.sum() * scale)
    return Correlation(float(values[0]), float(np.mean(np.abs(values) >= np.abs(values[0]) - 1e-12)))
