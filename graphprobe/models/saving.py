"""The file of a saved model: a zip archive of one JSON manifest and NumPy arrays. Opening it runs no code."""

import json
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from graphprobe.data import Schema
from graphprobe.errors import InputError, option
from graphprobe.files import PathLike, writing
from graphprobe.models.context import Kept
from graphprobe.results import plain
from graphprobe.version import VERSION

FORMAT = 1
_MANIFEST = "graphprobe-model.json"


@dataclass(frozen=True, eq=False)
class SavedModel:
    model: str
    schema: Schema
    target: Mapping[str, Any]  # what is predicted, for which kinds of node, and from which features and relations
    kept: Kept


def write_model(saved: SavedModel, path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    manifest = {"format": FORMAT, "version": VERSION, "model": saved.model}
    manifest |= {"target": saved.target, "schema": saved.schema.to_dict(), "settings": saved.kept.settings}
    with writing(path, inputs) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open(_MANIFEST, "w") as member:
            member.write(json.dumps(plain(manifest), allow_nan=False, indent=1).encode())
        for name, array in saved.kept.arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def read_model(path: PathLike) -> SavedModel:
    if not Path(path).is_file():
        raise InputError(f"There is no saved model {path}. Write one with {option('save')} of `fit`.")
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = json.loads(archive.read(_MANIFEST))
            if manifest["format"] > FORMAT:
                raise InputError(
                    f"{path} is a model of format {manifest['format']}, from graphprobe {manifest['version']}. "
                    f"This version reads formats up to {FORMAT}: upgrade graphprobe, or fit the model again."
                )
            names = [name for name in archive.namelist() if name.endswith(".npy")]
            arrays = {name.removesuffix(".npy"): np.load(archive.open(name), allow_pickle=False) for name in names}
        kept, schema = Kept(manifest["settings"], arrays), Schema.from_dict(manifest["schema"])
        return SavedModel(manifest["model"], schema, manifest["target"], kept)
    except InputError:
        raise
    except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is not a model that `fit` saved, or it is damaged: {error}.") from error
