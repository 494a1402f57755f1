"""Small tables whose true answer is known, and on which a plausible forecast gives another.

TRAP_SEED draws them anew.
"""

import os

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

import graphprobe as gp

N = 1500


@pytest.fixture
def random():
    return np.random.default_rng(int(os.environ.get("TRAP_SEED", 0)))


def forecast(edges, y, x, parts=None, more=(), **options):
    edges = edges if isinstance(edges, dict) else dict(zip(("source", "target"), edges, strict=True))
    nodes = pd.DataFrame(x).add_prefix("f").assign(**dict(more), label=y)
    nodes = nodes if parts is None else nodes.assign(split=parts)
    return gp.forecast(pd.DataFrame(edges), nodes=nodes.rename_axis("id").reset_index(), threads=1, **options)


def columns(random, y, shift):
    return random.normal(size=(len(y), 3)) + np.outer(y, [shift, 0, 0])


def alike(random, y, sources, targets, count, strays=0.15):
    """Edges between these nodes, of which few join two classes."""
    source, target = random.choice(sources, count), random.choice(targets, count)
    kept = (y[source] == y[target]) | (random.random(count) < strays)
    return np.array([source[kept], target[kept]])


def most_needed(result):
    return max(result.sources, key=lambda name: result.sources[name].lost_without.estimate)


def in_order(size):
    return np.repeat(["train", "val", "test"], [size * 3 // 5, size // 5, size // 5])


def test_without_edges_the_gain_is_exactly_zero(random):
    x = random.normal(size=(N, 3))
    result = gp.forecast(gp.Graph.from_edges([], x, np.digitize(x[:, 0] * x[:, 1], [-0.3, 0.3])))
    assert (result.gain.estimate, result.gain.interval, result.sources) == (0, (0, 0), {})
    assert all(each.with_graph == each.without_graph for each in result.models.values())
    assert result.verdict == "features_suffice" and result.features_only.estimate > 0.9


@pytest.mark.parametrize("spoilt_by", ["outlier", "tail", "gaps"])
def test_columns_as_they_come(random, spoilt_by):
    y = random.integers(2, size=N)
    x = columns(random, y, 0 if spoilt_by == "gaps" else 3)
    if spoilt_by == "gaps":
        x[random.random(N) < np.where(y, 0.9, 0.1), 1] = np.nan
    else:
        x[:, 0] = np.exp(3 * x[:, 0]) if spoilt_by == "tail" else np.where(np.arange(N) == 5, 1e9, x[:, 0])
    result = forecast(random.integers(N, size=(2, 5000)), y, x, directed=False)
    assert result.features_only.estimate == pytest.approx(0.9 if spoilt_by == "gaps" else 0.983, abs=0.03)
    assert (result.verdict, result.no_graph, result.problems) == ("features_suffice", True, [])


def test_trees_count_among_the_models_without_the_graph(random):
    x = random.normal(size=(2000, 20))
    y = (np.sin(6 * x[:, 0]) > 0) ^ (x[:, 1] > 0.8)
    result = forecast(random.integers(2000, size=(2, 5000)), y, x, directed=False)
    assert result.models["network"].without_graph.estimate < 0.9 < result.features_only.estimate
    assert (result.verdict, result.model) == ("features_suffice", "trees")


@pytest.mark.parametrize("signal", ["direction", "amount:paid", "spread", "degree", "neighbor_features"])
def test_the_source_that_holds_the_signal_is_found(random, signal):
    y, (source, target) = (random.random(N) < 0.3).astype(int), random.integers(N, size=(2, 10_000))
    x, paid = columns(random, y, 0.5), random.normal(size=10_000)
    if signal == "direction":
        turned = (y[source] > y[target]) & (random.random(10_000) < 0.6)
        source, target = np.where(turned, target, source), np.where(turned, source, target)
    elif signal == "degree":  # the middle degrees
        degrees = np.bincount(np.r_[source, target], minlength=N)
        y = (np.abs(degrees - 13) < 3).astype(int)
    elif signal == "neighbor_features":
        y = (np.bincount(np.r_[source, target], x[np.r_[target, source], 1], N) > 0).astype(int)
    else:
        paid = paid * (1 + 2 * y[source]) if signal == "spread" else paid + 0.5 * (y[source] + y[target])
    result = forecast({"source": source, "target": target, "paid": np.exp(paid)}, y, x)
    wanted = signal.replace("spread", "amount:paid")
    assert (result.verdict, most_needed(result)) == ("graph_helps", wanted)
    assert result.sources[wanted].alone.estimate > 0.1 > 0.04 > result.sources["neighbor_labels"].lost_without.estimate


def test_a_small_relation_among_dozens_and_its_copy(random):
    y, everyone = random.integers(2, size=N), np.arange(N)
    relations = {f"idle{number}": random.integers(N, size=(2, 3000)) for number in range(24)}
    relations["device"] = alike(random, y, everyone, everyone, 4000, 0.05)
    relations["address"] = relations["device"][:, ::3]
    source, target = np.hstack(list(relations.values()))
    names = np.repeat(list(relations), [each.shape[1] for each in relations.values()])
    result = forecast(
        {"source": source, "target": target, "relation": names}, y, columns(random, y, 0.5), directed=False
    )
    device, address = result.sources["relation:device"], result.sources["relation:address"]
    assert result.verdict == "graph_helps" and device.lost_without.estimate > 0.06
    assert address.alone.estimate > 0.06 > 0.02 > address.lost_without.estimate
    assert max(result.sources[f"relation:idle{number}"].alone.estimate for number in range(24)) < 0.03
    assert any("loss of" in reason and "the relation device" in reason for reason in result.reasons)


def test_a_ring_of_a_rare_class(random):
    ring, y = random.choice(N, 16, replace=False), np.zeros(N, int)
    y[ring] = 1
    edges = np.hstack([random.integers(N, size=(2, 3000)), random.choice(ring, (2, 100))])
    result = forecast(edges, y, columns(random, y, 0), directed=False, metric="average_precision")
    assert result.verdict == "graph_helps" and result.with_graph.estimate > 0.8


@pytest.mark.parametrize(
    ("test_nodes", "reached"), [("new", (0.58, 0.74)), ("sparse", (0.7, 0.88)), ("apart", (0.4, 0.7))]
)
def test_held_out_nodes_resemble_the_test_nodes(random, test_nodes, reached):
    """On nodes like the training nodes the ROC-AUC is above 0.97."""
    y, old, new = random.integers(2, size=2000), np.arange(1600), np.arange(1600, 2000)
    further = {"new": (new, new, 0), "sparse": (new, old, 700), "apart": (new, new, 3000)}[test_nodes]
    edges = np.hstack([alike(random, y, old, old, 12_000), alike(random, y, *further)])
    result = forecast(edges, y, columns(random, y, 0.6 * (test_nodes != "apart")), in_order(2000), directed=False)
    assert reached[0] < result.with_graph.estimate < reached[1]
    assert (result.gain.estimate == 0) == (test_nodes == "new")
    assert any("test nodes" in reason for reason in result.reasons)


def test_labels_that_do_not_reach_later_months(random):
    """Rings form within a month. Only the split says that the months differ."""
    month, y = np.sort(random.integers(10, size=4000)), (random.random(4000) < 0.1).astype(int)
    groups = [np.flatnonzero((month == each) & (y == 1)) for each in range(10)]
    edges = np.hstack([random.integers(4000, size=(2, 30_000)), *(random.choice(each, (2, 70)) for each in groups)])
    split = np.select([month < 6, month < 8], ["train", "val"], "test")
    later, shuffled = (forecast(edges, y, columns(random, y, 0), each, directed=False) for each in (split, None))
    assert later.with_graph.estimate < shuffled.with_graph.estimate - 0.05


def test_labels_that_go_stale_before_the_test_promise_little(random):
    """The last training nodes show validation what each hub has become. By the test it has changed again."""
    time, hub, x = np.sort(random.random(N)), random.integers(60, size=N), random.normal(size=(N, 2))
    y = x[:, 0] + 1.5 * random.normal(size=(3, 60))[np.digitize(time, [0.42, 0.8]), hub] + random.normal(size=N)
    nodes = (
        pd.DataFrame(x).add_prefix("f").assign(id=range(N), time=time, hub=np.char.add("h", hub.astype(str)), label=y)
    )
    gain = gp.forecast(nodes, link_by="hub", split="time", threads=1).gain
    assert gain.interval[0] < 0.01 and gain.estimate < 0.08


def test_an_interval_allows_for_few_rare_test_nodes(random):
    """It is held to the spread of the best possible scores' figure over test parts of this size."""
    y = (np.arange(N) % 40 == 0).astype(int)
    x = columns(random, y, 4)
    result = forecast(random.integers(N, size=(2, 10)), y, x, in_order(N), metric="average_precision")
    figures = [average_precision_score(y[:300], random.normal(size=300) + 4 * y[:300]) for _ in range(200)]
    low, high = result.features_only.interval
    assert np.mean((low <= np.array(figures)) & (np.array(figures) <= high)) > 0.85 and high - low < 0.6


def test_a_split_by_time_holds_out_the_later_nodes(random):
    """What a column means turns round after the training period."""
    x = random.normal(size=(N, 2))
    y = x[:, 0] * np.where(np.arange(N) < 0.6 * N, 1, -1) + x[:, 1] > 0
    result = forecast(
        random.integers(N, size=(2, 2000)),
        y,
        x,
        more={"time": np.arange(N) // 10},
        time_column="time",
        directed=False,
        split="time",
    )
    assert result.features_only.estimate < 0.9 and "they are later" in " ".join(result.reasons)


@pytest.mark.parametrize("by", ["values", "gaps", "text", "number"])
def test_a_column_that_gives_the_label_away_is_in_the_verdict(random, by):
    y, sizes = (random.random(600) < 0.05).astype(int), random.lognormal(size=600, sigma=2)
    words = np.where(y, random.choice(["stolen", "disputed", "refunded"], 600), random.choice(["open", "paid"], 600))
    leak = {"values": y * sizes, "gaps": np.where(y, np.nan, sizes), "text": words, "number": np.log(sizes) ** 3}[by]
    result = forecast(
        random.integers(600, size=(2, 900)), sizes if by == "number" else y, columns(random, y, 1), more={"case": leak}
    )
    assert result.headline().endswith("Check the data first: a column gives the label away.")
    assert "1 column: case." in result.reasons[0]


def test_duplicates_are_in_the_verdict_and_one_constant_column_is_not(random):
    y, edges = random.integers(2, size=300), random.integers(300, size=(2, 900))
    x = np.column_stack([random.normal(size=(300, 20)), np.ones(300)])
    assert gp.inspect(gp.Graph.from_edges(edges.T, x, y)).problems == []
    twice = np.hstack([edges + np.array([[first], [second]]) for first in (0, 300) for second in (0, 300)])
    assert "many nodes are duplicates" in forecast(twice, np.tile(y, 2), np.vstack([x, x])).headline()
