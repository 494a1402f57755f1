"""The command line: options in, one library call, one rendering. Nothing here imports a numerical library."""

from importlib import import_module

from graphprobe.cli.app import app

# Importing a module adds its commands, and `--help` lists them in this order.
for _module in ("probe", "labels", "fit"):
    import_module(f"graphprobe.cli.{_module}")


def main() -> None:
    app(prog_name="graphprobe")
