"""The score of what each relation and direction shows a node: its degree, and its neighbours' labels and features."""

from dataclasses import dataclass

import numpy as np

from graphprobe.compute import kmeans, linalg, operators
from graphprobe.compute.backend import Backend, Rows
from graphprobe.data import Graph, Labels, Numbers
from graphprobe.diagnostics.neighbours import View, has_views, relation_views
from graphprobe.diagnostics.score.information import ComponentScore, Target

SOURCES = ("degree", "neighbor_labels", "neighbor_features")
_COLUMNS = 32  # leading columns of the features, and the largest classes, whose means are clustered
_DEGREE_BINS = 8


@dataclass(frozen=True, eq=False)
class RelationScore:
    relation: str
    direction: str
    steps: int
    sources: dict[str, ComponentScore]


class RelationProbe:
    def __init__(self, backend: Backend, graph: Graph, labels: Labels, clusters: int, seed: int) -> None:
        self._backend, self._graph, self._labels, self._clusters, self._seed = backend, graph, labels, clusters, seed
        self._features: Rows | None = None

    def keep_features(self, component: Rows) -> None:
        if component.shape[1] and has_views(self._graph, self._labels.known):
            self._features = self._backend.map(linalg.columns, component, 0, _COLUMNS)

    def scores(self) -> list[RelationScore]:
        return list(map(self._score, relation_views(self._graph, self._labels.known, self._seed)))

    def _score(self, view: View) -> RelationScore:
        backend, labels, seed = self._backend, self._labels, self._seed
        target, mean = Target(labels), backend.matrix(operators.neighbour_mean(view.labelled))

        def clusters(rows: Rows) -> np.ndarray:
            return kmeans.cluster_directions(backend, backend.product(mean, rows), self._clusters, seed)

        degrees = Numbers(view.direct.degrees[labels.known].astype(np.float64))
        sources = {"degree": target.score(degrees.binned(_DEGREE_BINS).codes, seed)}
        # Half the labels are seen and the others scored, since leaving out a node's own shows it around a hub.
        seen = np.random.default_rng([seed, 14]).permutation(len(labels.known)) % 2 == 0
        if (scored := labels.restrict(~seen)).known.any() and (seen := seen & labels.known).any():
            shown = labels.matrix[:, np.argsort(-labels.counts, kind="stable")[:_COLUMNS]].toarray()
            # The last column keeps a share's size, which scaling rows to unit length would lose.
            votes = np.column_stack([shown - shown[seen].mean(axis=0), np.full(len(seen), 0.5, np.float32)])
            groups = clusters(backend.rows(votes * seen[:, None]))
            if (half := Target(scored)).varies.any():
                sources["neighbor_labels"] = half.score(groups[scored.known], seed)
        if self._features is not None:
            sources["neighbor_features"] = target.score(clusters(self._features)[labels.known], seed)
        return RelationScore(view.relation, view.direction, view.steps, sources)
