"""Fit on this month's accounts, keep the model, and score next month's, some of which are new."""

import numpy as np
import pandas as pd

import graphprobe as gp

random = np.random.default_rng(0)
churned = random.random(800) < 0.3
caller, callee = random.integers(800, size=(2, 9000))
kept = (churned[caller] == churned[callee]) | (random.random(9000) < 0.15)  # like calls like
calls = pd.DataFrame({"source": caller[kept], "target": callee[kept]})
accounts = pd.DataFrame({"id": range(800), "spend": random.normal(50 - 5 * churned, 10)})

this_month = gp.load(calls[calls.max(axis=1) < 600], nodes=accounts.assign(label=churned.astype(int))[:600])
print("Table alone:", gp.fit(this_month, "trees", no_graph=True).headline())
print(gp.fit(this_month, "trees", save="churn.model"))

scores = gp.predict("churn.model", calls, nodes=accounts).to_frame().set_index("id")
print(f"Right on {np.mean(scores.predicted.loc[range(600, 800)] == churned[600:]):.0%} of the new accounts.")
