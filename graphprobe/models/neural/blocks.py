"""Work on each node's own row, in blocks that stay in the cache and go to every idle thread."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor

from graphprobe.compute.backend import block_ranges
from graphprobe.models.neural.machine import share_out

BLOCK_ROWS = 4096
_LEAST_BLOCKS = 4  # fewer do not repay the copies


def by_rows(function: Callable[..., Tensor], rows: Sequence[Tensor], weights: Iterable[Tensor] = ()) -> Tensor:
    """`function(*rows)`, for a function that mixes no rows, draws nothing, and learns only these weights."""
    if rows[0].is_cuda or len(rows[0]) < _LEAST_BLOCKS * BLOCK_ROWS:
        return function(*rows)
    return _Blocks.apply(function, len(rows), torch.is_grad_enabled(), *rows, *weights)


class _Blocks(torch.autograd.Function):
    """Each block has an autograd graph of its own. The weights' gradients are added in the blocks' order."""

    @staticmethod
    def forward(context: Any, function: Callable[..., Tensor], count: int, learning: bool, *tensors: Tensor) -> Tensor:
        rows, context.weights = tensors[:count], tensors[count:]
        result = rows[0].new_empty(len(rows[0]), function(*(each[:1] for each in rows)).shape[1])
        filled = result.detach()

        def compute(span: tuple[int, int]) -> tuple[slice, list[Tensor], Tensor] | None:
            place = slice(*span)
            inputs = [each.detach()[place].requires_grad_(each.requires_grad) for each in rows]
            with torch.set_grad_enabled(learning):
                output = function(*inputs)
            filled[place] = output.detach()
            return (place, inputs, output) if learning else None

        context.blocks = share_out(compute, block_ranges(len(result), BLOCK_ROWS))
        return result

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        first = context.blocks[0][1]
        for_rows = [each.new_empty(len(gradient), each.shape[1]) if each.requires_grad else None for each in first]
        wanted = [each for each in for_rows if each is not None]

        def compute(block: tuple[slice, list[Tensor], Tensor]) -> tuple[Tensor, ...]:
            place, inputs, output = block
            leaves = [*(each for each in inputs if each.requires_grad), *context.weights]
            found = torch.autograd.grad(output, leaves, gradient[place], retain_graph=True, materialize_grads=True)
            for whole, part in zip(wanted, found, strict=False):
                whole[place] = part
            return found[len(wanted) :]

        parts = zip(*share_out(compute, context.blocks), strict=True)
        return None, None, None, *for_rows, *(torch.stack(each).sum(dim=0) for each in parts)
