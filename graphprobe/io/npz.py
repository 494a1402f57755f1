"""NumPy's .npz and .npy files."""

import math
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from graphprobe.data.memory import require_memory
from graphprobe.io import spilling
from graphprobe.io.opening import reading
from graphprobe.io.pickles import load_pickle


class Archive(Mapping[str, Any]):
    """An .npz file that reads an array only when asked, so that an unused one can do no harm."""

    def __init__(self, archive: zipfile.ZipFile, path: Path) -> None:
        self._archive, self._path = archive, path
        self._members = {name.removesuffix(".npy"): name for name in archive.namelist() if name.endswith(".npy")}

    def __getitem__(self, key: str) -> Any:
        member = self._members[key]
        with reading(self._path, "an .npz file"), self._archive.open(member) as file:
            if spilling.takes(self._archive.getinfo(member).file_size, self._path):
                with (path := spilling.new_file()).open("wb") as copy:
                    shutil.copyfileobj(file, copy, 2**24)
                with suppress(ValueError):  # objects cannot be mapped
                    return np.load(path, mmap_mode="r")
                file.seek(0)
            return _read_array(file, f"{key!r} in {self._path}")

    def __contains__(self, key: object) -> bool:
        return key in self._members

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)


@contextmanager
def open_npz(path: Path) -> Iterator[Archive]:
    with reading(path, "an .npz file"):
        archive = zipfile.ZipFile(path)
    with archive:
        yield Archive(archive, path)


def load_npy(path: Path) -> Any:
    with reading(path, "an .npy file"), path.open("rb") as file:
        return _read_array(file, str(path))


def _read_array(file: IO[bytes], name: str) -> Any:
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    require_memory(math.prod(shape) * dtype.itemsize, f"The array {name}, of shape {shape},")
    if dtype.hasobject:
        values = load_pickle(file, f"The array {name}")
        return values if values.ndim else values.item()
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)
