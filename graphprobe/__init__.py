"""Find out, before training, whether a graph will help and which part of it carries the information."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from graphprobe.errors import InputError as InputError
from graphprobe.version import VERSION

if TYPE_CHECKING:
    from graphprobe.diagnostics.forecast.run import forecast as forecast
    from graphprobe.diagnostics.inspect.run import inspect as inspect
    from graphprobe.diagnostics.labels.ccns import ccns as ccns
    from graphprobe.diagnostics.labels.homophily import homophily as homophily
    from graphprobe.diagnostics.labels.influence import influence as influence
    from graphprobe.diagnostics.labels.statistics import labels as labels
    from graphprobe.diagnostics.score.run import score as score
    from graphprobe.example import example_tables as example_tables
    from graphprobe.features.embed import embed as embed
    from graphprobe.features.export import graph_features as graph_features
    from graphprobe.features.transformer import GraphFeatures as GraphFeatures
    from graphprobe.io import Graph as Graph
    from graphprobe.io import load as load
    from graphprobe.io.convert import convert as convert
    from graphprobe.models.fit import fit as fit
    from graphprobe.models.predict import predict as predict
    from graphprobe.models.validate import validate as validate
    from graphprobe.reporting.compare import compare as compare
    from graphprobe.reporting.run import report as report
    from graphprobe.synthetic import generate as generate

__version__ = VERSION

# Imported on first use, so that `graphprobe --help` loads no numerical library.
_HOMES = {
    "Graph": "io",
    "load": "io",
    "convert": "io.convert",
    "inspect": "diagnostics.inspect.run",
    "score": "diagnostics.score.run",
    "forecast": "diagnostics.forecast.run",
    "validate": "models.validate",
    "report": "reporting.run",
    "fit": "models.fit",
    "predict": "models.predict",
    "homophily": "diagnostics.labels.homophily",
    "ccns": "diagnostics.labels.ccns",
    "labels": "diagnostics.labels.statistics",
    "influence": "diagnostics.labels.influence",
    "embed": "features.embed",
    "graph_features": "features.export",
    "GraphFeatures": "features.transformer",
    "compare": "reporting.compare",
    "generate": "synthetic",
    "example_tables": "example",
}

__all__ = ["InputError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'graphprobe' has no attribute {name!r}")
    return getattr(import_module(f"graphprobe.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
