"""Reading graphs: one reader per layout. Readers find the arrays, and `Graph` does the cleaning."""

from graphprobe.data import Graph
from graphprobe.io.loading import ReadOptions, load
from graphprobe.io.pairs import read_pairs

__all__ = ["Graph", "ReadOptions", "load", "read_pairs"]
