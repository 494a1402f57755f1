"""The command line: options in, one library call, one rendering. Nothing here imports a numerical library."""

import gc
import io
import signal
import sys
from importlib import import_module

from graphprobe.cli.app import app

# In the order that people use them.
_GROUPS = {
    "Start": ("example", "inspect"),
    "Will the graph help?": ("forecast", "report", "validate"),
    "Use it": ("fit", "predict", "features", "embed"),
    "Describe it": ("compare", "score", "homophily", "ccns", "labels", "influence"),
    "Prepare data": ("convert", "generate"),
}

for _module in ("example", "inspect", "forecast", "fit", "features", "compare", "probe", "labels", "store"):
    import_module(f"graphprobe.cli.{_module}")  # which adds its commands
_commands = {each.name: each for each in app.registered_commands}
app.registered_commands = [_commands[name] for names in _GROUPS.values() for name in names]
for _group, _names in _GROUPS.items():
    for _name in _names:
        _commands[_name].rich_help_panel = _group


def main() -> None:
    # Numba's import makes so many lasting objects that collecting them, as it loads and at exit, slows a small run.
    gc.set_threshold(500_000)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # unwinding removes the drafts
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a file or a pipe gets UTF-8, and a terminal what it can show
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        app(prog_name="graphprobe")
    finally:
        gc.freeze()
