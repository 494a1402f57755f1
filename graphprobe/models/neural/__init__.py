"""The models that need torch."""

from graphprobe.models.neural.fitting import fit_neural

__all__ = ["fit_neural"]
