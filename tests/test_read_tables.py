import bz2
import gzip
import json
import re
from concurrent.futures import ThreadPoolExecutor
from io import StringIO

import numpy as np
import pandas as pd
import pyarrow.csv
import pytest
import scipy.sparse as sp

import graphprobe as gp
from graphprobe import io
from graphprobe.data import blocks
from graphprobe.io.tables import hashing

EDGES = "source,target\na,b\nb,c\nc,d\nd,e\ne,f\n"
NUMBERS = "0,1\n1,2\n2,3\n3,4\n4,5\n"
NODES = """id,label,age,score,city,split
c,y,3300,0.25,Oslo,val
a,x,1100,-1.5,Oslo,train
b,x,2200,2.75,Lima,train
f,y,950,1.25,Lima,test
d,y,4400,0.5,Oslo,test
e,x,5500,3.5,Lima,train
"""


@pytest.fixture
def read(tmp_path):
    """Load tables that are given as text."""

    def load(edges, name="edges.csv", **options):
        (tmp_path / name).write_bytes(edges if isinstance(edges, bytes) else edges.encode())
        for role in {"nodes", "labels", "features"} & set(options):
            (tmp_path / f"{role}.csv").write_bytes(options[role].encode())
            options[role] = tmp_path / f"{role}.csv"
        return gp.load(tmp_path / name, **options)

    return load


def pairs(graph):
    return graph.node_ids[graph.edges()].tolist()


def dense(matrix):
    return (matrix.toarray() if sp.issparse(matrix) else matrix).tolist()


def label_sets(graph):
    labels = graph.labels
    return [
        labels.classes[row > 0].tolist() if known else None
        for row, known in zip(labels.matrix.toarray(), labels.known, strict=True)
    ]


def check_clean(graph):
    assert pairs(graph) == [list(pair) for pair in ("ab", "bc", "cd", "de", "ef")]
    assert graph.labels.codes.tolist() == [0, 0, 1, 1, 0, 1]
    assert sorted(zip(*dense(graph.features), strict=True)) == [
        (-1.5, 2.75, 0.25, 0.5, 3.5, 1.25),
        (0, 1, 0, 0, 1, 1),
        (1, 0, 1, 1, 0, 0),
        (1100, 2200, 3300, 4400, 5500, 950),
    ]
    assert graph.splits.test.tolist() == [[False, False, False, True, False, True]]


def by_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


def above(make):
    return lambda text: make("," * text.partition("\n")[0].count(",")) + text


VARIANTS = {
    "clean": str,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "byte order mark": lambda text: "\ufeff" + text,
    "no last line end": str.rstrip,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n", 2).replace("\n\n", "\n  \n", 1) + "\n\n",
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "spaces": lambda text: text.replace(",", " "),
    "padded": by_line(lambda line: "  " + line.replace(",", "   ") + " "),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "thousands points": lambda text: re.sub(r"(\d)(\d00;)", r"\1.\2", text.replace(",", ";").replace(".", ",")),
    "thousands commas": lambda text: text.replace("1100", '"1,100"'),
    "quoted": by_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "quoted with spaces": by_line(lambda line: '"' + line.replace(",", '", "') + '"'),
    "reversed": by_line(lambda line: ",".join(line.split(",")[::-1])),
    "last separator": by_line(lambda line: line + ","),
    "comments": lambda text: "# made today\n% by hand\n" + text.replace("\n", "\n# a note, here\n", 2),
    "header in a comment": lambda text: "# " + text,
    "title": above(lambda commas: f"Report{commas}\n{commas}\n"),
    "bare title": above(lambda commas: "Report of the year\n\n"),
    "separator line": above(lambda commas: "sep=,\n"),
    "capitals": lambda text: text.partition("\n")[0].upper() + "\n" + text.partition("\n")[2],
    "joined files": lambda text: text + text.partition("\n")[0] + "\n",
    "total": lambda text: text + "Total" + "," * text.partition("\n")[0].count(",") + "\n",
    "stray spellings": lambda text: text.replace("Oslo,val", "OSLO,Validation"),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_variants_give_the_clean_result(read, name):
    check_clean(read(VARIANTS[name](EDGES), nodes=VARIANTS[name](NODES)))


def test_other_table_formats(tmp_path, read):
    read(EDGES, nodes=NODES)
    edges, nodes = pd.read_csv(tmp_path / "edges.csv"), pd.read_csv(tmp_path / "nodes.csv")
    check_clean(gp.load(edges, nodes=nodes))
    check_clean(gp.load(edges, nodes=nodes.set_index("id").astype({"city": "category"})))
    check_clean(read(gzip.compress(EDGES.encode()), "e.CSV.GZ", nodes=NODES))
    check_clean(read(bz2.compress(EDGES.encode()), "e.txt.bz2", nodes=NODES))
    writers = {
        "parquet": pd.DataFrame.to_parquet,
        "feather": pd.DataFrame.to_feather,
        "xlsx": pd.DataFrame.to_excel,
        "csv": pd.DataFrame.to_csv,
        "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    }
    for suffix, write in writers.items():
        write(edges, tmp_path / f"e.{suffix}")
        write(nodes, tmp_path / f"n.{suffix}")
        check_clean(gp.load(tmp_path / f"e.{suffix}", nodes=tmp_path / f"n.{suffix}"))
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["a graph"]}).to_excel(book, sheet_name="Notes", index=False)
        nodes.to_excel(book, sheet_name="Nodes", index=False, startrow=2, startcol=1)
        edges.to_excel(book, sheet_name="Edges", index=False)
    check_clean(gp.load(tmp_path / "book.xlsx"))
    (tmp_path / "g.json").write_text(json.dumps({"nodes": nodes.to_dict("records"), "links": edges.to_dict("records")}))
    check_clean(gp.load(tmp_path / "g.json"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("007,7\n7,NA\n", [["007", "7"], ["7", "NA"]]),
        ("NA,7\n007,7\n", [["007", "7"], ["7", "NA"]]),
        ("source,target\nnull,nan\nNone,NA\n", [["NA", "None"], ["nan", "null"]]),
        ("1234567890123456789,1234567890123456788\n", [[1234567890123456788, 1234567890123456789]]),
        ("9999999999999999999,9999999999999999998\n", [["9999999999999999998", "9999999999999999999"]]),
        ("1.0,2\n2.0,1000000000000\n", [[1, 2], [2, 10**12]]),
        ("1.000000000000000000e+00 2.000000000000000000e+01\n", [[1, 20]]),
        ("1.1,1.10\n1.0,1.1\n", [["1.0", "1.1"], ["1.1", "1.10"]]),
        ("+49,49\n-3,49\n", [["+49", "49"], ["-3", "49"]]),
        ("#ai,#ml\n#ml,#nlp\n", [["#ai", "#ml"], ["#ml", "#nlp"]]),
        ("#comment here\n1 2\n#3 4\n2 3 # why\n", [[1, 2], [2, 3]]),
        ("# Directed graph\n# FromNodeId\tToNodeId\n1\t2\n", [[1, 2]]),
        ("0 1 {}\n1 2 {'weight': 4, 'a': 1}\n", [[0, 1], [1, 2]]),
        ('"from","to"\n"1",5,6\n"2",6,7\n', [[5, 6], [6, 7]]),
        (",0,1\n0,5,6\n1,6,7\n", [[5, 6], [6, 7]]),
        ("start,end,node1,node2\n8,9,1,2\n", [[1, 2]]),
        ("ann,bob\nbob,cy\n", [["ann", "bob"], ["bob", "cy"]]),
        ("person,friend\nAnn,Bob\n", [["Ann", "Bob"]]),
        ('source,target\n"Lee, A","Wu\nB"\n', [["Lee, A", "Wu\nB"]]),
        ("source,target\ncafe\u0301,x\ncaf\u00e9,y\n", [["café", "x"], ["café", "y"]]),
        ("0,1,0\n1,0,1\n0,1,0\n", [[0, 1], [1, 2]]),
        ("p,q,r\n0,1,0\n1,0,1\n0,1,0\n", [["p", "q"], ["q", "r"]]),
        (",1,2,3\n1,0,1,0\n2,1,0,1\n3,0,1,0\n", [[1, 2], [2, 3]]),
        ("source,target,weight\n0,1,1\n1,0,1\n1,1,0\n", [[0, 1]]),
        ("1,0,1\n2,0,2\n3,1,3\n", [[0, 1], [0, 2], [1, 3]]),
        ("user_id,item_id\n1,10\n2,10\n", [[1, 10], [2, 10]]),
        (",p,q,r\np,0,1,0\nq,1,0,1\nr,0,1,0\n", [["p", "q"], ["q", "r"]]),
    ],
)
def test_edge_lists(read, text, expected):
    assert pairs(read(text)) == expected


@pytest.mark.parametrize("name", ["{}", "n{}", "é{}-of-a-rather-long-kind", "{}000000000000"])
@pytest.mark.parametrize("nodes", [3000, 10**6])
def test_large_lists_take_the_fast_paths_to_the_same_graph(read, name, nodes):
    ends = np.random.default_rng(0).integers(1, nodes, size=(140_000, 2))
    graph = read("source,target\n" + "".join(f"{name.format(a)},{name.format(b)}\n" for a, b in ends.tolist()))
    spelled = np.array([name.format(end) for end in ends.ravel().tolist()]).astype(graph.ids.dtype)
    ids, codes = np.unique(spelled, return_inverse=True)
    assert np.array_equal(graph.ids, ids)
    assert np.array_equal(graph.simple.indices, gp.Graph.from_edges(codes.reshape(-1, 2)).simple.indices)


@pytest.mark.parametrize("first", [0, 10**18 - 500])
def test_a_leading_zero_late_in_a_large_list_is_kept(read, first):
    graph = read("".join(f"{n},{n + 1}\n" for n in range(first, first + 100_000)) + f"00{first + 7},{first + 7}\n")
    assert graph.num_nodes == 100_002 and [f"00{first + 7}", f"{first + 7}"] in pairs(graph)


def test_weights_are_counted_in_any_number_style(read):
    assert read("from;to;cost\na;b;0,5\nb;c;\nc;d;1,25\n").dropped["weights"] == 2


def test_row_order_does_not_matter(read):
    def backwards(text):
        lines = text.splitlines()
        return "\n".join([lines[0], *lines[:0:-1]])

    check_clean(read(backwards(EDGES), nodes=backwards(NODES)))


@pytest.mark.parametrize(
    "labels",
    [
        "id,tags\n0,a|b\n1,b\n3,a\n",
        "id,tags\n0,a; b\n1,b\n2,\n3,a\n",
        'id,tags\n3.0,a\n0.0,"a,b"\n1.0,b\n',
        "id,tags\n0,\"['a', 'b']\"\n1,['b']\n3,['a']\n",
        "id,b,a\n0,1,1\n1,1,0\n2,-1,-1\n3,0,1\n",
        "a,b\nTrue,True\nFalse,True\n,\nTrue,False\n",
        "label\na|b\nb\n\na\n",
    ],
)
def test_forms_of_label_sets(read, labels):
    assert label_sets(read("0,1\n1,2\n2,3\n", labels=labels)) == [["a", "b"], ["b"], None, ["a"]]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("id,y\n0,10\n1,2.0\n2,NA\n", [[10], [2], None]),
        ("id,y\n0,EU\n1,NA\n2,NaN\n", [["EU"], ["NA"], None]),
        ("id,y\n0,01\n1,1\n2,-1\n", [["01"], ["1"], None]),
        ("id,y\n0,[/red]\n1,[bold]\n2,[/red]\n", [["[/red]"], ["[bold]"], ["[/red]"]]),
        ('id,y\n0,"Lee, A"\n1,"Wu, B"\n2,"Lee, A"\n', [["Lee, A"], ["Wu, B"], ["Lee, A"]]),
        ("Case Based\nTheory\nCase Based\n", [["Case Based"], ["Theory"], ["Case Based"]]),
        ("1\n0\n1\n", [[1], [0], [1]]),
        ("topic\nx\ny\nx\n", [["x"], ["y"], ["x"]]),
        (",0\n2,5\n0,6\n1,5\n", [[6], [5], [5]]),
        ("1,0\n0,0\n0,1\n", [[0], None, [1]]),
    ],
)
def test_forms_of_classes(read, labels, expected):
    assert label_sets(read("0,1\n1,2\n", labels=labels)) == expected


@pytest.mark.parametrize(
    "labels", ["node,label\n0,7\n1,8\n0,8\n3,7\n3,9\n", "0,7\n1,8\n0,8\n3,7\n3,9\n", "3 7 9\n1 8\n0 7 8\n"]
)
def test_a_row_for_each_node_and_label(read, labels):
    assert label_sets(read("0,1\n1,2\n2,3\n", labels=labels)) == [[7, 8], [8], None, [7, 9]]


def test_small_numbers_in_a_table_without_ids_are_data(read):
    assert dense(read("0,1\n1,2\n", features="children\n2\n0\n7\n").features) == [[2], [0], [7]]
    assert read("0,1\n1,2\n", nodes="children,label\n2,a\n0,b\n7,c\n").labels.codes.tolist() == [0, 1, 2]
    assert dense(read("0,1\n", features="0,1,2,3\n1,0,0,1\n0,1,1,0\n").features) == [[1, 0, 0, 1], [0, 1, 1, 0]]


def test_nodes_missing_on_either_side_stay(read):
    graph = read(EDGES + "f,g\n", nodes=NODES + "z,x,1,1,Lima,train\n" + NODES.splitlines()[1])
    assert graph.ids.tolist() == list("abcdefgz") and graph.labels.known.tolist() == [True] * 6 + [False, True]
    assert (graph.dropped["absent_nodes"], graph.dropped["repeated_rows"]) == (1, 1)
    assert dense(graph.features)[6][0] == pytest.approx(17451 / 7)


def test_only_data_becomes_features(read):
    rows = [
        f"{n},{n},Person {n},a text about {n},{n % 2},{n % 3},{n + 70},2020-01-0{n + 1},{n < 3},{n > 2},{n / 2}"
        for n in range(6)
    ]
    head = ",node_id,name,about,class,y_true,account_id,joined,train_mask,test_mask,height\n"
    graph = read(NUMBERS, nodes=head + "\n".join(rows), ignore_columns="y_true")
    assert graph.feature_names == ("height",) and graph.splits.train.sum() == 3
    graph = read(NUMBERS, labels="id,spam\n0,1\n1,0\n", features="id,spam,size\n0,1,5\n1,0,6\n")
    assert graph.feature_names == ("size",)


def test_features_in_one_cell_and_one_row_for_each_entry(read):
    assert dense(read("0,1\n", features='id,v\n1,"[0.5, 2]"\n0,"[1, 3]"\n').features) == [[1, 3], [0.5, 2]]
    assert dense(read("0,1\n", features='v\n"[np.float64(0.5), np.int64(2)]"\n"[1, 3]"\n').features) == [
        [0.5, 2],
        [1, 3],
    ]
    assert dense(read("0,1\n", features='id,v\n1,"0,2,3"\n0,1\n').features) == [[0, 1, 0, 0], [1, 0, 1, 1]]
    assert dense(read("0,1\n", features="node_id,feature_id,value\n0,1,2\n1,0,3\n1,1,4\n").features) == [[0, 2], [3, 4]]


def test_gephi_and_neo4j(read):
    edges = "Source,Target,Type,Id,Label,Weight\n1,2,Undirected,0,,1.5\n2,3,Undirected,1,,2\n3,4,Undirected,2,,2\n"
    nodes = "Id,Label,party\n1,Ann,l\n2,Bob,r\n3,Cy,l\n4,Di,r\n"
    unlabelled = read(edges, nodes=nodes)
    assert unlabelled.dropped["weights"] == 3
    with pytest.raises(gp.InputError, match=r"Candidate columns: party \(2 values\)"):
        unlabelled.visible_labels(None)
    graph = read(edges, nodes=nodes, label_column="party")
    assert graph.labels.codes.tolist() == [0, 1, 0, 1] and graph.features is None
    graph = read(
        ":START_ID(P),role,:END_ID(P),:TYPE\nk,lead,m,IN\nm,x,t,IN\n",
        nodes="key:ID(P),name,born:int,:LABEL\nk,Kay,1964,Actor;Person\nm,Em,1999,Film\nt,Tee,2003,Person\n",
    )
    assert label_sets(graph) == [["Actor", "Person"], ["Film"], ["Person"]] and dense(graph.features) == [
        [1964],
        [1999],
        [2003],
    ]


def test_the_id_column_is_the_one_that_fits_the_edges(read):
    nodes = "id,label,new_id\n900,a,2\n901,b,0\n902,b,1\n"
    assert read("0,1\n1,2\n", nodes=nodes).labels.codes.tolist() == [1, 1, 0]
    assert read("0,1\n1,2\n", nodes=nodes, id_column="none").labels.codes.tolist() == [0, 1, 1]


def test_a_split_column_in_the_edges_is_the_link_split(read):
    graph = read("src,dst,split\n10,20,train\n20,30,valid\n30,40,test\n20,10,test\n")
    assert (graph.num_edges, graph.edge_split.val.tolist()) == (3, [[1, 2]])
    assert graph.edge_split.test.tolist() == [[2, 3], [1, 0]] and graph.dropped["held_out_in_training"] == 1


def test_options_settle_doubt(read):
    assert pairs(read("ann,bob\ncy,di\n", header="no")) == [["ann", "bob"], ["cy", "di"]]
    assert pairs(read("ann,bob\ncy,di\n", header=True)) == [["cy", "di"]]
    assert pairs(read("a,likes,b\nb,likes,c\n", edge_columns="0,2")) == [["a", "b"], ["b", "c"]]
    assert pairs(read("txn,payer,payee\n90,1,2\n91,2,3\n", ignore_columns="txn")) == [[1, 2], [2, 3]]
    assert pairs(read("user,item\n1,2\n2,3\n", edge_columns="user,item")) == [[1, 2], [2, 3]]
    graph = read("0,1\n", nodes="id,label\n0,a\n0,b\n1,a\n", multilabel="yes")
    assert label_sets(graph) == [["a", "b"], ["a"]]
    graph = read("0,1\n", nodes="id,is_a,is_b,size\n0,1,1,3\n1,0,1,4\n", label_column="is_*")
    assert label_sets(graph) == [["is_a", "is_b"], ["is_b"]] and graph.feature_names == ("size",)


@pytest.mark.parametrize(
    ("edges", "options", "message"),
    [
        ("", {}, "is empty"),
        ("source,target\n", {}, "no rows"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12\n", {}, "Git LFS"),
        ("<!DOCTYPE html>\n<html>", {}, "web page"),
        (EDGES.encode("utf-16"), {}, "not UTF-8"),
        ((EDGES + "é,a\n").encode("latin1"), {}, "not UTF-8"),
        (gzip.compress(NUMBERS.encode() * 999, mtime=0)[:-20], {"name": "e.csv.gz"}, "cut off"),
        (b"PAR1 and no more", {"name": "e.parquet"}, "cut off"),
        (NUMBERS + "5", {}, "cut off"),
        ("source,target,w\n0,1,2\n1,2\n2,3,1\n3,4\n", {}, "'1,2' has 2 cells"),
        (NUMBERS + "5,\n", {}, "both ends"),
        (EDGES.replace("b,c", 'b,"c'), {}, "never closed"),
        (NUMBERS, {"labels": "id,y\n0,a\n1,b\n0,b\n"}, "more than once"),
        ("0,1\n1,2\n", {"nodes": "size,rank\n.5,2\n.1,0\n.2,1\n"}, "id_column"),
        (NUMBERS + "#DIV/0!,5\n", {}, "stands for a gap"),
        ("0 1 2 3\n1 2\n2 3\n3 4\n4 5\n", {}, "has 4 cells"),
        ("1.23457E+18,5\n", {}, "digits may be lost"),
        ("ann,bob\ncy,di\n", {}, "header="),
        ("a,likes,b\nb,likes,c\n", {}, "edge_columns"),
        ("1 -> 2\n2 -> 3\n3 -> 1\n", {}, "edge_columns"),
        ("txn,who,whom\n90,1,2\n91,2,3\n92,3,1\n", {}, "edge_columns"),
        ("5,6,7,8,9,5\n6,7,8,9,5,7\n", {}, "a row for each edge"),
        ("1,0,0,1,0,1\n0,1,1,0,0,0\n1,1,0,0,0,1\n", {}, "a row for each edge"),
        ('node,friends\n0,"1,2"\n1,0\n2,"0,1"\n', {}, "lists of neighbours"),
        ("(0, 1)\n(1, 2)\n", {}, "in brackets"),
        (f"```csv\n{EDGES}```\n", {}, "Save the table as CSV"),
        ("| source | target |\n|---|---|\n| a | b |\n", {}, "Save the table as CSV"),
        ("id,label,age\n0,a,30\n1,b,40\n", {}, "table of labels"),
        (EDGES + "a,#N/A\n", {}, "'#N/A' in data row 6: that stands for a gap"),
        (EDGES + "a,\\N\n", {}, "stands for a gap"),
        (EDGES, {"nodes": NODES + "#REF!,x,1,1,Oslo,val\n"}, "stands for a gap"),
        (EDGES, {"nodes": NODES.replace("\nc,", "\nC,")}, "written differently, such as 'C' and 'c'"),
        ("008,009\n009,100\n", {"labels": "id,y\n8,a\n9,b\n100,a\n"}, "written differently, such as 8 and '008'"),
        ("999,1001\n", {"labels": "id;y\n999;a\n1.001;b\n"}, "written differently"),
        (EDGES, {"nodes": NODES.replace("split", "set").replace(",val", ",later")}, "'later'"),
        (
            NUMBERS,
            {"nodes": "id,age\n" + "".join(f"{n},{n if n % 2 else 'unknown'}\n" for n in range(40))},
            "'unknown'",
        ),
        ("src,dst,label\n0,1,1\n0,2,0\n", {}, "not linked"),
        ("id,label\n0,1\n1,1\n", {}, "table of labels"),
        (EDGES, {"nodes": NODES + "a,y,1100,-1.5,Oslo,train\n"}, r"node 'a' more than once \(data rows 2, 7\).*x, y"),
        (EDGES, {"nodes": NODES + "a,x,1,-1.5,Oslo,train\n"}, "different features"),
        (EDGES, {"nodes": NODES.replace("0.25", "about 3")}, "'about 3' in data row 1"),
        (EDGES, {"nodes": NODES.replace("0.25", "inf")}, "infinite"),
        (EDGES, {"nodes": NODES.replace(",val", ",later")}, "'later'"),
        (EDGES, {"nodes": NODES, "label_column": "kind"}, "no label column 'kind'.*city"),
        (EDGES, {"nodes": NODES, "id_column": "key"}, 'id_column="key"'),
        (EDGES, {"nodes": NODES, "ignore_columns": "age,heigth"}, "heigth"),
        (EDGES, {"label_column": "kind"}, "'kind'. The data was read as edges.*link_by"),
        (EDGES, {"labels": "id,kind,size\na,x,1\nb,y,2\nc,x,2\n"}, "Candidates: kind"),
        (EDGES, {"labels": "id,y\na,news\nb,news\nc,News\n"}, "spell it 'news'"),
        (EDGES, {"features": "id;size\na;1,371\nb;2,500\n"}, "decimals or thousands"),
        (NUMBERS, {"labels": "id,y\n70,a\n71,b\n"}, "do not match"),
        (NUMBERS, {"labels": "id,y\n" + "".join(f"{n},a\n" for n in range(50)) + "3,b\n"}, "multilabel="),
        (NUMBERS, {"labels": "0\n1\n1\n0\n1\n0\n1\n"}, "header of column numbers"),
        (NUMBERS, {"labels": "y\n" + "1\n" * 6, "features": "0.5\n" * 7}, "lengths disagree"),
        ("1,2\n2,3\n", {"labels": "5\n6\n5\n"}, "not row numbers"),
        ("0,1\n1,2\n", {"labels": "a_id,b_id,y\n0,2,x\n1,0,y\n2,1,x\n"}, "id_column"),
    ],
)
def test_faults_get_a_message(read, edges, options, message):
    with pytest.raises(gp.InputError, match=message):
        read(edges, **options)


def test_an_unpacked_size_beyond_memory_is_refused(read, monkeypatch):
    monkeypatch.setattr("graphprobe.data.memory.memory_limit", lambda: 10**9)
    with pytest.raises(gp.InputError, match=r"unpacks to about .* GB"):
        read(gzip.compress(b"1,2\n" * 2**22) * 100, "e.csv.gz")


def test_pairs_under_the_users_ids(read, tmp_path):
    graph = read(EDGES)
    for text in ("f,a\nb,b\n", "who,whom\nf,a\nb,b\n", "target,source,note\na,f,1\nb,b,2\n"):
        (tmp_path / "pairs.csv").write_text(text)
        assert io.read_pairs(tmp_path / "pairs.csv", graph).tolist() == [[5, 0], [1, 1]]
    assert io.read_pairs([("c", "a")], graph).tolist() == [[2, 0]]
    assert io.read_pairs(np.array([[4, 1], [0, 2], [3, 5]]), read(NUMBERS)).tolist() == [[4, 1], [0, 2], [3, 5]]
    with pytest.raises(gp.InputError, match="lacks: z"):
        io.read_pairs([("a", "z")], graph)


def test_reading_keeps_to_the_threads_it_is_given(read, monkeypatch):
    pools, parsers, parse = [], [], pyarrow.csv.read_csv
    monkeypatch.setattr(blocks, "ThreadPoolExecutor", lambda size: pools.append(size) or ThreadPoolExecutor(size))
    monkeypatch.setattr(pyarrow.csv, "read_csv", lambda *given: parsers.append(pyarrow.cpu_count()) or parse(*given))
    text, before = "".join(f"{n},{n + 1}\n" for n in range(300_000)), pyarrow.cpu_count()
    pyarrow.set_cpu_count(5)
    try:
        assert read(text, threads=1).num_edges == 300_000 and (pools, parsers) == ([], [1])
        assert read(text, threads=3).num_edges == 300_000 and (set(pools), parsers) == ({3}, [1, 3])
        assert pyarrow.cpu_count() == 5
    finally:
        pyarrow.set_cpu_count(before)


def test_the_header_option_is_about_the_edges_alone(tmp_path):
    edges = pd.read_csv(StringIO(EDGES))
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        edges.to_excel(book, sheet_name="edges", index=False, header=False)
        pd.read_csv(StringIO(NODES)).to_excel(book, sheet_name="nodes", index=False)
    check_clean(gp.load(tmp_path / "book.xlsx", header="no"))
    edges.to_feather(tmp_path / "edges.feather")
    with pytest.raises(gp.InputError, match='header="no" does not apply'):
        gp.load(tmp_path / "edges.feather", header="no")


def test_a_very_long_cell(read):
    assert read("0,1\n", nodes=f'id,text,label\n0,"{"a, b " * 30_000}",x\n1,"c",y\n').labels.codes.tolist() == [0, 1]


ROWS = 60
CHAIN = "source,target\n" + "".join(f"{n},{n + 1}\n" for n in range(ROWS - 1))


def with_column(name, values, separator=","):
    """A node table for CHAIN, with a feature and one more column, whose values come in turn."""
    table = pd.DataFrame({"id": range(ROWS), "size": np.arange(ROWS) % 7, name: np.resize(values, ROWS)})
    return table.to_csv(index=False, sep=separator)


@pytest.mark.parametrize(
    "style", ["%F", "%b %d, %Y", "%d %B %Y", "%d-%b-%y", "%a, %d %b %Y %H:%M", "%H:%M:%S", "%Y%m%d"]
)
def test_dates_in_any_style_are_no_features(read, style):
    dates = [*pd.date_range("2020-01-28", periods=6, freq="25h").strftime(style), "N/A"]
    assert read(CHAIN, nodes=with_column("joined", dates)).feature_names == ("size",)


def test_dates_saved_as_numbers_show_by_their_name(read, tmp_path):
    for name, values in [("Signup Date", [43840, 43872.5]), ("created_at", [1577836800, 1580515200])]:
        assert read(CHAIN, nodes=with_column(name, values)).feature_names == ("size",)
    for name, values in [("salary", [43840, 43872]), ("sales_to_date", [43840, 43872]), ("born", [1964, 1999])]:
        assert read(CHAIN, nodes=with_column(name, values)).feature_names == ("size", name)
    pd.DataFrame({"id": range(ROWS), "day": pd.date_range("2020-01-01", periods=ROWS)}).to_excel(tmp_path / "n.xlsx")
    assert gp.load(tmp_path / "edges.csv", nodes=tmp_path / "n.xlsx").features is None
    assert read("from,to,since\n1,2,43840\n").dropped["weights"] == 0


@pytest.mark.parametrize(("odd", "value"), [("n/a", 129), ("1.23457E+12", 1.23457e12)])
def test_a_column_that_is_not_the_ids_need_not_be_fit_to_be_them(read, odd, value):
    graph = read(CHAIN, nodes=with_column("sales", [*range(100, 159), odd]))
    assert graph.features[-1, 1] == pytest.approx(value)


@pytest.mark.parametrize(
    ("values", "options", "classes"),
    [
        (["2,0", "1,0", "0,0"], {}, [2, 1, 0]),
        (["<50,000", ">50,000"], {}, ["<50,000", ">50,000"]),
        (["(0, 5]", "(5, 10]"], {}, ["(0, 5]", "(5, 10]"]),
        (["Arts, old", "Arts, new"], {"multilabel": "no"}, ["Arts, old", "Arts, new"]),
    ],
)
def test_a_comma_inside_one_class(read, values, options, classes):
    graph = read(CHAIN, nodes=with_column("label", values, ";"), **options)
    assert label_sets(graph)[: len(classes)] == [[name] for name in classes]


def test_ranges_and_periods_from_pandas_are_categories(tmp_path):
    nodes = pd.DataFrame(
        {
            "label": pd.cut([1, 7, np.nan], [0, 5, 10]),
            "month": pd.period_range("2020-01", periods=2, freq="M")[[0, 1, 0]].astype("category"),
        }
    )
    graph = gp.load([(0, 1), (1, 2), (0, 2)], nodes=nodes)
    assert label_sets(graph) == [["(0, 5]"], ["(5, 10]"], None] and dense(graph.features) == [[1, 0], [0, 1], [1, 0]]


def test_split_words_count_under_any_name(read):
    assert read(CHAIN, nodes=with_column("set", ["train", "val"])).splits.val[0, :3].tolist() == [False, True, False]
    assert read(CHAIN, nodes=with_column("split", ["", "test"])).splits.train[0, :3].tolist() == [True, False, True]
    assert read(CHAIN, nodes=with_column("language", ["tr", "te", "en"])).splits is None
    assert read("src,dst,set\n0,1,train\n1,2,test\n").edge_split.test.tolist() == [[1, 2]]


@pytest.mark.parametrize("ids", [range(1, 4), range(3, 0, -1), range(2, -1, -1)])
def test_an_evenly_spaced_index_in_parquet_holds_ids(tmp_path, ids):
    pd.DataFrame({"label": list("abc")}, index=pd.RangeIndex(ids.start, ids.stop, ids.step, name="id")).to_parquet(
        tmp_path / "n.parquet"
    )
    graph = gp.load(pd.DataFrame({"source": [1], "target": [2]}), nodes=tmp_path / "n.parquet")
    assert dict(zip(graph.node_ids.tolist(), label_sets(graph), strict=True)) == {
        n: [c] for n, c in zip(ids, "abc", strict=True)
    }


def test_tables_as_dicts_of_columns(tmp_path):
    edges, nodes = pd.read_csv(StringIO(EDGES)), pd.read_csv(StringIO(NODES))
    edges.to_json(tmp_path / "e.json")
    nodes.to_json(tmp_path / "n.json")
    check_clean(gp.load(tmp_path / "e.json", nodes=tmp_path / "n.json"))
    check_clean(gp.load(edges.to_dict("list"), nodes=nodes.to_dict("list")))
    assert gp.load([("x", "y")], features={"y": [3, 4, 5], "x": [0, 1, 2]}).features.tolist() == [[0, 1, 2], [3, 4, 5]]
    nodes.to_json(tmp_path / "n.json", orient="split")
    with pytest.raises(gp.InputError, match="do not match"):
        gp.load(edges, nodes=tmp_path / "n.json")


def test_a_square_table_of_weights_is_an_adjacency_matrix(read):
    matrix = pd.DataFrame(np.diag([2, 3, 4, 5, 6], 1))
    assert pairs(read(matrix.to_csv(index=False, header=False))) == [[n, n + 1] for n in range(5)]


@pytest.mark.parametrize("seed", range(6))
def test_text_ids_are_in_sorted_order(seed):
    random = np.random.default_rng(seed)
    names = [
        "é" * (seed % 3) + "".join(random.choice([*"aZé~€"], random.integers(1, 3 + 2 * seed))) for _ in range(200)
    ]
    graph = gp.load(pd.DataFrame({"source": names[:100], "target": names[100:]}))
    assert graph.ids.tolist() == sorted(set(names))
    assert set(map(frozenset, pairs(graph))) == {
        frozenset(p) for p in zip(names[:100], names[100:], strict=True) if p[0] != p[1]
    }


def test_threads_that_race_for_a_slot_add_one_entry(monkeypatch):
    """The second thread fills the table after the first has found it empty."""
    cells, unique = pyarrow.array(np.arange(1000)), np.unique
    table, codes = hashing._Table(2000, 1), np.empty((2, 1000), np.int32)

    def overtaken(*given, **options):
        monkeypatch.setattr(np, "unique", unique)
        table.encode(cells[::-1], codes[1])
        return unique(*given, **options)

    monkeypatch.setattr(np, "unique", overtaken)
    table.encode(cells, codes[0])
    assert table.keys[codes, 0].tolist() == [list(range(1000)), list(range(999, -1, -1))] and table.size <= 2001


@pytest.mark.parametrize("row", [0, 1, 2])
def test_a_line_break_in_a_quoted_cell_of_any_row(tmp_path, row):
    notes = ['5" disk', "plain", "other"]
    notes[row] = '"two, ""quoted""\nlines"'
    rows = "".join(f"C{n},{note},{n + 0.5},{'ab'[n % 2]}\n" for n, note in enumerate(notes))
    (tmp_path / "nodes.csv").write_text(f"customer_id,name,spend,churned\n{rows}")
    graph = gp.load([("C0", "C1"), ("C1", "C2")], nodes=tmp_path / "nodes.csv", label_column="churned")
    assert (graph.features.tolist(), graph.labels.codes.tolist()) == ([[0.5], [1.5], [2.5]], [0, 1, 0])


def test_a_header_alone_is_not_an_edge(tmp_path):
    (tmp_path / "edges.csv").write_text("caller,callee,minutes,date\n")
    with pytest.raises(gp.InputError, match="no rows of edges"):
        gp.load(tmp_path / "edges.csv", nodes=pd.DataFrame({"id": ["ann", "bob"]}))
    (tmp_path / "edges.csv").write_text("ann,bob\n")
    assert gp.load(tmp_path / "edges.csv", nodes=pd.DataFrame({"id": ["ann", "bob"]})).num_edges == 1
