"""NetInfoF_Act (Lee et al., ICLR 2024): one linear model over all components, which keeps those that help."""

import numpy as np

from graphprobe.diagnostics.compatibility import FIT_EDGES, FitEdges, LinkRows, compatibility
from graphprobe.links import non_edges
from graphprobe.models.lasso import GroupLasso, probabilities
from graphprobe.models.options import FitOptions
from graphprobe.models.tasks import Fitted, LinkTask, NodeTask


def fit_netinfof(task: NodeTask | LinkTask, options: FitOptions, seed: int) -> Fitted:
    backend, groups = task.backend, task.components(options.components)
    if isinstance(task, NodeTask):
        inputs = np.hstack(list(groups.values()))
        train, val, targets, exclusive = task.train, task.val, task.train_matrix, not task.multilabel
    else:
        random = np.random.default_rng(seed)
        edges = random.permutation(task.train_edges)[:FIT_EDGES]
        layout, edges = FitEdges.of(task.graph, edges, seed), edges[:20_000]
        pairs = np.concatenate([task.pairs, edges, non_edges(task.graph, len(edges), random)])
        rows = [LinkRows(backend, backend.rows(group)) for group in groups.values()]
        sides = [(backend.collect(z.rows), compatibility(z, layout, options.matrix)) for z in rows]
        inputs = np.hstack([(z @ h)[pairs[:, 0]] * z[pairs[:, 1]] for z, h in sides])
        train, val, exclusive = np.arange(len(task.pairs), len(pairs)), np.arange(len(task.val_pairs)), False
        targets = (np.arange(len(train)) < len(edges)).astype(np.float32)[:, None]
    inputs = (inputs - inputs[train].mean(axis=0)) / inputs.std(axis=0).clip(min=1e-12)

    def predict(logits: np.ndarray) -> np.ndarray:
        return probabilities(logits, exclusive) if isinstance(task, NodeTask) else logits[: len(task.pairs), 0]

    lasso = GroupLasso(backend, inputs[train], targets, [group.shape[1] for group in groups.values()], exclusive)
    model = lasso.search(lambda model: task.score(predict(model.logits(inputs[val]))))
    norms = lasso.norms(model.weights)
    weights = dict(zip(groups, (norms / (norms.sum() or 1)).tolist(), strict=True))
    return Fitted(predict(model.logits(inputs)), {"l1": model.l1, "group": model.group}, {"weights": weights})
