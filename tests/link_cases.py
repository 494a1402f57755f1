"""Small tables of links whose right answer is known."""

import numpy as np
import pandas as pd


def random_two_sides(seed, users=400, items=60, rows=2500):
    random = np.random.default_rng(seed)
    return pd.DataFrame({"user": random.integers(users, size=rows), "item": users + random.integers(items, size=rows)})


def tastes(seed, users=300, items=200, rows=4000, groups=8):
    """Nine choices in ten fall in the user's own group of items."""
    random = np.random.default_rng(seed)
    user = random.integers(users, size=rows)
    group = np.where(random.random(rows) < 0.9, user % groups, random.integers(groups, size=rows))
    item = group + groups * random.integers(items // groups, size=rows)
    return pd.DataFrame({"user": [f"u{each}" for each in user], "item": [f"i{each}" for each in item]})


def messages(seed, nodes=300, rows=4000):
    """Directed and timed. People write within their circle, and half the rows repeat an earlier one."""
    random = np.random.default_rng(seed)
    source = random.integers(nodes, size=rows)
    pairs = np.column_stack([source, (source + random.choice([*range(-15, 0), *range(1, 16)], rows)) % nodes])
    for row in np.flatnonzero(random.random(rows) < 0.5)[1:]:
        pairs[row] = pairs[random.integers(row)]
    return pd.DataFrame({"source": pairs[:, 0], "target": pairs[:, 1], "time": np.arange(rows)})


def popularity_only(seed, nodes=1000, rows=6000):
    random = np.random.default_rng(seed)
    fame = random.pareto(2, nodes) + 1
    return pd.DataFrame(random.choice(nodes, (rows, 2), p=fame / fame.sum()), columns=["source", "target"])


def disjoint_pairs(seed, nodes=2000):
    return pd.DataFrame(np.random.default_rng(seed).permutation(nodes).reshape(-1, 2), columns=["source", "target"])


def bought_like_friends(seed, users=400, items=400):
    """Each user buys three items, too few to show their circle. Their friends show it."""
    random = np.random.default_rng(seed)
    buyer, friend = np.arange(users).repeat(3), np.arange(users).repeat(8)
    item, other = (own % 20 + 20 * random.integers(20, size=len(own)) for own in (buyer, friend))
    buys = pd.DataFrame({"source": [f"u{each}" for each in buyer], "target": [f"i{each}" for each in item]})
    knows = pd.DataFrame({"source": [f"u{each}" for each in friend], "target": [f"u{each}" for each in other]})
    return buys, knows
