"""How far neighbours agree in any view, directed or not: a number's assortativity, and homophily by relation."""

from dataclasses import dataclass

import numpy as np

from graphprobe.compute.backend import Backend
from graphprobe.data import Adjacency, Labels, Numbers
from graphprobe.diagnostics.labels.homophily_counts import count_classes, count_labels
from graphprobe.diagnostics.labels.homophily_measures import entropy_of
from graphprobe.diagnostics.labels.sets import LabelSets
from graphprobe.diagnostics.labels.shuffles import distinct_ends
from graphprobe.diagnostics.labels.tables import optional, ratio
from graphprobe.diagnostics.neighbours import View


@dataclass(frozen=True)
class RelationHomophily:
    """`measures` depend on the target. With a direction, each compares a node with its neighbours that way."""

    relation: str
    direction: str
    steps: int
    edges: int  # with two labelled ends
    measures: dict[str, float | None]


def relation_homophily(backend: Backend, view: View, target: Labels | Numbers, seed: int) -> RelationHomophily:
    adjacency, known = view.labelled, target.known
    neighbours = (adjacency.matrix @ known.astype(np.float64)) * known
    if isinstance(target, Numbers):
        measures = assortativities(adjacency, target)
    elif target.multilabel:
        sets = LabelSets.pack(target)
        nodes = count_labels(backend, adjacency, target, sets)[1]
        ends = neighbours + (adjacency.matrix.T @ known.astype(np.float64)) * known
        chance = sets.random_jaccard(ends, seed) if nodes.compared.any() else np.nan
        measures = {"jaccard": optional(ratio(nodes.overlap.sum(), nodes.compared.sum())), "chance": optional(chance)}
    else:
        measures = _of_classes(backend, adjacency, target)
    edges = int(neighbours.sum()) // (1 if adjacency.directed else 2)
    return RelationHomophily(view.relation, view.direction, view.steps, edges, measures)


def _of_classes(backend: Backend, adjacency: Adjacency, labels: Labels) -> dict[str, float | None]:
    """The published measures, with the classes at the two ends of an edge counted apart."""
    counts, nodes, pairs = count_classes(backend, adjacency, labels)
    total = pairs.sum()
    own, other, cells = (ratio(part, total) for part in (pairs.sum(axis=1), pairs.sum(axis=0), pairs.data))
    edge, chance = ratio(pairs.trace(), total), own @ other
    first, second, joint = (entropy_of(shares[None])[0] for shares in (own, other, cells))
    measures = {
        "edge": edge,
        "chance": chance if adjacency.directed else distinct_ends(chance, nodes.labelled, nodes.labelled),
        "node": ratio(counts.agreement[0], np.count_nonzero(nodes.labelled)),
        "adjusted": ratio(edge - chance, 1 - chance),
        "label_informativeness": ratio(first + second - joint, first).clip(0, 1),
    }
    return {name: optional(value) for name, value in measures.items()}


def assortativities(adjacency: Adjacency, numbers: Numbers) -> dict[str, float | None]:
    """The correlation between the values at the two ends of an edge (Newman, 2003), and that of their ranks."""
    matrix, known = adjacency.matrix, numbers.known.astype(np.float64)
    as_own, as_other = (matrix @ known) * known, (matrix.T @ known) * known

    def correlation(values: np.ndarray) -> float | None:
        if not all(ends.any() and np.ptp(values[ends > 0]) for ends in (as_own, as_other)):
            return None
        own, other = (
            np.where(ends > 0, values - np.average(np.nan_to_num(values), weights=ends), 0)
            for ends in (as_own, as_other)
        )
        return float(own @ (matrix @ other) / np.sqrt(as_own @ own**2) / np.sqrt(as_other @ other**2))

    return {"assortativity": correlation(numbers.values), "rank_assortativity": correlation(numbers.ranks)}
