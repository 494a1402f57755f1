"""`auto` for links: all the evidence on pairs, weighed on the validation links."""

from dataclasses import dataclass

import numpy as np

from graphprobe.compute.backend import Backend
from graphprobe.compute.jit import load_kernels
from graphprobe.compute.machines import open_backend
from graphprobe.features.components import EmbeddingSettings
from graphprobe.features.links import kernels
from graphprobe.features.links.evidence import Evidence, Recipe
from graphprobe.learners.links.lists import Examples, as_lists, candidates_of, fit_list_scorer
from graphprobe.learners.links.pairs import PairScorer, by_source, fit_pair_scorer, pair_groups
from graphprobe.learners.links.scales import Scales
from graphprobe.models.context import Context, Fitted
from graphprobe.tasks import LinkTask
from graphprobe.tasks.ranking import USUAL_LENGTH, Lists


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedLinks(Fitted):
    lists: tuple[Lists, Lists]  # of the validation and the test queries
    pair_scorer: PairScorer


def load_libraries() -> None:
    import scipy.linalg  # noqa: F401
    import xgboost  # noqa: F401

    load_kernels(kernels)


def fit_auto_links(task: LinkTask, context: Context) -> FittedLinks:
    with open_backend(context.options.threads) as backend:
        return _fit(backend, task, context.embedding)


def _fit(backend: Backend, task: LinkTask, settings: EmbeddingSettings) -> FittedLinks:
    recipe, length = Recipe.of(task.links, settings.dim), max(task.length or 0, USUAL_LENGTH)
    early = Evidence(backend, task.links, recipe, settings)
    late = early if task.before_test is task.links else Evidence(backend, task.before_test, recipe, settings)

    values = by_source(early, task.val_pairs, early.at)
    scales = Scales.of(early, values[:, task.val_linked])
    of_pairs, held_out = fit_pair_scorer(scales, scales(early, values), task.val_linked, pair_groups(task))
    predictions = np.zeros(len(task.pairs), np.float32)  # the lists stand in for the pairs of all candidates
    others = slice(
        len(held_out), len(task.pairs) - task.has_candidates * (task.val_queries.size + task.test_queries.size)
    )
    predictions[: len(held_out)], predictions[others] = held_out, of_pairs.scores(late, task.pairs[others])

    val, test = candidates_of(early, task.val_queries, length), candidates_of(late, task.test_queries, length)
    scales = Scales.of(early, val.values)
    examples = Examples(scales(early, val.values), val.owners, val.worth(task.val_wanted))
    of_lists, kept, logits = fit_list_scorer(scales, examples, length)
    lists = (
        as_lists(val.sources, val.owners[kept], val.targets[kept], logits, length),
        of_lists.order(late, test, length),
    )

    chosen = {"columns": len(early.columns), "candidates": round(len(val.owners) / max(1, len(val.sources)))}
    chosen |= {"pair_trees": bool(of_pairs.trees.boosters), "list_trees": bool(of_lists.trees.boosters)}
    return FittedLinks(predictions, chosen, lists=lists, pair_scorer=of_pairs)
