"""How right, and how fast, the forecast for nodes is. Public data sets join in if GRAPHPROBE_DATA names their folder.

python benchmarks/forecast.py accuracy [--set-aside]     against forecast_trained.csv
python benchmarks/forecast.py control [--runs N]         verdicts where the graph cannot help
python benchmarks/forecast.py time NAME... [--before FOLDER] [--validate]
"""

import argparse
import os
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from forecast_graphs import data_set, names
from forecast_trained import TRAINED
from measure import graphprobe, header, row

import graphprobe as gp
from graphprobe.data import Relation, Relations
from graphprobe.diagnostics.forecast.estimates import borne_out
from graphprobe.diagnostics.forecast.result import FAMILIES, SIDES


def reached(fits, chance):
    """The mean test figure of each family on each side, and of the best. Validation chooses, in the first run."""
    fits = fits.assign(family=fits.model.where(fits.model.isin(FAMILIES), "network"))

    def best(own):
        first = own[own.run == 0]
        return own.test[own.model == first.model[first.validation.idxmax()]].mean()

    found = {key: best(own) for key, own in fits.groupby(["family", "side"])}
    found |= {("best", side): best(own) for side, own in fits.groupby("side")}
    return found | {("gain", ""): found["best", "with_graph"] - found.get(("best", "without_graph"), chance)}


def accuracy(given):
    fits, records = pd.read_csv(TRAINED), []
    header("Data", "`auto` without", "`auto` with", "Network without", "Network with", "Gain", "Interval", "Verdict")
    for name in [name for name in names(given.set_aside) if name in set(fits.data)]:
        result = gp.forecast(data_set(name), threads=given.threads)
        real = reached(fits[fits.data == name], result.chance)
        estimates = {(family, side): getattr(each, side) for family, each in result.models.items() for side in SIDES}
        cells = {}
        for key, each in (estimates | {("gain", ""): result.gain}).items():
            cells[key] = f"{100 * each.estimate:z.1f} / {100 * real[key]:z.1f}" if key in real else "–"
            if key in real and (result.graph.features or key[1] != "without_graph") and result.graph.nodes >= 2000:
                covered = each.interval[0] <= real[key] <= each.interval[1]
                records.append((key[0], each.estimate, real[key], covered))
        shown = [cells[family, side] for family in ("auto", "network") for side in SIDES]
        wrong = " **wrong**" * (borne_out(result.verdict, real["gain", ""]) is False)
        row(name, *shown, cells["gain", ""], result.scale.interval(result.gain), f"`{result.verdict}`{wrong}")
    print("\nOn 2,000 nodes up:\n")
    header("Figure", "Count", "Mean error", "Covered", "r")
    for figure, own in pd.DataFrame(records, columns=["figure", "estimate", "real", "covered"]).groupby("figure"):
        error = 100 * (own.estimate - own.real).abs().mean()
        row(figure, len(own), f"{error:.1f}", own.covered.sum(), f"{own.estimate.corr(own.real):.3f}")


def rewired(graph, random):
    """The same edges between other nodes, with their hubs and communities, beside some idle relations."""
    count, order = graph.num_nodes, random.permutation(graph.num_nodes).astype(np.int32)
    relations = [replace(each, pairs=tuple(order[end] for end in each.ends())) for each in graph.relations]
    for number in range(random.choice([0, 0, 3, 20])):
        amounts = {"amount": random.lognormal(size=count).astype(np.float32)}
        ends = tuple(random.integers(count, size=(2, count), dtype=np.int32))
        relations.append(Relation(ends, f"idle{number}", bool(number % 2), amounts=amounts))
    return replace(graph, relations=Relations(count, relations))


def unrelated(random):
    """A table of some size, balance, target and signal, with idle columns, and edges that gather on hubs."""
    nodes, width = random.choice([60, 200, 600, 2000]), random.choice([3, 12, 80])
    x = random.normal(size=(nodes, width))
    scores = random.choice([0, 1, 3]) * (x[:, :3] + x[:, 1:2] * x[:, 2:3]) + random.normal(size=(nodes, 3))
    rare = scores[:, 0] >= np.sort(scores[:, 0])[-max(6, nodes // 100)]
    targets = [scores[:, 0] > 0, rare, scores.argmax(axis=1), (scores > 1).astype(int), scores[:, 0]]
    fame = random.pareto(1.2, nodes) + 1
    edges = random.choice(nodes, (nodes * random.choice([1, 8]), 2), p=fame / fame.sum())
    return gp.Graph.from_edges(edges, x, targets[random.integers(len(targets))])


def control(given):
    header("Data", "Runs", "Verdicts")
    public = [name for name in ("cora", "twitch_ptbr", "counties", "humloc", "minesweeper") if name in names()]
    for title, runs in (("generated", given.runs), ("public, rewired", given.runs // 8 * bool(public))):
        verdicts = Counter()
        for run in range(runs):
            random = np.random.default_rng(run)
            graph = unrelated(random) if title == "generated" else data_set(public[run % len(public)])
            verdicts[gp.forecast(rewired(graph, random), seed=run, threads=given.threads).verdict] += 1
        row(title, runs, ", ".join(f"{count} `{verdict}`" for verdict, count in verdicts.most_common()))


def timing(given):
    """A name is a data set or a file. `--before` is a folder with another version of the package."""
    header("Data", "Seconds", "With start-up", "Before", "With start-up", "`validate`")
    with tempfile.TemporaryDirectory() as folder:
        for name in given.names:
            path = Path(name)
            if not path.exists():
                gp.convert(data_set(name), path := Path(folder, name))
            ours, others = graphprobe("forecast", path.resolve()), ["–"] * 3
            if given.before:
                here, path = os.getcwd(), path.resolve()
                os.chdir(given.before)
                before = graphprobe("forecast", path)
                os.chdir(here)
                others[:2] = f"{before.json['seconds']:.2f}", f"{before.wall:.1f}"
            if given.validate:
                others[2] = f"{graphprobe('validate', path).json['seconds']:.0f}"
            row(path.stem, f"{ours.json['seconds']:.2f}", f"{ours.wall:.1f}", *others)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("command", choices=["accuracy", "control", "time"])
    parser.add_argument("names", nargs="*", default=["payments"])
    parser.add_argument("--set-aside", action="store_true")
    parser.add_argument("--runs", type=int, default=80)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--before", type=Path)
    parser.add_argument("--validate", action="store_true")
    given = parser.parse_args()
    {"accuracy": accuracy, "control": control, "time": timing}[given.command](given)
