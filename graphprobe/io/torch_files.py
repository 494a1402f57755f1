"""Files written by `torch.save`, read without torch and without running their pickle."""

import zipfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import IO, Any

import numpy as np

from graphprobe.data.memory import require_memory
from graphprobe.io.opening import reading, require_room_to_unzip
from graphprobe.io.pickles import Recorder, plain_value

_MAGIC_NUMBER = 0x1950A86A20F9469CFC6C  # starts the format of torch 1.5 and earlier
_STORAGE_TYPES = {
    **{"Double": "<f8", "Float": "<f4", "Half": "<f2", "BFloat16": "<u2", "Bool": "?"},
    **{"Long": "<i8", "Int": "<i4", "Short": "<i2", "Char": "i1", "Byte": "u1"},
}


def load_torch_file(path: Path) -> Any:
    """Its contents, with tensors as NumPy or SciPy arrays and `Data` objects as dicts. A plain pickle passes too."""
    with reading(path, "a PyTorch file or a pickle"), path.open("rb") as file:
        is_zip = file.read(2) == b"PK"
        file.seek(0)
        require_memory(path.stat().st_size, f"Reading {path}")
        return _from_zip(file, path) if is_zip else _from_stream(file, path)


def _dtype(reference: Any) -> np.dtype:
    return np.dtype(_STORAGE_TYPES[reference[1].name.removesuffix("Storage")])


def _storage(reference: Any, read: Callable[[str], bytes]) -> Callable[[], np.ndarray]:
    def values() -> np.ndarray:
        stored = np.frombuffer(read(reference[2]), _dtype(reference))
        return (stored.astype(np.uint32) << 16).view(np.float32) if stored.dtype == np.uint16 else stored

    return values


def _from_zip(file: IO[bytes], path: Path) -> Any:
    with zipfile.ZipFile(file) as archive:
        require_room_to_unzip(archive, path)
        folder = archive.namelist()[0].partition("/")[0]
        read = cache(lambda key: archive.read(f"{folder}/data/{key}"))
        with archive.open(f"{folder}/data.pkl") as pickled:
            return plain_value(Recorder(pickled, str(path), lambda reference: _storage(reference, read)).load())


def _from_stream(file: IO[bytes], path: Path) -> Any:
    """Five pickles, of which the last two are the object and its storages' keys; then each storage's bytes."""
    item_sizes: dict[str, int] = {}
    contents: dict[str, bytes] = {}

    def storage(reference: Any) -> Callable[[], np.ndarray]:
        item_sizes[reference[2]] = _dtype(reference).itemsize
        return _storage(reference, contents.__getitem__)

    first = Recorder(file, str(path)).load()
    if not isinstance(first, int) or first != _MAGIC_NUMBER:
        return plain_value(first)
    _, _, root, keys = (Recorder(file, str(path), storage).load() for _ in range(4))
    for key in keys:
        contents[key] = file.read(min(int.from_bytes(file.read(8), "little") * item_sizes[key], path.stat().st_size))
    return plain_value(root)
