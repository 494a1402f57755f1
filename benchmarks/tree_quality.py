"""What `auto` reaches on public graphs.

python benchmarks/tree_quality.py DATA_FOLDER [NAME ...]
"""

import sys
from pathlib import Path

from measure import header, row

import graphprobe as gp

TABLES = {
    "counties": "margin",
    "twitch_ptbr_views": "log_views",
    "reviewers": "spammer",
    "acm": "label",
    "chameleon_directed": "label",
}
GRAPHS = ["actor", "chameleon", "chameleon_filtered", "citeseer", "cora", "minesweeper", "reed98", "squirrel"]
GRAPHS += ["squirrel_filtered", "texas", "tolokers", "twitch_ptbr"]

folder = Path(sys.argv[1])
header("data", "metric", "test", "seconds")
for name in sys.argv[2:] or [*TABLES, *GRAPHS]:
    if name in TABLES:
        result = gp.fit(folder / "tables" / name, "auto", label_column=TABLES[name])
    else:
        result = gp.fit(folder / "graphs" / f"{name}.npz", "auto", runs=3)
    row(name, result.metric, f"{100 * result.test:.1f}", f"{result.models[-1].seconds:.1f}")
