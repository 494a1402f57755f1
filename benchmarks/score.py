"""Speed, quality and memory of `score`, beside the same probe in plain SciPy and scikit-learn.

    python benchmarks/score.py [GRAPH...] [--tasks node,link] [--seeds 3] [--fit]

A graph is a path, a public graph or a generated one: see inputs.py. `--fit` also times a whole NetInfoF_Act fit.
"""

import argparse
import sys
from collections import defaultdict
from statistics import geometric_mean, mean, median

import numpy as np
from inputs import locate
from measure import PROBE, graphprobe, header, measure, row

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("graphs", nargs="*", default=["small", "arxiv*0.1", "dense"])
parser.add_argument("--tasks", default="node,link")
parser.add_argument("--seeds", type=int, default=3)
parser.add_argument("--fit", action="store_true")
arguments = parser.parse_args()

paths, tasks = [locate(graph) for graph in arguments.graphs], arguments.tasks.split(",")
ratios, gaps, margins = [], [], defaultdict(list)
columns = "baseline s", "ours s", "times as fast", "mean score gap", "worst gap", "peak MB"
header("graph", "task", *columns, *["fit over the baseline's probe"] * arguments.fit)
for path in paths:
    clusters = 4 * (np.load(path)["y"].max() + 1)
    for task in tasks:
        if path is paths[0]:  # fills the kernel cache
            graphprobe("fit" if arguments.fit else "score", path, "--task", task)
        theirs = measure(*PROBE, path, task).json
        options = ("--task", task, "--split", "none", "--clusters", clusters)
        runs = [graphprobe("score", path, *options, "--seed", seed) for seed in range(arguments.seeds)]
        seconds = median(run.json["seconds"] for run in runs)
        gap = []
        for name, figure in theirs["scores"].items():
            score, chance = (mean(run.json["components"][name][key] for run in runs) for key in ("score", "chance"))
            gap.append(score - figure)
            margins[task].append((score - chance, figure - chance))
        ratios.append(theirs["seconds"] / seconds)
        gaps += gap
        figures = [f"{ratios[-1]:.1f}", f"{mean(gap):+.3f}", f"{min(gap):+.3f}", round(max(r.peak_mb for r in runs))]
        if arguments.fit:
            figures.append(f"{graphprobe('fit', path, '--task', task).json['seconds'] / theirs['seconds']:.2f}")
        row(path.stem, task, f"{theirs['seconds']:.2f}", f"{seconds:.2f}", *figures)

print(f"\nSpeed: geometric mean {geometric_mean(ratios):.1f} times, least {min(ratios):.1f}.")
print(f"Score gap: mean {mean(gaps):+.4f}, worst {min(gaps):+.3f}.")
for task, pairs in margins.items():
    ours, theirs = np.sum(pairs, axis=0)
    print(f"Margin over chance, {task} task: {ours / theirs:.2f} of the baseline's.")
reference = median(measure(sys.executable, "-c", "import sklearn.cluster").wall for _ in range(arguments.seeds))
for task in tasks:
    whole = median(graphprobe("score", paths[0], "--task", task).wall for _ in range(arguments.seeds))
    print(f"Whole command, {task} task: {whole / reference:.2f} of `import sklearn.cluster`.")
