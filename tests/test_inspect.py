import json
from collections import Counter

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp

import graphprobe as gp
from graphprobe.diagnostics.inspect.problems import constant_columns, find_problems
from graphprobe.files import writing

RING = [(n, (n + 1) % 60) for n in range(60)]
CLASSES = np.arange(60) % 3
NOISE = np.random.default_rng(0).normal(size=(60, 3))


def kinds(graph, split=None):
    return {problem.kind: problem.count for problem in find_problems(graph, split)}


@pytest.mark.parametrize("seed", range(4))
def test_structure_matches_networkx(seed, monkeypatch):
    monkeypatch.setattr("graphprobe.diagnostics.inspect.run._BLOCK_EDGES", 16)
    monkeypatch.setattr("graphprobe.diagnostics.marks._BLOCK_ENTRIES", 16)
    monkeypatch.setattr("graphprobe.diagnostics.inspect.giveaways._BLOCK_ENTRIES", 16)
    peer = nx.bipartite.random_graph(70, 3 + 8 * seed, 0.4 / (1 + 4 * seed), seed=seed)
    labels = np.random.default_rng(seed).integers(2, size=len(peer))
    result = gp.inspect(peer, labels=labels)
    sizes = [len(component) for component in nx.connected_components(peer)]
    assert (result.connected_components, result.largest_component) == (len(sizes), max(sizes))
    assert result.isolated_nodes == nx.number_of_isolates(peer)
    twins = Counter((frozenset(peer[node]), labels[node]) for node in peer if peer.degree(node) > 1)
    assert result.duplicate_nodes == twins.total() - len(twins)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_a_column_that_varies_only_in_its_last_row_is_not_constant(form):
    features = np.tile(np.float32([0, 0, 2, 2]), (9000, 1))
    features[-1] = 0, 1, 2, 3
    assert list(constant_columns(form(features))) == [0, 2]


def test_a_sound_graph_has_no_problems():
    assert kinds(gp.Graph.from_edges(RING, NOISE + CLASSES[:, None], CLASSES, train=range(9), test=range(9, 60))) == {}
    assert gp.inspect(gp.Graph.from_edges([], num_nodes=3)).connected_components == 3


@pytest.mark.parametrize("copy", [CLASSES, 1e6 - 7 * CLASSES, CLASSES == 1, CLASSES + NOISE[:, 0] / 100])
@pytest.mark.parametrize("padding", [0, 90])
def test_copied_and_constant_features(copy, padding):
    features = sp.hstack([np.column_stack([NOISE, copy, np.full(60, 0.1)]), sp.csr_array((60, padding))])
    graph = gp.Graph.from_edges(RING, features, CLASSES)
    assert kinds(graph) == {"feature_copies_label": 1, "constant_features": 1 + padding}
    assert "column 3" in find_problems(graph)[0].message


def test_a_copy_of_one_of_several_labels():
    labels = (NOISE > 0).astype(int)
    assert kinds(gp.Graph.from_edges(RING, np.column_stack([NOISE[::-1], 1 - labels[:, 2]]), labels)) == {
        "feature_copies_label": 1
    }


def test_other_problems():
    assert kinds(gp.Graph.from_edges(RING, train=range(30), test=range(27, 60))) == {"overlapping_splits": 3}
    assert kinds(gp.Graph.from_edges(RING, labels=np.arange(60))) == {"too_many_classes": 60}
    assert kinds(gp.Graph.from_edges(RING, labels=["a", "unknown"] * 30)) == {"class_may_mean_missing": 1}
    assert kinds(gp.Graph.from_edges(RING, labels=[4] * 80)) == {"isolated_nodes": 20, "one_class": 1}


def test_a_split_hides_its_test_labels():
    found = []
    for hidden in (CLASSES[40:], np.arange(20) + 7):
        graph = gp.Graph.from_edges(RING, CLASSES, np.r_[CLASSES[:40], hidden], test=range(40, 60))
        found.append(find_problems(graph, 0))
    assert found[0] == found[1] and found[0][0].kind == "feature_copies_label"


def test_duplicates_in_the_published_squirrel(public_data):
    assert kinds(gp.load(public_data / "graphs" / "squirrel.npz"))["duplicate_nodes"] > 1500
    assert gp.inspect(public_data / "graphs" / "squirrel_filtered.npz").duplicate_nodes < 10


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "edges.csv").write_text("source,target\na,b\nb,a\nb,c\nc,c\nc,d\n")
    (tmp_path / "nodes.csv").write_text("id,class,[bold]size,name\na,[/red],1,Al\nb,=1+1,5,Bo\nc,[/red],,Cy\n")
    return tmp_path


def test_the_command(cli, folder):
    result = json.loads(cli("inspect", folder, "--format", "json").out)
    assert {key: count for key, count in result["graph"]["dropped"].items() if count} == {
        "self_loops": 1,
        "merged_directions": 1,
        "filled_values": 2,
        "absent_nodes": 1,
    }
    assert {source["part"]: source["use"] for source in result["sources"]} == {
        "source, target": "edges",
        "id": "node ids",
        "class": "labels",
        "[bold]size": "features",
        "name": "not used: free text",
    }
    assert all(text in cli("inspect", folder).out for text in ("[/red]", "=1+1", "[bold]size"))
    assert "connected components,1" in cli("inspect", folder, "--format", "csv").out


def test_output_never_overwrites_an_input(cli, folder):
    before = (folder / "nodes.csv").read_text()
    (folder / "alias.csv").symlink_to(folder / "nodes.csv")
    for name in ("nodes.csv", "alias.csv"):
        outcome = cli("inspect", folder, "--output", folder / name)
        assert outcome.code == 2 and "is an input" in outcome.err
    assert (folder / "nodes.csv").read_text() == before


def test_output_is_whole_or_absent(tmp_path):
    (tmp_path / "out.txt").write_text("old")
    with pytest.raises(KeyboardInterrupt), writing(tmp_path / "out.txt") as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
