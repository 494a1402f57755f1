"""A multi-label study: statistics, homophily, influence between labels, and a GCN with and without LIP.

Needs the extra [fit].
"""

import graphprobe as gp

graph = gp.generate("multilabel", nodes=1000, classes=6, homophily=0.5)
for diagnostic in (gp.labels, gp.homophily, gp.ccns, gp.influence):
    print(diagnostic(graph).headline())

for lip in (False, True):
    result = gp.fit(graph, model="gcn", lip=lip, epochs=50)
    print(f"GCN {'with' if lip else 'without'} LIP: {result.metric} {result.test:.1%}")
