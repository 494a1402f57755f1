"""`compare`, LaTeX, and the example tables."""

import shutil
import subprocess
from unittest import mock

import numpy as np
import pytest
from matplotlib.figure import Figure
from typer.testing import CliRunner

import graphprobe as gp
from graphprobe.cli import app
from graphprobe.render.latex import latex
from graphprobe.render.table import Table
from graphprobe.reporting.result import FIGURES


def test_each_row_has_the_figures_of_the_single_commands():
    classes, sets = (gp.generate(name, nodes=400, features=8) for name in ("class-offdiag", "multilabel"))
    numbers = gp.load(classes.edges(), labels=np.random.default_rng(0).normal(size=400))
    result = gp.compare({"classes": classes, "sets": sets, "numbers": numbers, "bare": gp.load(classes.edges())})
    rows = result.to_frame().set_index("data")
    assert list(rows.index) == ["classes", "sets", "numbers", "bare"]
    assert rows.loc["classes", "homophily.edge"] == 0
    assert rows.loc["classes", "scores.features"] == gp.score(classes).components["features"].score
    assert rows.loc["sets", "labels.mean"] == pytest.approx(sets.labels.matrix.sum() / 400)
    assert rows.loc["sets", "homophily.jaccard"] == gp.homophily(sets).measures["jaccard"]
    assert rows.loc["numbers", "homophily.assortativity"] == gp.homophily(numbers).measures["assortativity"]
    assert rows.loc["bare", "edges"] == classes.num_edges
    assert rows.loc["bare"].filter(like=".").isna().all()
    assert result.to_text("latex").count(r"\begin{table}") == 6  # homophily is continued
    assert "p50" in result.to_frame(2) and list(gp.compare(classes).to_frame(2)) == ["data", "imbalance"]
    assert len(result.figure().axes[0].patches) == 3


def test_compare_names_the_graph_at_fault_and_spares_its_inputs(tmp_path):
    good, empty = tmp_path / "good.csv", tmp_path / "empty.csv"
    good.write_text("source,target\na,b\nb,c\n")
    empty.write_text("")
    assert "empty.csv" in CliRunner().invoke(app, ["compare", str(good), str(empty)]).output
    assert CliRunner().invoke(app, ["compare", str(good), "--output", str(good)]).exit_code == 2
    assert good.read_text().startswith("source")
    assert CliRunner().invoke(app, ["compare", str(good), "--output", str(tmp_path / "t.tex")]).exit_code == 0
    assert r"good.csv & 3 & 2 & 1.333" in (tmp_path / "t.tex").read_text()


def test_users_text_stays_text_in_latex():
    text = latex([Table("50% & more", ["a_b", "n"], [["[x] \\input{secret}\n$~^#", -0.5], ["*", None]])])
    assert r"\caption{50\% \& more.}" in text
    assert r"{[}x{]} \textbackslash{}input\{secret\}\textbackslash{}n\$\textasciitilde{}" in text
    assert r"& $-$0.500 \\" in text
    assert r"{*} & -- \\" in text


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs TeX and Poppler")
def test_latex_compiles_and_keeps_every_cell_on_the_page(tmp_path):
    names = ["a_b 5%", "R&D #1", "[x]", "*y", "--z", "m² α", "Crème", "'q' \"r\" $\\"]
    values = np.arange(1000, 1000 + 80 * 20).reshape(80, 20).tolist()
    wide = Table("Wide", ["name", *names, *"abcdefghijkl"], [[names[n % 8], *row] for n, row in enumerate(values)])
    sentences = Table("Why", ["reason"], [["A sentence that goes on. " * 9]])
    text = latex([wide, *[sentences] * 60])
    assert text.startswith(r"% Needs \usepackage{booktabs,graphicx}") and "XeLaTeX" not in text
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "t.tex").write_text(f"{preamble}\n{text}\\end{{document}}", encoding="utf-8")
    log = subprocess.run(["pdflatex", "-interaction=nonstopmode", "t.tex"], cwd=tmp_path, capture_output=True)
    assert log.returncode == 0 and b"Overfull" not in log.stdout and b"too large" not in log.stdout, log.stdout
    words = subprocess.run(["pdftotext", "t.pdf", "-"], cwd=tmp_path, capture_output=True, text=True).stdout.split()
    assert set(words) >= {"[x]", "*y", "--z", "R&D", *map(str, np.ravel(values))}
    assert "XeLaTeX" in latex([Table("東京", ["a"], [])])


@pytest.mark.parametrize(
    ("command", "options", "cause"),
    [
        ("compare", ["--output", "g.csv"], "is an input"),
        ("report", ["--output", "g.csv"], "is an input"),
        ("report", ["--output", "f.pdf", "--figure", "other"], "compatibility"),
        ("forecast", ["--output", "f.pdf", "--figure", "other"], "sources"),
        ("fit", ["--output", "f.pdf"], "suffix"),
    ],
)
def test_a_bad_output_is_refused_before_the_work(cli, command, options, cause, tmp_path, monkeypatch):
    """The work would fail for another reason: the graph is too small."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "g.csv").write_text("source,target\na,b\nb,c\n")
    assert "Too few edges" in cli(command, "g.csv", "--task", "link").err
    assert cause in cli(command, "g.csv", "--task", "link", *options).err


def test_example_tables_are_read_as_meant_and_overwrite_nothing(tmp_path):
    tables = gp.example_tables(tmp_path, accounts=500)
    reading = {"nodes": tmp_path / "accounts.csv", "label_column": "fraud", "link_by": "device,address"}
    graph = gp.load(tmp_path / "transactions.csv", **reading)
    summary = graph.summary()
    assert (summary.labelled, summary.classes, summary.relations) == (500, 2, 3)
    assert summary.directed and summary.timed and not summary.dropped.get("absent_nodes")
    assert set(tables["transactions_next_month"].payer) > set(tables["transactions"].payer)
    later = tmp_path / "transactions_next_month.csv", tmp_path / "accounts_next_month.csv"
    again = gp.load(later[0], nodes=later[1], schema=graph.schema)
    assert [relation.name for relation in again.relations] == ["transactions", "device", "address"]
    with pytest.raises(gp.InputError, match="Give the table of nodes"):
        gp.load(later[0], schema=graph.schema)
    with pytest.raises(gp.InputError, match="exists already"):
        gp.example_tables(tmp_path)


@pytest.mark.parametrize(("suffix", "opening"), [(".pdf", b"%PDF"), (".png", b"\x89PNG"), (".svg", b"<?xml")])
def test_a_figure_goes_to_the_file_that_its_suffix_names(suffix, opening, tmp_path):
    result = gp.ccns([(0, 1), (1, 2), (2, 3)], labels=["$\\frac$", "b", "$\\frac$", "b"])
    for name in "ab":
        result.save(tmp_path / f"{name}{suffix}")
    assert (tmp_path / f"a{suffix}").read_bytes().startswith(opening)
    assert (tmp_path / f"a{suffix}").read_bytes() == (tmp_path / f"b{suffix}").read_bytes()
    np.testing.assert_allclose(result.figure().axes[0].images[0].get_array(), result.matrix)


def test_each_figure_of_a_report_has_a_name(tmp_path):
    graph = gp.generate("class-diag", nodes=300, features=8)
    report = gp.report(graph, output=tmp_path / "sources.pdf", figure="sources")
    assert tuple(report.pictures()) == FIGURES
    with mock.patch("matplotlib.figure.Figure", wraps=Figure) as made:
        assert report.figure("score").axes[0].get_xlabel().startswith("score, %")
    assert made.call_count == 1
    assert b"/Type3" not in (tmp_path / "sources.pdf").read_bytes()
    with pytest.raises(gp.InputError, match="homophily"):
        report.figure("other")
    with pytest.raises(gp.InputError, match="has no figure"):
        gp.inspect(graph).save(tmp_path / "none.png")
    assert CliRunner().invoke(app, ["ccns", "example:multilabel", "--format", "png"]).exit_code == 2
    assert [path.name for path in tmp_path.iterdir()] == ["sources.pdf"]
