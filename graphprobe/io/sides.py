"""Whether the two ends of an edge list are one kind of node or two, and the kind of each node."""

from collections.abc import Iterable, Sequence

import numpy as np

from graphprobe.data import NodeKinds
from graphprobe.errors import InputError, option
from graphprobe.io import spilling
from graphprobe.io.direction import is_ordered
from graphprobe.io.edge_rows import EdgeRows

APART = "the two ends share no id"
_FIRST_LOOK = 2000
_LEAST_BEYOND = 5  # ids of one end beyond the other's range, for the ranges to differ
_SPARSEST = 20  # ids in a range more than this many times their number do not meet by chance
_MOST_RATINGS = 11


def share_nodes(source: np.ndarray, target: np.ndarray) -> bool:
    if not len(source) or np.isin(spread(source), spread(target), kind="sort").any():
        return True
    return bool(occurring(source, int(max(source.max(), target.max())) + 1)[target].any())


def spread(rows: np.ndarray, count: int = 2**14) -> np.ndarray:
    """About `count` rows from all over a table, which may be sorted."""
    return rows[:: 1 + len(rows) // count]


def occurring(nodes: np.ndarray, count: int) -> np.ndarray:
    present = np.zeros(count, bool)
    present[nodes] = True
    return present


def is_numbering(ids: np.ndarray) -> bool:
    """Whether sorted whole numbers are dense enough for another numbering to meet them by chance."""
    return bool(len(ids)) and int(ids[-1]) - int(ids[0]) < _SPARSEST * len(ids)


def numbered_alike(rows: EdgeRows, ids: np.ndarray, has_two_names: bool) -> tuple[bool | None, str]:
    """Whether ends that share some whole-number `ids` are two sides all the same. None if the data cannot tell.

    Two numberings have ranges of their own. Only chance gives them self-pairs and return edges.
    """
    sources, targets = (ids[occurring(spread(end, 2**18), len(ids))] for end in (rows.source, rows.target))
    if not any(map(is_numbering, (sources, targets, ids))):
        return False, "the two ends share ids"
    ranges_differ = any(
        np.count_nonzero((own < other[0]) | (own > other[-1])) >= max(_LEAST_BEYOND, len(own) // 50)
        for own, other in ((sources, targets), (targets, sources))
    )
    is_suspect = has_two_names or any(map(_are_ratings, list(rows.amounts.values())[:1]))
    if (not ranges_differ and not is_suspect) or is_ordered(rows.source, rows.target):
        return False, "both ends draw on the same ids"
    self_pairs, returns, expected = _count_pairs(rows, len(ids))
    if returns > 2 * expected**2 + 6 * expected + 4:
        return False, "many edges have a return edge"
    if abs(np.sqrt(self_pairs) - np.sqrt(expected)) > 2 + 0.1 * np.sqrt(expected):  # a root's deviation is a half
        return False, f"{self_pairs:,} pairs join an id to itself, where two numberings would give {expected:,.0f}"
    if not ranges_differ and not self_pairs:
        return False, "both ends draw on the same ids"
    if ranges_differ and self_pairs:
        return True, "the two ends have different ranges, and share ids only as chance has it"
    return None, ""


def _count_pairs(rows: EdgeRows, nodes: int) -> tuple[int, int, float]:
    """Of the distinct pairs: the self-pairs, those with a return edge, and the self-pairs that chance would give."""
    loops = occurring(rows.source[rows.source == rows.target], nodes)
    degrees, returns = np.column_stack([loops, loops]).astype(np.int64), 0  # out and in
    for keys, start, stop in spilling.key_ranges(rows.source, rows.target, nodes):
        keys = np.delete(keys, np.flatnonzero(keys[1:] == keys[:-1]))
        returns += int(np.count_nonzero(keys[1:] ^ keys[:-1] == 1))
        places = 2 * ((keys >> 32) - start) + (keys & 1)
        degrees[start:stop] += np.bincount(places, minlength=2 * (stop - start)).reshape(-1, 2)
    return int(loops.sum()), returns, degrees[:, 0] @ degrees[:, 1] / degrees[:, 0].sum()


def _are_ratings(amounts: np.ndarray) -> bool:
    values = np.unique(amounts[:_FIRST_LOOK])
    return 2 < len(values) <= _MOST_RATINGS and not (2 * values % 1).any() and values[0] >= 0 and values[-1] in (5, 10)


def unclear_sides(source: str, ends: str) -> InputError:
    return InputError(
        f"In {source}, the two ends ({ends}) share ids, but may be two kinds of node that are numbered alike, as users "
        f"and items often are. Give {option('bipartite', 'yes')} if so, and {option('bipartite', 'no')} if equal ids "
        "are the same node."
    )


def node_kinds(
    groups: Sequence[tuple[str, np.ndarray]], tables: Iterable[np.ndarray], count: int
) -> tuple[NodeKinds | None, dict[str, str]]:
    """The kinds, from named groups of nodes, and the kind of each name. Groups that share a node are of one kind.

    A node in no group is of the kind that its table mostly lists, or else of the first.
    """
    names = list(dict.fromkeys(name for name, _ in groups))
    if len(names) < 2:
        return None, {name: name for name in names}
    codes, merged = np.full(count, -1, np.int16), np.arange(len(names))
    for name, nodes in groups:
        own = names.index(name)
        met = merged[[own, *np.flatnonzero(np.bincount(codes[occurring(nodes, count)] + 1)[1:])]]
        merged[np.isin(merged, met)] = met.min()
        codes[nodes] = own
    kept, places = np.unique(merged, return_inverse=True)
    codes = np.append(places, -1).astype(np.int16)[codes]
    for nodes in tables:
        listed = codes[nodes]
        codes[nodes[listed < 0]] = np.bincount(listed[listed >= 0], minlength=1).argmax()
    kinds = NodeKinds(tuple(names[place] for place in kept), codes.clip(0)) if len(kept) > 1 else None
    return kinds, {name: names[place] for name, place in zip(names, merged, strict=True)}
