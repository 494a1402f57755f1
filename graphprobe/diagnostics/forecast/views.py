"""Each architecture as a view: the hops that reach its last layer, all with the same weight."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from graphprobe.compute.backend import Backend
from graphprobe.diagnostics.forecast import ridge
from graphprobe.features.scaling import evened
from graphprobe.tasks.folds import Sample

_EXACT_NODES, _LINEAR_NODES = 4000, 32_768  # the most that each solver samples
_MOST_TRUTH = 2**24  # sampled nodes times classes


@dataclass(frozen=True)
class Recipe:
    """The surrogates for networks on one kind of input.

    A network does about as well as ridge regression whose labels are multiplied by a sample-size factor. On many
    columns it wastes labels on overfitting; on few, a GNN learns which mixtures of them to pass on, which a fixed
    kernel cannot.
    """

    views: Mapping[str, Sequence[str]]
    least_penalty: float
    mlp_sample_factor: float
    gnn_sample_factor: float

    @property
    def hops(self) -> list[str]:
        return sorted({hop for view in self.views.values() for hop in view})


_VIEWS = {"mlp": ["own"], "gcn": ["smooth2"], "residual": ["own", "smooth1", "smooth2"]}
_SAGE = {"sage": ["own", "mean1", "mean2"]}
WIDE = Recipe(_VIEWS | _SAGE, least_penalty=0.1, mlp_sample_factor=0.5, gnn_sample_factor=0.5)
NARROW = Recipe(
    _VIEWS | _SAGE | {"residual": [*_VIEWS["residual"], "smooth3"]}, 0.01, mlp_sample_factor=1, gnn_sample_factor=2
)
SPECTRAL = Recipe(
    _VIEWS, least_penalty=0.01, mlp_sample_factor=1, gnn_sample_factor=1
)  # components in place of features


def most_nodes(exact: bool, classes: int) -> int:
    return min(_EXACT_NODES if exact else _LINEAR_NODES, _MOST_TRUTH // classes)


def predict_views(
    backend: Backend, sample: Sample, hops: dict[str, np.ndarray], recipe: Recipe, exact: bool, halves: bool, seed: int
) -> dict[str, ridge.Predicted]:
    """`hops` is spent."""

    def prepare(name: str) -> np.ndarray:
        block, means = evened(hops.pop(name), averaged=name != "own")
        if not exact:
            return block
        block += means  # a ReLU layer sees a row's length, which tells a node's degree or its number of words
        return block @ block.T

    parts = dict(zip(recipe.hops, backend.each(prepare, recipe.hops, len(sample.nodes)), strict=True))

    def run(view: Sequence[str]) -> ridge.Predicted:
        model: ridge.Ridge
        if exact:
            model = ridge.KernelRidge([parts[name] for name in view])
        else:
            inputs = np.hstack([parts[name] for name in view])
            inputs *= len(view) ** -0.5
            model = ridge.FeatureRidge(backend.local, inputs, ridge.RANDOM_UNITS, seed)
        return ridge.cross_predict(model, sample, recipe.least_penalty, halves)

    return dict(zip(recipe.views, backend.each(run, list(recipe.views.values()), len(sample.nodes)), strict=True))
