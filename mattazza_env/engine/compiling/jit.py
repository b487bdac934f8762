"""The two decorators that all compiled code uses."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit
from numba.core.dispatcher import Dispatcher

from mattazza_env.engine.compiling.cache import KernelCache

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk."""
    compiled = njit(nogil=True, **_OPTIONS)(function)
    if isinstance(compiled, Dispatcher):  # NUMBA_DISABLE_JIT leaves the plain function
        compiled._cache = KernelCache(function, _OPTIONS)  # noqa: SLF001 - Numba has no public way to replace it
    return cast(F, compiled)


def inline(function: F) -> F:
    """Compile a function that only kernels call, into its callers."""
    return cast(F, njit(forceinline=True, **_OPTIONS)(function))
