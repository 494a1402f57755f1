"""The graph and its cleaning rules: checked once, then trusted."""

from graphprobe.graph.core import Graph
from graphprobe.graph.features import Features
from graphprobe.graph.labels import Labels
from graphprobe.graph.parts import Origin
from graphprobe.graph.splits import NodeSplit, NodeSplits, SplitChoice, StoredEdgeSplit
from graphprobe.graph.summary import GraphSummary

__all__ = [
    "Features",
    "Graph",
    "GraphSummary",
    "Labels",
    "NodeSplit",
    "NodeSplits",
    "Origin",
    "SplitChoice",
    "StoredEdgeSplit",
]
