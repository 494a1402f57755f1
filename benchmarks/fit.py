"""The time of a whole NetInfoF_Act fit, penalty search included, beside a baseline's probe alone.

    python benchmarks/fit.py BASELINE.py GRAPH.npz... [--task node]

The baseline is called as `BASELINE.py GRAPH.npz node|link` and prints {"seconds": ...}.
"""

import argparse
import sys
from pathlib import Path

from measure import graphprobe, header, measure, row

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("baseline")
parser.add_argument("graphs", nargs="+", type=Path)
parser.add_argument("--task", default="link", choices=("node", "link"))
arguments = parser.parse_args()

graphprobe("fit", "example:multilabel", "--task", arguments.task, "--dim", 4)  # fills the kernel cache
header("graph", "probe s", "fit s", "fit / probe", "the same for whole commands", "peak MB")
for path in arguments.graphs:
    theirs = measure(sys.executable, arguments.baseline, path, arguments.task)
    ours = graphprobe("fit", path, "--task", arguments.task)
    probe, fit = theirs.json["seconds"], ours.json["seconds"]
    row(path.stem, *(f"{each:.2f}" for each in (probe, fit, fit / probe, ours.wall / theirs.wall)), round(ours.peak_mb))
