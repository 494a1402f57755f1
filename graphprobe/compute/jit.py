"""Numba kernels: serial, free of the GIL, cached on disk, and compiled on first use.

A kernel's annotations are its one signature, so no input (read-only, memory-mapped) causes a second compilation.
"""

import functools
import inspect
import threading
from collections.abc import Callable
from contextlib import suppress
from types import ModuleType
from typing import Annotated, Any, TypeAlias

import numba
import numpy as np
from numba import types
from numba.core import caching, event

from graphprobe import progress


def array(item: Any, dimensions: int = 1, writable: bool = False) -> Any:
    """The Numba type of a C-contiguous array, as metadata for `Annotated`."""
    return types.Array(item, dimensions, "C", readonly=not writable)


Int32s: TypeAlias = Annotated[np.ndarray, array(types.int32)]
Int64s: TypeAlias = Annotated[np.ndarray, array(types.int64)]
Floats: TypeAlias = Annotated[np.ndarray, array(types.float32)]
Doubles: TypeAlias = Annotated[np.ndarray, array(types.float64)]
FloatRows: TypeAlias = Annotated[np.ndarray, array(types.float32, 2)]
OutFloatRows: TypeAlias = Annotated[np.ndarray, array(types.float32, 2, writable=True)]

_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz", "arcp"}}
_loading = threading.Lock()


class _CompileNotice(event.Listener):
    given = False

    def on_start(self, event: Any) -> None:
        if not _CompileNotice.given:
            _CompileNotice.given = True
            progress.note("Compiling kernels for this machine. They are cached, so later runs start at once.")

    def on_end(self, event: Any) -> None:
        pass


class _CacheFiles(caching.CompileResultCacheImpl):
    # Never beside the package: pip would leave those files behind, and their folder shadows a later install.
    _locator_classes = (caching.UserProvidedCacheLocator, caching.UserWideCacheLocator)


class _UserCache(caching.FunctionCache):
    """A cache that is damaged, or on a full disk, costs a compilation and no more."""

    _impl_class = _CacheFiles

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except Exception:  # unpickling a damaged file fails in every possible way
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError, EOFError):
            super().save_overload(*arguments)


class Kernel:
    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self._function = function
        self._compiled: Any = None

    def load(self) -> Any:
        with _loading:
            if self._compiled is None:
                kinds = [parameter.annotation for parameter in inspect.signature(self._function).parameters.values()]
                signature = tuple(_SCALARS[kind] if kind in _SCALARS else kind.__metadata__[0] for kind in kinds)
                compiled = numba.njit(**_OPTIONS)(self._function)
                with suppress(RuntimeError):  # no cache folder can be written
                    compiled._cache = _UserCache(self._function)
                with event.install_listener("numba:compile", _CompileNotice()):
                    compiled.compile(signature)
                compiled.disable_compile()
                self._compiled = compiled
        return self._compiled

    def __call__(self, *arguments: Any) -> Any:
        return (self._compiled or self.load())(*arguments)

    def __reduce__(self) -> str:
        return self._function.__name__


def kernel(function: Callable[..., Any]) -> Kernel:
    return Kernel(function)


def inline(function: Callable[..., Any]) -> Any:
    """A helper for kernels. Numba's cache watches only the kernel's own file, so keep the two together."""
    return numba.njit(**_OPTIONS)(function)


def load_kernels(*modules: ModuleType) -> None:
    """Load these modules' kernels now. Like an import, this comes before a result's clock starts."""
    for module in modules:
        for member in vars(module).values():
            if isinstance(member, Kernel):
                member.load()
