"""Pages in a terminal. Every string goes in as `Text`, so none is read as markup."""

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table as RichTable
from rich.text import Text

from graphprobe.render.table import Page, Table, cell_text, is_numeric, overflow_note, printable


def renderable(page: Page) -> Group:
    parts: list[RenderableType] = [Text(printable(page.headline), style="bold")]
    for table in page.tables:
        parts += [Text(), Text(printable(table.title), style="italic"), _grid(table)]
        parts += [Text(printable(note), style="dim") for note in (overflow_note(table), table.note) if note]
    if page.footer:
        parts += [Text(), Text(printable(page.footer), style="dim")]
    return Group(*parts)


def plain_text(page: Page) -> str:
    console = Console(width=100, color_system=None, force_jupyter=False)
    with console.capture() as captured:
        console.print(renderable(page))
    return "\n".join(line.rstrip() for line in captured.get().splitlines()) + "\n"


def _grid(table: Table) -> RichTable:
    grid = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for place, name in enumerate(table.columns):
        grid.add_column(Text(printable(name)), justify="right" if is_numeric(table, place) else "left", overflow="fold")
    for row in table.rows[: table.screen_rows]:
        grid.add_row(*(Text(cell_text(value)) for value in row))
    return grid
