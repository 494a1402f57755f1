"""The forecast for links: each component's H* similarity, stacked on the validation edges."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphprobe.compute import linalg, solvers
from graphprobe.compute.backend import Backend, Rows
from graphprobe.diagnostics.forecast.estimates import SIGNIFICANT, Estimate, Findings, Sides
from graphprobe.features.aggregates import NARROW_COLUMNS
from graphprobe.features.compatibility import FitEdges, LinkRows, compatibility, similarities
from graphprobe.features.components import STRUCTURAL, available_components
from graphprobe.features.pairs import Pairs, cosines
from graphprobe.features.stacking import stack
from graphprobe.tasks import LinkTask, PairSample
from graphprobe.tasks.standard_errors import Measured, hits, roc_auc

PAIR_SAMPLE = PairSample(edges=20_000, negatives_ahead=400, negatives=(5_000, 400_000))
_NETWORK_ODDS = 2 / 3  # of finding an edge, against those of the stacked evidence

# An MLP that can tell nodes apart learns their links by heart, as far as its weights suffice.
_RECALL, _WIDTH, _HIDDEN_ROWS = 0.9, 64, 200
_COMPARED_NODES = 20_000

# Standard errors of the surrogate against a trained model. The last two are shares: of what was credited to memory,
# and of what a GNN is to add where it has no foothold.
_MODEL_ERROR, _GAIN_ERROR, _MEMORY_ERROR, _FOOTHOLD_ERROR = 0.06, 0.02, 0.12, 0.2


class LinkForecaster:
    """Give `use` each of `components`, computed from the task's graph; then call `findings`."""

    def __init__(self, backend: Backend, task: LinkTask) -> None:
        graph, pairs = task.graph, task.val_pairs
        self._task, self._graph, self._backend, self.components = task, graph, backend, available_components(graph)
        self._linked, self._pairs = np.arange(len(pairs)) < len(task.val_edges), Pairs.of(pairs, graph.num_nodes)
        self._fit = FitEdges.of(graph.simple, task.seed)
        degrees = np.log1p(graph.degrees, dtype=np.float32)[pairs]
        self._evidence = {"degree": np.column_stack([degrees.sum(axis=1), degrees.prod(axis=1)])}
        self._memory = 0.0
        self.settings: dict[str, Any] = {
            "split": task.split,
            "training": graph.num_edges,
            "available": task.val_size,
            "used": len(task.val_edges),
            "fitted": len(self._fit),
            "negatives": len(task.val_negatives),
            "sampled": len(self._fit) < graph.num_edges,
        }

    def use(self, name: str, component: Rows) -> None:
        backend, width = self._backend, component.shape[1]
        if not width:
            self._evidence[name] = np.zeros((len(self._linked), 0), np.float32)
            return
        if name == "features":
            self._memory = self._share_remembered(component)
        angles = cosines(backend, component, self._pairs)
        z = LinkRows(backend, backend.map(linalg.multiply, component, 1))
        similar = similarities(z, compatibility(z, self._fit), self._pairs)
        popularity = self._popularity(z)[self._task.val_pairs].sum(axis=1)
        self._evidence[name] = np.column_stack([similar, angles, popularity])

    def _popularity(self, z: LinkRows) -> np.ndarray:
        """Each node's log degree, as far as the component tells it."""
        backend, degrees = self._backend, np.log1p(self._graph.degrees, dtype=np.float32)[:, None]
        right = backend.sum(linalg.cross, z.rows, backend.rows(degrees - degrees.mean()))
        weights = solvers.ridge(backend.sum(linalg.gram, z.rows), right)
        return backend.collect(backend.map(linalg.times, z.rows, weights))[:, 0]

    def _share_remembered(self, component: Rows) -> float:
        assert self._graph.features is not None
        backend, (nodes, columns) = self._backend, self._graph.features.shape
        some = np.arange(0, nodes, -(-nodes // _COMPARED_NODES))
        rows = backend.local.collect(backend.take(component, some))
        distinct = len(np.unique((rows[:, :8] / rows[:, 0].std()).round(3), axis=0)) / len(rows)
        weights = _WIDTH * (columns + _HIDDEN_ROWS)
        return distinct * weights / (weights + nodes)

    def findings(self) -> Findings:
        chance = Measured(self._task.chance, np.zeros(len(self._linked)))
        featureless = "features" not in self.components
        inputs: dict[str, Sequence[str]] = {"all": [*self.components, "degree"], "structure": STRUCTURAL}
        if not featureless:
            inputs |= {"seen": [name for name in inputs["all"] if name not in STRUCTURAL], "features": ["features"]}
        found = dict(zip(inputs, self._backend.each(self._stack, list(inputs.values()), 0), strict=True))
        (stacked, signal), (structure, structure_signal) = found["all"], found["structure"]
        features, features_signal = found.get("features", (chance, False))
        # A network learns little by heart from features that say nothing of the links, or from many dense ones.
        x = self._graph.features
        foothold = features_signal and not (isinstance(x, np.ndarray) and x.shape[1] > NARROW_COLUMNS)
        memory, seen = self._memory * foothold, stacked
        if not featureless:
            seen = found["seen"][0].plus(stacked.plus(found["seen"][0], -1), memory)
        kept = _NETWORK_ODDS / (1 - (1 - _NETWORK_ODDS) * seen.value)
        gnn = Measured(max(kept * seen.value, min(seen.value, features.value)), kept * seen.influence)
        gap, recalled, adrift = gnn.plus(features, -1), _RECALL * memory, 0.0
        if not featureless and not foothold:  # training may find anything from little of the gap to all of it
            gap, adrift = gap.plus(gap, -0.5), _FOOTHOLD_ERROR * gap.value
        gnn, mlp, gain = features.plus(gap), features.plus(gap, recalled), gap.plus(gap, -recalled)

        def estimate(measured: Measured, *model_errors: float, least: float = 0) -> Estimate:
            return Estimate.of(measured, 2**0.5 * measured.error, *model_errors, least=least)  # the test part errs too

        # What memory does not reach is as uncertain as the GNN's own figure.
        model_errors = _GAIN_ERROR, _MEMORY_ERROR * recalled * gap.value, _model_error(gnn) * (1 - recalled), adrift
        sides = Sides(estimate(mlp, 0 if featureless else _model_error(mlp)), estimate(gnn, _model_error(gnn), adrift))
        settings = self.settings
        return Findings(
            task=self._task.kind,
            metric=self._task.metric,
            chance=self._task.chance,
            features_only=sides.without_graph,
            structure_only=estimate(structure, _model_error(structure)),
            with_graph=sides.with_graph,
            gain=estimate(gain, *model_errors, least=-1),
            beats_chance={"features_only": features_signal, "structure_only": structure_signal, "with_graph": signal},
            models={"network": sides},
            forms={"features": features.value, "blend": stacked.value},
            baseline="chance" if featureless else "a model without the graph",
            basis=f"For {settings['training']:,} training edges; scored on {settings['used']:,} validation edges.",
        )

    def _stack(self, names: Sequence[str]) -> tuple[Measured, bool]:
        """Hits@K, and whether it is more than chance."""
        scores = stack(np.hstack([self._evidence[name] for name in names]), self._linked).held_out
        area = roc_auc(self._linked, scores)
        return hits(self._linked, scores, self._task.chance), area.value - 0.5 > SIGNIFICANT * 2**0.5 * area.error


def _model_error(measured: Measured) -> float:
    """It is greatest at a half, since a share has little room to err near 0 or 1."""
    return _MODEL_ERROR * 2 * max(measured.value * (1 - measured.value), 0) ** 0.5
