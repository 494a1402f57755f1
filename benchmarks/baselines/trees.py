"""Graph features made by hand with SciPy and pandas, and one LightGBM fit, on the tables of payments.py.

    python benchmarks/baselines/trees.py FOLDER

Prints one JSON line. Its seconds leave out reading the files and numbering the ids.
"""

import json
import sys
import time
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.metrics import roc_auc_score

FOLDS = 10


def by_hand(edges, nodes, train):
    """Along six paths: the degree, the means of features and degrees, and cross-fitted shares of the labels."""
    count, x = len(nodes), nodes.filter(regex=r"f\d").to_numpy(np.float32)
    forward = sp.csr_array((np.ones(len(edges), np.float32), (edges.source, edges.target)), shape=(count, count))
    simple = ((forward + forward.T) > 0).astype(np.float32)
    answers, fold = np.c_[np.eye(2)[nodes.label], np.ones(count)], np.full(count, -1)
    fold[train] = np.random.default_rng(0).permutation(len(train)) % FOLDS
    columns = [x]
    for path in [simple], [simple, simple], [forward], [forward.T], [forward, forward.T], [forward.T, forward]:
        steps = [sp.diags_array(1 / each.sum(1).clip(1)) @ each for each in path]
        shares = np.zeros_like(answers)
        for left_out in range(-1, FOLDS):
            spread = answers * ((fold >= 0) & (fold != left_out))[:, None]
            shares[fold == left_out] = along(steps, spread)[fold == left_out]
        columns += [path[0].sum(1)[:, None], along(steps, np.c_[x, np.log1p(path[-1].sum(0))])]
        columns.append(shares[:, :-1] / np.where(shares[:, -1:] > 0, shares[:, -1:], np.nan))
    for end in edges.source, edges.target:
        columns.append(edges.amount.groupby(end).agg(["size", "mean", "std", "min", "max", "sum"]).reindex(nodes.index))
    return np.hstack(columns, dtype=np.float32)


def along(steps, values):
    for step in reversed(steps):
        values = step @ values
    return values


def with_lightgbm(x, y, val_x, val_y):
    model = lightgbm.LGBMClassifier(
        n_estimators=1000, learning_rate=0.05, num_leaves=15, colsample_bytree=0.3, verbose=-1
    )
    return model.fit(x, y, eval_set=[(val_x, val_y)], callbacks=[lightgbm.early_stopping(50, verbose=False)])


def baseline(folder):
    edges, nodes = pd.read_parquet(folder / "edges"), pd.read_parquet(folder / "nodes.parquet")
    ids = pd.Index(nodes.id)
    edges = edges.assign(source=ids.get_indexer(edges.source), target=ids.get_indexer(edges.target))
    train, val, test = (np.flatnonzero(nodes.split == part) for part in ("train", "val", "test"))
    y, started = nodes.label.to_numpy(), time.perf_counter()
    x = by_hand(edges, nodes, train)
    features = time.perf_counter() - started
    area = roc_auc_score(y[test], with_lightgbm(x[train], y[train], x[val], y[val]).predict_proba(x[test])[:, 1])
    return {"columns": x.shape[1], "features": features, "whole": time.perf_counter() - started, "test": area}


if __name__ == "__main__":
    print(json.dumps(baseline(Path(sys.argv[1]))))
