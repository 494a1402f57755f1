"""What `score` returns, and how it reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphprobe.diagnostics.labels.tables import quoted
from graphprobe.diagnostics.neighbours import views_note
from graphprobe.diagnostics.score.by_relation import SOURCES, RelationScore
from graphprobe.diagnostics.score.information import ComponentScore
from graphprobe.diagnostics.score.probes import Probe
from graphprobe.diagnostics.units import PER_CENT
from graphprobe.render import figures
from graphprobe.render.table import Table
from graphprobe.results import Result, Run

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
    """What `score` returns.

    Attributes
    ----------
    components
        By name, each one's `score`, 90% `interval`, `chance`, `information` and `usable`.
    popularity, compatibility
        For links: the score of the two ends' degrees, and each component's H*.
    per_label
        For label sets: each label's scores and chance levels.
    by_relation
        For nodes, where the simple graph does not say it all: the scores of each of the 20 largest relations.
    """

    task: str
    components: Mapping[str, ComponentScore]
    popularity: ComponentScore | None
    compatibility: Mapping[str, np.ndarray]
    per_label: Sequence[Mapping[str, Any]]
    by_relation: Sequence[RelationScore]

    @classmethod
    def of(
        cls, task: str, probe: Probe, scores: Mapping[str, ComponentScore], run: Run, **settings: Any
    ) -> "ScoreResult":
        matrices = {name: probe.matrices[name] for name in scores if name in probe.matrices}
        per_label = [
            {
                "label": label,
                "score": {name: float(each.label_scores[place]) for name, each in scores.items()},
                "chance": {name: float(each.label_chances[place]) for name, each in scores.items()},
            }
            for place, label in enumerate(probe.scored_labels)
        ]
        found: dict[str, Any] = {"compatibility": matrices, "per_label": per_label, "by_relation": probe.by_relation()}
        found["popularity"] = probe.popularity
        return cls(task=task, components=scores, **found, **run.record(task=task, **settings, **probe.settings))

    def headline(self) -> str:
        usable = {name: each.information for name, each in self.components.items() if each.usable}
        target = "links" if self.task == "link" else "target" if self.graph.numeric else "labels"
        beyond = self._beyond_components(max(usable.values(), default=0))
        if not usable:
            return f"No component tells more about the {target} than chance does.{beyond}"
        best = max(usable, key=lambda name: usable[name])
        verb = "carries" if len(usable) == 1 else "carry"
        amount = "usable" if usable[best] >= _FAINT else "real but faint"
        return (
            f"{len(usable)} of {len(self.components)} components {verb} {amount} information about the {target}; "
            f"the most is in {best} ({_MEANINGS[best]}).{beyond}"
        )

    def _beyond_components(self, most: float) -> str:
        if (floor := self.popularity) is not None:
            top = max(self.components.values(), key=lambda each: each.score)
            is_enough = floor.usable and top.interval[0] <= floor.score
            return f" No component tells more than popularity, which scores {PER_CENT.level(floor.score)}." * is_enough
        found = [(each, name, one) for each in self.by_relation for name, one in each.sources.items() if one.usable]
        if not found or (best := max(found, key=lambda item: item[2].information))[2].information < most + _FAINT:
            return ""
        view, source, _ = best
        way = "" if view.direction == "both" else f", direction {view.direction}"
        return f" There is more in {source} by the relation {quoted(view.relation)}{way}."

    def _relation_table(self) -> Table:
        names = [name for name in SOURCES if any(name in each.sources for each in self.by_relation)]
        rows = [
            (
                *(each.relation, each.direction, each.steps),
                *(PER_CENT.rounded(each.sources[name].information) if name in each.sources else None for name in names),
                ", ".join(name for name, one in each.sources.items() if one.usable) or "none",
            )
            for each in self.by_relation
        ]
        note = views_note(self.graph.relations, {each.steps for each in self.by_relation})
        columns = ("relation", "direction", "steps", *names, "usable")
        return Table(
            "Information by relation and direction", columns, rows, f"From 0% (chance) to 100% (perfect).{note}"
        )

    def tables(self) -> list[Table]:
        rows: list[tuple[Any, ...]] = [
            (
                name,
                *PER_CENT.cells((each.score, *each.interval, each.chance)),
                PER_CENT.rounded(each.information),
                each.usable,
            )
            for name, each in self.components.items()
        ]
        note = "Low to high is a 90% interval. Information runs from 0% (chance) to 100% (perfect)."
        columns: tuple[str, ...] = ("component", "score", "low", "high", "chance", "information", "usable")
        if self.popularity is not None:
            rows, columns = [(*row, PER_CENT.cell(self.popularity.score)) for row in rows], (*columns, "popularity")
            note += " Popularity is the score of the two ends' degrees."
        tables = [Table(f"NetInfoF score, {self.task} task", columns, rows, f"{note} {self._basis()}")]
        if self.by_relation:
            tables.append(self._relation_table())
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
                (
                    each["label"],
                    *PER_CENT.gain_cells(each["score"][name] - each["chance"][name] for name in self.components),
                )
                for each in self.per_label
            ]
            tables.append(Table("Points of score above chance, by label", ("label", *self.components), gains))
        return tables

    def picture(self) -> figures.Picture:
        spans = [
            figures.Span(name, each.score, *each.interval, each.usable, each.chance)
            for name, each in self.components.items()
        ]
        return figures.scores(spans, PER_CENT.axis("score"))

    def _basis(self) -> str:
        """What was scored, and what was sampled."""
        settings = self.settings
        if self.task == "link":
            text = f"Scored on {settings['scored_edges']:,} validation edges"
            text += ", which are later than the training edges" * (settings["split"] == "time")
            return text + (
                "." if not settings["sampled"] else f", with a sample of {settings['fit_edges']:,} to fit on."
            )
        text = f"Scored on {settings['scored_nodes']:,} labelled nodes"
        text += f", in {settings['quantile_bins']} quantile bins of the target," if "quantile_bins" in settings else ""
        text += "" if settings["split"] is None else f" outside the test part of split {settings['split']}"
        return text.rstrip(",") + (
            "." if not settings["sampled"] else f", with {settings['clustered_nodes']:,} sampled to cluster."
        )
