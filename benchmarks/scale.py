"""Time and peak memory as graphs grow, from stores or any other input.

    python benchmarks/scale.py SMALL LARGER... [--jobs node,link,forecast,homophily] [--plot docs/scale.png]

Growth is each time over that of the first graph. Resident memory includes the pages of a store that were touched.
"""

import argparse
from pathlib import Path

from measure import graphprobe, header, row

JOBS = {
    "node": ("score",),
    "link": ("score", "--task", "link"),
    "forecast": ("forecast",),
    "homophily": ("homophily",),
}


def plot(points, path):
    from matplotlib.figure import Figure

    axes = Figure(figsize=(6, 4), layout="constrained").subplots()
    for job, series in points.items():
        axes.loglog(*zip(*series, strict=True), marker="o", label=" ".join(JOBS[job]))
    axes.set(xlabel="edges", ylabel="seconds after loading")
    axes.legend(frameon=False)
    axes.figure.savefig(path, dpi=100)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", nargs="+", type=Path)
    parser.add_argument("--jobs", default=",".join(JOBS))
    parser.add_argument("--plot")
    arguments = parser.parse_args()

    points = {job: [] for job in arguments.jobs.split(",")}
    header("job", "nodes", "edges", "seconds", "growth", "peak GiB")
    for job, series in points.items():
        for path in arguments.graphs:
            run = graphprobe(*JOBS[job], path)
            graph, seconds = run.json["graph"], run.json["seconds"]
            series.append((graph["edges"], seconds))
            figures = f"{seconds:.3g}", f"{seconds / series[0][1]:.1f}", f"{run.peak_mb / 1024:.1f}"
            row(job, f"{graph['nodes']:,}", f"{graph['edges']:,}", *figures)
    if arguments.plot:
        plot(points, arguments.plot)
