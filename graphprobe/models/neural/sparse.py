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
from torch.nn.functional import embedding_bag

from graphprobe.compute.backend import balanced_ranges
from graphprobe.models.neural.machine import Machine, share_out

_ENTRIES_AT_ONCE = 2**16

with warnings.catch_warnings(action="ignore"):  # torch says once that its CSR tensors are in beta
    torch.zeros(1, 1).to_sparse_csr()


class Pattern:
    """Where a CSR matrix has its entries. A row's columns may repeat, and come in any order."""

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

    @cached_property
    def canonical(self) -> tuple["Pattern", Tensor | None]:
        """With sorted, distinct columns, as torch's sparse tensors need; and each entry's place there, if it moves."""
        distinct = sp.csr_array((np.ones(len(self.columns), bool), *self._host), self.shape, copy=True)
        if distinct.has_canonical_format:
            return self, None
        distinct.sum_duplicates()
        pattern = Pattern(self.machine, distinct.indptr, distinct.indices, self.shape[1])
        there, here = (each.rows.long() * self.shape[1] + each.columns for each in (pattern, self))
        return pattern, torch.searchsorted(there, here)

    @cached_property
    def pieces(self) -> list[tuple[slice, slice, Tensor]]:
        """The rows, entries and offsets of each."""
        indptr = self._host[1]
        return [
            (slice(start, stop), slice(indptr[start], indptr[stop]), self.offsets[start:stop] - int(indptr[start]))
            for start, stop in balanced_ranges(indptr, _ENTRIES_AT_ONCE)
        ]

    def csr(self, values: Tensor) -> Tensor:
        """Of a canonical pattern."""
        checked = torch.sparse.check_sparse_tensor_invariants.is_enabled()  # left unsaid, it makes torch warn
        return torch.sparse_csr_tensor(self.offsets, self.columns, values, self.shape, check_invariants=checked)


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
        if pattern.machine.multiplies_sparse_tensors:
            return self._native @ dense
        values = self.values.detach()

        def bags(entries: slice, offsets: Tensor) -> Tensor:
            """On a CPU, torch's kernel for bags of embeddings is 2.5 times as fast as its sparse product."""
            return embedding_bag(
                pattern.columns[entries], dense, offsets, mode="sum", per_sample_weights=values[entries]
            )

        if pattern.machine.threads == 1 or len(values) < 2 * _ENTRIES_AT_ONCE:
            return bags(slice(None), pattern.offsets[:-1])
        result = dense.new_empty(pattern.shape[0], dense.shape[1])
        share_out(lambda piece: result[piece[0]].copy_(bags(*piece[1:])), pattern.pieces)
        return result

    @cached_property
    def _native(self) -> Any:
        (pattern, places), values = self.pattern.canonical, self.values.detach().contiguous()
        if places is not None:
            values = values.new_zeros(len(pattern.columns)).index_add_(0, places, values)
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
            _entry_dots(matrix.pattern, gradient, context.saved_tensors[0]) if for_values else None,
            (matrix if matrix.symmetric else matrix.transposed).times(gradient) if for_dense else None,
        )


def _entry_dots(pattern: Pattern, left: Tensor, right: Tensor) -> Tensor:
    """left[i] · right[j] for each entry (i, j)."""
    canonical, places = pattern.canonical
    entries = canonical.csr(left.new_zeros(len(canonical.columns)))
    dots = torch.sparse.sampled_addmm(entries, left.contiguous(), right.contiguous().T).values()
    return dots if places is None else dots.index_select(0, places)
