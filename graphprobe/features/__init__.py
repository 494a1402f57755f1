"""From a graph to columns: scaling, the five components, graph features, propagated labels, pair features."""
