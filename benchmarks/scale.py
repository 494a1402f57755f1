"""Time and peak memory of whole commands, as a table of payments grows.

    python benchmarks/scale.py [--rows 1000000,10000000] [--jobs features,fit,predict] [--keep FOLDER]

Growth is each time over that of the size before. Resident memory includes the store's pages, which the system can drop.
`predict` needs the model of `fit`. With `--keep`, inputs and models stay in that folder, and a later call uses them.
"""

import argparse
import shutil
import sys
from pathlib import Path

from inputs import scratch
from measure import GRAPHPROBE, header, measure, row

# The form of the input, and the command.
JOBS = {
    "convert-parquet": ("parquet", "convert {data} --output {out}/store"),
    "convert-csv": ("csv", "convert {data} --output {out}/store"),
    "features": ("store", "features {data} --output {out}/features/"),
    "forecast": ("store", "forecast {data} --output {data}.forecast.json"),
    "fit": ("store", "fit {data} --model auto --save {data}.model --output {data}.fit.json"),
    "predict": ("store", "predict {data}.model {data} --output {out}/scores.parquet"),
}


def run(job, rows, folder):
    form, command = JOBS[job]
    data, out = folder / f"{form}-{rows}", folder / "out"
    if not data.exists():
        measure(sys.executable, Path(__file__).with_name("payments.py"), rows, data, form)
    out.mkdir()
    try:
        return measure(*GRAPHPROBE, *(word.format(data=data, out=out) for word in command.split()))
    finally:
        shutil.rmtree(out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", default="1000000,10000000")
    parser.add_argument("--jobs", default=",".join(JOBS))
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    (folder := arguments.keep or scratch()).mkdir(exist_ok=True)

    header("job", "rows", "seconds", "growth", "peak GiB")
    for job in arguments.jobs.split(","):
        before = None
        for rows in map(int, arguments.rows.split(",")):
            result = run(job, rows, folder)
            growth, before = f"{result.wall / before.wall:.1f}" if before else "", result
            row(job, f"{rows:,}", f"{result.wall:.1f}", growth, f"{result.peak_mb / 1024:.1f}")
