"""Leave-one-graph-out figures for the node forecast's constants.

python benchmarks/forecast_calibration.py DATA EXTRA

EXTRA is the folder that forecast_graphs.py writes. A graph is left out together with all its variants; the constants
are chosen again on the rest, and evaluated on it.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from forecast import TRAINED, graph_of, reached
from measure import header, row
from scipy.optimize import minimize

import graphprobe as gp
from graphprobe.diagnostics.forecast import nodes, views
from graphprobe.diagnostics.forecast.estimates import Estimate, borne_out, verdict_of
from graphprobe.tasks.metrics import Z90

# The sample-size factor on wide features, that of a GNN on narrow ones, and the share of the ensemble.
CANDIDATES = [(0.5, 2, 2 / 3), (1, 1, 2 / 3), (0.25, 4, 2 / 3), (0.5, 2, 0), (0.5, 2, 1)]


def references(data):
    fits = pd.read_csv(TRAINED)
    for name, own in fits[fits.suite == "extra"].groupby("graph"):
        real = reached(own)
        yield name, real["features_only"], real["with_graph"]
    for name, trained in json.loads((data / "trained.json").read_text()).items():
        yield name, trained["mlp"] / 100, max(trained["gcn"], trained["sage"]) / 100


def forecasts(data, extra):
    for name, mlp, gnn in references(data):
        for wide, narrow, share in CANDIDATES:
            recipes = {"WIDE": replace(views.WIDE, mlp_sample_factor=wide, gnn_sample_factor=wide)}
            recipes["NARROW"] = replace(views.NARROW, gnn_sample_factor=narrow)
            with patch.multiple(views, **recipes), patch.object(nodes, "_ENSEMBLE_SHARE", share):
                found = gp.forecast(graph_of(name, data, extra))
            luck = nodes._LUCK**2 / found.settings["training"]
            yield {
                "graph": name,
                "family": name.split("-")[0].removesuffix("_filtered"),
                "candidate": f"{wide}, {narrow}, {share:.2f}",
                "wide": found.graph.features > nodes.NARROW_COLUMNS,
                "nodes": found.graph.nodes,
                "training": found.settings["training"],
                "mlp_error": found.features_only.estimate - mlp,
                "gnn_error": found.with_graph.estimate - gnn,
                "gain": found.gain.estimate,
                "real": gnn - mlp,
                "variance": (found.gain.sampling_error**2 - luck) / nodes._VARIANCES,
                "signal": found.verdict != "no_signal",
            }


def errors(constants, frame):
    return np.sqrt(constants[0] ** 2 * frame.variance + constants[1] ** 2 / frame.training + constants[2] ** 2)


def misfit(constants, frame):
    error = errors(constants, frame)
    return np.sum(np.log(error) + ((frame.gain - frame.real) / error) ** 2 / 2)


def left_out(frame, family):
    """The family's rows under the constants that suit all other families best."""
    rest, own = frame[frame.family != family], frame[frame.family == family]
    loss = rest.mlp_error.abs() + rest.gnn_error.abs() + (rest.gain - rest.real).abs()
    best = loss.groupby([rest.wide, rest.candidate]).mean().unstack().idxmin(axis=1)
    rest, own = (part[part.candidate == part.wide.map(best)] for part in (rest, own))
    constants = minimize(misfit, [2, 0.2, 0.01], rest, method="Nelder-Mead").x
    return own.assign(error=errors(constants, own))


def summary(title, frame):
    low, high = frame.gain - Z90 * frame.error, frame.gain + Z90 * frame.error
    gains = [Estimate(gain, (a, b), 0, 0) for gain, a, b in zip(frame.gain, low, high, strict=True)]
    verdicts = list(map(verdict_of, gains, frame.signal))
    wrong, large = (
        sum(borne_out(*pair) is False for pair in zip(verdicts, frame.real, strict=True)),
        frame.nodes >= 2000,
    )
    misses = (f"{100 * frame[key][large].abs().mean():.1f}" for key in ("mlp_error", "gnn_error"))
    covered, width = frame.real.between(low, high).sum(), f"{100 * (high - low)[large].median():.1f}"
    r = f"{frame.gain.corr(frame.real):.3f}"
    row(title, len(frame), r, *misses, covered, width, wrong, verdicts.count("unclear"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("extra", type=Path)
    given = parser.parse_args()
    if not (kept := given.extra / "forecasts.csv").exists():
        pd.DataFrame(forecasts(given.data, given.extra)).to_csv(kept, index=False)
    frame = pd.read_csv(kept)
    shipped = frame[frame.candidate == frame.candidate[0]]
    shipped = shipped.assign(error=errors([nodes._VARIANCES**0.5, nodes._LUCK, nodes._GAIN_ERROR], shipped))
    held = pd.concat([left_out(frame, family) for family in frame.family.unique()])
    header("Constants", "Graphs", "r", "MLP error", "GNN error", "Covered", "Median width", "Wrong", "Unclear")
    for title, part in (("as shipped", shipped), ("left out", held)):
        summary(f"{title}, public", part[~part.graph.str.contains("-")])
        summary(f"{title}, all", part)
