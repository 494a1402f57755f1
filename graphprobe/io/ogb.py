"""Folders of the Open Graph Benchmark."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from graphprobe.data.memory import require_memory
from graphprobe.errors import InputError
from graphprobe.io.edges import Ends, read_ends, require_in_range
from graphprobe.io.named_arrays import read_named_arrays
from graphprobe.io.npz import open_npz
from graphprobe.io.opening import reading, unpacked
from graphprobe.io.parts import SPLIT_PARTS, Choices, Parts
from graphprobe.io.torch_files import load_torch_file

_OGB_PARTS = dict(zip(SPLIT_PARTS, ("train", "valid", "test"), strict=True))


def _table(folder: Path, stem: str) -> Path | None:
    return next((path for suffix in (".csv.gz", ".csv") if (path := folder / f"{stem}{suffix}").is_file()), None)


def is_ogb(raw: Path) -> bool:
    listed = _table(raw, "num-node-list") or _table(raw, "num-node-dict")
    return bool(listed or (raw.name == "raw" and ((raw / "data.npz").is_file() or (raw / "edge.csv.gz").is_file())))


def _number_blocks(path: Path, dtype: Any) -> Iterator[np.ndarray]:
    """A headerless CSV file of numbers, some rows at a time, so that its text is never all in memory."""
    import pyarrow as pa
    import pyarrow.csv

    with reading(path, "a table of numbers"), unpacked(path) as (file, raw):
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
            require_memory(2 * size * path.stat().st_size / raw.tell(), f"The numbers in {path}")
            yield block


def _numbers(path: Path, dtype: Any, parts: Parts, use: str) -> np.ndarray:
    parts.files.append(path)
    parts.note(str(path), "all", use)
    blocks = list(_number_blocks(path, dtype))
    return np.concatenate(blocks) if blocks else np.empty((0, 1), dtype)


def read_ogb(raw: Path, choices: Choices, parts: Parts) -> None:
    if _table(raw, "num-node-dict") or (raw / "num_nodes_dict.npz").exists():
        raise InputError(f"{raw.parent} is a heterogeneous graph. Give one of its relations' edge.csv.gz as DATA.")
    if (raw / "data.npz").is_file():  # the form of the largest sets
        with open_npz(raw / "data.npz") as arrays:
            read_named_arrays(arrays, str(raw / "data.npz"), choices, parts)
        if (labels := raw / "node-label.npz").is_file():
            with open_npz(labels) as arrays:
                parts.labels = arrays.get("node_label")
            parts.note(str(labels), "node_label", "labels")
        parts.files += [raw / "data.npz", labels]
    else:
        _read_ogb_tables(raw, parts)
    for folder in sorted(path for path in (raw.resolve().parent / "split").glob("*") if path.is_dir()):
        if _table(folder, "train"):
            for part, stem in _OGB_PARTS.items():
                nodes = _numbers(_table(folder, stem) or folder / f"{stem}.csv.gz", np.int64, parts, f"split: {part}")
                parts.splits.setdefault(part, []).append(nodes.ravel())
        elif not parts.held_out and any(folder.glob("*.pt")):
            _read_link_split(folder, parts)


def _read_ogb_tables(raw: Path, parts: Parts) -> None:
    if sizes := _table(raw, "num-node-list"):
        counts = _numbers(sizes, np.int64, parts, "number of nodes")
        if counts.size != 1:
            raise InputError(f"{raw.parent} holds {counts.size:,} separate graphs, but one graph is needed.")
        parts.num_nodes = int(counts.item())
    parts.edges = read_ends(_numbers(_table(raw, "edge") or raw / "edge.csv.gz", np.int64, parts, "edges"))
    if labels := _table(raw, "node-label"):
        parts.labels = _numbers(labels, np.float32, parts, "labels")
    if features := _table(raw, "node-feat"):
        parts.features = _numbers(features, np.float32, parts, "features")
    elif labels and (edge_features := _table(raw, "edge-feat")):
        parts.features = _edge_means(edge_features, parts.edges, len(parts.labels))
        parts.files.append(edge_features)
        parts.note(str(edge_features), "all", "features: the mean over each node's edges")
    parts.counts["weights"] += len(parts.edges.source) if _table(raw, "edge_weight") else 0


def _edge_means(path: Path, ends: Ends, nodes: int) -> np.ndarray:
    require_in_range(ends.source, ends.target, nodes)
    sums: Any = 0
    rows = 0
    for block in _number_blocks(path, np.float32):
        start, rows = rows, rows + len(block)
        for side in ends[:2] if rows <= len(ends.source) else ():
            sums = sums + np.array([np.bincount(side[start:rows], column, nodes) for column in block.T]).T
    if rows != len(ends.source):
        raise InputError(f"{path} has {rows:,} rows for {len(ends.source):,} edges. Download the data again.")
    degrees = np.bincount(ends.source, minlength=nodes) + np.bincount(ends.target, minlength=nodes)
    return sums / np.maximum(degrees, 1)[:, None]


def _read_link_split(folder: Path, parts: Parts) -> None:
    """The edge file of a link set holds the training edges alone."""
    is_one_file = (folder / "split_dict.pt").is_file()
    whole = load_torch_file(folder / "split_dict.pt") if is_one_file else None
    parts.files += folder.glob("*.pt")
    for part in ("val", "test"):
        path = folder / ("split_dict.pt" if is_one_file else f"{_OGB_PARTS[part]}.pt")
        stored = whole.get(_OGB_PARTS[part]) if isinstance(whole, Mapping) else load_torch_file(path)
        if not isinstance(stored, Mapping) or not ("edge" in stored or {"source_node", "target_node"} <= set(stored)):
            raise InputError(f"{path} has no key 'edge', nor 'source_node' and 'target_node'. It is not a link split.")
        if "edge" in stored:
            pairs, negatives = stored["edge"], stored.get("edge_neg")
        else:  # each source has its own list of false targets, and the first of each makes one shared list
            pairs, negatives = np.column_stack([stored["source_node"], stored["target_node"]]), None
            if "target_node_neg" in stored:
                negatives = np.column_stack([stored["source_node"], np.asarray(stored["target_node_neg"])[:, 0]])
        parts.held_out |= {part: pairs} | ({} if negatives is None else {f"{part}_negatives": negatives})
        parts.note(str(path), "pairs" if negatives is None else "pairs and negatives", f"link split: {part}")
