"""DeepWalk (Perozzi et al., 2014): skip-gram on random walks, then logistic or linear regression."""

from itertools import chain, pairwise

import numpy as np
from gensim.models import Word2Vec

from graphprobe import progress
from graphprobe.compute.machines import open_backend
from graphprobe.compute.walks import paths
from graphprobe.data import Adjacency
from graphprobe.models.context import Context, Fitted
from graphprobe.models.linear_links import fit_pairs
from graphprobe.models.linear_nodes import fit_nodes
from graphprobe.models.node_groups import Group
from graphprobe.tasks import LinkTask, NodeTask

KERNELS = {"node": [paths], "link": [paths]}

_STEPS, _WINDOW, _NEGATIVES = 40, 5, 5
_WALKS = (2, 10)  # from each node: as many in this range as stay within `_MOST_WALKS` in all
_MOST_WALKS = 500_000
_STARTS_AT_ONCE = 4096


def fit_deepwalk(task: NodeTask | LinkTask, context: Context) -> Fitted:
    vectors = walk_embedding(task.graph.simple, context.embedding.dim, task.seed)
    with open_backend(context.options.threads) as backend:
        if isinstance(task, NodeTask):
            return fit_nodes(backend, task, [Group.of("deepwalk", vectors, directions=True)])[0]
        parts, settings = fit_pairs(backend, task, {"deepwalk": vectors}, "none")
        return Fitted(parts["deepwalk"], settings)


def walk_embedding(adjacency: Adjacency, dim: int, seed: int) -> np.ndarray:
    """A vector for each node; zeros for one without edges.

    Skip-gram runs on one thread, since several would race on the vectors and no seed would give a result again.
    """
    vectors, linked = (
        np.zeros((adjacency.num_nodes, dim), np.float32),
        np.flatnonzero(adjacency.degrees).astype(np.int32),
    )
    if not len(linked):
        return vectors
    random = np.random.default_rng([seed, 8])
    model = Word2Vec(
        vector_size=dim,
        window=_WINDOW,
        sg=1,
        negative=_NEGATIVES,
        min_count=0,
        workers=1,
        seed=int(random.integers(2**31)),
    )
    # A long walk visits each node in proportion to its degree, which spares a pass to count the visits.
    model.build_vocab_from_freq(dict(zip(linked.tolist(), adjacency.degrees[linked].tolist(), strict=True)))
    count, batches = int(np.clip(_MOST_WALKS // len(linked), *_WALKS)), -(-len(linked) // _STARTS_AT_ONCE)
    with progress.stage("Walks", count * batches) as advance:
        rates = np.linspace(model.alpha, model.min_alpha, count * batches + 1).tolist()
        rounds = (np.array_split(random.permutation(linked), batches) for _ in range(count))
        # A call for each batch bounds the memory, and lets Ctrl-C in between them.
        for starts, (first, last) in zip(chain.from_iterable(rounds), pairwise(rates), strict=True):
            walk_seed = int(random.integers(2**62))
            walks = paths(adjacency.indptr, adjacency.indices, starts, 1, _STEPS, walk_seed)[:, 0].tolist()
            model.train(walks, total_examples=len(walks), epochs=1, start_alpha=first, end_alpha=last)
            advance()
    vectors[model.wv.index_to_key] = model.wv.vectors
    return vectors
