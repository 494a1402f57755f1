"""Other libraries' arrays as NumPy or SciPy ones, without importing those libraries."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp

from graphprobe.errors import InputError


def comes_from(value: Any, *libraries: str) -> bool:
    return any(kind.__module__.partition(".")[0] in libraries for kind in type(value).__mro__)


def as_array(value: Any) -> Any:
    """Convert a torch tensor, dense or sparse, a `SparseTensor` or a masked array. Anything else passes through."""
    if hasattr(value, "mask") and isinstance(value, np.ma.MaskedArray) and value.mask.any():
        return np.where(value.mask, np.nan if value.dtype.kind in "biuf" else None, value.data)  # type: ignore[arg-type]
    if comes_from(value, "torch_sparse"):
        rows, columns, values = map(as_array, value.coo())
        return sparse_matrix(values, (rows, columns), value.sparse_sizes())
    if not comes_from(value, "torch") or not hasattr(value, "detach"):
        return value
    tensor = (value.as_tensor() if hasattr(value, "as_tensor") else value).detach().cpu()
    if tensor.is_floating_point() and tensor.element_size() < 4:
        tensor = tensor.float()
    if str(tensor.layout) == "torch.strided":
        return tensor.numpy()
    tensor = tensor.to_sparse_coo().coalesce()
    if tensor.sparse_dim() != 2 or tensor.dense_dim():
        return tensor.to_dense().numpy()
    return sparse_matrix(tensor.values().numpy(), tuple(tensor.indices().numpy()), tensor.shape)


def compressed(matrix: np.ndarray, present: np.ndarray) -> sp.csr_array:
    """The `present` entries of a dense matrix, several times faster than SciPy finds them."""
    places, (rows, width) = np.flatnonzero(present), matrix.shape
    kind = np.int32 if max(len(places), width) < 2**31 else np.int64
    starts = np.arange(rows + 1) * width
    indptr = np.searchsorted(places, starts)
    columns = places - np.repeat(starts[:-1], np.diff(indptr))
    return sp.csr_array((np.ravel(matrix)[places], columns.astype(kind), indptr.astype(kind)), matrix.shape)


def sparse_matrix(values: Any, where: tuple[Any, ...], shape: Any, layout: str = "coo") -> Any:
    """A checked matrix from (rows, columns), or (indices, indptr) for csr and csc. The values default to ones."""
    if values is None or np.ndim(values) > 1:
        values = np.ones(len(where[0]), np.float32)
    try:
        shape = tuple(int(side) for side in np.ravel(shape))
        if layout == "coo":
            return sp.coo_array((values, where), shape=shape)
        matrix = {"csr": sp.csr_array, "csc": sp.csc_array}[layout]((values, *where), shape=shape)
        matrix.check_format(full_check=True)
    except (KeyError, OverflowError, TypeError, ValueError) as error:
        raise InputError(f"The parts of a sparse {layout} matrix do not fit together: {error}.") from error
    return matrix


def is_table(value: Any) -> bool:
    """Whether it has named columns, or ids of its own."""
    return comes_from(value, "pandas", "pyarrow", "polars") or isinstance(value, Mapping) or hasattr(value, "headed")


def is_binary(values: np.ndarray | None) -> bool:
    """0 and 1, with -1 or NaN for gaps."""
    if values is None or values.dtype.kind not in "biuf":
        return False
    return bool(((values == 0) | (values == 1) | (values == -1) | (values != values)).all())
