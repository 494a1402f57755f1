"""Tensors and graphs come out of files with the values that torch gives them, or with a message."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from torch_geometric.data import Data, HeteroData, InMemoryDataset
from torch_geometric.transforms import RandomLinkSplit

import graphprobe as gp
from graphprobe.io.torch_files import load_torch_file

EDGES = torch.tensor([[0, 1, 2, 3, 0], [1, 2, 3, 0, 2]])
X = torch.arange(1.0, 9).reshape(4, 2)
Y = torch.tensor([0, 1, 1, 0])
FLOAT8 = [name for name in dir(torch) if name.startswith("float8_")]


@pytest.fixture(params=["zip", "stream", *range(pickle.HIGHEST_PROTOCOL + 1)])
def saved(request, tmp_path):
    """Write a value in each way that torch and pickle have."""

    def save(value):
        if isinstance(request.param, str):
            torch.save(value, tmp_path / "g.pt", _use_new_zipfile_serialization=request.param == "zip")
        else:
            (tmp_path / "g.pt").write_bytes(pickle.dumps(value, request.param))
        return tmp_path / "g.pt"

    return save


def assert_same(found, expected):
    expected = expected.to_dict() if isinstance(expected, Data | HeteroData) else expected
    if isinstance(expected, torch.Tensor):
        is_foreign = expected.dtype == torch.bfloat16 or "float8" in str(expected.dtype)
        values = (expected.float() if is_foreign else expected).numpy(force=True)
        np.testing.assert_array_equal(found, values, strict=True)
    elif isinstance(expected, dict):
        assert type(found) is dict and list(found) == list(expected)
        assert_same(list(found.values()), list(expected.values()))
    elif isinstance(expected, list | tuple):
        assert type(found) is type(expected)
        for one, other in zip(found, expected, strict=True):
            assert_same(one, other)
    else:
        assert found == expected


def test_every_type_of_real_number(saved):
    assert len(FLOAT8) >= 4
    names = [*FLOAT8, "bfloat16", "float16", "float32", "float64", "uint8", "uint16", "uint32", "uint64"]
    tensors = {"bool": Y.bool()}
    for name in [*names, "int8", "int16", "int32", "int64"]:
        every_byte = torch.arange(256, dtype=torch.uint8).reshape(16, 16).clone().view(getattr(torch, name))
        tensors[name] = [every_byte, every_byte[3:, 1:].T, every_byte[2, 1], every_byte[:0]]
    assert_same(load_torch_file(saved(tensors)), tensors)


def test_tensors_with_extras(saved):
    noted, parameter = X.clone(), torch.nn.Parameter(X.clone())
    noted.note = parameter.note = "mine"
    tensors = [noted, parameter, torch._neg_view(X.clone())]
    assert_same(load_torch_file(saved(tensors)), tensors)
    assert load_torch_file(saved(X.half().to_sparse())).toarray().tolist() == X.tolist()


def test_a_graph_of_newer_types(saved):
    data = Data(X.to(torch.float8_e4m3fn), EDGES.to(torch.uint32), y=Y.to(torch.uint16))
    graph = gp.load(saved(data))
    assert graph.edges().tolist() == [[0, 1], [0, 2], [0, 3], [1, 2], [2, 3]]
    assert (graph.features.tolist(), graph.labels.codes.tolist()) == (X.tolist(), Y.tolist())


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: X.to(torch.complex64), "tensor of type complex64"),
        (lambda: X.to(torch.complex128).to_sparse(), "tensor of type complex128"),
        (lambda: X.clone().view(torch.bits16), "tensor of type bits16"),
        (lambda: torch.quantize_per_tensor(X, 0.5, 0, torch.qint32), "quantized"),
        (lambda: torch.nn.Parameter(X.to("meta")), "meta tensor"),
        (lambda: X.to_sparse(1), "blocks or vectors"),
        (lambda: torch.nested.nested_tensor([X[0], X[:, 0]]), "nested"),
        (lambda: torch.device("cpu"), "pickled device"),
        (lambda: np.ma.masked_equal(X.numpy(), 1), "masked"),
        (lambda: sp.lil_array(X.numpy()), "lil_array"),
    ],
)
def test_what_cannot_be_rebuilt_is_refused_only_if_it_is_used(saved, make, message):
    sound = {"edge_index": EDGES, "x": X, "y": Y}
    assert gp.load(saved({"notes": make(), **sound})).features.tolist() == X.tolist()
    for key in [*sound, "test_mask"]:
        with pytest.raises(gp.InputError, match=f"^The key '{key}' in .*g.pt is .*{message}"):
            gp.load(saved(sound | {key: make()}))
    with pytest.raises(gp.InputError, match=message):
        gp.load(sound, features=saved(make()))


def test_dates_keep_their_unit(saved):
    dates = np.array(["2020-01-02", "NaT"], "datetime64[ms]")
    np.testing.assert_array_equal(load_torch_file(saved({"time": dates}))["time"], dates, strict=True)


def hetero():
    data = HeteroData(name="shop")
    data["user"].x, data["user"].y, data["item"].num_nodes = X, Y, 4
    data["user", "buys", "item"].update({"edge_index": EDGES, "edge_attr": torch.arange(5.0)})
    data["user", "follows", "user"].edge_index = EDGES.flip(0)
    return data


def test_graphs_come_back_as_their_dicts(saved):
    data = Data(X, EDGES, y=Y)
    parts = RandomLinkSplit(0.2, 0.2)(data)
    hetero_parts = RandomLinkSplit(0.2, 0.2, edge_types=("user", "buys", "item"))(hetero())
    for value in (data, hetero(), parts, hetero_parts, [hetero(), data]):
        assert_same(load_torch_file(saved(value)), value)


def test_a_data_set_of_one_heterogeneous_graph(tmp_path):
    InMemoryDataset.save([hetero()], str(tmp_path / "g.pt"))
    assert_same(load_torch_file(tmp_path / "g.pt"), (hetero(), None, "HeteroData"))


@pytest.mark.parametrize("missing", [4, 4 * X.numel()])
def test_a_cut_off_storage_is_refused(tmp_path, missing):
    torch.save(X, tmp_path / "g.pt", _use_new_zipfile_serialization=False)
    (tmp_path / "g.pt").write_bytes((tmp_path / "g.pt").read_bytes()[:-missing])
    with pytest.raises(gp.InputError, match="cut off"):
        load_torch_file(tmp_path / "g.pt")


def test_a_nested_stream_runs_no_code(tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    class Storage:
        def __reduce__(self):
            return torch.storage._load_from_bytes, (pickle.dumps(Touch()),)

    (tmp_path / "g.pkl").write_bytes(pickle.dumps({"x": Storage()}))
    with pytest.raises(gp.InputError, match="unsafe pickling"):
        load_torch_file(tmp_path / "g.pkl")
    assert not (tmp_path / "ran").exists()


def test_a_pickled_graph_is_read_without_torch(tmp_path):
    (tmp_path / "g.pkl").write_bytes(pickle.dumps(Data(X, EDGES, y=Y)))
    code = "import sys, graphprobe; print(graphprobe.load(sys.argv[1]).num_edges, 'torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path / "g.pkl"], text=True) == "5 False\n"
