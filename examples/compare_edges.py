"""A table has no edges until you draw them. Which way of linking these made-up accounts helps to find fraud?"""

import numpy as np
import pandas as pd

import graphprobe as gp

random = np.random.default_rng(0)
device = random.integers(300, size=1500)
fraud = random.random(1500) < np.where(device < 60, 0.8, 0.05)
accounts = pd.DataFrame(
    {
        "id": [f"account-{number}" for number in range(1500)],
        "device": device,
        "postcode": random.integers(300, size=1500),
        "spend": random.lognormal(5 + 0.4 * fraud),
        "label": np.where(fraud, "fraud", "honest"),
    }
)


def sharing(column):
    pairs = accounts.merge(accounts, on=column)
    edges = pd.DataFrame({"source": pairs["id_x"], "target": pairs["id_y"]})
    return gp.load(edges, nodes=accounts[["id", "spend", "label"]])


print(gp.report({f"same {column}": sharing(column) for column in ("postcode", "device")}))
