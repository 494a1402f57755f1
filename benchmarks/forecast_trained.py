"""What `fit` reaches on the forecast's data sets. Each fit is added to forecast_trained.csv, unless it is there.

python benchmarks/forecast_trained.py [NAME ...]
"""

import csv
import sys
from pathlib import Path

from forecast_graphs import data_set, names

import graphprobe as gp

TRAINED = Path(__file__).with_suffix(".csv")
COLUMNS = ("data", "model", "side", "run", "validation", "test")
SIDES = {"without_graph": ("auto", "trees", "mlp"), "with_graph": ("auto", "trees", "gcn", "sage")}


def runs_for(graph):
    """Three, or fewer where fewer test parts already hold 3,000 nodes."""
    return min(3, -(-15_000 // graph.summary().labelled))


def split_of(graph, run):
    """The stored splits in turn, and random ones when those run out."""
    return run if graph.splits is not None and run < len(graph.splits) else "none"


def train(name):
    with TRAINED.open("a+", buffering=1, newline="") as file:
        file.seek(0)
        done, writer = {tuple(row[:4]) for row in csv.reader(file)}, csv.writer(file, lineterminator="\n")
        writer.writerows([COLUMNS] * (not done))
        graph = data_set(name)
        for run in range(runs_for(graph)):
            for side, models in SIDES.items():
                bare = side == "without_graph"
                for model in models if graph.features is not None or not bare else ("trees",):
                    if (name, model, side, str(run)) not in done:
                        fitted = gp.fit(graph, model, split=split_of(graph, run), seed=run, no_graph=bare, threads=1)
                        figures = f"{fitted.validation:.4f}", f"{fitted.test:.4f}"
                        writer.writerow([name, model, side, run, *figures])


if __name__ == "__main__":
    for name in sys.argv[1:] or names() + names(set_aside=True):
        train(name)
