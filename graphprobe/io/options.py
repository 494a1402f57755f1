"""The options that say how to read the data."""

import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypedDict

from graphprobe.data.arrays import comes_from
from graphprobe.data.schema import ASKED, UNUSED, Schema
from graphprobe.errors import InputError, flag, option, require_choice

# The option that gives columns each role.
ROLE_OPTIONS = {
    "source": "edge_columns",
    "relation": "relation_column",
    "time": "time_column",
    "link flag": "link_column",
    "id": "id_column",
    "label": "label_column",
    "link by": "link_by",
    "feature": "feature_columns",
    UNUSED: "ignore_columns",
}
_LISTS = ("time_column", "link_by", "feature_columns", "ignore_columns")  # each name may be in another table
_FILES = ("edges", "nodes", "labels", "features")
_SWITCHES = ("header", "multilabel", "directed", "bipartite")
_ANSWERS = {"none": None, "yes": True, "true": True, "no": False, "false": False}
_NEEDED_AGAIN = ("source", "target", "relation", "amount", "time", "link by", "feature")


class ReadOptions(TypedDict, total=False):
    """The keywords, common to every command, that say how to read the data. docs/input.md describes them."""

    nodes: Any
    edges: Any
    labels: Any
    features: Any
    label_column: Any
    id_column: Any
    edge_columns: Any
    relation_column: Any
    time_column: Any
    link_column: Any
    feature_columns: Any
    ignore_columns: Any
    link_by: Any
    header: bool | str | None
    multilabel: bool | str | None
    directed: bool | str | None
    bipartite: bool | str | None
    target: str | None
    count_from: int | str | None
    unlabelled: Any
    relation: str | None
    schema: Schema | None


@dataclass(frozen=True)
class Options:
    """The keywords that were given, checked and in one form. What was not given is None."""

    given: Mapping[str, Any]

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> "Options":
        if unknown := sorted(set(keywords) - set(ReadOptions.__annotations__)):
            raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
        given = dict(keywords)
        if given.get("unlabelled", -1) is None:
            given["unlabelled"] = "none"
        if isinstance(given.get("unlabelled"), list | tuple | set):
            raise InputError(f"{option('unlabelled')} takes one value. Replace the others with it.")
        for name in set(_SWITCHES) & set(given):
            if str(given[name]).lower() not in _ANSWERS:
                raise InputError(f"{option(name)} takes yes or no, not {given[name]!r}.")
            given[name] = _ANSWERS[str(given[name]).lower()]
        given = {name: value for name, value in given.items() if value is not None}
        for name, choices in {"target": ("classes", "number"), "count_from": ("0", "1")}.items():
            if name in given:
                given[name] = str(given[name]).lower()
                require_choice(option(name), given[name], choices)
        if not isinstance(given.get("schema", Schema()), Schema):
            raise InputError("schema= takes the `schema` of a graph that was loaded before.")
        return cls(given)

    def __getitem__(self, name: str) -> Any:
        return self.given.get(name)

    def is_none(self, name: str) -> bool:
        return str(self.given.get(name, "")).lower() == "none"

    def names(self, name: str) -> list[Any]:
        """The columns that an option lists."""
        wanted = self[name]
        if wanted is None or self.is_none(name):
            return []
        return list(wanted) if isinstance(wanted, list | tuple) else str(wanted).split(",")

    def columns(self, role: str) -> list[Any]:
        """The columns that an option gives this role, or else the saved schema."""
        if self[ROLE_OPTIONS[role]] is None and self["schema"]:
            return [column.name for column in self["schema"].columns if column.role == role and column.about]
        return self.names(ROLE_OPTIONS[role])

    def inputs(self, name: str) -> list[Any]:
        """The files or tables of an option that may be repeated. A list of strings given as labels holds classes."""
        value = self[name]
        paths = os.PathLike if name == "labels" else str | os.PathLike
        if isinstance(value, list | tuple) and all(isinstance(one, paths) or _is_frame(one) for one in value):
            return list(value)
        return [] if value is None else [value]

    def further_edges(self) -> list[tuple[str, Any]]:
        """Each further relation, with the name that a dict gives it. A dict of lists is one table."""
        edges = self["edges"]
        if isinstance(edges, Mapping) and not any(isinstance(value, list) for value in edges.values()):
            return [(str(name), value) for name, value in edges.items()]
        return [("", value) for value in self.inputs("edges")]

    def require_applied(self, schema: Schema, found: set[tuple[str, str]]) -> None:
        """No option is ignored silently. `found` has each option and name that matched a column."""
        for name in _LISTS:
            for column in self.names(name):
                if (name, str(column)) not in found:
                    raise InputError(f"{option(name)} names {column!r}, but no table has such a column.")
        used = {ROLE_OPTIONS.get(column.role) for column in schema.columns if column.reason == ASKED}
        used |= {decision.option for decision in schema.decisions if decision.reason == ASKED}
        for name, value in self.given.items():
            is_moot = self.is_none(name) and name != "id_column"
            if name not in {*used, *_LISTS, *_FILES, "unlabelled", "relation", "schema"} and not is_moot:
                spelled = option(name, _word(value))
                raise InputError(f"{spelled} does not apply: the data has no such table or column.")
        present = {(column.about, column.name) for column in schema.columns}
        for column in (self["schema"] or Schema()).columns:
            if column.about and column.role in _NEEDED_AGAIN and (column.about, column.name) not in present:
                has_none = column.about == "nodes" and all(about != "nodes" for about, _ in present)
                raise InputError(
                    f"The data lacks the column {column.name!r}, which its schema reads as {column.role}."
                    + f" Give the table of nodes with {option('nodes')}." * has_none
                )

    def command_line(self, data: Any) -> str:
        """The data and its options as they would be typed. What is not a file is called DATA or FILE."""
        words = [_path(data, "DATA")]
        for name, value in self.given.items():
            values = [_path(one, "FILE") for one in self.inputs(name)] if name in _FILES else [_word(value)]
            words += [word for one in values if name != "schema" for word in (flag(name), one)]
        return shlex.join(words)


def _is_frame(value: Any) -> bool:
    return comes_from(value, "pandas", "pyarrow", "polars") and hasattr(value, "columns")


def _path(value: Any, otherwise: str) -> str:
    return os.fspath(value) if isinstance(value, str | os.PathLike) else otherwise


def _word(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
