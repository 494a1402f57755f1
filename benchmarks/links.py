"""Top-10 lists of new links beside popularity, resource allocation and EASE, and the forecast beside `auto`.

python benchmarks/links.py lists [EDGES.csv ...]
python benchmarks/links.py forecast [DATA ...]

Without files, the inputs are generated. For `lists`, a file has two sides unless its first column is named `source`.
A fifth of its rows are hidden, the last if it has a column `time`, and every method sees the rest alone.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from measure import graphprobe, header, row

import graphprobe as gp

DISCOUNT = 1 / np.log2(np.arange(2, 12))


def named(users, items):
    return pd.DataFrame({"user": [f"u{each}" for each in users], "item": [f"i{each}" for each in items]})


def tastes(random, users, items, factors, rows):
    odds = np.exp(2 * random.normal(size=(users, factors)) @ random.normal(size=(factors, items)) / factors**0.5)
    odds *= random.lognormal(size=items)
    odds *= random.lognormal(0, 0.7, (users, 1)) / odds.sum(axis=1, keepdims=True)
    return named(*np.divmod(random.choice(odds.size, rows, p=odds.ravel() / odds.sum()), items))


def fashions(random, users=2000, items=1200):
    """Items rise and fade, and now and then a user's taste changes."""
    born, fame = random.uniform(-0.2, 1, items), random.lognormal(size=items)
    group, taste, parts = random.integers(20, size=items), random.integers(20, size=users), []
    for now in np.linspace(0, 1, 120):
        taste = np.where(random.random(users) < 0.01, random.integers(20, size=users), taste)
        user = random.integers(users, size=500)
        odds = fame * (born < now) * np.exp((born - now) / 0.3) * (1 + 30 * (group == taste[user, None]))
        parts.append(named(user, (odds / random.exponential(size=odds.shape)).argmax(axis=1)))
    return pd.concat(parts).assign(time=np.arange(60_000))


def generated():
    random = np.random.default_rng(1)
    return {
        "8 tastes": tastes(random, 3000, 1000, 8, 60_000).drop_duplicates(),
        "32 tastes": tastes(random, 1500, 1500, 32, 90_000).drop_duplicates(),
        "steady tastes, timed": tastes(random, 2000, 800, 8, 50_000).assign(time=np.arange(50_000)),
        "fashions, timed": fashions(random),
    }


class Cut:
    """The rows before `end` are known, and the new links from there to `stop` are to be found."""

    def __init__(self, edges, end, stop):
        self.rows, self.one_side = edges[: int(end * len(edges))], edges.columns[0] == "source"
        ends = self.rows.iloc[:, :2].to_numpy()
        self.ids = [pd.Index(pd.unique(each)) for each in ([ends.ravel()] * 2 if self.one_side else ends.T)]
        self.known = self.matrix(self.rows)
        self.closed = (self.known.toarray() > 0) | (self.one_side and np.eye(len(self.ids[0]), dtype=bool))
        self.wanted = (self.matrix(edges[len(self.rows) : int(stop * len(edges))]).toarray() > 0) & ~self.closed

    def numbers(self, table):
        return tuple(ids.get_indexer(table.iloc[:, end]) for end, ids in enumerate(self.ids))

    def matrix(self, table):
        i, j = self.numbers(table)
        seen = (i >= 0) & (j >= 0)
        a = sp.csr_array((np.ones(seen.sum()), (i[seen], j[seen])), shape=tuple(map(len, self.ids)))
        return ((a + a.T if self.one_side else a) > 0).astype(np.float32)

    def ndcg(self, scores):
        scores, counts = np.where(self.closed, -np.inf, scores), self.wanted.sum(axis=1)
        top = np.argsort(-scores, axis=1, kind="stable")[:, :10]
        found = np.take_along_axis(self.wanted & np.isfinite(scores), top, 1) @ DISCOUNT
        return np.mean(found[counts > 0] / DISCOUNT.cumsum()[counts[counts > 0].clip(max=10) - 1])

    def ease(self, penalty):
        a = self.known.toarray()
        if a.shape[0] < a.shape[1]:
            solved = np.linalg.solve(a @ a.T + penalty * np.eye(len(a), dtype=np.float32), a)
            return a - solved * penalty / (1 - (a * solved).sum(0))
        inverse = np.linalg.inv(a.T @ a + penalty * np.eye(a.shape[1], dtype=np.float32))
        return a - a @ inverse / inverse.diagonal()


def compare_lists(name, edges, folder):
    edges = edges.sort_values("time", kind="stable") if "time" in edges else edges.sample(frac=1, random_state=0)
    started, tuning, cut = time.perf_counter(), Cut(edges, 0.7, 0.8), Cut(edges, 0.8, 1)
    ease = cut.ndcg(cut.ease(max((10, 30, 100, 300, 1000), key=lambda each: tuning.ndcg(tuning.ease(each)))))
    seconds = time.perf_counter() - started
    counted = [cut.known, *[cut.matrix(cut.rows[-len(cut.rows) // 10 :])] * ("time" in edges)]
    popularity = max(cut.ndcg(each.sum(axis=0)) for each in counted)
    allocation = "-"
    if cut.one_side:
        allocation = f"{cut.ndcg((cut.known / cut.known.sum(axis=0).clip(1) @ cut.known).toarray()):.3f}"

    cut.rows.to_csv(folder / "known.csv", index=False)
    options = "--top", 10, "--predictions", folder / "top.csv", "--bipartite", "no" if cut.one_side else "yes"
    run = graphprobe("fit", folder / "known.csv", "--task", "link", *options)
    lists, scores = pd.read_csv(folder / "top.csv"), np.full(cut.closed.shape, -np.inf)
    scores[cut.numbers(lists)] = lists["score"]
    row(name, f"{popularity:.3f}", allocation, f"{ease:.3f}", f"{cut.ndcg(scores):.3f}", f"{run.wall / seconds:.2f}")


def compare_forecasts(inputs):
    header("data", "metric", "forecast", "reached", "covered", "forecast gain", "gain over popularity", "verdict")
    errors = []
    for name, data in inputs.items():
        forecast, fitted = gp.forecast(data, "link"), gp.fit(data, "auto", "link")
        (low, high), expected = forecast.with_graph.interval, forecast.with_graph.estimate
        gains = expected - forecast.popularity.estimate, fitted.test - fitted.popularity
        figures = (f"{100 * each:.1f}" for each in (expected, fitted.test))
        row(
            name,
            fitted.metric,
            *figures,
            low <= fitted.test <= high,
            *(f"{100 * g:+.1f}" for g in gains),
            forecast.verdict,
        )
        errors.append(abs(expected - fitted.test))
    print(f"\nThe mean error is {100 * np.mean(errors):.1f} points.")


if __name__ == "__main__":
    command, *paths = sys.argv[1:] or ["lists"]
    if command == "forecast":
        compare_forecasts({path: path for path in paths} or generated())
    else:
        header("data", "popularity", "resource allocation", "EASE", "auto", "share of EASE's time")
        for name, edges in ({path: pd.read_csv(path) for path in paths} or generated()).items():
            with tempfile.TemporaryDirectory() as folder:
                compare_lists(name, edges, Path(folder))
