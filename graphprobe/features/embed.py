"""`embed`: the components themselves."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Unpack

import numpy as np

from graphprobe.compute.machines import open_backend
from graphprobe.features.components import Embedder, EmbeddingSettings, load_embedding_kernels
from graphprobe.files import PathLike, check_output, writing
from graphprobe.io import ReadOptions, load
from graphprobe.render.table import Table
from graphprobe.results import NOT_IN_JSON, Result, Run, id_columns


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Embedding(Result):
    """Row i of each component belongs to node `ids[i]`, of the kind `kind[i]` where there are several."""

    components: Mapping[str, np.ndarray] = field(metadata=NOT_IN_JSON)
    ids: np.ndarray = field(metadata=NOT_IN_JSON)
    kind: np.ndarray | None = field(metadata=NOT_IN_JSON)
    widths: Mapping[str, int]

    def headline(self) -> str:
        return f"Embedded {self.graph.nodes:,} nodes: {', '.join(self.widths)}."

    def tables(self) -> list[Table]:
        return [Table("Components", ("component", "width"), list(self.widths.items()))]


def embed(
    data: Any,
    *,
    output: PathLike | None = None,
    components: Sequence[str] | str | None = None,
    dim: int = 128,
    steps: int = 2,
    walks: int = 200,
    seed: int = 0,
    threads: int | None = None,
    device: str = "cpu",
    **reading: Unpack[ReadOptions],
) -> Embedding:
    """Compute NetInfoF's five components from every edge.

    Parameters
    ----------
    data
        A `Graph`, or anything that `load` reads.
    output
        An .npz file for the components and the node ids.
    components
        Only these of structure, neighborhood, features, propagation and smoothing.
    dim
        Columns in each component.
    steps
        Steps of each random walk, and of propagation.
    walks
        Random walks from each node.
    seed
        The same seed gives the same result, whatever `threads` is.
    threads
        How many cores to use; all by default.
    device
        "cpu", or "cuda" for a GPU.
    **reading
        The options of `load`.

    Returns
    -------
    Embedding
        `components` has a float32 array for each, with a row for each of `ids`.

    Examples
    --------
    >>> embed("example:class-diag", dim=8).components["structure"].shape
    (4000, 8)
    """
    settings = EmbeddingSettings(dim, steps, walks, seed)
    graph = load(data, threads=threads, **reading)
    if output is not None:
        check_output(output, graph.files, [".npz"])
    with open_backend(threads, device) as backend:
        load_embedding_kernels()
        run = Run(graph)
        arrays = Embedder(backend, graph, settings).arrays(components)
    widths = {name: array.shape[1] for name, array in arrays.items()}
    names = id_columns(graph)
    ids = names.pop("id")
    result = Embedding(
        components=arrays, ids=ids, kind=names.get("kind"), widths=widths, **run.record(**asdict(settings))
    )
    if output is not None:
        ids = ids.astype(str) if ids.dtype.kind in "OT" else ids  # objects would be pickled
        with writing(output, graph.files) as draft, draft.open("wb") as file:
            np.savez(file, allow_pickle=False, ids=ids, **names, **arrays)
    return result
