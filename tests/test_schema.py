"""The roles of a node table's columns, the target, and reading new data by a saved schema."""

import json

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import graphprobe as gp
from graphprobe.data import Schema

ROWS = 400
CHAIN = pd.DataFrame({"source": range(ROWS - 1), "target": range(1, ROWS)})


def nodes(seed=0, **columns):
    random = np.random.default_rng(seed)
    made = {name: own(random) if callable(own) else own for name, own in columns.items()}
    return pd.DataFrame({"id": range(ROWS), "size": random.normal(size=ROWS), **made})


def drawn(*choices):
    return lambda random: random.choice(choices, ROWS)


def between(low, high):
    return lambda random: random.integers(low, high, ROWS)


@pytest.fixture(params=["csv", "memory"])
def load(request, tmp_path):
    def read(table, edges=CHAIN, role="nodes", **options):
        if request.param == "csv":
            table.to_csv(tmp_path / "table.csv", index=False)
        return gp.load(edges, **{role: tmp_path / "table.csv" if request.param == "csv" else table}, **options)

    return read


def test_no_column_is_dropped_for_its_name_alone(load):
    words = {"class": drawn("gold", "basic"), "title": drawn("Mr", "Ms"), "label": drawn("a", "b")}
    numbers = {"target": between(0, 9), "plan_id": between(1, 5), "index": between(90, 110), "fold": between(0, 5)}
    numbers |= {"logins_since": between(10_000, 50_000), "spent_on": between(10_000, 50_000)}
    graph = load(nodes(churn=drawn(0, 1), **words, **numbers), label_column="churn")
    assert graph.schema.named("feature").count("size") == 1
    assert set(graph.schema.named("feature")) == {"size", *words, *numbers}


@pytest.mark.parametrize("name", ["customer_no", "n", "seq", "Unnamed: 0"])
@pytest.mark.parametrize("form", ["plain", "shuffled", "thinned", "by tens", "restarted"])
def test_a_row_counter_is_no_feature_under_any_name(load, name, form):
    random = np.random.default_rng(0)
    thinned = np.sort(random.choice(500, ROWS, replace=False))
    counter = {"thinned": thinned, "by tens": 10 * np.arange(ROWS), "restarted": np.arange(ROWS) % 200}
    table = nodes(label=np.arange(ROWS) // 200, **{name: 1000 + counter.get(form, np.arange(ROWS))})
    graph = load(table.sample(frac=1, random_state=0) if form == "shuffled" else table)
    assert graph.feature_names == ("size",)


def test_whole_numbers_that_measure_stay_features(load):
    table = nodes(income=lambda random: np.sort(random.choice(10**5, ROWS, replace=False)), age=between(18, 80))
    assert load(table).feature_names == ("size", "income", "age")


def test_the_label_under_another_name_is_no_feature(load):
    table = nodes(label=drawn(0, 1, 2))
    table = table.assign(label_name=table["label"].map({0: "cat", 1: "dog", 2: "eel"}), old_label=table["label"] // 2)
    assert load(table, label_column="label").feature_names == ("size", "old_label")


def test_feature_columns_are_exactly_those(load):
    table = nodes(label=drawn(0, 1), row=range(ROWS), city=drawn("Oslo", "Lima"), joined="2024-01-31")
    assert load(table, feature_columns="row,city,joined").feature_names == ("row", "city=Lima", "city=Oslo", "joined")
    assert load(table, feature_columns="none").features is None
    for wrong, message in [("size,weight", "'weight', but no table"), ("size,label", "another role")]:
        with pytest.raises(gp.InputError, match=message):
            load(table, feature_columns=wrong, label_column="label")


@pytest.mark.parametrize(
    ("name", "values", "is_number"),
    [
        ("label", lambda random: random.poisson(np.exp(random.normal(6, 1, ROWS))), True),
        ("label", lambda random: random.geometric(0.03, ROWS), True),
        ("label", between(0, 300), True),
        ("label", between(18, 90), True),
        ("label", lambda random: random.normal(size=ROWS), True),
        ("page_views", between(0, 40), True),
        ("label", between(0, 60), False),
        ("label", lambda random: random.choice(10**5, 60)[np.arange(ROWS) % 60], False),
        ("community", lambda random: random.geometric(0.03, ROWS), False),
        ("label", drawn(1.0, 2.0, 3.0), False),
    ],
)
def test_numbers_and_classes_are_told_apart(load, name, values, is_number):
    table = nodes(**{name: values})
    graph = load(table, label_column=name)
    assert graph.summary().numeric == is_number and graph.summary().labelled == ROWS
    assert load(table, label_column=name, target="number").numbers.values == pytest.approx(table[name].to_numpy())
    assert len(load(table, label_column=name, target="classes").labels.classes) == table[name].nunique()


def test_a_numeric_target_as_people_write_it(tmp_path):
    views = np.random.default_rng(0).integers(500, 90_000, ROWS)
    for column, separator in ((map("{:,}".format, views), ","), (map("{:.2f}".format, views / 100), ";")):
        text = nodes(label=list(column)).drop(columns="size").to_csv(index=False, sep=separator)
        (tmp_path / "n.csv").write_text(text.replace(".", ","))
        assert gp.load(CHAIN, nodes=tmp_path / "n.csv").numbers.values == pytest.approx(
            views / (1, 100)[separator == ";"]
        )
    with pytest.raises(gp.InputError, match="'lots' in data row 1"):
        gp.load(CHAIN, nodes=nodes(label=["lots", *map(str, views[1:])]))
    with pytest.raises(gp.InputError, match="one number for each node"):
        gp.load(CHAIN, labels=np.eye(ROWS, 3), target="number")


def test_minus_one_in_a_numeric_target(load):
    assert load(nodes(label=np.linspace(-3, 1, ROWS).round(1))).summary().labelled == ROWS
    assert load(nodes(label=np.r_[-1, np.linspace(-0.9, 1, ROWS - 1)])).summary().labelled == ROWS
    counts = load(nodes(label=np.r_[-1, np.arange(1, ROWS) ** 2])).summary()
    assert (counts.labelled, counts.unlabelled) == (ROWS - 1, "-1")


def test_minus_one_zero_and_one_lose_no_class(load):
    table = nodes(label=drawn(-1, 0, 1))
    with pytest.raises(gp.InputError, match="-1 may be a class"):
        load(table)
    assert load(table, unlabelled="none").labels.classes.tolist() == [-1, 0, 1]
    assert load(nodes(label=drawn(-2, -1, 0, 1))).labels.classes.tolist() == [-2, -1, 0, 1]
    outside = table.assign(split=np.where(table["label"] < 0, "", np.resize(["train", "test"], ROWS)))
    for graph in (load(table, unlabelled=-1), load(outside), gp.load(CHAIN, labels=table["label"].to_numpy())):
        assert graph.labels.classes.tolist() == [0, 1] and "-1 taken as unlabelled" in str(graph.summary())


def test_a_table_of_splits_is_not_the_labels(load):
    split = nodes(split=drawn("train", "test")).drop(columns="size")
    with pytest.raises(gp.InputError, match="no column of labels"):
        load(split, role="labels")
    graph = load(split, role="labels", nodes=nodes(label=drawn("x", "y")))
    assert graph.labels.classes.tolist() == ["x", "y"] and graph.splits.test.sum() == (split["split"] == "test").sum()


def test_repeated_options_add_up_or_are_refused(tmp_path, cli):
    whole = nodes(label=drawn("x", "y"), city=drawn("Oslo", "Lima"), age=between(18, 80))
    tables = {"e": CHAIN, "old": whole[:300].drop(columns="age"), "new": whole[250:].drop(columns="age")}
    for name, table in (tables | {"ages": whole[["id", "age"]][::-1]}).items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    files = [tmp_path / f"{name}.csv" for name in ("old", "new", "ages")]
    graph, expected = gp.load(CHAIN, nodes=files), gp.load(CHAIN, nodes=whole)
    assert graph.feature_names == expected.feature_names and np.allclose(graph.features, expected.features)
    assert graph.labels.codes.tolist() == expected.labels.codes.tolist()
    command = ["inspect", tmp_path / "e.csv", *(word for file in files for word in ("--nodes", file))]
    found = json.loads(cli(*command, "--ignore-columns", "age", "--ignore-columns", "city", "--format", "json").out)
    assert (found["graph"]["labelled"], found["graph"]["features"]) == (ROWS, 1)
    assert "--label-column is given more than once" in cli(*command, "--label-column", "a", "--label-column", "b").err
    with pytest.raises(gp.InputError, match="more than once"):
        gp.load(CHAIN, nodes=[whole, whole.assign(age=1)])


def test_edges_from_one_beside_a_table_without_ids(tmp_path):
    (tmp_path / "e.csv").write_text("from,to\n1,2\n2,3\n")
    (tmp_path / "n.csv").write_text("label\na\nb\nc\nd\n")
    with pytest.raises(gp.InputError, match="node 0 or node 1"):
        gp.load(tmp_path / "e.csv", nodes=tmp_path / "n.csv")
    for first, linked in ((0, [[1, 2], [2, 3]]), (1, [[0, 1], [1, 2]])):
        graph = gp.load(tmp_path / "e.csv", nodes=tmp_path / "n.csv", count_from=first)
        assert graph.edges().tolist() == linked and graph.node_ids[0] == first


def test_inspect_gives_every_column_a_role_and_a_reason(tmp_path, cli):
    CHAIN.assign(amount=2.5).to_csv(tmp_path / "edges.csv", index=False)
    nodes(label=drawn(0, 1), customer_no=1000 + np.arange(ROWS)).to_csv(tmp_path / "nodes.csv", index=False)
    schema = json.loads(cli("inspect", tmp_path, "--format", "json").out)["schema"]
    assert sorted(column["name"] for column in schema["columns"]) == sorted(
        ["source", "target", "amount", "id", "size", "label", "customer_no"]
    )
    assert all(each["reason"] for each in schema["columns"] + schema["decisions"])
    assert "row counter" in cli("inspect", tmp_path).out


def test_a_saved_schema_reads_new_data_the_same_way():
    random = np.random.default_rng(0)
    edges = pd.DataFrame(random.integers(ROWS, size=(3000, 2)), columns=["a", "b"])
    edges = edges.assign(via=random.choice(["web", "shop"], 3000), fee=random.random(3000), at=range(3000))
    table = nodes(churn=drawn(0, 1), city=drawn("Lima", "Oslo"), tags=drawn("x|y", "y", "z"), visits=between(0, 9))
    first = gp.load(edges, nodes=table, label_column="churn", time_column="at")
    schema = Schema.from_dict(json.loads(json.dumps(first.schema.to_dict())))

    # Few rows in another order, no label, one relation without a cycle, new categories and a new column.
    later = table[:30].drop(columns="churn").assign(city="Rome", tags="y", visits=range(30), extra=0.5)[::-1]
    later.loc[0, "city"] = "Oslo"
    few = pd.DataFrame({"fee": 1.0, "b": [1, 2], "a": [0, 1], "via": "web", "at": [5, 6], "tip": 3})
    graph = gp.load(few, nodes=later[later.columns[::-1]], schema=schema)
    assert graph.feature_names == first.feature_names and graph.labels is None
    column = dict(zip(graph.feature_names, sp.csr_array(graph.features).toarray().T, strict=True))
    assert column["city=Oslo"].tolist() == [1] + [0] * 29 and not column["city=Lima"].any() and column["tags=y"].all()
    assert column["visits"].tolist() == list(range(30))
    web = graph.relations["web"]
    assert (web.directed, list(web.amounts), web.times.tolist(), web.ends()[0].tolist()) == (
        True,
        ["fee"],
        [5, 6],
        [0, 1],
    )
    for short in (
        {"nodes": later.drop(columns="visits"), "data": few},
        {"nodes": later, "data": few.drop(columns="at")},
    ):
        with pytest.raises(gp.InputError, match="lacks the column"):
            gp.load(**short, schema=schema)
    with pytest.raises(gp.InputError, match="'visits'"):
        gp.load(few, nodes=later.assign(visits="many"), schema=schema)


def test_a_saved_schema_links_a_lone_node_table_again(tmp_path):
    nodes(churn=drawn(0, 1), device=between(0, 90), **{"class": drawn("a", "b")}).to_csv(
        tmp_path / "nodes.csv", index=False
    )
    first = gp.load(tmp_path, link_by="device,class", label_column="churn")
    for data in (tmp_path, tmp_path / "nodes.csv", pd.read_csv(tmp_path / "nodes.csv")):
        assert gp.load(data, schema=first.schema).summary() == first.summary()


def test_a_graph_that_is_read_again_keeps_its_gaps_and_inspect_splits_by_time():
    first = gp.load(CHAIN, nodes=nodes(age=np.r_[np.nan, np.arange(1, ROWS) % 9], year=np.arange(ROWS) // 40))
    again = gp.load(first, labels=np.arange(ROWS) + 0.5)
    assert (again.gaps != first.gaps).nnz == 0 and again.dropped["filled_values"] == 1
    assert gp.inspect(again, split="time").target["max"] == 0.8 * ROWS - 0.5


def test_test_rows_do_not_decide_the_task():
    table = nodes(label=drawn("a", "b", "c"), split=["train", "val", "train", "test"] * (ROWS // 4))
    changed = table.assign(label=table.label.mask(table.id == 3, "a,b"))
    clean, read = (gp.load(CHAIN, nodes=each) for each in (table, changed))
    assert (read.labels.multilabel, read.dropped["test_label_sets"]) == (False, 1)
    assert gp.score(read).to_frame().equals(gp.score(clean).to_frame())
    assert gp.load(CHAIN, nodes=changed, multilabel=True).labels.multilabel

    matrix = np.eye(3)[np.arange(ROWS) % 3]
    matrix[-1] = 1
    timed = CHAIN.assign(time=range(ROWS - 1))
    with pytest.raises(gp.InputError, match="Only test nodes of split time"):
        gp.homophily(timed, nodes=table[["id"]], labels=matrix, split="time")
    assert gp.homophily(timed, nodes=table[["id"]], labels=matrix, split="time", multilabel=True).per_label

    with pytest.raises(gp.InputError, match=r"a test row holds 2\.5"):
        gp.load(CHAIN, nodes=table.assign(label=np.where(table.id == 3, 2.5, table.id % 3)))
