"""`auto` for links: its evidence against plain definitions, its lists, and its saved form."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from link_cases import bought_like_friends, disjoint_pairs, messages, random_two_sides, tastes

import graphprobe as gp
from graphprobe.compute.backend import Sparse
from graphprobe.compute.threads import Threads
from graphprobe.features.links import ease
from graphprobe.features.links.clues import Paths, SparseVectors, columns_of, pruned_product
from graphprobe.features.links.evidence import Evidence
from graphprobe.features.links.rows import PairRows
from graphprobe.models.recommender import Recommender
from graphprobe.models.saving import read_model
from graphprobe.tasks.link_sets import Links

AUTO = {"model": "auto", "task": "link", "dim": 16, "threads": 1}


def lists(data, top=5, **options):
    return pd.DataFrame(gp.fit(data, top=top, **AUTO | options).predictions)


def pairs_of(table):
    return set(map(tuple, table.iloc[:, :2].to_numpy().tolist()))


def number(ids):
    return ids.str[1:].astype(int)


def in_group(top, groups=8, shift=0):
    return ((number(top.source) + shift) % groups == number(top.target) % groups).mean()


@pytest.mark.parametrize("seed", range(3))
def test_sparse_kernels_match_dense_products(seed):
    random = np.random.default_rng(seed)
    a, b = (sp.csr_array(random.random((40, 40), np.float32) * (random.random((40, 40)) < 0.2)) for _ in range(2))
    left, right, product = Sparse.from_scipy(a), Sparse.from_scipy(b), (a @ b).toarray()
    sources, targets = (
        np.sort(random.integers(40, size=500, dtype=np.int32)),
        random.integers(40, size=500, dtype=np.int32),
    )
    found = Paths(columns_of({"sum": "", "largest": ""}), left, left.values[:, None], right).at(sources, targets)
    largest = (a.toarray()[:, :, None] * b.toarray()).max(axis=1)
    np.testing.assert_allclose(found.T, [product[sources, targets], largest[sources, targets]], atol=1e-5)
    dots = SparseVectors([], [left]).at(sources, targets)[:, 0]
    np.testing.assert_allclose(dots, (a @ a.T).toarray()[sources, targets], atol=1e-5)

    scale = random.random(40)
    product = product * scale * (1 - np.eye(40))
    product[product < np.sort(product, axis=1)[:, [-6]]] = 0
    np.testing.assert_allclose(pruned_product(left, right, 6, scale).to_scipy().toarray(), product, atol=1e-5)


@pytest.mark.parametrize(("users", "items"), [(30, 48), (80, 24)])
def test_ease_is_a_ridge_regression_of_each_target_on_the_others(users, items):
    links = Links.of(gp.load(tastes(0, users, items, 900, groups=2)))
    rows, (sources, targets) = PairRows(links), (links.space.sources, links.space.targets)
    a = links.simple.matrix[sources][:, targets].toarray().astype(float)
    penalty = 3 * np.sqrt((a.sum(0) ** 2).sum() * (a.sum(1) ** 2).sum()) / a.sum()
    expected = np.zeros_like(a)
    for item in range(items):
        rest = np.delete(a, item, axis=1)
        expected[:, item] = rest @ np.linalg.solve(rest.T @ rest + penalty * np.eye(items - 1), rest.T @ a[:, item])
    smooth = next(ease.ease_clues(rows.choices, rows.chosen_by, 100))
    found = smooth.at(sources.repeat(items), np.tile(targets, users)).reshape(users, items)
    np.testing.assert_allclose(found[a == 0], expected[a == 0], atol=2e-3)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("links") / "tastes.model"
    return path, lists(tastes(0), save=path)


def test_each_source_gets_k_new_links_in_its_own_group(saved):
    edges, top = tastes(0), saved[1]
    assert list(top) == ["source", "target", "score", "rank"]
    assert top.groupby("source")["rank"].agg(list).tolist() == [[1, 2, 3, 4, 5]] * edges.user.nunique()
    assert len(pairs_of(top)) == len(top) and not pairs_of(top) & pairs_of(edges)
    assert (top.groupby("source").score.diff().dropna() <= 0).all()
    assert in_group(top) > 0.9


def test_a_saved_model_repeats_its_lists_and_serves_other_nodes(saved):
    path, top = saved
    pd.testing.assert_frame_equal(gp.predict(path, tastes(0), threads=2).to_frame(), top)
    other = gp.predict(path, tastes(1, users=350, items=240), top=3).to_frame()
    assert len(other) == 3 * 350 and in_group(other) > 0.9
    asked = pd.DataFrame([(f"u{u}", f"i{i}") for u in range(20) for i in range(40)], columns=["user", "item"])
    scored = gp.predict(path, tastes(0), pairs=asked).to_frame().query("not is_edge")
    alike = number(scored.source) % 8 == number(scored.target) % 8
    assert scored.score[alike].quantile(0.1) > scored.score[~alike].quantile(0.9)
    with pytest.raises(gp.InputError, match="differs from that at fitting in: times"):
        gp.predict(path, gp.load(tastes(0).assign(time=np.arange(4000))))


def test_a_model_of_format_1_still_finds_its_columns_and_ranks():
    """It was fitted on `messages(0)`. A column that had been renamed would count as zeros."""
    path, edges = Path(__file__).parent / "models" / "links-format-1.model", messages(1, rows=2000)
    kept, links = Recommender.of(read_model(path).kept), Links.of(gp.load(edges))
    columns = Evidence(Threads(), links, kept.recipe, kept.embedding).columns
    assert set(kept.lists.scales.names) == {each.name for each in columns}
    top = gp.predict(path, edges).to_frame()
    assert ((top.target - top.source + 15) % 300 <= 30).mean() > 0.9


def test_a_list_ends_where_the_candidates_do():
    edges = random_two_sides(0, users=60, items=30, rows=500)
    top = lists(edges, top=40)
    assert pairs_of(top) | pairs_of(edges) == {(u, i) for u in edges.user for i in set(edges.item)}
    assert len(top) + len(pairs_of(edges)) == 60 * 30


@pytest.mark.parametrize("case", [random_two_sides, disjoint_pairs])
def test_auto_finds_nothing_where_there_is_nothing(case):
    assert gp.fit(case(0), metric="roc_auc", runs=2, **AUTO).test == pytest.approx(0.5, abs=0.05)


def test_lists_follow_the_direction():
    random = np.random.default_rng(0)
    source = random.integers(300, size=3000)
    top = lists(pd.DataFrame({"source": source, "target": (source + random.integers(1, 25, 3000)) % 300}), top=3)
    assert ((top.target - top.source) % 300 < 25).mean() > 0.85


def test_lists_follow_what_each_source_chose_lately():
    """Every user moves on to the next group of items, at a time of their own."""
    random, edges = np.random.default_rng(0), tastes(0, rows=7000).assign(time=np.arange(7000))
    moved = edges.time > random.integers(2000, 5500, 300)[number(edges.user)]
    edges["item"] = "i" + ((number(edges["item"]) + moved) % 200).astype(str)
    shares = [in_group(top, shift=1) for top in (lists(edges), lists(edges.drop(columns="time")))]
    assert shares[0] > max(0.85, shares[1] + 0.2)


def test_amounts_tell_a_real_choice_from_a_slip():
    slips = tastes(1, rows=5000).assign(item=lambda own: own["item"].sample(frac=1, random_state=0).to_numpy())
    edges = pd.concat([tastes(0, rows=2500).assign(minutes=60.5), slips.assign(minutes=0.5)])
    assert in_group(lists(edges)) > in_group(lists(edges.drop(columns="minutes"))) + 0.2


def test_another_relation_fills_the_lists_and_is_kept_with_the_model(tmp_path):
    buys, knows = bought_like_friends(0)
    top = lists(knows, edges={"buys": buys}, relation="buys", save=tmp_path / "model")
    assert in_group(top, 20) > 0.9
    pd.testing.assert_frame_equal(gp.predict(tmp_path / "model", knows, edges={"buys": buys}).to_frame(), top)


def test_top_on_the_command_line_needs_no_model_named(cli, tmp_path):
    messages(0, rows=1500).to_csv(edges := tmp_path / "edges.csv", index=False)
    command = ("fit", edges, "--task", "link", "--dim", 8, "--top", 2)
    outcome = cli(*command, "--predictions", tmp_path / "top.csv", "--save", tmp_path / "model")
    assert "ndcg@10" in outcome.out and "The first new links" in outcome.out
    assert cli("predict", tmp_path / "model", edges, "--output", tmp_path / "again.csv").code == 0
    assert (tmp_path / "top.csv").read_text() == (tmp_path / "again.csv").read_text()
    for wrong, words in [
        (("--model", "gcn"), "--model auto"),
        (("--pairs", edges), "one of them"),
        (("--top", 0), "1 to"),
    ]:
        assert words in " ".join(cli(*command, *wrong).err.split())
