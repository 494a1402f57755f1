"""What a model may be told. Each model reads the options that concern it."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

from graphprobe.errors import InputError, option, require_choice, require_count
from graphprobe.features.compatibility import MATRICES

SEARCHES = ("quick", "wide")


@dataclass(frozen=True)
class FitOptions:
    """None leaves a setting to the model."""

    no_graph: bool = False

    # NetInfoF_Act
    components: Sequence[str] | str | None = None
    matrix: str = "hstar"
    paper: bool = False

    # Neural models
    lip: bool = False
    label_pairs: bool = False  # train labels alone and in pairs, as a check of the influences
    hidden: int | None = None
    layers: int | None = None
    dropout: float | None = None
    learning_rate: float | None = None
    search: str = "quick"
    epochs: int | None = None
    batch_size: int | None = None
    sparse_tensor: bool = False

    device: str = "cpu"
    threads: int | None = None

    def __post_init__(self) -> None:
        require_choice("matrix", self.matrix, MATRICES)
        require_count("hidden", self.hidden, most=65_536)
        require_count("layers", self.layers, most=64)
        if self.dropout is not None and not (isinstance(self.dropout, Real) and 0 <= self.dropout < 1):
            raise InputError(f"{option('dropout')} must be a number of at least 0 and below 1, not {self.dropout!r}.")
        if (rate := self.learning_rate) is not None and not (isinstance(rate, Real) and 0 < rate <= 1):
            raise InputError(f"{option('learning_rate')} must be a number above 0 and at most 1, not {rate!r}.")
        require_choice("search", self.search, SEARCHES)
        require_count("epochs", self.epochs)
        require_count("batch_size", self.batch_size)
