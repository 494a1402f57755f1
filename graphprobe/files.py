"""Writing files so that nothing is lost: whole or not at all, and never over an input."""

import errno
import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from graphprobe.errors import InputError, listing, option, require_choice

PathLike = str | os.PathLike[str]

FIGURE_FORMATS = ("pdf", "png", "svg")
TEXT_FORMATS = {"": "table", ".txt": "table", ".json": "json", ".csv": "csv", ".tex": "latex"}
TEXT_FORMATS |= {".md": "markdown", ".markdown": "markdown"}
FORMATS = TEXT_FORMATS | {f".{name}": name for name in FIGURE_FORMATS}


def check_output(path: PathLike, inputs: Iterable[PathLike] = (), suffixes: Collection[str] = ()) -> Path:
    """Refuse a path that cannot be written, holds an input, or lacks one of `suffixes`. Call it before long work."""
    target = Path(path)
    try:
        target.stat()
    except OSError as error:
        if error.errno == errno.ENAMETOOLONG:
            raise InputError(f"Cannot write {listing([target])}: the name is too long.") from error
    if target.is_dir():
        raise InputError(f"{target} is a folder. Give the name of a file to write.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {target}: the folder {target.parent} does not exist.")
    if target.exists() and any(os.path.exists(source) and target.samefile(source) for source in inputs):
        raise InputError(f"{target} is an input, and writing would overwrite it. Choose another name.")
    if suffixes and target.suffix.lower() not in suffixes:
        known = ", ".join(filter(None, suffixes))
        raise InputError(f"The suffix of {target} implies no format for this output. End the name in: {known}")
    return target


def output_format(
    format: str | None, path: PathLike | None, formats: Mapping[str, str] = FORMATS, figure: str | None = None
) -> str:
    """The format that was asked for, or else the one that the path's suffix implies."""
    if format is None:
        format = formats["" if path is None else check_output(path, suffixes=formats).suffix.lower()]
    require_choice("format", format := format.lower(), dict.fromkeys(formats.values()))
    if (format in FIGURE_FORMATS and path is None) or (figure is not None and format not in FIGURE_FORMATS):
        raise InputError(f"A figure needs an {option('output')} that ends in .pdf, .png or .svg.")
    return format


@contextmanager
def writing(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Give a draft path with the same suffix, which takes the place of `path` once it is complete."""
    target = check_output(path, inputs)
    is_stream = target.exists() and not target.is_file()  # a pipe or a device is written to, not replaced
    final = target.resolve()
    draft = final.with_name(f".{os.urandom(6).hex()}.draft{target.suffix[:20]}")
    try:
        yield target if is_stream else draft
        if not is_stream:
            if final.exists():
                shutil.copymode(final, draft)
            draft.replace(final)
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror or error}.") from error
    finally:
        if draft.exists():
            draft.unlink()


def names_folder(path: PathLike) -> bool:
    """It is one, ends in a slash, or is new and has no suffix."""
    is_new = not os.path.exists(path)
    return os.path.isdir(path) or os.fspath(path).endswith(("/", os.sep)) or (is_new and not Path(path).suffix)


def check_folder(path: PathLike) -> Path:
    """Refuse a folder that holds anything, or cannot be made. Call it before long work."""
    target = Path(path)
    if os.path.exists(target) and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{target} already exists. Remove it, or choose another name.")
    return target if os.path.exists(target) else check_output(target)


@contextmanager
def writing_folder(path: PathLike, what: str) -> Iterator[Path]:
    """A hidden folder that takes the name `path` once it is complete, and is removed otherwise."""
    final = check_folder(path).resolve()
    draft = final.with_name(f".{final.name}.{os.urandom(4).hex()}.draft")
    try:
        draft.mkdir()
        yield draft
        if final.exists():
            final.rmdir()
        draft.rename(final)
    except OSError as error:
        raise InputError(f"Cannot write the {what} {path}: {error.strerror or error}.") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
