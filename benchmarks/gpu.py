"""The GPU beside the threads of the same machine.

    python benchmarks/gpu.py [GRAPH [JOB...]]

Each figure is `seconds`, the time after loading. The first GPU call in a process also loads CUDA's kernels.
The threads, which are slow, run only the named jobs (node, link, forecast), or all three if none is named.
"""

import sys

import torch
from inputs import locate
from measure import header, row

import graphprobe as gp
from graphprobe.data.blocks import usable_cores

graph = gp.load(locate(sys.argv[1] if sys.argv[1:] else "products"))
print(f"{graph}\n{torch.cuda.get_device_name()}, {usable_cores()} cores\n")
header("job", "GPU, first call s", "GPU s", "threads s", "times as fast", "largest difference", "GPU GiB")
JOBS = {"node": (gp.score, "node"), "link": (gp.score, "link"), "forecast": (gp.forecast, "node")}
for job, (function, task) in JOBS.items():
    torch.cuda.reset_peak_memory_stats()
    first, gpu = (function(graph, task, device="cuda") for _ in range(2))
    compared = ["", "", ""]
    if job in (sys.argv[2:] or JOBS):
        cpu = function(graph, task)
        difference = (gpu.to_frame().iloc[:, 1] - cpu.to_frame().iloc[:, 1]).abs().max()
        compared = [f"{cpu.seconds:.1f}", f"{cpu.seconds / gpu.seconds:.0f}", f"{difference:.4f}"]
    row(job, f"{first.seconds:.2f}", f"{gpu.seconds:.2f}", *compared, round(torch.cuda.max_memory_allocated() / 2**30))
