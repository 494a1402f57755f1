"""Reading graphs. A reader for each layout finds what is there; `building` joins and cleans it."""

from graphprobe.data import Graph
from graphprobe.io.loading import load
from graphprobe.io.options import ReadOptions
from graphprobe.io.pairs import read_pairs

__all__ = ["Graph", "ReadOptions", "load", "read_pairs"]
