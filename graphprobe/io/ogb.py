"""Folders of the Open Graph Benchmark."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from graphprobe.data.benchmark_rules import HELD_OUT_ROWS, OWN_METRIC
from graphprobe.data.memory import require_memory
from graphprobe.data.relations import EDGES
from graphprobe.data.schema import Decision
from graphprobe.errors import InputError
from graphprobe.io.array_graphs import read_named_arrays
from graphprobe.io.edge_rows import EdgeRows, as_amounts, read_rows, require_in_range
from graphprobe.io.npz import open_npz
from graphprobe.io.opening import reading, unpacked
from graphprobe.io.raw import SPLIT_PARTS, EdgeData, RawGraph
from graphprobe.io.torch_files import load_torch_file

_OGB_PARTS = dict(zip(SPLIT_PARTS, ("train", "valid", "test"), strict=True))
# Each link set's name, that of its split, and its metric. Only citation2 has a direction.
_LINK_SETS = (
    ("collab", "time", "hits@50"),
    ("ddi", "target", "hits@20"),
    ("ppa", "throughput", "hits@100"),
    ("vessel", "spatial", "roc_auc"),
)
_MOST_LISTED = 2**23  # false targets in each part; with more, only some sources keep their lists


def _table(folder: Path, stem: str) -> Path | None:
    return next((path for suffix in (".csv.gz", ".csv") if (path := folder / f"{stem}{suffix}").is_file()), None)


def is_ogb(files: Path) -> bool:
    listed = _table(files, "num-node-list") or _table(files, "num-node-dict")
    return bool(
        listed or (files.name == "raw" and ((files / "data.npz").is_file() or (files / "edge.csv.gz").is_file()))
    )


def _number_blocks(path: Path, dtype: Any) -> Iterator[np.ndarray]:
    """A headerless CSV file of numbers, some rows at a time, so that its text is never all in memory."""
    import pyarrow as pa
    import pyarrow.csv

    with reading(path, "a table of numbers"), unpacked(path) as (file, packed):
        width = file.readline(2**24).count(b",") + 1
        file.seek(0)
        names, size = list(map(str, range(width))), 0
        options = pyarrow.csv.ReadOptions(column_names=names, block_size=2**24, use_threads=False)
        types = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.from_numpy_dtype(dtype)))
        lines = pyarrow.csv.ParseOptions(ignore_empty_lines=width > 1)
        while data := file.read(2**24) + file.readline():
            table = pyarrow.csv.read_csv(pa.BufferReader(data), options, lines, types)
            block = np.array([column.to_numpy() for column in table.columns]).T
            size += block.nbytes
            require_memory(2 * size * path.stat().st_size / packed.tell(), f"The numbers in {path}")
            yield block


def _numbers(path: Path, dtype: Any, raw: RawGraph, use: str) -> np.ndarray:
    raw.files.append(path)
    raw.note(str(path), "all", *use.split(": "))
    blocks = list(_number_blocks(path, dtype))
    return np.concatenate(blocks) if blocks else np.empty((0, 1), dtype)


def read_ogb(files: Path, raw: RawGraph) -> None:
    if _table(files, "num-node-dict") or (files / "num_nodes_dict.npz").exists():
        raise InputError(f"{files.parent} is a heterogeneous graph. Give one of its relations' edge.csv.gz as DATA.")
    if (files / "data.npz").is_file():  # the form of the largest sets
        with open_npz(files / "data.npz") as arrays:
            read_named_arrays(arrays, str(files / "data.npz"), raw)
        if (labels := files / "node-label.npz").is_file():
            with open_npz(labels) as arrays:
                raw.labels = arrays.get("node_label")
            raw.note(str(labels), "node_label", "label")
        raw.files += [files / "data.npz", labels]
    else:
        _read_ogb_tables(files, raw)
    for folder in sorted(path for path in (files.resolve().parent / "split").glob("*") if path.is_dir()):
        if _table(folder, "train"):
            for part, stem in _OGB_PARTS.items():
                nodes = _numbers(_table(folder, stem) or folder / f"{stem}.csv.gz", np.int64, raw, f"split: {part}")
                raw.splits.setdefault(part, []).append(nodes.ravel())
        elif any(folder.glob("*.pt")):
            _read_saved_split(folder, raw)


def _read_ogb_tables(files: Path, raw: RawGraph) -> None:
    if sizes := _table(files, "num-node-list"):
        counts = _numbers(sizes, np.int64, raw, "number of nodes")
        if counts.size != 1:
            raise InputError(f"{files.parent} holds {counts.size:,} separate graphs, but one graph is needed.")
        raw.num_nodes = int(counts.item())
    rows = read_rows(_numbers(_table(files, "edge") or files / "edge.csv.gz", np.int64, raw, "edges"))
    if weights := _table(files, "edge_weight"):
        rows = replace(rows, amounts=as_amounts(_numbers(weights, np.float32, raw, "amount"), "weight"))
    if years := _table(files, "edge_year"):
        rows = replace(rows, times=_numbers(years, np.float64, raw, "time")[:, 0])
    if years := _table(files, "node_year"):
        raw.times = _numbers(years, np.float64, raw, "time")[:, 0]
    raw.edges.append(EdgeData(rows, EDGES))
    if labels := _table(files, "node-label"):
        raw.labels = _numbers(labels, np.float32, raw, "label")
    if features := _table(files, "node-feat"):
        raw.features = _numbers(features, np.float32, raw, "feature")
    elif labels and (edge_features := _table(files, "edge-feat")):
        raw.features = _edge_means(edge_features, rows, len(raw.labels))
        raw.files.append(edge_features)
        raw.note(str(edge_features), "all", "feature", "the mean over each node's edges")


def _edge_means(path: Path, ends: EdgeRows, nodes: int) -> np.ndarray:
    require_in_range(ends.source, ends.target, nodes)
    sums: Any = 0
    rows = 0
    for block in _number_blocks(path, np.float32):
        start, rows = rows, rows + len(block)
        for side in (ends.source, ends.target) if rows <= len(ends.source) else ():
            sums = sums + np.array([np.bincount(side[start:rows], column, nodes) for column in block.T]).T
    if rows != len(ends.source):
        raise InputError(f"{path} has {rows:,} rows for {len(ends.source):,} edges. Download the data again.")
    degrees = np.bincount(ends.source, minlength=nodes) + np.bincount(ends.target, minlength=nodes)
    return sums / np.maximum(degrees, 1)[:, None]


def _read_saved_split(folder: Path, raw: RawGraph) -> None:
    """Lists of nodes, or the held-out pairs of a link set, whose edge file holds the training edges alone."""
    path = folder / "split_dict.pt"
    raw.files += folder.glob("*.pt")
    whole = load_torch_file(path) if path.is_file() else None
    if whole is not None and not isinstance(whole, Mapping):
        raise InputError(f"{path} has no keys 'train', 'valid' and 'test'. It is not a split.")
    rows, held_out = read_rows(raw.edges[0].content), dict[str, EdgeRows]()
    has_lists = False
    for part, stem in _OGB_PARTS.items():
        path = path if whole is not None else folder / f"{stem}.pt"
        if part == "train" and whole is None and not path.is_file():
            continue
        stored = whole.get(stem) if whole is not None else load_torch_file(path)
        if isinstance(stored, np.ndarray | list):
            raw.splits.setdefault(part, []).append(np.ravel(stored))
            raw.note(str(path), stem, "split", part)
        elif part != "train" and rows.parts is None:
            held_out |= _held_out_pairs(stored, part, path)
            has_lists = isinstance(stored, Mapping) and "edge" not in stored and "target_node_neg" in stored
            raw.note(str(path), stem, "link split", part)
    if not held_out:
        return
    count = sum(len(held_out[part]) for part in ("val", "test") if part in held_out)
    raw.decisions.append(Decision(HELD_OUT_ROWS, EDGES, str(count), "OGB's training edges stay as they are"))
    if metric := "mrr" if has_lists else _link_metric(folder):
        raw.decisions.append(Decision(OWN_METRIC, EDGES, metric, "OGB's for this set"))
        rows = replace(rows, directed=has_lists)
    raw.edges[0] = EdgeData(rows.with_held_out(held_out), EDGES)


def _link_metric(split: Path) -> str | None:
    """By the name of the set's folder or, if that was changed, by the name of its split."""
    words = re.split("[^a-z]+", split.parents[1].name.lower())
    named = [metric for name, _, metric in _LINK_SETS if name in words]
    return next(iter(named or [metric for _, own, metric in _LINK_SETS if own == split.name]), None)


def _held_out_pairs(stored: Any, part: str, path: Path) -> dict[str, EdgeRows]:
    if not isinstance(stored, Mapping) or not ("edge" in stored or {"source_node", "target_node"} <= set(stored)):
        raise InputError(f"{path} has no list of nodes, no key 'edge', and no 'source_node' and 'target_node'.")
    if "edge" in stored:
        pairs, negatives = stored["edge"], stored.get("edge_neg")
    else:  # each source has its own list of false targets
        pairs, negatives = np.column_stack([stored["source_node"], stored["target_node"]]), None
        if "target_node_neg" in stored:
            lists = np.asarray(stored["target_node_neg"])
            _, firsts = np.unique(pairs[:, 0], return_index=True)
            kept = firsts[:: 1 + len(firsts) * lists.shape[1] // _MOST_LISTED]
            negatives = np.column_stack([pairs[kept, :1].repeat(lists.shape[1]), lists[kept].ravel()])
    weights = {"weight": np.ravel(stored["weight"])} if "weight" in stored else {}
    rows = replace(read_rows(pairs), amounts=weights, times=np.ravel(stored["year"]) if "year" in stored else None)
    return {part: rows} | ({} if negatives is None else {f"{part}_negatives": read_rows(negatives)})
