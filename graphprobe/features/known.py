"""The labels that graph features may use, in folds, so that no node's features hold its own label."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from xxhash import xxh3_64_intdigest

from graphprobe.data import Graph
from graphprobe.features.node_table import named_signs
from graphprobe.features.propagation import votes

_FOLDS = 5
_WEIGHT_VARIANCE = 0.3
_MOST_CLASSES = 40


@dataclass(frozen=True, eq=False)
class Known:
    """A node of `nodes` sees the others with its fold's weights, 0 within the fold. Any other node sees all alike."""

    nodes: np.ndarray
    values: np.ndarray  # float32, a row for each of `nodes`
    folds: np.ndarray
    weights: np.ndarray  # float32, a row for each of `nodes` and a column for each fold

    @classmethod
    def draw(cls, nodes: np.ndarray, values: np.ndarray, seed: int, times: np.ndarray | None = None) -> "Known":
        """Around a hub, trees can read a fold's labels from what its share lacks. Random weights blur that.

        With the nodes' `times`, the folds are periods, and each sees the earlier ones, as later nodes will.
        """
        if times is not None:
            folds = np.searchsorted(np.sort(times), times) * _FOLDS // len(nodes)
            return cls(nodes, values, folds, (folds[:, None] < np.arange(_FOLDS)).astype(np.float32))
        random = np.random.default_rng([seed, 20])
        folds = random.permutation(len(nodes)) % _FOLDS
        weights = random.standard_gamma(1 / _WEIGHT_VARIANCE, (len(nodes), _FOLDS), np.float32)
        return cls(nodes, values, folds, weights * (folds[:, None] != np.arange(_FOLDS)))

    def passes(self, rows: np.ndarray, count: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Places in `rows`, with the weighted `votes` of the graph's `count` nodes that those see."""
        fold_of = np.full(count, -1)
        fold_of[self.nodes] = self.folds
        folds = fold_of[rows]
        for fold in np.unique(folds):
            seen = votes(count, self.nodes, self.values)
            if fold >= 0:
                seen[self.nodes] *= self.weights[:, fold, None]
            yield np.flatnonzero(folds == fold), seen

    def state(self, graph: Graph) -> dict[str, np.ndarray]:
        """Under the nodes' ids, which another graph may hold in another order."""
        return vars(self) | {"nodes": node_keys(graph, self.nodes)}

    @classmethod
    def from_state(cls, state: Mapping[str, np.ndarray], graph: Graph) -> "Known":
        """The labels of those nodes that this graph still has."""
        keys = node_keys(graph, np.arange(graph.num_nodes))
        _, nodes, kept = np.intersect1d(keys, state["nodes"], return_indices=True)
        return cls(nodes, state["values"][kept], state["folds"][kept], state["weights"][kept])


def node_keys(graph: Graph, nodes: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each node's id as text, so that 7 and "7" agree, and of its kind."""
    kinds = [""] * len(nodes) if graph.kinds is None else np.array(graph.kinds.names)[graph.kinds.codes[nodes]].tolist()
    names = (f"{kind}\0{id}".encode() for kind, id in zip(kinds, graph.node_ids[nodes].tolist(), strict=True))
    return np.fromiter(map(xxh3_64_intdigest, names), np.uint64, len(nodes))


def label_values(targets: Any, classes: Sequence[object] | None, multilabel: bool) -> tuple[np.ndarray, list[str]]:
    """What spreads from a labelled node, and its columns' names. `targets` are 0/1 rows, or numbers without classes."""
    if classes is None:
        return targets.reshape(-1, 1).astype(np.float32), ["label"]
    names = [f"label={name}" for name in classes]
    if len(names) > _MOST_CLASSES:  # each class gets a code, and a mean of codes still tells the commonest
        return targets @ named_signs(names, _MOST_CLASSES), [f"label_mix_{k}" for k in range(_MOST_CLASSES)]
    targets = targets.toarray() if sp.issparse(targets) else targets
    skipped = int(len(names) == 2 and not multilabel)
    return np.ascontiguousarray(targets[:, skipped:], np.float32), names[skipped:]
