"""The few settings that validation chooses between."""

from dataclasses import dataclass, replace
from typing import Any

from graphprobe.models.options import FitOptions
from graphprobe.tasks import LinkTask, NodeTask

_WIDE = 0.1  # features per training node, past which a network can memorise them


@dataclass(frozen=True)
class Architecture:
    name: str
    blocks: int
    residual: bool
    dropout: float
    decay: float = 0.0
    drops_features: bool = False
    learning_rate: float = 0.01


PLAIN = Architecture("plain", blocks=2, residual=False, dropout=0.5, decay=5e-5)
RESIDUAL = Architecture("residual", blocks=3, residual=True, dropout=0.25)
SHALLOW = Architecture("shallow", blocks=1, residual=False, dropout=0.5, decay=5e-3, drops_features=True)
# For links: a product of two vectors suffers twice from dropout, and weight decay shrinks it to nothing.
LIGHT = Architecture("light", blocks=2, residual=True, dropout=0.1)


def architectures(task: NodeTask | LinkTask, features: int, options: FitOptions) -> list[Architecture]:
    """What the user has given holds for all of them."""
    choices = list(_usual(task, features))
    if options.search == "wide":
        choices += [replace(RESIDUAL, blocks=blocks) for blocks in (6, 12)]
    given = {"blocks": options.layers, "dropout": options.dropout, "learning_rate": options.learning_rate}
    fixed: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    return list(dict.fromkeys(replace(each, **fixed) for each in choices))


def _usual(task: NodeTask | LinkTask, features: int) -> tuple[Architecture, ...]:
    wide = features > _WIDE * (len(task.train) if isinstance(task, NodeTask) else task.graph.num_nodes)
    residual = replace(RESIDUAL, drops_features=wide)
    if isinstance(task, LinkTask):
        return LIGHT, residual
    return (PLAIN, residual, SHALLOW) if wide else (PLAIN, residual)
