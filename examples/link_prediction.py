"""Link prediction on a bipartite-like graph, where linked nodes are unlike each other and H* matters."""

import graphprobe as gp

graph = gp.generate("random-offdiag", nodes=2000, features=8)
for matrix in ("none", "h", "hstar"):
    score = gp.score(graph, task="link", components="structure", matrix=matrix).components["structure"].score
    fitted = gp.fit(graph, task="link", components="structure", matrix=matrix)
    print(f"{matrix:>5}: score {score:.1%}, {fitted.metric} {fitted.test:.1%}")
