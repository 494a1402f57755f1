"""Every diagnostic of one graph, from one pass over its components."""

from dataclasses import asdict, replace
from typing import Any

from graphprobe.compute.backend import Backend, Rows
from graphprobe.compute.linalg import columns
from graphprobe.data import Graph, SplitChoice
from graphprobe.diagnostics.forecast import links
from graphprobe.diagnostics.forecast.result import ForecastResult
from graphprobe.diagnostics.forecast.run import forecaster_for
from graphprobe.diagnostics.inspect.problems import find_problems, readable_labels
from graphprobe.diagnostics.labels.ccns import neighbourhood_similarity, summarise_similarity
from graphprobe.diagnostics.labels.ccns_result import CcnsResult
from graphprobe.diagnostics.labels.homophily import measure_homophily
from graphprobe.diagnostics.labels.homophily_result import HomophilyResult
from graphprobe.diagnostics.labels.statistics import describe_labels
from graphprobe.diagnostics.labels.statistics_result import LabelsResult
from graphprobe.diagnostics.labels.tables import MAX_MATRIX_CLASSES
from graphprobe.diagnostics.score import probes
from graphprobe.diagnostics.score.information import ComponentScore, shuffled_entropies
from graphprobe.diagnostics.score.result import ScoreResult
from graphprobe.features.compatibility import FitEdges, LinkRows, compatibility
from graphprobe.features.components import Embedder, EmbeddingSettings
from graphprobe.render.figures import H_COLUMNS
from graphprobe.reporting.result import Report
from graphprobe.results import Run
from graphprobe.tasks import diagnostic_task


def survey(
    backend: Backend, graph: Graph, name: str, task: str, split: SplitChoice, settings: EmbeddingSettings
) -> Report:
    shuffled_entropies.load()
    run, seed = Run(graph), settings.seed
    # Each gets the sample of pairs that its own command reads, so the figures are the same as there.
    posed = diagnostic_task(backend, graph, task, split, seed, probes.PAIR_SAMPLE)
    forecaster = forecaster_for(backend, diagnostic_task(backend, graph, task, split, seed, links.PAIR_SAMPLE))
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
    findings, common = forecaster.findings(), {"task": task, **asdict(settings)}
    forecast = ForecastResult.of(findings, graph.source, **run.record(**common, **forecaster.settings))
    score = ScoreResult.of(task, probe, scores, **run.record(**common, **probe.settings))
    return Report(
        name=name,
        forecast=forecast,
        score=score,
        compatibility=score.compatibility or {each: matrices[each] for each in scores if each in matrices},
        **_label_sections(backend, graph, split, seed),
        problems=find_problems(graph, split),
        **run.record(**common, split=split),
    )


def _label_sections(backend: Backend, graph: Graph, split: SplitChoice, seed: int) -> dict[str, Any]:
    sections: dict[str, Any] = dict.fromkeys(["homophily", "ccns", "labels"])
    if (labels := readable_labels(graph, split)) is not None:
        number, local = graph.split_number(split), backend.local
        record = Run(replace(graph, labels=labels)).record(split=number, seed=seed)
        sections["homophily"] = HomophilyResult(**measure_homophily(local, graph, labels, seed), **record)
        sections["labels"] = LabelsResult(**describe_labels(local, graph, labels, number), **record)
        if len(labels.classes) <= MAX_MATRIX_CLASSES:
            found = summarise_similarity(neighbourhood_similarity(local, graph.simple, labels), labels)
            sections["ccns"] = CcnsResult(**found, **record)
    return sections
