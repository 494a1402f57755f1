"""Graph features against their plain definitions, and against leaks."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from table_cases import accounts

import graphprobe as gp


def features(edges, nodes, **options):
    return gp.graph_features(edges, nodes=nodes, **options).to_frame().set_index("id")


@pytest.mark.parametrize("seed", range(3))
def test_columns_match_their_definitions(seed):
    edges, nodes = accounts(120, seed)
    edges = pd.concat([edges, edges[:30]], ignore_index=True)
    found, table = features(edges, nodes, directed=True), nodes.set_index("id")
    proper = edges[edges.source != edges.target]
    pairs = proper.drop_duplicates(["source", "target"]).assign(risk=lambda rows: rows.target.map(table.risk))
    known = (table.label == "stays")[table.split == "train"].astype(float)
    weighted = proper.assign(product=proper.amount * proper.target.map(table.risk)).groupby("source").sum()
    two_steps = pairs.source.map(pairs.groupby("source").risk.mean()).groupby(pairs.target).mean()
    both = pd.concat([pairs, pairs.rename(columns={"source": "target", "target": "source"})])
    expected = {
        "own.risk": table.risk,
        "degree": both.groupby("source").target.nunique(),
        "edges_out.degree": pairs.groupby("source").size(),
        "edges_out.repeats": proper.groupby("source").size() - pairs.groupby("source").size(),
        "edges_in.amount.sum": edges.groupby("target").amount.sum(),
        "edges_out.amount.std": edges.groupby("source").amount.std(ddof=0),
        "edges_in.amount.max": edges.groupby("target").amount.max(),
        "edges_out.mean.risk": pairs.groupby("source").risk.mean(),
        "edges_in>edges_out.mean.risk": two_steps,
        "edges_out_by_amount.mean.risk": weighted["product"] / weighted.amount,
        "neighbors.min.risk": both.target.map(table.risk).groupby(both.source).min(),
        "edges_out.label=stays": pairs.target.map(known)
        .groupby(pairs.source)
        .mean()
        .drop(known.index, errors="ignore"),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(found.loc[values.index, name], values, rtol=1e-4, atol=1e-5, err_msg=name)
    assert found["edges_out.mean.risk"].drop(pairs.source.unique()).isna().all()


def test_repeated_and_recent_rows_weigh_more():
    edges, nodes = accounts(120)
    edges = pd.concat([edges, edges[:100], edges[:30]], ignore_index=True)[["source", "target"]]
    edges["time"] = np.random.default_rng(0).permutation(len(edges)) * 10.0
    found = features(edges, nodes, directed=True)
    rows = pd.concat([edges, edges.rename(columns={"source": "target", "target": "source"})], ignore_index=True)
    rows = rows[rows.source != rows.target]
    risk, own = rows.target.map(nodes.set_index("id").risk), rows.groupby("source").time
    ages = ((own.transform("max") - rows.time) / own.transform(np.ptp)).fillna(0)
    for name, weights in {"repeats": rows.time * 0 + 1, "latest": np.exp(-8 * ages)}.items():
        expected = (risk * weights).groupby(rows.source).sum() / weights.groupby(rows.source).sum()
        np.testing.assert_allclose(found.loc[expected.index, f"edges_by_{name}.mean.risk"], expected, atol=1e-4)
    plain = features(edges.drop_duplicates(["source", "target"]).assign(time=7), nodes, directed=True)
    assert not any("_by_" in name for name in plain)


@pytest.mark.parametrize("source", ["amount:repeats", "time"])
def test_the_forecast_finds_close_ties_among_passing_ones(source):
    random, nodes = np.random.default_rng(0), np.arange(800)
    close = np.column_stack([nodes, 2 * random.integers(400, size=800) + nodes % 2])
    passing = random.integers(800, size=(15_000, 2))
    if source == "time":
        edges = pd.DataFrame(np.vstack([passing, close, close[:, ::-1] ^ 2]), columns=["source", "target"])
        edges["time"] = edges.index
    else:
        edges = pd.DataFrame(np.vstack([passing, *[close] * 10]), columns=["source", "target"])
    found = gp.forecast(edges, nodes=pd.DataFrame({"id": nodes, "label": nodes % 2}), threads=1)
    assert found.with_graph.estimate > 0.9
    assert found.sources[source].lost_without.interval[0] > 0.1


def test_only_training_labels_count_and_never_a_nodes_own():
    edges, nodes = accounts(200)
    before, flipped = features(edges, nodes), nodes.label.map({"stays": "leaves", "leaves": "stays"})
    assert before.equals(features(edges, nodes.assign(label=nodes.label.where(nodes.split == "train", flipped))))
    for node in nodes.id[nodes.split == "train"][:3]:
        after = features(edges, nodes.assign(label=nodes.label.where(nodes.id != node, flipped)))
        assert after.loc[node].equals(before.loc[node]) and not after.equals(before)


@pytest.mark.parametrize("hubs", [3, 30, 300])
def test_trees_cannot_read_random_labels_around_hubs(hubs):
    random = np.random.default_rng(hubs)
    edges = np.column_stack([np.arange(4000), 4000 + random.integers(hubs, size=4000)])
    y = random.integers(2, size=4000)
    x = gp.GraphFeatures(gp.Graph.from_edges(edges)).fit_transform(np.arange(4000), y)
    x = x[:, ~np.isnan(x).all(axis=0)]
    trees = HistGradientBoostingClassifier(max_iter=60).fit(x[::2], y[::2])
    assert roc_auc_score(y[1::2], trees.predict_proba(x[1::2])[:, 1]) < 0.55


def test_with_a_split_by_time_a_node_sees_earlier_labels_alone():
    edges, nodes = accounts(300)
    nodes = nodes.drop(columns="split").assign(
        time=pd.to_datetime("2024-01-01") + pd.to_timedelta(nodes.index // 30, "D")
    )
    changed = nodes.assign(label=nodes.label.where(nodes.index < 60, "stays"))
    before, after = (features(edges, each, split="time") for each in (nodes, changed))
    assert before.loc[nodes.id[:90]].equals(after.loc[nodes.id[:90]]) and not before.equals(after)


def test_a_pipeline_gains_from_the_graph_and_reads_no_label_but_y():
    edges, nodes = accounts(shift=0)
    graph = gp.load(edges, nodes=nodes)
    pipeline = make_pipeline(gp.GraphFeatures(graph), HistGradientBoostingClassifier(max_iter=30))
    assert cross_val_score(pipeline, nodes.id, nodes.label, cv=3).mean() > 0.8
    transformer = clone(gp.GraphFeatures(graph).set_output(transform="pandas"))
    assert transformer.graph is graph
    frame = transformer.fit_transform(nodes[["id"]][:300], nodes.label[:300])
    bare = gp.GraphFeatures(gp.load(edges, nodes=nodes.drop(columns=["label", "split"]), label_column="none"))
    np.testing.assert_array_equal(frame, bare.fit(nodes.id[:300], nodes.label[:300]).transform(nodes.id[:300]))
    with pytest.raises(gp.InputError, match="no node with the id nobody"):
        transformer.transform(["nobody"])


def test_a_fitted_transformer_takes_the_graph_in_another_order():
    edges, nodes = accounts(200)
    transformer = gp.GraphFeatures(gp.load(edges, nodes=nodes)).fit(nodes.id[:100], nodes.label[:100])
    before = transformer.transform(nodes.id)
    transformer.set_params(graph=gp.load(edges[::-1], nodes=nodes[::-1]))
    np.testing.assert_allclose(transformer.transform(nodes.id), before, rtol=1e-4, atol=1e-5)


def test_wide_features_mean_the_same_on_a_grown_graph():
    random = np.random.default_rng(0)
    y = random.integers(4, size=1200)
    words = (random.random((1200, 400)) < 0.02 + 0.1 * (np.arange(400) % 4 == y[:, None])).astype(np.float32)
    edges = random.integers(1200, size=(4000, 2))
    old, new = (
        gp.graph_features(gp.Graph.from_edges(edges[edges.max(axis=1) < count], words[:count])).to_frame()
        for count in (1000, 1200)
    )
    assert list(old) == list(new)
    old, new = (each.filter(like="own.mix").to_numpy() for each in (old, new))
    model = LogisticRegression().fit(old, y[:1000])
    assert model.score(new[1000:], y[1000:]) > 0.95 * model.score(old, y[:1000]) > 0.8


def test_the_columns_are_bounded():
    random = np.random.default_rng(0)
    edges = pd.DataFrame(random.integers(1000, size=(8000, 2)), columns=["source", "target"])
    edges = edges.assign(relation=[f"r{k}" for k in random.integers(50, size=8000)], amount=random.normal(size=8000))
    given = {"features": random.normal(size=(1000, 700)), "labels": [f"c{k % 150}" for k in range(1000)]}
    result = gp.graph_features(edges, relation_column="relation", directed=True, **given)
    assert 200 < len(result.sources) < 1500


def test_two_steps_cross_kinds_and_the_command_writes_them(cli, tmp_path):
    shop = np.arange(200) % 20
    nodes = pd.DataFrame({"id": range(200), "shop": [f"s{k}" for k in shop], "label": shop % 2})
    nodes.to_csv(tmp_path / "nodes.csv", index=False)
    assert cli("features", tmp_path / "nodes.csv", "--link-by", "shop", "-o", tmp_path / "f.parquet").code == 0
    found = pd.read_parquet(tmp_path / "f.parquet")
    assert found.columns[0] == "id" and len(found) == 200
    np.testing.assert_allclose(found["neighbors>neighbors.label=1"], found.id.astype(int) % 2)
