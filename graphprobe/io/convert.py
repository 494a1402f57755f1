"""`convert`: any input to a store.

Large edge lists and feature matrices are streamed. All that is one value per node (ids, labels, splits) goes through
the usual readers, as a graph without edges, so the result is the same as `load` gives.
"""

import os
import shutil
import zipfile
from collections import ChainMap
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from graphprobe.compute.backend import block_ranges
from graphprobe.data import Adjacency, Graph, Relations
from graphprobe.data.blocks import limited_to
from graphprobe.data.store import drafting, save_graph
from graphprobe.errors import InputError
from graphprobe.files import PathLike
from graphprobe.io import chunked
from graphprobe.io.building import build_fields
from graphprobe.io.loading import ReadOptions, load
from graphprobe.io.named_arrays import read_named_arrays
from graphprobe.io.npz import open_npz
from graphprobe.io.opening import kind_of, reading
from graphprobe.io.pairs import read_pairs
from graphprobe.io.parts import Choices, Parts

STREAM_FROM_BYTES = 2**27
_TEXT = (".csv", ".tsv", ".txt", ".edges", ".edgelist", ".el")


def convert(data: Any, output: PathLike, *, threads: int | None = None, **options: Unpack[ReadOptions]) -> Graph:
    """Write a store, a folder that every command opens at once, and return its graph."""
    target = Path(output)
    with limited_to(threads), drafting(target) as draft:
        scratch = draft / "scratch"
        scratch.mkdir()
        graph = None
        if isinstance(data, str | os.PathLike) and os.path.isfile(data):
            if Path(data).suffix.lower() == ".npz":
                graph = _stream_npz(Path(data), dict(options), draft, scratch)
            elif kind_of(Path(data)) in _TEXT and os.path.getsize(data) >= STREAM_FROM_BYTES:
                graph = _stream_text(Path(data), dict(options), draft, scratch)
        save_graph(graph or load(data, **options), draft)
        shutil.rmtree(scratch)
    return load(target)


def _stream_npz(path: Path, options: dict[str, Any], draft: Path, scratch: Path) -> Graph | None:
    """None where the file is small, or needs a reader that holds it whole."""
    unlabelled, label_column = options.pop("unlabelled", -1), options.pop("label_column", None)
    with reading(path, "an .npz file"), zipfile.ZipFile(path) as archive:
        sizes = {member.filename: member.file_size for member in archive.infolist()}
        is_plain = "edge_index.npy" in sizes and not any("pos_edge_index" in name for name in sizes)
        if not is_plain or sum(sizes.values()) < STREAM_FROM_BYTES or any(v is not None for v in options.values()):
            return None
        if sum(sizes.values()) > (free := shutil.disk_usage(draft).free):
            raise InputError(f"{path} unpacks to {sum(sizes.values()):,} bytes, and the disk has {free:,} free.")
        edges, features = (
            np.load(archive.extract(name, scratch), mmap_mode="r") if name in sizes else None
            for name in ("edge_index.npy", "x.npy")
        )
    if edges is None or edges.ndim != 2 or 2 not in edges.shape or edges.dtype.kind not in "iu":
        return None
    pairs = edges.T if len(edges) == 2 else edges
    if features is not None and (features.ndim != 2 or features.dtype.kind not in "biuf" or not features.size):
        features = None

    stand_ins: dict[str, Any] = {"edge_index": np.full((3, 2), pairs.max(initial=0))}  # loops on the last node
    if features is not None:
        stand_ins["x"] = np.broadcast_to(np.float32(0), (len(features), 1))
        stand_ins["feature_names"] = None
    parts, choices = Parts(None), Choices(label_column=label_column)
    with open_npz(path) as arrays:
        read_named_arrays(ChainMap(stand_ins, arrays), str(path), choices, parts)  # type: ignore[arg-type]
        names = tuple(map(str, arrays["feature_names"])) if "feature_names" in arrays else None
    graph = Graph(**build_fields(parts, choices, unlabelled))
    if graph.ids is not None and not graph.schema.named("ids"):
        return None  # the ends are sparse ids, which only `load` numbers
    if features is not None:
        matrix, filled = chunked.write_features(features, draft)
        graph = replace(
            graph,
            features=matrix,
            schema=replace(graph.schema, features=names),
            cleaning={**graph.cleaning, "filled_values": filled},
        )
    spans = block_ranges(len(pairs), chunked.CHUNK)
    return _with_edges(graph, lambda: (pairs[start:stop] for start, stop in spans), draft)


def _stream_text(path: Path, options: dict[str, Any], draft: Path, scratch: Path) -> Graph | None:
    """None where the file must be read whole: it has text ids, a link split, or a fault that `load` will name."""
    import pyarrow as pa

    from graphprobe.io.tables.ids import union

    if options.get("ignore_columns") is not None:
        return None  # only `load` sees every table that a name may belong to
    choices, read = Choices(**{name: options.pop(name, None) for name in ("header", "edge_columns")}), Parts(None)
    ids, pieces = pa.array([], pa.int64()), []
    try:
        for number, (own, piece) in enumerate(_edge_pieces(path, choices)):
            if piece.held_out or own.type != pa.int64():
                return None
            ids = union([ids, own])
            pieces.append(scratch / f"{number}.npz")
            np.savez(pieces[-1], ids=own.to_numpy(), ends=np.array(piece.edges[:2], np.int32))
            read.counts.update(piece.counts, weights=piece.edges.weights)
            read.origins = piece.origins
    except InputError:
        return None
    if not len(ids):
        return None
    loops = pa.table({"source": ids, "target": ids})
    graph = load(loops, **options)
    numbers = read_pairs(loops, graph)[:, 0]

    def numbered() -> Iterator[np.ndarray]:
        for file in pieces:
            with np.load(file) as saved:
                yield numbers[np.searchsorted(ids.to_numpy(), saved["ids"])][saved["ends"]].T

    return _with_edges(replace(graph, cleaning={**graph.cleaning, **+read.counts}), numbered, draft)


def _edge_pieces(path: Path, choices: Choices) -> Iterator[tuple[Any, Parts]]:
    """For each piece of a text edge list, its own sorted ids, and its edges as places among them."""
    from graphprobe.io.delimited import delimited_chunks
    from graphprobe.io.tables.edge_columns import read_edge_rows, settle_header
    from graphprobe.io.tables.edge_ends import find_ends

    ends = None
    for sheet in filter(len, delimited_chunks(path, choices.switch("header"), 16 * chunked.CHUNK)):
        sheet, piece = sheet if ends else settle_header(sheet, choices), Parts(None)
        ends = ends or find_ends(sheet, choices)
        yield read_edge_rows(sheet, ends, piece, choices), piece


def _with_edges(graph: Graph, numbered: Callable[[], Iterator[np.ndarray]], draft: Path) -> Graph:
    indptr, indices, dropped = chunked.write_adjacency(numbered, graph.num_nodes, draft)
    return replace(graph, relations=Relations.plain(Adjacency(indptr, indices), dropped))
