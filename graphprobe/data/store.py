"""The store: a folder of .npy arrays that are mapped into memory, and a manifest. docs/scale.md gives the format."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple, fields
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from graphprobe.data import Graph, Labels, NodeSplits, StoredEdgeSplit
from graphprobe.data.adjacency import Adjacency
from graphprobe.data.schema import ColumnRole, Schema
from graphprobe.errors import InputError

FORMAT = 1
MANIFEST = "graphprobe.json"


def read_store(folder: Path) -> Graph:
    try:
        manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
        if manifest["format"] > FORMAT:
            raise InputError(f"{folder} has store format {manifest['format']}. Upgrade graphprobe to open it.")
        files = {name: folder.resolve() / f"{Path(name).name}.npy" for name in manifest["arrays"]}
        arrays = {name: np.asarray(np.load(file, mmap_mode="r")) for name, file in files.items()}
        return _graph(manifest, arrays, (folder / MANIFEST, *files.values()))
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, EOFError) as error:
        raise InputError(f"The store {folder} is damaged ({error}). Convert the data again.") from error


def _graph(manifest: dict[str, Any], arrays: dict[str, np.ndarray], files: tuple[Path, ...]) -> Graph:
    def group(prefix: str) -> dict[str, Any]:
        return {name.split(".")[1]: array for name, array in arrays.items() if name.startswith(f"{prefix}.")}

    indptr, indices, features = arrays["indptr"], arrays["indices"], arrays.get("features")
    if sparse := group("features"):
        shape = (len(indptr) - 1, manifest["features"])
        features = sp.csr_array((sparse["data"], sparse["indices"], sparse["indptr"]), shape)
    labels = Labels(**group("labels"), multilabel=manifest["multilabel"]) if group("labels") else None
    per_node = [features, arrays.get("ids"), arrays.get("labels.known")]
    if indptr[-1] != len(indices) or any(each is not None and each.shape[0] != len(indptr) - 1 for each in per_node):
        raise ValueError("its arrays disagree in length")
    names = manifest["feature_names"]
    return Graph.plain(
        Adjacency(indptr, indices),
        features=features,
        labels=labels,
        splits=NodeSplits(**group("splits")) if group("splits") else None,
        edge_split=StoredEdgeSplit(**group("edge_split")) if group("edge_split") else None,
        ids=arrays.get("ids"),
        cleaning=manifest["dropped"],
        files=files,
        schema=Schema(
            tuple(ColumnRole(*origin) for origin in manifest["origins"]),
            (),
            None if names is None else tuple(names),
            tuple(manifest["label_candidates"]),
        ),
    )


def save_graph(graph: Graph, folder: Path) -> None:
    """Write the graph into a draft folder. An array that was built in place there is not written again."""
    arrays = {"indptr": graph.simple.indptr, "indices": graph.simple.indices, "ids": graph.ids}
    if isinstance(graph.features, sp.csr_array):
        arrays |= {f"features.{part}": getattr(graph.features, part) for part in ("data", "indices", "indptr")}
    else:
        arrays["features"] = graph.features
    for name in ("labels", "splits", "edge_split"):
        if (group := getattr(graph, name)) is not None:
            arrays |= {f"{name}.{field.name}": getattr(group, field.name) for field in fields(group)}
    present = {name: array for name, array in arrays.items() if isinstance(array, np.ndarray)}
    for name, array in present.items():
        if not (folder / f"{name}.npy").exists():
            plain = np.array([str(item) for item in array]) if array.dtype.kind in "OT" else array
            np.save(folder / f"{name}.npy", np.ascontiguousarray(plain), allow_pickle=False)
    manifest = {
        "format": FORMAT,
        "arrays": list(present),
        "features": graph.summary().features,
        "feature_names": graph.feature_names,
        "multilabel": graph.labels is not None and graph.labels.multilabel,
        "dropped": {name: int(count) for name, count in graph.dropped.items()},
        "origins": [astuple(column)[:3] for column in graph.schema.columns],
        "label_candidates": graph.schema.label_candidates,
    }
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")


@contextmanager
def drafting(target: Path) -> Iterator[Path]:
    """A hidden folder that takes the name `target` once it is complete and on disk, and is removed otherwise."""
    if target.exists() and (target.is_file() or any(target.iterdir())):
        raise InputError(f"{target} already exists. Remove it, or choose another name for the store.")
    final = target.resolve()
    draft = final.with_name(f".{final.name}.{os.urandom(4).hex()}.draft")
    try:
        draft.mkdir()
        yield draft
        for path in draft.iterdir():
            with path.open("r+b") as file:
                os.fsync(file.fileno())
        if final.exists():
            final.rmdir()
        draft.rename(final)
    except OSError as error:
        raise InputError(f"Cannot write the store {target}: {error.strerror or error}.") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
