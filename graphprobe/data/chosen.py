"""A graph that was limited to one relation, and still knows of the others."""

from dataclasses import replace

from graphprobe.data.graph import Graph
from graphprobe.data.relations import Relation, Relations


class Chosen(Relations):
    """One relation. Every view is of it alone; only the link task reads `others`, as evidence."""

    def __init__(self, num_nodes: int, relation: Relation, others: list[Relation]) -> None:
        super().__init__(num_nodes, [relation])
        self.others = others


def choose_relation(graph: Graph, name: str) -> Graph:
    alone = graph.only(name)
    if alone is graph:
        return graph
    others = [relation for relation in graph.relations if relation.name != name]
    return replace(alone, relations=Chosen(graph.num_nodes, alone.relations[name], others))
