"""How right, and how fast, the forecast is.

python benchmarks/forecast.py public DATA
python benchmarks/forecast.py compare DATA SUITE [--extra FOLDER] [--trained FILE]
python benchmarks/forecast.py train DATA SUITE... --trained FILE [--jobs N]
python benchmarks/forecast.py tracking [--trained FILE]
python benchmarks/forecast.py noise
python benchmarks/forecast.py time GRAPH... --baseline SCRIPT [--validate]

`train` makes the fits of `validate` one by one, so that they can be spread over cores and kept. `forecast_trained.csv`
holds those behind the docs. The suite `extra` is the folder that forecast_graphs.py writes.
"""

import argparse
import csv
import json
import multiprocessing
import sys
from collections import Counter
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
from measure import graphprobe, header, measure, row

import graphprobe as gp
from graphprobe.diagnostics.forecast.estimates import borne_out
from graphprobe.features.components import COMPONENTS
from graphprobe.synthetic import SCENARIOS

TRAINED = Path(__file__).with_name("forecast_trained.csv")
COLUMNS = ("suite", "graph", "model", "run", "validation", "test", "chance")
RUNS = 3
SCENARIO_SIZE = {"nodes": 2000, "features": 400}
LINK_GRAPHS = "texas airports_europe cora citeseer chameleon_filtered reed98 twitch_ptbr humloc chameleon pcg"
LINK_GRAPHS += " squirrel_filtered actor minesweeper squirrel"


def suite_graphs(suite, extra=None):
    return {
        "multilabel": ["humloc", "pcg", "multilabel:0.25", "multilabel:0.4", "multilabel:0.6", "dblp", "blogcatalog"],
        "links": LINK_GRAPHS.split(),
        "scenario-nodes": SCENARIOS[:-1],
        "scenario-links": SCENARIOS[:-1],
        "extra": sorted(path.stem for path in extra.glob("*.npz")) if extra else [],
    }[suite]


def task_of(suite):
    return "link" if suite.endswith("links") else "node"


@lru_cache(2)
def graph_of(name, data, extra=None):
    if name.startswith("multilabel:"):
        return gp.generate("multilabel", homophily=float(name.split(":")[1]), density=0.004)
    if name in SCENARIOS:
        return gp.generate(name, **SCENARIO_SIZE)
    return gp.load(data / "graphs" / f"{name}.npz" if "-" not in name else extra / f"{name}.npz")


def split_of(graph, task, run):
    return run % len(graph.splits) if task == "node" and graph.splits is not None else "auto"


def train_one(job):
    """`model` is a network, `structure_only`, or a component for NetInfoF_Act to use alone."""
    suite, name, model, run, data, extra, device = job
    graph, task = graph_of(name, data, extra), task_of(suite)
    if model == "mlp" and graph.features is None:
        return None
    options = {"model": model, "device": device}
    if model == "structure_only" or model in COMPONENTS:
        options = {"components": [model], "paper": True} if model in COMPONENTS else {"components": COMPONENTS[:2]}
    result = gp.fit(graph, task=task, split=split_of(graph, task, run), seed=run, threads=1, **options)
    return suite, name, model, run, *(f"{value:.4f}" for value in (result.validation, result.test, result.chance))


def training_jobs(suites, data, extra, device):
    for run in range(RUNS):
        for suite in suites:
            alone = COMPONENTS if suite.startswith("scenario") and run == 0 else ()
            for name in suite_graphs(suite, extra):
                for model in ("gcn", "sage", "mlp", "structure_only", *alone):
                    yield suite, name, model, run, data, extra, device


def train(given):
    jobs = list(training_jobs(given.suites, given.data, given.extra, given.device))
    with multiprocessing.get_context("spawn").Pool(given.jobs) as pool, given.trained.open("x", buffering=1) as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        writer.writerows(filter(None, pool.imap_unordered(train_one, jobs)))


def reached(fits):
    """What `validate` sets beside the forecast, over the runs that every network finished."""
    networks = fits[fits.model.isin(["mlp", "gcn", "sage"])]
    whole = networks[networks.groupby("run").model.transform("size") == networks.model.nunique()]
    means = whole.groupby("model")[["validation", "test", "chance"]].mean()
    return {
        "features_only": means.test["mlp"] if "mlp" in means.index else means.chance["gcn"],
        "structure_only": fits[fits.model == "structure_only"].test.mean(),
        "with_graph": means.test[means.validation[["gcn", "sage"]].idxmax()],
    }


def evaluated(name, forecasts, real):
    """Estimates are averaged over the forecasts; the interval and the verdict are the first one's."""
    real, first = real | {"gain": real["with_graph"] - real["features_only"]}, forecasts[0]
    low, high = first.gain.interval
    record = {"graph": name, "nodes": first.graph.nodes, "verdict": first.verdict, "low": low, "high": high}
    for key, value in real.items():
        record |= {key: np.mean([each.estimates[key].estimate for each in forecasts]), f"real_{key}": value}
    return record | {
        "covered": low <= real["gain"] <= high,
        "wrong": borne_out(first.verdict, float(real["gain"])) is False,
    }


def show(records):
    frame = pd.DataFrame(records)
    keys = [key for key in ("features_only", "structure_only", "with_graph", "gain") if key in frame]
    header("Graph", *(f"`{key}`" for key in keys), "Interval", "Verdict")
    for each in frame.to_dict("records"):
        pairs = [f"{100 * each[key]:z.1f} / {100 * each[f'real_{key}']:z.1f}".replace("nan", "–") for key in keys]
        interval = f"{100 * each['low']:z.1f} to {100 * each['high']:z.1f}" + " **missed**" * (not each["covered"])
        row(each["graph"], *pairs, interval, f"`{each['verdict']}`" + " **wrong**" * each["wrong"])
    print()
    header("Graphs", "r", *(f"Error of `{key}`" for key in keys), "Covered", "Median width", "Wrong", "Unclear")
    for title, part in (("all", frame), ("2,000 nodes up", frame[frame.nodes >= 2000])):
        errors = [f"{100 * (part[key] - part[f'real_{key}']).abs().mean():.1f}" for key in keys]
        width, unclear = f"{100 * (part.high - part.low).median():.1f}", (part.verdict == "unclear").sum()
        r = f"{part.gain.corr(part.real_gain):.3f}"
        row(f"{title} ({len(part)})", r, *errors, part.covered.sum(), width, part.wrong.sum(), unclear)


def public(given):
    records = []
    for name, trained in json.loads((given.data / "trained.json").read_text()).items():
        real = {"features_only": trained["mlp"] / 100, "with_graph": max(trained["gcn"], trained["sage"]) / 100}
        records.append(evaluated(name, [gp.forecast(graph_of(name, given.data), split=n) for n in range(RUNS)], real))
    show(records)


def compare(given):
    fits, task, records = pd.read_csv(given.trained), task_of(given.suite), []
    for name, own in fits[fits.suite == given.suite].groupby("graph", sort=False):
        graph, networks = graph_of(name, given.data, given.extra), set(own.model)
        if {"gcn", "sage"} <= networks and ("mlp" in networks or graph.features is None):
            records.append(evaluated(name, [gp.forecast(graph, task)], reached(own)))
    show(records)


def tracking(given):
    """Does the score of a component follow what NetInfoF_Act reaches with it alone?"""
    fits = pd.read_csv(given.trained)
    header("Task", "Pairs", "Pearson r", "Spearman ρ", "Best-scored is within 2 points of the best")
    for suite in ("scenario-nodes", "scenario-links"):
        alone = fits[(fits.suite == suite) & fits.model.isin(COMPONENTS)]
        scores = {name: gp.score(graph_of(name, None), task_of(suite)).components for name in alone.graph.unique()}
        alone = alone.assign(score=[scores[each.graph][each.model].score for each in alone.itertuples()])
        near = [own.test[own.score.idxmax()] >= own.test.max() - 0.02 for _, own in alone.groupby("graph")]
        correlations = (f"{alone.score.corr(alone.test, method):.2f}" for method in ("pearson", "spearman"))
        row(task_of(suite), len(alone), *correlations, f"{sum(near)} of {len(near)}")


def noise(given):
    """Verdicts where the labels, the features and the edges are unrelated."""
    header("Task", "Nodes", "Features", "Classes", "Verdicts")
    for task, nodes, width, classes in [
        *[("node", 200, 1000, 5), ("node", 200, 8, 2), ("node", 1000, 500, 2), ("node", 1000, 16, 4)],
        ("link", 500, 16, 2),
    ]:
        size = {"nodes": nodes, "features": width, "classes": classes, "density": 8 / nodes}
        graphs = (gp.generate("random-uniform", seed=seed, **size) for seed in range(given.graphs))
        row(task, nodes, width, classes, dict(Counter(gp.forecast(graph, task).verdict for graph in graphs)))


def timing(given):
    header("Graph", "Forecast, s", "Baseline node probe, s", "Ratio", "Peak MB", *["validate, s"] * given.validate)
    for path in given.graphs:
        ours = graphprobe("forecast", path)
        theirs = measure(sys.executable, given.baseline, path, "node").json["seconds"] if given.baseline else np.nan
        trained = [f"{graphprobe('validate', path).json['seconds']:.0f}"] if given.validate else []
        seconds = ours.json["seconds"]
        row(path.stem, f"{seconds:.2f}", f"{theirs:.2f}", f"{seconds / theirs:.2f}", f"{ours.peak_mb:.0f}", *trained)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    data, extra, trained = ("data", {"type": Path}), ("--extra", {"type": Path}), ("--trained", {"type": Path})
    kept = ("--trained", {"type": Path, "default": TRAINED})
    for name, function, arguments in [
        ("public", public, [data]),
        ("compare", compare, [data, ("suite", {}), extra, kept]),
        ("train", train, [data, ("suites", {"nargs": "+"}), extra, trained, ("--jobs", {"type": int, "default": 1})]),
        ("tracking", tracking, [kept]),
        ("noise", noise, [("--graphs", {"type": int, "default": 40})]),
        ("time", timing, [("graphs", {"type": Path, "nargs": "+"}), ("--baseline", {})]),
    ]:
        command = commands.add_parser(name)
        command.set_defaults(function=function)
        for argument, options in arguments:
            command.add_argument(argument, **options)
    commands.choices["train"].add_argument("--device", default="cpu")
    commands.choices["time"].add_argument("--validate", action="store_true")
    given = parser.parse_args()
    given.function(given)


if __name__ == "__main__":
    main()
