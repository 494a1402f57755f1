"""The homophily measures, their chance levels and their reading, from counts of edge ends.

Chance is the same graph rewired at random, with each node keeping its class and its number of labelled neighbours.
Where a few nodes hold most of the edge ends, shuffles of the labels correct it and check each finding.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from graphprobe.diagnostics.labels.shuffles import Figures, Shuffled
from graphprobe.diagnostics.labels.tables import ratio

_STRONG, _WEAK = 0.3, 0.05  # of adjusted homophily
_WEAK_UNBIASED = 0.15  # rare labels that meet twice as often as by chance reach this, while adjusted stays near 0
_INFORMATIVE = 0.03  # of label informativeness, beyond chance and beyond what homophily explains
_NOISE = 3  # standard errors that an effect must exceed
_PLAIN_EFFECT = 0.5  # standard errors mean little with so few edges that they ask for more
_LARGE_MEAN = 30


@dataclass(frozen=True, eq=False)
class EdgeCounts:
    """Counts over the edges with two labelled ends, taken in both directions.

    Each row is one division of the nodes into classes: single-label data has one, and multi-label data one per
    label, into those with it and those without.
    """

    nodes: np.ndarray  # (rows, classes): labelled nodes
    linked: np.ndarray  # (rows, classes): those with a labelled neighbour
    ends: np.ndarray  # (rows, classes): edge ends
    alike: np.ndarray  # (rows, classes): edge ends whose other end has the same class
    pairs: np.ndarray  # (rows, any): the entries of the class-pair matrix; zeros may be left out
    agreement: np.ndarray  # (rows,): the sum over nodes of the share of neighbours with the node's class


@dataclass(frozen=True, eq=False)
class Measured:
    """One value per row of the counts; NaN where it is undefined."""

    values: Figures
    chance: Figures
    ends: np.ndarray

    @property
    def excess(self) -> Figures:
        return {name: value - self.chance[name] for name, value in self.values.items()}


def measure(counts: EdgeCounts) -> Measured:
    ends = counts.ends.sum(axis=1)
    p, diagonal = ratio(counts.ends, ends[:, None]), ratio(counts.alike, ends[:, None])
    h, random_h = ratio(counts.alike.sum(axis=1), ends), (p**2).sum(axis=1)
    mixed = np.where(np.count_nonzero(counts.ends, axis=1) > 1, 1.0, np.nan)
    sizes = ratio(counts.nodes, counts.nodes.sum(axis=1, keepdims=True))
    linked = counts.linked.sum(axis=1)
    entropy = entropy_of(p) * mixed
    s = np.sqrt(diagonal).sum(axis=1) ** 2

    def class_insensitive(shares: np.ndarray) -> np.ndarray:
        excess = np.fmax(shares - sizes, 0).sum(axis=1)  # a class without edges adds nothing
        return ratio(excess, (np.count_nonzero(counts.nodes, axis=1) - 1) * (ends > 0))

    values = {
        "edge": h,
        "node": ratio(counts.agreement, linked),
        "class_insensitive": class_insensitive(ratio(counts.alike, counts.ends)),
        "adjusted": (h - random_h) / ((1 - random_h) * mixed),
        "unbiased": (s - 1) / ((s + 1 - 2 * h) * mixed),
        "label_informativeness": (2 - entropy_of(ratio(counts.pairs, ends[:, None])) / entropy).clip(0, 1),
    }
    chance = {
        "edge": random_h,
        "node": ratio((counts.linked * p).sum(axis=1), linked),
        "class_insensitive": class_insensitive(p),
        "adjusted": 0 * mixed,
        "unbiased": 0 * mixed,
        "label_informativeness": (_random_information(counts.ends) / entropy).clip(0, 1),
    }
    return Measured(values, chance, counts.ends)


def entropy_of(shares: np.ndarray) -> np.ndarray:
    return -(shares * np.log(np.where(shares > 0, shares, 1))).sum(axis=1)


def _random_information(ends: np.ndarray) -> np.ndarray:
    """The mutual information of an edge's two classes that random wiring gives, as a finite sample never gives 0.

    The count of edges between two classes is taken as Poisson. Fixed degrees leave C(C − 1)/2 of the C(C + 1)/2
    counts free.
    """
    classes, total = np.count_nonzero(ends, axis=1), np.maximum(ends.sum(axis=1), 1)
    size, repeats = ends.astype(np.float64), np.ones(ends.shape)
    if len(ends) == 1:  # classes of nearly the same size go together, so that the work is not quadratic in them
        used = ends[ends > 0]
        group = np.unique(np.rint(8 * np.log2(used)), return_inverse=True)[1]
        repeats = np.bincount(group)[None].astype(np.float64)
        size = np.bincount(group, used)[None] / repeats
    means = size[:, :, None] * size[:, None, :] / total[:, None, None]
    own = means.diagonal(axis1=1, axis2=2)
    across = (repeats[:, :, None] * repeats[:, None, :] * _poisson_excess(means)).sum(axis=(1, 2)) / 2
    within = (repeats * (_poisson_excess(own / 2) - _poisson_excess(own) / 2)).sum(axis=1)
    return (across + within) * (classes - 1) / (classes + 1) / (total / 2)


def _poisson_excess(mean: np.ndarray) -> np.ndarray:
    """E[X log X] − λ log λ for X ~ Poisson(λ), which is λ (E[log(X + 1)] − log λ) and tends to 1/2."""
    exact = mean * (np.interp(mean, *_mean_logs()) - np.log(np.where(mean > 0, mean, 1)))
    return np.where(mean < _LARGE_MEAN, exact, 0.5)


@cache
def _mean_logs() -> tuple[np.ndarray, np.ndarray]:
    means, logs = np.geomspace(1e-4, _LARGE_MEAN, 400), np.log(np.arange(1, 3 * _LARGE_MEAN))
    log_factorials = np.cumsum(logs) - logs
    return means, np.exp(np.outer(np.log(means), np.arange(len(logs))) - means[:, None] - log_factorials) @ logs


def verdicts(measured: Measured, shuffled: Shuffled | None = None) -> np.ndarray:
    values, chance, total = measured.values, measured.chance, measured.ends.sum(axis=1)
    p, edges = ratio(measured.ends, total[:, None]), np.maximum(total / 2, 1)
    entropy = np.where(np.isnan(values["adjusted"]), np.nan, entropy_of(p))
    adjusted, random_h = values["adjusted"], chance["edge"]
    variance = (random_h + random_h**2 - 2 * (p**3).sum(axis=1)).clip(0) / edges
    # An error below one edge would let a single edge inside a rare class pass for a finding.
    noise = np.minimum(_NOISE * ratio(np.maximum(np.sqrt(variance), 1 / edges), 1 - random_h), _PLAIN_EFFECT)
    alike = (adjusted >= noise) & ((adjusted >= _WEAK) | (values["unbiased"] >= _WEAK_UNBIASED))
    unlike = adjusted <= -np.maximum(noise, _WEAK)

    # What label informativeness would be if edges kept to their class at this rate, and were otherwise random.
    kept = adjusted.clip(0, 1)[:, None]
    same = kept * p + (1 - kept) * p**2
    rest = (1 - kept) * (1 - random_h[:, None]) * np.log(np.where(kept < 1, 1 - kept, 1))
    explained = ((same * np.log(np.where(same > 0, ratio(same, p**2), 1))).sum(axis=1) + rest[:, 0]) / entropy
    floor = chance["label_informativeness"]
    bar = np.clip(_NOISE * np.sqrt(floor / (edges * entropy)), _INFORMATIVE, _PLAIN_EFFECT)
    informative = values["label_informativeness"] - floor - explained >= bar
    if shuffled is not None:
        alike, unlike = alike & shuffled.is_above("adjusted"), unlike & shuffled.is_below("adjusted")
        informative &= shuffled.is_above("label_informativeness") | unlike

    readings = {
        "undefined": np.isnan(adjusted),
        "homophilous": alike & (adjusted >= _STRONG),
        "heterophilous_informative": informative & (~alike | (values["edge"] < 0.5)),
        "weakly_homophilous": alike,
        "weakly_heterophilous": unlike,
    }
    return np.select(list(readings.values()), list(readings), "no_relation")


def correlation_verdict(correlation: float | None, edges: int, shuffled: Shuffled | None) -> str:
    """The reading of a number's assortativity, by the bars for adjusted homophily, which is that of classes."""
    if correlation is None:
        return "undefined"
    if abs(correlation) < np.clip(_NOISE / np.sqrt(edges), _WEAK, _PLAIN_EFFECT):
        return "no_relation"
    if shuffled and not (shuffled.is_above if correlation > 0 else shuffled.is_below)("rank_assortativity"):
        return "no_relation"
    if correlation > 0:
        return "homophilous" if correlation >= _STRONG else "weakly_homophilous"
    return "heterophilous_informative" if correlation <= -_STRONG else "weakly_heterophilous"
