import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from typer.testing import CliRunner

from graphprobe.cli import app

# Tests run side by side, and OpenMP threads that spin while they wait would take each other's cores.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


@pytest.fixture(scope="session")
def public_data():
    """The folder of public graphs, which is not part of the repository."""
    folder = Path(os.environ.get("GRAPHPROBE_DATA", "public"))
    if not (folder / "as-published").is_dir():  # a folder made for the benchmarks has too little
        pytest.skip("the public graphs are absent; set GRAPHPROBE_DATA to their folder")
    return folder


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture
def cli():
    """Run the command line in this process. A traceback fails the test."""

    def run(*arguments):
        result = CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)
        return Outcome(result.exit_code, result.stdout, result.stderr)

    return run
