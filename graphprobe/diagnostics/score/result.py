"""What `score` returns, and how it reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphprobe.diagnostics.score.information import ComponentScore
from graphprobe.diagnostics.score.probes import Probe
from graphprobe.render import figures
from graphprobe.render.table import Table
from graphprobe.results import Result

_MEANINGS = {
    "structure": "the graph's global structure",
    "neighborhood": "each node's local neighbourhood",
    "features": "the nodes' own features",
    "propagation": "the neighbours' features",
    "smoothing": "features smoothed over the graph",
}
_FAINT = 0.02  # information below this is real but of little use


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ScoreResult(Result):
    task: str
    components: Mapping[str, ComponentScore]
    compatibility: Mapping[str, np.ndarray]  # link task: each component's matrix
    per_label: Sequence[Mapping[str, Any]]  # multi-label data: each label's scores and chance levels

    @classmethod
    def of(cls, task: str, probe: Probe, scores: Mapping[str, ComponentScore], **record: Any) -> "ScoreResult":
        matrices = {name: probe.matrices[name] for name in scores if name in probe.matrices}
        per_label = [
            {
                "label": label,
                "score": {name: float(each.label_scores[place]) for name, each in scores.items()},
                "chance": {name: float(each.label_chances[place]) for name, each in scores.items()},
            }
            for place, label in enumerate(probe.scored_labels)
        ]
        return cls(task=task, components=scores, compatibility=matrices, per_label=per_label, **record)

    def headline(self) -> str:
        usable = {name: each.information for name, each in self.components.items() if each.usable}
        target = "labels" if self.task == "node" else "links"
        if not usable:
            return f"No component tells more about the {target} than chance does."
        best = max(usable, key=lambda name: usable[name])
        verb = "carries" if len(usable) == 1 else "carry"
        amount = "usable" if usable[best] >= _FAINT else "real but faint"
        return (
            f"{len(usable)} of {len(self.components)} components {verb} {amount} information about the {target}; "
            f"the most is in {best} ({_MEANINGS[best]})."
        )

    def tables(self) -> list[Table]:
        rows = [
            (name, each.score, *each.interval, each.chance, each.information, each.usable)
            for name, each in self.components.items()
        ]
        note = "Low to high is a 90% interval. Information runs from 0 (chance) to 1 (perfect)."
        columns = ("component", "score", "low", "high", "chance", "information", "usable")
        tables = [Table(f"NetInfoF score, {self.task} task", columns, rows, f"{note} {self._basis()}")]
        if self.compatibility and self.settings["matrix"] != "none":
            signs = [
                (
                    name,
                    len(h),
                    *((float(np.diag(h).mean()), float(np.mean(np.diag(h) > 0))) if len(h) else (None, None)),
                )
                for name, h in self.compatibility.items()
            ]
            title = "Diagonal of H*" if self.settings["matrix"] == "hstar" else "Diagonal of H"
            note = "Where the diagonal is positive, like connects to like; where negative, to unlike."
            tables.append(Table(title, ("component", "width", "mean", "share positive"), signs, note))
        if self.per_label:
            gains = [
                (each["label"], *(each["score"][name] - each["chance"][name] for name in self.components))
                for each in self.per_label
            ]
            tables.append(Table("Score above chance, by label", ("label", *self.components), gains))
        return tables

    def picture(self) -> figures.Picture:
        return figures.scores(self.components)

    def _basis(self) -> str:
        """What was scored, and what was sampled."""
        settings = self.settings
        if self.task == "link":
            text = f"Scored on {settings['scored_edges']:,} validation edges"
            return text + (
                "." if not settings["sampled"] else f", with a sample of {settings['fit_edges']:,} to fit on."
            )
        text = f"Scored on {settings['scored_nodes']:,} labelled nodes"
        text += "" if settings["split"] is None else f" outside the test part of split {settings['split']}"
        return text + (
            "." if not settings["sampled"] else f", with {settings['clustered_nodes']:,} sampled to cluster."
        )
