"""People read metrics and scores in per cent, and files keep fractions."""

import csv
import re
from dataclasses import replace

import numpy as np
import pytest

import graphprobe as gp
from graphprobe.diagnostics.units import PER_CENT, Scale


@pytest.fixture(scope="module")
def graph():
    return gp.generate("class-diag", nodes=200, features=4, noise=3)


def test_levels_and_gains():
    values = [0.8834, 0.0, -0.00001, 0.00002, np.nan, None]
    assert list(map(PER_CENT.level, values)) == ["88.3%", "0.0%", "0.0%", "0.002%", "–", "–"]
    assert (PER_CENT.gain(0.0224), PER_CENT.rounded(0.00002).text) == ("+2.2 points", "0.0%")
    assert [Scale("mae", unit).level(unit) for unit in (0.00123, 4567.8)] == ["0.00123", "4,568"]


def test_fit_shows_per_cent_and_keeps_fractions(graph):
    result = gp.fit(graph, "trees", threads=1)
    for format in ("table", "markdown", "latex"):
        text = result.to_text(format).replace("\\%", "%")
        assert all(f"{value:.1%}" in text for value in (result.validation, result.chance, *result.metrics.values()))
    assert not re.search(r"\b0\.\d{3}\b", result.headline())
    assert float(next(csv.DictReader(result.to_text("csv").splitlines()))["test"]) == result.test
    assert result.to_frame().test.tolist() == [result.test] and result.to_frame().test.dtype == float

    assert "Features that carried it" in str(result)
    idle = {"parts": {"trees": {"weight": 0.0}, "kernel": {"weight": 1.0}}}
    assert "carried" not in str(replace(result, models=[replace(result.models[0], details=idle)]))


def test_the_score_and_chance_levels_are_in_per_cent_too(graph):
    score = gp.score(graph).components["features"].score
    assert f"{score:.1%}" in str(gp.compare(graph)) and f"{100 * score:.1f}" in gp.score(graph).picture().description
    assert gp.labels(graph).headline().endswith("chance is 25.0%.")


def test_homophily_names_a_relation_that_the_others_drown():
    tables = gp.example_tables(accounts=2000)
    graph = gp.load(tables["transactions"], nodes=tables["accounts"], link_by="device,address", label_column="fraud")
    result = gp.homophily(graph)
    assert result.verdict == "no_relation" and "'device' alone" in result.headline()
    assert not re.search(r"\.\d{4}", str(result))
