"""Compiling kernels with Numba, and caching them on disk.

Numba's own cache watches only the file that defines a kernel, so it keeps running old code after a callee in another
file changes, and it raises on a damaged or unwritable folder. This cache is keyed on the code of a kernel and of all
that it calls, and treats any trouble with the disk as a miss. Its files can be deleted at any time.
"""

# ruff: noqa: SLF001 - Numba has no public way to store a compiled function

import contextlib
import dis
import functools
import hashlib
import inspect
import multiprocessing
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core import caching, compiler, config, serialize

from mattazza_env.errors import OptionError
from mattazza_env.support.files import write_atomically

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_COMPILER = f"{sys.implementation.cache_tag}-numba-{numba.__version__}-{llvmlite.__version__}-numpy-{np.__version__}"
_LIBRARIES = {"numba", "llvmlite", "numpy", *sys.stdlib_module_names}
"""The cache is keyed on their versions, so a fingerprint needs only the names of their functions."""
_CHECKSUM_BYTES = 32

if config.DISABLE_JIT:
    raise OptionError("NUMBA_DISABLE_JIT is set, and Mattazza's engine runs only compiled: unset it, or set it to 0")


def kernel(function: F) -> F:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk."""
    compiled: Any = numba.njit(nogil=True, **_OPTIONS)(function)
    compiled._cache = _KernelCache(function)
    return cast(F, compiled)


def inline(function: F) -> F:
    """Compile a function that only kernels call. It is inlined into its callers."""
    return cast(F, numba.njit(forceinline=True, **_OPTIONS)(function))


def cache_folder() -> Path:
    return Path(os.environ.get("MATTAZZA_CACHE_DIR") or platformdirs.user_cache_dir("mattazza"))


class _KernelCache(caching.NullCache):  # type: ignore[misc]
    """Replaces a Numba dispatcher's cache. Each signature is one file: a checksum, then the pickled machine code."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def _path(self, signature: Any, codegen: Any) -> Path:
        function, target = self._function, (codegen.magic_tuple(), config.BOUNDSCHECK, config.OPT, _OPTIONS)
        variant = hashlib.sha256(repr((fingerprint(function), signature, target)).encode()).hexdigest()[:16]
        return cache_folder() / _COMPILER / f"{function.__module__}.{function.__qualname__}-{variant}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        with contextlib.suppress(OSError):
            stored = self._path(signature, context.codegen()).read_bytes()
            checksum, payload = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if hashlib.sha256(payload).digest() == checksum:
                return compiler.CompileResult._rebuild(context, *pickle.loads(payload))
        _say_once("compiling the engine for this machine, for up to about half a minute; later starts reuse it")
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # it holds addresses of this process
            return
        path, payload = self._path(signature, compiled.codegen), serialize.dumps(compiled._reduce())
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, hashlib.sha256(payload).digest() + payload)
        except OSError:
            _say_once(f"cannot keep the compiled engine in {cache_folder()}: set MATTAZZA_CACHE_DIR to another folder")


@functools.cache
def _say_once(notice: str) -> None:
    """Workers and further ranks stay quiet, because they share the first process's terminal."""
    if multiprocessing.parent_process() is None and os.environ.get("LOCAL_RANK", "0") == "0":
        print(f"mattazza: {notice}", file=sys.stderr, flush=True)


def fingerprint(kernel: Callable[..., Any]) -> str:
    """A hash of a kernel's bytecode and of every global that it loads, followed through its callees."""
    digest, functions = hashlib.sha256(), [kernel]
    for function in functions:  # the list grows as callees are found
        description, callees = _read(function)
        digest.update(description)
        functions += [callee for callee in callees if callee not in functions]
    return digest.hexdigest()


@functools.cache
def _read(function: FunctionType) -> tuple[bytes, list[FunctionType]]:
    """A description of a function's code and constants, and its callees outside the libraries."""
    used = [function.__defaults__, *(cell.cell_contents for cell in function.__closure__ or ())]
    used += _loaded(function.__code__, function.__globals__)
    used = [inspect.unwrap(each) if callable(each) else each for each in used]  # kernels and intrinsics are wrappers
    ours = [each for each in used if isinstance(each, FunctionType) and _is_ours(each.__module__)]
    return repr(_described((function.__code__, *used))).encode(), list(dict.fromkeys(ours))


def _loaded(code: CodeType, names: dict[str, Any]) -> Iterator[object]:
    """The globals that the code loads, and the attributes that it reads from modules outside the libraries."""
    value = None
    for step in dis.get_instructions(code):
        if step.opname == "LOAD_GLOBAL":
            yield (value := names.get(step.argval))
        elif step.opname in ("LOAD_ATTR", "LOAD_METHOD") and isinstance(value, ModuleType) and _is_ours(value.__name__):
            yield (value := getattr(value, step.argval, None))
        elif isinstance(step.argval, CodeType):
            yield from _loaded(step.argval, names)


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] not in _LIBRARIES


def _described(thing: object) -> object:
    """A stand-in for `thing` whose `repr` is the same in every process."""
    match thing:
        case FunctionType():
            return thing.__module__, thing.__qualname__
        case CodeType():
            return thing.co_code, thing.co_names, thing.co_varnames, _described(thing.co_consts)
        case ModuleType():
            return thing.__name__
        case np.ndarray():
            return str(thing.dtype), thing.shape, hashlib.sha256(thing.tobytes()).digest()
        case tuple():
            return getattr(thing, "_fields", ()), [_described(item) for item in thing]
        case type():
            return str(thing), getattr(thing, "_fields", ()), getattr(thing, "_field_defaults", ())
    return type(thing).__name__, str(thing)
