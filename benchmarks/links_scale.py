"""Top-10 lists for many sources: the whole command, from reading the file to writing the lists.

python benchmarks/links_scale.py [SOURCES ...]

There are a tenth as many targets as sources, and 20 times as many rows.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import graphprobe, header, row

GROUP = 200  # targets


def write_choices(path, sources):
    """Popularity and activity have long tails. Seven choices in ten fall in one of the source's two groups."""
    random, targets, rows = np.random.default_rng(0), sources // 10, 20 * sources
    activity = random.lognormal(0, 0.8, sources)
    user = np.repeat(
        np.arange(sources, dtype=np.int32), 1 + random.multinomial(rows - sources, activity / activity.sum())
    )
    fame = np.cumsum(random.pareto(1.5, targets) + 1)
    first = GROUP * random.integers(targets // GROUP, size=(sources, 2))[user, random.integers(2, size=rows)]
    anywhere, reached = random.random(rows) < 0.3, np.append(0, fame)
    low, high = np.where(anywhere, 0, reached[first]), np.where(anywhere, fame[-1], reached[first + GROUP])
    item = random.permutation(targets)[np.searchsorted(fame, random.uniform(low, high))]
    pd.DataFrame({"user": user, "item": sources + item}).to_parquet(path)


if __name__ == "__main__":
    header("sources", "rows", "seconds", "µs a row", "peak GiB", "NDCG@10", "popularity's")
    for sources in map(int, sys.argv[1:] or [100_000, 1_000_000]):
        with tempfile.TemporaryDirectory() as folder:
            write_choices(edges := Path(folder, "edges.parquet"), sources)
            run = graphprobe("fit", edges, "--task", "link", "--top", 10, "--predictions", Path(folder, "top.csv"))
        first = run.json["models"][0]["runs"][0]
        figures = (f"{first[name]['ndcg@10']:.3f}" for name in ("metrics", "popularity"))
        times = f"{run.wall:.0f}", f"{1e6 * run.wall / (20 * sources):.1f}"
        row(f"{sources:,}", f"{20 * sources:,}", *times, f"{run.peak_mb / 1024:.1f}", *figures)
