"""The command that says what was read."""

from typing import TYPE_CHECKING

import graphprobe as gp
from graphprobe.cli import options
from graphprobe.cli.app import result_command

if TYPE_CHECKING:
    from graphprobe.results import Result


@result_command
def inspect(data: options.Data, split: options.Split = "none") -> "Result":
    """What was read, what was dropped, and what looks wrong."""
    return gp.inspect(data, split=split)
