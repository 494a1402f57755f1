"""The models by name. Each is imported only when it is asked for, since some bring torch or gensim."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import partial
from importlib import import_module
from typing import Any, TypeAlias

from graphprobe.errors import InputError, option, require_choice, require_extra
from graphprobe.models.context import Context, Fitted
from graphprobe.models.options import FitOptions

Model: TypeAlias = Callable[[Any, Context], Fitted]

NEURAL = ("mlp", "gcn", "sage", "gat", "h2gcn", "gcn-lpa", "lanc", "corgcn")
MODELS = ("netinfof", "lpa", "deepwalk", *NEURAL)
NODES_ONLY = ("lpa", "gcn-lpa", "lanc", "corgcn")

_NETINFOF_OPTIONS = ("components", "matrix", "paper")
_COMMON_OPTIONS = ("device", "threads")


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
    if task == "node" and options.matrix != "hstar":
        raise InputError(f"{option('matrix')} concerns links only. Leave it out, or use {option('task', 'link')}.")
    return names


def load_model(name: str, task: str = "node") -> Model:
    """Import the model, and load its kernels."""
    require_choice("model", name, MODELS)
    if name in NEURAL:
        require_extra("torch", "fit", f"The model {name}")
        return partial(import_module("graphprobe.models.neural").fit_neural, name)
    if name == "deepwalk":
        require_extra("gensim", "fit", "The model deepwalk")
    module = import_module(f"graphprobe.models.{name}")
    for kernel in getattr(module, "KERNELS", {}).get(task, ()):
        kernel.load()
    return getattr(module, f"fit_{name}")
