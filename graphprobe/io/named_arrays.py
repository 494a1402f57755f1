"""Named arrays, each handed out once under any spelling of its key."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from graphprobe.data.arrays import as_array, sparse_matrix
from graphprobe.data.schema import ASKED, UNUSED
from graphprobe.errors import InputError, listing
from graphprobe.io.names import key, split_part, words
from graphprobe.io.raw import NodeData, RawGraph

_SPLIT_KEYS = {"split", "splits", "split_idx"}


class NamedArrays:
    """Notes in the schema what each key was used for."""

    def __init__(self, arrays: Mapping[Any, Any], source: str, raw: RawGraph) -> None:
        self.arrays, self.source, self.raw = arrays, source, raw
        self.free = {key(str(name)): name for name in arrays}

    def take(self, names: str, role: str, reason: str = "its name") -> Any:
        """The first of these keys that is there, whole or as the parts of a sparse matrix."""
        for name in names.split():
            if name in self.free:
                stored = self.free.pop(name)
                if (value := self.arrays[stored]) is not None:
                    self.raw.note(self.source, str(stored), role, reason)
                    return value
            if f"{name}_indptr" in self.free:
                return self.sparse(f"{name}_", role)
        return None

    def take_column(self, option: str, names: str, role: str, length: int) -> np.ndarray | None:
        """An array of this length: the one that the option names, or else the first with one of `names`."""
        if self.raw.options.is_none(option):
            return None
        asked = {key(str(name)): str(name) for name in self.raw.options.names(option)}
        for name in (name for name in [*asked, *names.split()] if name in self.free):
            if np.shape(as_array(self.arrays[self.free[name]]))[:1] == (length,):
                self.raw.found |= {(option, asked[name])} if name in asked else set()
                return np.asarray(as_array(self.take(name, role, ASKED if name in asked else "its name")))
        return None

    def note_unused(self) -> list[str]:
        unused = [str(name) for name in self.free.values()]
        self.raw.note(self.source, listing(unused), UNUSED, "no use is known for such a key")
        return unused

    def sparse(self, prefix: str, role: str) -> Any:
        """A matrix from keys such as `adj_data`, `adj_indices` and so on. SciPy's `save_npz` uses no prefix."""
        fields = ("data", "indices", "indptr", "row", "col", "coords", "shape", "format", "is_array")
        stored = {field: self.free.pop(prefix + field) for field in fields if prefix + field in self.free}
        self.raw.note(self.source, listing(stored.values()), role, "a sparse matrix")
        found = {field: as_array(self.arrays[name]) for field, name in stored.items()}
        found = {field: value if field == "coords" else np.ravel(value) for field, value in found.items()}
        layout = np.asarray(found.get("format", "csr")).astype(str).item()
        try:
            where = tuple(found["coords"]) if "coords" in found else None
            where = where or tuple(found[field] for field in (("row", "col") if "row" in found else fields[1:3]))
            shape = found["shape"] if "shape" in found or role != "edges" else (len(found["indptr"]) - 1,) * 2
        except KeyError as error:
            raise InputError(f"The sparse matrix in {self.source} lacks its key {prefix}{error.args[0]}.") from error
        return sparse_matrix(found.get("data"), where, shape, layout)

    def is_one_matrix(self) -> bool:
        return "format" in self.free or "indptr" in self.free

    def splits(self) -> dict[str, Any]:
        for name in sorted(_SPLIT_KEYS & set(self.free)):
            value = self.arrays[self.free[name]]
            if isinstance(value, Mapping):
                return NamedArrays(self.take(name, "split"), self.source, self.raw).splits()
            if np.ndim(value) == 1 and len(value) and isinstance(value[0], str):
                from graphprobe.io.tables.table import Table, as_column

                column = as_column(self.arrays[self.free.pop(name)])
                self.raw.to_join.append(
                    NodeData("split", Table(self.source, ["split"], [column], by_position=True), self.source)
                )
        found: dict[str, list[Any]] = {}
        for name in sorted(self.free, key=lambda name: [word.zfill(9) for word in words(name) if word.isdecimal()]):
            part = split_part(name)
            is_another_split = words(name)[-1:] != () and words(name)[-1].isdecimal()
            if part and (part not in found or is_another_split):
                value = self.take(name, "split", part)
                if value is not None and not isinstance(value, Mapping):
                    found.setdefault(part, []).append(value)
        return {part: values[0] if len(values) == 1 else values for part, values in found.items()}
