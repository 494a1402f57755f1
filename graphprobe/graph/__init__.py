"""The graph and its cleaning rules: checked once, then trusted."""

from graphprobe.graph.core import Graph, GraphSummary
from graphprobe.graph.features import Features
from graphprobe.graph.labels import Labels
from graphprobe.graph.splits import NodeSplit, NodeSplits, SplitChoice, StoredEdgeSplit

__all__ = ["Features", "Graph", "GraphSummary", "Labels", "NodeSplit", "NodeSplits", "SplitChoice", "StoredEdgeSplit"]
