"""What the edges hold: direction, amounts, repeats, times, relations and kinds of node."""

import json
from itertools import pairwise

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import graphprobe as gp
from graphprobe import io
from graphprobe.data import Adjacency


def frame(pairs, names=("source", "target"), **more):
    return pd.DataFrame(np.reshape(pairs, (-1, 2)), columns=list(names)).assign(**more)


def only(graph):
    (relation,) = graph.relations
    return relation


def rows(graph, relation=None):
    """Each row under the user's ids, with its amounts and its time."""
    relation = only(graph) if relation is None else graph.relations[relation]
    columns = [*(graph.node_ids[end] for end in relation.ends()), *relation.amounts.values()]
    columns += [] if relation.times is None else [relation.times]
    return sorted(zip(*(column.tolist() for column in columns), strict=True))


def kinds(graph):
    return gp.inspect(graph).kinds


def ratings(seed, users=120, items=50, count=1500):
    random = np.random.default_rng(seed)
    pairs = np.column_stack([random.integers(1, users + 1, count), random.integers(1, items + 1, count)])
    return frame(np.unique(pairs, axis=0)).assign(stars=lambda table: random.integers(1, 6, len(table)))


@pytest.mark.parametrize("seed", range(40))
def test_direction_is_one_way_edges_and_cycles(seed):
    random = np.random.default_rng(seed)
    pairs = random.integers(12, size=(random.integers(8, 20), 2))
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    pairs = [pairs, np.concatenate([pairs, pairs[:, ::-1]]), random.permutation(12)[np.sort(pairs)]][seed % 3]
    reference = nx.DiGraph(pairs.tolist())
    expected = nx.reciprocity(reference) < 1 and not nx.is_directed_acyclic_graph(reference)
    for edges in (pairs.T, frame(pairs), frame(pairs).map("n{}".format)):
        assert gp.load(edges).summary().directed == expected


@pytest.mark.parametrize("seed", range(5))
def test_views_equal_the_rows_they_stand_for(seed):
    random = np.random.default_rng(seed)
    table = frame(
        random.integers(20, size=(300, 2)), kind=random.choice(["call", "text"], 300), time=random.random(300)
    )
    graph = gp.load(table)
    for relation, until in [(None, None), ("call", None), ("text", 0.4), (None, 0.4)]:
        kept = table[(table["kind"] == (relation or table["kind"])) & (table["time"] < (until or 1))]
        forward = np.zeros((20, 20), bool)
        forward[kept["source"], kept["target"]] = True
        np.fill_diagonal(forward, False)
        for direction, expected in {"out": forward, "in": forward.T, "both": forward | forward.T}.items():
            assert (graph.relations.view(relation, direction, until).matrix.toarray() == expected).all()
    assert graph.num_edges == nx.Graph([pair for pair in table.values[:, :2].tolist() if len(set(pair)) > 1]).size()


def test_a_plain_graph_is_held_once_and_others_are_sorted_on_request():
    path = np.array([(0, 1), (1, 2), (2, 3)])
    for plain in (path, np.concatenate([path, path[:, ::-1]])):
        graph = gp.load(plain)
        assert isinstance(only(graph).pairs, Adjacency) and only(graph).pairs is graph.simple
    graph = gp.load(frame(path, amount=[2, 3, 4]))
    assert graph.relations._simple is None and graph.num_edges == 3


def test_edges_given_both_ways_are_kept_once_unless_they_differ():
    pairs = [(0, 1), (1, 0), (1, 2), (2, 1)]
    same = gp.load(frame(pairs, weight=[5, 5, 7, 7]))
    assert (rows(same), same.summary().directed, same.dropped["merged_directions"]) == (
        [(0, 1, 5), (1, 2, 7)],
        False,
        2,
    )
    flows = gp.load(frame(pairs, weight=[5, 6, 7, 7]))
    assert flows.summary().directed and len(only(flows)) == 4
    assert len(only(gp.load(frame(pairs), directed=True))) == 4
    assert not gp.load(frame([(0, 1), (1, 2), (2, 0)]), directed="no").summary().directed


def test_the_roles_of_edge_columns(tmp_path):
    (tmp_path / "pay.csv").write_text(
        "txn_id;payer;payee;amount;channel;booked;note;shop_id\n"
        "901;a;b;1.200,50;card;31.01.2024;for the rent;7\n902;b;c;3,25;wire;01.02.2024;lunch;7\n"
        "903;c;a;;card;02.02.2024;thanks;8\n904;a;b;9;card;03.02.2024;again;8\n"
    )
    graph = gp.load(tmp_path / "pay.csv")
    roles = {column.name: column.role for column in graph.schema.columns}
    assert list(map(roles.get, ["payer", "payee", "amount", "channel", "booked"])) == [
        *("source", "target", "amount", "relation", "time")
    ]
    assert {roles[name] for name in ("txn_id", "note", "shop_id")} == {"not used"}
    day = pd.Timestamp("2024-01-31").timestamp()
    assert rows(graph, "wire") == [("b", "c", 3.25, day + 86400)]
    assert rows(graph, "card")[:2] == [("a", "b", 9, day + 3 * 86400), ("a", "b", 1200.5, day)]
    bare = gp.load(tmp_path / "pay.csv", relation_column="none", time_column="none", ignore_columns="amount")
    assert rows(bare) == [("a", "b"), ("a", "b"), ("b", "c"), ("c", "a")]
    assert [each.name for each in gp.load(tmp_path / "pay.csv", relation_column="shop_id").relations] == ["7", "8"]


@pytest.mark.parametrize(
    "style", ["%F %T", "%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M", "%m/%d/%y %H:%M", "%b %d, %Y %H:%M", "%d.%m.%Y %H:%M"]
)
def test_dates_in_any_style_are_the_same_time(style):
    dates = pd.date_range("2024-01-10", periods=4, freq="49h")
    pairs = [(0, 1), (1, 2), (2, 3), (3, 4)]
    for column in (dates, dates.strftime(style)):
        assert only(gp.load(frame(pairs, sent=column))).times.tolist() == [date.timestamp() for date in dates]


def test_dates_that_read_two_ways_are_asked_about():
    table = frame([(0, 1), (1, 2)], date=["01/02/2024", "02/01/2024"])
    with pytest.raises(gp.InputError, match="day or the month"):
        gp.load(table)
    assert not gp.load(table, time_column="none").summary().timed
    for months in (["01/02/2024", "01/03/2024"], ["02/01/2024", "03/01/2024"]):
        assert np.diff(only(gp.load(table.assign(date=months))).times).tolist() == [29 * 86400]
    assert np.diff(only(gp.load(table.assign(date=["31 May 2024", "1 Jun 2024"]))).times).tolist() == [86400]


@pytest.mark.parametrize("style", ["${:,.2f}", "{} kg", "{}"])
def test_a_unit_or_a_stray_word_costs_no_column_of_amounts(style):
    amounts = 990.5 + 3 * np.arange(9)
    graph = gp.load(frame([(n, n + 1) for n in range(10)], paid=[*map(style.format, amounts), "#DIV/0!"]))
    assert only(graph).amounts["paid"][:9].tolist() == amounts.tolist() and graph.dropped["unread_amounts"] == 1


def test_a_duration_is_an_amount_and_times_may_differ_by_table():
    edges = frame([(0, 1), (1, 2)], travel_time=[30, 45], slot=[5, 6])
    nodes = pd.DataFrame({"id": range(3), "cohort": [2, 1, 3], "last_login": ["2024-01-13"] * 3})
    assert not gp.load(edges, nodes=nodes).summary().timed
    graph = gp.load(edges, nodes=nodes, time_column="slot,cohort")
    assert (rows(graph), graph.times.tolist(), graph.features) == ([(0, 1, 30, 5), (1, 2, 45, 6)], [2, 1, 3], None)
    yearly = gp.load(edges, nodes=nodes.rename(columns={"cohort": "year"}))
    assert yearly.times.tolist() == [2, 1, 3] and yearly.feature_names == ("year",)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("names", [("user", "artist"), ("patient", "drug"), None])
def test_two_sides_that_are_numbered_alike(tmp_path, seed, names):
    table = ratings(seed)
    table.to_csv(tmp_path / "r.tsv", sep="\t", index=False, header=names and [*names, "stars"])
    for options in ({}, {"edge_columns": "0,1"}):
        graph = gp.load(tmp_path / "r.tsv", **options)
        assert list(kinds(graph).values()) == [120, 50] and graph.num_edges == len(table)
        assert graph.summary().bipartite and rows(graph) == sorted(map(tuple, table.values.tolist()))
    assert gp.load(tmp_path / "r.tsv", bipartite="no").num_nodes == 120


@pytest.mark.parametrize("seed", range(5))
def test_one_kind_is_not_taken_for_two(tmp_path, seed):
    random = np.random.default_rng(seed)
    crawled = ratings(seed).values[:, :2]
    lists = {
        "random": random.integers(200, size=(2000, 2)),
        "crawled, without self-pairs": crawled[crawled[:, 0] != crawled[:, 1]],
        "grown": np.array(nx.barabasi_albert_graph(300, 3, seed).edges),
        "sparse ids": random.integers(10**15, size=120)[crawled - 1],
    }
    for name, pairs in lists.items():
        np.savetxt(tmp_path / "e.txt", pairs, "%d")
        assert gp.load(tmp_path / "e.txt").num_nodes == len(np.unique(pairs)), name


def test_sides_that_the_data_cannot_tell_are_asked_about(tmp_path):
    square = ratings(0, 60, 60)
    square.to_csv(tmp_path / "r.csv", index=False, header=False)
    named = square.set_axis(["patient", "drug", "stars"], axis=1)
    for data in (tmp_path / "r.csv", named):
        with pytest.raises(gp.InputError, match="bipartite"):
            gp.load(data)
        assert [gp.load(data, bipartite=answer).num_nodes for answer in (True, False)] == [120, 60]
    assert gp.load(named, nodes=pd.DataFrame({"id": range(1, 61)})).num_nodes == 60
    assert gp.load(square).num_nodes == 60


def test_formats_that_state_their_sides(tmp_path):
    (tmp_path / "out.shop").write_text("% bip unweighted\n% 3 2 2\n1 1\n1 2\n2 1\n")
    assert (gp.load(tmp_path / "out.shop").num_nodes, gp.load(tmp_path / "out.shop").num_edges) == (4, 3)
    (tmp_path / "out.ring").write_text("% sym positive\n1 2 4 1000000000\n2 3 5 1000000001\n3 1 6 1000000002\n")
    ring = gp.load(tmp_path / "out.ring")
    assert not ring.summary().directed and rows(ring)[0] == (1, 2, 4, 10**9)
    (tmp_path / "r.dat").write_text("1::101::4::978300760\n2::101::3::978300761\n")
    assert rows(gp.load(tmp_path / "r.dat")) == [(1, 101, 4, 978300760), (2, 101, 3, 978300761)]
    assert gp.load(frame([(1, 1), (1, 2)], [":START_ID(Person)", ":END_ID(Film)"])).num_nodes == 3
    matrix = sp.csr_array([[0, 2.0, 0], [3, 0, 4]])
    graph = gp.load(matrix, bipartite=True, labels=[0, 1])
    assert rows(graph) == [(0, 1, 2), (1, 0, 3), (1, 2, 4)] and graph.labels.codes.tolist() == [0, 1, -1, -1, -1]
    arrays = {
        "edge_index": np.array([[0, 1, 1], [1, 0, 2]]),
        "y": np.array([0, 1]),
        "test_mask": np.array([False, True]),
    }
    graph = gp.load(arrays, bipartite=True)
    assert graph.num_edges == 3 and np.flatnonzero(graph.splits.test[0]).tolist() == [1]


def test_each_node_table_joins_its_own_side():
    table = ratings(0).set_axis(["user_id", "item_id", "stars"], axis=1)
    users = pd.DataFrame({"id": range(1, 122), "age": np.arange(121) % 40, "label": np.arange(121) % 2})
    items = pd.DataFrame({"item_id": range(50, 0, -1), "price": np.arange(50) / 4})
    for order in ([users, items], [items, users]):
        graph = gp.load(table, nodes=order)
        assert kinds(graph) == {"user": 121, "item": 50}
        column = dict(zip(graph.feature_names, graph.features.T, strict=True))
        assert column["age"][:121].tolist() == users["age"].tolist()
        assert column["price"][121:].tolist() == items["price"].tolist()[::-1]
        assert graph.labels.known.tolist() == [True] * 121 + [False] * 50
        assert not graph.dropped["filled_values"] and "absent_nodes" not in graph.dropped
    assert io.read_pairs([(2, 2), (3, 50), (1, 1)], graph).tolist() == [[1, 122], [2, 170], [0, 121]]
    again = gp.load(graph, labels=pd.DataFrame({"item": [1, 2], "label": ["a", "b"]}))
    assert np.flatnonzero(again.labels.known).tolist() == [121, 122] and rows(again) == rows(graph)
    with pytest.raises(gp.InputError, match="fit two kinds"):
        gp.load(ratings(0, 60, 60), bipartite=True, nodes=users[:60])


def test_further_edges_are_relations_named_after_their_files(tmp_path, cli):
    random = np.random.default_rng(0)
    tables = {
        "payments": frame(random.integers(100, size=(600, 2)), ("payer", "payee"), amount=random.random(600)),
        "devices": frame(np.column_stack([random.permutation(100) % 30, range(100)]), ("device", "account")),
        "emails": pd.DataFrame({"account": [1, 2, 3], "email": ["a@x", "a@x", "b@x"]}),
    }
    for name, table in tables.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    further = ["--edges", tmp_path / "devices.csv", "--edges", tmp_path / "emails.csv"]
    for data, first in ((tmp_path / "payments.csv", "payments"), (tmp_path, "edges")):
        found = json.loads(cli("inspect", data, *further, "--format", "json").out)
        assert found["kinds"] == {"node": 100, "device": 30, "email": 2}
        assert [(each["name"], each["source"], each["target"], each["rows"]) for each in found["relations"]] == [
            (first, "node", "node", 600),
            ("devices", "device", "node", 100),
            ("emails", "node", "email", 3),
        ]
    assert [found["graph"][key] for key in ("directed", "bipartite", "relations", "timed")] == [True, False, 3, False]
    graph = gp.load(tables["payments"], edges={"devices": tables["devices"]})
    assert rows(graph, "devices") == sorted(map(tuple, tables["devices"].values.tolist()))
    store = gp.convert(graph, tmp_path / "store")
    assert gp.load(tmp_path / "store", relation="devices").num_edges == 100 < store.num_edges
    with pytest.raises(gp.InputError, match=r"no relation 'calls'.*edges, devices"):
        gp.load(graph, relation="calls")


def test_a_schema_keeps_the_names_of_relations(tmp_path):
    for name in ("may", "june", "calls"):
        frame([(0, 1), (1, 2)]).to_csv(tmp_path / f"{name}.csv", index=False)
    for further, first in ((None, "edges"), (tmp_path / "calls.csv", "may")):
        schema = gp.load(tmp_path / "may.csv", edges=further).schema
        later = gp.load(tmp_path / "june.csv", edges=tmp_path / "calls.csv", schema=schema)
        assert [each.name for each in later.relations] == [first, "calls"]


def test_further_edges_beside_arrays():
    arrays = {"edge_index": np.array([[0, 1, 2], [1, 2, 0]]), "x": np.eye(4), "y": np.array([0, 1, 0, 1]), "test": [3]}
    graph = gp.load(arrays, edges=[frame([(0, 3), (3, 1)]), pd.DataFrame({"node": [0, 3], "city": ["Oslo"] * 2})])
    assert (graph.num_nodes, graph.num_edges, graph.labels.codes.tolist()) == (5, 7, [0, 1, 0, 1, -1])
    assert graph.features[:4].tolist() == np.eye(4).tolist() and graph.splits.test.tolist() == [[0, 0, 0, 1, 0]]


def test_link_by_makes_a_node_for_each_value_and_no_clique(tmp_path):
    count = 20_000
    people = pd.DataFrame({"id": np.arange(count), "city": "Oslo", "device": np.arange(count) // 2, "label": 0})
    people.to_csv(tmp_path / "nodes.csv", index=False)
    for data in (people, tmp_path, tmp_path / "nodes.csv"):
        graph = gp.load(data, link_by="city,device")
        assert kinds(graph) == {"node": count, "city": 1, "device": count // 2}
        assert (graph.num_edges, graph.features, graph.summary().labelled) == (2 * count, None, count)
    with pytest.raises(gp.InputError, match="give every label away"):
        gp.load(people, link_by="label", label_column="label")
    with pytest.raises(gp.InputError, match="give every label away"):
        gp.load(people, link_by="label")


def test_link_by_lists_gaps_and_edges_beside_it():
    nodes = pd.DataFrame(
        {"name": list("abcd"), "tags": ["x|y", "y", "N/A", None], "street": ["1 Elm, Oslo", "2 Oak, Oslo"] * 2}
    )
    graph = gp.load(nodes, link_by=["tags", "street"])
    assert rows(graph, "tags") == [("a", "x"), ("a", "y"), ("b", "y")] and kinds(graph)["street"] == 2
    graph = gp.load([("a", "b"), ("b", "c")], nodes=nodes, link_by="tags")
    assert (graph.num_edges, kinds(graph), graph.summary().bipartite) == (5, {"node": 4, "tags": 2}, False)
    with pytest.raises(gp.InputError, match="'phone', but no table"):
        gp.load(nodes, link_by="tags,phone")


@pytest.mark.parametrize("name", ["linked", "is_connected", "label", "interacts", "outcome"])
def test_rows_that_may_be_no_edges_are_asked_about(name):
    pairs = np.random.default_rng(0).integers(50, size=(40, 2))
    table = frame(pairs, **{name: np.arange(40) % 2 if name == "outcome" else np.arange(40) % 3 > 0})
    with pytest.raises(gp.InputError, match="not linked"):
        gp.load(table)
    assert rows(gp.load(table, link_column=name, directed=True)) == sorted(map(tuple, pairs[table[name] == 1].tolist()))
    assert len(only(gp.load(table, link_column="none", directed=True)).amounts[name]) == 40


def test_a_flag_on_edges_is_an_amount_and_held_out_zeros_are_negatives():
    pairs = np.random.default_rng(0).integers(50, size=(41, 2))
    assert list(only(gp.load(frame(pairs, is_fraud=np.arange(41) < 3))).amounts) == ["is_fraud"]
    table = frame(
        [(0, 1), (0, 2), (1, 2), (1, 3), (2, 3), (0, 3)], y=[1, 0] * 3, split=np.repeat(["train", "val", "test"], 2)
    )
    graph = gp.load(table, link_column="y")
    assert graph.edges().tolist() == [[0, 1], [1, 2], [2, 3]]
    assert [pairs.tolist() for pairs in vars(graph.edge_split).values()] == [[[1, 2]], [[2, 3]], [[1, 3]], [[0, 3]]]


def test_networkx_keeps_direction_repeats_and_attributes():
    multi = nx.MultiDiGraph()
    multi.add_edges_from([("a", "b", {"amount": 2, "time": 7}), ("a", "b", {"amount": 3, "time": 8}), ("c", "b", {})])
    graph = gp.load(multi)
    assert graph.summary().directed and rows(graph)[:2] == [("a", "b", 2, 7), ("a", "b", 3, 8)] and graph.num_edges == 2
    keyed = nx.MultiGraph([(0, 1, "call", {}), (0, 1, "text", {}), (1, 2, "call", {}), (2, 0, "call", {})])
    assert {each.name: (len(each), each.directed) for each in gp.load(keyed).relations} == {
        "call": (3, False),
        "text": (1, False),
    }
    assert not gp.load(nx.star_graph(4)).summary().bipartite
    assert sorted(kinds(gp.load(nx.davis_southern_women_graph())).values()) == [14, 18]


@pytest.mark.parametrize(
    ("folder", "options", "expected"),
    [
        ("acm", {}, {"nodes": 11246, "relations": 2, "bipartite": True, "classes": 3, "labelled": 4019}),
        ("chameleon_directed", {}, {"nodes": 2277, "edges": 31371, "directed": True, "classes": 5}),
        ("college_messages", {}, {"nodes": 1899, "directed": True, "timed": True, "bipartite": False}),
        ("counties", {"label_column": "margin"}, {"nodes": 3111, "features": 6, "numeric": True, "directed": False}),
        ("films", {"label_column": "rating", "link_by": "director,lead_actor"}, {"labelled": 4813, "timed": True}),
        ("lastfm_plays", {}, {"nodes": 1892 + 17632, "edges": 92834, "bipartite": True}),
        ("reviewers", {"label_column": "spammer"}, {"labelled": 4902, "classes": 2, "bipartite": True}),
        ("twitch_ptbr_views", {"label_column": "log_views"}, {"edges": 31299, "numeric": True, "directed": False}),
    ],
)
def test_public_tables(public_data, folder, options, expected):
    found = vars(gp.load(public_data / "tables" / folder, **options).summary())
    assert {key: found[key] for key in expected} == expected


def test_a_node_table_that_lists_both_ends_makes_them_one_kind():
    table = ratings(0).set_axis(["patient", "drug", "stars"], axis=1)
    patients = pd.DataFrame({"id": range(1, 121)})
    assert (
        gp.load(table[(table["patient"] != table["drug"]) | (table["drug"] < 8)][::4], nodes=patients).num_nodes == 120
    )
    with pytest.raises(gp.InputError, match="bipartite"):  # unless many self-pairs speak against it
        gp.load(table, nodes=patients)
    assert gp.load(table.set_axis(["employee", "manager", "stars"], axis=1)).num_nodes == 120


def test_named_arrays_between_ids_keep_their_amounts():
    for ends in (["a", "b", "c", "d"], [10**12, 2 * 10**12, 3 * 10**12, 4 * 10**12]):
        graph = gp.load({"edges": list(pairwise(ends)), "weight": [2, 3, 4]})
        assert rows(graph) == [(*pair, weight) for pair, weight in zip(pairwise(ends), [2, 3, 4], strict=True)]


def test_ignoring_a_node_column_spares_the_end_of_that_name():
    graph = gp.load(frame([(0, 1), (1, 2)]), nodes=pd.DataFrame({"id": range(3), "target": 1}), ignore_columns="target")
    assert (graph.num_edges, graph.labels, graph.features) == (2, None, None)


def test_a_user_without_edges_is_not_the_item_of_that_number():
    users, few = (
        pd.DataFrame({"user_id": range(1, 121), "label": np.arange(120) % 2}),
        frame([(70, 1), (80, 2)], ("user", "item")),
    )
    anonymous = users.rename(columns={"user_id": "id"})
    schema = gp.load(ratings(0).set_axis(["user", "item", "stars"], axis=1).iloc[:, :2], nodes=anonymous).schema
    for graph in (gp.load(few, nodes=users), gp.load(few, nodes=anonymous, schema=schema)):
        assert kinds(graph) == {"user": 120, "item": 2} and graph.degrees[graph.labels.known].sum() == 2
