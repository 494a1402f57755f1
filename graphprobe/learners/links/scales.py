"""Putting the evidence on scales that suit a linear model, in the order in which a model first saw it."""

from dataclasses import dataclass

import numpy as np

from graphprobe.features.links.evidence import Evidence


@dataclass(frozen=True, eq=False)
class Scales:
    """A sum over paths has a long tail. It becomes a logarithm in units of its median, and a level that saturates."""

    names: np.ndarray
    units: np.ndarray  # 0 for a column that stays as it is

    @classmethod
    def of(cls, evidence: Evidence, values: np.ndarray) -> "Scales":
        sample = np.abs(values[:, :: 1 + values.shape[1] // 20_000])
        units = [np.median(row[row > 0]) if row.any() else 1 for row in sample]
        return cls(np.array([each.name for each in evidence.columns]), np.array(units, np.float32) * evidence.is_sum)

    def __call__(self, evidence: Evidence, values: np.ndarray) -> np.ndarray:
        """A column that this graph lacks, such as repeats where there are none, is zero."""
        found = {each.name: row for each, row in zip(evidence.columns, values, strict=True)}
        columns = np.zeros((len(self.origins), values.shape[1]), np.float32)
        levels = iter(columns[len(self.names) :])
        for name, unit, column in zip(self.names, self.units, columns, strict=False):
            own = found.get(name, column)
            column[:] = np.copysign(np.log(1 + np.abs(own) / unit), own) if unit else own
            if unit:
                next(levels)[:] = own / (np.abs(own) + unit)
        return columns

    @property
    def origins(self) -> np.ndarray:
        """For each scaled column, its place in `names`."""
        return np.append(np.arange(len(self.names)), np.flatnonzero(self.units))
