"""Tables of edges and nodes: which column means what, and how the tables join. Imported only where there are tables."""

from graphprobe.io.tables.joining import join_tables

__all__ = ["join_tables"]
