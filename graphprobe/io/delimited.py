"""Tables in text: the layout is found from the first lines, and Arrow parses every cell as a string."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from graphprobe.errors import InputError
from graphprobe.graph.blocks import in_threads
from graphprobe.graph.memory import require_memory
from graphprobe.graph.names import end_columns, is_known_name
from graphprobe.graph.parts import listing
from graphprobe.graph.summary import counted
from graphprobe.graph.tables.cells import SPREADSHEET_ERROR, looks_numeric
from graphprobe.graph.tables.sheet import Sheet, numbered_names
from graphprobe.io.headers import MOST_TITLE_ROWS, Heading, find_heading, without_totals
from graphprobe.io.opening import TEXT_GROWTH, is_compressed, not_text, read_bytes, reading, unpacked

_SEPARATORS = ("\t", ";", ",", "|", " ")  # the first wins a tie
_ONE_COLUMN = "\x1f"
_HEAD_BYTES, _HEAD_LINES = 2**20, 100
_COMMENT = r"(?:[#%]+(?:\s|$)|```)"
# An edge's attributes as NetworkX writes them, or a comment, and the spaces before the end of a line.
_LINE_TAIL = re.compile(rb"[ \t]+(?:\{[^\r\n]*\}|#[ \t][^\r\n]*)?(?=[\r\n]|\Z)")


@dataclass(frozen=True)
class Layout:
    separator: str
    offset: int  # bytes above the data
    heading: Heading
    line_bytes: int
    is_padded: bool  # runs of spaces and tabs separate the cells
    has_hashtags: bool  # a cell may start with #


def read_delimited(path: Path, header: bool | None = None) -> Sheet:
    with reading(path, "a table"):
        require_memory(TEXT_GROWTH * path.stat().st_size, f"Reading {path}")
        data = pa.py_buffer(read_bytes(path)) if is_compressed(path) else pa.memory_map(str(path)).read_buffer()
        layout = find_layout(data[:_HEAD_BYTES].to_pybytes(), path, header)
        return without_totals(_parse(data[layout.offset :], layout, path))


def column_names(path: Path) -> list[str]:
    """The header alone, or nothing if the file is no table."""
    with suppress(InputError), reading(path, "a table"), unpacked(path) as (file, _):
        return find_layout(file.read(_HEAD_BYTES), path).heading.names
    return []


def delimited_chunks(path: Path, header: bool | None = None, chunk_bytes: int = 2**26) -> Iterator[Sheet]:
    """The table in pieces of about `chunk_bytes`. No cell may hold a line break."""
    with reading(path, "a table"), unpacked(path) as (file, _):
        data = file.read(_HEAD_BYTES)
        layout = find_layout(data, path, header)
        data = data[layout.offset :]
        while more := file.read(chunk_bytes):
            if cut := max(data.rfind(b"\n"), data.rfind(b"\r")) + 1:
                yield _parse(pa.py_buffer(data)[:cut], layout, path)
            data = data[cut:] + more
        yield without_totals(_parse(pa.py_buffer(data), layout, path))


def find_layout(head: bytes, path: Path, header: bool | None = None) -> Layout:
    raw = [line.group() for line in islice(re.finditer(rb"[^\r\n]*(?:\r\n?|\n|\Z)", head), 5 * _HEAD_LINES)]
    raw = raw[:-2] if len(head) == _HEAD_BYTES and len(raw) > 2 else raw  # the last line may be cut
    lines = [line.decode("utf-8-sig").rstrip("\r\n") for line in raw]
    if lines and "\0" in lines[0]:
        raise not_text(path)
    content = [n for n, line in enumerate(lines) if line.strip() and not re.match(rf'\s*{_COMMENT}|"?sep=."?$', line)]
    plain = [n for n in content if lines[n].lstrip()[0] not in "#%" or re.match(SPREADSHEET_ERROR, lines[n])] or content
    if not plain:
        raise InputError(f"{path} has no rows of data.")
    plain = plain[: max(5, min(_HEAD_LINES, 2**16 // len(lines[plain[0]])))]
    separator, width = _separator([lines[n] for n in plain], path)
    rows = {n: _split(lines[n], separator) for n in content if n <= plain[-1]}
    has_hashtags = not all(looks_numeric(rows[n][0]) for n in plain[1:] or plain if rows[n]) and (
        any(cell.startswith("#") and cell[1:2].isalnum() for row in rows.values() for cell in row[1:2])
        or sum(len(rows[n]) == width for n in rows if n not in plain) > 1
        or plain[0] == content[0]
        or lines[plain[0]].startswith("#")
    )
    fitting = [n for n, row in rows.items() if len(row) == width and (has_hashtags or n in plain)]
    heading = find_heading([rows[n] for n in fitting])
    if header is not None and header != heading.headed:
        heading = Heading(1, rows[fitting[0]], True) if header else Heading(0, numbered_names(width), False)
    start = fitting[heading.rows - 1] + 1 if heading.rows else fitting[0]
    if not heading.headed and header is None:
        heading = _heading_above(lines[: fitting[0]], separator, width, heading)
    titles = [n for n in plain if n < fitting[0]]
    if titles and (len(titles) > MOST_TITLE_ROWS or not (heading.headed or _are_titles([rows[n] for n in titles]))):
        raise _ragged(path, lines[titles[-1]], len(rows[titles[-1]]), width)
    if width == 1 and start == fitting[0] and not any(lines[:start]):
        start = 0  # an empty line is an empty cell
    is_padded = separator == " " and any(lines[n].count(" ") != width - 1 or "\t" in lines[n] for n in fitting)
    line_bytes = max(len(raw[n]) for n in fitting)
    return Layout(separator, sum(map(len, raw[:start])), heading, line_bytes, is_padded, has_hashtags)


def _are_titles(rows: list[list[str]]) -> bool:
    """Neither data nor a header that lacks a column."""
    return not any(looks_numeric(row[0]) or (len(row) > 1 and any(map(is_known_name, row))) for row in rows if row)


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = _unpadded(line.encode()).decode()
    if '"' not in line:
        return [cell.strip() for cell in line.split(separator)]
    try:
        return [
            cell.strip() for cell in next(csv.reader(io.StringIO(line), delimiter=separator, skipinitialspace=True))
        ]
    except csv.Error:  # a cell beyond the module's limit
        return re.sub(r'"[^"]*"', "", line).split(separator)


def _unpadded(text: bytes) -> bytes:
    return re.sub(rb"(?<![^\r\n]) ", b"", re.sub(rb"[ \t]+", b" ", _LINE_TAIL.sub(b"", text)))


def _separator(lines: list[str], path: Path) -> tuple[str, int]:
    """The separator that gives the most lines one width, and that width."""
    best = (0, _ONE_COLUMN, 1)
    for separator in _SEPARATORS:
        widths = Counter(len(_split(line, separator)) for line in lines if separator in line or separator == " ")
        width, count = max(((w, c) for w, c in widths.items() if w > 1), key=lambda pair: pair[1], default=(1, 0))
        # Spaces and bars also come inside the cells of a single column, and then not in its header.
        if (
            separator in " |"
            and len(_split(lines[0], separator)) == 1
            and (count < len(lines) - 1 or _is_name(lines[0]))
        ):
            continue
        if count >= (0.8 if separator in " |" else 0.5) * len(lines) and count > best[0]:
            best = (count, separator, width)
    return best[1:]


def _is_name(line: str) -> bool:
    return is_known_name(line.strip().strip('"'))


def _heading_above(lines: list[str], separator: str, width: int, otherwise: Heading) -> Heading:
    """A header in the last comment, as SNAP and NumPy write it, or one that lacks a name for R's row names."""
    last = next((line for line in reversed(lines) if line.strip()), "")
    names = _split(last.lstrip("#% "), separator)
    is_named = end_columns(names) is not None or any(map(is_known_name, names))
    if last.lstrip().startswith(("#", "%")):
        is_named = is_named and len(names) == width and not any(map(looks_numeric, names)) and ":" not in last
        return Heading(0, names, True) if is_named else otherwise
    if len(names) == width - 1 and last.startswith('"') and (is_named or width > 2):
        return Heading(0, ["", *names], True)
    return otherwise


def _ragged(path: Path, line: str, found: int, width: int) -> InputError:
    return InputError(
        f"In {path}, the row {listing([repr(line)])} has {counted(found, 'cell')}, where the others have {width}. "
        "The file may be cut off, or a cell may need quotes. Give every row the same columns."
    )


def _parse(data: pa.Buffer, layout: Layout, path: Path) -> Sheet:
    heading, width = layout.heading, len(layout.heading.names)
    names = numbered_names(width)
    faults: list[Any] = []

    def judge(row: Any) -> str:
        if not row.text.strip(f" \t{layout.separator}") or row.text.lstrip().startswith(("#", "%", "```")):
            return "skip"
        faults.append(row)
        return "error"

    body = pa.py_buffer(_unpadded(data.to_pybytes())) if layout.is_padded else data
    head = body[:_HEAD_BYTES].to_pybytes()
    if (spaced := f'{layout.separator} "'.encode()) in head and spaced[:1] != b" ":
        body = pa.py_buffer(re.sub(re.escape(spaced) + rb'(?![",;\r\n])', spaced[:1] + b'"', body.to_pybytes()))
    if not head.strip():
        return Sheet(str(path), heading.names, [pa.array([], pa.string())] * width, heading.headed, typed=False)
    if (columns := _plain_integers(body, head, layout)) is not None:
        return Sheet(str(path), heading.names, columns, heading.headed, typed=False, separator=layout.separator)
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=names, block_size=min(max(2**23, 2**12 * layout.line_bytes), 2**28)),
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator,
                newlines_in_values=b'"' in head or len(body) < 2**26,
                ignore_empty_lines=width > 1,
                invalid_row_handler=judge,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid as error:
        if "UTF8" in str(error):
            raise not_text(path) from error
        if not faults:
            raise
        if layout.separator == " " and not layout.is_padded:
            return _parse(data, replace(layout, is_padded=True), path)
        raise _ragged(path, faults[0].text, faults[0].actual_columns, width) from error
    last = table[width - 1][-1].as_py() if len(table) else ""
    if "\n" in last and not body[max(0, len(body) - 256) :].to_pybytes().rstrip().endswith(b'"'):
        raise InputError(f"In {path}, a quote is never closed: {listing([repr(last)])}. Close it, or remove it.")
    columns = _without_remarks(table, layout).columns
    return Sheet(str(path), heading.names, columns, heading.headed, typed=False, separator=layout.separator)


def _plain_integers(body: pa.Buffer, head: bytes, layout: Layout) -> list[Any] | None:
    """A large edge list parsed as numbers. Arrow would read `007` as 7, so every byte must be accounted for."""
    names, lines = numbered_names(len(layout.heading.names)), head[: 2**14].splitlines(keepends=True)[:-1]
    digits_only = rb"(?:\d{1,9}[%s\r\n]\n?)+" % re.escape(layout.separator).encode()
    if len(body) <= _HEAD_BYTES or len(names) not in (2, 3) or not re.fullmatch(digits_only, b"".join(lines)):
        return None
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=names, block_size=2**22),
            pyarrow.csv.ParseOptions(delimiter=layout.separator, quote_char=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.int32()), null_values=[]),
        )
    except pa.ArrowInvalid:
        return None

    def digits(chunk: pa.Array) -> int:
        values = chunk.to_numpy()
        longest = len(str(values.max(initial=0)))
        return len(values) + sum(int(np.count_nonzero(values >= 10**n)) for n in range(1, longest))

    line_end = 1 + lines[0].endswith(b"\r\n")
    used = sum(in_threads(digits, [chunk for column in table.columns for chunk in column.chunks]))
    used += len(table) * (len(names) - 1 + line_end) - line_end
    ending = body[len(body) - 64 :].to_pybytes()
    return table.columns if used == len(body) - len(ending) + len(ending.rstrip()) else None


def _without_remarks(table: pa.Table, layout: Layout) -> pa.Table:
    """Drop the comments that happen to have the table's width, and the header where files were joined end to end."""
    names = layout.heading.names
    pattern = f"^{_COMMENT}" if layout.has_hashtags else "^(?:[#%]|```)"
    may_repeat = layout.heading.headed and len(names) > 1 and not looks_numeric(names[-1])

    def kept(batch: pa.RecordBatch) -> pa.RecordBatch:
        first = batch[0]
        offsets, data = first.buffers()[1:]
        text = data[: np.frombuffer(offsets, np.int32)[len(first)]].to_pybytes() if data else b""
        unwanted = np.zeros(len(first), bool)
        if b"#" in text or b"%" in text or b"`" in text:
            is_error = pc.match_substring_regex(first, f"^{SPREADSHEET_ERROR}$")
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
