"""From a component to its score: by clusters for the node task, by bins of similarity for the link task."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from graphprobe.compute import kernels, kmeans
from graphprobe.compute.backend import Backend, Rows
from graphprobe.compute.jit import load_kernels
from graphprobe.data import Labels
from graphprobe.diagnostics.score.by_relation import RelationProbe, RelationScore
from graphprobe.diagnostics.score.information import ComponentScore, Target, shuffled_entropies
from graphprobe.errors import InputError, option
from graphprobe.features.compatibility import (
    RANDOM_PAIRS_PER_EDGE,
    FitEdges,
    LinkRows,
    compatibility,
    similarities,
)
from graphprobe.features.pairs import Pairs
from graphprobe.tasks import LabelTask, LinkTask, NumberTask, PairSample, Task
from graphprobe.tasks.popularity import pair_popularity

PAIR_SAMPLE = PairSample(edges=50_000)

_CLUSTERS_PER_CLASS = 4
_NODES_PER_CLUSTER = 8
_MOST_CELLS = 2**27  # clusters times classes
_BINNING_EDGES = 8_000


class Probe(ABC):
    """Give `score` each component of the task's graph."""

    settings: dict[str, Any]
    matrices: Mapping[str, np.ndarray] = {}  # link task: each component's H
    popularity: ComponentScore | None = None  # link task: the score of the two ends' degrees
    scored_labels: Sequence[Any] = ()  # multi-label data: the labels that vary

    @abstractmethod
    def score(self, name: str, component: Rows) -> ComponentScore:
        """`component` may be spent."""

    def by_relation(self) -> list[RelationScore]:
        """Call it after the components are scored."""
        return []


def load_probe_kernels(task: str) -> None:
    load_kernels(shuffled_entropies, *[kernels.assign] * (task == "node"))


def probe_for(backend: Backend, task: Task, clusters: int | None = None, bins: int = 8, matrix: str = "hstar") -> Probe:
    if isinstance(task, LinkTask):
        return LinkProbe(backend, task, bins, matrix)
    assert isinstance(task, LabelTask | NumberTask)
    return NodeProbe(backend, task, clusters)


class NodeProbe(Probe):
    def __init__(self, backend: Backend, task: LabelTask | NumberTask, clusters: int | None) -> None:
        graph, labels = task.graph, task.labels if isinstance(task, LabelTask) else task.numbers.binned()
        self._backend, self._known, self._seed = backend, labels.known, task.seed
        self._target = Target(labels)
        self.scored_labels = labels.classes[self._target.varies].tolist() if labels.multilabel else []
        classes = len(labels.classes)
        if clusters is None:
            clusters = max(classes, min(_CLUSTERS_PER_CLASS * classes, self._target.size // _NODES_PER_CLUSTER))
        self._clusters = min(clusters, graph.num_nodes)
        if self._clusters * classes > _MOST_CELLS:
            raise InputError(
                f"{classes:,} classes in {self._clusters:,} clusters are past the limit of {_MOST_CELLS:,} "
                f"combinations. Check that the label column holds classes and not ids, or lower {option('clusters')}."
            )
        clustered = kmeans.sample_size(graph.num_nodes, self._clusters)
        self.settings = {
            "split": task.split,
            "clusters": self._clusters,
            "scored_nodes": self._target.size,
            "clustered_nodes": clustered,
            "sampled": clustered < graph.num_nodes,
        }
        if isinstance(task, NumberTask):
            self.settings["quantile_bins"] = classes
        self._relations = RelationProbe(backend, graph, labels, self._clusters, task.seed)

    def by_relation(self) -> list[RelationScore]:
        return self._relations.scores()

    def score(self, name: str, component: Rows) -> ComponentScore:
        if name == "features":
            self._relations.keep_features(component)
        groups = kmeans.cluster_directions(self._backend, component, self._clusters, self._seed)
        return self._target.score(groups[self._known], self._seed)


class LinkProbe(Probe):
    def __init__(self, backend: Backend, task: LinkTask, bins: int, matrix: str) -> None:
        self._backend, self._bins, self._matrix, self._seed = backend, bins, matrix, task.seed
        self.matrices: dict[str, np.ndarray] = {}
        random, nodes = np.random.default_rng([task.seed, 4]), task.graph.num_nodes

        edges, others = task.val_edges, task.val_negatives[: len(task.val_edges)]
        if len(others) < len(edges):
            edges = random.permutation(edges)[: len(others)]
        self._target = Target(Labels.from_codes(np.repeat([1, 0], len(edges)), np.arange(2)))

        self._fit = FitEdges.of(task.links.simple, task.seed, task.links.space)
        seen = task.train.edges(backend, max(_BINNING_EDGES, 100 * bins))
        ends = task.links.space.sources, task.links.space.targets
        strangers = np.column_stack([random.choice(end, RANDOM_PAIRS_PER_EDGE * len(seen)) for end in ends])
        self._pairs = Pairs.of(np.concatenate([edges, others, seen, strangers]), nodes)
        popular = pair_popularity(task.popularity[1], np.concatenate([edges, others]))
        self.popularity = self._binned(popular, popular)
        self.settings = {
            "split": task.split,
            "relation": task.links.relation.name,
            "bins": bins,
            "matrix": matrix,
            "fit_edges": len(self._fit),
            "scored_edges": len(edges),
            "sampled": len(self._fit) < task.links.simple.num_edges,
        }

    def score(self, name: str, component: Rows) -> ComponentScore:
        z = LinkRows(self._backend, component)
        self.matrices[name] = h = compatibility(z, self._fit, self._matrix)
        # Rounding keeps pairs that are alike in one bin, whichever back end made their last bits.
        return self._binned(*np.split(similarities(z, h, self._pairs).round(5), [self._target.size]))

    def _binned(self, held_out: np.ndarray, seen: np.ndarray) -> ComponentScore:
        cuts = np.sort(seen)[np.arange(1, self._bins) * len(seen) // self._bins]
        return self._target.score(np.searchsorted(cuts, held_out), self._seed)
