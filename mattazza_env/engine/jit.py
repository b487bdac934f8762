"""The two decorators that all compiled code uses."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

from mattazza_env.engine.compiling.cache import KernelCache, check_numba_is_on

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}

check_numba_is_on()


def kernel(function: F) -> F:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk."""
    compiled = njit(nogil=True, **_OPTIONS)(function)
    KernelCache(compiled, _OPTIONS).attach()
    return cast(F, compiled)


def inline(function: F) -> F:
    """Compile a function that only kernels call, into its callers."""
    return cast(F, njit(forceinline=True, **_OPTIONS)(function))
