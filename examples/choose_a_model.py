"""Choose a model for a node task: ask first, then train only what is worth training."""

import graphprobe as gp

# Classes link to other classes here, so the usual homophily figure says that a GNN will fail.
graph = gp.generate("random-offdiag", nodes=1500, features=32, noise=2)
print(gp.homophily(graph).headline())
print(gp.score(graph).headline())

forecast = gp.forecast(graph)
print(forecast)
print(gp.fit(graph, forecast.model, no_graph=forecast.no_graph))
