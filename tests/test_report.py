import base64
import html
import json
import os
import re
import shlex
import shutil
import subprocess
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import graphprobe as gp
from graphprobe.data import NodeSplits
from graphprobe.features.components import COMPONENTS, Embedder

HOSTILE = [
    '<script id="planted">document.title="hacked"</script>',
    '"><img id="planted" src=x onerror="document.title=1">',
    "</style></svg>{{ 7*7 }} $\\frac{$ | [a](b) \x1b[31m\x00\uffff",
    "日本語のクラス" + "W" * 3000,
]
SECTIONS = ["Models side by side", "Sources of the gain", "Where the information is", "What connects to what"]
SECTIONS += ["Neighbourhoods", "Homophily by class", "Labels", "Problems", "Settings"]


def small(scenario, **given):
    return gp.generate(scenario, **{"nodes": 300, "features": 8, "density": 0.04} | given)


def titles(page):
    return re.findall("<h2>(.*?)</h2>", page)


def without(record, *keys):
    if isinstance(record, dict):
        return {key: without(value, *keys) for key, value in record.items() if key not in keys}
    return [without(each, *keys) for each in record] if isinstance(record, list) else record


@pytest.fixture(scope="module")
def hostile():
    graph = small("class-diag")
    x = np.column_stack([graph.features, np.ones(300)])
    labels, names = [HOSTILE[code] for code in graph.labels.codes], [*"abcdefgh", HOSTILE[1]]
    return gp.Graph.from_edges(graph.edges(), x, labels, feature_names=names)


@pytest.mark.parametrize("task", ["node", "link"])
def test_sections_equal_the_commands_from_one_pass(task, monkeypatch):
    graph, calls, component = small("class-diag"), Counter(), Embedder.component
    monkeypatch.setattr(Embedder, "component", lambda self, name: calls.update([name]) or component(self, name))
    report = gp.report(graph, task=task)
    assert calls == dict.fromkeys(COMPONENTS, 1)
    alone = {"forecast": gp.forecast(graph, task), "score": gp.score(graph, task)}
    for name, result in (alone | {name: getattr(gp, name)(graph) for name in ("homophily", "ccns", "labels")}).items():
        ours, theirs = getattr(report, name).to_dict(), result.to_dict()
        assert without(ours, "seconds", "settings") == without(theirs, "seconds", "settings")
    page = report.to_text("html")
    assert titles(page) == [each for each in SECTIONS if report.forecast.sources or "Sources" not in each]
    assert page.index(html.escape(report.headline())) < page.index("<h2>")
    assert not re.search(r"""(src|href)=["'](?!data:)|url\(|@import|<script""", page)


def test_tables_of_edges_in_a_dict_are_several_graphs():
    graph = gp.generate("random-diag", nodes=300, features=4, density=0.05)
    shuffled = np.random.default_rng(0).permutation(300)[graph.edges()]
    tables = {
        name: pd.DataFrame(edges, columns=["a", "b"]) for name, edges in (("no", shuffled), ("yes", graph.edges()))
    }
    assert gp.report(tables, labels=graph.labels.codes).ranking == ["yes", "no"]


def test_no_section_reads_test_labels():
    rank = np.random.default_rng(0).permutation(300)[None]
    graph = replace(small("class-diag"), splits=NodeSplits(rank < 180, (rank >= 180) & (rank < 240), rank >= 240))
    codes = np.where(rank[0] >= 240, np.resize([0, 7, -1], 300), graph.labels.codes)
    changed = replace(graph, labels=gp.Graph.from_edges([], labels=codes).labels)
    for task in ("node", "link"):
        first, second = (without(gp.report(each, task=task).to_dict(), "seconds", "graph") for each in (graph, changed))
        assert first == second
        assert first["labels"]["labelled_nodes"] == 240


def test_links_need_no_labels():
    report = gp.report(replace(small("random-offdiag"), labels=None, features=None), task="link")
    assert report.homophily is report.ccns is report.labels is None
    assert titles(report.to_text("html"))[-4:] == [*SECTIONS[2:4], "Problems", "Settings"]
    assert "Problems" in report.to_text("markdown")


def test_multilabel_and_edgeless_graphs():
    assert "Homophily by label" in titles(gp.report(small("multilabel")).to_text("html"))
    graph = small("class-diag")
    edgeless = gp.report(gp.Graph.from_edges([], graph.features, graph.labels.codes))
    assert "have no edges" in edgeless.to_text("html")


def test_many_classes_and_graphs_stay_under_a_megabyte():
    graph = small("class-diag", nodes=900, classes=300)
    named = gp.Graph.from_edges(graph.edges(), graph.features, [f"{code}{'x' * 2000}" for code in graph.labels.codes])
    pair = gp.report(named, small("class-diag"))
    many = replace(pair, reports=[next(each for each in pair.reports if each.graph.classes == 300)] * 100)
    assert len(many.to_text("html").encode()) < 10**6


def test_edge_lists_for_the_same_nodes_are_ranked(cli, tmp_path):
    graph, random = small("random-diag"), np.random.default_rng(0)
    edges = graph.edges()
    lists = {"noise": random.integers(300, size=edges.shape), "all": edges, "some": edges[::6]}
    for name, pairs in lists.items():
        np.savetxt(tmp_path / f"{name}.csv", pairs, "%d", ",", header="source,target", comments="")
    np.savetxt(tmp_path / "n.csv", list(enumerate(graph.labels.codes)), "%d", ",", header="id,label", comments="")
    data = [*(tmp_path / f"{name}.csv" for name in lists), "--nodes", tmp_path / "n.csv"]
    found = json.loads(cli("report", *data, "--format", "json", "--seed", 3).out)
    assert found["ranking"] == ["all.csv", "some.csv", "noise.csv"]
    assert [each["verdict"] for each in found["reports"]] == ["graph_helps", "graph_helps", "no_signal"]

    assert cli("report", *data, "--seed", 3, "-o", tmp_path / "r.html").code == 0
    command = html.unescape(re.search("<code>(graphprobe report .*?)</code>", (tmp_path / "r.html").read_text())[1])
    again = json.loads(cli(*shlex.split(command)[1:], "--format", "json").out)
    assert without(again, "seconds") == without(found, "seconds")
    for output, message in (("all.csv", "is an input"), ("r.docx", "implies no format")):
        refused = cli("report", *data, "-o", tmp_path / output)
        assert (refused.code, message in refused.err) == (2, True)


def test_graphs_in_a_list_or_by_name():
    good, bad = small("random-diag"), small("random-uniform")
    assert gp.report([bad, good]).ranking == ["graph 2", "graph 1"]
    assert gp.report({"bad": bad, "good": good}).ranking == ["good", "bad"]
    assert gp.report(good.edges().tolist(), task="link").graph.edges == good.num_edges
    with pytest.raises(gp.InputError, match="graph 2: The graph has no labels"):
        gp.report(good, replace(bad, labels=None))


def test_unrelated_data_sets_get_no_winner():
    good, bad = small("random-diag"), small("random-uniform")
    assert "promises most" in gp.report(replace(bad, labels=good.labels), good).headline()
    for other in (small("random-uniform", nodes=200), bad):
        result = gp.report({"other": other, "good": good})
        assert not result.comparable and result.headline().endswith("do not compare. The graph helps in: good.")
        assert "rank" not in result.tables()[0].columns and "promises" not in result.to_text("html")


def test_notebooks_show_the_same_figures(hostile):
    report = gp.report(hostile)
    pictures = re.findall('base64,(.*?)"', report.to_text("html"))
    assert re.findall('base64,(.*?)"', report._repr_html_()) == pictures
    assert "<html" not in report._repr_html_()
    assert pictures[0] in report.forecast._repr_html_()
    assert "日本語のクラス" in base64.b64decode(pictures[-1]).decode()
    assert "\x1b" not in report.to_text() + report.to_text("markdown")


_FRAMES = """<body><script>
onload = () => document.body.textContent = JSON.stringify(Array.from(frames).map(({document: page}) => ({
  overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  planted: page.querySelectorAll("#planted, script, [onerror]").length,
  drawn: [...page.images].map(image => image.naturalWidth > 0),
  text: page.querySelector("main").textContent.includes('<img id="planted"'),
})));
</script>"""


@pytest.mark.skipif(shutil.which("chromium") is None, reason="needs chromium on the PATH")
def test_hostile_names_in_a_browser(hostile, tmp_path):
    single = gp.report(hostile)
    several = gp.report(dict.fromkeys(HOSTILE[1::2], hostile))
    pages = [(html.escape(each.to_text("html")), width) for each in (single, several) for width in (360, 1280)]
    frames = "".join(f'<iframe width="{width}" height="800" srcdoc="{page}"></iframe>' for page, width in pages)
    (tmp_path / "frames.html").write_text(f'<meta charset="utf-8">{_FRAMES}{frames}', encoding="utf-8")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync"
    flags += " --disable-component-update --dump-dom" + " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *flags.split(), f"--user-data-dir={tmp_path}/profile", (tmp_path / "frames.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=180, check=True).stdout
    seen = json.loads(re.search("<body>(.*)</body>", dom, re.DOTALL)[1])
    assert seen == [{"overflow": 0, "planted": 0, "drawn": [True] * count, "text": True} for count in (7, 7, 15, 15)]


def test_the_forecast_takes_a_metric_and_the_command_repeats_it():
    graph = small("class-diag")
    report = gp.report(graph, metric="macro_ap")
    assert report.forecast.gain == gp.forecast(graph, metric="macro_ap").gain
    assert "--metric macro_ap" in report.settings_table().rows[0][1]
    assert "--metric macro_ap" in report.forecast.recommended
