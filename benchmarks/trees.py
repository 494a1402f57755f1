"""`features` and `auto` beside hand-made SciPy and pandas features with LightGBM, and the tree libraries side by side.

python benchmarks/trees.py [ROWS ...]
python benchmarks/trees.py libraries

It needs `pip install lightgbm`. Times leave out reading the files and importing.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import scipy.sparse as sp
from measure import graphprobe, header, measure, row
from sklearn.metrics import roc_auc_score

import graphprobe as gp

FOLDS = 10


def write_payments(folder, rows):
    """Ten payments for each account. The label shows in two features, in who is paid, and in the amounts."""
    random, count = np.random.default_rng(0), rows // 10
    y, x = (random.random(count) < 0.2).astype(int), random.normal(size=(count, 8))
    x[:, 0] += 0.6 * y
    x[:, 1] *= 1 + 0.5 * y
    fame = random.pareto(2, count) + 1
    source, target = random.integers(count, size=rows), random.choice(count, rows, p=fame / fame.sum())
    ring = np.flatnonzero((y[source] == 1) & (random.random(rows) < 0.1))
    target[ring] = random.choice(np.flatnonzero(y), len(ring))
    amount = random.lognormal(3 + 0.15 * y[source]).round(2)
    pd.DataFrame({"source": source, "target": target, "amount": amount}).to_parquet(folder / "edges.parquet")
    split = random.choice(["train", "val", "test"], count, p=[0.6, 0.2, 0.2])
    nodes = pd.DataFrame(x.round(3)).add_prefix("f").assign(label=y, split=split)
    nodes.rename_axis("id").reset_index().to_parquet(folder / "nodes.parquet")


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
        columns.append(edges.amount.groupby(end).agg(["size", "mean", "std", "min", "max", "sum"]).reindex(nodes.id))
    return np.hstack(columns)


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
    edges, nodes = (pd.read_parquet(folder / f"{name}.parquet") for name in ("edges", "nodes"))
    train, val, test = (np.flatnonzero(nodes.split == part) for part in ("train", "val", "test"))
    y, started = nodes.label.to_numpy(), time.perf_counter()
    x = by_hand(edges, nodes, train)
    features = time.perf_counter() - started
    area = roc_auc_score(y[test], with_lightgbm(x[train], y[train], x[val], y[val]).predict_proba(x[test])[:, 1])
    return {"columns": x.shape[1], "features": features, "whole": time.perf_counter() - started, "test": area}


def libraries(folder):
    """The same 200 trees of 16 leaves, on the same columns."""
    import xgboost
    from sklearn.ensemble import HistGradientBoostingClassifier

    x, nodes = (
        gp.graph_features(folder).to_frame().to_numpy(np.float32)[:, 1:],
        pd.read_parquet(folder / "nodes.parquet"),
    )
    train, test, common = nodes.split == "train", nodes.split == "test", {"learning_rate": 0.1, "max_depth": 4}
    models = {
        "XGBoost": xgboost.XGBClassifier(n_estimators=200, max_bin=64, colsample_bynode=0.5, **common),
        "LightGBM": lightgbm.LGBMClassifier(
            n_estimators=200, max_bin=64, feature_fraction_bynode=0.5, verbose=-1, **common
        ),
        "scikit-learn": HistGradientBoostingClassifier(
            max_iter=200, max_bins=64, max_features=0.5, early_stopping=False, **common
        ),
    }
    for name, model in models.items():
        started = time.perf_counter()
        scores = model.fit(x[train], nodes.label[train]).predict_proba(x[test])[:, 1]
        print(f"{name}: {time.perf_counter() - started:.1f} s, ROC-AUC {roc_auc_score(nodes.label[test], scores):.4f}")


def main(sizes):
    header("rows", "job", "columns", "seconds", "share of the baseline's", "wall seconds", "peak GiB", "ROC-AUC")
    for rows in sizes:
        with tempfile.TemporaryDirectory() as name:
            write_payments(folder := Path(name), rows)
            hand = measure(sys.executable, __file__, "baseline", folder)
            ours = measure(sys.executable, __file__, "features", folder)
            auto, base = graphprobe("fit", folder, "--model", "auto"), hand.json
            width = auto.json["models"][0]["runs"][0]["settings"]["columns"]
            for job, run, columns, seconds, against in [
                ("features by hand", hand, base["columns"], base["features"], base["features"]),
                ("`features`", ours, ours.json["columns"], ours.json["seconds"], base["features"]),
                ("by hand, and LightGBM", hand, base["columns"], base["whole"], base["whole"]),
                ("`auto`", auto, width, auto.json["seconds"], base["whole"]),
            ]:
                cells = f"{seconds:.1f}", f"{seconds / against:.2f}", f"{run.wall:.1f}", f"{run.peak_mb / 1024:.1f}"
                row(f"{rows:,}", job, columns, *cells, "" if "features" in job else f"{run.json['test']:.4f}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["baseline"]:
        print(json.dumps(baseline(Path(sys.argv[2]))))
    elif sys.argv[1:2] == ["features"]:
        result = gp.graph_features(sys.argv[2])
        print(json.dumps({"columns": len(result.sources), "seconds": result.seconds}))
    elif sys.argv[1:2] == ["libraries"]:
        with tempfile.TemporaryDirectory() as name:
            write_payments(Path(name), 1_000_000)
            libraries(Path(name))
    else:
        main([int(word) for word in sys.argv[1:]] or [1_000_000, 10_000_000])
