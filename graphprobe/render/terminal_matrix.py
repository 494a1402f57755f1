"""A shaded matrix in a terminal: with its numbers where they fit, and otherwise as a heat map that does."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions
from rich.style import Style
from rich.text import Text

from graphprobe.render.shading import Entry, Shading, map_note, numbered
from graphprobe.render.table import Table

_NAME_WIDTH = 24
_MAP_CELLS = 128
_GLYPHS = "≣≡=-·░▒▓█"  # from the most negative to the most positive, for output without colour
_GLYPH_LEVELS = len(_GLYPHS) // 2


class TerminalMatrix:
    def __init__(self, table: Table) -> None:
        self._shading = Shading.of(table)
        self._has_room_for_rows = len(table.rows) <= table.screen_rows

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        coloured = console.color_system in ("256", "truecolor") and not console.no_color
        forms = (self._shading.text, self._shading.brief) if self._has_room_for_rows else ()
        attempts = (self._numbers(form, options.max_width, coloured) for form in forms)
        yield from next(filter(None, attempts), self._heat_map(options.max_width, coloured))

    def _numbers(self, form: Callable[[Entry], str], width: int, coloured: bool) -> list[Text]:
        """Nothing if they do not fit, even with places for the columns' names."""
        shading, cells = self._shading, self._shading.pooled()
        texts = [list(map(form, row)) for row in cells]
        digits = max((len(text) for row in texts for text in row), default=1)
        layouts = [(shading.rows, shading.columns)]
        if shading.rows == shading.columns:
            layouts.append((numbered(shading.rows), [str(place) for place in range(len(shading.columns))]))
        for names, heads in layouts:
            sizes = [max(digits, cell_len(head)) + 1 for head in heads]
            longest = min(max(map(cell_len, names)), _NAME_WIDTH)
            margin = min(longest, width - sum(sizes) - 1)
            if margin < min(longest, 10):
                continue
            lines = [_name("", margin).append("".join(map(_right, heads, sizes)), "bold")]
            for name, values, row in zip(names, cells, texts, strict=True):
                line = _name(name, margin)
                for value, text, size in zip(values, row, sizes, strict=True):
                    style = Style(color=shading.ink(value), bgcolor=shading.colour(value)) if coloured else None
                    line.append(_right(text, size), style)
                lines.append(line)
            return lines
        return []

    def _heat_map(self, width: int, coloured: bool) -> Iterator[Text]:
        shading, names = self._shading, numbered(self._shading.rows)
        margin = max(1, min(max(map(cell_len, names)), _NAME_WIDTH, width // 5))
        room = max(1, width - margin - 1)
        block = shading.block(min(room, _MAP_CELLS))
        cells = shading.pooled(block)
        size = 2 if 2 * len(cells[0]) <= room else 1
        yield _name("", margin).append(_ruler(len(cells[0]), size, block, room), "bold")
        for name, row in zip(names[::block], cells, strict=True):
            yield _name(name, margin).append_text(self._strip(row, size, coloured))
        low, high = map(shading.text, shading.span)
        key = self._strip(shading.legend(_GLYPH_LEVELS), 2, coloured)
        yield Text.assemble(f"{low} ", key, f" {high}")
        yield Text(f"Columns are numbered from 0. {map_note(block)}", style="dim")

    def _strip(self, values: Sequence[Entry], size: int, coloured: bool) -> Text:
        shading, strip = self._shading, Text()
        if not coloured:
            glyphs = (" " if v is None else _GLYPHS[shading.level(v, _GLYPH_LEVELS) + _GLYPH_LEVELS] for v in values)
            return Text("".join(glyph * size for glyph in glyphs))
        for colour, run in groupby(map(shading.colour, values)):
            strip.append(" " * size * len(list(run)), Style(bgcolor=colour))
        return strip


def _name(name: str, width: int) -> Text:
    text = Text(name, no_wrap=True, overflow="crop")
    text.truncate(width, overflow="ellipsis", pad=True)
    return text.append(" ")


def _right(text: str, width: int) -> str:
    return " " * (width - cell_len(text)) + text


def _ruler(cells: int, size: int, block: int, room: int) -> str:
    """The place of a column, starting above it, every ten characters."""
    ruler = ""
    for cell in range(0, cells, 10 // size):
        longer = ruler.ljust(cell * size) + str(cell * block)
        ruler = longer if len(longer) <= room else ruler
    return ruler
