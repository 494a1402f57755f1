"""What a model is given beside its task, and what it gives back.

A model is a function `(task, context) -> Fitted`. One that can be saved fills `Fitted.kept` when `context.saving`, and
has a second function `(kept, graph, backend) -> predictions`, which repeats `Fitted.predictions` on the same graph.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from graphprobe.compute.backend import Backend
from graphprobe.data import Graph
from graphprobe.features.components import Embedder, EmbeddingSettings, available_components
from graphprobe.models.options import FitOptions
from graphprobe.render.table import Table


@dataclass(frozen=True, eq=False)
class Kept:
    """All that a model needs to predict again: settings that JSON can hold, and arrays that need no pickle."""

    settings: Mapping[str, Any]
    arrays: Mapping[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Fitted:
    """`predictions` holds a row of class probabilities for every node, or a score for each of `task.pairs`."""

    predictions: np.ndarray
    settings: Mapping[str, Any] = field(default_factory=dict)  # what was chosen on validation
    details: Mapping[str, Any] = field(default_factory=dict)  # further keys of the JSON, such as `lip`
    tables: Sequence[Table] = ()
    kept: Kept | None = None


@dataclass(frozen=True, eq=False)
class Context:
    """What the models of one run share."""

    backend: Backend
    graph: Graph  # the task's
    embedding: EmbeddingSettings
    options: FitOptions
    saving: bool = False
    _components: dict[str, np.ndarray] = field(default_factory=dict, init=False)

    def components(self, names: Sequence[str] | str | None = None) -> dict[str, np.ndarray]:
        """The graph's components, or the named ones. Each is computed once and shared, so it is read-only."""
        names = available_components(self.graph, names)
        if missing := [name for name in names if name not in self._components]:
            for name, array in Embedder(self.backend, self.graph, self.embedding).arrays(missing).items():
                array.flags.writeable = False
                self._components[name] = array
        return {name: self._components[name] for name in names}
