"""Homophily: do linked nodes share labels, and does a neighbour's label say anything about a node's own?"""

from collections import Counter
from collections.abc import Callable
from typing import Any, Unpack

import numpy as np
import scipy.sparse as sp

from graphprobe import io
from graphprobe.compute.backend import Backend
from graphprobe.compute.jit import load_kernels
from graphprobe.compute.machines import open_backend
from graphprobe.data import Adjacency, Graph, Labels, Numbers, SplitChoice
from graphprobe.data.labels import as_classes
from graphprobe.diagnostics.labels import kernels
from graphprobe.diagnostics.labels.agreement import assortativities, relation_homophily
from graphprobe.diagnostics.labels.homophily_counts import NodeCounts, count_classes, count_labels
from graphprobe.diagnostics.labels.homophily_measures import (
    EdgeCounts,
    Measured,
    correlation_verdict,
    measure,
    verdicts,
)
from graphprobe.diagnostics.labels.homophily_result import (
    PER_LABEL_ONLY,
    ClassHomophily,
    HomophilyResult,
    LabelHomophily,
    NodeHomophily,
)
from graphprobe.diagnostics.labels.sets import LabelSets
from graphprobe.diagnostics.labels.shuffles import Figures, Shuffled, has_hubs, needs_shuffles
from graphprobe.diagnostics.labels.tables import optional, ratio
from graphprobe.diagnostics.neighbours import joins_labelled, relation_views, two_steps
from graphprobe.errors import require_count
from graphprobe.files import PathLike, check_output
from graphprobe.render.columns import COLUMN_SUFFIXES, write_columns
from graphprobe.results import Run, id_columns

_NO_EDGES = "no edge has two labelled ends"
_SIGNED = ("adjusted", "unbiased")
_RELATED_SHARE = 0.25  # of the labels' edge ends; with less, label sets as a whole count as unrelated to the edges


def homophily(
    data: Any,
    *,
    split: SplitChoice = None,
    per_node: PathLike | None = None,
    seed: int = 0,
    threads: int | None = None,
    scheduler: Any = None,
    **reading: Unpack[io.ReadOptions],
) -> HomophilyResult:
    """Do linked nodes share labels? Seven measures (Platonov et al., 2023; Zhao et al., 2023), beside chance.

    Only edges with two labelled ends count. Where there is none, nodes that share a neighbour are compared. A numeric
    target gets its assortativity, and the other measures on its quartiles.

    Parameters
    ----------
    data
        A `Graph`, or anything that `load` reads.
    split
        By default all labels are described. A stored split's number, or "time", leaves that split's test labels unread.
    per_node
        A .csv, .tsv or .parquet file for each node's degree and local homophily.
    seed
        Draws the shuffles that check a finding on a small graph or one of hubs, and any samples.
    threads
        How many cores to use; all by default.
    scheduler
        A Dask client, or the address of a scheduler, to spread the work over.
    **reading
        The options of `load`.

    Returns
    -------
    HomophilyResult
        `measures` and `chance` by name, a `verdict`, and figures `per_class`, `per_label`, `per_node` and
        `by_relation`.

    Examples
    --------
    >>> result = homophily("example:class-offdiag")
    >>> result.measures["edge"], result.verdict
    (0.0, 'heterophilous_informative')
    """
    require_count("seed", seed, least=0)
    graph = io.load(data, threads=threads, **reading)
    target = graph.visible_target(split)
    if per_node is not None:
        check_output(per_node, graph.files, COLUMN_SUFFIXES)
    with open_backend(threads, scheduler=scheduler) as backend:
        load_homophily_kernels(target)
        run = Run(graph)
        found = measure_homophily(backend, graph, target, seed)
    result = HomophilyResult(**found, **run.record(split=graph.split_name(split), seed=seed))
    if per_node is not None:
        write_columns(result.per_node.columns(), per_node, graph.files)
    return result


def load_homophily_kernels(target: Labels | Numbers) -> None:
    """Only those that this kind of labels needs, which shortens the first run."""
    for_sets = [kernels.bit_rows, kernels.label_agreement, kernels.pair_jaccards]
    load_kernels(*for_sets if isinstance(target, Labels) and target.multilabel else [kernels.class_pairs])


def measure_homophily(backend: Backend, graph: Graph, target: Labels | Numbers, seed: int = 0) -> dict[str, Any]:
    """The fields of a `HomophilyResult` that are its own."""
    labels, linked, steps = as_classes(target), graph.simple, 1
    # With one kind of node the measures keep their definitions, and two steps stand in `by_relation` alone.
    if graph.kinds is not None and not joins_labelled(linked, labels.known):
        linked, steps = two_steps(linked, labels.known, seed), 2
    found, nodes = (_of_sets if labels.multilabel else _of_classes)(backend, linked, labels, seed)
    used, compared = (int(ends.sum(dtype=np.int64)) // 2 for ends in (nodes.labelled, nodes.compared))
    found["measures"]["jaccard"] = float(nodes.overlap.sum()) / (2 * compared) if compared else None
    if isinstance(target, Numbers):
        found |= _with_correlations(found, linked, target, nodes.labelled, seed)
    if not used:
        found["undefined"] = dict.fromkeys(found["measures"], _NO_EDGES)
    elif not compared:
        found["undefined"]["jaccard"] = "every labelled edge joins two empty label sets"
    local, names = ratio(nodes.overlap, nodes.compared), id_columns(graph)
    return found | {
        "edges_used": used,
        "edges_unlabelled": linked.num_edges - used,
        "steps": steps,
        "by_relation": [
            relation_homophily(backend, view, target, seed) for view in relation_views(graph, labels.known, seed)
        ],
        "edges_between_empty_sets": used - compared,
        "per_node": NodeHomophily(names["id"].copy(), graph.degrees.copy(), nodes.labelled, local, names.get("kind")),
    }


def _rows(columns: dict[str, np.ndarray]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*map(optional, columns.values()), strict=True)]


def _undefined(measures: dict[str, Any], reason: str) -> dict[str, str]:
    return {key: _NO_EDGES if measures["edge"] is None else reason for key, value in measures.items() if value is None}


def _with_correlations(
    found: dict[str, Any], adjacency: Adjacency, numbers: Numbers, degrees: np.ndarray, seed: int
) -> dict[str, Any]:
    def figures(sample: Adjacency, own: Numbers) -> Figures:
        return {name: np.array(value, float) for name, value in assortativities(sample, own).items()}

    values = assortativities(adjacency, numbers)
    shuffled = Shuffled.of(figures, adjacency, numbers, seed) if needs_shuffles(degrees) else None
    chance = {name: float(shuffled.mean(name)) if shuffled and has_hubs(degrees) else 0.0 for name in values}
    undefined = {name: "the linked nodes have one value" for name, value in values.items() if value is None}
    return {
        "measures": values | found["measures"],
        "chance": chance | found["chance"],
        "undefined": found["undefined"] | undefined,
        "verdict": correlation_verdict(values["rank_assortativity"], int(degrees.sum(dtype=np.int64)) // 2, shuffled),
    }


def _judged(
    measured: Measured,
    excess: Callable[[Adjacency, Labels], Figures],
    adjacency: Adjacency,
    labels: Labels,
    degrees: np.ndarray,
    seed: int,
) -> tuple[Figures, np.ndarray]:
    """The chance levels and the verdicts. `excess` gives each measure less its level under random wiring."""
    classes, found = measured.ends.shape[1], verdicts(measured)
    hubs, is_finding = has_hubs(degrees, classes), ~np.isin(found, ("no_relation", "undefined"))
    if not hubs and not (is_finding.any() and needs_shuffles(degrees, classes)):
        return measured.chance, found
    shuffled = Shuffled.of(excess, adjacency, labels, seed, tests=len(found))
    chance = {name: level + hubs * shuffled.mean(name) for name, level in measured.chance.items()}
    bounded = {name: level.clip(-1 if name in _SIGNED else 0, 1) for name, level in chance.items()}
    return bounded, verdicts(measured, shuffled)


def _of_classes(backend: Backend, adjacency: Adjacency, labels: Labels, seed: int) -> tuple[dict[str, Any], NodeCounts]:
    def excess(sample: Adjacency, own: Labels) -> Figures:
        return measure(count_classes(backend.local, sample, own)[0]).excess

    counts, nodes, pairs = count_classes(backend, adjacency, labels)
    measured = measure(counts)
    levels, [verdict] = _judged(measured, excess, adjacency, labels, nodes.labelled, seed)
    [measures], [chance] = _rows(measured.values), _rows(levels)
    return {
        "measures": measures,
        "chance": chance | {"jaccard": chance["edge"]},
        "undefined": _undefined(measures, "only one class occurs on the labelled edges"),
        "verdict": str(verdict),
        "per_class": _per_class(counts, pairs, labels.classes.tolist()),
        "per_label": {},
        "label_means": {},
    }, nodes


def _per_class(counts: EdgeCounts, pairs: sp.csr_array, names: list[Any]) -> dict[Any, ClassHomophily]:
    ends = counts.ends[0]
    same, chance = ratio(counts.alike[0], ends), ratio(ends, ends.sum() * (ends > 0))
    top = [names[other] if linked else None for other, linked in zip(pairs.argmax(axis=1), ends > 0, strict=True)]
    shares = map(optional, (same, chance, ratio(same - chance, 1 - chance)))
    return dict(zip(names, map(ClassHomophily, counts.nodes[0].tolist(), ends.tolist(), *shares, top), strict=True))


def _of_sets(backend: Backend, adjacency: Adjacency, labels: Labels, seed: int) -> tuple[dict[str, Any], NodeCounts]:
    def excess(sample: Adjacency, own: Labels) -> Figures:
        return measure(count_labels(backend.local, sample, own, LabelSets.pack(own))[0]).excess

    sets = LabelSets.pack(labels)
    counts, nodes = count_labels(backend, adjacency, labels, sets)
    measured = measure(counts)
    levels, by_label = _judged(measured, excess, adjacency, labels, nodes.labelled, seed)
    random_jaccard = sets.random_jaccard(nodes.labelled, seed) if nodes.compared.any() else np.nan
    columns = labels.counts.tolist(), _rows(measured.values), _rows(levels), by_label.tolist()
    per_label = [
        LabelHomophily(size, values, chance, _undefined(values, "all linked nodes carry it, or none does"), verdict)
        for size, values, chance, verdict in zip(*columns, strict=True)
    ]
    dividing = by_label != "undefined"
    return {
        "measures": dict.fromkeys(measured.values),
        "chance": dict.fromkeys(measured.values) | {"jaccard": optional(random_jaccard)},
        "undefined": dict.fromkeys(measured.values, PER_LABEL_ONLY),
        "verdict": _overall_verdict(by_label, counts),
        "per_class": {},
        "per_label": dict(zip(labels.classes.tolist(), per_label, strict=True)),
        "label_means": {key: optional(ratio(v[dividing].sum(), dividing.sum())) for key, v in measured.values.items()},
    }, nodes


def _overall_verdict(by_label: np.ndarray, counts: EdgeCounts) -> str:
    """The labels' commonest finding, each weighted by the edge ends on its smaller side."""
    weights: Counter[str] = Counter()
    for verdict, weight in zip(by_label.tolist(), counts.ends.min(axis=1).tolist(), strict=True):
        weights[verdict] += weight
    if not (total := weights.total()):
        return "undefined"
    return (
        "no_relation" if weights.pop("no_relation", 0) > (1 - _RELATED_SHARE) * total else weights.most_common()[0][0]
    )
