"""The clues that come from paths: item-to-item, common neighbours, repeats, and those through other relations."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from graphprobe.compute.backend import Sparse
from graphprobe.data import Adjacency
from graphprobe.data.benchmark_rules import HELD_OUT_ROWS
from graphprobe.features.links.clues import Clue, Paths, columns_of, pruned_product, weighted
from graphprobe.features.links.rows import PairRows

PATHS, REPEATS = "paths", "amount:repeats"
MOST_RELATIONS = 8


def share(adjacency: Adjacency, power: float = 1) -> np.ndarray:
    return np.maximum(adjacency.degrees, 1).astype(np.float32) ** np.float32(-power)


def diagonal(nodes: int) -> Sparse:
    return Sparse(np.arange(nodes + 1), np.arange(nodes, dtype=np.int32), nodes, np.ones(nodes, np.float32))


def paths(name: str, needs: str, left: Sparse, right: Sparse, suggests: bool = False) -> Paths:
    assert left.values is not None
    return Paths(columns_of({name: needs}), left, left.values[:, None], right, (0,) * suggests)


def own_paths(rows: PairRows, neighbours: int) -> Iterator[Clue]:
    """`neighbours` bounds the paths that lead on from any one node."""
    links, choices, ways = rows.links, rows.choices, rows.ways()
    left, names, most = weighted(choices), dict(ways.keys()), 4 * neighbours
    ones, rarity = np.ones(len(choices.indices), np.float32), share(rows.chosen_by, 0.5)
    rare, suggesting = rarity[choices.indices], [2 + place for place, name in enumerate(names) if name == "last few"]

    # Two targets are alike if the same sources choose them. A source with many choices says less of each.
    alike = pruned_product(
        weighted(rows.chosen_by, rarity), weighted(choices, share(choices, 0.5), most), neighbours, rarity
    )
    columns = columns_of({"plain": "", "of rare ones": "", **names, "nearest": ""}, "item-to-item: ", PATHS)
    yield Paths(columns, left, np.column_stack([ones, rare, *ways.values()]), alike, (0, *suggesting))
    for name, needs in [key for key in ways if key[0].startswith("by ")][:1]:  # the first amount, at every step
        heavy = replace(left, values=ways[name, needs])
        back = Sparse.from_scipy(sp.csr_array(heavy.to_scipy().T * rarity[:, None]))
        onward = pruned_product(replace(diagonal(rows.nodes), values=share(choices, 0.5)), heavy, most)
        yield paths(f"alike {name}", f"{PATHS}\n{needs}", heavy, pruned_product(back, onward, neighbours, rarity), True)
    if rows.ages is not None:
        after = pruned_product(replace(diagonal(rows.nodes), values=rarity**2), rows.followers(), neighbours)
        yield paths("what follows", f"{PATHS}\ntime", replace(left, values=ways["last few", "time"]), after, True)
    if not links.two_sided:
        columns = columns_of({"resource allocation": "", "all": "", **names}, "common neighbours: ", PATHS)
        weights = np.column_stack([rare**2, ones, *(rare * way for way in ways.values())])
        yield Paths(columns, left, weights, weighted(choices, most=most), (0,))
    if links.directed:
        steps = {"out": links.forward, "in": links.graph.relations.view(links.relation.name, "in")}
        onwards = {name: weighted(step, share(step, 0.5), most) for name, step in steps.items()}
        for first, step in steps.items():
            yield paths(f"linked {first}", f"{REPEATS}\ndirection", diagonal(rows.nodes), start := weighted(step))
            for second, onward in onwards.items():
                yield paths(f"{first}, then {second}", f"{PATHS}\ndirection", start, onward)
    may_come_again = rows.ages is not None or rows.counts is not None or links.graph.schema.decided(HELD_OUT_ROWS)
    if may_come_again:
        columns = columns_of({"before": "", **names}, "linked: ", REPEATS)
        yield Paths(columns, left, np.column_stack([ones, *ways.values()]), diagonal(rows.nodes))


def other_paths(rows: PairRows, neighbours: int) -> Iterator[Clue]:
    """Through each relation that is evidence, whichever way it points."""
    links, choices, most = rows.links, rows.choices, 4 * neighbours
    kinds = links.relation.kinds
    is_target = np.zeros(rows.nodes, np.float32)
    is_target[links.space.targets] = 1
    for relation in sorted(links.evidence, key=len, reverse=True)[:MOST_RELATIONS]:
        other, needs = links.graph.relations.view(relation.name), f"relation:{relation.name}"
        step, chosen = weighted(other, share(other, 0.5)), weighted(choices, share(choices, 0.5), most)
        onward = pruned_product(diagonal(rows.nodes), weighted(other, share(other, 0.5)), most, is_target)
        found: dict[str, tuple[Sparse, Sparse]] = {}
        if sorted(relation.kinds) == sorted(kinds):
            found["joined"] = diagonal(rows.nodes), onward
        if kinds[0] in relation.kinds:  # what the source's friends, or those who share its town, have chosen
            if relation.kinds[0] != relation.kinds[1]:
                chosen = pruned_product(step, chosen, neighbours, share(rows.chosen_by, 0.5))
            found["choices of its like"] = weighted(other), chosen
        if kinds[1] in relation.kinds:  # what is related to the source's choices, or shares their genre
            if relation.kinds[0] != relation.kinds[1]:
                onward = pruned_product(step, weighted(other, share(other), most), neighbours, is_target)
            found["like its choices"] = weighted(choices), onward
        for name, (left, right) in found.items():
            yield paths(f"{relation.name}: {name}", needs, left, right, suggests=True)
