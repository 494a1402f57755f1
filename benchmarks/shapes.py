"""Awkward graphs for timing. `scale` 10 gives ten times the nodes and edges of `scale` 1."""

import numpy as np
import scipy.sparse as sp


def planted(random, nodes, edges, classes=8):
    """Half of the edges stay inside a class, and the features lean towards it."""
    nodes, edges = round(nodes), round(edges)
    y = np.arange(nodes) % classes
    source, target = random.integers(nodes, size=(2, edges))
    target = np.where(random.random(edges) < 0.5, (target // classes * classes + y[source]) % nodes, target)
    x = random.standard_normal((nodes, 32), np.float32) + random.standard_normal((classes, 32), np.float32)[y] / 3
    return {"edge_index": np.stack([source, target]), "x": x, "y": y}


def plain(random, scale):
    return planted(random, 5000 * scale, 40_000 * scale)


def hub(random, scale):
    """One node with a million neighbours, at scale 10."""
    nodes = round(100_000 * scale) + 1
    graph = planted(random, nodes, nodes)
    star = np.stack([np.zeros(nodes - 1, int), np.arange(1, nodes)])
    return graph | {"edge_index": np.hstack([graph["edge_index"], star])}


def isolated(random, scale):
    """Nine nodes in ten have no edge."""
    return planted(random, 20_000 * scale, 0) | {
        "edge_index": planted(random, 2000 * scale, 16_000 * scale)["edge_index"]
    }


def sparse_features(random, scale):
    """50,000 columns, 40 of them set on each node."""
    graph = plain(random, scale)
    nodes = len(graph.pop("x"))
    words = (50_000 * random.random((nodes, 40)) ** 3 + 100 * graph["y"][:, None]).astype(int) % 50_000
    x = sp.csr_array(
        (np.ones(words.size, np.float32), (np.repeat(np.arange(nodes), 40), words.ravel())), (nodes, 50_000)
    )
    return graph | {"x_data": x.data, "x_indices": x.indices, "x_indptr": x.indptr, "x_shape": np.array(x.shape)}


def many_classes(random, scale):
    return planted(random, 5000 * scale, 40_000 * scale, classes=1000)


def many_labels(random, scale):
    """500 labels, about four on each node."""
    graph = planted(random, 5000 * scale, 40_000 * scale, classes=50)
    y = np.zeros((len(graph["y"]), 500), np.int8)
    np.put_along_axis(y, (10 * graph["y"][:, None] + random.integers(20, size=(len(y), 4))) % 500, 1, axis=1)
    return graph | {"y": y}


def few_labelled(random, scale):
    """One node in a hundred has a label."""
    graph = planted(random, 20_000 * scale, 160_000 * scale)
    return graph | {"y": np.where(random.random(len(graph["y"])) < 0.01, graph["y"], -1)}


def dense(random, scale):
    """A quarter of all pairs are edges."""
    nodes = round(1200 * scale**0.5)
    return planted(random, nodes, nodes**2 // 6)


SHAPES = {
    shape.__name__: shape
    for shape in (plain, hub, isolated, sparse_features, many_classes, many_labels, few_labelled, dense)
}
