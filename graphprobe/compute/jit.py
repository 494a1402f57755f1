"""Numba kernels: serial, free of the GIL, cached on disk, and compiled on first use.

A kernel's annotations are its one signature, so no input (read-only, memory-mapped) causes a second compilation.
Each kind of array that a kernel allocates costs a tenth of a second to compile, so most take theirs as arguments.
Only one that returns arrays may allocate: the others, and all helpers, are spared the counting of references.
"""

import functools
import inspect
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from types import ModuleType
from typing import Annotated, Any, TypeAlias

import numba
import numpy as np
from numba import types
from numba.core import caching
from numba.core.compiler_lock import global_compiler_lock

from graphprobe import progress
from graphprobe.compute.forks import side_by_side
from graphprobe.data.blocks import workers


def array(item: Any, dimensions: int = 1, writable: bool = False) -> Any:
    """The Numba type of a C-contiguous array, as metadata for `Annotated`."""
    return types.Array(item, dimensions, "C", readonly=not writable)


Int32s: TypeAlias = Annotated[np.ndarray, array(types.int32)]
Int64s: TypeAlias = Annotated[np.ndarray, array(types.int64)]
Floats: TypeAlias = Annotated[np.ndarray, array(types.float32)]
Doubles: TypeAlias = Annotated[np.ndarray, array(types.float64)]
FloatRows: TypeAlias = Annotated[np.ndarray, array(types.float32, 2)]
OutBools: TypeAlias = Annotated[np.ndarray, array(types.boolean, writable=True)]
OutInt32s: TypeAlias = Annotated[np.ndarray, array(types.int32, writable=True)]
OutInt64s: TypeAlias = Annotated[np.ndarray, array(types.int64, writable=True)]
OutFloats: TypeAlias = Annotated[np.ndarray, array(types.float32, writable=True)]
OutDoubleRows: TypeAlias = Annotated[np.ndarray, array(types.float64, 2, writable=True)]
OutFloatRows: TypeAlias = Annotated[np.ndarray, array(types.float32, 2, writable=True)]

_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz", "arcp"}}
_OPTIONS |= {"no_cfunc_wrapper": True, "no_rewrites": True}  # neither is used, and both take time to compile
_loading = threading.RLock()


_wanted: ContextVar[list["Kernel"] | None] = ContextVar("wanted", default=None)


@functools.cache
def _say_compiling() -> None:
    progress.note("Compiling kernels for this machine. They are cached, so later runs start at once.")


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
        self.size = len(function.__code__.co_code)

    def load(self) -> None:
        """Now, or at the end of a block of `loading_together`."""
        if (wanted := _wanted.get()) is None:
            self.compile()
        else:
            wanted.append(self)

    def is_ready(self) -> bool:
        """Whether it needs no compiling. One that is in the cache is loaded."""
        with _loading:
            if self._compiled is None:
                dispatcher, signature = self._dispatcher()
                with global_compiler_lock:
                    if found := dispatcher._cache.load_overload(signature, dispatcher.targetctx):
                        dispatcher.add_overload(found)
                        self._keep(dispatcher)
            return self._compiled is not None

    def compile(self) -> Any:
        with _loading:
            if not self.is_ready():
                _say_compiling()
                dispatcher, signature = self._dispatcher()
                dispatcher.compile(signature)
                self._keep(dispatcher)
        return self._compiled

    def _dispatcher(self) -> tuple[Any, tuple[Any, ...]]:
        signature = inspect.signature(self._function)
        kinds = [parameter.annotation for parameter in signature.parameters.values()]
        allocates = signature.return_annotation not in (None, int)
        dispatcher = numba.njit(**_OPTIONS, _nrt=allocates)(self._function)
        with suppress(RuntimeError):  # no cache folder can be written
            dispatcher._cache = _UserCache(self._function)
        return dispatcher, tuple(_SCALARS[kind] if kind in _SCALARS else kind.__metadata__[0] for kind in kinds)

    def _keep(self, dispatcher: Any) -> None:
        dispatcher.disable_compile()
        self._compiled = dispatcher

    def __call__(self, *arguments: Any) -> Any:
        return (self._compiled or self.compile())(*arguments)

    def __reduce__(self) -> str:
        return self._function.__name__


def kernel(function: Callable[..., Any]) -> Kernel:
    return Kernel(function)


def inline(function: Callable[..., Any]) -> Any:
    """A helper for kernels. Numba's cache watches only the kernel's own file, so keep the two together."""
    return numba.njit(**_OPTIONS, no_cpython_wrapper=True, _nrt=False)(function)


@contextmanager
def loading_together() -> Iterator[None]:
    """Kernels that the block loads are compiled side by side at its end, where the cache lacks several."""
    if _wanted.get() is not None:
        yield
        return
    wanted: list[Kernel] = []
    token = _wanted.set(wanted)
    try:
        yield
    finally:
        _wanted.reset(token)
    with _loading:
        if missing := [each for each in dict.fromkeys(wanted) if not each.is_ready()]:
            _say_compiling()
            missing.sort(key=lambda each: -each.size)
            with global_compiler_lock:  # so that no other thread holds it in the forks
                side_by_side([each.compile for each in missing], workers())
        for each in missing:
            each.compile()


def load_kernels(*sources: Kernel | ModuleType) -> None:
    """Load these kernels, or all of these modules', now. Like an import, this comes before a result's clock starts."""
    with loading_together():
        for source in sources:
            for member in [source] if isinstance(source, Kernel) else vars(source).values():
                if isinstance(member, Kernel):
                    member.load()
