"""Running a command in a fresh process, with its time and peak memory."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

GRAPHPROBE = [sys.executable, "-m", "graphprobe"]
PROBE = [sys.executable, Path(__file__).resolve().parent / "baselines" / "probe.py"]


@dataclass
class Measured:
    wall: float
    peak_mb: float  # resident, so it includes the pages of a store that were touched
    output: str

    @property
    def json(self):
        return json.loads(self.output)


def measure(*command):
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen([str(word) for word in command], stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        output.seek(0)
        return Measured(wall, usage.ru_maxrss / 1024, output.read())


def graphprobe(*arguments):
    return measure(*GRAPHPROBE, *arguments, "--format", "json")


def row(*cells):
    print("|", " | ".join(str(cell) for cell in cells), "|", flush=True)


def header(*cells):
    row(*cells)
    row(*["---"] * len(cells))
