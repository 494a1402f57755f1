"""The forecast for links, against what `auto` reaches and on data with nothing to find."""

import numpy as np
import pandas as pd
import pytest
from link_cases import bought_like_friends, disjoint_pairs, messages, popularity_only, random_two_sides, tastes

import graphprobe as gp

LINK = {"task": "link", "threads": 1}


@pytest.mark.parametrize("case", [random_two_sides, popularity_only, disjoint_pairs])
def test_the_graph_does_not_help_beyond_popularity(case):
    result = gp.forecast(case(0), **LINK)
    assert result.verdict != "graph_helps" and abs(result.gain.estimate) < 0.1
    assert result.beats_chance["with_graph"] == (case is popularity_only) and result.baseline == "popularity"


@pytest.mark.parametrize(("case", "metric"), [(tastes, "average_precision"), (tastes, "recall@20"), (messages, None)])
def test_the_forecast_is_near_what_auto_reaches(case, metric):
    result, fitted = gp.forecast(case(0), metric=metric, **LINK), gp.fit(case(0), "auto", metric=metric, **LINK)
    assert (result.metric, result.verdict, result.model) == (fitted.metric, "graph_helps", "auto")
    assert result.chance == pytest.approx(fitted.chance, rel=0.1)
    assert result.with_graph.estimate == pytest.approx(fitted.test, abs=0.06)
    assert result.popularity.estimate == pytest.approx(fitted.popularity, abs=2 * result.popularity.error)


def test_the_tests_longer_past_is_allowed_for():
    """The held-out links have 60% of the rows before them, and the test 80%."""
    edges = tastes(0, users=900, items=400, rows=4000).assign(time=range(4000))
    result, reached = gp.forecast(edges, **LINK), gp.fit(edges, "auto", **LINK).test
    assert abs(result.with_graph.estimate - reached) < (reached - result.forms["blend"]) / 2


def test_a_few_busy_sources_do_not_flatter_a_later_period():
    """Each source has some early links, and one burst at a time that nothing foretells."""
    random = np.random.default_rng(0)
    early = np.arange(300).repeat(random.integers(2, 20, 300))
    user = np.append(early, random.permutation(300)[:100].repeat(60))
    edges = pd.DataFrame({"user": user, "item": 300 + random.integers(500, size=len(user)), "time": range(len(user))})
    result = gp.forecast(edges, metric="roc_auc", **LINK)
    assert result.with_graph.estimate < 0.75


def test_the_relation_that_holds_the_gain_is_named():
    buys, knows = bought_like_friends(0)
    noise = knows.assign(target=np.random.default_rng(0).permutation(knows.target))
    result = gp.forecast(buys, edges={"knows": knows, "noise": noise}, relation="edges", metric="roc_auc", **LINK)
    lost = {name: each.lost_without.estimate for name, each in result.sources.items()}
    assert max(lost, key=lost.get) == "relation:knows" and lost["relation:noise"] < 0.02
    assert result.sources["relation:knows"].alone.estimate > 0.1


def test_features_are_the_floor_where_they_beat_popularity():
    edges = tastes(0)
    ids = pd.unique(edges.to_numpy().ravel())
    nodes = pd.DataFrame({"id": ids, "group": [f"g{int(each[1:]) % 8}" for each in ids]})
    result = gp.forecast(edges, nodes=nodes, label_column="none", metric="roc_auc", **LINK)
    assert result.baseline == "the features alone" and result.verdict != "graph_helps"
    assert result.features_only.estimate > 0.85 > 0.6 > result.popularity.estimate
