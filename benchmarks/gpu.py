"""The GPU beside the threads of the same machine.

    python benchmarks/gpu.py GRAPH

Each figure is `seconds`, the time after loading. The first GPU call in a process also loads CUDA's kernels.
"""

import sys

import torch
from measure import header, row

import graphprobe as gp
from graphprobe.compute.machines import usable_cores

graph = gp.load(sys.argv[1])
print(f"{graph}\n{torch.cuda.get_device_name()}, {usable_cores()} cores\n")
header("job", "GPU, first call s", "GPU s", "threads s", "times as fast", "largest difference", "GPU GiB")
for command, task in [("score", "node"), ("score", "link"), ("forecast", "node")]:
    torch.cuda.reset_peak_memory_stats()
    first, gpu, cpu = (getattr(gp, command)(graph, task=task, device=device) for device in ("cuda", "cuda", "cpu"))
    difference = (gpu.to_frame().iloc[:, 1] - cpu.to_frame().iloc[:, 1]).abs().max()
    times = [f"{result.seconds:.2f}" for result in (first, gpu, cpu)]
    peak = torch.cuda.max_memory_allocated() / 2**30
    row(f"{command}, {task}", *times, f"{cpu.seconds / gpu.seconds:.1f}", f"{difference:.4f}", f"{peak:.0f}")
