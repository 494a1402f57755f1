"""The models by name. Each is imported only when it is asked for, since some bring torch or gensim."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import partial
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np

from graphprobe.compute.backend import Backend
from graphprobe.data import Graph
from graphprobe.errors import InputError, option, require_choice, require_extra
from graphprobe.models import auto_links
from graphprobe.models.context import Context, Fitted, Kept
from graphprobe.models.options import FitOptions

Model: TypeAlias = Callable[[Any, Context], Fitted]
Predictor: TypeAlias = Callable[[Kept, Graph, Backend], np.ndarray]

NEURAL = ("mlp", "gcn", "sage", "gat", "h2gcn", "gcn-lpa", "lanc", "corgcn")
BLENDS = ("trees", "kernel", "auto")
MODELS = ("netinfof", *BLENDS, "lpa", "deepwalk", *NEURAL)
NODES_ONLY = ("trees", "kernel", "lpa", "gcn-lpa", "lanc", "corgcn")
SAVABLE = (*BLENDS, "mlp", "gcn", "sage", "gat", "h2gcn")  # those that can score nodes which they have not seen

_NETINFOF_OPTIONS = ("components", "matrix", "paper")
_COMMON_OPTIONS = ("no_graph", "device", "threads")


def model_names(model: str | Sequence[str], task: str, options: FitOptions) -> list[str]:
    """The names in a list or in text with commas. What would fail or be ignored is refused before any work."""
    given = model.split(",") if isinstance(model, str) else model
    names = list(dict.fromkeys(str(name).strip().lower() for name in given))
    for name in names or [""]:
        require_choice("model", name, MODELS)
        if task == "link" and name in NODES_ONLY:
            others = ", ".join(other for other in MODELS if other not in NODES_ONLY)
            raise InputError(f"The model {name} classifies nodes. For links, choose from: {others}.")
    for field in fields(options):
        users = ("netinfof",) if field.name in _NETINFOF_OPTIONS else NEURAL
        changed = field.name not in _COMMON_OPTIONS and getattr(options, field.name) != field.default
        if changed and not set(names) & set(users):
            raise InputError(
                f"{option(field.name)} does nothing for {', '.join(names)}. "
                f"Leave it out, or choose a model that uses it: {', '.join(users)}."
            )
    if task == "link" and options.no_graph:
        raise InputError(f"{option('no_graph', True)} concerns nodes only: a model of links learns from the edges.")
    if task == "node" and options.matrix != "hstar":
        raise InputError(f"{option('matrix')} concerns links only. Leave it out, or use {option('task', 'link')}.")
    return names


def require_savable(names: Sequence[str], task: str) -> None:
    if task == "link" and list(names) != ["auto"]:
        raise InputError(f"Of the models of links, only auto can be saved. Use {option('model', 'auto')}.")
    for name in names:
        if name not in SAVABLE:
            raise InputError(
                f"The model {name} cannot be saved, since what it learns holds for this graph alone. "
                f"For {option('save')}, choose from: {', '.join(SAVABLE)}."
            )


def load_model(name: str, task: str = "node") -> Model:
    """Import the model, and load its kernels."""
    require_choice("model", name, MODELS)
    if name in NEURAL:
        return partial(_neural(name).fit_neural, name)
    if name == "auto" and task == "link":
        auto_links.load_libraries()
        return auto_links.fit_auto_links
    if name in BLENDS:
        blend = import_module("graphprobe.models.blend")
        blend.load_libraries()
        return partial(blend.fit_blend, name)
    if name == "deepwalk":
        require_extra("gensim", "deepwalk", "The model deepwalk")
    module = import_module(f"graphprobe.models.{name}")
    for kernel in getattr(module, "KERNELS", {}).get(task, ()):
        kernel.load()
    return getattr(module, f"fit_{name}")


def load_predictor(name: str) -> Predictor:
    require_choice("saved model", name, SAVABLE)
    if name in NEURAL:
        return partial(_neural(name).predict_neural, name)
    return import_module("graphprobe.models.kept_blend").predict_blend


def _neural(name: str) -> Any:
    require_extra("torch", "fit", f"The model {name}")
    return import_module("graphprobe.models.neural")
