"""Choosing where the work runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from threadpoolctl import threadpool_limits

from graphprobe.compute.backend import Backend
from graphprobe.compute.threads import Threads
from graphprobe.data.blocks import limited_to, usable_cores
from graphprobe.data.shared_limits import SharedLimit
from graphprobe.errors import InputError, option, require_choice, require_extra

TORCH_ON_CPU = "torch-cpu"  # the GPU's back end on the processor, for testing it anywhere
_blas = SharedLimit()


@contextmanager
def open_backend(threads: int | None = None, device: str = "cpu", scheduler: Any = None) -> Iterator[Backend]:
    if device != TORCH_ON_CPU:
        require_choice("device", device, ("cpu", "cuda"))
    if scheduler is not None and device != "cpu":
        choices = f"{option('scheduler')} or {option('device', 'cuda')}"
        raise InputError(f"A cluster runs on processors. Give {choices}, not both.")
    # Our pool owns the cores, and serial BLAS gives the same bits whatever their number.
    serial_blas = _blas.held(lambda: threadpool_limits(1, "blas"))
    with limited_to(threads), serial_blas, Threads(threads or usable_cores()) as pool:
        if scheduler is not None:
            require_extra("distributed", "cluster", option("scheduler"))
            from graphprobe.compute.cluster import open_cluster

            with open_cluster(scheduler, pool) as cluster:
                yield cluster
        elif device != "cpu":
            require_extra("torch", "fit", option("device", "cuda"))
            from graphprobe.compute.torch_backend import open_torch

            with open_torch("cpu" if device == TORCH_ON_CPU else device, pool) as torch:
                yield torch
        else:
            yield pool
