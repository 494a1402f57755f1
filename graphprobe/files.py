"""Writing files so that nothing is lost: whole or not at all, and never over an input."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from graphprobe.errors import InputError

PathLike = str | os.PathLike[str]


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> Path:
    """Refuse a path that cannot be written or that holds an input. Call it before long work, too."""
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{target} is a folder. Give the name of a file to write.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {target}: the folder {target.parent} does not exist.")
    if target.exists() and any(os.path.exists(source) and target.samefile(source) for source in inputs):
        raise InputError(f"{target} is an input, and writing would overwrite it. Choose another name.")
    return target


@contextmanager
def writing(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Give a draft path with the same suffix, which takes the place of `path` once it is complete."""
    target = check_output(path, inputs)
    is_stream = target.exists() and not target.is_file()  # a pipe or a device is written to, not replaced
    final = target.resolve()
    draft = final.with_name(f".{os.urandom(4).hex()}.{target.name}")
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
