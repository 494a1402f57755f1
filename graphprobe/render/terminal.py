"""Pages in a terminal. Every string goes in as `Text`, so none is read as markup."""

from collections.abc import Iterator

from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, Group, JustifyMethod, RenderableType
from rich.table import Table as RichTable
from rich.text import Text

from graphprobe.render.table import Page, Table, cell_text, is_numeric, overflow_note, panels, printable
from graphprobe.render.terminal_matrix import TerminalMatrix

_GAP = 2  # between two columns
_WORD_WIDTH = 21  # a longer word may fold
_TEXT_WIDTH = 12  # text is not squeezed below this while a further panel can take it


def renderable(page: Page) -> Group:
    parts: list[RenderableType] = [Text(printable(page.headline), style="bold")]
    for table in page.tables:
        grid = TerminalMatrix(table) if table.is_matrix else _Grid(table)
        parts += [Text(), Text(printable(table.title), style="italic"), grid]
        parts += [_note(note) for note in (overflow_note(table), table.note) if note]
    if page.footer:
        parts += [Text(), Text(printable(page.footer), style="dim")]
    return Group(*parts)


def _note(text: str) -> Text:
    """A command is left for the terminal to wrap, so that it can be copied whole."""
    is_command = ": graphprobe " in text
    return Text(printable(text), style="dim", no_wrap=is_command, overflow="ignore" if is_command else None)


def plain_text(page: Page) -> str:
    console = Console(width=100, color_system=None, force_jupyter=False)
    with console.capture() as captured:
        console.print(renderable(page), crop=False)
    return "\n".join(line.rstrip() for line in captured.get().splitlines()) + "\n"


class _Grid:
    """Text wraps, but numbers never fold: columns that do not fit go to a further panel, after the first again."""

    def __init__(self, table: Table) -> None:
        self._heads = list(map(printable, table.columns))
        self._rows = [list(map(cell_text, row)) for row in table.rows[: table.screen_rows]]
        self._numeric = [is_numeric(table, place) for place in range(len(self._heads))]
        self._least, self._most = [], []
        for place, head in enumerate(self._heads):
            cells = [row[place] for row in self._rows]
            widest = max(map(cell_len, cells), default=0)
            word = max((cell_len(word) for text in (head, *cells) for word in text.split()), default=1)
            least = max(min(word, _WORD_WIDTH), widest if self._numeric[place] else min(widest, _TEXT_WIDTH))
            self._least.append(least)
            self._most.append(max(least, widest, cell_len(head)))

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[RenderableType]:
        groups = panels([least + _GAP for least in self._least], options.max_width + _GAP) if self._heads else ()
        for number, places in enumerate(groups):
            if number:
                yield Text()
            yield self._panel(places, options.max_width)

    def _panel(self, places: list[int], width: int) -> RichTable:
        widths = {place: self._least[place] for place in places}
        spare = width - sum(widths.values()) - _GAP * (len(places) - 1)
        texts = [place for place in places if not self._numeric[place]]
        for _ in range(-spare if texts else 0):
            widest = max(texts, key=widths.__getitem__)
            widths[widest] = max(2, widths[widest] - 1)
        for _ in range(spare):
            if wrapped := [place for place in places if widths[place] < self._most[place]]:
                widths[min(wrapped, key=widths.__getitem__)] += 1
        grid = RichTable(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False)
        for place in places:
            side: JustifyMethod = "right" if self._numeric[place] else "left"
            grid.add_column(Text(self._heads[place]), justify=side, overflow="fold", max_width=widths[place])
        for row in self._rows:
            grid.add_row(*(Text(row[place]) for place in places))
        return grid
