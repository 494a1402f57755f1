"""EASE (Steck, 2019): a ridge regression of each target on all the others."""

from collections.abc import Callable, Iterator

import numpy as np
import scipy.sparse as sp

from graphprobe.data import Adjacency
from graphprobe.data.blocks import in_threads
from graphprobe.features.links.clues import Clue, Table, columns_of

# Times the geometric mean of the degrees at a typical link's two ends. Tastes want the first, and cliques the second.
_PENALTIES = {"smooth": 3, "sharp": 0.1}
_MOST_STEPS = 2**29  # of the Gram matrix
_LEAST_DEGREE = 4  # of a target that is worth a regression


def ease_clues(choices: Adjacency, chosen_by: Adjacency, side: int) -> Iterator[Clue]:
    """The inverse is taken over the sources if they are few. Otherwise at most `side` popular targets count."""
    sources, targets = np.flatnonzero(choices.degrees), np.flatnonzero(chosen_by.degrees)
    typical = [float(each.degrees @ each.degrees) / len(each.indices) for each in (choices, chosen_by)]
    unit, count = np.sqrt(typical[0] * typical[1]), int(np.sum(chosen_by.degrees >= _LEAST_DEGREE))
    over_sources = len(sources) < min(side, len(targets), 2 * count)
    if not over_sources:
        targets = np.sort(targets[np.argsort(-chosen_by.degrees[targets], kind="stable")[: np.clip(count, 2, side)]])
    chosen = sp.csr_array(choices.matrix[:, targets])
    stride = 1 if over_sources else 1 + int(typical[0] * chosen.nnz) // _MOST_STEPS  # of many sources, a sample will do
    own = chosen[sources[::stride]]
    gram = (own @ own.T if over_sources else own.T @ own).toarray()

    def scorer(times: float) -> Callable[[np.ndarray], np.ndarray]:
        inverse = _inverse(gram, penalty := times * unit / np.sqrt(stride))
        if not over_sources:
            inverse /= -inverse.diagonal()
            np.fill_diagonal(inverse, 0)
            return lambda some: chosen[some] @ inverse
        columns = sp.csr_array(own.T)
        blocks = (columns[start : start + 512] for start in range(0, len(targets), 512))
        explained = np.concatenate([block.multiply(block @ inverse).sum(axis=1) for block in blocks])
        columns.data *= (-penalty / (1 - explained).clip(1e-3)).repeat(np.diff(columns.indptr))
        places = np.searchsorted(sources, np.arange(choices.num_nodes)).clip(max=len(sources) - 1)
        return lambda some: (columns @ (inverse[places[some]].T * (choices.degrees[some] > 0))).T

    for name, scores in zip(_PENALTIES, in_threads(scorer, list(_PENALTIES.values())), strict=True):
        columns = columns_of({name: "paths"}, "EASE: ")
        yield Table(columns, targets.astype(np.int32), choices.num_nodes, scores, name == "smooth")


def _inverse(gram: np.ndarray, penalty: float) -> np.ndarray:
    """Of gram + penalty I, in float32."""
    from scipy.linalg import lapack

    # On a sparse graph, far entries would decay into denormal numbers, which are many times slower.
    raised = np.asfortranarray(gram + np.float32(1e-5))
    raised[np.diag_indices(len(gram))] += penalty + 1e-5 * gram.diagonal().max()
    half = lapack.spotri(lapack.spotrf(raised, overwrite_a=True)[0], overwrite_c=True)[0]
    whole = np.add(half.T, half, order="C")
    np.fill_diagonal(whole, half.diagonal())
    return whole
