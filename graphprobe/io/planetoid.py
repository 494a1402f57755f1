"""Planetoid's pickles, as Cora, CiteSeer and PubMed were published."""

from pathlib import Path

import numpy as np
import scipy.sparse as sp

from graphprobe.data.relations import EDGES
from graphprobe.io.edge_rows import read_rows, require_in_range
from graphprobe.io.opening import reading
from graphprobe.io.raw import EdgeData, RawGraph
from graphprobe.io.torch_files import load_torch_file

_VALIDATION_NODES = 500
_USES = {"graph": "edges", "allx": "feature", "tx": "feature", "ally": "label", "ty": "label", "y": "split: train"}


def read_planetoid(graph: Path, raw: RawGraph) -> None:
    """`allx` and `ally` cover the first nodes; the rows of `tx` and `ty` belong to the nodes in `test.index`."""
    files = {name: graph.with_suffix(f".{name}") for name in (*_USES, "test.index", "x")}
    raw.files += files.values()
    stored = {name: load_torch_file(files[name]) for name in _USES}
    with reading(files["test.index"], "a list of nodes"):
        test = np.loadtxt(files["test.index"], np.int64, ndmin=1)
    for name, use in (_USES | {"test.index": "split: test"}).items():
        raw.note(str(files[name]), "all", *use.split(": "))
    with reading(graph, "a Planetoid graph"):
        pairs = [(node, other) for node, others in stored["graph"].items() for other in others]
        listed = np.concatenate([np.arange(stored["allx"].shape[0]), test])
        raw.edges.append(EdgeData(read_rows(pairs), EDGES))
        raw.num_nodes = int(max(listed.max(), *stored["graph"])) + 1
        require_in_range(listed, listed, raw.num_nodes)
        place = sp.csr_array(
            (np.ones(len(listed), np.float32), (listed, np.arange(len(listed)))), (raw.num_nodes, len(listed))
        )
        raw.features = place @ sp.vstack([sp.csr_array(stored["allx"]), sp.csr_array(stored["tx"])])
        raw.labels = place @ np.vstack([stored["ally"], stored["ty"]])
        training = len(stored["y"])
    validation = np.arange(training, min(training + _VALIDATION_NODES, len(stored["ally"])))
    for part, nodes in {"train": np.arange(training), "val": validation, "test": test}.items():
        raw.splits[part] = np.isin(np.arange(raw.num_nodes), nodes)
    raw.counts["absent_nodes"] += raw.num_nodes - len(listed)
