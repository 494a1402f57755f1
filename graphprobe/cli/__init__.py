"""The command line: options in, one library call, one rendering. Nothing here imports a numerical library."""

import gc
import io
import signal
import sys
from importlib import import_module

from graphprobe.cli.app import app

# Importing a module adds its commands, and `--help` lists them in this order.
for _module in ("inspect", "forecast", "probe", "labels", "fit", "features", "store"):
    import_module(f"graphprobe.cli.{_module}")


def main() -> None:
    # Numba's import makes so many lasting objects that collecting them, as it loads and at exit, slows a small run.
    gc.set_threshold(50_000)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # unwinding removes the drafts
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a file or a pipe gets UTF-8, and a terminal what it can show
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        app(prog_name="graphprobe")
    finally:
        gc.freeze()
