"""Turn public graphs, as their publishers hand them out, into the folder that `GRAPHPROBE_DATA` names.

    python benchmarks/prepare_public.py DOWNLOADS OUT [NAME=PATH ...]

Nothing is fetched. Download or clone what you want into DOWNLOADS, at any depth; what is missing is listed with its
publisher. NAME=PATH adds any other graph that graphprobe reads. Each becomes OUT/graphs/NAME.npz, with `edge_index`
in both directions, `y`, `x` if it has features, and masks of shape (nodes, splits). The graphs are their publishers'
work, under their terms.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

import graphprobe as gp

DRAWN_SPLITS = 3


class Source(NamedTuple):
    publisher: str  # a repository on GitHub
    pattern: str  # of the file. With `/..`, the graph is the folder around it
    options: tuple = ()
    keeps_splits: bool = True  # or else they are drawn, 60/20/20


PLATONOV = "yandex-research/heterophilous-graphs"
SOURCES = {
    **{name: Source("kimiyoung/planetoid", f"ind.{name}.graph", keeps_splits=False) for name in ("cora", "citeseer")},
    **{name: Source(PLATONOV, f"{name}.npz") for name in ("actor", "texas", "minesweeper", "tolokers")},
    **{
        name: Source(PLATONOV, f"{name}_directed.npz")
        for name in ("chameleon", "squirrel", "chameleon_filtered", "squirrel_filtered")
    },
    "humloc": Source("Tianqi-py/MLGNC", "[Hh]um*/edge_list.csv/.."),
    "blogcatalog": Source("Tianqi-py/MLGNC", "blogcatalog.mat"),
    "twitch_ptbr": Source("benedekrozemberczki/MUSAE", "*PTBR_edges.csv/..", (("label_column", "mature"),)),
    "reed98": Source("CUAI/Non-Homophily-Large-Scale", "Reed98.mat", (("label_column", 1), ("unlabelled", 0))),
    "amazon_photo": Source("EdisonLeeeee/GraphData", "amazon_photo.npz"),
    "blogcatalog_words": Source("EdisonLeeeee/GraphData", "blogcatalog.npz"),
    "airports_europe": Source("leoribeiro/struc2vec", "europe-airports.edgelist/.."),
}


def drawn_splits(known):
    """Masks for training, validation and test, of shape (splits, nodes)."""
    nodes, parts = np.flatnonzero(known), np.full((DRAWN_SPLITS, len(known)), -1)
    sizes = np.searchsorted([0.6 * len(nodes), 0.8 * len(nodes)], np.arange(len(nodes)), "right")
    for seed, own in enumerate(parts):
        own[nodes] = np.random.default_rng(seed).permutation(sizes)
    return [parts == part for part in range(3)]


def write(graph, path, keeps_splits=True):
    labels, pairs, splits = graph.visible_labels(None), graph.simple.matrix.nonzero(), graph.splits
    arrays = {"edge_index": np.array(pairs, np.int64)}
    if labels.multilabel:
        arrays["y"] = np.where(labels.known[:, None], labels.matrix.toarray(), -1).astype(np.int8)
    else:
        arrays["y"] = labels.codes.astype(np.int64)
    if graph.features is not None:
        arrays["x"] = graph.features.toarray() if sp.issparse(graph.features) else graph.features
    masks = (splits.train, splits.val, splits.test) if splits and keeps_splits else drawn_splits(labels.known)
    arrays |= {f"{part}_mask": mask.T for part, mask in zip(("train", "val", "test"), masks, strict=True)}
    np.savez_compressed(path, **arrays)
    print(f"{path.stem}: {graph.summary()}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("downloads", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("others", nargs="*", metavar="NAME=PATH")
    arguments = parser.parse_args()
    if not arguments.downloads.is_dir():
        parser.error(f"there is no folder {arguments.downloads}")
    (folder := arguments.out / "graphs").mkdir(parents=True, exist_ok=True)
    for name, (publisher, pattern, options, keeps_splits) in SOURCES.items():
        file = pattern.removesuffix("/..")
        found = sorted(path for path in arguments.downloads.rglob(file) if not path.parent.samefile(folder))
        if not found:
            beside = " and its companions, into a folder of their own," * (file != pattern)
            print(f"{name}: missing. Download {file}{beside} from https://github.com/{publisher}")
            continue
        try:
            graph = gp.load(found[0] if file == pattern else found[0].parent, **dict(options))
            write(graph, folder / f"{name}.npz", keeps_splits)
        except gp.InputError as error:
            print(f"{name}: not read. {error}")
    for name, _, path in (other.partition("=") for other in arguments.others):
        write(gp.load(path), folder / f"{name}.npz")


if __name__ == "__main__":
    main()
