"""The gaps in a graph's features, and the column encoder."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.preprocessing import StandardScaler

import graphprobe as gp
from graphprobe.compute.threads import Threads
from graphprobe.data.features import clean_features, with_gaps
from graphprobe.features.encoding import ColumnEncoder
from graphprobe.io import spilling

NODES = 1200


def dense(matrix):
    return matrix.toarray() if sp.issparse(matrix) else matrix


def messy(seed, padding=0):
    """A normal column, a long tail, gaps, a far-off mean, an indicator, long-tailed counts, and sparse padding."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(NODES, 6))
    x[:, 1], x[:, 3], x[:, 4] = np.exp(3 * x[:, 1]), x[:, 3] + 1000, x[:, 4] > 0
    x[:, 5] = np.exp(3 * x[:, 5]) * (random.random(NODES) < 0.2)
    x[random.random(NODES) < 0.3, 2] = x[random.random(NODES) < 0.1, 4] = np.nan
    return np.hstack([x, random.poisson(0.02, (NODES, padding))]).astype(np.float32)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("padding", [0, 100])
def test_gaps_are_kept_in_the_graph_and_the_store(form, padding, tmp_path):
    x = messy(0, padding)
    graph = gp.Graph.from_edges([(0, 1)], form(x))
    gp.convert(graph, tmp_path / "store")
    for each in (graph, gp.load(tmp_path / "store")):
        np.testing.assert_array_equal(each.gaps.toarray(), np.isnan(x))
        np.testing.assert_array_equal(dense(with_gaps(each.features, each.gaps)), x)
    assert gp.Graph.from_edges([(0, 1)], form(np.nan_to_num(x))).gaps is None


def test_gaps_of_a_mapped_file_are_found_block_by_block(tmp_path, monkeypatch):
    monkeypatch.setattr(spilling, "CHUNK", 1000)
    np.save(tmp_path / "x.npy", x := messy(1))
    with spilling.to_folder(tmp_path):
        gaps = spilling.clean_features(np.load(tmp_path / "x.npy", mmap_mode="r")).gaps
    np.testing.assert_array_equal(gaps.toarray(), np.isnan(x))


def test_gaps_follow_their_columns_into_a_saved_schema():
    edges = pd.DataFrame({"source": [1], "target": [2]})
    nodes = pd.DataFrame({"id": [1, 2, 3], "a": [0.5, np.nan, 2.5], "b": [np.nan, 1.5, 7.5]})
    first = gp.load(edges, nodes=nodes)
    second = gp.load(edges, nodes=nodes[["id", "b", "a"]], schema=first.schema)
    assert second.gaps.toarray().tolist() == first.gaps.toarray().tolist() == nodes[["a", "b"]].isna().values.tolist()


def test_well_behaved_columns_are_only_rescaled():
    random = np.random.default_rng(0)
    x = np.column_stack([random.normal(5, 9, NODES), random.random(NODES), random.integers(1, 6, NODES)])
    encoded = ColumnEncoder.fit(x.astype(np.float32)).transform(x.astype(np.float32))
    np.testing.assert_allclose(encoded - encoded.mean(axis=0), StandardScaler().fit_transform(x), atol=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_every_form_of_the_encoder_agrees_and_keeps_each_columns_order(seed):
    x, _, gaps = clean_features(raw := messy(seed, 10))
    encoder = ColumnEncoder.fit(x, gaps)
    encoded = encoder.transform(x, gaps)
    assert encoded.shape == (NODES, encoder.width) and encoded.dtype == np.float32 and np.abs(encoded).max() < 12
    np.testing.assert_array_equal(encoded[:, 16:] > 0, np.isnan(raw[:, [2, 4]]))
    for column in range(6):
        known = ~np.isnan(raw[:, column])
        assert (np.diff(encoded[known, column][np.argsort(raw[known, column])]) >= 0).all()
    stored = sp.csr_array(x)
    np.testing.assert_allclose(ColumnEncoder.fit(stored, gaps).transform(stored, gaps).toarray(), encoded, atol=1e-4)
    np.testing.assert_array_equal(ColumnEncoder.from_state(encoder.state()).transform(x[:5], gaps[:5]), encoded[:5])
    np.testing.assert_array_equal(encoder.on(Threads(), x, gaps).data, encoded)
    assert np.abs(encoder.transform(np.full((1, 16), 3e38, np.float32))).max() < 50


def test_torch_encodes_alike():
    pytest.importorskip("torch")
    from graphprobe.compute.torch_backend import open_torch

    x, _, gaps = clean_features(messy(0))
    encoder = ColumnEncoder.fit(x, gaps)
    with open_torch("cpu", Threads()) as backend:
        np.testing.assert_allclose(backend.collect(encoder.on(backend, x, gaps)), encoder.transform(x, gaps), atol=1e-5)


@pytest.mark.parametrize("filler", [np.nan, 0])
def test_rows_of_another_kind_change_no_statistic(filler):
    own = messy(2)
    x, _, gaps = clean_features(np.vstack([own, np.full((3 * NODES, 6), filler)]))
    both = ColumnEncoder.fit(x, gaps, np.repeat([0, 1], [NODES, 3 * NODES])).transform(x, gaps)
    x, _, gaps = clean_features(own)
    np.testing.assert_allclose(dense(both)[:NODES], ColumnEncoder.fit(x, gaps).transform(x, gaps), atol=1e-3)


def spoiled(x, random):
    share = random.random(NODES)
    return {
        "one outlier": np.where(np.arange(NODES) == 5, 9999, x),
        "long tail": np.exp(2 * x),
        "two tails": np.sinh(3 * x),
        "a code for missing": np.where(share < 0.03, -999, x),
        "mostly zero with a tail": np.exp(3 * x) * (x > 2),
        "an indicator with an outlier": np.where(np.arange(NODES) == 5, 9999, x > 1.7),
        "telling gaps": np.where(x > 1.5, np.nan, share),
    }


@pytest.mark.parametrize("kind", list(spoiled(np.zeros(NODES), np.random.default_rng(0))))
def test_a_spoiled_column_still_tells(kind):
    random = np.random.default_rng(3)
    y, x = random.integers(2, size=NODES), random.normal(size=(NODES, 5))
    x[:, 0] = spoiled(x[:, 0] + 3 * y, random)[kind]
    graph = gp.Graph.from_edges(random.integers(NODES, size=(2000, 2)), x, y)
    assert gp.fit(graph, components="features").test > 0.9
    if "indicator" not in kind:  # beside measurements, k-means overlooks a clean indicator too
        assert gp.score(graph, components="features").components["features"].information > 0.1
