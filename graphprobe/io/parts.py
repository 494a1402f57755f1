"""What a reader finds, and what the user says about it, before either becomes a `Graph`."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

from graphprobe.errors import InputError, flag, listing

Role: TypeAlias = Literal["nodes", "labels", "features", "split", "train", "val", "test"]
SPLIT_PARTS: tuple[Role, ...] = ("train", "val", "test")


@dataclass(frozen=True)
class Origin:
    """A column or key of a file or object, and what it was used for."""

    source: str
    part: str
    use: str


class NodeData(NamedTuple):
    """A table or an array about nodes that has yet to be joined to the edges."""

    role: Role
    content: Any
    name: str


@dataclass
class Parts:
    """`edges` is an array of node numbers, an adjacency matrix, or a table of ids."""

    edges: Any
    features: Any = None
    labels: Any = None
    num_nodes: int | None = None
    splits: dict[str, Any] = field(default_factory=dict)  # train, val and test
    held_out: dict[str, Any] = field(default_factory=dict)  # the fields of a `StoredEdgeSplit`, not among `edges`
    edge_split: Any = None  # a `StoredEdgeSplit` whose pairs are among `edges` already
    ids: Any = None
    counts_from_one: bool = False  # the file numbers its rows from 1, and so may the tables that go with it
    class_names: Any = None
    feature_names: Any = None
    to_join: list[NodeData] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    origins: list[Origin] = field(default_factory=list)
    label_candidates: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)

    def note(self, source: str, part: str, use: str) -> None:
        if part:
            self.origins.append(Origin(source, part, use))


class Choices:
    """The reading options. It remembers which were taken, so that none is ignored silently."""

    def __init__(self, **given: Any) -> None:
        self._given = {name: value for name, value in given.items() if value is not None}
        self._waiting = set(self._given)

    def peek(self, name: str) -> Any:
        return self._given.get(name)

    def take(self, name: str) -> Any:
        self._waiting.discard(name)
        return self._given.get(name)

    def waiting(self, name: str) -> bool:
        return name in self._waiting

    def switch(self, name: str) -> bool | None:
        """Take an option that is yes or no."""
        value = self.take(name)
        answers = {"none": None, "yes": True, "true": True, "no": False, "false": False}
        if str(value).lower() not in answers:
            raise InputError(f"{flag(name)} takes yes or no, not {value!r}.")
        return answers[str(value).lower()]

    def names(self, name: str) -> list[Any]:
        """Take an option that lists columns."""
        wanted = self.take(name)
        return [] if wanted is None else list(wanted) if isinstance(wanted, list | tuple) else str(wanted).split(",")

    def refuse_waiting(self) -> None:
        for name in sorted(self._waiting):
            raise InputError(f"{flag(name)} {self._given[name]} does not apply: the data has no such table or column.")


__all__ = ["flag", "listing"]
