"""Tensors and PyTorch Geometric graphs from `torch.save` or `pickle.dump`, without torch and without running code."""

import io
import math
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from graphprobe.data.arrays import sparse_matrix
from graphprobe.data.memory import require_memory
from graphprobe.io.opening import reading, require_room_to_unzip
from graphprobe.io.pickles import Recorder, Unreadable, plain_value, rebuild

_MAGIC_NUMBER = 0x1950A86A20F9469CFC6C  # starts the format of torch 1.5 and earlier
# The type of each kind of storage, and the bytes of one value. Newer types use an untyped storage.
_STORAGES = {
    **{"Double": ("float64", 8), "Float": ("float32", 4), "Half": ("float16", 2), "BFloat16": ("bfloat16", 2)},
    **{"Long": ("int64", 8), "Int": ("int32", 4), "Short": ("int16", 2), "Char": ("int8", 1)},
    **{"Byte": ("uint8", 1), "Untyped": ("uint8", 1), "Bool": ("bool", 1)},
    **{"ComplexDouble": ("complex128", 16), "ComplexFloat": ("complex64", 8), "QInt32": ("qint32", 4)},
    **{kind: (kind.lower(), 1) for kind in ("QInt8", "QUInt8", "QUInt4x2", "QUInt2x4")},
}
_NUMPY_TYPES = {"bool", "float16", "float32", "float64"} | {
    f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)
}
# The bits of the fraction, the exponent's bias, and the codes that stand for NaN.
_FLOAT8 = {
    "float8_e4m3fn": (3, 7, [0x7F, 0xFF]),
    "float8_e4m3fnuz": (3, 8, [0x80]),
    "float8_e5m2fnuz": (2, 16, [0x80]),
}
_UNREADABLE = {
    "_rebuild_qtensor": "a quantized tensor",
    "_rebuild_nested_tensor": "a nested tensor",
    "_rebuild_meta_tensor_no_storage": "a meta tensor, without values",
}


@dataclass(frozen=True)
class _Storage:
    dtype: str
    read: Callable[[], bytes]


def load_torch_file(path: Path) -> Any:
    """Its contents, with tensors as NumPy or SciPy arrays, and `Data` and `HeteroData` as their `to_dict()`.

    A plain pickle passes too. What cannot be rebuilt is an `Unreadable`.
    """
    with reading(path, "a PyTorch file or a pickle"), path.open("rb") as file:
        is_zip = file.read(2) == b"PK"
        file.seek(0)
        require_memory(path.stat().st_size, f"Reading {path}")
        return _from_zip(file, path) if is_zip else _from_stream(file, str(path), path.stat().st_size)


def _storage_type(reference: Any) -> tuple[str, int]:
    return _STORAGES[reference[1].name.removesuffix("Storage")]


def _from_zip(file: IO[bytes], path: Path) -> Any:
    with zipfile.ZipFile(file) as archive:
        require_room_to_unzip(archive, path)
        folder = archive.namelist()[0].partition("/")[0]
        read = cache(lambda key: archive.read(f"{folder}/data/{key}"))

        def storage(reference: Any) -> _Storage:
            return _Storage(_storage_type(reference)[0], partial(read, reference[2]))

        with archive.open(f"{folder}/data.pkl") as pickled:
            root = Recorder(pickled, str(path), storage).load()
        return plain_value(root, str(path), partial(_rebuild, str(path)))


def _from_stream(file: IO[bytes], source: str, size: int) -> Any:
    """A plain pickle, or five, of which the last two are the object and its storages' keys; then their bytes."""
    item_sizes: dict[str, int] = {}
    contents: dict[str, bytes] = {}

    def storage(reference: Any) -> _Storage:
        dtype, item_sizes[reference[2]] = _storage_type(reference)
        return _Storage(dtype, lambda: contents[reference[2]])

    root = Recorder(file, source).load()
    if isinstance(root, int) and root == _MAGIC_NUMBER:
        _, _, root, keys = (Recorder(file, source, storage).load() for _ in range(4))
        for key in keys:
            contents[key] = file.read(min(int.from_bytes(file.read(8), "little") * item_sizes[key], size))
    return plain_value(root, source, partial(_rebuild, source))


def _rebuild(source: str, name: str, arguments: tuple[Any, ...], state: Any) -> Any:
    match name:
        case "_load_from_bytes":  # `pickle.dump` writes each storage as a stream of its own
            return _from_stream(io.BytesIO(arguments[0]), source, len(arguments[0]))
        case "_rebuild_tensor" | "_rebuild_tensor_v2":
            return _tensor(arguments[0].dtype, *arguments[:4], *arguments[6:])
        case "_rebuild_tensor_v3":
            return _tensor(arguments[6], *arguments[:4], *arguments[7:])
        case "_rebuild_from_type_v2" if arguments[0] == "_rebuild_wrapper_subclass":  # such as an `EdgeIndex`
            attributes = arguments[3] if isinstance(arguments[3], dict) else {}
            return attributes.get("_data", Unreadable(f"a tensor of class {arguments[1]}"))
        case "_rebuild_from_type_v2":
            return _rebuild(source, arguments[0], arguments[2], state)
        case "_rebuild_parameter" | "_rebuild_parameter_with_state" | "_get_layout" | "Size":
            return arguments[0] if arguments else ()
        case "_rebuild_sparse_tensor":
            return _sparse_tensor(arguments[0], *arguments[1])
        case "SparseTensor":
            return _torch_sparse_matrix(state["storage"])
    if name in _UNREADABLE:
        return Unreadable(_UNREADABLE[name])
    value = rebuild(name, arguments, state)
    return _graph_attributes(value) if isinstance(value, dict) else value


def _graph_attributes(state: dict[str, Any]) -> Any:
    """PyTorch Geometric keeps a graph's attributes two levels down."""
    if "_edge_store_dict" in state:
        return {"_global_store": state["_global_store"], **state["_node_store_dict"], **state["_edge_store_dict"]}
    return state.get("_store", state.get("_mapping", state))


def _tensor(dtype: str, storage: _Storage, offset: int, shape: Any, steps: Any, flags: Any = None) -> Any:
    decoded = None if dtype in _NUMPY_TYPES else _float_values(dtype)
    if dtype not in _NUMPY_TYPES and decoded is None:
        return Unreadable(f"a tensor of type {dtype}")
    stored = np.dtype(dtype if decoded is None else np.min_scalar_type(len(decoded) - 1)).newbyteorder("<")
    size = stored.itemsize
    require_memory(math.prod(shape) * (size if decoded is None else 4), f"A tensor of shape {tuple(shape)}")
    if math.prod(shape):
        # The constructor checks that every element lies inside the buffer, unless that is empty.
        if not (data := storage.read()):
            raise ValueError("a tensor's values are missing")
        values = np.ndarray(shape, stored, data, offset * size, [step * size for step in steps])
    else:
        values = np.empty(shape, stored)
    values = values if decoded is None else np.asarray(decoded[values])
    return -values if flags and flags.get("neg") else values  # a view that torch negates when it is read


@cache
def _float_values(dtype: str) -> np.ndarray | None:
    """For a type of float that NumPy lacks, the float32 that each code stands for."""
    codes = np.arange(256)
    if dtype == "bfloat16":
        return (np.arange(2**16, dtype=np.uint32) << 16).view(np.float32)
    if dtype == "float8_e5m2":
        return (codes << 8).astype(np.uint16).view(np.float16).astype(np.float32)
    if dtype == "float8_e8m0fnu":
        return np.where(codes == 0xFF, np.nan, 2.0 ** (codes - 127)).astype(np.float32)
    if dtype not in _FLOAT8:
        return None
    bits, bias, not_numbers = _FLOAT8[dtype]
    exponent, fraction = np.divmod(codes & 0x7F, 2**bits)
    values = ((exponent > 0) + fraction / 2**bits) * 2.0 ** (np.maximum(exponent, 1) - bias)
    values[0x80:] *= -1
    values[not_numbers] = np.nan
    return values.astype(np.float32)


def _sparse_tensor(layout: str, *parts: Any) -> Any:
    if layout.endswith("coo"):
        where, values, shape = tuple(parts[0]), parts[1], parts[2]
    else:
        where, values, shape = (parts[1], parts[0]), parts[2], parts[3]
    if values.ndim != 1:
        return Unreadable("a sparse tensor whose entries are blocks or vectors")
    values = values.astype(np.float32) if values.dtype == np.float16 else values  # SciPy has no float16
    return sparse_matrix(values, where, shape, layout[-3:])


def _torch_sparse_matrix(storage: dict[str, Any]) -> Any:
    if storage["_row"] is None:
        return sparse_matrix(storage["_value"], (storage["_col"], storage["_rowptr"]), storage["_sparse_sizes"], "csr")
    return sparse_matrix(storage["_value"], (storage["_row"], storage["_col"]), storage["_sparse_sizes"])
