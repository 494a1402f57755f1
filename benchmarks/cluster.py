"""Peak private memory of three Dask workers on this machine, beside one process that does the same job.

    python benchmarks/cluster.py [GRAPH [node|link]]

Private memory is Linux's RssAnon, read every 20 ms; it leaves out the store's pages, which all processes share.
"""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from distributed import Client, LocalCluster
from inputs import locate, scratch
from measure import GRAPHPROBE, header, measure, row


def watch(command, others=()):
    """The command's result, then its own peak and those of the other processes, in GiB."""
    process = subprocess.Popen([*command, "--format", "json"], stdout=subprocess.PIPE)
    os.set_blocking(process.stdout.fileno(), False)
    peaks, output = dict.fromkeys([process.pid, *others], 0), b""
    while process.poll() is None:
        for pid in peaks:
            if found := re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
                peaks[pid] = max(peaks[pid], int(found[1]) / 2**20)
        output += process.stdout.read() or b""
        time.sleep(0.02)
    return json.loads(output + (process.stdout.read() or b"")), *peaks.values()


if __name__ == "__main__":
    store = scratch() / "store"
    measure(*GRAPHPROBE, "convert", locate(sys.argv[1] if sys.argv[1:] else "arxiv"), "--output", store)
    header("task", "one process GiB", "workers GiB", "largest share", "client GiB", "time ratio", "largest difference")
    for task in sys.argv[2:] or ("node", "link"):
        command = [*GRAPHPROBE, "score", store, "--task", task]
        alone, whole = watch(command)
        settings = {"n_workers": 3, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        with LocalCluster(**settings) as cluster, Client(cluster) as client:
            pids = client.run(os.getpid).values()
            spread, own, *workers = watch([*command, "--scheduler", cluster.scheduler_address], pids)
        gap = max(
            abs(each["score"] - spread["components"][name]["score"]) for name, each in alone["components"].items()
        )
        memory = f"{whole:.2f}", ", ".join(f"{peak:.2f}" for peak in workers), f"{max(workers) / whole:.2f}"
        row(task, *memory, f"{own:.2f}", f"{spread['seconds'] / alone['seconds']:.1f}", f"{gap:.4f}")
