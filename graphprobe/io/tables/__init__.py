"""Tables of edges and nodes: which column means what, and how the tables join. Imported only where there are tables."""

from graphprobe.io.tables.joining import join_tables
from graphprobe.io.tables.sheet import Sheet, as_sheet

__all__ = ["Sheet", "as_sheet", "join_tables"]
