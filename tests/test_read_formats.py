import gzip
import json
import os
import pickle
import subprocess
import sys
import zipfile

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp

import graphprobe as gp

PAIRS = np.array([[0, 1], [1, 2], [2, 3], [3, 4]])
ADJACENCY = sp.csr_array((np.ones(4), PAIRS.T), shape=(6, 6))
X = np.arange(12, dtype=np.float32).reshape(6, 2)
Y = np.array([0, 0, 1, 1, 2, 2])
TEST = np.arange(6) > 3


def check(graph, split=True):
    assert graph.edges().tolist() == PAIRS.tolist() and graph.num_nodes == 6
    assert graph.features.tolist() == X.tolist() and graph.labels.codes.tolist() == Y.tolist()
    assert not split or graph.splits.test[0].tolist() == TEST.tolist()


def csr_parts(prefix, matrix):
    return {f"{prefix}{part}": getattr(matrix, part) for part in ("data", "indices", "indptr", "shape")}


class Payload:
    """Unpickling it would make a folder."""

    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


DIALECTS = [
    {"edge_index": PAIRS.T, "x": X, "y": Y, "test_mask": TEST, "num_nodes": 6},
    {"edges": PAIRS, "node_features": X, "node_labels": Y, "test_masks": np.array([TEST, ~TEST])},
    {"src": PAIRS[:, 0], "dst": PAIRS[:, 1], "feat": X, "label": np.eye(3)[Y], "idx_test": [4, 5]},
    {"A": ADJACENCY.toarray(), "X": X, "Y": np.array(list("aabbcc"), object), "test_idx": [5, 4]},
    {**csr_parts("adj_", ADJACENCY), **csr_parts("attr_", sp.csr_array(X)), "labels": Y, "test": TEST},
    {**csr_parts("adj_matrix.", ADJACENCY), "features": X, "labels": Y, "test": TEST},
    {"adj": sp.coo_matrix(ADJACENCY), "features": sp.csr_matrix(X), "labels": Y, "test": TEST},
]


@pytest.mark.parametrize("arrays", DIALECTS)
def test_named_arrays(tmp_path, arrays):
    check(gp.load(arrays))
    np.savez(tmp_path / "g.npz", **arrays)
    check(gp.load(tmp_path / "g.npz"))
    (tmp_path / "g.pkl").write_bytes(pickle.dumps(arrays, 5))
    check(gp.load(tmp_path / "g.pkl"))
    scipy.io.savemat(tmp_path / "g.mat", {key.replace(".", "_"): value for key, value in arrays.items()})
    check(gp.load(tmp_path / "g.mat", **({"count_from": 0} if "test_idx" in arrays else {})))


@pytest.mark.parametrize("split", [{"train": [0, 1], "test": [4, 5]}, np.where(TEST, "test", "train")])
def test_a_split_under_one_key(tmp_path, split):
    np.savez(tmp_path / "g.npz", edges=PAIRS, x=X, y=Y, split=split)
    check(gp.load(tmp_path / "g.npz"))


def test_a_plain_list_of_nodes_beside_the_edges():
    names = np.array(list("abcdef"))
    graph = {"nodes": names[::-1].tolist(), "edges": names[PAIRS].tolist(), "x": X[::-1], "y": Y[::-1]}
    check(gp.load(graph), split=False)


def test_a_matrix_with_side_files(tmp_path):
    np.save(tmp_path / "x.npy", X)
    (tmp_path / "y.txt").write_text("".join(f"{label}\n" for label in Y))
    for layout in ("csr", "csc", "coo"):
        sp.save_npz(tmp_path / "a.npz", ADJACENCY.asformat(layout))
        check(gp.load(tmp_path / "a.npz", features=tmp_path / "x.npy", labels=tmp_path / "y.txt"), split=False)
    scipy.io.mmwrite(tmp_path / "a.mtx", ADJACENCY + ADJACENCY.T, symmetry="symmetric")
    for first in (0, 1):
        labels = pd.DataFrame({"node": np.arange(6) + first, "label": Y})[::-1]
        check(gp.load(tmp_path / "a.mtx", features=X, labels=labels), split=False)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"links_of_mine": PAIRS}, "no edges.*links_of_mine"),
        ({"edges": PAIRS, "x": X, "y": Y[:5]}, "6 in features, 5 in labels"),
        ({"edges": PAIRS + 2, "x": X}, "node 6, which is out of range"),
        ({"edges": PAIRS, "num_nodes": 2 * 10**9 + 0.5}, "whole number"),
        ({**csr_parts("adj_", ADJACENCY), "adj_indices": [1, 2, 3, 99]}, "do not fit together"),
        ({"adj_indptr": ADJACENCY.indptr}, "adj_indices"),
    ],
)
def test_npz_faults(tmp_path, arrays, message):
    np.savez(tmp_path / "g.npz", **arrays)
    with pytest.raises(gp.InputError, match=message):
        gp.load(tmp_path / "g.npz")


@pytest.mark.parametrize("suffix", ["npz", "npy", "mat", "pt", "mtx", "graphml", "gml", "gexf", "xlsx", "json"])
def test_missing_and_damaged_files(tmp_path, cli, suffix):
    path = tmp_path / f"g.{suffix}"
    assert "no file" in cli("inspect", path).err
    np.savez(tmp_path / "whole.npz", **DIALECTS[0])
    for content, message in [((tmp_path / "whole.npz").read_bytes()[:300], "g."), (b"version https://git-lfs", "LFS")]:
        path.write_bytes(content)
        outcome = cli("inspect", path)
        assert outcome.code == 2 and message in outcome.err


def test_a_stated_size_beyond_memory_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "g.npz", "w") as archive, archive.open("edges.npy", "w") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<i8", "fortran_order": False, "shape": (10**12, 2)})
    (tmp_path / "g.mtx").write_text("%%MatrixMarket matrix coordinate pattern general\n9 9 1000000000000\n1 2\n")
    for name, size in [("g.npz", "16.0 TB"), ("g.mtx", "32.0 TB")]:
        with pytest.raises(gp.InputError, match=size):
            gp.load(tmp_path / name)


def test_no_file_runs_code(tmp_path):
    import torch

    payload = Payload(tmp_path / "ran")
    np.savez(tmp_path / "unused.npz", **DIALECTS[0], notes=np.array([payload]))
    check(gp.load(tmp_path / "unused.npz"))
    np.savez(tmp_path / "g.npz", edges=PAIRS, y=np.array([payload] * 5))
    torch.save({"edge_index": torch.tensor(PAIRS.T), "notes": payload}, tmp_path / "g.pt")
    (tmp_path / "ind.g.graph").write_bytes(pickle.dumps(payload))
    for name in ("g.npz", "g.pt", "ind.g.graph"):
        with pytest.raises(gp.InputError, match="unsafe pickling"):
            gp.load(tmp_path / name)
    assert not (tmp_path / "ran").exists()


@pytest.mark.filterwarnings("ignore:Sparse")
def test_torch_objects_and_files(tmp_path):
    import torch
    from torch_geometric import EdgeIndex
    from torch_geometric.data import Data, InMemoryDataset

    x, index = torch.tensor(X), torch.tensor(PAIRS).T
    matrix = torch.tensor(ADJACENCY.toarray())
    rest = {"y": torch.tensor(Y)[:, None], "test_mask": torch.tensor(TEST)}
    objects = [
        Data(x=x, edge_index=index, **rest),
        Data(x=x.bfloat16(), edge_index=EdgeIndex(index.contiguous()), num_nodes=6, **rest),
        Data(x=x.to_sparse(), adj_t=matrix.to_sparse_csr(), **rest),
        {"x": torch.nn.Parameter(torch.cat([x, x])[6:]), "adj": matrix.to_sparse_csc(), **rest},
    ]
    for data in objects:
        check(gp.load(data))
        for is_zip in (True, False):
            torch.save(data, tmp_path / "g.pt", _use_new_zipfile_serialization=is_zip)
            check(gp.load(tmp_path / "g.pt"))
    InMemoryDataset.save(objects[:1], str(tmp_path / "one.pt"))
    check(gp.load(tmp_path / "one.pt"))
    InMemoryDataset.save(objects[:1] * 2, str(tmp_path / "two.pt"))
    with pytest.raises(gp.InputError, match="several"):
        gp.load(tmp_path / "two.pt")


def test_sparse_tensor(tmp_path):
    torch_sparse = pytest.importorskip("torch_sparse")
    import torch
    from torch_geometric.data import Data

    matrix = torch_sparse.SparseTensor.from_edge_index(torch.tensor(PAIRS.T), sparse_sizes=(6, 6))
    check(gp.Graph.from_edges(matrix, torch_sparse.SparseTensor.from_dense(torch.tensor(X)), Y), split=False)
    check(gp.load(matrix, features=X, labels=Y), split=False)
    data = Data(x=torch.tensor(X), adj_t=matrix.t(), y=torch.tensor(Y))
    torch.save(data, tmp_path / "g.pt")
    check(gp.load(data), split=False)
    check(gp.load(tmp_path / "g.pt"), split=False)


@pytest.mark.parametrize("kind", [nx.Graph, nx.MultiDiGraph])
def test_networkx_and_its_files(tmp_path, kind):
    graph = kind()
    for node in reversed(range(6)):
        graph.add_node(node, f0=float(X[node, 0]), f1=float(X[node, 1]), kind="abc"[Y[node]])
        graph.nodes[node]["split"] = "test" if TEST[node] else "train"
    graph.add_edges_from([*PAIRS.tolist(), (0, 1)], weight=2.0)
    check(gp.load(graph, label_column="kind"))
    for suffix in ("graphml", "gml", "gexf", "graphml.gz"):
        getattr(nx, f"write_{suffix.removesuffix('.gz')}")(graph, tmp_path / f"g.{suffix}")
        loaded = gp.load(tmp_path / f"g.{suffix}", label_column="kind")
        assert loaded.dropped["weights"] == graph.number_of_edges()
        check(loaded)


def test_networkx_keeps_names_and_vectors():
    graph = nx.Graph([("7", "10")])
    nx.set_node_attributes(graph, {"7": {"x": np.array([1.0, 2]), "y": 1}, "10": {"x": np.array([3.0, 4])}})
    loaded = gp.load(graph)
    assert loaded.ids.tolist() == ["7", "10"] and loaded.features.tolist() == [[1, 2], [3, 4]]
    assert loaded.labels.known.tolist() == [True, False]
    assert gp.load(nx.grid_2d_graph(2, 2)).ids[0] == "(0, 0)" and gp.load(nx.empty_graph(3)).num_nodes == 3
    assert gp.load(nx.karate_club_graph(), label_column="club").labels.counts.tolist() == [17, 17]


def write_ogb(folder, **tables):
    for name, values in {"raw__edge": PAIRS, "raw__num_node_list": [6], **tables}.items():
        path = folder / (name.replace("__", "/").replace("_", "-") + ".csv.gz")
        path.parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame(values).to_csv(path, header=False, index=False)
    (folder / "RELEASE_v1.txt").write_text("This is the first release.")
    (folder / "processed").mkdir()


def test_ogb_nodes(tmp_path):
    splits = {"split__time__train": [0, 1, 2], "split__time__valid": [3], "split__time__test": [5, 4]}
    write_ogb(tmp_path / "arxiv", raw__node_feat=X, raw__node_label=Y, raw__node_year=Y + 2000, **splits)
    for path in (tmp_path, tmp_path / "arxiv", tmp_path / "arxiv" / "raw"):
        check(gp.load(path))
    write_ogb(tmp_path / "proteins", raw__edge_feat=X[:4], raw__node_label=(X % 3 > 0).astype(int), **splits)
    graph = gp.load(tmp_path / "proteins")
    assert graph.labels.multilabel and graph.features.tolist() == [[0, 1], [1, 2], [3, 4], [5, 6], [6, 7], [0, 0]]


def test_ogb_in_its_binary_form(tmp_path):
    write_ogb(tmp_path, split__time__train=[0, 1, 2], split__time__valid=[3], split__time__test=[5, 4])
    for table in (tmp_path / "raw").iterdir():
        table.unlink()
    np.savez_compressed(
        tmp_path / "raw" / "data.npz", edge_index=PAIRS.T, num_nodes_list=[6], num_edges_list=[4], node_feat=X
    )
    np.savez_compressed(tmp_path / "raw" / "node-label.npz", node_label=Y.astype(np.float32)[:, None])
    check(gp.load(tmp_path))
    np.savez_compressed(tmp_path / "raw" / "node-label.npz", node_label=np.where(TEST, np.nan, Y)[:, None])
    assert gp.load(tmp_path).labels.codes.tolist() == [0, 0, 1, 1, -1, -1]


@pytest.mark.parametrize("is_zip", [True, False])
def test_ogb_links(tmp_path, is_zip):
    import torch

    write_ogb(tmp_path, raw__node_feat=X)
    (tmp_path / "split" / "time").mkdir(parents=True)
    stored = {
        "train": {"edge": PAIRS},
        "valid": {"edge": np.array([[0, 2], [1, 3]]), "edge_neg": np.array([[0, 5], [1, 5]])},
        "test": {"source_node": np.array([4]), "target_node": np.array([5]), "target_node_neg": np.array([[0, 1]])},
    }
    for name, part in stored.items():
        torch.save(part, tmp_path / "split" / "time" / f"{name}.pt", _use_new_zipfile_serialization=is_zip)
    graph = gp.load(tmp_path)
    assert graph.num_edges == 7
    assert {name: pairs.tolist() for name, pairs in vars(graph.edge_split).items()} == {
        "val": [[0, 2], [1, 3]],
        "test": [[4, 5]],
        "val_negatives": [[0, 5], [1, 5]],
        "test_negatives": [[4, 0], [4, 1]],
    }


def test_graphsaint(tmp_path):
    sp.save_npz(tmp_path / "adj_full.npz", sp.csr_matrix(ADJACENCY))
    sp.save_npz(tmp_path / "adj_train.npz", sp.csr_matrix((6, 6)))
    np.save(tmp_path / "feats.npy", X)
    (tmp_path / "role.json").write_text(json.dumps({"tr": [0, 1, 2], "va": [3], "te": [4, 5]}))
    (tmp_path / "class_map.json").write_text(json.dumps({n: int(Y[n]) for n in reversed(range(6))}))
    check(gp.load(tmp_path))
    (tmp_path / "class_map.json").write_text(json.dumps({n: [n % 2, 1, 0] for n in reversed(range(6))}))
    assert gp.load(tmp_path).labels.matrix.toarray().tolist() == [[n % 2, 1, 0] for n in range(6)]


def test_planetoid(tmp_path):
    onehot, shuffled = np.eye(3, dtype=np.int32)[Y], [5, 4]
    graph = {node: ADJACENCY[[node]].indices.tolist() for node in range(6)}
    stored = {"allx": sp.csr_matrix(X[:4]), "tx": sp.csr_matrix(X[shuffled]), "graph": graph}
    for name, value in (stored | {"ally": onehot[:4], "ty": onehot[shuffled], "y": onehot[:2]}).items():
        (tmp_path / f"ind.toy.{name}").write_bytes(pickle.dumps(value, 2))
    (tmp_path / "ind.toy.test.index").write_text("5\n4\n")
    check(gp.load(tmp_path))


def test_linqs(tmp_path):
    rows = [f"{n * 50 + 9}\t{X[n, 0]:.0f}\t{X[n, 1]:.0f}\tClass_{Y[n]}\n" for n in reversed(range(6))]
    (tmp_path / "toy.content").write_text("".join(rows))
    (tmp_path / "toy.cites").write_text("".join(f"{a}\t{b}\n" for a, b in PAIRS * 50 + 9))
    (tmp_path / "README").write_text("About the files.")
    check(gp.load(tmp_path), split=False)


def test_geom_gcn_with_its_split_files(tmp_path):
    rows = [f"{n}\t{X[n, 0]:.0f},{X[n, 1]:.0f}\t{Y[n]}\n" for n in reversed(range(6))]
    (tmp_path / "out1_node_feature_label.txt").write_text("node_id\tfeature\tlabel\n" + "".join(rows))
    (tmp_path / "out1_graph_edges.txt").write_text("node_id\tnode_id\n" + "".join(f"{a}\t{b}\n" for a, b in PAIRS))
    for number in range(11):
        test = np.roll(TEST, number).astype(np.uint8)
        np.savez(tmp_path / f"toy_split_0.6_0.2_{number}.npz", train_mask=1 - test, test_mask=test)
    graph = gp.load(tmp_path)
    check(graph)
    assert graph.splits.test.tolist() == [np.roll(TEST, number).tolist() for number in range(11)]


def test_a_folder_of_plainly_named_files(tmp_path):
    (tmp_path / "Edges.tsv.gz").write_bytes(gzip.compress("".join(f"n{a}\tn{b}\n" for a, b in PAIRS).encode()))
    order = [3, 1, 5, 0, 2, 4]
    (tmp_path / "nodes.csv").write_text("id,label\n" + "".join(f"n{n},{Y[n]}\n" for n in order))
    np.save(tmp_path / "features.npy", X[order])
    (tmp_path / "test.txt").write_text("n4\nn5\n")
    (tmp_path / "edge_features.csv").write_text("1\n")
    check(gp.load(tmp_path))
    (tmp_path / "more_edges.csv").write_text("1,2\n")
    with pytest.raises(gp.InputError, match=r"more than one.*more_edges"):
        gp.load(tmp_path)


def test_a_folder_whose_headers_or_parts_say_what_is_what(tmp_path):
    nodes = pd.DataFrame({"id": range(6), "f0": X[:, 0], "f1": X[:, 1], "label": Y})
    edges = pd.DataFrame(PAIRS, columns=["from", "to"])
    layouts = {
        "headers": {"users": nodes, "follows": edges},
        "nodes": {"train": nodes[:4], "test": nodes[4:], "edges": edges},
        "edges": {"nodes": nodes, "train_edges": edges[:2], "valid_edges": edges[2:3], "test_edges": edges[3:]},
    }
    for folder, tables in layouts.items():
        (tmp_path / folder).mkdir()
        for name, table in tables.items():
            table.to_csv(tmp_path / folder / f"{name}.csv", index=False)
        check(gp.load(tmp_path / folder), split=folder == "nodes")
    assert gp.load(tmp_path / "edges").edge_split.test.tolist() == [[3, 4]]


def test_a_folder_keeps_every_split_and_takes_no_labels_from_a_submission(tmp_path):
    nodes = pd.DataFrame({"id": range(6), "f0": X[:, 0], "f1": X[:, 1], "label": Y})
    labels, tests = nodes[["id", "label"]], [TEST, ~TEST]
    base = {"edges": pd.DataFrame(PAIRS, columns=["from", "to"]), "features": nodes.drop(columns="label")}
    layouts = {
        "parts": {"nodes": nodes[["id"]], "labels": labels, "train": labels[:4], "test": labels[4:]},
        "splits": {f"split_{n}": nodes[["id"]].assign(split=np.where(tests[n], "test", "train")) for n in (0, 1)},
        "contest": {"sample_submission": labels},
    }
    for folder, tables in layouts.items():
        (tmp_path / folder).mkdir()
        for name, table in (base | tables).items():
            table.to_csv(tmp_path / folder / f"{name}.csv", index=False)
    check(gp.load(tmp_path / "parts"))
    assert gp.load(tmp_path / "splits").splits.test.tolist() == np.array(tests).tolist()
    assert gp.load(tmp_path / "contest").labels is None


def test_options_apply_to_a_built_graph_or_are_refused():
    graph = gp.load(DIALECTS[0])
    assert gp.load(graph) is gp.load(graph, unlabelled="-1", nodes=None) is graph
    check(gp.load(gp.load(graph, features=X[::-1], labels=Y[::-1]), features=X, labels=dict(enumerate(Y))))
    assert gp.load(graph, unlabelled=0).labels.codes.tolist() == [-1, -1, 0, 0, 1, 1]
    assert gp.load(graph, label_column="none").labels is None
    assert gp.load(DIALECTS[0] | {"year": Y % 2}, label_column="year").labels.codes.tolist() == (Y % 2).tolist()
    for options in ({"label_column": "a"}, {"id_column": "a"}, {"unlabelled": "none"}, {"labels": {9: 1, 0: 1}}):
        with pytest.raises(gp.InputError):
            gp.load(graph, **options)


def test_a_store_refuses_options(tmp_path):
    (tmp_path / "graphprobe.json").write_text("{}")
    with pytest.raises(gp.InputError, match=r"store.*`unlabelled`"):
        gp.load(tmp_path, unlabelled=0)


def test_an_npz_file_loads_no_slow_library(tmp_path):
    np.savez(tmp_path / "g.npz", **DIALECTS[0] | {"class_names": list("abc"), "ids": list("uvwxyz")})
    slow = {"pandas", "pyarrow", "sklearn", "numba", "torch", "networkx", "torch_geometric"}
    code = f"import sys, graphprobe; graphprobe.inspect(sys.argv[1]); print({slow} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path / "g.npz"], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("path", "options", "nodes", "edges", "homophily"),
    [
        ("gnn-benchmark/cora.npz", {}, 2708, 5278, 0.8100),
        ("heterophilous/texas.npz", {}, 183, 279, 0.0609),
        ("heterophilous/chameleon_filtered_directed.npz", {}, 890, 8854, 0.2361),
        ("mat/texas.mat", {}, 183, 279, 0.0609),
        ("mat/blogcatalog.mat", {}, 10312, 333983, 0.1032),
        ("mat/Reed98.mat", {"label_column": "1", "unlabelled": "0"}, 962, 18812, 0.5216),
        ("planetoid-citeseer", {}, 3327, 4552, 0.7377),
        ("geom-gcn-texas", {}, 183, 279, 0.0609),
        ("geom-gcn-film", {}, 7600, 26659, 0.2167),
        ("humloc", {}, 3106, 15978, 0.3978),
        ("blogcatalog-asu", {}, 10312, 333983, 0.1032),
        ("twitch-ptbr", {"label_column": "mature"}, 1912, 31299, 0.5708),
        ("twitch-ptbr", {"label_column": "mature", "id_column": "new_id"}, 1912, 31299, 0.5708),
        ("airports-europe", {}, 399, 5993, 0.4046),
    ],
)
def test_published_files(public_data, path, options, nodes, edges, homophily):
    graph = gp.load(public_data / "as-published" / path, **options)
    assert (graph.num_nodes, graph.num_edges) == (nodes, edges)
    ends = graph.edges()[graph.labels.known[graph.edges()].all(axis=1)]
    first, second = (graph.labels.matrix[side] for side in ends.T)
    shared = (first * second).sum(axis=1)
    either = (first + second).sum(axis=1) - shared
    assert np.mean(shared[either > 0] / either[either > 0]) == pytest.approx(homophily, abs=5e-5)


@pytest.mark.parametrize(
    ("path", "tidy"), [("geom-gcn-film", "actor"), ("planetoid-citeseer", "citeseer"), ("humloc", "humloc")]
)
def test_published_features_equal_the_tidy_copies(public_data, path, tidy):
    graph, copy = gp.load(public_data / "as-published" / path), gp.load(public_data / "graphs" / f"{tidy}.npz")
    assert abs(graph.features - copy.features).max() < 1e-6


@pytest.mark.parametrize(("path", "candidate"), [("mat/Reed98.mat", "gender"), ("twitch-ptbr", "mature")])
def test_an_unknown_label_lists_the_candidates(public_data, cli, path, candidate):
    outcome = cli("inspect", public_data / "as-published" / path)
    assert outcome.code == 2 and candidate in outcome.err and "--label-column" in outcome.err
