"""Reading graphs: one reader per layout. Readers find the arrays, and `Graph` does the cleaning."""

from graphprobe.io.loading import ReadOptions, load
from graphprobe.io.pairs import read_pairs

__all__ = ["ReadOptions", "load", "read_pairs"]
