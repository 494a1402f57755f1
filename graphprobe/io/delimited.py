"""Parsing a table in text. Arrow reads every cell as a string, so that `007` and `NA` stay as they were written."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from graphprobe.data.blocks import arrow_within_limit, in_threads
from graphprobe.data.memory import require_memory
from graphprobe.errors import InputError, listing
from graphprobe.io import spilling
from graphprobe.io.headers import without_totals
from graphprobe.io.layout import COMMENT, HEAD_BYTES, Layout, find_layout, ragged, unpadded
from graphprobe.io.opening import TEXT_GROWTH, is_compressed, not_text, read_bytes, reading, unpacked
from graphprobe.io.tables.cells import SPREADSHEET_ERROR, matches
from graphprobe.io.tables.quantities import looks_numeric
from graphprobe.io.tables.table import Column, Table, numbered_names

_KONECT = re.compile(rb"% (bip|sym|asym)\s")


def read_delimited(path: Path, header: bool | None = None) -> Table:
    with reading(path, "a table"), unpacked(path) as (file, _):
        head = file.read(HEAD_BYTES)
        layout = find_layout(head, path, header)
        if spilling.takes(path.stat().st_size, path):
            columns = _through_disk(_whole_lines(head[layout.offset :], file), layout, path)
        else:
            require_memory(TEXT_GROWTH * path.stat().st_size, f"Reading {path}")
            data = pa.py_buffer(read_bytes(path)) if is_compressed(path) else pa.memory_map(str(path)).read_buffer()
            columns = _parse(data[layout.offset :], layout, path)
    heading = layout.heading
    table = Table(str(path), heading.names, columns, heading.headed, typed=False, separator=layout.separator)
    if konect := _KONECT.match(head):
        table = replace(table, directed=konect.group(1) == b"asym", bipartite=konect.group(1) == b"bip")
    return without_totals(table)


def _through_disk(texts: Iterator[bytes], layout: Layout, path: Path) -> list[Column]:
    """The columns in pieces that are mapped from files."""
    names = numbered_names(len(layout.heading.names))
    pieces = spilling.mapped_tables(pa.table(_parse(pa.py_buffer(text), layout, path), names) for text in texts)
    pieces = [piece for piece in pieces if len(piece)] or pieces[:1]
    if len(kinds := {piece.schema.types[0] for piece in pieces}) > 1:  # some were parsed as numbers
        schema = pa.schema(dict.fromkeys(names, pa.string() if pa.string() in kinds else pa.int64()))
        pieces = spilling.mapped_tables(piece.cast(schema) for piece in pieces)
    return pa.concat_tables(pieces).columns


def _whole_lines(data: bytes, file: IO[bytes]) -> Iterator[bytes]:
    """`data` and the rest of the file, in pieces that end with a row."""
    while more := file.read(16 * spilling.CHUNK):
        cut = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        cut *= b'"' not in data or data.count(b'"', 0, cut) % 2 == 0  # not inside a quoted cell
        if cut:
            yield data[:cut]
        data = data[cut:] + more
    yield data


def _parse(body: pa.Buffer, layout: Layout, path: Path) -> list[Column]:
    if layout.rewrite is not None:
        body = pa.py_buffer(layout.rewrite(body.to_pybytes()))
    head = body[:HEAD_BYTES].to_pybytes()
    if (spaced := f'{layout.separator} "'.encode()) in head and spaced[:1] != b" ":
        body = pa.py_buffer(re.sub(re.escape(spaced) + rb'(?![",;\r\n])', spaced[:1] + b'"', body.to_pybytes()))
    if not head.strip():
        return [pa.array([], pa.string())] * len(layout.heading.names)
    return _plain_integers(body, head, layout) or _text_columns(body, head, layout, path)


def _read_csv(body: pa.Buffer, layout: Layout, kind: pa.DataType, **parsing: Any) -> pa.Table:
    names = numbered_names(len(layout.heading.names))
    with arrow_within_limit():
        return pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=names, block_size=min(max(2**22, 2**12 * layout.line_bytes), 2**28)),
            pyarrow.csv.ParseOptions(delimiter=layout.separator, ignore_empty_lines=len(names) > 1, **parsing),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, kind), null_values=[]),
        )


def _text_columns(body: pa.Buffer, head: bytes, layout: Layout, path: Path) -> list[Column]:
    faults: list[Any] = []

    def judge(row: Any) -> str:
        if not row.text.strip(f" \t{layout.separator}") or row.text.lstrip().startswith(("#", "%")):
            return "skip"
        faults.append(row)
        return "error"

    has_quotes = b'"' in head or len(body) < 2**26  # allowing for line breaks in cells slows a large file
    try:
        table = _read_csv(body, layout, pa.string(), newlines_in_values=has_quotes, invalid_row_handler=judge)
    except pa.ArrowInvalid as error:
        if "UTF8" in str(error):
            raise not_text(path) from error
        if not faults:
            raise
        if layout.separator == " " and layout.rewrite is None:  # the padding starts below the first lines
            return _parse(body, replace(layout, rewrite=unpadded), path)
        raise ragged(path, faults[0].text, faults[0].actual_columns, faults[0].expected_columns) from error
    last = table.columns[-1][-1].as_py() if len(table) else ""
    if "\n" in last and not body[max(0, len(body) - 256) :].to_pybytes().rstrip().endswith(b'"'):
        raise InputError(f"In {path}, a quote is never closed: {listing([repr(last)])}. Close it, or remove it.")
    return _without_remarks(table, layout).columns


def _plain_integers(body: pa.Buffer, head: bytes, layout: Layout) -> list[Column] | None:
    """A large edge list parsed as numbers. Arrow would read `007` as 7, so every byte must be accounted for."""
    width, lines = len(layout.heading.names), head[: 2**14].splitlines(keepends=True)[:-1]
    digits_only = rb"(?:\d{1,19}[%s\r\n]\n?)+" % re.escape(layout.separator).encode()
    if len(body) <= HEAD_BYTES or width not in (2, 3) or not re.fullmatch(digits_only, b"".join(lines)):
        return None
    try:
        table = _read_csv(
            body, layout, pa.int64() if re.search(rb"\d{9}", b"".join(lines)) else pa.int32(), quote_char=False
        )
    except pa.ArrowInvalid:
        return None

    def digits(chunk: pa.Array) -> int:
        values = chunk.to_numpy()
        least, most = (len(str(max(value, 0))) for value in (values.min(), values.max()))
        return least * len(values) + sum(int(np.count_nonzero(values >= 10**n)) for n in range(least, most))

    line_end = 1 + lines[0].endswith(b"\r\n")
    used = sum(in_threads(digits, [chunk for column in table.columns for chunk in column.chunks if len(chunk)]))
    used += len(table) * (width - 1 + line_end) - line_end
    ending = body[len(body) - 64 :].to_pybytes()
    return table.columns if used == len(body) - len(ending) + len(ending.rstrip()) else None


def _without_remarks(table: pa.Table, layout: Layout) -> pa.Table:
    """Drop the comments that happen to have the table's width, and the header where files were joined end to end."""
    names = layout.heading.names
    pattern = f"^{COMMENT}" if layout.has_hashtags else "^[#%]"
    may_repeat = layout.heading.headed and len(names) > 1 and not looks_numeric(names[-1])

    def kept(batch: pa.RecordBatch) -> pa.RecordBatch:
        first = batch[0]
        offsets, data = first.buffers()[1:]
        text = data[: np.frombuffer(offsets, np.int32)[len(first)]].to_pybytes() if data else b""
        unwanted = np.zeros(len(first), bool)
        if b"#" in text or b"%" in text:
            is_error = matches(first, SPREADSHEET_ERROR)
            unwanted |= pc.and_not(pc.match_substring_regex(first, pattern), is_error).to_numpy(zero_copy_only=False)
        if (
            may_repeat
            and all(letter in text for letter in names[0].encode())
            and pc.index(first, names[0]).as_py() >= 0
        ):
            same = [pc.equal(pc.utf8_trim_whitespace(cells), name) for cells, name in zip(batch, names, strict=True)]
            unwanted |= np.all(same, axis=0)
        return batch.filter(pa.array(~unwanted)) if unwanted.any() else batch

    return pa.Table.from_batches(in_threads(kept, table.to_batches()), table.schema)
