"""From a component to its score: by clusters for the node task, by bins of similarity for the link task."""

from typing import Any

import numpy as np

from graphprobe.compute import kmeans
from graphprobe.compute.backend import Backend, Rows
from graphprobe.data import Graph, Labels, SplitChoice
from graphprobe.diagnostics.score.information import ComponentScore, Target
from graphprobe.diagnostics.tasks import require_varied
from graphprobe.errors import InputError
from graphprobe.links import EdgeSplit
from graphprobe.links.compatibility import (
    RANDOM_PAIRS_PER_EDGE,
    FitEdges,
    LinkRows,
    Pairs,
    compatibility,
    similarities,
)

_CLUSTERS_PER_CLASS = 4
_NODES_PER_CLUSTER = 8
_MOST_CELLS = 2**27  # clusters times classes
_SCORED_EDGES = 50_000
_BINNING_EDGES = 8_000


class NodeProbe:
    def __init__(self, backend: Backend, graph: Graph, split: SplitChoice, clusters: int | None, seed: int) -> None:
        labels = graph.visible_labels(split)
        require_varied(labels)
        self.graph, self._backend, self._known, self._seed = graph, backend, labels.known, seed
        self._target = Target(labels)
        self.scored_labels = labels.classes[self._target.varies].tolist() if labels.multilabel else []
        classes = len(labels.classes)
        if clusters is None:
            clusters = max(classes, min(_CLUSTERS_PER_CLASS * classes, self._target.size // _NODES_PER_CLUSTER))
        self._clusters = min(clusters, graph.num_nodes)
        if self._clusters * classes > _MOST_CELLS:
            raise InputError(
                f"{classes:,} classes in {self._clusters:,} clusters are past the limit of {_MOST_CELLS:,} "
                "combinations. Check that the label column holds classes and not ids, or lower --clusters."
            )
        clustered = kmeans.sample_size(graph.num_nodes, self._clusters)
        self.settings: dict[str, Any] = {
            "split": graph.split_number(split),
            "clusters": self._clusters,
            "scored_nodes": self._target.size,
            "clustered_nodes": clustered,
            "sampled": clustered < graph.num_nodes,
        }

    def score(self, name: str, component: Rows) -> ComponentScore:
        groups = kmeans.cluster_directions(self._backend, component, self._clusters, self._seed)
        return self._target.score(groups[self._known], self._seed)


class LinkProbe:
    """Components must come from `graph`, which has the training edges only."""

    def __init__(self, backend: Backend, split: EdgeSplit, bins: int, matrix: str, seed: int) -> None:
        self.graph, self._backend, self._bins, self._matrix, self._seed = split.train, backend, bins, matrix, seed
        self.matrices: dict[str, np.ndarray] = {}
        random, nodes = np.random.default_rng([seed, 4]), split.train.num_nodes

        edges = split.edges("val", _SCORED_EDGES)
        others = split.negatives(len(edges))[0][: len(edges)]
        if len(others) < len(edges):
            edges = random.permutation(edges)[: len(others)]
        self._target = Target(Labels.from_codes(np.repeat([1, 0], len(edges)), np.arange(2)))

        self._fit, seen = FitEdges.of(split.train, seed), split.edges("train", max(_BINNING_EDGES, 100 * bins))
        strangers = random.integers(nodes, size=(RANDOM_PAIRS_PER_EDGE * len(seen), 2))
        self._pairs = Pairs.of(np.concatenate([edges, others, seen, strangers]), nodes)
        self.settings: dict[str, Any] = {
            "split": "stored" if split.stored else None,
            "bins": bins,
            "matrix": matrix,
            "fit_edges": len(self._fit),
            "scored_edges": len(edges),
            "sampled": len(self._fit) < split.train.num_edges,
        }

    def score(self, name: str, component: Rows) -> ComponentScore:
        """`component` is spent."""
        z = LinkRows(self._backend, component)
        self.matrices[name] = h = compatibility(z, self._fit, self._matrix)
        # Rounding keeps pairs that are alike in one bin, whichever back end made their last bits.
        held_out, seen = np.split(similarities(z, h, self._pairs).round(5), [self._target.size])
        cuts = np.sort(seen)[np.arange(1, self._bins) * len(seen) // self._bins]
        return self._target.score(np.searchsorted(cuts, held_out), self._seed)
