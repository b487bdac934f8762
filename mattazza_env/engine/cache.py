"""The disk cache of compiled kernels.

Numba's own cache watches only the file that defines a kernel, so it keeps running old code after a callee in another
file changes. It also raises on a damaged or unwritable folder. This one is keyed on the source of every compiled
function, keeps each kernel in one checksummed file, and treats any trouble with the disk as a miss.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
import platformdirs
from numba.core import config
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from mattazza_env.files import can_write_to, write_atomically

_PACKAGE = Path(__file__).parent.parent
_CHECKSUM_BYTES = 32


def cache_folder() -> Path:
    return Path(os.environ.get("MATTAZZA_CACHE_DIR") or platformdirs.user_cache_dir("mattazza"))


def _source_fingerprint() -> str:
    """A hash of the modules that define compiled code, and of those whose constants get compiled in."""
    digest = hashlib.sha256(f"{sys.version} {numba.__version__} {llvmlite.__version__}".encode())
    for path in sorted(_PACKAGE.rglob("*.py")):
        source = path.read_bytes()
        if path.parent.name == "engine" or path.name in ("cards.py", "rules.py") or b"engine.jit import" in source:
            digest.update(source)
    return digest.hexdigest()[:16]


@functools.cache
def _neighbours_fingerprint(folder: Path) -> str:
    """For a kernel of another package: a hash of the modules beside its own."""
    if folder.is_relative_to(_PACKAGE):
        return ""
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))).hexdigest()


# Taken at import: a later edit on disk must not label code that was loaded before it.
_FINGERPRINT = _source_fingerprint()


@functools.cache
def _say_why_we_wait() -> None:
    later = "later starts reuse it" if can_write_to(cache_folder()) else "set MATTAZZA_CACHE_DIR to a folder to keep it"
    print(f"mattazza: compiling the engine for this machine; {later}", file=sys.stderr, flush=True)


class KernelCache(NullCache):  # type: ignore[misc]
    """Takes the place of a Numba dispatcher's cache."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._neighbours = _neighbours_fingerprint(Path(function.__code__.co_filename).parent)

    def _path(self, signature: Any, codegen: Any) -> Path:
        variant = repr((signature, codegen.magic_tuple(), config.BOUNDSCHECK, config.OPT, self._neighbours))
        return cache_folder() / _FINGERPRINT / f"{self._name}-{hashlib.sha256(variant.encode()).hexdigest()[:16]}"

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
