"""`score`: which components carry usable information, for nodes or for links."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Unpack

from graphprobe.compute.jit import loading_together
from graphprobe.compute.machines import open_backend
from graphprobe.data import SplitChoice
from graphprobe.diagnostics.score.probes import PAIR_SAMPLE, load_probe_kernels, probe_for
from graphprobe.diagnostics.score.result import ScoreResult
from graphprobe.errors import require_choice, require_count
from graphprobe.features.compatibility import MATRICES
from graphprobe.features.components import Embedder, EmbeddingSettings, load_embedding_kernels
from graphprobe.io import ReadOptions, load
from graphprobe.results import Run
from graphprobe.tasks import TASKS, diagnostic_task, prepare_task


def score(
    data: Any,
    task: str = "node",
    *,
    split: SplitChoice = "auto",
    components: Sequence[str] | str | None = None,
    clusters: int | None = None,
    bins: int = 8,
    matrix: str = "hstar",
    dim: int = 128,
    steps: int = 2,
    walks: int = 200,
    seed: int = 0,
    threads: int | None = None,
    device: str = "cpu",
    scheduler: Any = None,
    **reading: Unpack[ReadOptions],
) -> ScoreResult:
    """Measure how much each of NetInfoF's five components tells about the labels or the links (Lee et al., ICLR 2024).

    The score is 2^-H(T|G). For nodes, G is a k-means cluster and T the class, or a number's quartile. For links, G is a
    bin of the similarity z_i H z_jᵀ and T says whether the pair is an edge.

    Parameters
    ----------
    data
        A `Graph`, or anything that `load` reads.
    task
        "node" to predict the nodes' target, or "link" to predict edges.
    split
        A stored split's number, or "time": its test part stays unread. By default the first stored split; "none" uses
        everything.
    components
        Only these of structure, neighborhood, features, propagation and smoothing.
    clusters
        For nodes, the number of k-means clusters; 4 for each class by default.
    bins
        For links, the number of bins of similarity.
    matrix
        For links, the H of the similarity: "hstar" for H*, "h" for H, or "none".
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
    scheduler
        A Dask client, or the address of a scheduler, to spread the work over.
    **reading
        The options of `load`.

    Returns
    -------
    ScoreResult
        Each of its `components` has a `score`, a `chance` level, an `interval`, and whether it is `usable`.

    Examples
    --------
    >>> score("example:class-uniform").components["features"].usable
    True
    """
    require_choice("task", task, TASKS)
    require_choice("matrix", matrix, MATRICES)
    require_count("clusters", clusters, least=2, most=65_536)
    require_count("bins", bins, least=2, most=65_536)
    settings = EmbeddingSettings(dim, steps, walks, seed)
    graph = load(data, threads=threads, **reading)
    with open_backend(threads, device, scheduler) as backend:
        with loading_together():
            prepare_task(graph, task)
            load_embedding_kernels()
            load_probe_kernels(task)
        run = Run(graph)
        posed = diagnostic_task(backend, graph, task, split, seed, PAIR_SAMPLE)
        probe = probe_for(backend, posed, clusters, bins, matrix)
        scores = Embedder(backend, posed.graph, settings).each(probe.score, components)
        return ScoreResult.of(task, probe, scores, run, **asdict(settings))
