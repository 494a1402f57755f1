"""NetworkX graphs, and the formats that NetworkX parses: GraphML, GML and GEXF."""

import io
import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

from graphprobe.data.relations import EDGES
from graphprobe.errors import InputError
from graphprobe.io.opening import kind_of, read_bytes, reading
from graphprobe.io.raw import EdgeData, NodeData, RawGraph
from graphprobe.io.tables.table import Table, as_column, records_table

_XML_GROWTH = 20


def read_graph_file(path: Path, raw: RawGraph) -> None:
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
            # NetworkX takes a default only from a key that says it is for nodes, and leaves applying it to us.
            graph = nx.read_graphml(io.BytesIO(re.sub(rb"<key\s[^>]*>", _key_for_nodes, data)))
    for owner, items in (("node", graph.nodes(data=True)), ("edge", graph.edges(data=True))):
        for *_, attributes in items if (defaults := graph.graph.get(f"{owner}_default")) else ():
            attributes |= defaults | attributes
    read_networkx(graph, str(path), raw, typed=False)


def _key_for_nodes(key: re.Match[bytes]) -> bytes:
    tag = re.sub(rb"""\sfor=["']all["']""", b"", key.group())
    return tag if re.search(rb"\sfor=", tag) else b'<key for="node"' + tag[4:]


def read_networkx(graph: Any, name: str, raw: RawGraph, typed: bool = True) -> None:
    nodes = list(graph)
    if not nodes:
        raise InputError("The graph is empty: it has no nodes.")
    ids = as_column([str(node) if isinstance(node, tuple | frozenset) else node for node in nodes])
    if len({str(node).strip() for node in nodes}) < len(nodes):
        raise InputError(f"Two nodes of {name} are written alike, such as 1 and '1'. Rename one of them.")
    place = {node: number for number, node in enumerate(nodes)}
    sides = {node: side for node, side in graph.nodes(data="bipartite") if side in (0, 1)}
    edges = list(graph.edges(keys=True, data=True) if graph.is_multigraph() else graph.edges(data=True))
    is_two_sided = len(sides) == len(nodes) and all(sides[edge[0]] != sides[edge[1]] for edge in edges)
    if is_two_sided and not graph.is_directed():
        edges = [(edge[1], edge[0], *edge[2:]) if sides[edge[0]] else edge for edge in edges]
    ends = [ids.take(as_column([place[edge[side]] for edge in edges]).cast("int64")) for side in (0, 1)]
    # A multigraph may name its relations by its keys. In a file they are the edges' ids.
    keyed = [{"key": edge[2]} if typed and isinstance(edge[2], str) else {} for edge in edges]
    details = records_table(name, [key | edge[-1] for key, edge in zip(keyed, edges, strict=True)])
    is_two_sided = is_two_sided and len({sides[edge[0]] for edge in edges}) == 1
    columns = ["source", "target", *details.names], [*ends, *details.columns]
    table = Table(f"{name}, edges", *columns, typed=typed, directed=graph.is_directed(), bipartite=is_two_sided)
    raw.edges.append(EdgeData(table, EDGES))
    table = records_table(name, [attributes for _, attributes in graph.nodes(data=True)], ids)
    raw.to_join.append(NodeData("nodes", replace(table, typed=typed), name))
