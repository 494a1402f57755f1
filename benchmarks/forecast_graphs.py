"""Write the graphs on which the forecast is developed: public graphs perturbed or relabelled, and generated ones.

python benchmarks/forecast_graphs.py DATA OUT
"""

import argparse
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse as sp
from scipy.sparse.csgraph import breadth_first_order

SPLITS = 6


def public(data, name):
    arrays = np.load(data / "graphs" / f"{name}.npz")
    edges = arrays["edge_index"].T
    return {"edges": edges[edges[:, 0] < edges[:, 1]], "x": arrays.get("x"), "y": arrays["y"]}


def adjacency(edges, nodes):
    half = sp.csr_array((np.ones(len(edges)), edges.T), shape=(nodes, nodes))
    return half + half.T


def induced(graph, kept):
    place = np.full(len(graph["y"]), -1)
    place[kept] = np.arange(len(kept))
    edges = place[graph["edges"]]
    return {"edges": edges[(edges >= 0).all(axis=1)], "x": graph["x"][kept], "y": graph["y"][kept]}


def crawled(graph, size, random):
    """What a crawl from a random node finds first."""
    matrix, found = adjacency(graph["edges"], len(graph["y"])), []
    while len(found) < size:
        found = breadth_first_order(matrix, random.integers(matrix.shape[0]), return_predecessors=False)
    return induced(graph, found[:size])


def sampled(graph, size, random):
    return induced(graph, random.choice(len(graph["y"]), size, replace=False))


def rewired(graph, share, random):
    edges = graph["edges"].copy()
    moved = random.random(len(edges)) < share
    edges[moved] = random.integers(len(graph["y"]), size=(moved.sum(), 2))
    return graph | {"edges": edges}


def thinned(graph, share, random):
    return graph | {"x": graph["x"][:, random.random(graph["x"].shape[1]) < share]}


def blocks(groups, degree, inside, random, weights=None):
    """Degree-corrected blocks: an edge stays in its group with probability `inside`."""
    nodes = len(groups)
    weights = random.pareto(2.0, nodes) + 0.3 if weights is None else weights
    order = np.argsort(groups, kind="stable")
    mass, starts = np.r_[0, np.cumsum(weights[order])], np.searchsorted(groups[order], np.arange(groups.max() + 2))
    source = random.choice(nodes, int(degree * nodes / 2), p=weights / weights.sum())
    stays = random.random(len(source)) < inside
    low, high = np.where(stays, starts[groups[source]], 0), np.where(stays, starts[groups[source] + 1], nodes)
    return np.column_stack([source, order[np.searchsorted(mass, random.uniform(mass[low], mass[high])) - 1]])


def words(topics, width, length, focus, random):
    """Bags of words with Zipf frequencies, of which a share `focus` comes from the node's topic."""
    common = 1 / (np.arange(width) + 10.0)
    own = common * random.gamma(0.15, size=(topics.max() + 1, width))
    odds = (1 - focus) * common / common.sum() + focus * own / own.sum(axis=1, keepdims=True)
    return (random.random((len(topics), width), np.float32) < length * odds[topics]).astype(np.uint8)


def social(nodes, width, degree, classes, by_group, by_degree, by_taste, random):
    """Labels follow the community, the degree and a taste that shows in the features."""
    groups, weights = random.integers(30, size=nodes), random.pareto(1.8, nodes) + 0.2
    tastes = np.where(random.random(nodes) < 0.4, groups % 12, random.integers(12, size=nodes))
    odds = by_group * random.normal(size=(30, classes))[groups] + by_taste * random.normal(size=(12, classes))[tastes]
    odds += by_degree * np.outer(np.log(weights), np.linspace(-0.5, 0.5, classes))
    y = (odds + random.gumbel(size=odds.shape)).argmax(axis=1)
    return {"edges": blocks(groups, degree, 0.5, random, weights), "x": words(tastes, width, 20, 0.4, random), "y": y}


def campus(nodes, degree, by_dorm, random):
    """One-hot attributes, one of them with many rare values; friends share a dorm, a year or the label."""
    columns = [random.choice(size, nodes, p=random.dirichlet(np.ones(size))) for size in (35, 6, 40, nodes // 2)]
    odds = by_dorm * random.normal(size=35)[columns[0]] + 0.6 * random.normal(size=40)[columns[2]]
    y = (odds + random.logistic(size=nodes) > 0).astype(int)
    weights = random.gamma(2, size=nodes)
    ties = [(columns[0], 0.6), (columns[1], 0.8), (random.integers(nodes // 40, size=nodes) * 2 + y, 0.25)]
    edges = np.concatenate([blocks(groups, degree / 3, inside, random, weights) for groups, inside in ties])
    return {"edges": edges, "x": np.hstack([np.eye(c.max() + 1, dtype=np.uint8)[c] for c in columns]), "y": y}


def web(nodes, focus, inside, random):
    """A small site: wordy pages, a few hubs, and links that mostly join unlike pages."""
    y = random.choice(5, nodes, p=[0.45, 0.22, 0.15, 0.12, 0.06])
    edges = blocks(y, 3.4, inside, random, (random.pareto(1.2, nodes) + 0.2) * (1 + 3 * (y == 2)))
    return {"edges": edges, "x": words(y, 1700, 90, focus, random), "y": y}


def gaussian(nodes, width, classes, degree, inside, signal, modes, random):
    """Dense features; with several `modes` a class is no single blob, and a linear model falls short."""
    y = random.integers(classes, size=nodes)
    centres = random.normal(size=(classes, modes, width)) * signal / np.sqrt(width)
    x = centres[y, random.integers(modes, size=nodes)] + random.normal(size=(nodes, width))
    return {"edges": blocks(y, degree, inside, random), "x": (x / x.std(axis=0)).astype(np.float16), "y": y}


def commonest(values, count):
    """The `count` commonest values as classes; 0 and the rest are unlabelled."""
    kept = pd.Series(values[values > 0]).value_counts().index[:count]
    return kept.get_indexer(values)


def facebook(data, column, count):
    arrays = scipy.io.loadmat(data / "as-published" / "mat" / "Reed98.mat")
    info = arrays["local_info"].astype(int)
    others = [np.unique(info[:, c], return_inverse=True)[1] for c in range(info.shape[1]) if c != column]
    x = np.hstack([np.eye(c.max() + 1, dtype=np.uint8)[c] for c in others])
    return {"edges": np.column_stack(sp.triu(arrays["A"]).nonzero()), "x": x, "y": commonest(info[:, column], count)}


def twitch(data, column, count):
    table = pd.read_csv(next((data / "as-published" / "twitch-ptbr").glob("*target*"))).sort_values("new_id")
    return public(data, "twitch_ptbr") | {"y": pd.qcut(table[column], count, labels=False).to_numpy()}


def one_label(graph, rank):
    return graph | {"y": graph["y"][:, np.argsort(-graph["y"].sum(axis=0))[rank]].astype(int)}


def recipes(data):
    """(name, function, arguments). The part of a name before the first dash is the family."""
    changes = {
        "cora": "crawled 200, crawled 800, rewired .3, rewired .6, rewired 1, thinned .1, train .05, train .2",
        "citeseer": "crawled 250, sampled 2000, rewired .4, thinned .15, train .04",
        "actor": "crawled 200, crawled 2500, train .1",
        "chameleon": "crawled 250, sampled 1200, rewired .4, train .15",
        "chameleon_filtered": "rewired 1, sampled 400",
        "squirrel": "sampled 2200, train .1",
        "squirrel_filtered": "sampled 1000, rewired .5",
        "texas": "train .6, rewired 1, rewired .4, thinned .3, sampled 150",
        "twitch_ptbr": "sampled 900, rewired .5, rewired 1, train .15",
        "reed98": "rewired .5, train .6",
        "minesweeper": "crawled 2500, rewired .5, train .05",
        "tolokers": "sampled 3000, sampled 6000, train .1",
    }
    perturb = {"crawled": crawled, "sampled": sampled, "rewired": rewired, "thinned": thinned}
    perturb["train"] = lambda graph, share, random: graph | {"train": share}
    for name, listed in changes.items():
        graph = public(data, name)
        for kind, amount in (change.split() for change in listed.split(", ")):
            yield f"{name}-{kind}{amount}", perturb[kind], (graph, float(amount) if float(amount) <= 1 else int(amount))
    relabelled = {
        "reed98-year": facebook(data, 5, 6),
        "reed98-dorm": facebook(data, 4, 8),
        "reed98-major": facebook(data, 2, 6),
        "twitch_ptbr-views": twitch(data, "views", 2),
        "twitch_ptbr-days": twitch(data, "days", 2),
        "twitch_ptbr-days4": twitch(data, "days", 4),
        **{f"{name}-label{rank}": one_label(public(data, name), rank) for name in ("humloc", "pcg") for rank in (0, 1)},
    }
    for name, graph in relabelled.items():
        yield name, lambda graph, random: graph, (graph,)
    generated = {
        social: [
            (4400, 2200, 17, 2, 0.15, 0.15, 0.1),
            (4600, 2100, 25, 2, 0.3, 0.6, 0.3),
            (7000, 2500, 10, 2, 0.3, 0.3, 0.5),
            (2500, 2500, 30, 2, 0.1, 0.0, 0.8),
            (3000, 4000, 15, 2, 1.0, 0.3, 0.5),
            (7600, 6000, 8, 12, 2.5, 0.0, 1.5),
            (2200, 3000, 12, 4, 2.0, 0.5, 2.0),
            (12000, 4000, 15, 4, 3.0, 0.0, 2.0),
        ],
        campus: [(2200, 80, 1.0), (5000, 70, 0.7), (2400, 30, 2.0), (1200, 50, 0.5)],
        web: [(183, 0.3, 0.0), (250, 0.4, 0.0), (200, 0.2, 0.0), (250, 0.25, 0.5), (180, 0.5, 0.2)],
        gaussian: [
            (3000, 32, 4, 10, 0.5, 1.2, 1),
            (3000, 16, 2, 8, 0.0, 2.5, 4),
            (8000, 16, 3, 6, 0.3, 3.0, 6),
            (10000, 128, 20, 14, 0.5, 2.3, 1),
            (2000, 500, 5, 6, 0.3, 2.5, 1),
            (6000, 64, 5, 20, 0.0, 2.0, 1),
            (300, 8, 3, 6, 0.6, 1.5, 2),
            (5000, 50, 2, 30, 0.15, 0.6, 1),
        ],
    }
    for function, cases in generated.items():
        for number, arguments in enumerate(cases):
            yield f"{function.__name__}-{number}", function, arguments


def save(path, graph, random):
    y, train = graph["y"], graph.get("train", 0.6)
    ranks = np.argsort(random.random((len(y), SPLITS)), axis=0) / len(y)
    known, edges = (y >= 0)[:, None], graph["edges"]
    np.savez_compressed(
        path,
        edge_index=edges[edges[:, 0] != edges[:, 1]].T.astype(np.int32),
        x=graph["x"],
        y=y,
        train_mask=known & (ranks < train),
        val_mask=known & (ranks >= train) & (ranks < train + 0.2),
        test_mask=known & (ranks >= train + 0.2),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    for name, function, arguments in recipes(given.data):
        random = np.random.default_rng(zlib.crc32(name.encode()))
        save(given.out / f"{name}.npz", function(*arguments, random), random)
