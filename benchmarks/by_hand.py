"""What we write by hand, beside the library call that could take its place.

python benchmarks/by_hand.py
"""

import timeit

import numpy as np
import scipy.sparse as sp
from measure import header, row
from shapes import dense, plain
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, mutual_info_score
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

import graphprobe as gp
from graphprobe.compute import kmeans, linalg, operators
from graphprobe.compute.machines import open_backend
from graphprobe.diagnostics.score.information import Target
from graphprobe.features.stacking import stack
from graphprobe.tasks import metrics
from graphprobe.tasks.edge_splits import split_edges
from graphprobe.tasks.negatives import is_edge

random = np.random.default_rng(0)
arrays = plain(random, 10)
graph = gp.Graph.from_edges(arrays["edge_index"], labels=arrays["y"])
nodes, a = graph.num_nodes, graph.simple.matrix
block = random.standard_normal((nodes, 128), np.float32) + np.tile(arrays["x"], 4)
groups, pairs = random.integers(32, size=nodes), random.integers(nodes, size=(200_000, 2))


def numpy_walks():
    def step(at):
        return a.indices[a.indptr[at] + random.integers(graph.degrees[at])]

    starts = np.repeat(np.flatnonzero(graph.degrees), 200)
    first = step(starts)
    return sp.csr_array((np.ones(2 * len(starts), np.float32), (np.r_[starts, starts], np.r_[first, step(first)])))


def numpy_split():
    train = random.permutation(graph.edges())[: int(0.7 * graph.num_edges)]
    half = sp.csr_array((np.ones(len(train), np.float32), train.T), a.shape)
    return half + half.T


def sklearn_stacking():
    model = LogisticRegression(solver="newton-cholesky", warm_start=True)
    for kept in (np.arange(nodes) % 4 != fold for fold in range(-1, 4)):
        model.fit(block[kept, :17], linked[kept])


def our_product(backend):
    return backend.product(backend.matrix(operators.unweighted(graph.simple)), backend.rows(block))


def our_svd(backend):
    matrix = backend.matrix(operators.unweighted(graph.simple))
    return linalg.svd(backend, linalg.sparse_operator(backend, matrix, matrix), 128, 2, 0)


def our_pairs(backend):
    return backend.pair_dots(backend.rows(block), backend.rows(block), pairs)


crowded = gp.Graph.from_edges(dense(random, 10)["edge_index"])
few = pairs[:50_000] % crowded.num_nodes
scores = random.random((10_000, 200), np.float32)
truth = random.random(scores.shape) < scores / 50
linked = arrays["x"][:, 0] > 0
target = Target(graph.labels)
CASES = {
    "sparse product": (our_product, lambda: a @ block),
    "products of sampled pairs": (our_pairs, lambda: np.einsum("ij,ij->i", block[pairs[:, 0]], block[pairs[:, 1]])),
    "walk counts": (lambda backend: backend.walk_counts(graph.simple, 200, 2, 0), numpy_walks),
    "randomized SVD": (our_svd, lambda: randomized_svd(a, 128, n_iter=2, random_state=0)),
    "k-means": (
        lambda backend: kmeans.cluster_directions(backend, backend.rows(block), 32, 0),
        lambda: KMeans(32, n_init=1, random_state=0).fit(normalize(block)),
    ),
    "48 shuffles": (
        lambda backend: target._entropies(groups.astype(np.int32), 48, 0),
        lambda: [mutual_info_score(random.permutation(groups), arrays["y"]) for _ in range(48)],
    ),
    "average precision, 200 labels": (
        lambda backend: metrics.node_score("macro_ap", truth, scores),
        lambda: average_precision_score(truth, scores),
    ),
    "stacking of pairs, five fits": (lambda backend: stack(block[:, :17], linked), sklearn_stacking),
    "edge split": (lambda backend: split_edges(backend, graph, 0), numpy_split),
    "edge look-up": (lambda backend: is_edge(graph.simple, pairs), lambda: a[pairs[:, 0], pairs[:, 1]]),
    "edge look-up, dense graph": (lambda backend: is_edge(crowded.simple, few), lambda: crowded.simple.matrix[*few.T]),
}

header("piece", "times as fast as the library")
for name, (ours, theirs) in CASES.items():
    with open_backend() as backend:
        seconds = min(timeit.repeat(lambda: ours(backend), number=1, repeat=3))  # noqa: B023
    row(name, f"{min(timeit.repeat(theirs, number=1, repeat=2)) / seconds:.1f}")
