"""CSR matrices under autograd.

torch's own backward pass transposes a sparse matrix at every step. Here a transpose is made once, and a symmetric
matrix needs none.
"""

import warnings
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from graphprobe.models.neural.machine import Machine

with warnings.catch_warnings(action="ignore"):  # torch says once that its CSR tensors are in beta
    torch.zeros(1, 1).to_sparse_csr()


class Pattern:
    """Where a CSR matrix has its entries."""

    def __init__(self, machine: Machine, indptr: np.ndarray, indices: np.ndarray, columns: int) -> None:
        self.machine, self.shape, self._host = machine, (len(indptr) - 1, columns), (indices, indptr)
        self._kind = np.int64 if machine.sparse_tensor or max(len(indices), columns) >= 2**31 else np.int32
        self.offsets, self.columns = machine.tensor(indptr, self._kind), machine.tensor(indices, self._kind)

    @cached_property
    def rows(self) -> Tensor:
        return self.machine.tensor(np.repeat(np.arange(self.shape[0]), np.diff(self._host[1])), self._kind)

    @cached_property
    def flipped(self) -> tuple["Pattern", Tensor]:
        """The transposed pattern, and the place here of each of its entries."""
        places = sp.csr_array((np.arange(len(self.columns), dtype=self._kind), *self._host), self.shape).tocsc()
        pattern = Pattern(self.machine, places.indptr, places.indices, self.shape[0])
        return pattern, self.machine.tensor(places.data, self._kind)

    def csr(self, values: Tensor) -> Tensor:
        return torch.sparse_csr_tensor(self.offsets, self.columns, values, self.shape, check_invariants=False)


class Matrix:
    """`matrix @ dense` has gradients for the dense side, and for the values if they need them."""

    def __init__(self, pattern: Pattern, values: Tensor, symmetric: bool = False) -> None:
        self.pattern, self.values, self.symmetric = pattern, values, symmetric

    @classmethod
    def from_scipy(cls, machine: Machine, matrix: sp.csr_array, symmetric: bool = False) -> "Matrix":
        pattern = Pattern(machine, matrix.indptr, matrix.indices, matrix.shape[1])
        return cls(pattern, machine.tensor(matrix.data), symmetric)

    @classmethod
    def summing(cls, machine: Machine, chosen: np.ndarray, columns: int) -> "Matrix":
        """Row i adds up the rows `chosen[i]` of a dense matrix, where a negative number stands for none."""
        present = chosen >= 0
        pattern = Pattern(machine, np.concatenate([[0], np.cumsum(present.sum(axis=1))]), chosen[present], columns)
        return cls(pattern, machine.tensor(np.ones(len(pattern.columns), np.float32)))

    def __matmul__(self, dense: Tensor) -> Tensor:
        return _Product.apply(self, self.values, dense) if torch.is_grad_enabled() else self.times(dense)

    @cached_property
    def transposed(self) -> "Matrix":
        pattern, places = self.pattern.flipped
        return Matrix(pattern, self.values.detach().index_select(0, places))

    def times(self, dense: Tensor) -> Tensor:
        """The product, without gradients."""
        pattern, dense = self.pattern, dense.detach().contiguous()
        if not len(self.values):
            return dense.new_zeros(pattern.shape[0], dense.shape[1])
        if pattern.machine.sparse_tensor or dense.is_cuda:
            return self._native @ dense
        # On a CPU, torch's kernel for bags of embeddings does this product 2.5 times as fast as its sparse one.
        return torch.nn.functional.embedding_bag(
            pattern.columns,
            dense,
            pattern.offsets,
            mode="sum",
            per_sample_weights=self.values.detach(),
            include_last_offset=True,
        )

    @cached_property
    def _native(self) -> Any:
        pattern, values = self.pattern, self.values.detach().contiguous()
        if not pattern.machine.sparse_tensor:
            return pattern.csr(values)
        from torch_sparse import SparseTensor

        return SparseTensor(None, pattern.offsets, pattern.columns, values, pattern.shape, True, trust_data=True)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, matrix: Matrix, values: Tensor, dense: Tensor) -> Tensor:
        context.matrix = matrix
        context.save_for_backward(dense if values.requires_grad else None)
        return matrix.times(dense)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        matrix, (_, for_values, for_dense) = context.matrix, context.needs_input_grad
        return (
            None,
            _EntryDots.apply(matrix, context.saved_tensors[0], gradient) if for_values else None,
            _Times.apply(matrix if matrix.symmetric else matrix.transposed, gradient) if for_dense else None,
        )


class _BackwardStep(torch.autograd.Function):
    """A step of the backward pass, with a rule for the batch of gradients that LIP sends through `torch.vmap`."""

    @staticmethod
    def setup_context(context: Any, inputs: Any, output: Any) -> None:
        pass


class _Times(_BackwardStep):
    @staticmethod
    def forward(matrix: Matrix, gradient: Tensor) -> Tensor:
        return matrix.times(gradient)

    @staticmethod
    def vmap(info: Any, axes: Any, matrix: Matrix, gradients: Tensor) -> tuple[Tensor, int]:
        side_by_side = gradients.movedim(axes[-1], 1)
        return matrix.times(side_by_side.flatten(1)).unflatten(1, side_by_side.shape[1:]), 1


class _EntryDots(_BackwardStep):
    """gradient[i] · dense[j] for each entry (i, j)."""

    @staticmethod
    def forward(matrix: Matrix, dense: Tensor, gradient: Tensor) -> Tensor:
        entries = matrix.pattern.csr(torch.zeros_like(matrix.values))
        return torch.sparse.sampled_addmm(entries, gradient.contiguous(), dense.contiguous().T).values()

    @staticmethod
    def vmap(info: Any, axes: Any, matrix: Matrix, dense: Tensor, gradients: Tensor) -> tuple[Tensor, int]:
        return torch.stack([_EntryDots.forward(matrix, dense, one) for one in gradients.unbind(axes[-1])]), 0
