"""Tables as databases and warehouses export them: each is read right, or refused."""

import uuid
from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import graphprobe as gp

NODES, ROWS = 60, 400
RANDOM = np.random.default_rng(0)
IDS = np.array([f"AC-{number:03}" for number in range(NODES)])
PAYER, PAYEE = RANDOM.integers(NODES, size=(2, ROWS))
SECONDS = 1_704_067_200 + RANDOM.integers(300 * 86_400, size=ROWS)
MOMENTS = pd.to_datetime(SECONDS, unit="s")
EDGES = pd.DataFrame({"payer": IDS[PAYER], "payee": IDS[PAYEE]})
ACCOUNTS = pd.DataFrame({"id": IDS})
IS_BAD = np.arange(NODES) % 2


def mixed(usual, other, every=3):
    """The usual values, with others in every third row."""
    return np.where(np.arange(len(usual)) % every, np.array(usual, object), np.array(other, object))


def written(style, hours=0):
    return (MOMENTS + pd.Timedelta(hours=hours)).strftime(style)


def relation(edges, **options):
    return gp.load(edges, **options).relations["edges"]


TIMES = {
    "a named zone": written("%F %T UTC"),
    "summer time": mixed(written("%F %T PST", -8), written("%F %T PDT", -7)),
    "offsets": mixed(written("%F %T"), written("%d/%m/%Y %T+05:30", 5.5)),
    "twelve hours": written("%m/%d/%Y %I:%M:%S %p"),
    "short years": written("%m/%d/%y %I:%M:%S %p").str.lower(),
    "two styles": mixed(written("%d/%m/%Y %T"), written("%d %b %Y %T.000")),
    "year first": mixed(written("%d.%m.%Y %T"), written("%Y/%m/%d %T")),
    "a feed": written("%a %b %d %T +0000 %Y"),
    "a log": written("%d/%b/%Y:%T -0100", -1),
    "milliseconds": mixed(SECONDS, 1000 * SECONDS),
    "nanoseconds": 10**9 * SECONDS,
    "digits": written("%Y%m%d%H%M%S"),
    "a spreadsheet's days": 25_569 + SECONDS / 86_400,
}


@pytest.mark.parametrize("name", TIMES)
def test_times_are_seconds_however_they_are_written(name):
    assert relation(EDGES.assign(created_at=TIMES[name])).times == pytest.approx(SECONDS, rel=0, abs=1e-3)


@pytest.mark.parametrize(
    ("times", "gap"), [(written("%F %T"), "pending"), (written("%d/%m/%Y %T"), "0000-00-00 00:00:00"), (SECONDS, 0)]
)
def test_a_missing_time_costs_no_column(times, gap):
    found = relation(EDGES.assign(date=mixed(times, gap, 50))).times
    np.testing.assert_array_equal(found, mixed(SECONDS, np.nan, 50).astype(float))


def test_dates_that_cannot_be_read_are_not_dropped_silently():
    for dates, message in [
        (mixed(written("%d/%m/%Y"), written("%m/%d/%Y")), "day or the month"),
        (mixed(written("%F"), "2024-02-30", 50), "'2024-02-30' in data row 1"),
    ]:
        with pytest.raises(gp.InputError, match=message):
            gp.load(EDGES.assign(date=dates))


def test_the_time_is_not_a_duration_a_birthday_or_a_weekday():
    others = {"length": pd.to_timedelta(PAYER, "s"), "clock": written("%T"), "dob": written("%F", -(10**5))}
    found = relation(EDGES.assign(**others, version="1.2.3", start=MOMENTS))
    assert (found.times.tolist(), found.amounts["length"].tolist()) == (SECONDS.tolist(), PAYER.tolist())
    assert not gp.load(EDGES.assign(day=written("%a"))).summary().timed


def test_the_times_of_nodes_compare_with_those_of_edges():
    edges, opened = EDGES.assign(date=written("%Y%m%d")), pd.Timestamp("2023-01-01").timestamp()
    assert relation(edges).times.tolist() == (SECONDS - SECONDS % 86_400).tolist()
    for column in ({"created_at": 1000 * int(opened)}, {"year": 2023}):
        assert gp.load(edges, nodes=ACCOUNTS.assign(**column)).times == pytest.approx(opened, rel=0, abs=86_400)
    yearly = gp.load(EDGES.assign(day=PAYER, month=PAYEE, year=2023), nodes=ACCOUNTS.assign(joined="2020-01-31"))
    assert yearly.relations["edges"].times == pytest.approx(opened, rel=0, abs=86_400)


WHO, SHOPS, COUNTER = IDS[PAYER], [f"M{number}" for number in PAYEE], np.arange(ROWS)


@pytest.mark.parametrize(
    ("columns", "ends"),
    [
        ({"transaction_id": [f"T{n}" for n in COUNTER], "customer": WHO, "outlet": SHOPS}, "customer outlet"),
        ({"txn_id": COUNTER + 10**6, "card_id": PAYER + 500, "terminal_id": PAYEE}, "card_id terminal_id"),
        ({"booked": written("%F"), "who": WHO, "where": SHOPS}, "who where"),
        ({"step": COUNTER // 20, "nameOrig": WHO, "balance": PAYER, "nameDest": SHOPS}, "nameOrig nameDest"),
        (
            {"ts": SECONDS, "visitorid": WHO, "event": np.resize(["view", "buy"], ROWS), "itemid": SHOPS},
            "visitorid itemid",
        ),
        (
            {"from_bank": PAYER % 5, "from_account": PAYER, "to_bank": PAYEE % 5, "to_account": PAYEE},
            "from_account to_account",
        ),
        ({"From Bank": PAYER % 5, "Account": WHO, "To Bank": PAYEE % 5, "Account.1": SHOPS}, "Account Account.1"),
        ({"sender": WHO, "receiver": SHOPS, "from_currency": "EUR", "to_currency": "USD"}, "sender receiver"),
        ({"src_ip": PAYER % 9, "dst_ip": PAYEE % 9, "src_bytes": SECONDS, "dst_bytes": SECONDS}, "src_ip dst_ip"),
        ({"order_id": COUNTER // 4, "product_id": SHOPS, "customer_id": WHO}, "order_id product_id"),
        ({"account_id": COUNTER, "device_id": SHOPS, "branch_id": WHO}, "account_id device_id"),
        ({"reader": WHO, "genre": np.resize(["sf", "crime"], ROWS), "shelf": SHOPS}, "reader genre"),
        ({"s": PAYER, "t": PAYEE, "fee": SECONDS}, "s t"),
        ({"home": IDS[PAYER % 9], "away": IDS[PAYEE % 9], "coach_id": WHO, "venue_id": SHOPS}, "home away"),
        ({"from_user": PAYER % 9, "to_user": PAYEE % 9, "from_card": PAYER, "to_card": PAYEE}, "from_user to_user"),
    ],
)
def test_the_ends_of_a_wide_table(columns, ends):
    schema = gp.load(pd.DataFrame(columns)).schema
    assert schema.named("source") + schema.named("target") == ends.split()


def test_a_first_column_that_may_number_the_rows_is_asked_about():
    with pytest.raises(gp.InputError, match="'ref' may number the edges"):
        gp.load(pd.DataFrame({"ref": [f"R{n}" for n in COUNTER], "customer": WHO, "merchant": SHOPS}))


@pytest.mark.parametrize("word", ["NULL", "nan", "None", "unknown"])
def test_a_missing_end_does_not_become_a_hub(word):
    edges = EDGES.assign(payee=mixed(EDGES.payee, word))
    with pytest.raises(gp.InputError, match=f"'{word}' in data row 1: so do 133 more"):
        gp.load(edges, nodes=ACCOUNTS)
    assert gp.load(edges, nodes=pd.DataFrame({"id": [*IDS, word]})).num_nodes == NODES + 1


def test_minus_one_for_a_missing_end():
    edges = pd.DataFrame({"source": PAYER, "target": mixed(PAYEE, -1).astype(int)})
    with pytest.raises(gp.InputError, match="holds -1 in data row 1"):
        gp.load(edges)
    assert gp.load(edges, nodes=pd.DataFrame({"id": range(-1, NODES)})).num_nodes == NODES + 1


def test_the_keys_of_a_groupby_are_the_ends(tmp_path):
    totals = pd.DataFrame({"who": WHO, "what": SHOPS, "units": PAYEE}).groupby(["who", "what"]).sum()
    totals.to_parquet(tmp_path / "totals.parquet")
    for data in (totals, tmp_path / "totals.parquet"):
        assert gp.load(data).schema.named("amount") == ["units"]


def test_the_label_is_not_read_from_the_edges():
    edges = EDGES.assign(is_fraud=COUNTER < 7, payee_fraud=np.array(["n", "y"])[IS_BAD[PAYEE]], fraud_checks=PAYER)
    graph = gp.load(edges, nodes=ACCOUNTS.assign(fraud=IS_BAD), label_column="fraud")
    for each in (graph, gp.load(edges, nodes=ACCOUNTS, schema=graph.schema)):
        assert [(own.name, list(own.amounts)) for own in each.relations] == [("edges", ["fraud_checks"])]


def test_ids_that_are_spelled_two_ways_are_refused():
    with pytest.raises(gp.InputError, match="such as 'AC-000' and 'ac-000'"):
        gp.load(EDGES.assign(payee=mixed(EDGES.payee, EDGES.payee.str.lower())), nodes=ACCOUNTS, bipartite=False)
    padded = pd.DataFrame({"source": [f"{number:05}" for number in PAYER], "target": PAYEE})
    with pytest.raises(gp.InputError, match="such as '00000' and '0'"):
        gp.load(padded)
    assert gp.load(padded, bipartite=True).summary().bipartite
    namesake = pd.DataFrame({"user": ["abba", "bob", "bob"], "artist": ["ABBA", "Cher", "Dio"]})
    assert gp.load(namesake, nodes=pd.DataFrame({"id": ["abba", "bob", "cy"]})).num_nodes == 6


def test_ids_in_which_case_matters():
    codes = np.array(["".join(letters) for letters in product("abcABC", repeat=4)])
    ends = np.random.default_rng(0).choice(codes, (ROWS, 2))
    graph = gp.load(pd.DataFrame(ends, columns=["source", "target"]), nodes=pd.DataFrame({"id": codes[::2]}))
    assert set(graph.ids) == {*ends.flat, *codes[::2]}


def test_nested_and_binary_columns():
    keys = [uuid.UUID(int=2**127 + number).bytes for number in range(NODES)]
    payers, payees = ([{"id": keys[node], "bank": b"x"} for node in end] for end in (PAYER, PAYEE))
    people = [{"age": node % 7, "home": {"city": [b"Lima", b"Oslo"][node % 2]}} for node in range(NODES)]
    graph = gp.load(pa.table({"from": payers, "to": payees}), nodes=pa.table({"id": keys, "person": people}))
    assert graph.ids.tolist() == [key.hex() for key in keys] and graph.num_edges == gp.load(EDGES).num_edges
    assert graph.feature_names == ("person.age", "person.home.city=Lima", "person.home.city=Oslo")


def test_a_header_that_comes_twice():
    table = ACCOUNTS.assign(a=IS_BAD, b=IS_BAD, c=np.arange(NODES) / 2, d=np.arange(NODES) % 7)
    table = table.set_axis(["id", "fraud", "fraud", "size", "size"], axis=1)
    graph = gp.load(EDGES, nodes=table, label_column="fraud")
    assert graph.labels.codes.tolist() == IS_BAD.tolist() and graph.feature_names == ("size", "size (copy 1)")
    assert (gp.load(EDGES, nodes=table, schema=graph.schema).features == graph.features).all()
    spend = ACCOUNTS.assign(**dict.fromkeys(["spend", "spend.1"], np.arange(NODES) / 3))
    assert gp.load(EDGES, nodes=spend, label_column="spend").features is None


@pytest.mark.parametrize(
    ("classes", "word", "is_gap"),
    [
        *((["bad", "ok"], word, True) for word in ("NULL", "N/A", r"\N", "?")),
        *((["mild", "severe"], word, False) for word in ("None", "NA", "unknown")),
        (["-1", "1"], "unknown", True),
        (["no", "yes"], "NA", True),
    ],
)
def test_words_for_a_missing_label(classes, word, is_gap):
    table = ACCOUNTS.assign(label=mixed(np.array(classes)[IS_BAD], word))
    graph = gp.load(EDGES, nodes=table)
    assert (graph.summary().labelled, graph.summary().unlabelled) == ((40, word) if is_gap else (60, None))
    assert gp.load(EDGES, nodes=table, schema=graph.schema).summary() == graph.summary()
    assert gp.load(EDGES, nodes=table, unlabelled="none").summary().classes == 3


@pytest.mark.parametrize(
    ("usual", "other"), [("ok fraud", "ok FRAUD"), ("0 1", "False True"), ("no yes", "N Y"), ("a_b c", "a-b c")]
)
def test_one_word_in_two_spellings(usual, other):
    words = mixed(*(np.array(each.split())[IS_BAD] for each in (usual, other)))
    with pytest.raises(gp.InputError, match="other rows spell it"):
        gp.load(EDGES, nodes=ACCOUNTS.assign(label=words))
    assert gp.load(EDGES, nodes=ACCOUNTS.assign(flag=words)).features.sum(axis=0).tolist() == [30, 30]


def test_short_codes_differ_by_case_and_new_data_need_not():
    for codes in (["AA", "Aa", "aa"], ["F", "N", "T"]):
        assert gp.load(EDGES, nodes=ACCOUNTS.assign(label=codes * 20)).summary().classes == 3
    first = gp.load(EDGES, nodes=ACCOUNTS.assign(city=["Lima", "Oslo"] * 30))
    later = gp.load(EDGES, nodes=ACCOUNTS.assign(city=["LIMA", "OSLO"] * 30), schema=first.schema)
    assert (later.features == first.features).all()


@pytest.mark.parametrize(
    ("plus", "minus"), [("${:,.2f}", "(${:,.2f})"), ("{:.2f}", "{:.2f}-"), ("EUR {}", "EUR -{}"), ("{}%", "-{}%")]
)
def test_money_is_a_number(plus, minus):
    values = (np.arange(ROWS) * 20.25 + 1) * (-1) ** np.arange(ROWS)
    text = [(plus if value > 0 else minus).format(abs(value)) for value in values]
    graph = gp.load(EDGES.assign(paid=text), nodes=ACCOUNTS.assign(owed=text[:NODES], label=text[-NODES:]))
    assert graph.relations["edges"].amounts["paid"].tolist() == values.tolist()
    assert graph.features[:, 0].tolist() == values[:NODES].tolist()
    assert graph.numbers.values.tolist() == values[-NODES:].tolist()
