"""The disk cache of compiled kernels.

Numba's own cache watches only the file that defines a kernel, so it keeps running old code after a callee in another
file changes. It also raises on a damaged or unwritable folder. This one is keyed on a kernel's whole
`fingerprint`, keeps each kernel in one checksummed file, and treats any trouble with the disk as a miss. Of several
processes that need a kernel, one compiles it and the others wait.
"""

# ruff: noqa: SLF001 - Numba has no public way to store a compiled function

import contextlib
import hashlib
import pickle
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import config
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.serialize import dumps

from mattazza_env.engine.compiling import folder
from mattazza_env.engine.compiling.fingerprint import fingerprint
from mattazza_env.errors import OptionError

_COMPILER = f"{sys.implementation.cache_tag}-numba-{numba.__version__}-{llvmlite.__version__}-numpy-{np.__version__}"


def check_numba_is_on() -> None:
    if config.DISABLE_JIT:
        raise OptionError(
            "NUMBA_DISABLE_JIT is set, and Mattazza's engine runs only compiled: unset it, or set it to 0"
        )


class KernelCache(NullCache):  # type: ignore[misc]
    """Takes the place of a Numba dispatcher's cache."""

    def __init__(self, dispatcher: Any, options: Mapping[str, Any]) -> None:
        self._dispatcher, self._function, self._options = dispatcher, dispatcher.py_func, options
        self._load_or_compile: Callable[[Any], Any] = dispatcher.compile
        self._turns: list[contextlib.ExitStack] = []

    def attach(self) -> None:
        self._dispatcher._cache, self._dispatcher.compile = self, self._compile

    def _compile(self, signature: Any) -> Any:
        """Numba tells a cache nothing of a failure or of Ctrl-C, which must end our turn too."""
        check_numba_is_on()
        with global_compiler_lock, contextlib.ExitStack() as turn:
            self._turns.append(turn)
            turn.callback(self._turns.pop)
            return self._load_or_compile(signature)

    def _path(self, signature: Any, codegen: Any) -> Path:
        function, target = self._function, (codegen.magic_tuple(), config.BOUNDSCHECK, config.OPT, self._options)
        variant = hashlib.sha256(repr((fingerprint(function), signature, target)).encode()).hexdigest()[:16]
        return folder.cache_folder() / _COMPILER / f"{function.__module__}.{function.__qualname__}-{variant}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        path = self._path(signature, context.codegen())
        if (payload := folder.load(path)) is None:
            self._turns[-1].enter_context(folder.turn_to_compile(path))
            payload = folder.load(path)
        return None if payload is None else CompileResult._rebuild(context, *pickle.loads(payload))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not compiled.library.has_dynamic_globals:  # addresses of this process
            folder.save(self._path(signature, compiled.codegen), dumps(compiled._reduce()))
