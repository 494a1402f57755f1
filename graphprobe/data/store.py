"""The store: a folder of .npy arrays that are mapped into memory, and a manifest. docs/scale.md gives the format."""

import json
import mmap
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.format import open_memmap

from graphprobe.data import store_format_1
from graphprobe.data.checksums import file_checksums, json_with_checksum, matches_own_checksum
from graphprobe.data.graph import Graph
from graphprobe.data.store_layout import put_together, take_apart
from graphprobe.errors import InputError, listing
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


def save_graph(graph: Graph, folder: Path) -> None:
    """Write the graph into a draft folder. An array that was built in place there is renamed, not written again."""
    description, arrays = take_apart(graph)
    files = {name: folder / f"{name}.npy" for name in arrays}
    built = _set_aside(arrays, folder)
    for name, array in arrays.items():
        files[name].unlink(missing_ok=True)  # writing over it would change any array that maps a part of it
        if name in built:
            built[name].rename(files[name])
        else:
            plain = np.array([str(item) for item in array]) if array.dtype.kind in "OT" else array
            np.save(files[name], np.ascontiguousarray(plain), allow_pickle=False)
    checksums = dict(zip(files, file_checksums(list(files.values())), strict=True))
    manifest = json_with_checksum({"format": FORMAT, "arrays": checksums, **description})
    (folder / MANIFEST).write_text(manifest, encoding="utf-8")


def _set_aside(arrays: Mapping[str, np.ndarray], folder: Path) -> dict[str, Path]:
    """Move the files that were built in place out of the way, since one may have another array's name."""
    moved = {}
    for name, array in arrays.items():
        if (file := _own_file(array, folder)) is not None:
            moved[name] = file.rename(folder / f".{name}.built")
    return moved


def _own_file(array: np.ndarray, folder: Path) -> Path | None:
    """The .npy file in this folder that holds exactly this array, if the array is a map of it."""
    owner: Any = array
    while isinstance(owner, np.ndarray) and not isinstance(owner.base, mmap.mmap):
        owner = owner.base
    if not isinstance(owner, np.memmap) or owner.mode == "c" or owner.filename is None:
        return None
    file = Path(owner.filename)
    try:
        saved = open_memmap(file, mode="r")
    except (OSError, ValueError):  # it has gone to another array, or has no header
        return None
    is_whole = (saved.dtype, saved.shape, saved.offset) == (array.dtype, array.shape, owner.offset)
    if not (is_whole and saved.flags.c_contiguous and array.flags.c_contiguous and file.parent.samefile(folder)):
        return None
    owner.flush()
    return file


@contextmanager
def drafting(target: Path) -> Iterator[Path]:
    """A hidden folder that takes the name `target` once it is complete and on disk."""
    with writing_folder(target, "store") as draft:
        yield draft
        for path in draft.iterdir():
            with path.open("r+b") as file:
                os.fsync(file.fileno())
