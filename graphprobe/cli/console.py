"""Standard output for results; standard error for progress, notes and errors."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import Progress

from graphprobe import progress
from graphprobe.files import output_format
from graphprobe.render.table import printable

if TYPE_CHECKING:
    from graphprobe.results import Result


class TerminalListener(progress.Listener):
    def __init__(self) -> None:
        self._console = Console(stderr=True)
        self._bars = Progress(console=self._console, transient=True, disable=not self._console.is_terminal)
        self._lock = threading.Lock()

    def note(self, text: str) -> None:
        self._console.out("\n".join(map(printable, text.splitlines())), highlight=False)

    @contextmanager
    def stage(self, description: str, steps: int) -> Iterator[Callable[[], None]]:
        with self._lock:
            bar = self._bars.add_task(description, total=steps)
            self._bars.start()
        try:
            yield lambda: self._bars.advance(bar)
        finally:
            with self._lock:
                self._bars.remove_task(bar)
                if not self._bars.tasks and self._console.is_terminal:
                    self._bars.stop()


def show(result: "Result", format: str | None, output: Path | None = None, figure: str | None = None) -> None:
    from graphprobe.render import terminal

    format = output_format(format, output, result.formats, figure)
    if output is not None:
        result.save(output, format, figure)
        progress.note(f"Wrote {output}.")
    elif format == "table":
        Console().print(terminal.renderable(result.page()), crop=False)
    else:
        text = result.to_text(format)
        sys.stdout.write("\n".join(map(printable, text.split("\n"))) if sys.stdout.isatty() else text)
        sys.stdout.flush()
    if format == "csv":  # the other formats carry this line themselves
        progress.note(result.footer())
