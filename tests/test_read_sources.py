"""Graphs as PyTorch Geometric, Spark, MATLAB and data set publishers write them."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp

import graphprobe as gp

PAIRS = np.array([[0, 1], [1, 2], [2, 3], [3, 4]])


def pair_set(pairs):
    return set(map(frozenset, np.asarray(pairs).tolist()))


def everywhere(data, tmp_path):
    """The object itself, and the files that torch and pickle make of it."""
    import torch

    torch.save(data, tmp_path / "g.pt")
    (tmp_path / "g.pkl").write_bytes(pickle.dumps(data))
    return data, tmp_path / "g.pt", tmp_path / "g.pkl"


def shop():
    import torch
    from torch_geometric.data import HeteroData

    torch.manual_seed(0)
    data = HeteroData()
    data["item"].x = torch.rand(30, 2)
    data["user"].x, data["user"].y, data["user"].test_mask = (
        torch.rand(40, 3),
        torch.arange(40) % 2,
        torch.arange(40) > 29,
    )
    data["tag"].num_nodes = 5
    data["user", "buys", "item"].edge_index = torch.stack(
        [torch.arange(200) % 40, torch.arange(200) // 40 + torch.arange(200) % 25]
    )
    data["user", "buys", "item"].edge_attr = torch.rand(200, 2)
    data["user", "to", "user"].edge_index = torch.tensor([[0, 1, 2], [1, 2, 0]])
    data["item", "to", "tag"].edge_index = torch.tensor([[0, 1], [3, 3]])
    return data


def test_edge_attributes_of_a_data_object(tmp_path):
    import torch
    from torch_geometric.data import Data

    attributes = {"edge_attr": torch.arange(8.0).reshape(4, 2), "edge_type": torch.tensor([0, 0, 3, 3])}
    data = Data(edge_index=torch.tensor(PAIRS.T), time=torch.arange(4) * 10, num_nodes=6, **attributes)
    for source in everywhere(data, tmp_path):
        relation = gp.load(source).relations["3"]
        assert np.column_stack([*relation.ends(), *relation.amounts.values(), relation.times]).tolist() == [
            [2, 3, 4, 5, 20],
            [3, 4, 6, 7, 30],
        ]
    ring = Data(edge_index=torch.tensor([[0, 1, 2], [1, 2, 0]]), adj_t=None)
    transposed = {"adj_t": sp.csr_array(([1, 1, 1], ([1, 2, 0], [0, 1, 2])), shape=(4, 4))}
    for source in (ring, transposed):
        assert gp.load(source).relations.view(direction="out").edges().tolist() == [[0, 1], [1, 2], [2, 0]]


def test_hetero_data(tmp_path):
    from torch_geometric.transforms import ToUndirected

    data = shop()
    for source in (*everywhere(data, tmp_path), ToUndirected()(data.clone())):
        graph = gp.load(source)
        assert gp.inspect(graph).kinds == {"item": 30, "user": 40, "tag": 5}
        assert sorted(each.name for each in graph.relations) == ["buys", "item__to__tag", "user__to__user"]
        buys, users = graph.relations["buys"], graph.kinds.codes == graph.kinds.names.index("user")
        assert graph.node_ids[np.array(buys.ends())].tolist() == data["buys"].edge_index.tolist()
        assert buys.kinds == ("user", "item") and np.allclose(
            buys.amounts["edge_attr[1]"], data["buys"].edge_attr[:, 1]
        )
        assert np.allclose(graph.features[users, 2:], data["user"].x) and graph.feature_names[2] == "user.x[0]"
        assert (graph.labels.known == users).all() and graph.labels.codes[users].tolist() == data["user"].y.tolist()
        assert graph.node_ids[graph.splits.test[0]].tolist() == list(range(30, 40)) and graph.splits.train.sum() == 30
    data["item"].y = data["item"].x[:, 0]
    with pytest.raises(gp.InputError, match="several kinds of node have labels"):
        gp.load(data)
    assert gp.load(data, label_column="item").numbers.known.sum() == 30


@pytest.mark.parametrize("options", [{}, {"split_labels": True}, {"disjoint_train_ratio": 0.3}])
@pytest.mark.parametrize("undirected", [True, False])
def test_random_link_split(tmp_path, options, undirected):
    import torch
    from torch_geometric.data import Data
    from torch_geometric.transforms import RandomLinkSplit
    from torch_geometric.utils import erdos_renyi_graph

    torch.manual_seed(0)
    index = erdos_renyi_graph(60, 0.1, directed=not undirected)
    parts = RandomLinkSplit(is_undirected=undirected, **options)(Data(edge_index=index, x=torch.rand(60, 2)))

    def supervised(part, label):
        if "split_labels" in options:
            return pair_set(part[f"{'pos' if label else 'neg'}_edge_label_index"].T)
        return pair_set(part.edge_label_index[:, part.edge_label == label].T)

    for source in everywhere(parts, tmp_path):
        graph = gp.load(source)
        assert pair_set(graph.edges()) == pair_set(index.T) and graph.summary().directed != undirected
        expected = [supervised(parts[part], label) for label in (1, 0) for part in (1, 2)]
        assert list(map(pair_set, vars(graph.edge_split).values())) == expected
    assert pair_set(gp.load(parts[2]).edge_split.test) == supervised(parts[2], 1)
    assert gp.load(parts[0]).edge_split is None or "disjoint_train_ratio" in options


def test_random_link_split_of_hetero_data():
    from torch_geometric.transforms import RandomLinkSplit, ToUndirected

    buys = ("user", "buys", "item")
    parts = RandomLinkSplit(edge_types=buys, rev_edge_types=("item", "rev_buys", "user"))(ToUndirected()(shop()))
    graph, test = gp.load(parts), parts[2][buys]
    assert len(graph.relations["buys"]) == 200 and len(graph.relations) == 3
    assert graph.node_ids[graph.edge_split.test].T.tolist() == test.edge_label_index[:, test.edge_label == 1].tolist()


@pytest.mark.parametrize("name", ["calls", "calls.parquet"])
def test_parquet_parts_keep_their_partition_column(tmp_path, name):
    table = pd.DataFrame(PAIRS, columns=["source", "target"]).assign(note=[None, None, "x", "y"])
    for channel, own in (("voice", table[:2].assign(note=None)), ("web", table[2:])):
        (tmp_path / name / f"channel={channel}").mkdir(parents=True)
        own.to_parquet(tmp_path / name / f"channel={channel}" / "part-00000-ab.c000.snappy.parquet", index=False)
    (tmp_path / name / "_SUCCESS").touch()
    (tmp_path / "nodes").mkdir()
    for number, ids in enumerate(([0, 1, 2], [3, 4])):
        pd.DataFrame({"id": ids, "label": number}).to_parquet(tmp_path / "nodes" / f"part-0000{number}.parquet")
        (tmp_path / "nodes" / f".part-0000{number}.parquet.crc").write_bytes(b"crc")
    for graph in (gp.load(tmp_path / name, nodes=tmp_path / "nodes"), gp.load(tmp_path)):
        assert {each.name: len(each) for each in graph.relations} == {"voice": 2, "web": 2}
        assert graph.labels.codes.tolist() == [0, 0, 0, 1, 1]


def test_matlab_counts_from_one(tmp_path):
    y, path = np.array([0, 0, 1, 1, 2, 2]), tmp_path / "g.mat"
    adjacency = sp.csr_array((np.ones(4), PAIRS.T), shape=(6, 6))
    for edges in ({"edges": PAIRS + 1.0}, {"A": adjacency}, {"src": PAIRS[:, 0] + 1, "dst": PAIRS[:, 1] + 1}):
        scipy.io.savemat(path, {**edges, "y": y, "idx_train": [1, 2], "idx_test": [5, 6]})
        graph = gp.load(path)
        assert graph.edges().tolist() == PAIRS.tolist() and graph.node_ids.tolist() == [1, 2, 3, 4, 5, 6]
        assert np.flatnonzero(graph.splits.test[0]).tolist() == [4, 5]
    scipy.io.savemat(path, {"edges": np.column_stack([PAIRS + 1, [5, 6, 7, 8]]), "y": y})
    with pytest.raises(gp.InputError, match="node 0 or node 1"):
        gp.load(path)
    graph = gp.load(path, count_from=1)
    assert graph.edges().tolist() == PAIRS.tolist() and graph.relations["edges"].amounts["weight"].tolist() == [
        5,
        6,
        7,
        8,
    ]


def test_defaults_in_graphml_and_gexf(tmp_path):
    (tmp_path / "g.graphml").write_text(
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
        '<key id="k" attr.name="kind" attr.type="string"><default>ok</default></key><graph edgedefault="undirected">'
        '<node id="a"/><node id="b"><data key="k">bad</data></node><edge source="a" target="b"/></graph></graphml>'
    )
    (tmp_path / "g.gexf").write_text(
        '<gexf xmlns="http://gexf.net/1.3" version="1.3"><graph><attributes class="node">'
        '<attribute id="0" title="kind" type="string"><default>ok</default></attribute></attributes><nodes>'
        '<node id="a"/><node id="b"><attvalues><attvalue for="0" value="bad"/></attvalues></node></nodes>'
        '<edges><edge id="0" source="a" target="b"/></edges></graph></gexf>'
    )
    for name in ("g.graphml", "g.gexf"):
        labels = gp.load(tmp_path / name, label_column="kind").labels
        assert labels.classes[labels.codes].tolist() == ["ok", "bad"] and labels.known.all()


def test_an_ogb_node_set_with_one_split_file(tmp_path):
    import torch

    for name, values in {"edge": PAIRS, "num-node-list": [5], "node-label": [0, 1, 0, 1, 0]}.items():
        (tmp_path / "raw").mkdir(exist_ok=True)
        pd.DataFrame(values).to_csv(tmp_path / "raw" / f"{name}.csv.gz", header=False, index=False)
    (tmp_path / "split" / "random").mkdir(parents=True)
    parts = {"train": torch.tensor([0, 1]), "valid": np.array([2]), "test": torch.tensor([4, 3])}
    torch.save(parts, tmp_path / "split" / "random" / "split_dict.pt")
    graph = gp.load(tmp_path)
    assert [np.flatnonzero(mask).tolist() for mask in graph.splits[0]] == [[0, 1], [2], [3, 4]]


def test_a_header_in_a_comment_and_two_columns_that_fit(tmp_path):
    (tmp_path / "edges.csv").write_text("# source, target\n0,1\n1,2\n2,3\n")
    (tmp_path / "nodes.csv").write_text("# index, club\n0,0\n1,0\n2,1\n3,1\n")
    assert gp.load(tmp_path, label_column="club").labels.codes.tolist() == [0, 0, 1, 1]
    (tmp_path / "nodes.csv").write_text("# index, id, club\n0,0,0\n1,2,0\n2,1,1\n3,3,1\n")
    with pytest.raises(gp.InputError, match="more than one column fits"):
        gp.load(tmp_path, label_column="club")
    assert gp.load(tmp_path, label_column="club", id_column="index").labels.codes.tolist() == [0, 0, 1, 1]


def test_a_suffix_says_what_a_file_holds_whatever_its_stem(tmp_path):
    (tmp_path / "x.edges").write_text("1,2\n2,3\n")
    (tmp_path / "x.node_labels").write_text("1,1\n2,1\n3,2\n")
    graph = gp.load(tmp_path)
    assert graph.labels.codes.tolist() == [0, 0, 1] and graph.features is None


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("counts.txt", "5 4\n0 1\n1 2\n2 3\n3 4\n", "numbers of nodes and of edges"),
        ("counts.txt", "5 4\n1 2\n2 3\n3 4\n4 5\n", "numbers of nodes and of edges"),
        ("ragged.txt", "0 1 2 3\n1 0 2\n2 0 1 3 4\n3 0 2\n4 2\n", "adjacency list"),
        ("knn.txt", "".join(f"{n} {(n + 1) % 9} {(n + 2) % 9} {(n + 3) % 9}\n" for n in range(9)), "adjacency list"),
        ("knn.txt", "".join(f"{n} {(n + 4) % 9} {(n + 2) % 9}\n" for n in range(9)), "adjacency list"),
        ("net.sif", "a interacts with b\nb interacts with c\n", "SIF"),
    ],
)
def test_what_is_no_edge_list_is_not_read_as_one(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(gp.InputError, match=message):
        gp.load(tmp_path / name)
