"""The models that need torch."""

import os

# Read at torch's first allocation. Without huge pages, half of a large graph's epoch goes on page faults.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")

from graphprobe.models.neural.fitting import fit_neural
from graphprobe.models.neural.saving import predict_neural

__all__ = ["fit_neural", "predict_neural"]
