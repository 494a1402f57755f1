"""The node table as dense columns: some for a node itself, and some to spread along the edges."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from xxhash import xxh3_64_intdigest

from graphprobe.data import Features, Graph
from graphprobe.data.features import with_gaps
from graphprobe.features.encoding import ColumnEncoder

_NARROW = 64  # wider features spread as components
_COMPONENTS = 128
_MIXES = 32
_OWN_DENSE, _OWN_SPARSE = 512, 128  # the most columns that a node keeps as they are
_SAMPLE_ROWS = 20_000
_ROUNDS = 4


@dataclass(frozen=True, eq=False)
class NodeTable:
    values: np.ndarray  # float32, a row for each node
    names: Sequence[str]
    own: range
    spread: range
    components: bool  # whether the columns of `spread` stand for wider features, the strongest first
    graph: Graph

    def rank(self, place: int) -> int:
        """A column's place among the components, or -1."""
        return place - self.spread.start if self.components and place in self.spread else -1

    def spread_among(self, kinds: frozenset[str]) -> list[int]:
        """Those of `spread` in which nodes of these kinds differ."""
        if (all_kinds := self.graph.kinds) is None or not self.spread:
            return list(self.spread)
        codes = [code for code, name in enumerate(all_kinds.names) if name in kinds]
        rows = self.values[np.isin(all_kinds.codes, codes), self.spread.start : self.spread.stop]
        varies = ~np.isclose(rows.min(axis=0, initial=np.inf), rows.max(axis=0, initial=-np.inf), atol=1e-7)
        return [place for place, kept in zip(self.spread, varies, strict=True) if kept]


@dataclass(frozen=True, eq=False)
class TableEncoder:
    """What turns one graph's features, and those of a later graph, into the same columns."""

    state: Mapping[str, np.ndarray]  # empty where features are used as they are

    @classmethod
    def fit(cls, graph: Graph, *, readable: bool = False, share: float = 1) -> "TableEncoder":
        """A `readable` table keeps the user's units, and depends little on which rows it is fitted to.

        `share` allows only a part of the usual width.
        """
        if graph.features is None or (readable and graph.features.shape[1] <= _NARROW):
            return cls({})
        encoder = ColumnEncoder.of(graph)
        if graph.features.shape[1] <= _NARROW:
            return cls(encoder.state())
        rows = np.sort(np.random.default_rng(0).permutation(graph.num_nodes)[:_SAMPLE_ROWS])
        sample = encoder.transform(graph.features[rows], None if graph.gaps is None else graph.gaps[rows])
        filled = np.ravel((sample != 0).sum(axis=0))
        most = int(share * (_OWN_SPARSE if sp.issparse(sample) else _OWN_DENSE))
        if readable:
            own = np.arange(graph.features.shape[1] if graph.features.shape[1] <= _OWN_DENSE else 0)
        else:
            own = np.sort(np.argsort(-filled, kind="stable")[:most])
        counts = np.array(sp.issparse(sample) and not len(encoder.curved) and not encoder.shift.any())
        sample = _unit_rows(sample) if counts else sample
        centre = np.ravel(sample.mean(axis=0)).astype(np.float32)
        width = min(_MIXES if readable else max(_MIXES, int(share * _COMPONENTS)), len(centre))
        basis = _basis(sample, centre, named_signs(_names(graph, encoder), width), turned=not readable)
        wide = {"own": own, "counts": counts, "basis": basis, "centre": centre @ basis, "readable": np.array(readable)}
        return cls(encoder.state() | wide)

    def transform(self, graph: Graph) -> NodeTable:
        state, features = self.state, graph.features
        if features is None:
            return NodeTable(np.empty((graph.num_nodes, 0), np.float32), [], range(0), range(0), False, graph)
        if not state:  # a node's own gaps stay gaps, and count as the column's mean among neighbours
            names = _names(graph, None)
            parts = [features] if graph.gaps is None else [with_gaps(features, graph.gaps), features]
            values = np.hstack([_dense(part) for part in parts])
            spread = range(values.shape[1] - len(names), values.shape[1])
            return NodeTable(values, names * len(parts), range(len(names)), spread, False, graph)
        encoder = ColumnEncoder.from_state(state)
        encoded, names = encoder.transform(features, graph.gaps), _names(graph, encoder)
        if "basis" not in state:
            return NodeTable(_dense(encoded), names, range(len(names)), range(len(names)), False, graph)
        mixed = (_unit_rows(encoded) if state["counts"] else encoded) @ state["basis"] - state["centre"]
        own = (with_gaps(features, graph.gaps) if state["readable"] else encoded)[:, state["own"]]
        word = "mix" if state["readable"] else "component"
        names = [names[place] for place in state["own"]] + [f"{word}_{place}" for place in range(mixed.shape[1])]
        values = np.hstack([_dense(own), mixed], dtype=np.float32)
        return NodeTable(values, names, range(len(names)), range(own.shape[1], len(names)), True, graph)


def named_signs(names: Sequence[str], width: int) -> np.ndarray:
    """A row of ±1 for each name, which depends on that name alone."""
    hashes = [[xxh3_64_intdigest(name.encode(), seed) for seed in range(-(-width // 64))] for name in names]
    bits = np.unpackbits(np.array(hashes, "<u8").view(np.uint8), axis=1)[:, :width]
    return 2 * bits.astype(np.float32) - 1


def _names(graph: Graph, encoder: ColumnEncoder | None) -> list[str]:
    assert graph.features is not None
    names = list(graph.feature_names or (f"x{place}" for place in range(graph.features.shape[1])))
    return names + [f"{names[place]}_missing" for place in (() if encoder is None else encoder.flagged)]


def _dense(matrix: Features) -> np.ndarray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def _unit_rows(matrix: Any) -> sp.csr_array:
    lengths = np.sqrt((matrix * matrix).sum(axis=1)).clip(min=1e-12)
    return sp.csr_array(sp.diags_array(1 / lengths) @ matrix, dtype=np.float32)


def _basis(sample: Features, centre: np.ndarray, basis: np.ndarray, turned: bool) -> np.ndarray:
    """Orthonormal columns drawn from `basis` towards the main directions of variation.

    Each round takes the nearest orthonormal columns, so the result moves little when the data does. Once `turned`
    to the principal axes it is better for learning, but two axes of like variance may swap.
    """

    def covariance(basis: np.ndarray) -> np.ndarray:
        return sample.T @ (sample @ basis - centre @ basis)

    for _ in range(_ROUNDS if turned else 1):
        left, _, right = np.linalg.svd(covariance(basis), full_matrices=False)
        basis = left @ right
    return np.ascontiguousarray(basis @ np.linalg.eigh(basis.T @ covariance(basis))[1][:, ::-1] if turned else basis)
