"""The forecast for links: each component's H* similarity, blended on the validation edges."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphprobe import metrics
from graphprobe.compute import linalg
from graphprobe.compute.backend import Backend, Rows
from graphprobe.data import Graph, SplitChoice
from graphprobe.diagnostics.forecast.estimates import SIGNIFICANT, Estimate, Findings
from graphprobe.diagnostics.forecast.hops import NARROW_COLUMNS
from graphprobe.diagnostics.forecast.measured import Measured, hits, roc_auc
from graphprobe.embeddings.components import STRUCTURAL, available_components
from graphprobe.links import split_edges
from graphprobe.links.blend import fit_blend
from graphprobe.links.compatibility import FitEdges, LinkRows, Pairs, compatibility, similarities
from graphprobe.links.negatives import count_non_edges

_SCORED_EDGES = 20_000
_NEGATIVES = (5_000, 400_000)
_NEGATIVES_AHEAD = 400  # of the K-th best, where there are enough
_NETWORK_ODDS = 2 / 3  # of finding an edge, against the blend's

# An MLP that can tell nodes apart learns their links by heart, as far as its weights suffice.
_RECALL, _WIDTH, _HIDDEN_ROWS = 0.9, 64, 200
_COMPARED_NODES = 20_000

# Standard errors of standing in for a trained model. The last two are shares: of what was credited to memory, and
# of what a GNN is to add where it has no foothold.
_DOUBT, _DOUBT_OF_GAIN, _DOUBT_OF_MEMORY, _DOUBT_OF_NOISE = 0.06, 0.02, 0.12, 0.2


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
        self._fit = FitEdges.of(parts.train, seed)
        degrees = np.log1p(parts.train.degrees, dtype=np.float32)[pairs]
        self._evidence = {"degree": np.column_stack([degrees.sum(axis=1), degrees.prod(axis=1)])}
        self._memory = 0.0
        self.settings: dict[str, Any] = {
            "split": "stored" if parts.stored else None,
            "training": parts.train.num_edges,
            "available": parts.count("val"),
            "used": len(edges),
            "fitted": len(self._fit),
            "negatives": len(pairs) - len(edges),
        }
        self.settings["sampled"] = self.settings["fitted"] < parts.train.num_edges

    def use(self, name: str, component: Rows) -> None:
        backend, width = self._backend, component.shape[1]
        if not width:
            self._evidence[name] = np.zeros((len(self._linked), 0), np.float32)
            return
        if name == "features":
            self._memory = self._share_remembered(component)
        ends = [backend.take(component, nodes) for nodes in (self._pairs.sources, self._pairs.targets)]
        ends = [backend.local.map(linalg.unit_rows, rows, reuse=True) for rows in ends]
        cosines = backend.local.pair_dots(ends[0], ends[1], self._pairs.places)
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

    def _share_remembered(self, component: Rows) -> float:
        backend, nodes, columns = self._backend, self.graph.num_nodes, self.graph.summary().features
        some = np.arange(0, nodes, -(-nodes // _COMPARED_NODES))
        rows = backend.local.collect(backend.take(component, some))
        distinct = len(np.unique((rows[:, :8] / rows[:, 0].std()).round(3), axis=0)) / len(rows)
        weights = _WIDTH * (columns + _HIDDEN_ROWS)
        return distinct * weights / (weights + nodes)

    def findings(self) -> Findings:
        chance = Measured(self._chance, np.zeros(len(self._linked)))
        featureless = "features" not in self.components
        inputs: dict[str, Sequence[str]] = {"blend": [*self.components, "degree"], "structure": STRUCTURAL}
        if not featureless:
            inputs |= {"seen": [name for name in inputs["blend"] if name not in STRUCTURAL], "features": ["features"]}
        found = dict(zip(inputs, self._backend.each(self._blend, list(inputs.values()), 0), strict=True))
        (blend, signal), (structure, structure_signal) = found["blend"], found["structure"]
        features, features_signal = found.get("features", (chance, False))
        # A network learns little by heart from features that say nothing of the links, or from many dense ones.
        x = self.graph.features
        foothold = features_signal and not (isinstance(x, np.ndarray) and x.shape[1] > NARROW_COLUMNS)
        memory, seen = self._memory * foothold, blend
        if not featureless:
            seen = found["seen"][0].plus(blend.plus(found["seen"][0], -1), memory)
        kept = _NETWORK_ODDS / (1 - (1 - _NETWORK_ODDS) * seen.value)
        gnn = Measured(max(kept * seen.value, min(seen.value, features.value)), kept * seen.influence)
        gap, recalled, adrift = gnn.plus(features, -1), _RECALL * memory, 0.0
        if not featureless and not foothold:  # training may find anything from little of the gap to all of it
            gap, adrift = gap.plus(gap, -0.5), _DOUBT_OF_NOISE * gap.value
        gnn, mlp, gain = features.plus(gap), features.plus(gap, recalled), gap.plus(gap, -recalled)

        def estimate(measured: Measured, *doubts: float, least: float = 0) -> Estimate:
            return Estimate.of(measured, 2**0.5 * measured.error, *doubts, least=least)  # the test part errs too

        # What memory does not reach is as uncertain as the GNN's own figure.
        doubts = _DOUBT_OF_GAIN, _DOUBT_OF_MEMORY * recalled * gap.value, _doubt(gnn) * (1 - recalled), adrift
        return Findings(
            "link",
            self._metric,
            self._chance,
            estimate(mlp, 0 if featureless else _doubt(mlp)),
            estimate(structure, _doubt(structure)),
            estimate(gnn, _doubt(gnn), adrift),
            estimate(gain, *doubts, least=-1),
            {"features_only": features_signal, "structure_only": structure_signal, "with_graph": signal},
            {"features": features.value, "blend": blend.value},
        )

    def _blend(self, names: Sequence[str]) -> tuple[Measured, bool]:
        """Hits@K, and whether it is more than chance."""
        scores = fit_blend(np.hstack([self._evidence[name] for name in names]), self._linked).held_out
        area = roc_auc(self._linked, scores)
        return hits(self._linked, scores, self._chance), area.value - 0.5 > SIGNIFICANT * 2**0.5 * area.error


def _doubt(measured: Measured) -> float:
    """It is greatest at a half, since a share has little room to err near 0 or 1."""
    return _DOUBT * 2 * max(measured.value * (1 - measured.value), 0) ** 0.5
