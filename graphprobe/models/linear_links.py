"""Scoring pairs from embeddings: the paper's lasso on (z_i H) ⊙ z_j, and stacking with other evidence."""

from collections.abc import Mapping

import numpy as np

from graphprobe.compute import linalg
from graphprobe.compute.backend import Backend
from graphprobe.features.compatibility import FitEdges, LinkRows, compatibility, similarities
from graphprobe.features.pairs import Pairs
from graphprobe.features.stacking import stack
from graphprobe.models.lasso import GroupLasso, Layout, Linear
from graphprobe.tasks import LinkTask, metrics

_LASSO_EDGES = 16_000
_AMPLE_NEGATIVES = 8_000  # fewer edges than this get up to three random pairs each, and more get one
_SEARCH_EDGES, _SEARCH_NEGATIVES = 5_000, 20_000


def _sample(pairs: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    return pairs if len(pairs) <= count else pairs[np.sort(random.choice(len(pairs), count, replace=False))]


def _products(places: np.ndarray, z: np.ndarray, moved: np.ndarray) -> np.ndarray:
    """Summed over both directions, so that the order of a pair's ends does not matter."""
    return moved[places[:, 0]] * z[places[:, 1]] + moved[places[:, 1]] * z[places[:, 0]]


def fit_pairs(
    backend: Backend, task: LinkTask, embeddings: Mapping[str, np.ndarray], matrix: str
) -> tuple[dict[str, np.ndarray], dict[str, float]]:
    """What each embedding adds to the logit of each of the task's pairs, and the settings chosen.

    The lasso learns to tell training edges from random pairs, with one group for each embedding.
    """
    graph, names, random = task.graph, list(embeddings), np.random.default_rng([task.seed, 7])
    fit_edges = FitEdges.of(task.links.simple, task.seed, task.links.space)
    edges = _sample(task.train_edges, _LASSO_EDGES, random)
    negatives = int(np.clip(_AMPLE_NEGATIVES, len(edges), 3 * len(edges)))
    train = np.concatenate([edges, task.random_pairs(negatives, random)])
    val_edges = _sample(task.val_edges, _SEARCH_EDGES, random)
    val_negatives = _sample(task.val_negatives, _SEARCH_NEGATIVES, random)
    nodes, places = np.unique(np.concatenate([train, val_edges, val_negatives]), return_inverse=True)
    places = places.reshape(-1, 2)

    layout = Layout([embeddings[name].shape[1] for name in names])
    columns, inputs = dict(zip(names, layout.rows(), strict=True)), np.empty((len(places), layout.free), np.float32)

    def rows(name: str) -> LinkRows:
        return LinkRows(backend, backend.rows(embeddings[name]))

    def prepare(name: str) -> tuple[np.ndarray, float]:
        z = rows(name)
        if not z.width:
            return np.zeros((0, 0), np.float32), 0.0
        h, used = compatibility(z, fit_edges, matrix), z.take(nodes)
        sides = backend.collect(used), backend.collect(backend.map(linalg.times, used, h))
        products = backend.collect(backend.map(_products, backend.rows(places), *sides))
        products -= linalg.column_sums(products[: len(train)]) / len(train)
        # One scale for the whole group keeps what H has learnt about which columns matter.
        spread = np.sqrt(linalg.column_squares(products[: len(train)]).sum() / len(train) / z.width)
        scale = float(1 / spread) if spread > 1e-7 else 0.0
        np.multiply(products, scale, out=inputs[:, columns[name]])
        return h, scale

    prepared = dict(zip(names, backend.each(prepare, names, graph.num_nodes), strict=True))
    k = max(1, round(task.val_k * len(val_negatives) / len(task.val_negatives)))

    def score(model: Linear) -> float:
        logits = backend.collect(backend.map(model.logits, backend.rows(inputs[len(train) :])))[:, 0]
        is_edge = np.arange(len(logits)) < len(val_edges)
        # Hits@K hangs on a single negative, and ROC-AUC steadies it.
        return metrics.hits(logits[is_edge], logits[~is_edge], k) + metrics.Ranking(is_edge, logits).roc_auc

    targets = (np.arange(len(train)) < len(edges)).astype(np.float32)[:, None]
    model = GroupLasso(backend, inputs[: len(train)], targets, layout).search(score, stride=3)
    asked = Pairs.of(task.pairs, graph.num_nodes)

    def part(name: str) -> np.ndarray:
        """The weights fold into the matrix, so no pair needs its row of products."""
        h, scale = prepared[name]
        weighted = h * (scale * model.weights[columns[name], 0])
        if not weighted.any():
            return np.zeros(len(task.pairs), np.float32)
        return similarities(rows(name), weighted + weighted.T, asked)

    parts = dict(zip(names, backend.each(part, names, graph.num_nodes), strict=True))
    return parts, {"l1_penalty": model.l1, "group_penalty": model.group, "fitted_edges": len(edges)}


def stack_evidence(task: LinkTask, evidence: Mapping[str, np.ndarray]) -> tuple[np.ndarray, dict[str, float]]:
    """One logit for each pair from a few columns of evidence, and how far each name's columns move it.

    An embedding has seen the training edges and flatters them, so these weights are fitted on the validation pairs.
    Each of those is scored by a fit that left it out, which keeps the validation figure honest.
    """
    count = len(task.val_pairs)
    fitted = stack(
        np.hstack([columns[:count] for columns in evidence.values()]), np.arange(count) < len(task.val_edges)
    )
    scores, moved = np.full(len(task.pairs), fitted.bias, np.float32), {}
    for name, rows in zip(evidence, Layout([each.shape[1] for each in evidence.values()]).rows(), strict=True):
        part = evidence[name] @ fitted.weights[rows]
        scores += part
        moved[name] = float(part[:count].std())
    scores[:count] = fitted.held_out
    return scores, moved
