"""How the data was read: the role of every column, and every other choice, each with its reason."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

ASKED = "as asked"
UNUSED = "not used"


@dataclass(frozen=True)
class ColumnRole:
    """A column or key of a file or object."""

    source: str
    name: str
    role: str  # such as source, target, amount, time, id, label or feature
    reason: str = ""
    about: str = ""  # for a table's column: edges or nodes
    encoding: str = ""  # for a feature: number, category, vector, items or entries


@dataclass(frozen=True)
class Decision:
    """What the reading option of this name was taken to be, for one relation, table or label."""

    option: str
    subject: str
    value: bool | str
    reason: str


@dataclass(frozen=True)
class Schema:
    """Give it to `load` as `schema=` to read new data in the same way, with the same feature columns."""

    columns: tuple[ColumnRole, ...] = ()
    decisions: tuple[Decision, ...] = ()
    features: tuple[str, ...] | None = None  # the names of the encoded columns, in order
    label_candidates: tuple[str, ...] = ()  # where there are no labels, the columns that could hold them
    numbered_kinds: tuple[str, ...] = ()  # their ids are whole numbers, held as text only beside another kind's

    def named(self, role: str) -> list[str]:
        return [column.name for column in self.columns if column.role == role]

    def decided(self, option: str, subject: str | None = None) -> Decision | None:
        return next((d for d in self.decisions if d.option == option and subject in (None, d.subject)), None)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> "Schema":
        return cls(
            tuple(ColumnRole(**column) for column in saved["columns"]),
            tuple(Decision(**decision) for decision in saved["decisions"]),
            None if saved["features"] is None else tuple(saved["features"]),
            tuple(saved["label_candidates"]),
            tuple(saved.get("numbered_kinds", ())),
        )
