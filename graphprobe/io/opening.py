"""Opening files: is this really the data, will it fit, and what to say when a library cannot read it."""

import errno
import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import IO

from graphprobe.data.memory import require_memory
from graphprobe.errors import InputError

_COMPRESSION = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_PIECE = 2**24
TEXT_GROWTH = 4  # bytes of memory that a byte of text takes on its way to a graph


def kind_of(path: Path) -> str:
    """The suffix in lower case, looking past that of a compression. A folder of Parquet parts needs none."""
    if os.path.isdir(path) and _holds_parts(path):
        return ".parquet"
    return Path(path.stem).suffix.lower() if is_compressed(path) else path.suffix.lower()


def _holds_parts(folder: Path) -> bool:
    """As Spark, Dask and Arrow write one table: `part-0.parquet` and so on, or folders such as `month=3`."""
    entries = [path for path in folder.glob("*") if not path.name.startswith((".", "_"))]
    is_done = (folder / "_SUCCESS").exists()
    return bool(entries) and all(
        "=" in path.name and any(path.rglob("*.parquet"))
        if path.is_dir()
        else path.suffix == ".parquet" and (is_done or re.match(r"part[-._]?\d|data_\d|[\da-f]{8}", path.name))
        for path in entries
    )


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in _COMPRESSION


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Check that the file is there and is not a stand-in, and turn a parser's failure into a message."""
    try:
        _check(path)
        yield
    except (InputError, MemoryError):
        raise
    except UnicodeDecodeError as error:
        raise not_text(path) from error
    except Exception as error:  # parsers fail on damaged files in every possible way
        if getattr(error, "errno", None) in _NO_ROOM:  # for what was read, so the file is not to blame
            raise
        if isinstance(error, PermissionError):
            raise InputError(f"Cannot read {path}: permission denied.") from error
        cause = str(error).strip().partition("\n")[0][:200].rstrip(".") or type(error).__name__
        raise InputError(
            f"Cannot read {path} as {kind}: {cause}. It may be cut off or damaged; download or export it again."
        ) from error


def not_text(path: Path) -> InputError:
    return InputError(
        f"{path} is not UTF-8 text. Save a table as 'CSV UTF-8', and give other formats their own suffix."
    )


def _check(path: Path) -> None:
    if not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    if path.is_dir():  # of Parquet parts
        return
    if not path.is_file():
        raise InputError(f"{path} is not a regular file. Give the path of one that is saved on disk.")
    with path.open("rb") as file:
        start = file.read(200).lstrip().lower()
    if not path.stat().st_size:
        raise InputError(f"{path} is empty. Download or export it again.")
    if start.startswith(b"version https://git-lfs"):
        raise InputError(f"{path} is a Git LFS pointer, not the data. Fetch the data with `git lfs pull`.")
    if start.startswith((b"<!doctype html", b"<html")):
        raise InputError(f"{path} is a web page, not the data. Download the raw file.")


@contextmanager
def unpacked(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """The file's contents, and the file itself, whose position says how far reading has got."""
    with path.open("rb") as raw:
        yield import_module(_COMPRESSION[path.suffix.lower()]).open(raw) if is_compressed(path) else raw, raw


def read_bytes(path: Path, growth: int = TEXT_GROWTH) -> bytes:
    """All of a file. The size of a compressed one is projected from what has been unpacked so far."""
    size = path.stat().st_size
    require_memory(growth * size, f"Reading {path}")
    if not is_compressed(path):
        return path.read_bytes()
    pieces: list[bytes] = []
    with unpacked(path) as (contents, raw):
        while piece := contents.read(_PIECE):
            pieces.append(piece)
            projected = sum(map(len, pieces)) * size / raw.tell()
            require_memory(growth * projected, f"Reading {path}, which unpacks to about {projected / 1e9:,.1f} GB,")
    return b"".join(pieces)


def require_room_to_unzip(archive: zipfile.ZipFile, path: Path, growth: int = 1) -> None:
    size = sum(member.file_size for member in archive.infolist())
    require_memory(growth * size, f"Reading {path}, which unpacks to {size / 1e9:,.1f} GB,")
