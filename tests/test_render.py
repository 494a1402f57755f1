import csv
import io
import re
from html.parser import HTMLParser

import numpy as np
import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len
from rich.console import Console

from graphprobe.render import markup, terminal
from graphprobe.render.shading import Shading
from graphprobe.render.table import Page, Table, cell_text, printable

HOSTILE = [
    "[/red]",
    "[link=x]y",
    ":smile:",
    "=1+1",
    "@SUM(A1)",
    "<script>x</script>",
    '"><img src=x>',
    "a|b",
    "*a* _b_ `c`",
    "![a](b)",
    "&amp;",
    "# a",
    "- a",
    "1. a",
    "---",
    "back\\",
    "\x1b[2J",
    "a\nb",
    "a\rb",
    "\u202eabc",
    "a\u2028b",
    "猫と犬",
]


def screen(table, width=80, colours=None):
    file = io.StringIO()
    console = Console(file=file, width=width, height=50, color_system=colours, no_color=False)
    console.print(terminal.renderable(Page("Found.", [table])))
    return file.getvalue()


def matrix(values, names=None):
    names = names or [str(place) for place in range(len(values))]
    rows = [[name, *row] for name, row in zip(names, np.asarray(values).tolist(), strict=True)]
    return Table("Matrix", ["", *names], rows, shaded=True)


class Parsed(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts += [data] if data.strip() else []

    @property
    def structure(self):
        return [(tag, list(attributes)) for tag, attributes in self.tags]


def pages(text):
    """The text in every place of a plain table, a small matrix and a heat map."""
    tables = [Table(text, [text, "n"], [[text, 1]], text)]
    tables += [Table(text, ["", *[text] * size], [[text, *[0.5] * size]] * size, text, shaded=True) for size in (1, 40)]
    return [Page(text, [table], text) for table in tables]


@pytest.mark.parametrize("text", HOSTILE)
def test_hostile_text_stays_text(text):
    for page, harmless in zip(pages(text), pages("word"), strict=True):
        drawn = terminal.plain_text(page)
        assert drawn.count(printable(text)) >= 5 or len(text) > 16
        assert drawn.replace("\n", "") == printable(drawn.replace("\n", ""))
        assert drawn.splitlines()[0] == printable(text)
        for render in (
            markup.html,
            lambda page: MarkdownIt("js-default", {"html": True}).render(markup.markdown(page)),
        ):
            parsed, expected = Parsed(render(page)), Parsed(render(harmless))
            assert parsed.structure == expected.structure
            assert parsed.texts == [printable(text) if part == "word" else part for part in expected.texts]


@pytest.mark.parametrize("text", [*HOSTILE, "\t=1", " +A1", "-2+3"])
def test_csv_holds_the_text_and_no_formula(text):
    rows = list(csv.reader(io.StringIO(markup.csv_text(Table("", [text, "n"], [[text, -1.5]])), newline="")))
    kept = f"'{text}" if text.lstrip()[0] in "=+-@" else text
    assert rows == [[kept, "n"], [kept, "-1.5"]]


def test_csv_leaves_numbers_alone_and_undefined_cells_empty():
    table = Table("", list("abcd"), [["-7", None, float("nan"), 0.123456789]])
    assert markup.csv_text(table) == "a,b,c,d\n-7,,,0.123456789\n"


def test_cell_text():
    values = [None, float("nan"), True, 2020, -0.0, 0.12345, 1e-5, "\udc80"]
    assert list(map(cell_text, values)) == ["–", "–", "yes", "2020", "0.000", "0.123", "0.00001", "\\udc80"]


@pytest.mark.parametrize("width", [20, 30, 45, 60, 80, 200])
def test_numbers_never_fold(width):
    values = np.random.default_rng(0).normal(size=(4, 9)) * 1000
    rows = [["a_rather_long_name_for_a_class" * 2, *row, "some words at the end of the row"] for row in values.tolist()]
    drawn = screen(Table("Wide", ["class", *(f"the measure_{'abcdefghi'[n]}" for n in range(9)), "why"], rows), width)
    assert max(map(cell_len, drawn.splitlines())) <= width
    assert sorted(re.findall(r"-?[\d.]*\d+", drawn)) == sorted(f"{value:.3f}" for value in values.ravel())


def test_long_tables_say_what_they_leave_out():
    table = Table("Long", ["n"], [[f"row{number}"] for number in range(100)])
    for drawn in (screen(table), markup.html_table(table)):
        assert "row29" in drawn and "row30" not in drawn and "70 more rows" in drawn
    assert "row99" in markup.markdown(Page("", [table]))


def test_a_small_matrix_shows_numbers_on_colour():
    table = matrix([[0.9, -0.9], [0.0, np.nan]], ["cat", "dog"])
    assert [line.split() for line in screen(table).splitlines()[-3:]] == [
        ["cat", "dog"],
        ["cat", "0.900", "-0.900"],
        ["dog", "0.000", "–"],
    ]
    backgrounds = re.findall(r"48;2;(\d+);(\d+);(\d+)m", screen(table, colours="truecolor"))
    high, low, zero, missing = (tuple(map(int, colour)) for colour in backgrounds)
    assert high[2] > high[0] and low[0] > low[2] and min(zero) > 240 and missing != zero
    cells = [
        attributes["style"] for tag, attributes in Parsed(markup.html_table(table)).tags if tag == "td" and attributes
    ]
    assert [style[12:18] for style in cells] == [bytes(colour).hex() for colour in (high, low, zero, missing)]


def test_long_names_give_way_to_numbers():
    names = [f"a long class name {letter}" for letter in "abcdefgh"]
    lines = screen(matrix(np.eye(8), names)).splitlines()[-9:]
    assert lines[0].split() == list("01234567")
    assert lines[3].split() == ["2", *names[2].split(), "0.000", "0.000", "1.000", *["0.000"] * 5]


def test_fifteen_labels_keep_their_numbers_in_eighty_columns():
    assert screen(matrix(np.full((15, 15), -0.257))).split().count("-.26") == 225


@pytest.mark.parametrize("colours", [None, "standard", "256", "truecolor"])
@pytest.mark.parametrize(("size", "width"), [(3, 12), (12, 40), (40, 80), (112, 30), (128, 80), (128, 200), (300, 80)])
def test_a_matrix_fits_any_terminal(size, width, colours):
    drawn = screen(matrix(np.eye(size), [f"猫 label {n}" for n in range(size)]), width, colours)
    lines = re.sub(r"\x1b\[[\d;]*m", "", drawn).splitlines()
    assert max(map(cell_len, lines)) <= width
    assert len(lines) <= min(size, width) + 16
    assert "█" in drawn if colours in (None, "standard") else "48;" in drawn


def test_a_shrunk_map_keeps_the_diagonal_and_a_single_negative_pair():
    values = np.eye(128)
    values[127, 3] = -1
    drawn = screen(matrix(values))
    rows = [line.split()[1] for line in drawn.splitlines()[4:68]]
    assert [row.index("█") for row in rows] == list(range(64))
    assert [row.find("≣") for row in rows] == [-1] * 63 + [1]
    assert "2 x 2" in drawn


def test_a_large_matrix_is_a_small_and_faithful_picture():
    table = matrix(np.random.default_rng(0).normal(size=(128, 128)))
    page, shading, painted = markup.html_table(table), Shading.of(table), {}
    assert len(page) < 200_000
    for path in (attributes for tag, attributes in Parsed(page).tags if tag == "path"):
        for x, y, length in np.array(re.findall(r"M(\d+) (\d+)h(\d+)", path["d"]), int).tolist():
            painted |= {(y, x + step): path["stroke"] for step in range(length)}
    assert painted == {(y, x): shading.colour(v) for y, row in enumerate(shading.values) for x, v in enumerate(row)}


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.0, "0.000"), (np.nan, "–"), (np.inf, "–"), (2e-7, "2.0e-07"), (0.0123, "0.0123"), (1234.0, "1234")],
)
def test_matrices_of_any_scale(value, text):
    assert screen(matrix([[value]])).split()[-1] == text
    assert Parsed(markup.html_table(matrix([[value]]))).texts[-1] == text
    assert "<svg" in markup.html_table(matrix(np.full((40, 40), value)))


@pytest.mark.parametrize("shaded", [False, True])
def test_a_table_without_rows(shaded):
    table = Table("Nothing", ["a", "b"], [], shaded=shaded)
    assert screen(table).split()[:4] == ["Found.", "Nothing", "a", "b"]
    assert Parsed(markup.html_table(table)).texts == ["Nothing", "a", "b"]
