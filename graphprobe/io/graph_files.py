"""NetworkX graphs, and the formats that NetworkX parses: GraphML, GML and GEXF."""

import io
import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

from graphprobe.errors import InputError
from graphprobe.io.opening import kind_of, read_bytes, reading
from graphprobe.io.parts import NodeData, Parts
from graphprobe.io.tables.sheet import Sheet, as_column, records_sheet

_XML_GROWTH = 20


def read_graph_file(path: Path, parts: Parts) -> None:
    import networkx as nx

    kind = kind_of(path)
    with reading(path, f"a {kind} file"), warnings.catch_warnings(action="ignore"):
        data = read_bytes(path, _XML_GROWTH)
        if kind == ".gml":
            # Published files repeat edges, which NetworkX takes only from a multigraph.
            text = re.sub(r"\bmultigraph\s+\d", "", data.decode("utf-8-sig"), count=1)
            graph = nx.parse_gml(re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1), label=None)
            names = nx.get_node_attributes(graph, "label")
            if len(set(names.values())) == len(graph):  # NetworkX writes a node's own name here
                graph = nx.relabel_nodes(graph, names)
        elif kind == ".gexf":
            # NetworkX knows versions up to 1.2; later ones keep nodes, edges and attributes as they were.
            data = re.sub(rb"http://(www\.)?gexf\.net/1\.[23](draft)?", b"http://www.gexf.net/1.2draft", data)
            graph = nx.read_gexf(io.BytesIO(data))
        else:
            graph = nx.read_graphml(io.BytesIO(data))
            for _, attributes in graph.nodes(data=True):
                attributes |= graph.graph.get("node_default", {}) | attributes
    read_networkx(graph, str(path), parts, typed=False)


def read_networkx(graph: Any, name: str, parts: Parts, typed: bool = True) -> None:
    nodes = list(graph)
    if not nodes:
        raise InputError("The graph is empty: it has no nodes.")
    ids = as_column([str(node) if isinstance(node, tuple | frozenset) else node for node in nodes])
    if len({str(node).strip() for node in nodes}) < len(nodes):
        raise InputError(f"Two nodes of {name} are written alike, such as 1 and '1'. Rename one of them.")
    place = {node: number for number, node in enumerate(nodes)}
    edges = list(graph.edges(data="weight"))
    ends = [ids.take(as_column([place[edge[side]] for edge in edges]).cast("int64")) for side in (0, 1)]
    parts.edges = Sheet(name, ["source", "target"], ends, typed=typed)
    parts.counts["weights"] += sum(weight is not None and weight != 1 for _, _, weight in edges)
    sheet = records_sheet(name, [attributes for _, attributes in graph.nodes(data=True)], ids)
    parts.to_join.append(NodeData("nodes", replace(sheet, typed=typed), name))
