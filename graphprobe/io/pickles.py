"""Reading pickles without running them.

No name in a pickle is ever imported or called. Each becomes an inert record of its arguments, and the records of
arrays and plain containers are then turned into NumPy and SciPy values by the code here. `torch_files` adds tensors.
"""

import pickle
from collections.abc import Callable
from typing import IO, Any, ClassVar, NoReturn

import numpy as np

from graphprobe.data.arrays import sparse_matrix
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


class Unreadable:
    """Stands for a value that cannot be rebuilt. It does no harm under an unused key, and any use of it is an error."""

    def __init__(self, what: str, where: str = "A value in the file") -> None:
        self.what, self.where = what, where

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise _UnreadableUsed(self)

    __array__ = __iter__ = __len__ = __getitem__ = __int__ = __float__ = _refuse

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("__"):  # Python and NumPy are only asking which protocols it follows
            raise AttributeError(name)
        self._refuse()


class _UnreadableUsed(InputError):
    def __init__(self, value: Unreadable) -> None:
        super().__init__(
            f"{value.where} is {value.what}, which cannot be read. Save it as a plain tensor or array of real numbers."
        )
        self.value = value


def rebuild(name: str, arguments: tuple[Any, ...], state: Any) -> Any:
    """The value of a record from Python, NumPy or SciPy. Any other object becomes the dict of its attributes."""
    match name:
        case "dtype":
            return _dtype(str(arguments[0]), state)
        case "encode":
            return arguments[0].encode("latin1")
        case "_reconstruct":
            *_, shape, dtype, is_fortran, data = state
            return _array(data, dtype).reshape(shape, order="F" if is_fortran and not dtype.hasobject else "C")
        case "_frombuffer":
            return _array(arguments[0], arguments[1]).reshape(arguments[2], order=arguments[3])
        case "scalar":
            return _array(arguments[1], arguments[0])[0].item() if arguments[0].itemsize else ""
        case "list" | "tuple" | "set" | "frozenset" | "bytes":
            return arguments[0] if arguments else ()
        case "csr_matrix" | "csr_array" | "csc_matrix" | "csc_array":
            return sparse_matrix(state["data"], (state["indices"], state["indptr"]), state["_shape"], name[:3])
        case "coo_matrix" | "coo_array":
            return sparse_matrix(state["data"], state.get("coords") or (state["row"], state["col"]), state["_shape"])
        case "_mareconstruct":
            return Unreadable("a masked array")
    is_other_matrix = name.endswith(("_matrix", "_array"))
    return state if isinstance(state, dict) and not is_other_matrix else Unreadable(f"a pickled {name}")


def load_pickle(file: IO[bytes], source: str) -> Any:
    return plain_value(Recorder(file, source).load(), source)


def plain_value(root: Any, source: str, build: Callable[[str, tuple[Any, ...], Any], Any] = rebuild) -> Any:
    """Records as arrays, sparse matrices, lists and dicts, and classes and functions as their names."""
    done: dict[int, Any] = {}

    def convert(value: Any) -> Any:
        if isinstance(value, type) and issubclass(value, Record):
            return value.name
        if not isinstance(value, Record | dict | list | tuple):
            return value
        if id(value) not in done:
            done[id(value)] = None  # what a reference back to a parent becomes
            if isinstance(value, dict):
                done[id(value)] = {convert(key): placed(item, key) for key, item in value.items()}
            elif isinstance(value, Record):
                done[id(value)] = built(value.name, *map(convert, (value.arguments, value.state, value.entries)))
            else:
                done[id(value)] = type(value)(map(convert, value))
        return done[id(value)]

    def placed(value: Any, key: Any = None) -> Any:
        if not isinstance(plain := convert(value), Unreadable):
            return plain
        return Unreadable(plain.what, f"The value in {source}" if key is None else f"The key {key!r} in {source}")

    def built(name: str, arguments: tuple[Any, ...], state: Any, entries: dict[Any, Any]) -> Any:
        if name == "_reconstructor":  # the protocols before 2 wrap a class and its arguments
            name, arguments = arguments[0], arguments[2] or ()
        if name in ("OrderedDict", "defaultdict", "dict"):
            return dict(arguments[0] if name != "defaultdict" and arguments else ()) | entries
        try:
            return build(name, arguments, state)
        except _UnreadableUsed as used:  # one of its parts
            return used.value

    return placed(root)


def _dtype(code: str, state: tuple[Any, ...]) -> np.dtype:
    if code in ("M8", "m8"):  # dates and durations keep their unit apart
        unit, count = state[-1][1][:2]
        code += f"[{count}{unit.decode() if isinstance(unit, bytes) else unit}]"
    return np.dtype(code).newbyteorder(state[1])


def _array(data: Any, dtype: np.dtype) -> np.ndarray:
    if dtype.hasobject:
        return np.fromiter(data, object, len(data))
    return np.frombuffer(data.encode("latin1") if isinstance(data, str) else data or b"", dtype)
