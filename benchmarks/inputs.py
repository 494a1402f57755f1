"""The graphs that benchmarks run on. A graph is a path, a name in `$GRAPHPROBE_DATA/graphs`, or a generated one.

    python benchmarks/inputs.py NAME OUT.npz

NAME is one of `GENERATED`. It may end in a scale: `arxiv*10` has ten times the nodes and edges, `arxiv*0.1` a tenth.
"""

import atexit
import os
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
from shapes import SHAPES

import graphprobe as gp


def communities(random, scale, nodes, edges, features, classes, labels_per_node=0):
    """Heavy-tailed degrees. An edge stays in its community of 200 (45%), in its class (20%), or goes anywhere."""
    nodes, edges = round(nodes * scale), round(edges * scale)
    y = np.sort(random.choice(classes, nodes, p=random.dirichlet(np.full(classes, 2.0))))
    mass = np.r_[0, np.cumsum(np.minimum(random.pareto(1.8, nodes) + 1, nodes**0.5))]
    class_start = np.searchsorted(y, np.arange(classes + 1))
    number = random.permutation(nodes)  # so that memory access is as scattered as in real data

    def draw(low, high):
        return np.minimum(np.searchsorted(mass, random.uniform(mass[low], mass[high]), "right") - 1, nodes - 1)

    source = np.sort(draw(np.zeros(edges, int), np.full(edges, nodes)))
    reach, start = random.random(edges), source // 200 * 200
    near = [reach < 0.45, reach < 0.65]
    low = np.select(near, [start, class_start[y[source]]], 0)
    high = np.select(near, [np.minimum(start + 200, nodes), class_start[y[source] + 1]], nodes)
    ends, y = number[np.stack([source, draw(low, high)])], y[np.argsort(number)]
    x = random.standard_normal((nodes, features), np.float32)
    x += 0.2 * random.standard_normal((classes, features), np.float32)[y]
    if labels_per_node:  # each class favours its own few labels
        odds = random.dirichlet(np.full(classes, 0.5), classes) * labels_per_node
        y = (random.random((nodes, classes), np.float32) < odds[y]).astype(np.int8)
    return {"edge_index": ends, "x": x, "y": y}


# The first three have the sizes of ogbn-arxiv, ogbn-products and ogbn-proteins (with a quarter of its edges).
GENERATED = {
    "arxiv": partial(communities, nodes=170_000, edges=1_200_000, features=128, classes=40),
    "products": partial(communities, nodes=2_400_000, edges=62_000_000, features=100, classes=47),
    "proteins": partial(communities, nodes=130_000, edges=10_000_000, features=8, classes=112, labels_per_node=13),
    "small": partial(communities, nodes=3000, edges=12_000, features=200, classes=6),
    **{name: lambda random, scale, shape=shape: shape(random, 10 * scale) for name, shape in SHAPES.items()},
}


def write(name, path):
    """With each edge once, lower end first, as the baselines expect."""
    name, _, scale = name.partition("*")
    arrays = GENERATED[name](np.random.default_rng(0), float(scale or 1))
    edges = gp.Graph.from_edges(arrays["edge_index"], num_nodes=len(arrays["y"]), directed=False).edges()
    np.savez(path, **arrays | {"edge_index": edges.T.astype(np.int64)})


def public_folder():
    """The folder that prepare_public.py fills, if there is one."""
    return Path(os.environ["GRAPHPROBE_DATA"]) if os.environ.get("GRAPHPROBE_DATA") else None


@cache
def scratch():
    folder = tempfile.TemporaryDirectory()
    atexit.register(folder.cleanup)
    return Path(folder.name)


@cache
def locate(graph):
    """The path of a graph. A generated one is written by another process, as a child inherits its parent's peak."""
    if os.path.exists(graph) or graph.startswith("example:"):
        return Path(graph)
    if graph.partition("*")[0] in GENERATED:
        subprocess.run([sys.executable, __file__, graph, path := scratch() / f"{graph}.npz"], check=True)
        return path
    if public_folder() and (path := public_folder() / "graphs" / f"{graph}.npz").exists():
        return path
    sys.exit(f"{graph} is no file, is not in $GRAPHPROBE_DATA/graphs, and is none of: {', '.join(GENERATED)}.")


if __name__ == "__main__":
    write(*sys.argv[1:])
