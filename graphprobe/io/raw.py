"""What the readers find, before it is joined, cleaned and made a `Graph`."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from graphprobe.data import StoredEdgeSplit
from graphprobe.data.schema import ASKED, ColumnRole, Decision
from graphprobe.io.options import Options

Role: TypeAlias = Literal["nodes", "labels", "features", "split", "train", "val", "test"]
SPLIT_PARTS: tuple[Role, ...] = ("train", "val", "test")
SAVED = "as in the schema given"
STATED = "the data says so"


class NodeData(NamedTuple):
    """A table or an array about nodes that has yet to be joined to the edges."""

    role: Role
    content: Any
    name: str
    kind: str | None = None  # where the format says which kind of node its rows are


class EdgeData(NamedTuple):
    """A table of ids, an array or a matrix, or the `EdgeRows` read from one."""

    content: Any
    name: str  # of its relation


@dataclass
class RawGraph:
    options: Options = field(default_factory=lambda: Options({}))
    edges: list[EdgeData] = field(default_factory=list)
    features: Any = None
    labels: Any = None
    num_nodes: int | None = None
    splits: dict[str, Any] = field(default_factory=dict)  # train, val and test
    ids: Any = None
    times: np.ndarray | None = None
    edge_split: StoredEdgeSplit | None = None  # of a graph that was built before
    kinds: dict[str, np.ndarray] = field(default_factory=dict)  # the nodes that are known to be of each kind
    numbered_kinds: tuple[str, ...] = ()  # see `Schema`
    may_count_from_one: bool = False  # the file numbers its rows from 1, and so may the tables that go with it
    class_names: Any = None
    feature_names: Any = None
    to_join: list[NodeData] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    files: list[Path] = field(default_factory=list)
    columns: list[ColumnRole] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)
    label_candidates: list[str] = field(default_factory=list)
    found: set[tuple[str, str]] = field(default_factory=set)  # the options, and names in them, that matched a column

    def note(self, source: str, name: str, role: str, reason: str = "") -> None:
        if name:
            self.columns.append(ColumnRole(source, name, role, reason))

    def decide(self, option: str, subject: str, infer: Callable[[], tuple[Any, str]]) -> Any:
        """The option's value if it was given, or the saved schema's, or else the inferred one. None is not recorded."""
        saved = self.options["schema"] and self.options["schema"].decided(option, subject)
        if self.options[option] is not None:
            value, reason = self.options[option], ASKED
        else:
            value, reason = (saved.value, SAVED) if saved else infer()
        if value is not None:
            self.decisions = [each for each in self.decisions if (each.option, each.subject) != (option, subject)]
            self.decisions.append(Decision(option, subject, value if isinstance(value, bool) else str(value), reason))
        return value
