"""A score for any pair, learnt by telling held-out links from their negatives."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from graphprobe.data.blocks import in_blocks
from graphprobe.features.links.evidence import Evidence
from graphprobe.features.stacking import stack
from graphprobe.learners.links.scales import Scales
from graphprobe.learners.links.trees import Loss, Mending, mend
from graphprobe.tasks import LinkTask

_PAIRS_AT_ONCE = 2**14


@dataclass(frozen=True, eq=False)
class PairScorer:
    scales: Scales
    weights: np.ndarray  # the last is the bias
    trees: Mending

    def scores(self, evidence: Evidence, pairs: np.ndarray) -> np.ndarray:
        def logits(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
            columns = self.scales(evidence, evidence.at(sources, targets))
            return self.trees(columns, self.weights[:-1] @ columns + self.weights[-1])

        return by_source(evidence, pairs, logits) if len(pairs) else np.empty(0, np.float32)


def by_source(
    evidence: Evidence, pairs: np.ndarray, function: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> np.ndarray:
    """`function(sources, targets)` over blocks of the pairs, which run along the last axis of what it returns.

    Without a direction, the busier end is the source, so the order of the ends does not matter.
    """
    if evidence.links.symmetric:
        pairs = np.sort(pairs, axis=1)
        degrees = evidence.links.simple.degrees[pairs]
        pairs = np.where(degrees[:, :1] >= degrees[:, 1:], pairs, pairs[:, ::-1])
    order = np.argsort(pairs[:, 0], kind="stable")
    sources, targets = np.ascontiguousarray(pairs[order].T, np.int32)
    found = np.concatenate(in_blocks(lambda own: function(sources[own], targets[own]), len(pairs), _PAIRS_AT_ONCE), -1)
    found[..., order] = found.copy()
    return found


def pair_groups(task: LinkTask) -> np.ndarray:
    """A number for each validation pair. By time, a source's pairs share theirs.

    A few sources may hold most of a period's links. A fit that has seen which would be right for that period alone.
    """
    if task.split != "time":
        return np.arange(len(task.val_pairs))
    return np.random.default_rng([task.seed, 19]).permutation(task.graph.num_nodes)[task.val_pairs[:, 0]]


def fit_pair_scorer(
    scales: Scales, columns: np.ndarray, linked: np.ndarray, groups: np.ndarray
) -> tuple[PairScorer, np.ndarray]:
    """The scorer, and each pair's logit from fits that left its group out."""

    def loss_of(rows: np.ndarray) -> Loss:
        def loss(logits: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
            chances = (1 + np.tanh(logits / 2)) / 2
            misses = np.where(linked[rows], 1 - chances, chances)
            return -float(np.log(1 - misses + 1e-7).sum()), chances - linked[rows], chances * (1 - chances)

        return loss

    linear = stack(columns.T, linked, groups)
    trees, held_out = mend(columns, linear.held_out, groups % 2 == 0, loss_of)
    return PairScorer(scales, np.append(linear.weights, linear.bias).astype(np.float32), trees), held_out
