"""The scale on which a numeric target is fitted: its own or, with a long tail, a logarithmic one."""

from typing import NamedTuple

import numpy as np

_LONG_TAIL = 12  # kurtosis; a normal distribution has 3, and an exponential one 9
_LARGEST_LOG = 100


class TargetScale(NamedTuple):
    """sign(y − origin) log(1 + |y − origin| / unit), or y itself where `unit` is 0."""

    origin: float = 0.0
    unit: float = 0.0

    @classmethod
    def fit(cls, values: np.ndarray) -> "TargetScale":
        """A logarithm, if a few values hold most of the variance and it halves their weight."""
        if (tail := _kurtosis(values)) <= _LONG_TAIL:
            return cls()
        middle = _rounded(np.median(values), digits=6)
        candidates = [(0.0, 0.01)] * bool(values.min() >= 0) + [(middle, 0.9)]
        for origin, share in candidates:
            distances = np.abs(values[values != origin] - origin)
            scale = cls(origin, _rounded(np.quantile(distances, share, method="lower"), digits=1))
            if _kurtosis(scale.forward(values)) < tail / 2:
                return scale
        return cls()

    def forward(self, values: np.ndarray) -> np.ndarray:
        if not self.unit:
            return values
        return np.sign(values - self.origin) * np.log1p(np.abs(values - self.origin) / self.unit)

    def inverse(self, scaled: np.ndarray) -> np.ndarray:
        if not self.unit:
            return scaled
        logs = np.abs(scaled, dtype=np.float64).clip(max=_LARGEST_LOG)
        return self.origin + np.sign(scaled) * self.unit * np.expm1(logs)

    @property
    def name(self) -> str:
        return "log" if self.unit else "original"

    @property
    def formula(self) -> str:
        if not self.unit:
            return "y"
        if not self.origin:
            return f"±log(1 + |y| / {self.unit:g})"
        return f"±log(1 + |y {'-' if self.origin > 0 else '+'} {abs(self.origin):g}| / {self.unit:g})"


def _rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def _kurtosis(values: np.ndarray) -> float:
    if not len(values) or not (span := np.ptp(values)):
        return 0.0
    squares = ((values - values.mean()) / span) ** 2
    return float(np.mean(squares**2) / squares.mean() ** 2)
