"""Reading pickles without running them.

No name in a pickle is ever imported or called. Each becomes an inert record of its arguments, and the records of
arrays, tensors and plain containers are then turned into NumPy and SciPy values by the code here.
"""

import math
import pickle
from collections.abc import Callable
from typing import IO, Any, ClassVar

import numpy as np

from graphprobe.data.arrays import sparse_matrix
from graphprobe.data.memory import require_memory
from graphprobe.errors import InputError

_DATA_LIBRARIES = ("numpy", "scipy.sparse", "torch", "torch_geometric", "torch_sparse")
_CONTAINERS = {"OrderedDict", "defaultdict", "dict", "list", "tuple", "set", "frozenset", "int", "long", "bytes"}
_HELPERS = {"_reconstructor", "object", "encode"}
_STANDARD_MODULES = {"builtins", "__builtin__", "collections", "copy_reg", "copyreg", "_codecs"}


class Record:
    """What a pickle would have built: `name(*arguments)`, with a state and items."""

    name: ClassVar[str] = ""
    arguments: tuple[Any, ...]
    state: Any
    entries: dict[Any, Any]

    def __new__(cls, *arguments: Any) -> "Record":
        record = super().__new__(cls)
        record.arguments, record.state, record.entries = arguments, None, {}
        return record

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        self.entries[key] = value


class Recorder(pickle.Unpickler):
    def __init__(self, file: IO[bytes], source: str, storage: Callable[[Any], Any] | None = None) -> None:
        super().__init__(file, encoding="latin1")  # as Python 2 wrote its arrays
        self._source, self._storage = source, storage

    def find_class(self, module: str, name: str) -> type[Record]:
        is_data = any(module == library or module.startswith(f"{library}.") for library in _DATA_LIBRARIES)
        if not is_data and not (module in _STANDARD_MODULES and name in _CONTAINERS | _HELPERS):
            raise InputError(
                f"{self._source} holds a pickled {module}.{name}, and only unsafe pickling, which can run code, would "
                "load it. If you trust the file, load it yourself and save its tensors or arrays in a plain dict."
            )
        return type("Record", (Record,), {"name": name})

    def persistent_load(self, reference: Any) -> Any:
        if self._storage is None:
            raise pickle.UnpicklingError("it refers to data outside the file")
        return self._storage(reference)


def load_pickle(file: IO[bytes], source: str) -> Any:
    return plain_value(Recorder(file, source).load())


def plain_value(root: Any) -> Any:
    """Records as arrays, sparse matrices, lists and dicts. Any other object becomes the dict of its attributes."""
    done: dict[int, Any] = {}

    def convert(value: Any) -> Any:
        if not isinstance(value, Record | dict | list | tuple):
            return value
        if id(value) not in done:
            done[id(value)] = None  # what a reference back to a parent becomes
            if isinstance(value, dict):
                done[id(value)] = {convert(key): convert(item) for key, item in value.items()}
            elif isinstance(value, Record):
                done[id(value)] = _build(value.name, *map(convert, (value.arguments, value.state, value.entries)))
            else:
                done[id(value)] = type(value)(map(convert, value))
        return done[id(value)]

    return convert(root)


def _build(name: str, arguments: tuple[Any, ...], state: Any, entries: dict[Any, Any]) -> Any:
    if name in ("_reconstructor", "_rebuild_from_type_v2"):  # a class, or a function, and its arguments
        if arguments[0].name == "_rebuild_wrapper_subclass":  # such as an `EdgeIndex`
            return arguments[3]["_data"]
        return _build(arguments[0].name, arguments[2] or (), state, entries)
    match name:
        case "dtype":
            return np.dtype(str(arguments[0])).newbyteorder(state[1])
        case "encode":
            return arguments[0].encode("latin1")
        case "_reconstruct":
            *_, shape, dtype, is_fortran, data = state
            return _array(data, dtype).reshape(shape, order="F" if is_fortran and not dtype.hasobject else "C")
        case "_frombuffer":
            return _array(arguments[0], arguments[1]).reshape(arguments[2], order=arguments[3])
        case "scalar":
            return _array(arguments[1], arguments[0])[0].item() if arguments[0].itemsize else ""
        case "_rebuild_tensor" | "_rebuild_tensor_v2":
            return _tensor(*arguments[:4])
        case "_rebuild_parameter" | "_get_layout" | "Size" | "list" | "tuple" | "set" | "frozenset" | "bytes":
            return arguments[0] if arguments else ()
        case "_rebuild_sparse_tensor":
            return _sparse_tensor(arguments[0], *arguments[1])
        case "OrderedDict" | "defaultdict" | "dict":
            return dict(arguments[0] if name != "defaultdict" and arguments else ()) | entries
        case "SparseTensor":
            return _torch_sparse_matrix(state["storage"])
        case "csr_matrix" | "csr_array" | "csc_matrix" | "csc_array":
            return sparse_matrix(state["data"], (state["indices"], state["indptr"]), state["_shape"], name[:3])
        case "coo_matrix" | "coo_array":
            return sparse_matrix(state["data"], state.get("coords") or (state["row"], state["col"]), state["_shape"])
    return _attributes(state) if isinstance(state, dict) else None


def _attributes(state: dict[str, Any]) -> Any:
    """PyTorch Geometric keeps a graph's attributes two levels down."""
    if "_edge_store_dict" in state:
        raise InputError("The file holds a heterogeneous graph. Save `data.to_homogeneous()` instead.")
    return state.get("_store", state.get("_mapping", state))


def _array(data: Any, dtype: np.dtype) -> np.ndarray:
    if dtype.hasobject:
        return np.fromiter(data, object, len(data))
    return np.frombuffer(data.encode("latin1") if isinstance(data, str) else data or b"", dtype)


def _tensor(storage: Callable[[], np.ndarray], offset: int, shape: Any, steps: Any) -> np.ndarray:
    values = storage()
    require_memory(math.prod(shape) * values.itemsize, f"A tensor of shape {tuple(shape)}")
    if not math.prod(shape):
        return np.empty(shape, values.dtype)
    # The constructor checks that every element lies inside the buffer.
    return np.ndarray(shape, values.dtype, values, offset * values.itemsize, [step * values.itemsize for step in steps])


def _sparse_tensor(layout: str, *parts: Any) -> Any:
    if layout.endswith("coo"):
        return sparse_matrix(parts[1], tuple(parts[0]), parts[2])
    return sparse_matrix(parts[2], (parts[1], parts[0]), parts[3], layout[-3:])


def _torch_sparse_matrix(storage: dict[str, Any]) -> Any:
    if storage["_row"] is None:
        return sparse_matrix(storage["_value"], (storage["_col"], storage["_rowptr"]), storage["_sparse_sizes"], "csr")
    return sparse_matrix(storage["_value"], (storage["_row"], storage["_col"]), storage["_sparse_sizes"])
