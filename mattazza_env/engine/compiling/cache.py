"""The disk cache of compiled kernels.

Numba's own cache watches only the file that defines a kernel, so it keeps running old code after a callee in another
file changes. It also raises on a damaged or unwritable folder. This one is keyed on a kernel's whole
`fingerprint`, keeps each kernel in one checksummed file, and treats any trouble with the disk as a miss.
"""

# ruff: noqa: SLF001 - Numba has no public way to store a compiled function

import contextlib
import functools
import hashlib
import os
import pickle
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core import config
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from mattazza_env.engine.compiling.fingerprint import fingerprint
from mattazza_env.support.files import can_write_to, write_atomically

_COMPILER = f"{sys.implementation.cache_tag}-numba-{numba.__version__}-{llvmlite.__version__}-numpy-{np.__version__}"
_CHECKSUM_BYTES = 32


def cache_folder() -> Path:
    return Path(os.environ.get("MATTAZZA_CACHE_DIR") or platformdirs.user_cache_dir("mattazza"))


@functools.cache
def _say_why_we_wait() -> None:
    later = "later starts reuse it" if can_write_to(cache_folder()) else "set MATTAZZA_CACHE_DIR to a folder to keep it"
    print(f"mattazza: compiling the engine for this machine; {later}", file=sys.stderr, flush=True)


class KernelCache(NullCache):  # type: ignore[misc]
    """Takes the place of a Numba dispatcher's cache."""

    def __init__(self, function: Callable[..., Any], options: Mapping[str, Any]) -> None:
        self._function, self._options = function, options

    def _path(self, signature: Any, codegen: Any) -> Path:
        function, target = self._function, (codegen.magic_tuple(), config.BOUNDSCHECK, config.OPT, self._options)
        variant = hashlib.sha256(repr((fingerprint(function), signature, target)).encode()).hexdigest()[:16]
        return cache_folder() / _COMPILER / f"{function.__module__}.{function.__qualname__}-{variant}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        with contextlib.suppress(OSError):
            stored = self._path(signature, context.codegen()).read_bytes()
            checksum, payload = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if hashlib.sha256(payload).digest() == checksum:
                return CompileResult._rebuild(context, *pickle.loads(payload))
        _say_why_we_wait()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # addresses of this process
            return
        payload = dumps(compiled._reduce())
        with contextlib.suppress(OSError):
            path = self._path(signature, compiled.codegen)
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, hashlib.sha256(payload).digest() + payload)
