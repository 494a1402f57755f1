"""Planetoid's pickles, as Cora, CiteSeer and PubMed were published."""

from pathlib import Path

import numpy as np
import scipy.sparse as sp

from graphprobe.io.edges import read_ends, require_in_range
from graphprobe.io.opening import reading
from graphprobe.io.parts import Parts
from graphprobe.io.torch_files import load_torch_file

_VALIDATION_NODES = 500
_USES = {"graph": "edges", "allx": "features", "tx": "features", "ally": "labels", "ty": "labels", "y": "split: train"}


def read_planetoid(graph: Path, parts: Parts) -> None:
    """`allx` and `ally` cover the first nodes; the rows of `tx` and `ty` belong to the nodes in `test.index`."""
    files = {name: graph.with_suffix(f".{name}") for name in (*_USES, "test.index", "x")}
    parts.files += files.values()
    stored = {name: load_torch_file(files[name]) for name in _USES}
    with reading(files["test.index"], "a list of nodes"):
        test = np.loadtxt(files["test.index"], np.int64, ndmin=1)
    for name, use in (_USES | {"test.index": "split: test"}).items():
        parts.note(str(files[name]), "all", use)
    with reading(graph, "a Planetoid graph"):
        pairs = [(node, other) for node, others in stored["graph"].items() for other in others]
        listed = np.concatenate([np.arange(stored["allx"].shape[0]), test])
        parts.edges, parts.num_nodes = read_ends(pairs), int(max(listed.max(), *stored["graph"])) + 1
        require_in_range(listed, listed, parts.num_nodes)
        place = sp.csr_array(
            (np.ones(len(listed), np.float32), (listed, np.arange(len(listed)))), (parts.num_nodes, len(listed))
        )
        parts.features = place @ sp.vstack([sp.csr_array(stored["allx"]), sp.csr_array(stored["tx"])])
        parts.labels = place @ np.vstack([stored["ally"], stored["ty"]])
        training = len(stored["y"])
    validation = np.arange(training, min(training + _VALIDATION_NODES, len(stored["ally"])))
    for part, nodes in {"train": np.arange(training), "val": validation, "test": test}.items():
        parts.splits[part] = np.isin(np.arange(parts.num_nodes), nodes)
    parts.counts["absent_nodes"] += parts.num_nodes - len(listed)
