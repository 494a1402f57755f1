"""The commands and the Python that the docs show run as written, and so do the examples in docstrings."""

import doctest
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import graphprobe as gp
from graphprobe.cli import app

ROOT = Path(__file__).parents[1]
PAGES = sorted(path.relative_to(ROOT).as_posix() for path in (ROOT / "docs").rglob("*.md"))
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
NEEDS_A_MACHINE = ("--scheduler", "--device cuda")


def run_page(page):
    """What its commands print."""
    namespace, printed = {}, ""
    for language, text in BLOCK.findall((ROOT / page).read_text(encoding="utf-8")):
        if language == "python":
            exec(text, namespace)
        for line in text.replace("\\\n", "").splitlines() if language != "python" else ():
            words = line.removeprefix("$ ")
            if words.startswith("graphprobe ") and not any(each in words for each in NEEDS_A_MACHINE):
                result = CliRunner().invoke(app, shlex.split(words, comments=True)[1:], catch_exceptions=False)
                assert result.exit_code == 0, f"{line}\n{result.output}"
                printed += result.output
    return printed


@pytest.fixture(scope="module")
def bank(tmp_path_factory):
    """A fifth of the usual size, to save time."""
    folder = tmp_path_factory.mktemp("bank")
    gp.example_tables(folder, accounts=1000)
    return folder


@pytest.mark.parametrize("page", PAGES)
def test_page(page, bank, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if "graphprobe example bank" not in (ROOT / page).read_text(encoding="utf-8"):
        shutil.copytree(bank, "bank")
    run_page(page)


def test_the_readme_shows_real_output(tmp_path, monkeypatch):
    """Its words are exact. Figures may differ a little, as libraries and processors do."""
    monkeypatch.chdir(tmp_path)
    figure = r"[-+]?\d+\.\d+"
    printed = " ".join(run_page("README.md").split())
    blocks = BLOCK.findall((ROOT / "README.md").read_text(encoding="utf-8"))
    lines = [" ".join(line.split()) for language, text in blocks if language == "text" for line in text.splitlines()]
    assert len(lines) > 10
    for line in (line for line in lines if line.strip("─. ")):
        found = re.search(f"({figure})".join(map(re.escape, re.split(figure, line))), printed)
        assert found, line
        for shown, real in zip(map(float, re.findall(figure, line)), found.groups(), strict=True):
            assert float(real) == pytest.approx(shown, abs=3 if "%" in line or abs(shown) > 1 else 1.5), line


@pytest.mark.parametrize("name", [name for name in gp.__all__ if name not in ("Graph", "InputError")])
def test_docstring(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    documented, runner = getattr(gp, name), doctest.DocTestRunner()
    assert "Parameters\n" in documented.__doc__
    for example in doctest.DocTestFinder(recurse=False).find(documented):
        assert not runner.run(example).failed


def test_the_site_builds_with_no_broken_link(tmp_path):
    pytest.importorskip("mkdocstrings")
    command = [sys.executable, "-m", "mkdocs", "build", "--site-dir", tmp_path]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "min_gain" in (tmp_path / "api" / "index.html").read_text(encoding="utf-8")
