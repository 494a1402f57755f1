"""Reading graphs: one reader per layout. Readers find the arrays, and `Graph` does the cleaning."""

from graphprobe.io.loading import ReadOptions, load

__all__ = ["ReadOptions", "load"]
