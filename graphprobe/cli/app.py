"""The application, and the two decorators that make a function a command."""

import functools
import inspect
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import graphprobe as gp
from graphprobe import progress
from graphprobe.cli import options
from graphprobe.cli.console import TerminalListener, show
from graphprobe.errors import InputError, flag, on_the_command_line, require_choice
from graphprobe.files import FORMATS, TEXT_FORMATS, check_output, output_format

if TYPE_CHECKING:
    from graphprobe.results import Result

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"graphprobe {gp.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find out, before training, whether your graph will help and which part of it carries the information."""


def _extend(function: Callable[..., Any], extra: Mapping[str, Any]) -> inspect.Signature:
    """The function's named parameters, then the extra options."""
    own = [p for p in inspect.signature(function).parameters.values() if p.kind != p.VAR_KEYWORD]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in extra.items()
    ]
    return inspect.Signature(own + added)


def _drop_output() -> None:
    """What could not be written would fail again as Python exits."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _register(function: Callable[..., None], signature: inspect.Signature) -> None:
    @functools.wraps(function)
    def guarded(**given: Any) -> None:
        listener = TerminalListener()
        try:
            with progress.listening(listener), on_the_command_line():
                keywords = {name: value for name, value in given.items() if value is not None}
                for name in options.READING if "link_by" in given else ():
                    if values := keywords.pop(name, None):
                        keywords[name] = options.reading_keyword(name, values)
                function(**keywords)
        except InputError as error:
            listener.note(f"Error: {error}")
            raise typer.Exit(2) from None
        except BrokenPipeError:  # the reader has seen enough, as `head` does
            _drop_output()
            raise typer.Exit(141) from None
        except OSError as error:
            listener.note(f"Error: {error.strerror or error}" + (f": {error.filename}" if error.filename else "."))
            _drop_output()
            raise typer.Exit(2) from None
        except MemoryError as error:
            listener.note(f"Error: out of memory. {error}")
            raise typer.Exit(2) from None
        except KeyboardInterrupt:
            listener.note("Stopped.")
            raise typer.Exit(130) from None

    guarded.__signature__ = signature  # type: ignore[attr-defined]
    guarded.__annotations__ = {name: parameter.annotation for name, parameter in signature.parameters.items()}
    app.command(function.__name__)(guarded)


def command(function: Callable[..., None]) -> Callable[..., None]:
    """A command that does its own output. If it takes `**reading`, it gets the options for reading data."""
    reads = "reading" in inspect.signature(function).parameters
    _register(function, _extend(function, options.READING if reads else {}))
    return function


def _check_apart(output: Path, inputs: Iterable[Path], others: Mapping[str, Path]) -> None:
    check_output(output, [*inputs, *others.values()])
    for name, path in others.items():
        if path.resolve() == output.resolve():
            raise InputError(f"--output and {flag(name)} both name {path}. Give each its own file.")


def result_command(function: Callable[..., "Result"]) -> Callable[..., "Result"]:
    """A command that turns a graph into a result. `data` arrives loaded, and the result is printed or saved."""
    figures = options.FIGURES.get(function.__name__)

    @functools.wraps(function)
    def run(data: str, format: str | None = None, output: Any = None, figure: str | None = None, **given: Any) -> None:
        format = output_format(format, output, TEXT_FORMATS if figures == () else FORMATS, figure)
        if figures and figure is not None:
            require_choice("figure", figure, figures)
        reading = {name: given.pop(name) for name in options.READING if name in given}
        graph = gp.load(data, threads=given.get("threads"), **reading)
        if output is not None:
            _check_apart(output, graph.files, {name: path for name, path in given.items() if isinstance(path, Path)})
        result = function(graph, **given)
        show(result, format, output, figure)
        if failure := result.failure():
            progress.note(failure)
            raise typer.Exit(1)

    choice = {"figure": Annotated[str | None, options.figure_option(" or ".join(figures))]} if figures else {}
    _register(run, _extend(function, options.READING | options.PRINTING | choice))
    return function
