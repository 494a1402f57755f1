"""What each part of the edges gains alone, and what is lost without it.

One additive model sees the node's own columns and any choice of graph features. Its sums are taken once, so each
choice costs only a small solve.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from graphprobe.data.blocks import in_threads
from graphprobe.diagnostics.forecast.evaluator import Evaluator
from graphprobe.diagnostics.forecast.trials import Trial
from graphprobe.features.graph_columns import Column, sources_of
from graphprobe.features.paths import Step
from graphprobe.learners.quick import sharpened
from graphprobe.tasks.standard_errors import Measured

# Surrogates that read one source in full, along all edges alike.
_WHOLE = {"communities": "structure", "neighbor_features": "linear_of_hops"}
_MOST_TERMS = 320
_LEAST_EVIDENCE = 3  # times that of noise, for a single column to count


def undirected_twins(columns: Sequence[Column], several_relations: bool) -> list[Column]:
    """What remains of columns that follow a direction once it is ignored, unless that is among them already."""

    def both(step: Step) -> Step:
        return Step(step.relation if several_relations or step.amount else None, "both", step.amount, step.sign)

    present, twins = {(each.quantity, each.path, each.summary) for each in columns}, []
    for column in columns:
        if "direction" in column.sources and column.quantity.kind != "mutual":
            quantity, path = column.quantity, tuple(map(both, column.path))
            counted = quantity.kind in ("degree", "log_degree")
            quantity = quantity._replace(
                step=both(quantity.step) if counted else quantity.step._replace(direction="both")
            )
            if (quantity, path, column.summary) not in present:
                present.add((quantity, path, column.summary))
                twins.append(
                    column._replace(quantity=quantity, path=path, sources=sources_of(quantity, path, several_relations))
                )
    return twins


def source_gains(
    evaluator: Evaluator,
    columns: Sequence[Column],
    additive: "Additive",
    bare: np.ndarray,
    predicted: Mapping[str, np.ndarray],
) -> dict[str, tuple[Measured, Measured]]:
    """Each source's gain alone, and what is lost without it, the most needed first.

    `bare` are the best predictions without the graph, to which each choice of sources adds.
    """

    @cache
    def measured(choice: _Choice) -> Measured:
        mixed = additive.predict(choice.columns)
        parts = [predicted[name] for source, name in _WHOLE.items() if source in choice.whole and name in predicted]
        twins = [additive.predict(()), predicted.get("linear_without_graph", bare)]
        return evaluator.measure(evaluator.blend([bare, *twins, mixed, evaluator.centre + mixed - twins[0], *parts]))

    def gain(more: _Choice, less: _Choice) -> Measured:
        return measured(more).plus(measured(less), -1)

    nothing = _Choice((), frozenset())
    found = {
        name: (gain(alone, nothing), gain(whole, without))
        for name, alone, without, whole in _choices(columns, additive.varied)
    }
    return dict(sorted(found.items(), key=lambda item: -item[1][1].value - item[1][0].value / 4))


class _Choice(NamedTuple):
    columns: tuple[int, ...]
    whole: frozenset[str]  # those of `_WHOLE` that may be used too


def _choices(columns: Sequence[Column], varied: np.ndarray) -> Iterator[tuple[str, _Choice, _Choice, _Choice]]:
    """Each source with three choices: that source alone, all but it, and all."""
    sources = {
        place: set(columns[place].sources) for place in np.flatnonzero(varied).tolist() if columns[place].sources
    }
    names = sorted({"communities"}.union(*sources.values()))
    relations = {name for name in names if name.startswith("relation:")}

    def chosen(test: Callable[[set[str]], object], *whole: str) -> _Choice:
        return _Choice(
            tuple(place for place, own in sources.items() if test(own)), frozenset(whole).intersection(_WHOLE)
        )

    def three(name: str) -> tuple[_Choice, _Choice, _Choice]:
        if name in relations:  # what follows any edge holds every relation, so it stays out
            return (
                chosen(lambda own: own & relations == {name}),
                chosen(lambda own: own & relations and name not in own),
                chosen(lambda own: own & relations),
            )
        # Direction alone is the degree each way, and degree alone has none. Anything else may come either way.
        beside = relations | {"direction": {"degree"}, "degree": set()}.get(name, {"direction"})
        return (
            chosen(lambda own: name in own and own <= {name, *beside}, name),
            chosen(lambda own: name not in own, *(each for each in names if each != name)),
            chosen(bool, *names),
        )

    return ((name, *three(name)) for name in names)


class Additive:
    """The additive model of every trial. `varied` marks the columns that are not constant."""

    def __init__(self, trials: Sequence[Trial], columns: Sequence[Column], objective: str) -> None:
        self._fits = in_threads(partial(_Ridge, columns=columns), trials)
        self._truth, self._objective = np.concatenate([trial.truth for trial in trials]), objective
        self.varied = np.ptp(trials[0].scores, axis=1) > 0
        self.predict = cache(self._predict)

    def _predict(self, columns: tuple[int, ...]) -> np.ndarray:
        """From the node's own columns and these."""
        return sharpened(np.concatenate([each.predict(columns) for each in self._fits]), self._truth, self._objective)


class _Ridge:
    """Ridge regression on the columns' normal scores and their squares, where each is penalised by its evidence."""

    def __init__(self, trial: Trial, columns: Sequence[Column]) -> None:
        fit, self._mean = trial.fit, trial.targets.mean(axis=0)
        curved = [place for place, column in enumerate(columns) if column.sources and column.quantity.kind != "table"]
        places = np.array([*range(len(columns)), *curved], int)
        x = np.vstack([trial.scores, np.square(trial.scores[curved])])
        x -= x[:, :fit].mean(axis=1, keepdims=True)
        x /= np.linalg.norm(x[:, :fit], axis=1, keepdims=True).clip(min=1e-2)
        keys: list[tuple] = [(each.path, each.quantity.kind, each.summary, each.component // 16) for each in columns]
        keys += [("square", *keys[place]) for place in curved]
        numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
        blocks = np.array([numbers[key] for key in keys], int)
        own = np.array([not columns[place].sources for place in places], bool)

        y, priors = trial.targets - self._mean, np.zeros(len(places))
        priors[own] = _prior_variances((x[:, :fit] @ y)[own], y, blocks[own])
        first = _strongest(priors, _MOST_TERMS // 3)
        inputs = x[first, :fit]
        fitted = np.linalg.solve(inputs @ inputs.T + np.diag(1 / priors[first]), inputs @ y)
        left = y - inputs.T @ fitted.astype(np.float32)
        priors[~own] = _prior_variances((x[:, :fit] @ left)[~own], left, blocks[~own])
        kept = np.concatenate([first, _strongest(priors * ~own, _MOST_TERMS - len(first))])
        inputs, self._held = x[kept, :fit], x[kept, fit:].T
        self._products, self._right = inputs @ inputs.T + np.diag(1 / priors[kept]), inputs @ y
        self._places, self._own = places[kept], own[kept]

    def predict(self, columns: Sequence[int]) -> np.ndarray:
        used = np.flatnonzero(self._own | np.isin(self._places, columns))
        weights = np.zeros(self._right.shape, np.float32)
        weights[used] = np.linalg.solve(self._products[used][:, used], self._right[used])
        return self._mean + self._held @ weights


def _prior_variances(products: np.ndarray, y: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """Of each column's weight, in units of its noise: by how far the column, or its block, stands out from noise."""
    evidence = np.square(products).sum(axis=1) / (np.square(y).sum() / len(y) + 1e-12)
    sizes = np.bincount(blocks).clip(min=1)
    shared = np.bincount(blocks, evidence) / sizes - 1 - 2 * np.sqrt(2 / sizes / max(1, y.shape[1] - 1))
    return (shared[blocks].clip(min=0) + (evidence - _LEAST_EVIDENCE).clip(min=0)).clip(max=1000) / 2


def _strongest(priors: np.ndarray, most: int) -> np.ndarray:
    return np.argsort(-priors, kind="stable")[: min(most, np.count_nonzero(priors > 1e-3))]
