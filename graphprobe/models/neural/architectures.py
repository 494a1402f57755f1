"""The settings that validation chooses between."""

from dataclasses import dataclass, replace
from typing import Any

from graphprobe.errors import InputError, option
from graphprobe.models.options import FitOptions
from graphprobe.tasks import LinkTask, NodeTask

WIDTH = 64
_MANY_FEATURES = 0.1  # per training node, past which a network can memorise them
# The usual and the most layers of the models that are no stack of blocks. Each round of H2GCN doubles its width.
_FIXED_SHAPES = {"h2gcn": (2, 4), "lanc": (1, 1)}
_NEAREST = {"quick": (19,), "wide": (5, 12, 19)}
_TEMPERATURES = {"quick": (0.25,), "wide": (16.0, 4.0, 0.25)}


@dataclass(frozen=True)
class Architecture:
    name: str
    blocks: int
    residual: bool
    dropout: float
    decay: float = 0.0
    drops_features: bool = False
    learning_rate: float = 0.01
    width: int = WIDTH
    batch_norm: bool = False  # and a learned skip around each convolution (Luo et al., 2024)
    nearest: int = 7  # the neighbours that CorGCN adds in each view
    temperature: float = 1.0  # of LIP's softmax


PLAIN = Architecture("plain", blocks=2, residual=False, dropout=0.5, decay=5e-5)
RESIDUAL = Architecture("residual", blocks=3, residual=True, dropout=0.25)
SHALLOW = Architecture("shallow", blocks=1, residual=False, dropout=0.5, decay=5e-3, drops_features=True)
# For links: a product of two vectors suffers twice from dropout, and weight decay shrinks it to nothing.
LIGHT = Architecture("light", blocks=2, residual=True, dropout=0.1)
DEEP = Architecture("deep", blocks=12, residual=False, dropout=0.2, batch_norm=True)


def architectures(name: str, task: NodeTask | LinkTask, features: int, options: FitOptions) -> list[Architecture]:
    """Those to train, the costliest first. What the user has given holds for all of them."""
    many = features > _MANY_FEATURES * (len(task.train) if isinstance(task, NodeTask) else task.graph.num_nodes)
    residual = replace(RESIDUAL, drops_features=many)
    choices = [residual, LIGHT] if isinstance(task, LinkTask) else [residual, PLAIN, *[SHALLOW] * many]
    if options.search == "wide":
        broad = [replace(each, width=4 * WIDTH, learning_rate=0.003) for each in choices[:2]]
        deep = [DEEP, replace(DEEP, blocks=5, dropout=0.4), replace(residual, blocks=6)]
        choices = [*deep * (name not in _FIXED_SHAPES), *broad, *choices]
    layers = options.layers
    if name in _FIXED_SHAPES:
        usual, most = _FIXED_SHAPES[name]
        if (layers := layers or usual) > most:
            raise InputError(f"The model {name} has at most {most} layer{'s' * (most > 1)}. Lower {option('layers')}.")
    given = {
        "width": options.hidden,
        "blocks": layers,
        "dropout": options.dropout,
        "learning_rate": options.learning_rate,
    }
    fixed: dict[str, Any] = {setting: value for setting, value in given.items() if value is not None}
    return list(dict.fromkeys(replace(each, **fixed) for each in choices))


def refinements(name: str, best: Architecture, options: FitOptions) -> list[Architecture]:
    """The best architecture, with other values of the settings that belong to CorGCN and LIP."""
    others = [replace(best, nearest=count) for count in _NEAREST[options.search] if name == "corgcn"]
    return others + [replace(best, temperature=value) for value in _TEMPERATURES[options.search] if options.lip]
