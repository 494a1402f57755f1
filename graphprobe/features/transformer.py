"""`GraphFeatures`: graph features as a scikit-learn transformer, whose input is node ids."""

from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from graphprobe.compute.machines import open_backend
from graphprobe.data import Graph
from graphprobe.errors import InputError, listing, require_choice, require_count
from graphprobe.features.extractor import Extractor, rows_of_kinds
from graphprobe.features.graph_columns import kinds_of, unique_names
from graphprobe.features.known import Known, label_values
from graphprobe.features.later import like_fitted, load_like, shape_of
from graphprobe.io import load

_MOST_WHOLE_CLASSES = 50  # whole numbers with more values than this are taken as amounts


class GraphFeatures(TransformerMixin, BaseEstimator):
    """Named features of nodes and their neighbourhoods.

    The only labels that it reads are the `y` given to `fit`, so each fold of a cross-validation sees its own training
    labels alone. A fitted node's row is cross-fitted, in `transform` as in `fit_transform`.

    Parameters
    ----------
    graph
        A `Graph`, or anything that `load` reads. Set another after fitting to transform next month's nodes.
    target
        "classes" or "number"; by default it is told from `y`.
    kind
        The kind of node that the ids name, where kinds share ids. By default, the kind that has labels.
    seed
        Draws the folds.
    threads
        How many cores to use; all by default.

    Examples
    --------
    >>> graph = load("example:class-diag")
    >>> features = GraphFeatures(graph).fit(graph.node_ids[::2], graph.labels.codes[::2])
    >>> "neighbors.label=0" in features.get_feature_names_out()
    True
    """

    def __init__(
        self,
        graph: Any,
        *,
        target: str | None = None,
        kind: str | None = None,
        seed: int = 0,
        threads: int | None = None,
    ) -> None:
        self.graph, self.target, self.kind, self.seed, self.threads = graph, target, kind, seed, threads

    def __sklearn_clone__(self) -> Self:
        """A graph never changes, so clones share it."""
        clone = type(self)(**self.get_params(deep=False))
        if hasattr(self, "_sklearn_output_config"):
            clone._sklearn_output_config = dict(self._sklearn_output_config)
        return clone

    def fit(self, X: Any, y: Any = None) -> Self:
        """`X` holds node ids, as a list or one column. `y` has classes, numbers or 0/1 rows; NaN is no label."""
        require_count("seed", self.seed, least=0, most=2**63 - 1)
        graph = load(self.graph, threads=self.threads)
        target = graph.numbers or graph.labels
        labelled = np.arange(graph.num_nodes) if target is None else np.flatnonzero(target.known)
        self.kinds_ = kinds_of(graph, labelled) if self.kind is None else frozenset([self.kind])
        nodes, labels = self._nodes(graph, X), list[str]()
        self.known_ = None
        if y is not None:
            given, values, labels = self._labels(y, len(nodes), graph)
            # A resampled node that stood in two folds would see its own label.
            unique, first = np.unique(nodes[given], return_index=True)
            self.known_ = Known.draw(unique, values[first], self.seed).state(graph)
        self.kinds_, self.schema_, self.shape_ = kinds_of(graph, nodes), graph.schema, shape_of(graph)
        with open_backend(self.threads):
            self.extractor_ = Extractor.fit(graph, nodes, labels, readable=True)[0]
        return self

    def transform(self, X: Any) -> np.ndarray:
        """A float32 row for each id, with NaN where a node has nothing to summarise."""
        check_is_fitted(self)
        graph = like_fitted(load_like(self.graph, self.schema_, self.threads, {}), self.shape_)
        known = None if self.known_ is None else Known.from_state(self.known_, graph)
        with open_backend(self.threads) as backend:
            return self.extractor_.values(backend, graph, known, self._nodes(graph, X))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array(unique_names(self.extractor_.columns), object)

    def _nodes(self, graph: Graph, given: Any) -> np.ndarray:
        ids = np.asarray(given)
        if not ids.size or ids.shape[1:] not in ((), (1,)):
            raise InputError(f"GraphFeatures takes one column of node ids, not an array of shape {ids.shape}.")
        if self.kind is not None:
            require_choice("kind", self.kind, sorted(kinds_of(graph, np.arange(graph.num_nodes))))
        ids, rows = ids.ravel(), np.arange(graph.num_nodes)
        if not pd.Index(graph.node_ids).is_unique:
            rows = rows_of_kinds(graph, self.kinds_)
        index = pd.Index(graph.node_ids[rows])
        if not index.is_unique:
            raise InputError(f"Several kinds of node share ids. Give kind= as one of: {listing(sorted(self.kinds_))}.")
        places = index.get_indexer(ids)
        if (places < 0).any():  # such as numbers for ids that were read as text
            places = index.astype(str).get_indexer(ids.astype(str))
        if (places < 0).any():
            raise InputError(f"The graph has no node with the id {listing(ids[places < 0].tolist(), 5)}.")
        return rows[places]

    def _labels(self, y: Any, count: int, graph: Graph) -> tuple[np.ndarray, np.ndarray, list[str]]:
        """Which rows have a label, what spreads from those, and its names."""
        y = y.toarray() if sp.issparse(y) else np.asarray(y)
        if y.ndim not in (1, 2) or len(y) != count:
            raise InputError(f"There are {count:,} ids, but y has shape {y.shape}.")
        given = ~pd.isna(y).reshape(count, -1).any(axis=1)
        if y.ndim == 2 and y.shape[1] > 1:
            return given, *label_values(y[given].astype(np.float32), range(y.shape[1]), True)
        y = pd.Series(y.ravel()[given]).infer_objects().to_numpy()
        codes, classes = pd.factorize(y, sort=True)
        many = graph.numbers is not None if graph.numbers or graph.labels else True
        is_number = y.dtype.kind in "iuf" and ((y % 1).any() or (many and len(classes) > _MOST_WHOLE_CLASSES))
        require_choice("target", self.target or "classes", ("classes", "number"))
        if self.target == "number" or (self.target is None and is_number):
            return given, *label_values(y.astype(np.float64), None, False)
        rows = sp.csr_array((np.ones(len(y), np.float32), codes, np.arange(len(y) + 1)), (len(y), len(classes)))
        return given, *label_values(rows, classes.tolist(), False)
