"""The forecast for links: each component's H* similarity, blended on the validation edges."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphprobe import metrics
from graphprobe.compute import linalg
from graphprobe.compute.backend import Backend, Rows
from graphprobe.diagnostics.compatibility import FIT_EDGES, FitEdges, LinkRows, Pairs, compatibility, similarities
from graphprobe.diagnostics.forecast.estimates import SIGNIFICANT, Estimate, Findings
from graphprobe.diagnostics.forecast.measured import Measured, hits, roc_auc
from graphprobe.embeddings.components import STRUCTURAL, available_components
from graphprobe.graph import Graph, SplitChoice
from graphprobe.links import split_edges
from graphprobe.links.negatives import count_non_edges

_SCORED_EDGES = 20_000
_NEGATIVES = (5_000, 400_000)
_NEGATIVES_AHEAD = 400  # of the K-th best, where there are enough
_FOLDS = 4
_NEWTON_STEPS = 8

_DOUBT, _DOUBT_OF_GAIN = 0.05, 0.05


class LinkForecaster:
    """Give `use` each of `components`, computed from `graph`, which has the training edges only; then `findings`."""

    def __init__(self, backend: Backend, graph: Graph, split: SplitChoice, seed: int) -> None:
        self.split = parts = split_edges(backend, graph, seed, split)
        self.graph, self.components, self._backend = parts.train, available_components(graph), backend
        testing = parts.count("test")  # its size alone decides the metric; a small part is counted exactly
        testing = (len(parts.edges("test")) if testing < _SCORED_EDGES else testing) or parts.count("val")
        k = metrics.hits_k(testing)
        self._metric, self._chance = metrics.link_metric(k), metrics.hits_chance(k, testing)
        edges = parts.edges("val", _SCORED_EDGES)
        wanted = min(int(np.clip(_NEGATIVES_AHEAD / self._chance, *_NEGATIVES)), count_non_edges(graph))
        pairs = np.concatenate([edges, parts.negatives(max(wanted, len(edges)))[0][: _NEGATIVES[1]]])
        self._linked, self._ends = np.arange(len(pairs)) < len(edges), pairs
        self._pairs = Pairs.of(pairs, graph.num_nodes)
        self._fit = FitEdges.of(parts.train, parts.edges("train", FIT_EDGES), seed)
        self._evidence: dict[str, np.ndarray] = {}
        self.settings: dict[str, Any] = {
            "split": "stored" if parts.stored else None,
            "training": parts.train.num_edges,
            "available": parts.count("val"),
            "used": len(edges),
            "fitted": len(self._fit.pattern.indices),
            "negatives": len(pairs) - len(edges),
        }
        self.settings["sampled"] = self.settings["fitted"] < parts.train.num_edges

    def use(self, name: str, component: Rows) -> None:
        backend, width = self._backend, component.shape[1]
        if not width:
            self._evidence[name] = np.zeros((len(self._linked), 0), np.float32)
            return
        ends = [backend.take(component, nodes) for nodes in (self._pairs.sources, self._pairs.targets)]
        ends = [backend.local.map(linalg.unit_rows, rows, reuse=True) for rows in ends]
        cosines = backend.local.pair_dots(*ends, self._pairs.places)
        del ends
        z = LinkRows(backend, backend.map(linalg.multiply, component, 1))
        similar = similarities(z, compatibility(z, self._fit), self._pairs)
        self._evidence[name] = np.column_stack([similar, cosines, self._popularity(z)[self._ends].sum(axis=1)])

    def _popularity(self, z: LinkRows) -> np.ndarray:
        """Each node's log degree, as far as the component tells it."""
        backend, degrees = self._backend, np.log1p(self.graph.degrees, dtype=np.float32)[:, None]
        right = backend.sum(linalg.cross, z.rows, backend.rows(degrees - degrees.mean()))
        weights = np.linalg.solve(backend.sum(linalg.gram, z.rows) + np.eye(z.width), right).astype(np.float32)
        return backend.collect(backend.map(linalg.times, z.rows, weights))[:, 0]

    def findings(self) -> Findings:
        chance = Measured(self._chance, np.zeros(len(self._linked)))
        featureless = "features" not in self.components
        mlp, mlp_signal = (chance, False) if featureless else self._blend(["features"])
        structure, structure_signal = self._blend(STRUCTURAL)
        gnn, gnn_signal = self._blend(self.components)
        return Findings(
            "link",
            self._metric,
            self._chance,
            Estimate.of(mlp, mlp.error, 0 if featureless else _DOUBT),
            Estimate.of(structure, structure.error, _DOUBT),
            Estimate.of(gnn, gnn.error, _DOUBT),
            Estimate.of(gnn.plus(mlp, -1), gnn.plus(mlp, -1).error, _DOUBT_OF_GAIN, least=-1),
            {"features_only": mlp_signal, "structure_only": structure_signal, "with_graph": gnn_signal},
        )

    def _blend(self, names: Sequence[str]) -> tuple[Measured, bool]:
        """Hits@K, and whether it is more than chance."""
        scores = cross_blend(np.hstack([self._evidence[name] for name in names]), self._linked)
        area = roc_auc(self._linked, scores)
        return hits(self._linked, scores, self._chance), area.value - 0.5 > SIGNIFICANT * 2**0.5 * area.error


def cross_blend(evidence: np.ndarray, linked: np.ndarray) -> np.ndarray:
    """Each pair's logit, from a logistic regression on a few columns that was solved without that pair."""
    spread = evidence.std(axis=0)
    varies = spread > 1e-6
    inputs = np.column_stack([(evidence - evidence.mean(axis=0))[:, varies] / spread[varies], np.ones(len(linked))])
    scores, folds = np.zeros(len(linked)), np.arange(len(linked)) % _FOLDS
    for fold in range(_FOLDS if varies.any() else 0):
        x, y, weights = inputs[folds != fold], linked[folds != fold], np.zeros(inputs.shape[1])
        for _ in range(_NEWTON_STEPS):
            chances = (1 + np.tanh(x @ weights / 2)) / 2
            curvature = (x.T * (chances * (1 - chances))) @ x + np.eye(len(weights))
            weights += np.linalg.solve(curvature, x.T @ (y - chances) - weights)
        scores[folds == fold] = inputs[folds == fold] @ weights
    return scores
