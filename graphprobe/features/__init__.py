"""From a graph to columns: scaling, the five components, neighbour aggregates, propagated labels, pair features."""
