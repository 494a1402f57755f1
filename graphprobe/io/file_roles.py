"""What a file or a table holds, going by its name."""

from graphprobe.io.names import split_part, vocabulary, words

_EDGES = vocabulary("edge edges edgelist link links cites relationships relations rels adj adjacency mtx ungraph")
_WEAK_EDGES = vocabulary("graph network interactions connections citations")
_LABELS = vocabulary("label labels class classes target targets group groups y community communities categories")
_FEATURES = vocabulary("feature features feat feats attr attrs attributes x embedding embeddings")
_NODES = vocabulary("node nodes nodelist vertex vertices content")
_SUFFIXES = {"node_labels": "labels", "labels": "labels", "features": "features", "nodes": "nodes", "edges": "edges"}
_ABOUT = vocabulary("readme license licence names mapping changelog requirements submission predictions")


def role_of(name: str) -> str | None:
    """edges, nodes, labels, features, split, train, val or test; "other" for what is known to be none of them."""
    listed = words(name)
    if suffix_role := next((_SUFFIXES[each] for each in name.lower().split(".")[1:] if each in _SUFFIXES), None):
        return suffix_role  # the rest is the name of the data set
    found = set(listed)
    if (found & _ABOUT and not found & _EDGES) or name.partition(".")[0].lower() == "citation":
        return "other"
    if part := split_part(name.partition(".")[0]):
        return part
    if found & {"split", "splits", "role", "masks"} and not found & _EDGES:
        return "split"
    if edges := [place for place, word in enumerate(listed) if word in _EDGES]:
        if set(listed[edges[0] + 1 : edges[0] + 2]) & (_LABELS | _FEATURES | {"weight", "weights", "type", "types"}):
            return "other"  # about the edges
        return "labels" if set(listed[: edges[0]][-1:]) & {"group", "label", "class"} else "edges"
    if found & _LABELS:
        return "nodes" if found & _FEATURES else "labels"
    if found & _FEATURES:
        return "features"
    return "nodes" if found & _NODES else "edges" if found & _WEAK_EDGES else None
