"""Checksums of large files, in pieces over threads, and of a manifest that holds its own."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import xxhash

from graphprobe.data.blocks import in_threads

PIECE = 2**25  # part of the store format
_BUFFER = 2**18  # it stays in the cache, and unlike mapped pages it adds nothing to resident memory


def file_checksums(files: Sequence[Path]) -> list[str]:
    """For each file, the xxh3 of the digests of its pieces."""
    pieces = [(file, start) for file in files for start in range(0, file.stat().st_size, PIECE)]
    totals = {file: xxhash.xxh3_64() for file in files}
    for (file, _), digest in zip(pieces, in_threads(_digest, pieces), strict=True):
        totals[file].update(digest)
    return [totals[file].hexdigest() for file in files]


def _digest(piece: tuple[Path, int]) -> bytes:
    path, start = piece
    total, buffer, left = xxhash.xxh3_64(), memoryview(bytearray(_BUFFER)), PIECE
    with path.open("rb", buffering=0) as file:
        file.seek(start)
        while size := file.readinto(buffer[:left]):
            total.update(buffer[:size])
            left -= size
    return total.digest()


def json_with_checksum(fields: Mapping[str, Any]) -> str:
    """Its first key, `checksum`, is that of the same text with an empty string for that value."""
    text = json.dumps({"checksum": "", **fields}, indent=1) + "\n"
    return text.replace('""', f'"{xxhash.xxh3_64_hexdigest(text.encode())}"', 1)


def matches_own_checksum(text: str, checksum: str) -> bool:
    return xxhash.xxh3_64_hexdigest(text.replace(checksum, "", 1).encode()) == checksum
