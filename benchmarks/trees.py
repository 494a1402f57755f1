"""`features` and `auto` beside hand-made SciPy and pandas features with LightGBM, on generated payments.

    python benchmarks/trees.py [ROWS ...]

It needs `pip install lightgbm`. Times leave out reading the files and importing. The edges' times are left out on both
sides. `features` makes more columns than the baseline, so its share is also given for as many columns.
"""

import sys
from pathlib import Path

from inputs import scratch
from measure import graphprobe, header, measure, row

HERE = Path(__file__).parent
FEATURES = """
import json, sys
import graphprobe as gp
result = gp.graph_features(sys.argv[1], ignore_columns="time")
print(json.dumps({"columns": len(result.sources), "seconds": result.seconds}))
"""

header("rows", "job", "columns", "seconds", "share of the baseline's", "for as many columns", "peak GiB", "ROC-AUC")
for rows in map(int, sys.argv[1:] or [1_000_000, 10_000_000]):
    measure(sys.executable, HERE / "payments.py", rows, folder := scratch() / str(rows), "parquet")
    hand = measure(sys.executable, HERE / "baselines" / "trees.py", folder)
    ours = measure(sys.executable, "-c", FEATURES, folder)
    auto, base = graphprobe("fit", folder, "--model", "auto", "--ignore-columns", "time"), hand.json
    width = auto.json["models"][0]["runs"][0]["settings"]["columns"]
    for job, run, columns, seconds, against in [
        ("features by hand", hand, base["columns"], base["features"], base["features"]),
        ("`features`", ours, ours.json["columns"], ours.json["seconds"], base["features"]),
        ("by hand, and LightGBM", hand, base["columns"], base["whole"], base["whole"]),
        ("`auto`", auto, width, auto.json["seconds"], base["whole"]),
    ]:
        shares = f"{seconds / against:.2f}", f"{seconds / against * base['columns'] / columns:.2f}"
        test = "" if "features" in job else f"{run.json['test']:.4f}"
        row(f"{rows:,}", job, columns, f"{seconds:.1f}", *shares, f"{run.peak_mb / 1024:.1f}", test)
