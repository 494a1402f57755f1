"""NetInfoF_Act on numbers, against its own parts, and on nodes that are later than the training nodes."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

import graphprobe as gp
from graphprobe.compute.threads import Threads
from graphprobe.features.propagation import earlier_labels
from graphprobe.models import linear_nodes
from graphprobe.models.lasso import GroupLasso, Layout
from graphprobe.tasks import model_task

SMALL = {"dim": 16, "walks": 30}


def later_months(seed, nodes=4000):
    """Rings form among the accounts of one month, so known labels do not reach later ones."""
    random = np.random.default_rng(seed)
    month, y = random.integers(1, 13, nodes), (random.random(nodes) < 0.08).astype(int)
    rings = [random.choice(np.flatnonzero((month == each) & (y == 1)), (60, 2)) for each in range(1, 13)]
    x = random.normal(size=(nodes, 4))
    x[:, 0] += 1.5 * y
    parts = {"train": month <= 8, "val": (month > 8) & (month <= 10), "test": month > 10}
    return gp.Graph.from_edges(np.vstack([random.integers(nodes, size=(4 * nodes, 2)), *rings]), x, y, **parts), month


@pytest.mark.parametrize("seed", range(2))
def test_later_months_are_predicted_with_or_without_their_times(seed):
    graph, month = later_months(seed)
    timed = replace(graph, times=month.astype(float))
    for data, split in ((graph, "auto"), (timed, "auto"), (timed, "time")):
        assert gp.fit(data, split=split, **SMALL).test > 0.85


def test_the_model_is_no_worse_on_validation_than_any_of_its_parts():
    graph, _ = later_months(2, 1500)
    whole = gp.fit(graph, **SMALL)
    assert whole.validation >= max(gp.fit(graph, components=name, **SMALL).validation for name in whole.weights)


def test_a_costly_fit_still_finds_the_part_that_holds_for_later_nodes(monkeypatch):
    monkeypatch.setattr(linear_nodes, "_COSTLY_STEP", 0)
    assert gp.fit(later_months(0)[0], **SMALL).test > 0.85


def test_a_training_node_sees_only_earlier_labels():
    graph, month = later_months(0, 1000)
    task, _ = model_task(Threads(), graph, "node", "auto", 0)
    times = np.digitize(month[task.train], [3, 5, 7]).astype(float)
    changed = np.where(times[:, None] >= 2, 1 - task.train_matrix, task.train_matrix)
    first, second = (
        np.hstack(earlier_labels(Threads(), graph.simple, task.train, labels, times))[task.train]
        for labels in (task.train_matrix, changed)
    )
    assert set(times[(first != second).any(axis=1) & (times > 0)]) == {3}  # the first period gets the overall shares


def test_without_penalties_the_lasso_of_a_number_is_least_squares():
    random = np.random.default_rng(0)
    x = random.standard_normal((300, 6), np.float32)
    y = x[:, :1] - x[:, 4:5] + random.standard_normal((300, 1), np.float32)
    model = GroupLasso(Threads(), x, y, Layout([3, 3], numeric=True)).solve(0, 0, tolerance=0)
    np.testing.assert_allclose(model.probabilities(x), LinearRegression().fit(x, y).predict(x), atol=2e-3)
