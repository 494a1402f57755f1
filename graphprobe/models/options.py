"""What a model may be told. Each model reads the options that concern it."""

from collections.abc import Sequence
from dataclasses import dataclass

from graphprobe.errors import require_choice, require_count
from graphprobe.features.compatibility import MATRICES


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
    epochs: int | None = None
    batch_size: int | None = None
    sparse_tensor: bool = False

    device: str = "cpu"
    threads: int | None = None

    def __post_init__(self) -> None:
        require_choice("matrix", self.matrix, MATRICES)
        require_count("hidden", self.hidden, most=65_536)
        require_count("epochs", self.epochs)
        require_count("batch_size", self.batch_size)
