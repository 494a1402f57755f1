"""The torch back end, which puts everything on one device."""

import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch

from graphprobe.compute.backend import Assignment, LocalBackend, Matrix, Rows, Sparse, T, block_ranges, common_length
from graphprobe.compute.threads import Threads
from graphprobe.compute.walks import first_key, pick
from graphprobe.data import Adjacency
from graphprobe.errors import InputError, option

_BLOCK_ROWS = 2**18
_VISITS_AT_ONCE = 2**25
_OVERLAP_BYTES_PER_NODE = 16_000  # of free memory, for five components in flight at the usual width


class _Scaled(NamedTuple):
    csr: torch.Tensor
    left: torch.Tensor | None = None
    right: torch.Tensor | None = None
    loops: bool = False


@contextmanager
def open_torch(device: str, host: Threads) -> Iterator["Torch"]:
    if device == "cuda" and not torch.cuda.is_available():
        cause = "torch finds no GPU" if torch.version.cuda else f"torch {torch.__version__} was built without CUDA"
        raise InputError(f"{option('device', 'cuda')} cannot be used: {cause}. Use {option('device', 'cpu')}.")
    precision = torch.get_float32_matmul_precision()
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)|The given NumPy array is")
            torch.set_float32_matmul_precision("highest")  # Gram matrices do not survive TensorFloat-32
            yield Torch(torch.device(device), host)
    except torch.OutOfMemoryError as error:
        way_out = f"Lower {option('dim')}, or use {option('device', 'cpu')}."
        raise InputError(f"The GPU ran out of memory. {way_out}") from error
    finally:
        torch.set_float32_matmul_precision(precision)


class Torch(LocalBackend):
    def __init__(self, device: torch.device, host: Threads) -> None:
        self._device, self._host = device, host
        self._patterns: dict[int, tuple[np.ndarray, torch.Tensor]] = {}
        self._lock = threading.Lock()
        # Start the device's libraries now: like an import, that comes before a result's clock.
        one = self.rows(np.ones((1, 1), np.float32))
        self.product(self.matrix(Sparse(np.arange(2), np.zeros(1, np.int32), 1)), one).data @ one.data

    def free_memory(self) -> int:
        if self._device.type != "cuda":
            return self._host.free_memory()
        return torch.cuda.mem_get_info()[0] + torch.cuda.memory_reserved() - torch.cuda.memory_allocated()

    def each(self, function: Callable[[Any], T], jobs: Sequence[Any], nodes: int) -> list[T]:
        """Given room, one job's work on the host overlaps another's on the device."""
        roomy = nodes * _OVERLAP_BYTES_PER_NODE < self.free_memory()
        return self._host.each(function, jobs, 0) if roomy else super().each(function, jobs, nodes)

    def scan(self, adjacency: Adjacency, function: Callable[..., T], *arguments: Any) -> list[T]:
        return self._host.scan(adjacency, function, *arguments)

    def _put(self, value: Any) -> Any:
        if not isinstance(value, np.ndarray):
            return value
        return torch.from_numpy(np.ascontiguousarray(value)).to(self._device)

    def _put_once(self, indices: np.ndarray) -> torch.Tensor:
        """A graph's neighbours serve several matrices, and cross to the device once."""
        if len(indices) < _BLOCK_ROWS:
            return self._put(indices)
        with self._lock:
            if id(indices) not in self._patterns:
                self._patterns[id(indices)] = indices, self._put(indices)
        return self._patterns[id(indices)][1]

    def _blocks(self, arguments: Sequence[Any]) -> Iterator[list[Any]]:
        moved = [self._put(argument) for argument in arguments]
        for start, stop in block_ranges(common_length(arguments), _BLOCK_ROWS):
            yield [argument.data[start:stop] if isinstance(argument, Rows) else argument for argument in moved]

    def rows(self, array: np.ndarray) -> Rows:
        return _rows(self._put(array))

    def collect(self, rows: Rows) -> np.ndarray:
        return rows.data.cpu().numpy()

    def take(self, rows: Rows, chosen: np.ndarray) -> Rows:
        return _rows(rows.data[self._put(chosen)])

    def map(self, function: Callable[..., Any], *arguments: Any, reuse: bool = False) -> Rows:
        return _rows(torch.cat([function(*block) for block in self._blocks(arguments)]))

    def sum(self, function: Callable[..., Any], *arguments: Any) -> np.ndarray:
        first, *others = (function(*block).double() for block in self._blocks(arguments))
        return sum(others, first).cpu().numpy()

    def _csr(self, indptr: Any, indices: Any, values: Any, shape: tuple[int, int]) -> torch.Tensor:
        kind = torch.int32 if len(indices) < 2**31 else torch.int64
        return torch.sparse_csr_tensor(indptr.to(kind), indices.to(kind), values, shape, check_invariants=False)

    def matrix(self, sparse: Sparse) -> Matrix:
        indices, values = self._put_once(sparse.indices), self._put(sparse.values)
        values = torch.ones_like(indices, dtype=torch.float32) if values is None else values
        csr = self._csr(self._put(sparse.indptr), indices, values, sparse.shape)
        return Matrix(_Scaled(csr, self._put(sparse.left), self._put(sparse.right), sparse.loops), sparse.shape)

    def transpose(self, matrix: Matrix) -> Matrix:
        csr, shape = matrix.data.csr, matrix.shape[::-1]
        columns, order = csr.col_indices().sort(stable=True)
        indptr = torch.searchsorted(columns, torch.arange(shape[0] + 1, dtype=columns.dtype, device=self._device))
        return Matrix(_Scaled(self._csr(indptr, _entry_rows(csr)[order], csr.values()[order], shape)), shape)

    def product(self, matrix: Matrix, rows: Rows) -> Rows:
        csr, left, right, loops = matrix.data
        dense = rows.data if right is None else rows.data * right[:, None]
        out = csr @ dense
        if loops:
            out += dense
        return _rows(out if left is None else out.mul_(left[:, None]))

    def pair_dots(self, left: Rows, right: Rows, pairs: np.ndarray) -> np.ndarray:
        return _dots(left, right, *self._put(pairs).T).cpu().numpy()

    def attend(self, pattern: Matrix, left: Rows, right: Rows) -> Rows:
        csr = pattern.data.csr
        weights = _dots(left, right, _entry_rows(csr), csr.col_indices())
        return _rows(self._csr(csr.crow_indices(), csr.col_indices(), weights, pattern.shape) @ right.data)

    def assign(self, points: Rows, centres: np.ndarray, offsets: np.ndarray, border: float) -> Assignment:
        closeness = points.data @ self._put(centres).T - self._put(offsets)
        best, groups = closeness.max(1, keepdim=True)
        second = closeness.scatter_(1, groups, -torch.inf).amax(1, keepdim=True)
        weights = ((best - second) / border).clamp(max=1)
        totals = closeness.zero_().scatter_(1, groups, weights).T @ points.data  # `index_add` has no fixed order
        return Assignment(*(part.cpu().numpy() for part in (groups[:, 0], weights[:, 0], totals)))

    def walk_counts(self, adjacency: Adjacency, walks: int, steps: int, seed: int) -> Matrix:
        """The same walks as the kernel's. Sorting each node's visits takes the place of its counters."""
        indptr, indices, nodes = self._put(adjacency.indptr), self._put_once(adjacency.indices), adjacency.num_nodes
        degrees, numbers = indptr.diff(), torch.arange(walks, device=self._device)
        sizes, salt = torch.zeros_like(indptr), self._put(np.array([seed]))
        columns, counts = [indices[:0]], [indices[:0].float()]
        for starts in degrees.nonzero().split(max(1, _VISITS_AT_ONCE // (walks * steps))) if len(indices) else ():
            at, visits = starts, []
            for step in range(steps):
                at = indices[indptr[at] + pick(first_key(salt, starts, step, walks, steps) + numbers, degrees[at])]
                visits.append(at)
            ordered = torch.cat(visits, dim=1).sort().values
            keys, seen = (starts << 32 | ordered).flatten().unique_consecutive(return_counts=True)
            kept = ((seen > 1) & (keys >> 32 != keys & 0xFFFFFFFF)).nonzero()[:, 0]
            keys = keys[kept]
            sizes[starts + 1] = torch.searchsorted(keys, starts + 1 << 32) - torch.searchsorted(keys, starts << 32)
            columns.append((keys & 0xFFFFFFFF).int())
            counts.append(seen[kept].float())
        csr = self._csr(sizes.cumsum(0), torch.cat(columns), torch.cat(counts), (nodes, nodes))
        return Matrix(_Scaled(csr), (nodes, nodes))


def _rows(tensor: torch.Tensor) -> Rows:
    return Rows(tensor, tuple(tensor.shape))


def _entry_rows(csr: torch.Tensor) -> torch.Tensor:
    return torch.repeat_interleave(csr.crow_indices().diff(), output_size=len(csr.values()))


def _dots(left: Rows, right: Rows, sources: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    parts = zip(sources.split(_BLOCK_ROWS), targets.split(_BLOCK_ROWS), strict=True)
    return torch.cat([(left.data[i] * right.data[j]).sum(1) for i, j in parts])
