"""Small tables of accounts and payments, with a known signal."""

import numpy as np
import pandas as pd


def accounts(count=600, seed=0, shift=1.0, alike=0.85, prefix="a"):
    """Edges and nodes. The label shows in `risk`, and in the labels of a node's neighbours."""
    random = np.random.default_rng(seed)
    label, ids = random.integers(2, size=count), np.array([f"{prefix}{number}" for number in range(count)])
    source, target = random.integers(count, size=(2, 8 * count))
    kept = random.random(len(source)) < np.where(label[source] == label[target], alike, 1 - alike)
    amount = random.lognormal(size=kept.sum()).round(2)
    edges = pd.DataFrame({"source": ids[source[kept]], "target": ids[target[kept]], "amount": amount})
    columns = {
        "id": ids,
        "risk": (random.normal(size=count) + shift * label).round(3),
        "plan": random.choice(["basic", "gold", "trial"], count),
        "label": np.array(["stays", "leaves"])[label],
        "split": random.choice(["train", "val", "test"], count, p=[0.6, 0.2, 0.2]),
    }
    return edges, pd.DataFrame(columns)


def among(edges, nodes):
    return edges[edges.source.isin(nodes.id) & edges.target.isin(nodes.id)]
