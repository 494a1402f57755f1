"""Time the label diagnostics against their peers, with the graph already loaded.

    python benchmarks/labels.py [GRAPH ...]

A graph is as in inputs.py. On single-label graphs, the seven homophily measures are
set against PyTorch Geometric's three. Every command is also set against one SciPy product of the adjacency matrix with
the dense label matrix. Each time is the best of a few runs.
"""

import argparse
import timeit
from functools import partial

import numpy as np
from inputs import locate

import graphprobe as gp


def best(job, budget=2.0):
    """The shortest of up to 20 runs that take about `budget` seconds, after one that loads what the job needs."""
    first = timeit.timeit(job, number=1)
    return min(timeit.repeat(job, number=1, repeat=int(np.clip(budget / first, 2, 20))))


def geometric_seconds(graph):
    import torch
    from torch_geometric.utils import homophily

    sources = np.repeat(np.arange(graph.num_nodes), graph.degrees)
    edges, classes = (
        torch.from_numpy(np.stack([sources, graph.simple.indices])),
        torch.tensor(graph.labels.codes).long(),
    )
    return best(lambda: [homophily(edges, classes, method=name) for name in ("edge", "node", "edge_insensitive")])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("graphs", nargs="*", default=["arxiv", "proteins"])
    arguments = parser.parse_args()
    print("| Graph | Command | Seconds | In SciPy products | Of PyTorch Geometric's time |")
    print("| --- | --- | ---: | ---: | ---: |")
    for path in map(locate, arguments.graphs):
        graph = gp.load(path)
        product = best(partial(graph.simple.matrix.dot, graph.labels.matrix.toarray()))
        for command in ("homophily", "ccns", "labels", "influence"):
            seconds = best(partial(getattr(gp, command), graph))
            has_peer = command == "homophily" and not graph.labels.multilabel
            share = f"{seconds / geometric_seconds(graph):.2f}" if has_peer else ""
            print(f"| {path.stem} | {command} | {seconds:.4f} | {seconds / product:.2f} | {share} |", flush=True)


if __name__ == "__main__":
    main()
