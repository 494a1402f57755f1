"""Honest negatives, the split by time, popularity, ranking, and the rules of OGB's sets."""

import gzip

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from link_cases import bought_like_friends, disjoint_pairs, messages, popularity_only, random_two_sides, tastes
from scipy.optimize import isotonic_regression
from sklearn.metrics import ndcg_score

import graphprobe as gp
from graphprobe.compute.threads import Threads
from graphprobe.tasks import model_task
from graphprobe.tasks.negatives import degree_weights, is_edge

QUICK = {"task": "link", "dim": 8, "threads": 1}


def posed(data, metric=None, split="auto", **reading):
    return model_task(Threads(), gp.load(data, **reading), "link", split, 0, metric=metric)


def named(task, pairs):
    return set(map(tuple, task.graph.node_ids[pairs].tolist()))


def test_negatives_run_from_a_source_kind_to_a_target_kind():
    task, _ = posed(tastes(0))
    for pairs in (task.pairs, task.random_pairs(500, np.random.default_rng(0))):
        assert {(source[0], target[0]) for source, target in named(task, pairs)} == {("u", "i")}


def test_with_a_direction_negatives_start_at_senders_and_edges_keep_their_order():
    random = np.random.default_rng(0)
    edges = pd.DataFrame({"source": 200 + random.integers(100, size=2000), "target": random.integers(230, size=2000)})
    task, answers = posed(edges, directed=True, bipartite=False)
    assert named(task, task.pairs[answers.edges]) <= set(map(tuple, edges.to_numpy().tolist()))
    negatives = np.array(list(named(task, task.pairs[answers.negatives])))
    assert negatives[:, 0].min() >= 200 and negatives[:, 1].max() < 230


def test_a_nodes_later_date_does_not_remove_its_earlier_links():
    ends = np.random.default_rng(0).integers(60, size=(900, 2))
    edges = pd.DataFrame(ends, columns=["source", "target"]).assign(time=np.arange(900))
    plain = posed(edges)[0]
    for times in (np.full(60, 5000), np.arange(60) * 100):
        dated = posed(edges, nodes=pd.DataFrame({"id": range(60), "time": times}))[0]
        assert named(dated, dated.val_edges) == named(plain, plain.val_edges)


def test_nothing_is_found_in_random_pairs_of_two_sides():
    scores = [gp.score(random_two_sides(seed), **QUICK).components.values() for seed in range(20)]
    assert sum(any(each.usable for each in one) for one in scores) <= 1
    assert gp.fit(random_two_sides(0), metric="roc_auc", runs=5, **QUICK).test == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("shape", ["two sides", "one kind", "regular"])
def test_a_lowered_degree_gives_no_edge_away(shape):
    edges = np.array(nx.random_regular_graph(3, 1500, seed=0).edges) if shape == "regular" else disjoint_pairs(0)
    result = gp.fit(edges, metric="roc_auc", runs=3, bipartite=shape == "two sides", **QUICK)
    assert result.test == pytest.approx(0.5, abs=0.04) and result.popularity == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("seed", range(5))
def test_degree_weights_are_the_rate_over_its_isotonic_fit(seed):
    random = np.random.default_rng(seed)
    degrees = random.integers(8, size=500)
    held = random.poisson(random.uniform(0.5, 2, 8)[degrees])
    rates = np.bincount(degrees, held) / np.bincount(degrees)
    expected = rates / isotonic_regression(rates, weights=np.bincount(degrees)).x
    np.testing.assert_allclose(degree_weights(degrees, held), expected[degrees])


def test_timed_links_are_split_by_time_and_earlier_rows_of_a_pair_stay():
    edges = messages(0)
    edges.loc[3500:3509, "target"] = 1000  # a node that comes too late to be predicted
    task, answers = posed(edges)
    rows = [set(map(tuple, part.to_numpy()[:, :2].tolist())) for part in (edges[:2800], edges[2800:3200], edges[3200:])]
    assert task.split == "time" and len(task.links.relation) == 2800 and len(task.before_test.relation) == 3200
    assert named(task, task.train_edges) == rows[0] and named(task, task.val_edges) == rows[1]
    assert named(task, task.pairs[answers.edges]) == {pair for pair in rows[2] if pair[1] != 1000}
    assert 1000 not in task.graph.node_ids and answers.left_out == 10
    assert is_edge(task.links.simple, task.val_negatives).any()  # or else having been linked would give a link away
    assert posed(edges, split="none")[0].split is None


def test_new_and_repeated_links_are_reported_apart():
    result = gp.fit(messages(0), metric="roc_auc", **QUICK)
    counts = result.models[0].runs[0].settings
    assert counts["new_links"] + counts["repeated_links"] == result.predictions["is_edge"].sum()
    assert result.metrics["roc_auc_repeated"] > result.metrics["roc_auc_new"] > 0.8
    assert "come again" in str(result) and "Split by time" in str(result)


@pytest.mark.parametrize("model", ["netinfof", "auto"])
def test_changing_edges_after_the_cut_changes_no_score_before_it(model):
    edges, random = messages(0), np.random.default_rng(0)
    other = edges.copy()
    other.loc[3200:, ["source", "target"]] = random.integers(-20, 350, size=(800, 2))
    asked = random.integers(300, size=(50, 2))
    first, second = (gp.fit(each, model, pairs=asked, **QUICK) for each in (edges, other))
    assert first.validation == second.validation and first.test > second.test + 0.3
    np.testing.assert_allclose(first.predictions["score"], second.predictions["score"], atol=1e-5)
    assert len({gp.score(each, **QUICK).components["structure"].score for each in (edges, other)}) == 1


def test_links_that_all_start_at_new_nodes_cannot_be_split_by_time():
    papers = np.arange(1, 200).repeat(2)
    cited = np.random.default_rng(0).integers(papers)
    with pytest.raises(gp.InputError, match='split="none"'):
        gp.fit(pd.DataFrame({"source": papers, "target": cited, "time": papers}), **QUICK)


def test_popularity_stands_beside_chance():
    fitted, scored = gp.fit(popularity_only(0), metric="roc_auc", **QUICK), gp.score(popularity_only(0), **QUICK)
    assert fitted.popularity == pytest.approx(fitted.test, abs=0.02) and fitted.popularity > 0.62
    assert "popularity reaches" in fitted.headline() and "than popularity" in scored.headline()
    assert "than popularity" not in gp.score(tastes(0), **QUICK).headline()


def test_ranking_metrics_follow_their_definitions():
    edges = tastes(0)
    task, answers = posed(edges, "ndcg@5")
    task = task.with_candidates()
    ids, scores = task.graph.node_ids, np.random.default_rng(0).random(len(task.pairs))
    found = answers.evaluate(scores, task.lists(scores)).metrics
    wanted, every = named(task, task.pairs[answers.edges]), set(map(tuple, edges.to_numpy().tolist()))
    rows = slice(-task.test_queries.size - task.val_queries.size, -task.val_queries.size)
    table = pd.DataFrame({"pair": list(map(tuple, ids[task.pairs[rows]].tolist())), "score": scores[rows]})
    table = table.assign(user=task.pairs[rows, 0], wanted=table.pair.isin(wanted))
    lists = [own for _, own in table[table.wanted | ~table.pair.isin(every)].groupby("user")]
    assert len(lists) == len({user for user, _ in wanted})
    assert found["ndcg@5"] == pytest.approx(np.mean([ndcg_score([own.wanted], [own.score], k=5) for own in lists]))
    tops = [(own.nlargest(5, "score").wanted.to_numpy(), own.wanted.sum()) for own in lists]
    assert found["recall@5"] == pytest.approx(np.mean([top.sum() / count for top, count in tops]))
    assert found["mrr@5"] == pytest.approx(np.mean([top.any() / (1 + top.argmax()) for top, _ in tops]))


def test_any_model_ranks_all_candidates_when_the_metric_asks():
    result = gp.fit(tastes(0), metric="mrr", **QUICK)
    assert "against all candidates" in result.headline()
    assert result.test > 2 * max(result.popularity, result.chance) and result.test < 0.5


def test_other_relations_are_evidence_for_the_chosen_one():
    buys, knows = bought_like_friends(0)
    both = gp.fit(knows, edges={"buys": buys}, relation="buys", metric="roc_auc", **QUICK | {"dim": 32})
    assert {target[0] for target in both.predictions["target"]} == {"i"}
    assert both.test > gp.fit(buys, metric="roc_auc", **QUICK | {"dim": 32}).test + 0.1


def test_a_relation_that_repeats_the_links_gives_none_away():
    buys = random_two_sides(0)
    back = pd.DataFrame({"user": buys.user, "item": buys.item})[::2]
    result = gp.fit(buys, edges={"liked": back}, relation="edges", metric="roc_auc", **QUICK)
    assert result.test == pytest.approx(0.5, abs=0.06)


def write_ogb(folder, split, train, valid, test):
    import torch

    (folder / "raw").mkdir(parents=True)
    (folder / "split" / split).mkdir(parents=True)
    with gzip.open(folder / "raw" / "edge.csv.gz", "wt") as file:
        np.savetxt(file, train, "%d", ",")
    for name, part in {"train": {"edge": train}, "valid": valid, "test": test}.items():
        torch.save(part, folder / "split" / split / f"{name}.pt")
    return folder


def test_an_ogb_set_keeps_its_metric_its_negatives_and_its_training_edges(tmp_path):
    edges, others = messages(0).to_numpy()[:, :2], np.random.default_rng(0).integers(300, size=(2, 400, 2))
    parts = [{"edge": edges[rows], "edge_neg": own} for rows, own in zip(np.s_[3000:3500, 3500:], others, strict=True)]
    task, answers = posed(write_ogb(tmp_path / "ogbl_collab", "time", edges[:3000], *parts))
    assert task.metric == "hits@50" and len(answers.negatives) == 400
    assert set(map(tuple, task.graph.edges().tolist())) == set(map(tuple, np.sort(edges[:3000]).tolist()))
    assert is_edge(task.graph.simple, task.pairs[answers.edges]).mean() > 0.3


def test_ogb_ranks_each_edge_among_its_own_sources_negatives(tmp_path):
    random, source = np.random.default_rng(0), np.arange(100)
    parts = [
        {"source_node": own, "target_node": own + 50, "target_node_neg": random.integers(260, 300, size=(100, 20))}
        for own in (source, source + 100)
    ]
    task, answers = posed(write_ogb(tmp_path, "time", messages(0).to_numpy()[:, :2], *parts))
    table = random.random((300, 300))
    found = answers.evaluate(table[tuple(task.pairs.T)])
    rivals = np.take_along_axis(table[100:200], parts[1]["target_node_neg"], axis=1)
    ranks = 1 + (rivals > table[source + 100, source + 150][:, None]).sum(axis=1)
    assert task.metric == "mrr" and found.test == pytest.approx(np.mean(1 / ranks))
    assert found.chance == pytest.approx(np.mean(1 / np.arange(1, 22)))
