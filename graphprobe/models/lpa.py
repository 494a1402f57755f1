"""Label propagation: training labels spread along the edges (Zhou et al., 2004)."""

import numpy as np

from graphprobe.compute import operators
from graphprobe.features.propagation import propagate, votes
from graphprobe.models.context import Context, Fitted
from graphprobe.tasks import NodeTask

_SPREADS = (0.1, 0.5, 0.8, 0.9)  # α: the share of a node's value that comes from its neighbours
_ROUNDS = 30
_MOST_VALUES = 2**27


def fit_lpa(task: NodeTask, context: Context) -> Fitted:
    """Σ_t α^t Â^t Y over the training labels Y, divided by the same sum for the training nodes themselves.

    That makes each row a weighted mean of training labels. α is chosen on validation.
    """
    backend, start = context.backend, votes(task.graph.num_nodes, task.train, task.train_matrix)
    matrix, prior = backend.matrix(operators.smoother(task.graph.simple)), task.train_matrix.mean(axis=0)

    def totals(spreads: tuple[float, ...], rows: np.ndarray | slice) -> list[np.ndarray]:
        sums = [start[rows].copy() for _ in spreads]
        for power, term in enumerate(propagate(backend, [matrix] * _ROUNDS, backend.rows(start)), 1):
            reached = backend.collect(term)[rows]
            for total, spread in zip(sums, spreads, strict=True):
                total += np.float32(spread**power) * reached
        # A node that no training label reaches gets the labels' shares.
        return [np.where(total[:, -1:] > 1e-30, total[:, :-1] / total[:, -1:].clip(1e-30), prior) for total in sums]

    # Where every α's sums for every node would take too much memory, the best is propagated a second time.
    small = start.size * len(_SPREADS) <= _MOST_VALUES
    tried = totals(_SPREADS, slice(None) if small else task.val)
    best = int(np.argmax([task.score(task.from_matrix(each[task.val] if small else each)) for each in tried]))
    means = tried[best] if small else totals((_SPREADS[best],), slice(None))[0]
    return Fitted(task.from_matrix(means) if task.outputs == "number" else means.clip(0, 1), {"alpha": _SPREADS[best]})
