"""Each command with an empty kernel cache, beside its usual time, on a generated graph of 3,000 nodes.

python benchmarks/first_run.py ["COMMAND AND OPTIONS" ...]
"""

import os
import sys
import tempfile

from measure import GRAPHPROBE, header, measure, row

COMMANDS = ["score", "score --task link", "homophily", "ccns", "influence", "forecast", "report", "fit"]
COMMANDS += ["fit --model auto", "forecast --task link"]

with tempfile.TemporaryDirectory() as folder:
    measure(*GRAPHPROBE, "generate", "class-diag", "--nodes", 3000, "--output", graph := f"{folder}/graph.npz")
    header("command", "first run, s", "later runs, s", "ratio")
    for number, command in enumerate(sys.argv[1:] or COMMANDS):
        os.environ["NUMBA_CACHE_DIR"] = f"{folder}/cache{number}"
        first, later = (measure(*GRAPHPROBE, *command.split(), graph).wall for _ in range(2))
        row(f"`{command}`", f"{first:.1f}", f"{later:.1f}", f"{first / later:.1f}")
