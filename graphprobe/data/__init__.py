"""The graph, its relations and targets, and the store: checked once, then trusted. It knows no input format."""

from graphprobe.data.adjacency import Adjacency
from graphprobe.data.features import Features
from graphprobe.data.graph import Graph, NodeKinds
from graphprobe.data.labels import Labels, Numbers
from graphprobe.data.relations import Relation, Relations
from graphprobe.data.schema import Schema
from graphprobe.data.splits import NodeSplit, NodeSplits, SplitChoice, SplitName, StoredEdgeSplit
from graphprobe.data.summary import GraphSummary

__all__ = [
    "Adjacency",
    "Features",
    "Graph",
    "GraphSummary",
    "Labels",
    "NodeKinds",
    "NodeSplit",
    "NodeSplits",
    "Numbers",
    "Relation",
    "Relations",
    "Schema",
    "SplitChoice",
    "SplitName",
    "StoredEdgeSplit",
]
