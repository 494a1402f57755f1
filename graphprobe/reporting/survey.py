"""Every diagnostic of one graph, from one pass over its components."""

from dataclasses import asdict, replace
from typing import Any

from graphprobe.compute.backend import Backend, Rows
from graphprobe.compute.linalg import columns
from graphprobe.data import Graph, Labels, SplitChoice
from graphprobe.data.labels import as_classes
from graphprobe.diagnostics.forecast import links
from graphprobe.diagnostics.forecast.result import ForecastResult
from graphprobe.diagnostics.forecast.run import forecaster_for, load_forecast_kernels
from graphprobe.diagnostics.inspect.problems import find_problems
from graphprobe.diagnostics.labels.ccns import load_ccns_kernels, neighbourhood_similarity, summarise_similarity
from graphprobe.diagnostics.labels.ccns_result import CcnsResult
from graphprobe.diagnostics.labels.homophily import load_homophily_kernels, measure_homophily
from graphprobe.diagnostics.labels.homophily_result import HomophilyResult
from graphprobe.diagnostics.labels.statistics import describe_target
from graphprobe.diagnostics.labels.tables import MAX_MATRIX_CLASSES
from graphprobe.diagnostics.score import probes
from graphprobe.diagnostics.score.information import ComponentScore
from graphprobe.diagnostics.score.result import ScoreResult
from graphprobe.features.compatibility import FitEdges, LinkRows, compatibility
from graphprobe.features.components import Embedder, EmbeddingSettings
from graphprobe.render.figures import H_COLUMNS
from graphprobe.reporting.result import Report
from graphprobe.results import Run
from graphprobe.tasks import diagnostic_task


def load_survey_kernels(graph: Graph, task: str) -> None:
    load_forecast_kernels(task)
    probes.load_probe_kernels(task)
    if (target := graph.numbers or graph.labels) is not None:
        load_homophily_kernels(target)
        load_ccns_kernels()


def survey(
    backend: Backend,
    graph: Graph,
    name: str,
    task: str,
    split: SplitChoice,
    metric: str | None,
    settings: EmbeddingSettings,
) -> Report:
    run, seed = Run(graph), settings.seed
    # Each gets the sample of pairs that its own command reads, so the figures are the same as there.
    posed = diagnostic_task(backend, graph, task, split, seed, probes.PAIR_SAMPLE)
    forecaster = forecaster_for(
        backend, graph, diagnostic_task(backend, graph, task, split, seed, links.PAIR_SAMPLE, metric), split
    )
    probe = probes.probe_for(backend, posed)
    edges = FitEdges.of(graph.simple, seed) if isinstance(probe, probes.NodeProbe) and graph.num_edges else None
    matrices = {}

    def use(component_name: str, component: Rows) -> ComponentScore:
        if component_name in forecaster.components:
            forecaster.use(component_name, component)
        if edges is not None:  # the node probe has no H* of its own
            leading = LinkRows(backend, backend.map(columns, component, 0, H_COLUMNS))
            matrices[component_name] = compatibility(leading, edges)
        return probe.score(component_name, component)

    scores = Embedder(backend, posed.graph, settings).each(use)
    common, problems = {"task": task, **asdict(settings)}, find_problems(graph, split)
    findings, spoiling = forecaster.findings(), problems if task == "node" else []
    forecast = ForecastResult.of(
        findings, graph.source, spoiling, **run.record(**common, **forecaster.settings, metric=metric)
    )
    score = ScoreResult.of(task, probe, scores, run, **asdict(settings))
    return Report(
        name=name,
        source=graph.source,
        forecast=forecast,
        score=score,
        compatibility=score.compatibility or {each: matrices[each] for each in scores if each in matrices},
        **_label_sections(backend, graph, split, seed),
        problems=problems,
        **run.record(**common, split=split, metric=metric),
    )


def _label_sections(backend: Backend, graph: Graph, split: SplitChoice, seed: int) -> dict[str, Any]:
    sections: dict[str, Any] = dict.fromkeys(["homophily", "ccns", "labels"])
    if (whole := graph.numbers or graph.labels) is None or not whole.known.any():
        return sections
    target, name, local = graph.visible_target(split), graph.split_name(split), backend.local
    run = Run(replace(graph, labels=target) if isinstance(target, Labels) else replace(graph, numbers=target))
    record, labels = run.record(split=name, seed=seed), as_classes(target)
    sections["homophily"] = HomophilyResult(**measure_homophily(local, graph, target, seed), **record)
    sections["labels"] = describe_target(local, graph, target, run, name, seed)
    # Where no edge joins labelled nodes, every neighbourhood is empty.
    if len(labels.classes) <= MAX_MATRIX_CLASSES and sections["homophily"].steps == 1:
        found = summarise_similarity(neighbourhood_similarity(local, graph.simple, labels), labels)
        sections["ccns"] = CcnsResult(**found, **record)
    return sections
