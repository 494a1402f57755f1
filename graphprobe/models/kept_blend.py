"""A fitted blend: how it scores nodes, on its own graph or a later one, and what it saves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from graphprobe import progress
from graphprobe.compute.backend import Backend
from graphprobe.data import Graph
from graphprobe.data.large_tables import VALUES_AT_ONCE, row_blocks, take_rows
from graphprobe.features.extractor import Extractor, rows_of_kinds
from graphprobe.features.graph_columns import Column
from graphprobe.features.growth import levels, undo_growth
from graphprobe.features.known import Known, node_keys
from graphprobe.features.label_reach import Agreement, lacking
from graphprobe.learners.blending import blended
from graphprobe.learners.parts import Part
from graphprobe.models.context import Kept
from graphprobe.tasks.nodes import unstandardised


class Fallback(NamedTuple):
    """The weights for nodes that lack `labels` or `graph`, once there are more of them than validation prepared for."""

    lacks: str
    most: float  # share of the nodes
    weights: Mapping[str, float]


def lacking_share(what: str, columns: Sequence[Column], x: np.ndarray, train: np.ndarray) -> tuple[np.ndarray, float]:
    """The rows that lack it, and their share. `train` rows are kept from some labels on purpose, and don't count."""
    without, counted = lacking(what, columns, x), len(x)
    if what == "labels":
        without[train], counted = False, max(1, counted - len(train))
    return without, np.count_nonzero(without) / counted


@dataclass(frozen=True, eq=False)
class Blend:
    columns: Sequence[Column]
    parts: Mapping[str, Part]
    weights: Mapping[str, float]
    fallbacks: Sequence[Fallback]
    validated: np.ndarray  # keys of the validation nodes that lack something; the weights were chosen with them
    moments: tuple[float, float] | None  # by which a number was standardised

    def predict(
        self,
        graph: Graph,
        rows: np.ndarray,
        x: np.ndarray,
        train: np.ndarray,
        given: Mapping[str, np.ndarray],
        labels_hold: bool = True,
    ) -> np.ndarray:
        """For every node, from the columns `x` of `rows`, among which the training nodes have the places `train`.

        `given` has the predictions of parts that are not here.
        """

        def mixed(weights: Mapping[str, float], places: np.ndarray | None = None) -> np.ndarray:
            used, pieces = {name: weight for name, weight in weights.items() if weight}, []
            for at, block in row_blocks(x, places):
                each = [given[name][at] if name in given else self.parts[name].predict(block) for name in used]
                pieces.append(blended(np.array(list(used.values())), each))
            return np.concatenate(pieces)

        predicted = mixed(self.weights if labels_hold else self.fallbacks[0].weights)
        for lacks, most, weights in self.fallbacks:
            without, share = lacking_share(lacks, self.columns, x, train)
            if share > most:
                without[without] = ~np.isin(node_keys(graph, rows[without]), self.validated)
                if without.any():
                    predicted[without] = mixed(weights, np.flatnonzero(without))
                    what = "no edge" if lacks == "graph" else "no training label nearby"
                    progress.note(f"{without.sum():,} nodes have {what}, and are scored without the {lacks}.")
        out = np.tile(predicted.mean(axis=0), (graph.num_nodes, 1))  # for nodes of other kinds, which are never shown
        out[rows] = predicted
        return out.clip(0, 1) if self.moments is None else unstandardised(out, *self.moments)

    def kept(
        self,
        graph: Graph,
        kinds: frozenset[str],
        x: np.ndarray,
        extractor: Extractor,
        known: Known,
        seen: Agreement | None,
    ) -> Kept:
        settings: dict[str, Any] = {"columns": self.columns, "kinds": sorted(kinds), "unit": self.moments}
        settings |= {"weights": self.weights, "fallbacks": self.fallbacks}
        states = {
            "table": extractor.encoder.state,
            "blend": {"validated": self.validated, "levels": levels(self.columns, x)},
        }
        if seen is not None:
            states |= {"known": known.state(graph), "agreement": seen._asdict()}
        for weights in (self.weights, *(each.weights for each in self.fallbacks)):
            states |= {f"part {name}": self.parts[name].state() for name, weight in weights.items() if weight}
        return Kept(settings, {f"{name}/{key}": each for name, state in states.items() for key, each in state.items()})


def predict_blend(kept: Kept, graph: Graph, backend: Backend) -> np.ndarray:
    settings, states = kept.settings, dict[str, dict[str, np.ndarray]]()
    for path, array in kept.arrays.items():
        name, key = path.split("/")
        states.setdefault(name, {})[key] = array
    extractor = Extractor.from_saved(settings["columns"], states.get("table", {}))
    parts = {name[5:]: Part.from_state(state) for name, state in states.items() if name.startswith("part ")}
    fallbacks, validated = [Fallback(*each) for each in settings["fallbacks"]], states["blend"]["validated"]
    blend = Blend(extractor.columns, parts, settings["weights"], fallbacks, validated, settings["unit"])

    known = Known.from_state(states["known"], graph) if "known" in states else None
    rows = rows_of_kinds(graph, frozenset(settings["kinds"]))
    x, labels_hold = extractor.values(backend, graph, known, rows), True
    train = rows[:0] if known is None else np.searchsorted(rows, known.nodes)
    if known is not None:
        if len(known.nodes) > len(states["known"]["nodes"]) / 2:  # much the same graph, and not another population
            undo_growth(blend.columns, x, states["blend"]["levels"])
        centre = states["known"]["values"].mean(axis=0)
        some = slice(None, None, 1 + len(known.nodes) * x.shape[1] // VALUES_AT_ONCE)
        seen = take_rows(x, train[some])
        now = Agreement.of(blend.columns, seen, known.values[some], centre)
        labels_hold = not (len(known.nodes) and Agreement(**states["agreement"]).falls_to(now, 0.3, 4))
    if not labels_hold:
        progress.note("The training labels do not fit these edges, so the ids may name other nodes. They are not used.")
    return blend.predict(graph, rows, x, train, {}, labels_hold)
