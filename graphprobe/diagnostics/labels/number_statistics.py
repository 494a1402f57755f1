"""What `labels` says of a numeric target."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from graphprobe.data import Graph, Numbers, SplitChoice
from graphprobe.diagnostics.units import PER_CENT
from graphprobe.render import figures
from graphprobe.render.table import Table, cell_text
from graphprobe.results import Result
from graphprobe.tasks.metrics import NUMBER_METRICS, node_chance
from graphprobe.tasks.target_scale import TargetScale

_PERCENTILES = {"min": 0, "p1": 1, "p25": 25, "p50": 50, "p75": 75, "p99": 99, "max": 100}
_BARS = 12


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class NumbersResult(Result):
    distribution: dict[str, dict[str, float]]  # of all the values, and of each part of the split
    histogram: dict[str, int]  # by the value at which each bar starts; the bars are equally wide on `scale`
    labelled_nodes: int
    unlabelled_nodes: int
    scale: str
    scale_formula: str
    metric: str
    chance: dict[str, float]

    def headline(self) -> str:
        low, middle, high = (cell_text(self.distribution["all"][name]) for name in ("min", "p50", "max"))
        tail = f" of {self.scale_formula}, since y has a long tail" if self.scale == "log" else ""
        return (
            f"A number on {self.labelled_nodes:,} nodes, from {low} to {high} with a median of {middle}; "
            f"judge models by R²{tail}."
        )

    def picture(self) -> figures.Picture:
        return figures.bars(list(self.histogram), list(self.histogram.values()), "nodes")

    def tables(self) -> list[Table]:
        rows = [[part, *each.values()] for part, each in self.distribution.items()]
        note = "Chance is the best constant: the mean for r2, and the median for mae."
        return [
            Table("The target", ["part", *self.distribution["all"]], rows),
            Table(
                "Metrics",
                ["metric", "chance"],
                [("r2", PER_CENT.cell(self.chance["r2"])), ("mae", self.chance["mae"])],
                note,
            ),
        ]


def describe_numbers(graph: Graph, numbers: Numbers, split: SplitChoice) -> dict[str, Any]:
    """The fields of a `NumbersResult` that are its own. `numbers` are those that `split` leaves visible."""
    values, parts = numbers.values[numbers.known], {"all": numbers.known}
    if (named := graph.node_split(split) or graph.node_split("auto")) is not None:
        parts |= {name: mask & numbers.known for name, mask in zip(("train", "validation", "test"), named, strict=True)}
    scale = TargetScale.fit(values)
    scaled = scale.forward(values)
    starts = np.unique(np.linspace(scaled.min(), scaled.max(), _BARS, endpoint=False))
    counts = np.bincount(np.searchsorted(starts, scaled, "right") - 1, minlength=len(starts))
    names = [f"{place}: from {start:.6g}" for place, start in enumerate(scale.inverse(starts), 1)]
    return {
        "distribution": {name: _summary(numbers.values[mask]) for name, mask in parts.items() if mask.any()},
        "histogram": dict(zip(names, counts.tolist(), strict=True)),
        "labelled_nodes": len(values),
        "unlabelled_nodes": graph.num_nodes - len(values),
        "scale": scale.name,
        "scale_formula": scale.formula,
        "metric": NUMBER_METRICS[0],
        "chance": {name: node_chance(name, values) for name in NUMBER_METRICS},
    }


def _summary(values: np.ndarray) -> dict[str, float]:
    percentiles = dict(zip(_PERCENTILES, np.percentile(values, list(_PERCENTILES.values())).tolist(), strict=True))
    return {"nodes": len(values), "mean": float(values.mean()), "std": float(values.std()), **percentiles}
