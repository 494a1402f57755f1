"""The data sets on which the forecast is judged: generated ones, and public ones if GRAPHPROBE_DATA names their folder.

Those of `SET_ASIDE` play no part in choosing the method. They are for one look at the end.
"""

import os
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

import graphprobe as gp

SET_ASIDE = ("amazon_photo", "citeseer", "films", "pcg", "reviewers", "squirrel", "squirrel_filtered")
SET_ASIDE += ("campus", "payments_faint")
GRAPHS = ["cora", "twitch_ptbr", "humloc", "actor", "minesweeper", "blogcatalog_words", "tolokers", "dblp"]
GRAPHS += ["citeseer", "pcg", "squirrel_filtered", "squirrel", "amazon_photo"]
TABLES = {
    "counties": {"label_column": "margin"},
    "twitch_ptbr_views": {"label_column": "log_views"},
    "chameleon_directed": {"label_column": "label"},
    "acm": {"label_column": "label"},
    "reviewers": {"label_column": "spammer"},
    "films": {"label_column": "rating", "link_by": "director,lead_actor"},
}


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
    return gp.Graph.from_edges(
        blocks(groups, degree, 0.5, random, weights), words(tastes, width, 20, 0.4, random), y, directed=False
    )


def campus(nodes, degree, by_dorm, random):
    """One-hot attributes, one of them with many rare values; friends share a dorm, a year or the label."""
    columns = [random.choice(size, nodes, p=random.dirichlet(np.ones(size))) for size in (35, 6, 40, nodes // 2)]
    odds = by_dorm * random.normal(size=35)[columns[0]] + 0.6 * random.normal(size=40)[columns[2]]
    y = (odds + random.logistic(size=nodes) > 0).astype(int)
    weights = random.gamma(2, size=nodes)
    ties = [(columns[0], 0.6), (columns[1], 0.8), (random.integers(nodes // 40, size=nodes) * 2 + y, 0.25)]
    edges = np.concatenate([blocks(groups, degree / 3, inside, random, weights) for groups, inside in ties])
    return gp.Graph.from_edges(
        edges, np.hstack([np.eye(c.max() + 1, dtype=np.uint8)[c] for c in columns]), y, directed=False
    )


def gaussian(nodes, width, classes, degree, inside, signal, modes, random):
    """Dense features; with several `modes` a class is no single blob, and a linear model falls short."""
    y = random.integers(classes, size=nodes)
    centres = random.normal(size=(classes, modes, width)) * signal / np.sqrt(width)
    x = centres[y, random.integers(modes, size=nodes)] + random.normal(size=(nodes, width))
    return gp.Graph.from_edges(blocks(y, degree, inside, random), x, y)


def payments(nodes, rows, strength, random):
    """Accounts with skewed columns. Fraud shows in shared devices, in large payments, and in who pays whom."""
    y = (random.random(nodes) < 0.1).astype(int)
    table = pd.DataFrame(random.normal(size=(nodes, 8))).add_prefix("f")
    table = table.assign(age=np.exp(random.normal(size=nodes) - 0.6 * y), logins=random.poisson(3 + 2 * y), label=y)
    table.loc[random.random(nodes) < 0.1 + 0.2 * y, "f0"] = np.nan
    fame = random.pareto(2, nodes) + 1
    payer, payee = random.choice(nodes, (2, rows), p=fame / fame.sum())
    turned = (y[payer] > y[payee]) & (random.random(rows) < 0.4 * strength)
    paid = {"source": np.where(turned, payee, payer), "target": np.where(turned, payer, payee)}
    paid["amount"] = np.exp(random.normal(3 + 0.5 * strength * y[paid["target"]])).round(2)
    shared = {"device": blocks(y, 2, 0.3 * strength, random), "address": blocks(y, 3, 0, random)}
    further = {name: pd.DataFrame(ends, columns=["source", "target"]) for name, ends in shared.items()}
    return gp.load(pd.DataFrame(paid), edges=further, nodes=table.rename_axis("id").reset_index())


def regions(nodes, random):
    """A number that follows a node's own columns, in steps and products, and its region."""
    region, x = random.integers(nodes // 60, size=nodes), random.normal(size=(nodes, 12))
    y = x[:, 0] * x[:, 1] + 2 * (x[:, 2] > 0.5) + np.sin(2 * x[:, 3]) + 0.8 * random.normal(size=nodes)[region]
    return gp.Graph.from_edges(blocks(region, 8, 0.6, random), x, y + 0.7 * random.normal(size=nodes), directed=False)


GENERATED = {
    "payments": (payments, 8000, 40_000, 1),
    "blobs": (gaussian, 3000, 16, 2, 8, 0.0, 2.5, 4),
    "social": (social, 3000, 2000, 15, 4, 1.5, 0.3, 1.2),
    "regions": (regions, 30_000),
    "campus": (campus, 2400, 30, 2.0),
    "payments_faint": (payments, 20_000, 60_000, 0.4),
}


def names(set_aside=False):
    public = [*TABLES, *GRAPHS] if "GRAPHPROBE_DATA" in os.environ else []
    return [name for name in [*GENERATED, *public] if (name in SET_ASIDE) == set_aside]


def data_set(name):
    if name in GENERATED:
        make, *arguments = GENERATED[name]
        return make(*arguments, np.random.default_rng(zlib.crc32(name.encode())))
    folder = Path(os.environ["GRAPHPROBE_DATA"])
    if name in TABLES:
        return gp.load(folder / "tables" / name, **TABLES[name])
    return gp.load(folder / "graphs" / f"{name}.npz")
