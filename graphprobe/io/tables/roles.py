"""Giving the columns of a table their roles: as the user asks, as a saved schema has them, or as inferred."""

from collections.abc import Callable, Iterable

from graphprobe.data.schema import ASKED, UNUSED, ColumnRole
from graphprobe.io.options import ROLE_OPTIONS
from graphprobe.io.raw import SAVED, RawGraph
from graphprobe.io.tables.table import Table

NODES = "nodes"
_NODE_ROLES = ("id", "label", "link by", "feature", "time", UNUSED)
_EDGE_ROLES = ("source", "relation", "link flag", "time", UNUSED)
_ALL_OR_NONE = ("label", "source")


class Roles:
    """The columns of one table. `about` is "nodes", or says which of the edge tables it is."""

    def __init__(self, table: Table, about: str, raw: RawGraph) -> None:
        self.table, self.about, self.raw = table, about, raw
        self.free = list(range(len(table.names)))  # the columns that have no role yet
        self.asked = {role: self._asked(role) for role in (_NODE_ROLES if about == NODES else _EDGE_ROLES)}
        self.ignored = self.asked.pop(UNUSED)

    def leave_out(self) -> None:
        """Once the ids or the ends are found, since a node table's `target` may be ignored and the edges' kept."""
        self.give([place for place in self.ignored if place in self.free], UNUSED, ASKED)

    def _asked(self, role: str) -> list[int]:
        name, options = ROLE_OPTIONS[role], self.raw.options
        names = options.names(name)
        if role == "time" and self.raw.edges:  # a column's number is the edge table's if it is first, else the nodes'
            names = [one for n, one in enumerate(names) if not str(one).isdecimal() or bool(n) == (self.about == NODES)]
        if options[name] is None or (role in _ALL_OR_NONE or role == "id"):
            return [] if options[name] is None else self.table.find(options[name])
        found = {str(one): self.table.find(one) for one in names}
        if len(names) > 1 and str(options[name]) in self.table.names:  # a comma in the name
            found = dict.fromkeys(found, self.table.find(options[name]))
        self.raw.found |= {(name, one) for one, places in found.items() if places}
        return list(dict.fromkeys(place for places in found.values() for place in places))

    @property
    def open(self) -> list[int]:
        """The free columns that neither an option nor the saved schema has a use for."""
        named = {place for places in self.asked.values() for place in places}
        named |= {place for role in (*self.asked, "amount", UNUSED) for place in self.saved(role) or ()}
        return [place for place in self.free if place not in named]

    def saved(self, role: str) -> dict[int, ColumnRole] | None:
        """The free columns with this role in the saved schema. None if that knows no such table."""
        schema = self.raw.options["schema"]
        own = [column for column in schema.columns if column.about == self.about] if schema else []
        by_name = {column.name: column for column in own if column.role == role}
        places = {place: by_name[name] for place, name in enumerate(self.table.names) if name in by_name}
        return {place: places[place] for place in self.free if place in places} if own else None

    def stated(self, role: str) -> tuple[list[int], str] | None:
        """The columns that an option or the saved schema gives this role, and which of the two did."""
        if self.asked.get(role) or (role in ROLE_OPTIONS and self.raw.options.is_none(ROLE_OPTIONS[role])):
            return self.asked[role], ASKED
        return None if (saved := self.saved(role)) is None else (list(saved), SAVED)

    def choose(self, role: str, infer: Callable[[], tuple[list[int], str]]) -> list[int]:
        places, reason = self.stated(role) or infer()
        self.give(places, role, reason)
        return places

    def give(self, places: Iterable[int], role: str, reason: str, encoding: str = "") -> None:
        taken = dict.fromkeys(places)
        self.free = [place for place in self.free if place not in taken]
        table = self.table
        self.raw.columns += [ColumnRole(table.name, table.names[p], role, reason, self.about, encoding) for p in taken]
