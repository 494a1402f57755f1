"""The forecast for links: the linear part of `auto` on held-out links, with all its evidence and with parts of it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit, logit

from graphprobe.compute.backend import Backend, Rows
from graphprobe.diagnostics.forecast.estimates import SIGNIFICANT, Estimate, Findings, Sides, Source
from graphprobe.diagnostics.forecast.link_trials import ListTrials, PairTrials
from graphprobe.features.components import EmbeddingSettings
from graphprobe.features.links.evidence import Evidence, Likeness, Recipe
from graphprobe.features.links.likeness import ALL_RELATIONS, FEATURES, NEIGHBOR_FEATURES
from graphprobe.tasks import LinkTask, PairSample
from graphprobe.tasks.edge_splits import CUTS
from graphprobe.tasks.link_sets import some_rows
from graphprobe.tasks.standard_errors import Measured

PAIR_SAMPLE = PairSample(edges=20_000, negatives_ahead=400, negatives=(5_000, 400_000), like_test=True)

# An allowance for what a later period may bring, as a standard error at a figure of a half. It is not measured.
_DRIFT = 0.05
_CONTINUED = 0.6  # of the last step's growth, which the next one adds again
_LEAST_SHORTER = 100  # links; fewer say nothing about growth


class LinkForecaster:
    """Give `use` each of `components`, computed from the training edges; then call `findings`."""

    def __init__(self, backend: Backend, task: LinkTask) -> None:
        self._backend, self._task, self._embedding = backend, task, EmbeddingSettings(seed=task.seed)
        self._recipe = Recipe.of(task.links, self._embedding.dim)
        self._likeness = Likeness(backend, task.links, self._recipe, task.seed)
        # By time it sees fewer links than the other diagnostics do, so theirs would hold its held-out ones.
        is_usual = task.split != "time" and self._recipe.dim == self._embedding.dim
        self.components = tuple(self._recipe.components) if is_usual else ()
        self.settings: dict[str, Any] = {
            "split": task.split,
            "relation": task.links.relation.name,
            "training": task.links.simple.num_edges,
            "available": task.val_size,
            "used": len(task.val_edges),
            "fitted": task.links.simple.num_edges,
            "negatives": len(task.val_negatives),
            "sampled": len(task.val_edges) < task.val_size,
        }

    def use(self, name: str, component: Rows) -> None:
        self._likeness.use(name, component)

    def findings(self) -> Findings:
        task = self._task
        evidence = Evidence(self._backend, task.links, self._recipe, self._embedding, self._likeness)
        trials = PairTrials(task, evidence) if task.length is None else ListTrials(task, evidence)
        needs = [evidence.columns[place].needs for place in trials.origins]
        chosen = _choices(needs, task.popularity[0])
        distinct = list(dict.fromkeys(chosen.values()))
        fitted = dict(zip(distinct, self._backend.each(trials.linear, distinct, 0), strict=True))
        linear = {name: fitted[columns] for name, columns in chosen.items()}

        whole, popular = trials.whole(), trials.popularity()
        floors = {"popularity": popular} | ({FEATURES: linear[FEATURES]} if any(chosen[FEATURES]) else {})
        name = max(floors, key=lambda each: floors[each].figure.value)
        del evidence
        # For lists, a longer past also uses up the best candidates, and adds little.
        growth = self._growth(whole.figure) if task.split == "time" and task.length is None else 0.0
        grown = Measured(whole.figure.value + growth, whole.figure.influence)
        floor, gain = floors[name], grown.plus(floors[name].figure, -1)
        sources = {
            source: Source(
                self._gain(linear[f"only {source}"].figure, (floor if source == "degree" else linear["floor"]).figure),
                self._gain(linear[f"all with {source}"].figure, linear[f"all but {source}"].figure),
            )
            for source in _sources(needs)
        }
        sides = Sides(self._level(floor.figure), self._level(grown, growth / 2))
        signals = {"features_only": floor, "structure_only": linear["edges"], "with_graph": whole}
        return Findings(
            task=task.kind,
            metric=task.metric,
            chance=trials.chance,
            popularity=self._level(popular.figure),
            features_only=sides.without_graph,
            structure_only=self._level(linear["edges"].figure),
            with_graph=sides.with_graph,
            gain=Estimate.of(gain, 2**0.5 * gain.error, self._drift(abs(gain.value)), growth / 2, least=-1),
            beats_chance={key: each.significance > SIGNIFICANT * 2**0.5 for key, each in signals.items()},
            models={"auto": sides},
            sources=sources,
            forms={key: each.figure.value for key, each in floors.items()} | {"blend": whole.figure.value},
            baseline="popularity" if name == "popularity" else "the features alone",
            basis=self._basis(),
            remarks=[f"Popularity alone should reach {popular.figure.value:.1%}."] * (name != "popularity"),
        )

    def _growth(self, figure: Measured) -> float:
        """What the test's longer past should add, judged by what a past that is shorter by that factor takes away."""
        links, times = self._task.links, self._task.links.relation.times
        assert times is not None
        recent = some_rows(links.relation, times >= np.quantile(times, (1 - CUTS[1]) / CUTS[1], method="lower"))
        shorter = links.holding(recent, links.evidence)
        if shorter.simple.num_edges < _LEAST_SHORTER:
            return 0.0
        less = PairTrials(self._task, Evidence(self._backend, shorter, self._recipe, self._embedding)).whole().figure
        if (lost := figure.plus(less, -1)).value <= 0:
            return 0.0
        before, now = logit(np.clip([less.value, figure.value], 1e-3, 1 - 1e-3))
        trust = lost.value**2 / (lost.value**2 + lost.error**2)
        return float(expit(now + _CONTINUED * trust * (now - before)) - expit(now))

    def _drift(self, value: float) -> float:
        return _DRIFT * 4 * value * (1 - value) if self._task.split == "time" else 0.0

    def _level(self, figure: Measured, *errors: float) -> Estimate:
        return Estimate.of(figure, 2**0.5 * figure.error, self._drift(figure.value), *errors)  # the test part errs too

    def _gain(self, figure: Measured, other: Measured) -> Estimate:
        gain = figure.plus(other, -1)
        return Estimate.of(gain, 2**0.5 * gain.error, least=-1)

    def _basis(self) -> str:
        task, settings = self._task, self.settings
        later = "later " * (task.split == "time")
        text = f"Measured on {settings['used']:,} {later}held-out links, from {settings['training']:,} others."
        return text + f" The links are those of {task.links.relation.name}." * bool(task.links.evidence)


def _sources(needs: list[frozenset[str]]) -> list[str]:
    return [
        name for name in dict.fromkeys(n for own in needs for n in sorted(own)) if name not in (FEATURES, ALL_RELATIONS)
    ]


def _choices(needs: list[frozenset[str]], popularity: str) -> dict[str, tuple[bool, ...]]:
    """Which columns each linear fit gets. Alone, a source is added to what the floor rests on."""

    def where(condition: Callable[[frozenset[str]], bool]) -> tuple[bool, ...]:
        return tuple(map(condition, needs))

    counted = {"degree"} | {"degree": set(), "direction": {"direction"}}.get(popularity, {"time"})

    def is_floor(own: frozenset[str]) -> bool:
        return own == {FEATURES} or ("degree" in own and own <= counted)

    chosen = {
        "floor": where(is_floor),
        FEATURES: where(lambda own: own == {FEATURES}),
        "edges": where(lambda own: not own & {FEATURES, NEIGHBOR_FEATURES}),
    }
    for source in _sources(needs):
        allowed = {source, "degree", ALL_RELATIONS}
        # One relation cannot be taken out of the components, so both sides of its comparison do without them.
        mixed = {ALL_RELATIONS} if source.startswith("relation:") else set()
        chosen[f"all with {source}"] = tuple(not own & mixed for own in needs)
        chosen[f"only {source}"] = tuple(is_floor(own) or (own <= allowed and source in own) for own in needs)
        chosen[f"all but {source}"] = tuple(not own & {source, *mixed} for own in needs)
    return chosen
