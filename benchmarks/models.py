"""The tables of models: any models on any graphs, as the mean and spread over several runs.

    python benchmarks/models.py --graphs cora,actor --task link --runs 5 --models netinfof,netinfof+paper,gcn

A model may carry options of `graphprobe.fit` after plus signs: `gcn+lip`, `netinfof+paper+matrix=none`, or
`netinfof+components=structure/neighborhood`. A graph is as in inputs.py, or `example:SCENARIO`.
Every model meets the same splits and seeds. With `--save`, finished cells are kept and a later call makes the rest.
"""

import argparse
import json
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

import numpy as np
from inputs import locate

import graphprobe as gp


def parse_model(text):
    name, *extras = text.split("+")
    options = {}
    for key, _, value in (extra.partition("=") for extra in extras):
        options[key.replace("-", "_")] = int(value) if value.isdecimal() else value.replace("/", ",") or True
    return {"model": name, **options}


def run_cell(source, cell, threads):
    options = {key: cell[key] for key in ("task", "runs", "seed", "device")} | parse_model(cell["model"])
    try:
        result = gp.fit(source, threads=threads, **options).to_dict()
    except gp.InputError as error:
        return {"cell": cell, "error": str(error)}
    runs = [{key: run[key] for key in ("validation", "metrics", "seconds")} for run in result["models"][0]["runs"]]
    return {"cell": cell, "metric": result["metric"], "chance": result["chance"], "runs": runs}


def run_cells(cells, arguments):
    """Each cell's record, from the saved ones or from a new fit."""
    saved = arguments.save.read_text().splitlines() if arguments.save and arguments.save.exists() else []
    records = [record for record in map(json.loads, saved) if record["cell"] in cells]
    missing = [cell for cell in cells if cell not in [record["cell"] for record in records]]
    threads = arguments.threads or (1 if arguments.jobs > 1 else None)
    with ProcessPoolExecutor(arguments.jobs, multiprocessing.get_context("spawn")) as pool:  # CUDA cannot be forked
        jobs = [pool.submit(run_cell, str(locate(cell["graph"])), cell, threads) for cell in missing]
        for job in as_completed(jobs):
            records.append(record := job.result())
            print(record["cell"]["graph"], record["cell"]["model"], record.get("error", "done"), file=sys.stderr)
            if arguments.save and "error" not in record:
                with arguments.save.open("a") as file:
                    file.write(json.dumps(record) + "\n")
    return {(record["cell"]["graph"], record["cell"]["model"]): record for record in records}


def figures(record, show):
    """The figure of each run: in per cent, or in seconds."""
    key = record.get("metric") if show == "test" else show
    values = np.array([run.get(key, run["metrics"].get(key)) for run in record.get("runs", [])], float)
    return values if show == "seconds" else 100 * values


def text(values):
    if not len(values) or np.isnan(values).all():
        return "–"
    return f"{np.nanmean(values):.1f}" + (f" ± {np.nanstd(values, ddof=1):.1f}" if len(values) > 1 else "")


def print_table(records, graphs, models, show):
    rows = [[model, *(text(figures(records[graph, model], show)) for graph in graphs)] for model in models]
    if show in ("test", "validation"):
        known = [next((records[g, m] for m in models if "runs" in records[g, m]), {}) for g in graphs]
        rows.append(["chance", *(text(100 * np.array([each.get("chance")], float)) for each in known)])
        rows.append(["metric", *(each.get("metric", "–") for each in known)])
    header = [show, *(Path(graph.removeprefix("example:")).name.removesuffix(".npz") for graph in graphs)]
    for row in (header, ["---", *["---:"] * len(graphs)], *rows):
        print(f"| {' | '.join(row)} |")
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--graphs", default="small")
    parser.add_argument("--models", default="netinfof")
    parser.add_argument("--task", default="node", choices=("node", "link"))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--jobs", type=int, default=1, help="processes; seconds mean little with more than one")
    parser.add_argument("--threads", type=int, help="threads in each process")
    parser.add_argument("--show", default="test", help="tables, with commas: test, validation, seconds or a metric")
    parser.add_argument("--save", type=Path, help="a JSON Lines file of finished cells, with every run's figures")
    arguments = parser.parse_args()

    graphs, models = arguments.graphs.split(","), arguments.models.split(",")
    shared = {key: getattr(arguments, key) for key in ("task", "runs", "seed", "device")}
    records = run_cells([{"graph": g, "model": m, **shared} for g in graphs for m in models], arguments)
    for show in arguments.show.split(","):
        print_table(records, graphs, models, show)


if __name__ == "__main__":
    main()
