"""The store: a folder of .npy arrays that are mapped into memory, and a manifest. docs/scale.md gives the format."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.format import open_memmap, write_array_header_1_0

from graphprobe.data import store_format_1
from graphprobe.data.checksums import file_checksums, json_with_checksum, matches_own_checksum
from graphprobe.data.graph import Graph
from graphprobe.data.store_layout import put_together, take_apart
from graphprobe.errors import InputError, listing, option
from graphprobe.files import writing_folder

FORMAT = 2
MANIFEST = "graphprobe.json"


def read_store(folder: Path) -> Graph:
    """Every file is checked first, as the kernels trust their arrays."""
    try:
        manifest = _read_manifest(folder)
        files = {name: folder.resolve() / f"{Path(name).name}.npy" for name in manifest["arrays"]}
        if manifest["format"] == 1:
            arrays = {name: _mapped(file) for name, file in files.items()}
            store_format_1.check_arrays(manifest, arrays)
            graph = put_together(store_format_1.upgraded(manifest), arrays)
        else:
            found = zip(files, file_checksums(list(files.values())), strict=True)
            if changed := [files[name].name for name, checksum in found if checksum != manifest["arrays"][name]]:
                raise ValueError(f"wrong checksum for {listing(changed)}")
            graph = put_together(manifest, {name: _mapped(file) for name, file in files.items()})
    except (InputError, MemoryError):
        raise
    except PermissionError as error:
        raise InputError(f"Cannot read {error.filename}: permission denied.") from error
    except Exception as error:  # a damaged header or manifest fails in every possible way
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"The store {folder} is damaged ({cause}). Convert the data again.") from error
    return replace(graph, files=(folder / MANIFEST, *files.values()))


def _read_manifest(folder: Path) -> dict[str, Any]:
    text = (folder / MANIFEST).read_text(encoding="utf-8")
    manifest = json.loads(text)
    is_sealed = "checksum" in manifest or manifest["format"] == FORMAT
    if is_sealed and not matches_own_checksum(text, manifest["checksum"]):
        raise ValueError(f"wrong checksum for {MANIFEST}")
    if manifest["format"] > FORMAT:
        raise InputError(f"{folder} has store format {manifest['format']}. Upgrade graphprobe to open it.")
    if manifest["format"] < 1:
        raise ValueError(f"there is no format {manifest['format']}")
    return manifest


def _mapped(file: Path) -> np.ndarray:
    array = open_memmap(file, mode="r")
    if array.offset + array.nbytes != file.stat().st_size:
        raise ValueError(f"{file.name} is longer than its header says")
    return np.asarray(array)


class ArrayFile:
    """An .npy file that is written in pieces. NumPy pads the header so that it can be rewritten for more rows.

    `np.save` would not say that the disk is full, and may not even notice.
    """

    def __init__(self, path: Path, dtype: Any, *width: int) -> None:
        self.path, self.dtype, self.width, self.rows = path, np.dtype(dtype), width, 0
        path.touch(exist_ok=False)
        self.append(np.empty(0, dtype))

    def append(self, values: np.ndarray) -> None:
        self.rows += len(values)
        with self.path.open("r+b") as file:
            header = {"descr": self.dtype.str, "fortran_order": False, "shape": (self.rows, *self.width)}
            write_array_header_1_0(file, header)
            file.seek(0, os.SEEK_END)
            file.write(np.ascontiguousarray(values, self.dtype).reshape(-1).view(np.uint8).data)


def require_disk(folder: Path, size: float, what: str) -> None:
    if size > (free := shutil.disk_usage(folder).free):
        raise InputError(
            f"{what} needs at least {size / 1e6:,.0f} MB of disk in {folder.parent}, which has {free / 1e6:,.0f} MB "
            f"free. Make room, or choose another {option('output')}."
        )


def save_graph(graph: Graph, folder: Path) -> None:
    """Write the graph into a draft folder. An array that was built in a file there is renamed, not written again."""
    description, arrays = take_apart(graph)
    files = {name: folder / f"{name}.npy" for name in arrays}
    unwritten = {name: array for name, array in arrays.items() if not _moved(array, files[name])}
    require_disk(folder, sum(array.nbytes for array in unwritten.values()), "The store")
    for name, array in unwritten.items():
        plain = np.array([str(item) for item in array]) if array.dtype.kind in "OT" else array
        ArrayFile(files[name], plain.dtype, *plain.shape[1:]).append(plain)
    checksums = dict(zip(files, file_checksums(list(files.values())), strict=True))
    manifest = json_with_checksum({"format": FORMAT, "arrays": checksums, **description})
    (folder / MANIFEST).write_text(manifest, encoding="utf-8")


def _moved(array: np.ndarray, target: Path) -> bool:
    """If the array is the whole of an .npy file beside `target`, give that file its name."""
    owner: Any = array
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    if not isinstance(owner, np.memmap) or owner.__array_interface__ != array.__array_interface__:
        return False
    file = Path(owner.filename or "")
    is_own = file.suffix == ".npy" and file.exists() and file.parent.samefile(target.parent)
    if is_own and array.flags.c_contiguous:
        owner.flush()
        file.rename(target)
    return target.exists()


@contextmanager
def drafting(target: Path) -> Iterator[Path]:
    """A hidden folder that takes the name `target` once it is complete and on disk."""
    with writing_folder(target, "store") as draft:
        yield draft
        for path in draft.iterdir():
            with path.open("r+b") as file:
                os.fsync(file.fileno())
