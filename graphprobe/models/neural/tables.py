"""The tables that LIP and the check on pairs of labels add to a fit."""

import numpy as np

from graphprobe.diagnostics.labels.tables import matrix_table, optional, shown
from graphprobe.models.neural.label_pairs import LabelPairs
from graphprobe.models.neural.lip import LabelInfluence
from graphprobe.render.table import Table


def lip_tables(influence: LabelInfluence) -> list[Table]:
    weights = influence.weights
    rows = zip(map(shown, influence.classes), weights.tolist(), (weights * len(weights)).tolist(), strict=True)
    note = "The last weights on the labels' losses. They sum to 1; the influence matrices are in the JSON output."
    return [Table("LIP weights", ["label", "weight", "times even"], sorted(rows, key=lambda row: -row[1]), note)]


def pair_tables(pairs: LabelPairs) -> list[Table]:
    named = {f"{name} influence": value for name, value in pairs.correlations.items()}
    named["gains from another start"] = pairs.repeatability
    rows = [[name, *optional(np.array([value.r, value.p]))] for name, value in named.items()]
    note = "Pearson's r with the gains. If gains from another start agree little, they are mostly noise."
    gains = "What the column b gains, in points of average precision on validation, when it is trained with the row a."
    return [
        Table("Do the influences predict which pairs gain?", ["predictor", "r", "p"], rows, note),
        matrix_table("Gains in pairs", "a", pairs.classes, 100 * pairs.gains, gains),
    ]
