"""Speed, quality and memory of `score`, beside a baseline script in plain SciPy and scikit-learn.

    python benchmarks/score.py BASELINE.py GRAPH.npz...

The baseline is called as `BASELINE.py GRAPH.npz node|link` and prints {"scores": {...}, "seconds": ...}.
"""

import argparse
import sys
from pathlib import Path
from statistics import geometric_mean, mean, median

import numpy as np
from measure import graphprobe, header, measure, row

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("baseline")
parser.add_argument("graphs", nargs="+", type=Path)
arguments = parser.parse_args()

graphprobe("score", arguments.graphs[0], "--task", "link")  # fills the kernel cache
ratios, gaps, margins = [], [], {"node": [], "link": []}
header("graph", "task", "baseline s", "ours s", "times as fast", "mean score gap", "worst gap", "peak MB")
for path in arguments.graphs:
    clusters = 4 * (np.load(path)["y"].max() + 1)
    for task in ("node", "link"):
        theirs = measure(sys.executable, arguments.baseline, path, task).json
        options = ("--task", task, "--split", "none", "--clusters", clusters)
        runs = [graphprobe("score", path, *options, "--seed", seed) for seed in range(3)]
        seconds = median(run.json["seconds"] for run in runs)
        gap = []
        for name, figure in theirs["scores"].items():
            score, chance = (mean(run.json["components"][name][key] for run in runs) for key in ("score", "chance"))
            gap.append(score - figure)
            margins[task].append((score - chance, figure - chance))
        ratios.append(theirs["seconds"] / seconds)
        gaps += gap
        figures = f"{ratios[-1]:.1f}", f"{mean(gap):+.3f}", f"{min(gap):+.3f}", round(max(r.peak_mb for r in runs))
        row(path.stem, task, f"{theirs['seconds']:.2f}", f"{seconds:.2f}", *figures)

print(f"\nSpeed: geometric mean {geometric_mean(ratios):.1f} times, least {min(ratios):.1f}.")
print(f"Score gap: mean {mean(gaps):+.4f}, worst {min(gaps):+.3f}.")
for task, pairs in margins.items():
    ours, theirs = np.sum(pairs, axis=0)
    print(f"Margin over chance, {task} task: {ours / theirs:.2f} of the baseline's.")
reference = median(measure(sys.executable, "-c", "import sklearn.cluster").wall for _ in range(3))
for task in ("node", "link"):
    whole = median(graphprobe("score", arguments.graphs[0], "--task", task).wall for _ in range(3))
    print(f"Whole command, {task} task: {whole / reference:.2f} of `import sklearn.cluster`.")
