"""The layout of a table in text, found from its first lines: the separator, the header, and where the data starts."""

import csv
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from graphprobe.data.summary import counted
from graphprobe.errors import InputError, listing
from graphprobe.io.headers import MOST_TITLE_ROWS, Heading, find_heading
from graphprobe.io.names import ROW_NUMBER_NAMES, end_columns, is_known_name, key
from graphprobe.io.opening import not_text, reading, unpacked
from graphprobe.io.tables.cells import SPREADSHEET_ERROR
from graphprobe.io.tables.edge_ends import ADJACENCY_LISTS
from graphprobe.io.tables.quantities import looks_numeric

_SEPARATORS = "\t;,| "  # the first wins a tie
_MOVIELENS = re.compile(rb"\d+::[^\t\r\n]*::")
_ONE_COLUMN = "\x1f"
HEAD_BYTES, _HEAD_LINES, _SNIFFED_LINES = 2**20, 100, 30
COMMENT = r"[#%]+(?:\s|$)"
# A line, which goes on past the breaks inside a quoted cell.
_LINE = re.compile(rb'(?:[^\r\n"]+|(?<![^,;\t|\r\n])"[^"]*(?:""[^"]*)*"(?![^,;\t|\r\n])|")*(?:\r\n?|\n|\Z)')
# An edge's attributes as NetworkX writes them, or a comment, and the spaces before the end of a line.
_LINE_TAIL = re.compile(rb"[ \t]+(?:\{[^\r\n]*\}|#[ \t][^\r\n]*)?(?=[\r\n]|\Z)")


@dataclass(frozen=True)
class Layout:
    separator: str
    offset: int  # bytes above the data
    heading: Heading
    line_bytes: int
    rewrite: Callable[[bytes], bytes] | None  # where several characters separate the cells, as Arrow takes only one
    has_hashtags: bool  # a cell may start with #


def column_names(path: Path) -> list[str]:
    """The header alone, or nothing if the file is no table."""
    with suppress(InputError), reading(path, "a table"), unpacked(path) as (file, _):
        return find_layout(file.read(HEAD_BYTES), path).heading.names
    return []


def find_layout(head: bytes, path: Path, header: bool | None = None) -> Layout:
    raw = [line.group() for line in islice(_LINE.finditer(head), 5 * _HEAD_LINES)]
    raw = raw[:-2] if len(head) == HEAD_BYTES and len(raw) > 2 else raw  # the last line may be cut
    rewrite = _without_colons if _MOVIELENS.match(head) else None
    lines = [re.sub(r"[\r\n]+", " ", (rewrite or bytes)(line).decode("utf-8-sig").rstrip("\r\n")) for line in raw]
    if lines and "\0" in lines[0]:
        raise not_text(path)
    # Line numbers: `content` lacks what is surely a remark, `plain` what may be, and `fitting` has the table's width.
    content = [n for n, line in enumerate(lines) if not re.match(rf'\s*(?:$|{COMMENT})|"?sep=."?$', line)]
    plain = [n for n in content if lines[n].lstrip()[0] not in "#%" or re.match(SPREADSHEET_ERROR, lines[n])] or content
    if not plain:
        raise InputError(f"{path} has no rows of data.")
    if any(re.match(r"```|[\s|+:]*---[-\s|+:]*$", lines[n]) for n in plain[:MOST_TITLE_ROWS]):
        raise InputError(f"{path} is laid out for reading, with rules or code fences. Save the table as CSV.")
    plain = plain[: max(5, min(_HEAD_LINES, 2**16 // len(lines[plain[0]])))]
    separator, width = _sniff([lines[n] for n in plain])
    rows = {n: _split(lines[n], separator) for n in content if n <= plain[-1]}
    has_hashtags = _has_hashtags(rows, plain, width)
    fitting = [n for n, row in rows.items() if len(row) == width and (has_hashtags or n in plain)]
    heading = find_heading([rows[n] for n in fitting], header)
    start = fitting[heading.rows - 1] + 1 if heading.rows else fitting[0]
    if not heading.headed and header is None:
        heading = _heading_above(lines[: fitting[0]], separator, width, heading)
    titles = [n for n in plain if n < fitting[0]]
    if titles and (len(titles) > MOST_TITLE_ROWS or not (heading.headed or _are_titles([rows[n] for n in titles]))):
        raise ragged(path, lines[titles[-1]], len(rows[titles[-1]]), width)
    if width == 1 and start == fitting[0] and not any(lines[:start]):
        start = 0  # an empty line is an empty cell
    if separator == " " and any(lines[n].count(" ") != width - 1 or "\t" in lines[n] for n in fitting):
        rewrite = unpadded
    line_bytes = max(len(raw[n]) for n in fitting)
    return Layout(separator, sum(map(len, raw[:start])), heading, line_bytes, rewrite, has_hashtags)


def _sniff(lines: list[str]) -> tuple[str, int]:
    """The separator and the table's width. The sniffer is shown fewer lines until it is past any titles."""
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    # Quoted cells would lead it to guess from them alone, and padding would hide that spaces separate.
    bare = [
        re.sub(r" +", " ", re.sub(r'"[^"]*"|\'', "x", _LINE_TAIL.sub(b"", line.encode()).decode())) for line in lines
    ]
    bare = [
        line.strip(" ") + "\t" * (len(whole) - len(whole.rstrip("\t"))) for line, whole in zip(bare, lines, strict=True)
    ]
    is_one_name = is_known_name(bare[0]) and not re.search("[\t;,| ]", bare[0])
    for stop in () if is_one_name else (len(lines), len(lines) - 1):  # a last line may be cut off
        for start in range(min(MOST_TITLE_ROWS + 1, max(stop - 1, 1))):
            with suppress(csv.Error):
                separator = sniffer.sniff("\n".join(bare[start:stop][:_SNIFFED_LINES]), _SEPARATORS).delimiter
                widths = [len(_split(line, separator)) for line in lines[start:]]
                width = max(widths, key=widths.count)
                # Spaces and bars also come inside the cells of a single column.
                if width > 1 and widths.count(width) >= (0.8 if separator in " |" else 0.5) * len(widths):
                    return separator, width
    for separator in "\t;,":  # the rows differ in length, which parsing reports, but the header shows the separator
        if len(names := _split(lines[0], separator)) > 1 and any(map(is_known_name, names)):
            return separator, len(names)
    return _ONE_COLUMN, 1


def _has_hashtags(rows: dict[int, list[str]], plain: list[int], width: int) -> bool:
    """Whether a row such as `#ai,#ml` is data. The `plain` rows are those that cannot be comments."""
    if all(looks_numeric(rows[n][0]) for n in plain[1:] or plain):
        return False
    return (
        plain[0] == min(rows)
        or rows[plain[0]][0].startswith("#")
        or any(re.match(r"#\w", cell) for row in rows.values() for cell in row[1:2])
        or sum(len(rows[n]) == width for n in rows if n not in plain) > 1
    )


def _are_titles(rows: list[list[str]]) -> bool:
    """Neither data nor a header that lacks a column."""
    return not any(looks_numeric(row[0]) or (len(row) > 1 and any(map(is_known_name, row))) for row in rows if row)


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = unpadded(line.encode()).decode()
    line = re.sub(r'("[^"]{0,4000})[^"]*"', r'\1"', line)  # the csv module refuses a very long cell
    cells = (
        next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if '"' in line else line.split(separator)
    )
    return [cell.strip() for cell in cells]


def _without_colons(text: bytes) -> bytes:
    return text.replace(b"::", b"\t")


def unpadded(text: bytes) -> bytes:
    return re.sub(rb"(?<![^\r\n]) ", b"", re.sub(rb"[ \t]+", b" ", _LINE_TAIL.sub(b"", text)))


def _heading_above(lines: list[str], separator: str, width: int, otherwise: Heading) -> Heading:
    """A header in the last comment, as SNAP and NumPy write it, or one that lacks a name for R's row names."""
    last = next((line for line in reversed(lines) if line.strip()), "")
    names = _split(last.lstrip("#% "), separator)
    is_named = end_columns(names) is not None or any(
        is_known_name(n) or key(n) in ROW_NUMBER_NAMES - {""} for n in names
    )
    if last.lstrip().startswith(("#", "%")):
        is_named = is_named and len(names) == width and not any(map(looks_numeric, names)) and ":" not in last
        return Heading(0, names, True) if is_named else otherwise
    if len(names) == width - 1 and last.startswith('"') and (is_named or width > 2):
        return Heading(0, ["", *names], True)
    return otherwise


def ragged(path: Path, line: str, found: int, width: int) -> InputError:
    return InputError(
        f"In {path}, the row {listing([repr(line)])} has {counted(found, 'cell')}, where the others have {width}. "
        "The file may be cut off, or a cell may need quotes. Give every row the same columns."
        + f" {ADJACENCY_LISTS}"
        * all(map(str.isdecimal, line.split()))
    )
